import itertools
import math

import numba
import numpy as np
import pytest
from shapely import box, union_all

import ecs
from systems import crowd
from systems.crowd.building import route_cache
from systems.crowd.building.ways import RouteChoice, Ways
from systems.crowd.routing import queue_times, signposting
from tests.systems.crowd.routing.layouts import (
    QUIET,
    corridors,
    counted,
    counts,
    gate_bank,
    line,
    platform,
    run,
    seconds,
    two_gaps,
    venue,
)
from tests.systems.venues import scenario, standing_at

NARROW, WIDE = (8, 8.9), (16, 19)
ROOM = box(0, 0, 30, 20) | box(4, 20, 5, 22) | box(20, 20, 21, 22)
DOORS = [box(4, 21, 5, 22), box(20, 21, 21, 22)]


def two_exits(count=300, **keys):
    return scenario(ROOM, DOORS, {"count": count, "area": box(0, 0, 10, 20), **keys})


@pytest.mark.parametrize(
    ("first", "second", "keys"),
    [
        (WIDE, NARROW, {}),
        (WIDE, NARROW, {"turn": 33, "count": 250}),
        (WIDE, (5, 5.6), {"count": 250}),
        ((5, 7), (19, 19.7), {"count": 250}),
    ],
)
def test_two_corridors_are_both_used_and_a_second_never_costs_time(first, second, keys):
    both = run(corridors(first, second, **keys))
    assert min(counts(both)) > 0.08 * sum(counts(both))
    assert both.summary["evacuation_time"] < 1.05 * seconds(corridors(first, **keys))


def test_those_who_take_the_nearest_way_heed_no_queue():
    result = run(corridors(NARROW, WIDE, count=100, exit_choice="nearest"))
    assert (counts(result), result.summary["exit_choice"]) == ([100, 0], "nearest")


def test_the_last_in_line_in_a_slow_exit_leaves_it_for_a_free_one(tmp_path):
    exits = [{"area": box(0, 0, 3, 1), "max_flow": 0.2}, {"area": box(11, 0, 12, 1), "open": [[6, math.inf]]}]
    inside = standing_at(tmp_path, *[(0.4 + 0.55 * place, 0.5, 1.1 * place) for place in range(5)])
    assert run(venue(box(0, 0, 12, 4), exits, inside)).people["exit"].tolist() == ["0", "0", "0", "0", "1"]


def test_those_who_choose_see_the_queue_of_those_who_do_not():
    stubborn = {"count": 100, "area": box(3, 0, 8, 6), "exit_choice": "nearest"}
    crossings = run(two_gaps({"count": 10, "area": box(0, 0, 2, 6)}, stubborn)).crossings
    assert sorted(crossings["id"][crossings["line"] == "far"]) == list(range(10))


@pytest.mark.parametrize("rule", ["quickest", "nearest"])
def test_a_favoured_exit_is_worth_so_many_seconds_of_walking(tmp_path, rule):
    """The second exit is behind a door, and 2 * (20.5 - x) metres further."""
    plan = box(0, 0, 41, 3) - (box(30, -1, 30.2, 4) - box(29, 1, 31, 2))
    liking = {"exit_choice": rule, "exit_preference": {"1": 10}}
    groups = standing_at(tmp_path, (13, 1.5), (15, 1.5), **liking), standing_at(tmp_path, (20, 0.5), exit_choice=rule)
    result = run(scenario(plan, [box(0, 0, 1, 3), box(40, 0, 41, 3)], *groups))
    assert result.people["exit"].tolist() == ["0", "1", "0"]


def test_a_long_enough_queue_overcomes_a_preference():
    few, many = (run(two_exits(count, exit_preference={"1": 25})).summary["exits"] for count in (12, 300))
    assert few["0"] == 0 and 60 < many["0"] < many["1"]


