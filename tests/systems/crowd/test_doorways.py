"""Exits that are drawn as lines."""

import numpy as np
import pytest
import shapely
from shapely import LineString, MultiLineString, Point, box
from shapely.affinity import rotate, translate

from systems import crowd
from systems.crowd.building.site_plan import SitePlan
from systems.results.measures.crossings import flow

ROOM, DOOR = box(0, 0, 10, 8), LineString([(10, 3.5), (10, 4.5)])


def venue(plan=ROOM, door=DOOR, count=80, **keys):
    exit = {"name": "door", "area" if door.area else "line": door}
    groups = [{"name": "all", "count": count, **keys.pop("group", {})}]
    return crowd.Scenario(geometry={"wkt": plan}, exits=[exit], groups=groups, **keys)


def flow_of(scenario):
    return flow(crowd.Simulation(scenario).run().people["exit_time"])


def test_a_line_on_a_wall_passes_what_a_door_of_that_width_does():
    real = venue(ROOM | box(10, 3.5, 13, 4.5), box(12, 3.5, 13, 4.5), group={"area": ROOM})
    assert flow_of(venue()) == pytest.approx(flow_of(real), rel=0.15)


def test_with_no_room_behind_it_the_flow_is_capped_and_nobody_gets_through_the_wall():
    plan = box(0, 0, 14, 8) - box(10, 0, 10.3, 8)
    assert SitePlan(venue(plan)).walkable.equals(plan)
    assert flow_of(venue(plan, group={"area": ROOM})) == pytest.approx(1.9, rel=0.03)


@pytest.mark.parametrize("angle", [0, 17, 90, 200.5])
@pytest.mark.parametrize("off_the_wall", [-0.015, 0, 0.015])
def test_a_doorway_lies_straight_behind_its_line_on_any_wall(angle, off_the_wall):
    def placed(shape):
        return translate(rotate(shape, angle, origin=(0, 0)), 4e5, 5e6)

    drawing = SitePlan(venue(placed(ROOM), placed(translate(DOOR, off_the_wall))))
    assert (drawing.walkable.geom_type, len(drawing.walkable.interiors)) == ("Polygon", 0)
    assert (drawing.walkable ^ placed(ROOM | box(10, 3.5, 11.2, 4.5))).area < 0.02
    assert drawing.frame.placed(drawing.goals["door"]).hausdorff_distance(placed(translate(DOOR, 1.2))) < 0.02


@pytest.mark.parametrize(
    ("plan", "door", "added"),
    [
        (ROOM, LineString([(5, -1), (5, 9)]), 0),
        (ROOM, LineString([(10, -5), (10, 20)]), 1.2 * 8),
        (ROOM, MultiLineString([[(0, 1), (0, 2)], [(4, 8), (6, 8)], [(4, 4), (5, 4)]]), 1.2 * 3),
        (ROOM - box(3, 3, 7, 6), LineString([(4, 3), (5, 3)]), 1.2),
        (Point(0, 0).buffer(50, 256), LineString(shapely.get_coordinates(Point(0, 0).buffer(50, 256))[5:15]), 3.35),
    ],
    ids=["across the room", "past the corners", "several", "on a core", "curved"],
)
def test_only_the_pieces_on_a_wall_get_one_and_everybody_leaves(plan, door, added):
    simulation = crowd.Simulation(venue(plan, door, count=10))
    assert simulation.drawing.walkable.area - plan.area == pytest.approx(added, abs=0.06)
    assert simulation.run().summary["exited"] == 10


def test_nobody_starts_in_it():
    small = box(8.5, 3, 10, 5)
    for seed in range(5):
        assert crowd.Simulation(venue(small, count=8, seed=seed)).positions()[:, 0].max() < 10


def test_a_line_that_is_narrower_than_a_body_is_no_way_out():
    with pytest.raises(crowd.ScenarioError, match="exit"):
        crowd.Simulation(venue(door=LineString([(10, 4), (10, 4.1)])))


def test_a_counting_line_on_the_door_counts_everyone_and_one_inside_an_exit_is_refused():
    lines = [{"name": "count", "line": DOOR}]
    assert crowd.Simulation(venue(count=20, lines=lines)).run().summary["lines"]["count"]["count"] == 20
    with pytest.raises(crowd.ScenarioError, match=r"lines\.count: lies inside the exit 'door'"):
        crowd.Simulation(venue(box(0, 0, 14, 8), lines=lines))


def test_a_thin_part_of_an_exit_is_used_though_another_is_roomy():
    strip, near = box(9.9, 0, 10, 8), {"area": box(7, 0, 9, 8)}
    alone, both = (crowd.Simulation(venue(door=each, count=9, group=near)) for each in (strip, strip | box(0, 0, 1, 1)))
    assert np.array_equal(alone.run().people["exit_time"], both.run().people["exit_time"])
