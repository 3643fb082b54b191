import math

import numpy as np
import pytest
from shapely import box

import ecs
from systems import crowd
from tests.systems.crowd.routing.layouts import (
    FAR,
    NEAR,
    counted,
    counts,
    gate_bank,
    line,
    named,
    passing_times,
    platform,
    run,
    seconds,
    two_gaps,
    venue,
)
from tests.systems.venues import standing_at

FEW = {"count": 8, "area": box(1, 0, 6, 4)}
CROWD = {"count": 40, "area": box(0, 0, 7, 6)}
SHUT = {"open": False}
RULES = ["quickest", "nearest"]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    "door", [SHUT, {"open": []}, {"open": [[500, 600]]}, {"open": [[0, 0.5]]}, {"one_way": "right_to_left"}]
)
def test_routes_go_round_a_door_that_cannot_be_passed(door, rule):
    assert counts(run(two_gaps({**FEW, "exit_choice": rule}, near=door, stall_time=5))) == [0, 8]


@pytest.mark.parametrize("door", [{}, {"open": True}, {"one_way": True}, {"one_way": "left_to_right"}, {"max_flow": 9}])
def test_a_door_that_is_open_their_way_holds_nobody_up(door):
    result = run(two_gaps(FEW, near=door))
    assert result.summary["lines"]["near"]["left_to_right"] == 8
    assert result.summary["evacuation_time"] == pytest.approx(seconds(two_gaps(FEW)), abs=1)


@pytest.mark.parametrize("rule", RULES)
def test_people_turn_back_to_a_door_that_opens(rule):
    assert counts(run(two_gaps({**FEW, "exit_choice": rule}, near={"open": [[2, math.inf]]}))) == [8, 0]


@pytest.mark.parametrize("keys", [{}, {"speed": 5}, {"model": "social_force"}])
def test_nobody_is_pressed_through_a_closed_door_and_the_wait_is_no_stall(keys):
    door = {"open": [[0, 3], [20, math.inf]]}
    times = passing_times(run(two_gaps({**CROWD, **keys}, near=door, far=SHUT, stall_time=5)), "near")
    assert 0 < (times <= 3).sum() == 40 - (times >= 20).sum() < 30
    assert times[times >= 20].min() < 21


def test_doors_that_have_closed_for_good_are_a_stall_or_a_refusal():
    summary = crowd.Simulation(two_gaps(FEW, near={"open": [[0, 0.5]]}, far=SHUT, stall_time=5)).run().summary
    assert (summary["status"], summary["remaining"]) == ("stalled", 8) and summary["simulated_time"] < 40
    with pytest.raises(crowd.ScenarioError, match="no place in its area has a way to an exit"):
        crowd.Simulation(two_gaps(FEW, near=SHUT, far=SHUT))


@pytest.mark.parametrize(
    ("door", "flow"), [({"max_flow": 0.2}, 0.2), ({"max_flow": 1}, 1), ({"service": 2.4}, 1 / 2.4)]
)
def test_a_door_keeps_to_its_flow_and_reaches_it(door, flow):
    times = passing_times(run(two_gaps(CROWD, near=door, far=SHUT, stall_time=4)), "near")
    assert 30 / (times[35] - times[5]) == pytest.approx(flow, rel=0.04)
    assert (times[3:] - times[:-3]).min() > 1.8 / flow


def test_a_narrow_gate_that_is_used_both_ways_never_locks_and_bodies_stay_apart():
    plan, gate = box(0, 0, 6, 6) | box(5, 2.7, 7, 3.3) | box(6.2, 0, 12, 6), line(6.1, 2.7, 6.1, 3.3)
    exits = [{"area": box(11, 0, 12, 6)}, {"area": box(0, 0, 1, 6)}]
    groups = [{"count": 15, "area": box(x, 0, x + 3, 6), "exit": exit} for x, exit in ((2, "0"), (7, "1"))]
    for seed, keys in enumerate([{"max_flow": 0.7}, {"service": 1.5}] * 2):
        summary = run(venue(plan, exits, *groups, doors=[{"line": gate, **keys}], seed=seed, max_time=200)).summary
        assert summary["evacuation_time"] > 29 * 1.4 and summary["closest_approach"] >= 0.2


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("kind", ["exits", "doors"])
def test_nobody_goes_to_and_fro_for_ever_between_ways_that_open_in_turn(tmp_path, kind, rule):
    exits, doors = [{"line": line(x, 0, x, 2)} for x in (0, 40)], [{"line": line(x, 0, x, 2)} for x in (2, 38)]
    for phase, table in enumerate(exits if kind == "exits" else doors):
        table["open"] = [[start, start + 5] for start in range(5 * phase, 300, 10)]
    alone = standing_at(tmp_path, (20, 1), exit_choice=rule)
    assert seconds(venue(box(0, 0, 40, 2), exits, alone, doors=doors, max_time=300)) < 45