def test_those_who_herd_follow_the_rest_if_it_costs_little(tmp_path):
    def exit_of_one(**keys):
        sent = {"count": 6, "area": box(14, 5, 18, 9), "exit": "1", "exit_choice": "nearest"}
        return run(scenario(ROOM, DOORS, standing_at(tmp_path, (8, 8), **keys), sent)).people["exit"][0]

    assert [exit_of_one(), exit_of_one(herding=1), exit_of_one(herding=10)] == ["0", "0", "1"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exit_preference": "0"}, r"exit_preference: must give seconds for each favoured exit"),
        ({"exit_preference": {"main": 5}}, r"exit_preference: there is no exit 'main'"),
        ({"exit_preference": {"0": -5}}, r"exit_preference\.0: must be greater than or equal to 0"),
        ({"exit_preference": {"0": 5}, "exit": "1"}, "is for people who choose their exit"),
        ({"herding": True}, "herding: must be a number"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(crowd.ScenarioError, match=message):
        two_exits(**keys)


def test_a_corridor_is_judged_by_the_narrow_door_at_its_far_end():
    plain = corridors((4, 7), WIDE, count=250)
    plan = crowd.Simulation(plain).drawing.walkable - (box(29.8, 3, 30, 8) - box(29, 5, 31, 5.7))
    result = run(plain.replace(geometry={"wkt": plan}))
    assert 40 < counts(result)[0] < 110
    assert result.summary["evacuation_time"] < 1.05 * seconds(corridors(WIDE, count=250))


@pytest.mark.parametrize("cap", [0.1, 0.5])
@pytest.mark.parametrize("shape", ["line", "area"])
def test_people_weigh_the_wait_at_a_capped_exit(cap, shape):
    near, far = ({shape: line(x, 0, x + 1, 0) if shape == "line" else box(x, 0, x + 1, 0.6)} for x in (2.5, 8.5))
    people = {"count": 40, "area": box(0, 0, 6, 6)}
    result = run(venue(box(0, 0, 12, 10), [{**near, "max_flow": cap}, far], people))
    # Nobody gives up their place in a queue to save as little as this.
    assert result.summary["evacuation_time"] < seconds(venue(box(0, 0, 12, 10), [far], people)) + 3.5
    assert 1 < result.summary["exits"]["0"] < 16


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"count": 200, "depth": 0.1},
        {"count": 200, "gates": 8, "service": 2.4},
        {"count": 150, "open_end": True},
    ],
)
def test_a_queue_spreads_over_a_bank_of_gates(keys):
    through = counts(run(gate_bank(**keys)))
    assert min(through) > 0.7 * np.mean(through) > 15


@pytest.mark.parametrize(
    ("people", "train", "least"),
    [
        ({"area": box(0, 0, 14, 5)}, {}, 6),
        ({"area": box(56, 0, 58, 2), "rate": 3}, {}, 10),
        ({"area": box(0, 0, 14, 5)}, {"open": [[60, 90]]}, 9),
    ],
)
def test_people_spread_along_a_train(people, train, least):
    through = np.array(counts(run(platform({"count": 240, **people}, **train))))
    assert (through >= 4).sum() >= least
    assert through.max() <= 60 and through.sum() < 250


def test_nobody_misses_a_train_to_find_an_emptier_car():
    run(platform({"count": 100, "area": box(0, 0, 8, 5)}, open=[[0, 28]]))


def test_a_crowd_divides_between_two_stairs():
    def stair(name, x):
        ends = {end: {"floor": end, "line": line(x, 10, x + 1.2, 10)} for end in ("lower", "upper")}
        return {"name": name, "length": 6, **ends}

    def office(**keys):
        return crowd.Scenario(
            floors=[{"name": name, "wkt": box(0, 0, 20, 10)} for name in ("lower", "upper")],
            stairs=[stair("west", 1), stair("east", 17)],
            exits=[{"name": "out", "floor": "lower", "area": box(0, 0, 4, 1)}],
            groups=[{"name": "staff", "floor": "upper", "count": 120, "area": box(0, 0, 8, 10), **keys}],
            output=QUIET,
        )

    assert seconds(office()) < 0.75 * seconds(office(exit_choice="nearest"))


def test_a_jam_sends_some_to_the_further_exit_and_all_are_out_sooner():
    nearest, quickest = (run(two_exits(exit_choice=key)).summary for key in ("nearest", "quickest"))
    assert (nearest["exit_choice"], nearest["exits"]) == ("nearest", {"0": 300, "1": 0})
    assert quickest["exit_choice"] == "quickest"
    assert 60 < quickest["exits"]["1"] < 150
    assert quickest["evacuation_time"] < 0.65 * nearest["evacuation_time"]


@pytest.mark.parametrize("keys", [{"count": 12}, {"count": 150, "delay": {"min": 0, "max": 400}}, {"exit": "0"}])
def test_nobody_crosses_the_hall_without_a_jam_or_against_orders(keys):
    assert run(two_exits(**keys)).summary["exits"]["1"] == 0


