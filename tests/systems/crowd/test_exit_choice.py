import itertools

import numpy as np
import pytest
from shapely import box

from systems import crowd
from systems.crowd.behaviour import wayfinding
from systems.crowd.building.elements import Goal
from tests.systems.venues import scenario

ROOM = box(0, 0, 30, 20) | box(4, 20, 5, 22) | box(20, 20, 21, 22)
DOORS = [box(4, 21, 5, 22), box(20, 21, 21, 22)]


def two_doors(count=300, **keys):
    return scenario(ROOM, DOORS, {"count": count, "area": box(0, 0, 10, 20), **keys})


def processors(simulation):
    return str(simulation.world.schedule())


def test_a_jam_sends_some_to_the_further_exit_and_all_are_out_sooner():
    nearest, quickest = (crowd.Simulation(two_doors(exit_choice=key)).run().summary for key in ("nearest", "quickest"))
    assert (nearest["exit_choice"], nearest["exits"]) == ("nearest", {"0": 300, "1": 0})
    assert quickest["exit_choice"] == "quickest"
    assert 60 < quickest["exits"]["1"] < 150
    assert quickest["evacuation_time"] < 0.8 * nearest["evacuation_time"]


@pytest.mark.parametrize("keys", [{"count": 12}, {"count": 150, "delay": {"min": 0, "max": 400}}, {"exit": "0"}])
def test_nobody_diverts_without_a_jam_or_against_orders(keys):
    assert crowd.Simulation(two_doors(**keys)).run().summary["exits"]["1"] == 0


def test_nobody_goes_back_on_a_change_or_changes_twice_in_a_hurry():
    plan, doors = ROOM | box(12, 20, 13, 22), [*DOORS, box(12, 21, 13, 22)]
    simulation = crowd.Simulation(scenario(plan, doors, {"count": 600, "area": box(0, 0, 8, 20)}))
    routes = {person: [] for person in range(600)}
    while simulation.status == "running":
        ids = simulation.ids()
        for person, route in zip(ids, simulation.world.get(simulation.entities(ids), Goal)["route"], strict=True):
            routes[person].append(route)
        simulation.advance(1)
    spells = [[(route, len(list(run))) for route, run in itertools.groupby(each)] for each in routes.values()]
    assert {len(each) for each in spells} == {1, 2, 3}
    assert all(len(dict(each)) == len(each) for each in spells)
    assert min(each[1][1] for each in spells if len(each) == 3) >= 8


def test_a_jam_that_lies_on_every_route_changes_nobodys_mind():
    plan = box(-8, 0, 8, 12) | box(-0.5, -0.3, 0.5, 0) | box(-9, -4, 14, -0.3)
    exits, group = [box(-9, -4, -8, 0), box(13, -4, 14, 0)], {"count": 200, "area": box(-8, 0, 8, 12)}
    assert crowd.Simulation(scenario(plan, exits, group)).run().summary["exits"]["1"] <= 4


def test_the_queue_at_a_metered_exit_counts_as_a_jam():
    venue = two_doors(count=100)
    slow = {"name": "0", "area": DOORS[0], "max_flow": 0.3}
    assert crowd.Simulation(venue.replace(exits=[slow, venue.exits[1]])).run().summary["exits"]["1"] > 40


def test_a_plan_too_large_for_a_route_to_each_exit_shares_one_and_says_so(monkeypatch):
    monkeypatch.setattr(wayfinding, "CHOICE_NODES", 1000)
    simulation = crowd.Simulation(two_doors(count=40, area=ROOM))
    assert len(simulation.site.wishes) == 1
    summary = simulation.run().summary
    assert (summary["status"], summary["exit_choice"]) == ("finished", "nearest")
    assert min(summary["exits"].values()) > 5


def test_a_scenario_pays_only_for_what_it_uses():
    plain = crowd.Simulation(two_doors(exit="0"))
    names = {cls.__name__ for cls in plain.world.elements(plain.entities(0)[0])}
    assert not names & {"Choice", "Delay", "StageVisit", "StagesAhead", "Previous"}
    assert "choose_exit" in processors(crowd.Simulation(two_doors()))
    assert not any(name in processors(plain) for name in ("choose_exit", "delayed", "stages", "gates"))
    assert np.array_equal(plain.positions(), crowd.Simulation(two_doors(exit="0", delay=5)).positions())