def test_service_holds_even_someone_alone_for_that_long(tmp_path):
    alone = standing_at(tmp_path, (3, 1.5))
    assert seconds(two_gaps(alone, near={"service": 3})) - seconds(two_gaps(alone)) == pytest.approx(3, abs=0.5)
    assert counts(run(two_gaps(alone, near={"service": 30}))) == [0, 1]


@pytest.mark.parametrize(("keys", "flow"), [({"service": 3}, 5 / 3), ({"max_flow": 1}, 1)])
def test_one_line_across_a_bank_has_a_service_at_each_gate_and_one_flow_in_all(keys, flow):
    result = run(gate_bank(count=120).replace(doors=[{"name": "bank", "line": line(20.7, 7, 20.7, 13), **keys}]))
    times = np.sort(result.crossings["time"][np.isin(result.crossings["line"], list("01234"))])
    assert 70 / (times[90] - times[20]) == pytest.approx(flow, rel=0.08)


def test_a_door_along_a_wall_and_a_wrong_direction_are_refused():
    with pytest.raises(crowd.ScenarioError, match=r"doors\.0\.line: lies along a wall"):
        crowd.Simulation(two_gaps(FEW, near={"line": line(2, 0, 3, 0), "max_flow": 1}))
    with pytest.raises(crowd.ScenarioError, match=r"doors\.0\.one_way: must be \"left_to_right\""):
        two_gaps(FEW, near={"one_way": "north"})


@pytest.mark.parametrize("door", [SHUT, {"open": [[500, 600]]}, {"max_flow": 0.3}])
@pytest.mark.parametrize(
    ("short", "passes", "warns"), [(0.15, False, False), (0.3, False, True), (0.4, True, True), (0.5, True, True)]
)
def test_a_door_that_stops_short_of_the_wall_traps_nobody_and_is_reported(door, short, passes, warns):
    people = {**FEW, "count": 10, "exit_choice": "nearest"}
    result = run(two_gaps(people, near={**door, "line": line(8.1, 1, 8.1, 2 - short)}, stall_time=8, max_time=60))
    assert counts(result) == ([10, 0] if passes or "max_flow" in door else [0, 10])
    assert [f"short of the wall at (8.1, {2 - short})" in each for each in result.summary["warnings"]] == [True] * warns


def test_people_walk_round_the_end_of_a_closed_exit_or_door_that_is_meant_to_be_free():
    hall, street, shut = box(0, 0, 16, 8), {"area": box(15, 3, 16, 5)}, {"open": [[500, 600]]}
    people, abutting = (
        {"count": 20, "area": box(0, 0, 4, 8)},
        [{"line": line(8, 0, 8, 6), **shut}, {"line": line(8, 6, 8, 8)}],
    )
    for exits, doors in (([street, {"line": line(8, 2, 8, 6), **shut}], []), ([street], abutting)):
        summary = run(venue(hall, exits, people, doors=doors, max_time=30)).summary
        assert (summary["exits"]["0"], summary["warnings"]) == (20, [])


def test_a_closed_exit_across_a_corridor_is_a_wall():
    exits = [{"area": box(15, 0, 16, 3)}, {"line": NEAR, "open": [[500, 600]]}]
    for rule in RULES:
        result = run(two_gaps({**FEW, "exit_choice": rule}).replace(lines=counted([FAR]), exits=named(exits)))
        assert (counts(result), result.summary["exits"]) == ([8], {"0": 8, "1": 0})


def test_nobody_stands_in_the_doorway_of_a_closed_exit():
    simulation = crowd.Simulation(venue(box(0, 0, 8, 6), [{"line": line(8, 2, 8, 4), "open": [[30, 99]]}], CROWD))
    simulation.advance(29)
    assert 7.7 < simulation.positions()[:, 0].max() < 7.9
    assert simulation.run().summary["exited"] == 40


@pytest.mark.parametrize("keys", [{}, {"max_flow": 5}])
def test_an_exit_takes_its_capacity_each_time_that_it_opens(keys):
    trains = [[10, 40], [60, 90], [110, 140]]
    result = run(platform({"count": 100, "area": box(40, 0, 70, 5)}, open=trains, capacity=45, **keys))
    assert np.histogram(result.people["exit_time"], np.ravel(trains))[0].tolist() == [45, 0, 45, 0, 10]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("shape", [{"line": line(0, 2, 0, 4)}, {"area": box(0, 2, 1, 4)}])