def test_people_seldom_change_their_minds_and_hardly_ever_go_back():
    plan, doors = ROOM | box(12, 20, 13, 22), [*DOORS, box(12, 21, 13, 22)]
    simulation = crowd.Simulation(scenario(plan, doors, {"count": 600, "area": box(0, 0, 8, 20)}), threads=1)
    exits = {person: [] for person in range(600)}
    while simulation.advance(1) or simulation.status == "running":
        ids = simulation.ids()
        for person, exit in zip(ids, simulation.world.get(simulation.entities(ids), RouteChoice)["exit"], strict=True):
            exits[person].append(exit)
    spells = [[exit for exit, _ in itertools.groupby(each)] for each in exits.values()]
    assert max(map(len, spells)) <= 3 and np.mean([len(each) > 1 for each in spells]) < 0.4
    assert sum(len(set(each)) < len(each) for each in spells) <= 6


def test_a_jam_that_lies_on_every_route_changes_nobodys_mind():
    plan = box(-8, 0, 8, 12) | box(-0.5, -0.3, 0.5, 0) | box(-9, -4, 14, -0.3)
    exits, group = [box(-9, -4, -8, 0), box(13, -4, 14, 0)], {"count": 200, "area": box(-8, 0, 8, 12)}
    assert run(scenario(plan, exits, group)).summary["exits"]["1"] == 0


def test_with_no_queue_a_choice_of_ways_makes_no_walk_longer():
    plan = box(0, 0, 60, 30) - (box(20, -1, 20.3, 31) - box(19, 10, 21, 16) - box(19, 25, 21, 26))
    plan -= box(40, -1, 40.3, 31) - box(39, 20, 41, 23) - box(39, 2, 41, 3)
    people = {"count": 25, "rate": 0.2, "area": box(0, 0, 18, 30)}
    walks = [
        run(venue(plan, [{"area": box(59, 28, 60, 30)}], {**people, "exit_choice": rule})).people["exit_time"]
        for rule in ("quickest", "nearest")
    ]
    assert walks[0] == pytest.approx(walks[1], abs=0.5)


def test_people_choose_on_the_way_to_a_stage_and_a_party_chooses_as_one():
    desk = {"name": "desk", "area": box(10, 0, 15, 5)}
    result = run(two_gaps({"count": 120, "area": box(0, 0, 7, 8), "journey": ["desk"]}, stages=[desk]))
    assert min(counts(result)) > 30
    crossings = run(two_gaps({"count": 120, "area": box(0, 0, 7, 8), "party": 3})).crossings
    gaps = (crossings["line"] == "far")[np.argsort(crossings["id"])].reshape(-1, 3)
    assert (gaps.all(axis=1) == gaps.any(axis=1)).all() and gaps.sum() > 20


def test_only_those_who_may_take_stairs_do():
    ends = {"lower": {"floor": "a", "line": line(0, 1, 0, 3)}, "upper": {"floor": "b", "line": line(0, 1, 0, 3)}}
    keys = {
        "floors": [{"name": name, "wkt": box(0, 0, 40, 4)} for name in "ab"],
        "stairs": [{"name": "s", "length": 3, **ends}],
        "exits": [
            {"name": "down", "floor": "a", "area": box(2, 0, 3, 4)},
            {"name": "level", "floor": "b", "area": box(39, 0, 40, 4)},
        ],
    }
    group = {"floor": "b", "count": 3, "area": box(1, 0, 5, 4)}
    groups = [{"name": "walking", **group}, {"name": "wheeled", "stairs": False, **group}]
    assert run(crowd.Scenario(groups=groups, **keys)).people["exit"].tolist() == ["down"] * 3 + ["level"] * 3
    with pytest.raises(crowd.ScenarioError, match="has a way to the exit 'down'"):
        crowd.Simulation(crowd.Scenario(groups=[{**groups[1], "exit": "down"}], **keys))


