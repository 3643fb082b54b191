"""Paths for one body to one point, by way of the stairs if it is on another floor."""

import math
import zlib

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import i64
from systems.geometry.plan import Plan
from systems.geometry.tiles import Tiles
from systems.geometry.walls import Walls
from systems.jit import compiled, inlined
from systems.navigation.mesh import NONE, THRESHOLD, NavMeshes, Point, add_mesh, along, between, dot, locate, mesh_for
from systems.navigation.search import shortest_path

# A path may end this far from its goal, if the body has no room there.
SHORTFALL = 0.45
# What it costs to go through an opening, besides its toll, so that to go through and back is never a tie.
_LEAST_TOLL = 0.1


def fingerprint(plan: Plan) -> int:
    return zlib.crc32(plan.area.wkb + _describe_openings(plan).tobytes())


def _describe_openings(plan: Plan) -> NDArray[np.float64]:
    return np.array([(*each.middle, *each.outward, each.half_width, each.toll) for each in plan.openings]).reshape(
        -1, 6
    )


def prepare(meshes: NavMeshes, plan: Plan, walls: Walls, size: int) -> None:
    """Make all that `find_path` needs for bodies of one size."""
    add_mesh(meshes, plan.area, plan.openings, size)
    meshes.fingerprint, meshes.openings, count = fingerprint(plan), _describe_openings(plan), len(plan.openings)
    triangles, across = np.empty(count, np.int32), np.empty((count, count))
    if count:
        _measure_between_openings(meshes, len(meshes.sizes) - 1, plan.tiles, walls, triangles, across)
    far, tolls = np.arange(count) ^ 1, meshes.openings[:, 5] + _LEAST_TOLL
    # Floyd and Warshall's method, from having come in by one opening to having come in by another.
    ways = (across + tolls)[:, far]
    ways[:, triangles == NONE] = math.inf
    np.fill_diagonal(ways, np.where(triangles == NONE, math.inf, 0))
    for via in range(count):
        ways = np.minimum(ways, ways[:, via, None] + ways[via])
    done = len(meshes.sizes) - 1
    meshes.opening_triangles = np.concatenate([meshes.opening_triangles.reshape(done, count), [triangles]])
    meshes.onward = np.concatenate([meshes.onward.reshape(done, count, count), [tolls[:, None] + ways[far]]])


@ecs.kernel(error_model="numpy")
def _measure_between_openings(
    meshes: NavMeshes, mesh: int, tiles: Tiles, walls: Walls, triangles: NDArray[np.int32], across: NDArray[np.float64]
) -> None:
    for one in range(len(triangles)):
        triangle, middle = _locate_opening(meshes, mesh, tiles, walls, one, 0.0)
        triangles[one] = triangle
        for other in range(one + 1):
            end_triangle, end = _locate_opening(meshes, mesh, tiles, walls, other, 0.0)
            across[one, other] = across[other, one] = shortest_path(meshes, triangle, middle, end_triangle, end)[1]


@compiled
def _locate_opening(
    meshes: NavMeshes, mesh: int, tiles: Tiles, walls: Walls, opening: int, aside: float
) -> tuple[int, Point]:
    """A point just through an opening, this far to the left of its middle."""
    described = meshes.openings[opening]
    middle, outward = (described[0], described[1]), (described[2], described[3])
    point = along(along(middle, outward, THRESHOLD / 2), (-outward[1], outward[0]), aside)
    return locate(meshes, mesh, tiles, walls, point, THRESHOLD / 2, i64(NONE))


@compiled
def find_path(
    meshes: NavMeshes, tiles: Tiles, walls: Walls, size: int, start: Point, goal: Point
) -> NDArray[np.float64]:
    """The points of the shortest path, which are none if there is no way. It ends where it first takes a stair."""
    mesh, radius = mesh_for(meshes, size), size / 100
    triangle, start = locate(meshes, mesh, tiles, walls, start, 0.5 + 1.5 * radius, i64(NONE))
    if triangle == NONE:
        return np.empty((0, 2))
    end_triangle, end = locate(meshes, mesh, tiles, walls, goal, SHORTFALL, i64(meshes.parts[triangle]))
    opening = _best_opening(meshes, mesh, tiles, walls, triangle, start, goal) if end_triangle == NONE else NONE
    if opening != NONE:
        # People spread across a wide stair, each making for the part that is nearest to them.
        described = meshes.openings[opening]
        aside = dot(between((described[0], described[1]), start), (-described[3], described[2]))
        most = max(described[4] - 2 * radius, 0.0)
        end_triangle, end = _locate_opening(meshes, mesh, tiles, walls, opening, min(max(aside, -most), most))
    return shortest_path(meshes, triangle, start, end_triangle, end)[0]


@compiled
def _best_opening(
    meshes: NavMeshes, mesh: int, tiles: Tiles, walls: Walls, triangle: int, start: Point, goal: Point
) -> int:
    count, best, least = len(meshes.openings), NONE, math.inf
    goal_triangle, goal = locate(meshes, mesh, tiles, walls, goal, SHORTFALL, i64(NONE))
    lengths = np.empty((2, count))
    for end in range(2):
        for opening in range(count):
            place, point = (goal_triangle, goal) if end else (triangle, start)
            lengths[end, opening] = _length_to_opening(meshes, mesh, tiles, walls, place, point, opening)
    for first in range(count):
        for last in range(count if lengths[0, first] < least else 0):
            length = lengths[0, first] + meshes.onward[mesh, first, last] + lengths[1, last]
            if length < least:
                best, least = first, length
    return best


@inlined
def _length_to_opening(
    meshes: NavMeshes, mesh: int, tiles: Tiles, walls: Walls, triangle: int, point: Point, opening: int
) -> float:
    there = meshes.opening_triangles[mesh, opening]
    if triangle == NONE or there == NONE or meshes.parts[there] != meshes.parts[triangle]:
        return math.inf
    end_triangle, end = _locate_opening(meshes, mesh, tiles, walls, opening, 0.0)
    return shortest_path(meshes, triangle, point, end_triangle, end)[1]
