import sqlite3

import numpy as np
import pytest
from shapely import LineString, box

from systems import crowd
from systems.crowd.building.passages import passages_of
from systems.crowd.building.vertical.shafts import Car, CarPlaces, LiftCall, LiftTallies, Riding
from validation.cases.lifts import lift_building

STAIR = {
    "name": "stair",
    "lower": {"floor": "ground", "line": LineString([(0, 8), (0, 9.2)])},
    "upper": {"floor": "upper", "line": LineString([(0, 10), (0, 11.2)])},
    "length": 8,
}


def group(name, floor, count, **keys):
    return {"name": name, "floor": floor, "count": count, "area": box(4, 2, 11, 10), **keys}


def loads(simulation):
    """The most people in a car at once, and the passages into and out of the lift."""
    passages, level = passages_of(simulation.world), simulation.drawing.lifts[0].level
    change = (passages["destination"] == level).astype(int) - (passages["origin"] == level)
    return np.cumsum(change).max(), passages[change == 1], passages[change == -1]


def test_people_ride_in_the_order_of_their_calls_and_never_more_than_fit():
    sources = [group("first", "upper-3", 7), group("later", "upper-3", 7, delay=25)]
    simulation = crowd.Simulation(lift_building(3, sources, capacity=4, floor_time=5))
    summary = simulation.run().summary
    most, boarded, left = loads(simulation)
    assert (summary["status"], summary["exited"], most) == ("finished", 14, 4)
    assert set(boarded["person"][:7]) == set(range(7))
    assert set(boarded["origin"]) == {3} and set(left["destination"]) == {0}


@pytest.mark.parametrize("stairs", [[], [{**STAIR, "length": 900}]], ids=["no choice", "choosing"])
def test_a_long_queue_spreads_out_of_a_corridor_and_nobody_is_crushed_or_loses_their_place(stairs):
    plan = box(0, -6, 20, 18) - box(2, 2, 9, 10) - box(12, 2, 18, 10)  # A corridor 3 m wide is before the door.
    floors = [{"name": "ground", "wkt": plan}, {"name": "upper", "wkt": plan, "repeat": 1}]
    scenario = lift_building(1, [group("g", "upper-1", 120, area=plan)], floor_time=60)
    simulation = crowd.Simulation(scenario.replace(floors=floors, stairs=stairs))
    simulation.advance(55)
    assert simulation.world.query(LiftCall).count() == simulation.world.resource(LiftTallies).stops[1].calls == 120
    x, y = simulation.positions().T
    assert 1.5 < np.sum((abs(x - 10.5) < 1.5) & (abs(y - 6) < 4)) / (3 * 8) < 2.8


def test_nobody_is_fetched_into_a_car_through_a_door_that_is_shut():
    shut = {"name": "lobby", "floor": "upper-1", "line": LineString([(10, 0), (10, 12)]), "open": [[30, np.inf]]}
    scenario = lift_building(1, [group("g", "upper-1", 5, area=box(4, 2, 9, 10))])
    simulation = crowd.Simulation(scenario.replace(doors=[shut]))
    assert simulation.run().summary["exited"] == 5
    assert loads(simulation)[1]["time"].min() > 30


def test_riders_are_counted_and_recorded_and_a_long_ride_is_no_stall(tmp_path):
    scenario = lift_building(2, [group("g", "upper-2", 3)], floor_time=20)
    simulation = crowd.Simulation(scenario.replace(stall_time=5, output={"fps": 1, "report": False}), out=tmp_path)
    simulation.advance(70)
    assert simulation.floors().tolist() == ["lift"] * 3 and simulation.world.query(Riding).count() == 3
    summary = simulation.run().summary
    assert summary["status"] == "finished" and summary["groups"]["g"]["mean_jam_time"] < 2
    with sqlite3.connect(tmp_path / summary["trajectories"]["lift"]) as file:
        frames = dict(file.execute("select id, count(*) from trajectory_data group by id"))
    assert len(frames) == 3 and all(40 <= count <= 60 for count in frames.values())


def test_a_car_with_room_stops_on_its_way():
    sources = [group("top", "upper-6", 2), group("middle", "upper-3", 2, delay=10)]
    simulation = crowd.Simulation(lift_building(6, sources, floor_time=4))
    simulation.run()
    most, boarded, left = loads(simulation)
    assert boarded["origin"].tolist() == [6, 6, 3, 3] and most == 4 and np.ptp(left["time"]) < 5


def test_an_empty_car_passes_later_calls_and_the_summary_has_the_longest_wait():
    delays = {"upper-2": 0, "upper-1": 8, "upper-3": 16, "upper-4": 150}
    sources = [group(floor, floor, 1, delay=delay, area=box(10, 5, 11, 7)) for floor, delay in delays.items()]
    simulation = crowd.Simulation(lift_building(4, sources, capacity=1, floor_time=4))
    lift, boarded = simulation.run().summary["lifts"]["lift"], loads(simulation)[1]
    assert boarded["origin"].tolist() == [2, 1, 3, 4]
    waits = boarded["time"] - list(delays.values())  # They start within reach of the door.
    assert waits.argmax() == 2
    assert (lift["mean_wait"], lift["longest_wait"]) == pytest.approx((waits.mean(), waits.max()), abs=0.5)


