import numpy as np
import pytest
from shapely import LineString, box

from systems import crowd
from systems.crowd.building.site_plan import SitePlan
from systems.scenario.variants import variant

PLAN, UP, DOWN = box(0, 0, 10, 8), LineString([(10, 1), (10, 2.2)]), LineString([(10, 3), (10, 4.2)])
DOOR = LineString([(0, 3), (0, 5)])


def stair(name, lower, upper):
    return {"name": name, "lower": {"floor": lower, "line": UP}, "upper": {"floor": upper, "line": DOWN}, "length": 6}


def tower(*stairs, floors=(("ground", None), ("office", 3)), **keys):
    return crowd.Scenario(
        **{
            "floors": [{"name": name, "wkt": PLAN, "repeat": repeat} for name, repeat in floors],
            "stairs": [stair(*each) for each in stairs or [("s", "ground", "office")]],
            "exits": [{"name": "street", "floor": floors[0][0], "line": DOOR}],
            "groups": [{"name": "staff", "floor": "office", "count": 5}],
            **keys,
        }
    )


def flights(scenario):
    return [f"{each.name}: {each.lower.floor} {each.upper.floor}" for each in scenario._unrolled().stairs]


def test_a_stair_from_below_goes_on_through_every_storey():
    assert flights(tower()) == ["s-1: ground office-1", "s-2: office-1 office-2", "s-3: office-2 office-3"]


@pytest.mark.parametrize("first", ["office", "office-1"])
def test_storeys_with_a_stair_of_their_own_get_no_second(first):
    scenario = tower(("low", "ground", first), ("s", "office", "office"))
    assert flights(scenario) == ["low: ground office-1", "s-2: office-1 office-2", "s-3: office-2 office-3"]


def test_a_stair_to_the_roof_starts_at_the_top_and_one_from_a_basement_at_the_bottom():
    floors = ("ground", None), ("cellar", 2), ("office", 2), ("roof", None)
    scenario = tower(("b", "cellar", "ground"), ("s", "ground", "office"), ("r", "office", "roof"), floors=floors)
    assert flights(scenario) == [
        *("b-1: cellar-1 cellar-2", "b-2: cellar-2 ground"),
        *("s-1: ground office-1", "s-2: office-1 office-2", "r: office-2 roof"),
    ]
    heights = {level.name: level.elevation for level in SitePlan(scenario).levels if level.kind == "floor"}
    assert heights == {"ground": 0, "cellar-1": -7, "cellar-2": -3.5, "office-1": 3.5, "office-2": 7, "roof": 10.5}


def test_each_storey_has_its_own_group_stage_and_lift_stop_and_an_exit_is_on_the_lowest():
    scenario = tower(
        ("s", "office", "office"),
        floors=[("office", 3)],
        stages=[{"name": "desk", "floor": "office", "area": box(1, 1, 2, 2)}],
        groups=[{"name": "staff", "floor": "office", "count": 5, "journey": ["desk", "desk-1"]}],
        lifts=[{"name": "lift", "stops": [{"floor": "office", "line": "LINESTRING (4 8, 5 8)"}]}],
    )._unrolled()
    assert [(g.name, g.floor, g.journey) for g in scenario.groups][2] == ("staff-3", "office-3", ["desk-3", "desk-1"])
    assert [(exit.name, exit.floor) for exit in scenario.exits] == [("street", "office-1")]
    assert [stop.floor for stop in scenario.lifts[0].stops] == ["office-1", "office-2", "office-3"]
    assert scenario._unrolled() is scenario


def test_levels_know_what_they_are_like_how_high_they_are_and_their_points():
    floors = [
        {"name": "ground", "wkt": PLAN, "elevation": 100},
        {"name": "office", "wkt": PLAN, "repeat": 30, "elevation": 105, "storey_height": 3},
    ]
    plan = SitePlan(tower().replace(floors=floors))
    assert [(level.like, level.elevation) for level in plan.levels[:3]] == [
        (None, 100),
        ("office", 105),
        ("office", 108),
    ]
    assert {level.like for level in plan.levels[31:]} == {"s"}
    for index, level in enumerate(plan.levels):
        corners = np.reshape(level.area.buffer(3).bounds, (2, 2))
        assert plan.level_at(corners).tolist() == [index, index]


def test_the_number_of_storeys_can_be_swept():
    assert len(variant(tower(), {"floors.office.repeat": 7})._unrolled().groups) == 7


def test_everyone_comes_down_from_every_storey():
    summary = crowd.Simulation(tower()).run().summary
    assert summary["status"] == "finished"
    times = [summary["groups"][f"staff-{storey}"]["median_exit_time"] for storey in (1, 2, 3)]
    assert summary["exited"] == 15 and np.diff(times).min() > 6 / 0.69 - 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"floors": [("ground", None), ("office", 300)]}, "floors: with those that are repeated there are 301"),
        ({"floors": [("ground", None), ("office", 0)]}, "floors.office.repeat: must be greater than or equal to 1"),
        ({"floors": [("ground", None), ("office", 2), ("office-2", None)]}, "the name 'office-2' is used twice"),
        ({"groups": [{"name": "a", "floor": "office-4", "count": 1}]}, "there is no floor 'office-4'"),
        ({"groups": [{"name": "a", "floor": "office", "count": 2_000_000}]}, "6,000,000 people in all"),
        ({"lifts": [{"name": "a", "stops": [{"floor": "ground", "line": UP}]}]}, "needs two floors or more"),
    ],
)
def test_a_bad_repeat_is_refused(keys, message):
    with pytest.raises(crowd.ScenarioError) as caught:
        tower(**keys)
    assert message in str(caught.value)