def test_when_an_exit_is_full_the_rest_take_another(shape, rule):
    exits = [{**shape, "capacity": 15}, {"area": box(29, 0, 30, 6)}]
    result = run(venue(box(0, 0, 30, 6), exits, {**CROWD, "exit_choice": rule}))
    assert result.summary["exits"] == {"0": 15, "1": 25}


def test_zones_slow_people_for_their_time_and_the_slowest_counts(tmp_path):
    def walk(*zones):
        alone = standing_at(tmp_path, (1, 1), speed=1)
        return seconds(venue(box(0, 0, 22, 2), [{"area": box(21, 0, 22, 2)}], alone, zones=list(zones)))

    ramp, plain = {"area": box(5, 0, 15, 2), "speed_factor": 0.5}, walk()
    assert walk(ramp) - plain == pytest.approx(10, abs=0.3)
    assert walk(ramp, {"area": box(10, 0, 15, 2), "speed_factor": 0.25}) - plain == pytest.approx(20, abs=0.4)
    assert walk({**ramp, "open": [[0, 10]]}) - plain == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("smoke", "through"),
    [
        ({"speed_factor": 0.8}, [8, 0]),
        ({"speed_factor": 0.1}, [0, 8]),
        ({"speed_factor": 0.1, "open": [[1, math.inf]]}, [0, 8]),
        ({"speed_factor": 0.1, "open": [[0, 1]]}, [8, 0]),
    ],
)
def test_routes_weigh_a_zone_while_it_is_slow(smoke, through, rule):
    people = {**FEW, "area": box(0, 0, 3, 4), "exit_choice": rule}
    assert counts(run(two_gaps(people, zones=[{"area": box(6, 0, 10, 5), **smoke}]))) == through


CORRIDOR = box(0, 0, 20, 2)


def furnished(world, doors, zones=()):
    crowd.add_walking(world, CORRIDOR)
    crowd.add_doors(world, CORRIDOR, doors, dt=0.05)
    crowd.add_zones(world, CORRIDOR, zones, dt=0.05)
    return world


def test_doors_and_zones_work_in_a_world_with_no_scenario():
    bent = {"name": "bent", "line": line(5, 0, 5.5, 1, 5, 2), "open": [[10, math.inf]]}
    world = furnished(ecs.World(), [bent], [{"area": CORRIDOR.wkt, "speed_factor": 0.5}])
    walker = world.spawn(1, crowd.Walker(desired_speed=2), crowd.Position(1, 1), crowd.Heading(1, 0))[0]
    world.step(dt=0.05, steps=200)
    assert 5.2 < world.get(walker, crowd.Position).x < 5.4
    world.step(dt=0.05, steps=100)
    assert world.get(walker, crowd.Position).x == pytest.approx(10.2, abs=0.3)


def test_a_gate_in_such_a_world_keeps_its_turns_through_a_snapshot(tmp_path):
    gate = [{"name": "gate", "line": line(8, 0, 8, 2), "max_flow": 0.25}]
    world = furnished(ecs.World(), gate)
    world.spawn(6, crowd.Walker, crowd.Position(np.arange(1.0, 7), 1), crowd.Heading(1, 0))
    world.step(dt=0.05, steps=130)
    world.save(tmp_path / "gate.snapshot")
    places = []
    for each in (world, furnished(ecs.World.load(tmp_path / "gate.snapshot", crowd.ELEMENTS), gate)):
        each.step(dt=0.05, steps=110)
        places.append(each.query(crowd.Position).read(crowd.Position)["x"].tolist())
    assert places[0] == places[1] and sum(x > 8 for x in places[0]) == 3


@pytest.mark.parametrize(
    ("plan", "door", "message"),
    [
        (CORRIDOR, {"servise": 2}, r"doors\.a: unknown key 'servise'.*service"),
        (CORRIDOR, {"max_flow": -1}, r"doors\.a\.max_flow: must be greater"),
        (CORRIDOR, {"line": line(30, 0, 30, 2)}, r"doors\.a\.line: misses the walkable area"),
        (CORRIDOR, {"line": {"layer": "DOORS"}}, "only a scenario's plan has layers"),
        (box(0, 0, 40, 9), {}, "call add_walking with this plan first"),
    ],
)
def test_mistakes_in_such_a_world_are_named(plan, door, message):
    with pytest.raises(crowd.ScenarioError, match=message):
        crowd.add_doors(furnished(ecs.World(), []), plan, [{"name": "a", "line": line(8, 0, 8, 2), **door}], dt=0.05)