def test_a_plan_too_large_to_choose_in_first_loses_its_necks_and_then_says_so(monkeypatch):
    def ways():
        return len(crowd.Simulation(two_exits(40)).world.resource(Ways).ways)

    assert ways() == 6
    monkeypatch.setattr(signposting, "CHOICE_NODES", 1000)
    simulation = crowd.Simulation(two_exits(count=40, area=ROOM))
    summary = simulation.run().summary
    assert (summary["status"], summary["exit_choice"], len(simulation.site.wishes)) == ("finished", "nearest", 1)
    assert min(summary["exits"].values()) > 5
    monkeypatch.undo()
    monkeypatch.setattr(signposting, "NECK_SHARE", 0)
    monkeypatch.setattr(signposting, "NECK_NODES", 0)
    assert ways() == 2


def test_memory_follows_the_area_and_not_the_number_of_doors():
    offices = [box(4 * index, 2.1, 4 * index + 3.9, 7) | box(4 * index + 1, 1, 4 * index + 2, 3) for index in range(50)]
    plan = union_all([box(0, 0, 200, 2), *offices])
    simulation = crowd.Simulation(venue(plan, [{"line": line(x, 0, x, 2)} for x in (0, 200)], {"count": 5}))
    assert len(simulation.world.resource(Ways).distances) < 1.6 * plan.area / 0.1**2


@pytest.mark.parametrize(
    "plain", [two_exits(exit="0"), two_exits(exit_choice="nearest"), corridors(WIDE).replace(lines=[])]
)
def test_a_scenario_with_no_choice_pays_nothing_for_one(plain):
    simulation = crowd.Simulation(plain.replace(doors=counted([line(5, 0, 5, 3)])))
    names = {cls.__name__ for cls in simulation.world.elements(simulation.entities(0)[0])}
    assert not names & {"RouteChoice", "WayBid", "DoorTurn", "Delay", "StageVisit", "StagesAhead"}
    schedule = str(simulation.world.schedule())
    assert not any(name in schedule for name in ("_ways", "_doors", "zones", "delayed", "stages", "gates"))


class Threads(ecs.Fragment):
    last: ecs.i32 = 0


@ecs.processor
def note_thread(threads: ecs.Write[Threads]):
    threads.last = numba.get_thread_id()


def busy(count):
    zone = {"area": box(10, 0, 12, 6), "speed_factor": 0.4, "open": [[3, 9]]}
    people = {"count": count, "area": box(0, 0, 8, 14), "radius": {"min": 0.14, "max": 0.17}}
    return two_gaps(people, near={"service": 1, "open": [[0, 5], [8, math.inf]]}, far={"max_flow": 1}, zones=[zone])


def test_any_number_of_threads_and_a_study_give_the_same_bits(two_threads, monkeypatch):
    monkeypatch.setattr("systems.simulation.simulation.CHUNK_ROWS", 16)
    store, places = route_cache.Store(), []
    for threads in (1, two_threads, 1):
        with store.reusing():
            simulation = crowd.Simulation(busy(300), threads=threads)
        simulation.world.add(simulation.entities(simulation.ids()), Threads)
        simulation.world.add_processors(note_thread)
        seen = set()
        while simulation.time < 12:
            simulation.advance(0.25)
            seen |= set(simulation.world.query(Threads).read(Threads)["last"].tolist())
        assert len(seen) == threads and len(simulation.ids()) > 16 * 16
        places.append(simulation.positions().tobytes())
    assert places[0] == places[1] == places[2]


@pytest.mark.parametrize("pause", [4.35, 9.0])
def test_a_checkpoint_resumes_bit_for_bit(tmp_path, pause):
    whole = run(busy(40))
    first = crowd.Simulation(busy(40), out=tmp_path, checkpoint=True)
    first.advance(pause)
    first.checkpoint()
    del first
    resumed = crowd.Simulation(busy(40), out=tmp_path, resume=True).run()
    assert resumed.people["exit_time"].tolist() == whole.people["exit_time"].tolist()


def test_a_gap_that_passes_fewer_than_its_width_promises_is_judged_by_what_it_passes():
    crawlers = {"count": 60, "area": box(3, 0, 7.5, 6), "speed": 0.4}
    simulation = crowd.Simulation(two_gaps(crawlers), threads=1)
    simulation.advance(30)
    promised, queues = simulation.world.resource(Ways).ways["flow"], simulation.world.resource(queue_times.WayQueues)
    jammed = queues.queues["held_up"].argmax()
    judged, summary = queues.queues["flow"][jammed], simulation.run().summary
    assert judged == pytest.approx(summary["lines"]["near"]["flow"], rel=0.25)
    assert judged < 0.7 * promised[jammed]
