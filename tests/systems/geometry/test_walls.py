import numpy as np
import pytest
import shapely
from shapely import LineString, Point, box
from shapely.affinity import rotate

import ecs
from systems.geometry.exits import ANY_EXIT, NO_EXIT, exit_at, index_exits
from systems.geometry.plan import LocalFrame, Plan, lattice_for
from systems.geometry.tiles import node_at
from systems.geometry.walls import LONGEST_STRIDE, REACH, clearances, confine, index_walls


def cluttered(seed, spacing=0.1):
    """A room full of 2 cm walls at all angles, sharp wedges and pillars."""
    random = np.random.default_rng(seed)
    walls = [LineString(random.uniform(0, 12, (3, 2))).buffer(0.01, join_style="mitre") for _ in range(5)]
    pillars = [Point(random.uniform(0, 12, 2)).buffer(0.4) for _ in range(4)]
    area = rotate(box(0, 0, 12, 12), 20) - shapely.union_all(walls + pillars)
    plan = Plan(LocalFrame(area).local(area), spacing)
    points = random.uniform(4, 20, (4000, 2)).astype(np.float32)
    return plan, index_walls(plan), points[shapely.contains_xy(plan.area, points)], random


@ecs.kernel
def confine_all(tiles, walls, points, moves, margin):
    for i in range(len(points)):
        points[i, 0], points[i, 1] = confine(tiles, walls, points[i, 0], points[i, 1], moves[i, 0], moves[i, 1], margin)


@ecs.kernel
def look_up(tiles, exits, points, wanted, nodes, found):
    for i in range(len(points)):
        nodes[i] = node_at(tiles, points[i, 0], points[i, 1])
        found[i] = exit_at(tiles, exits, points[i, 0], points[i, 1], wanted)


@pytest.mark.parametrize("spacing", [0.1, 0.2])
def test_clearance_is_the_distance_to_the_boundary(spacing):
    plan, walls, points, _ = cluttered(1, spacing)
    exact = shapely.distance(plan.area.boundary, shapely.points(points))
    assert clearances(plan, walls, points) == pytest.approx(np.minimum(exact, REACH), abs=1e-4)


@pytest.mark.parametrize(("seed", "margin"), [(1, 0.02), (2, 0.1), (3, 0.3)])
def test_no_move_crosses_a_wall(seed, margin):
    plan, walls, points, random = cluttered(seed)
    points = points[clearances(plan, walls, points) > 1e-3]
    start = points.copy()
    drift = random.normal(0, 1, points.shape) * 10 ** random.uniform(-2, 3, (len(points), 1))
    for _ in range(30):
        before = points.copy()
        moves = (drift * random.uniform(0.5, 1.5, points.shape)).astype(np.float32)
        confine_all(plan.tiles, walls, points, moves, np.float32(margin))
        assert shapely.covers(plan.area, shapely.linestrings(np.stack([before, points], axis=1))).all()
        assert np.hypot(*(points - before).T).max() < LONGEST_STRIDE + 1e-4
    assert np.median(np.hypot(*(points - start).T)) > 0.5


def test_a_move_slides_along_a_wall_and_nonsense_is_not_made():
    plan = Plan(box(4, 4, 14, 14), 0.1)
    points = np.full((3, 2), (9, 4.2), np.float32)
    moves = np.array([(0.3, -0.3), (np.nan, 0), (0, -np.inf)], np.float32)
    confine_all(plan.tiles, index_walls(plan), points, moves, np.float32(0.1))
    assert points == pytest.approx(np.array([(9.3, 4.1), (9, 4.2), (9, 4.2)]), abs=1e-5)


@pytest.mark.parametrize("wanted", [ANY_EXIT, 1])
def test_exits_and_nodes_match_their_references(wanted):
    plan, _, points, _ = cluttered(4)
    areas = [Point(9, 9).buffer(3) - Point(9, 9).buffer(1), box(10, 10, 14, 12) | box(15, 12, 16, 14)]
    expected = np.where(shapely.contains_xy(areas[1], points), 1, NO_EXIT)
    if wanted == ANY_EXIT:
        expected[shapely.contains_xy(areas[0], points)] = 0
    points = np.concatenate([points, np.array([(np.nan, 9), (-1e30, 9), (9, np.inf)], np.float32)])
    nodes, found = np.zeros((2, len(points)), np.int64)
    look_up(plan.tiles, index_exits(plan, areas), points, wanted, nodes, found)
    assert found.tolist() == [*expected, NO_EXIT, NO_EXIT, NO_EXIT]
    assert np.abs(plan.node_points(nodes[:-3]) - points[:-3]).max() < 0.0501
    assert (nodes[:-3] == plan.nodes_at(points[:-3])).mean() > 0.999


def test_tiles_follow_the_walkable_area_not_the_bounding_box():
    street = LineString([(5, 5), (1500, 1500)]).buffer(1)
    spacing, estimate = lattice_for(street)
    nodes = Plan(street, spacing).tile_count * 256
    assert nodes * spacing**2 < 2.5 * street.area
    assert estimate == pytest.approx(nodes, rel=0.25)
