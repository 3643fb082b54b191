"""Shortest paths by another method: a visibility graph of every corner, solved by SciPy."""

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra


def room_for(area, radius):
    """Where the centre of a round body can be. Its arcs are cut short, so its paths are if anything too short."""
    return area.buffer(-radius, quad_segs=3)


def shortest_lengths(room, starts, ends):
    """From each start to its end, all of which are in `room`."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(room)))
    points = np.concatenate([starts, ends, *map(_reflex_corners, rings)])
    first, second = np.triu_indices(len(points), 1)
    slack = room.buffer(1e-7, join_style="mitre")
    shapely.prepare(slack)
    seen = shapely.covers(slack, shapely.linestrings(np.stack([points[first], points[second]], axis=1)))
    lengths = np.zeros((len(points), len(points)))
    lengths[first[seen], second[seen]] = np.hypot(*(points[first] - points[second])[seen].T) + 1e-6
    own = np.arange(len(starts))
    return dijkstra(lengths, directed=False, indices=own)[own, len(starts) + own]


def _reflex_corners(ring):
    points = shapely.get_coordinates(ring)[:-1]
    inward, onward = points - np.roll(points, 1, 0), np.roll(points, -1, 0) - points
    return points[inward[:, 0] * onward[:, 1] < inward[:, 1] * onward[:, 0]]


def points_in(area, count, random):
    left, bottom, right, top = area.bounds
    points = np.empty((0, 2))
    while len(points) < count:
        tried = random.uniform((left, bottom), (right, top), (4 * count, 2))
        points = np.concatenate([points, tried[shapely.contains_xy(area, tried)]])
    return points[:count]


def random_plan(seed):
    """A 24 m square with pillars and thin walls at any angle, or with square blocks whose corners touch and line up."""
    random = np.random.default_rng(seed)
    if seed % 2:
        x, y = 2.0 * np.argwhere(random.random((12, 12)) < 0.33).T
        solids = list(shapely.box(x, y, x + 2, y + 2))
    else:
        ends = random.uniform(0, 24, (9, 1, 2)) + random.normal(0, 5, (9, 2, 2))
        solids = list(shapely.buffer(shapely.linestrings(ends), 0.005, cap_style="flat"))
        solids += [shapely.MultiPoint(at + random.normal(0, 1.2, (4, 2))).convex_hull for at in random.uniform(0, 24, (9, 2))]
    # A wall right across, with one gap that only some bodies fit.
    solids += [shapely.box(11, -1, 11.1, 13), shapely.box(11, 13.5, 11.1, 25)]
    return shapely.box(0, 0, 24, 24).difference(shapely.union_all(solids))