def test_a_car_on_its_way_down_does_not_stop_for_someone_who_is_going_up():
    sources = [group("down", "upper-2", 1, exit="street"), group("up", "upper-1", 1, exit="roof", delay=10)]
    simulation = crowd.Simulation(lift_building(2, sources, floor_time=4))
    assert simulation.run().summary["exits"] == {"street": 1, "roof": 1}
    most, boarded, left = loads(simulation)
    assert (most, boarded["origin"].tolist(), left["destination"].tolist()) == (1, [2, 1], [0, 2])


def test_crowds_go_up_and_down_by_the_same_cars():
    sources = [group("up", "ground", 40, exit="roof"), group("down", "upper-2", 40, exit="street")]
    summary = crowd.Simulation(lift_building(2, sources, cars=2, capacity=10)).run().summary
    assert summary["exits"] == {"street": 40, "roof": 40}
    assert summary["evacuation_time"] < 130  # Two loaded trips each way for each car, of 28 s, and the walks.


def test_those_who_take_no_stairs_wait_for_a_slow_lift_and_the_others_walk():
    sources = [group("wheels", "upper-1", 3, stairs=False, exit="street"), group("feet", "upper-1", 10, exit="street")]
    simulation = crowd.Simulation(lift_building(1, sources, floor_time=40).replace(stairs=[STAIR]))
    assert simulation.run().summary["exited"] == 13
    passages = passages_of(simulation.world)
    by_lift = passages["destination"] == simulation.drawing.lifts[0].level
    by_stair = passages["destination"] == simulation.drawing.flights[0].level
    assert set(passages["person"][by_lift]) == {0, 1, 2} and set(passages["person"][by_stair]) == set(range(3, 13))


def test_without_a_lift_those_who_take_no_stairs_have_no_way_out():
    scenario = lift_building(1, [group("wheels", "upper-1", 3, stairs=False, exit="street")])
    with pytest.raises(crowd.ScenarioError, match="no place in its area has a way"):
        crowd.Simulation(scenario.replace(stairs=[STAIR], lifts=[]))


def test_a_crowd_shares_itself_between_a_quick_lift_and_the_stairs():
    scenario = lift_building(8, [group("g", "upper-8", 100, exit="street")], floor_time=1, capacity=10)
    both = crowd.Simulation(scenario.replace(stairs=[STAIR]))
    alone = (scenario, scenario.replace(stairs=[STAIR], lifts=[]))
    quickest = min(crowd.Simulation(each).run().summary["evacuation_time"] for each in alone)
    assert both.run().summary["evacuation_time"] < quickest
    assert 20 <= len(loads(both)[1]) <= 80


@pytest.mark.parametrize(("keys", "most"), [({}, 8), ({"party": 2}, 8), ({"stairs": False}, 30)])
def test_callers_give_up_on_a_lift_when_the_stairs_become_quicker(keys, most):
    """The way to the stair opens at 30 s. By then all have called the lift, which takes two every 24 s."""
    door = {"name": "stair door", "floor": "upper-1", "line": LineString([(2, 0), (2, 12)]), "open": [[30, np.inf]]}
    scenario = lift_building(
        1, [group("g", "upper-1", 30, exit="street", **keys)], capacity=2, floor_time=4, door_time=8
    )
    simulation = crowd.Simulation(scenario.replace(stairs=[STAIR], doors=[door]))
    simulation.advance(29)
    assert simulation.world.resource(LiftTallies).stops[1].calls == 30
    summary = simulation.run().summary
    assert summary["exited"] == 30 and most - 4 <= summary["lifts"]["lift"]["carried"] <= most
    assert simulation.world.resource(LiftTallies).stops[1].calls == 30  # Nobody came back to it.


def test_a_lift_carries_on_when_callers_and_riders_are_removed_or_redirected():
    simulation = crowd.Simulation(
        lift_building(2, [group("g", "upper-2", 12, exit="street")], capacity=4, floor_time=6)
    )
    simulation.advance(28)
    riding = simulation.floors() == "lift"
    riders, callers = simulation.ids()[riding], simulation.ids()[~riding]
    simulation.remove([*riders[:2], callers[0]])
    simulation.redirect([riders[2], *callers[1:3]], exit="roof")
    summary = simulation.run().summary
    assert (summary["status"], summary["removed"], summary["exits"]) == ("finished", 3, {"street": 6, "roof": 3})


def test_those_who_ride_twice_take_one_place_in_the_car_each_time():
    """The quickest is last in on the way up, and first on the way down."""
    desk = {"name": "desk", "floor": "upper-1", "area": box(2, 2, 5, 5), "until": 100}
    groups = [group("slow", "ground", 2, speed=0.8), group("quick", "ground", 1, speed=2, delay=20)]
    scenario = lift_building(1, groups, capacity=3, door_time=25)
    simulation = crowd.Simulation(scenario.replace(stages=[desk], groups=[g | {"journey": ["desk"]} for g in groups]))
    summary, (_, boarded, _) = simulation.run().summary, loads(simulation)
    assert (summary["exited"], boarded["person"][2], boarded["person"][3]) == (3, 2, 2)
    (car,) = simulation.world.query(Car).entities()
    assert len(simulation.world.get(car, CarPlaces)) == 3
