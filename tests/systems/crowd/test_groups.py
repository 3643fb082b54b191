"""Densities, repeated arrivals, parties, and places to start in between seats."""

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist
from shapely import box

import ecs
from systems import crowd
from systems.crowd.behaviour.parties import COMFORTABLE_LEAD, Party
from systems.crowd.behaviour.population import Population, points_of
from tests.systems.venues import scenario, standing_at

ROOM, END = box(0, 0, 24, 12), [box(23, 0, 24, 12)]


def roster(venue):
    """In the plan's own coordinates."""
    population = Population(venue, ecs.Catalog())
    people = np.asarray(population.roster.people)
    people["x"], people["y"] = population.site_plan.placed_points(points_of(people)).T
    return people


def parties_of(people):
    return np.split(np.arange(len(people)), np.flatnonzero(people["place_in_party"] == 0)[1:])


def test_density_counts_only_ground_with_a_way_out():
    plan = shapely.union_all([ROOM, box(0, 13, 10, 23)])
    assert len(roster(scenario(plan, END, {"density": 0.5, "area": box(0, 0, 10, 4)}))) == 20
    assert len(roster(scenario(plan, END, {"density": 0.5}))) == pytest.approx(144, abs=3)
    sealed = Population(scenario(plan, END, {"name": "store", "density": 1, "area": box(0, 13, 10, 23)}), ecs.Catalog())
    assert (sealed.counts, sealed.unreachable_area) == ([0], {"store": 100})


@pytest.mark.parametrize(
    ("keys", "due"),
    [
        ({}, [0, 0, 30, 30, 60, 60]),
        ({"start": 5}, [5, 5, 35, 35, 65, 65]),
        ({"start": 5, "rate": 0.5}, [5, 7, 35, 37, 65, 67]),
        ({"rate": 0.5, "party": 2}, [0, 0, 30, 30, 60, 60]),
    ],
)
def test_a_group_falls_due_again_at_its_interval(keys, due):
    assert roster(scenario(ROOM, END, {"count": 2, "every": 30, "times": 3, **keys}))["due"].tolist() == due


def test_given_points_are_used_at_each_arrival(tmp_path):
    people = roster(scenario(ROOM, END, standing_at(tmp_path, (1, 1, 0), (2, 3, 4), every=10, times=2)))
    assert people["due"].tolist() == [0, 4, 10, 14]
    assert points_of(people).tolist() == [[1, 1], [2, 3]] * 2


def test_trains_empty_one_after_another_and_the_pause_is_no_stall():
    group = {"count": 30, "area": box(0, 0, 3, 12), "every": 40, "times": 3}
    people = crowd.Simulation(scenario(ROOM, END, group, stall_time=5)).run().people
    assert people["start_time"].reshape(3, 30) == pytest.approx(np.repeat([[0], [40], [80]], 30, axis=1), abs=0.5)
    assert np.isfinite(people["exit_time"]).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"count": 5, "every": 10}, "'every' and 'times' go together"),
        ({"count": 5, "density": 1}, "'density' is in place of 'count'"),
        ({"count": 5, "party": 2.5}, "party: must be a valid integer"),
        ({"count": 3_000_000, "every": 1, "times": 2}, "6,000,000 people in all"),
        ({"density": 6, "every": 1, "times": 1_000_000}, "people in all; the limit is"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(crowd.ScenarioError, match=message):
        roster(scenario(ROOM, END, keys))


@pytest.mark.parametrize("count", [40, 900])
def test_parties_start_side_by_side_and_set_off_together(count):
    plan = ROOM.difference(box(0, 5.9, 20, 6.1))
    group = {"count": count, "party": {"min": 2, "max": 5}, "delay": {"min": 0, "max": 60}}
    people = roster(scenario(plan, END, group))
    points, parties = points_of(people), parties_of(people)
    assert {len(party) for party in parties[:-1]} == {2, 3, 4, 5}
    assert pdist(points).min() >= 0.34
    assert np.percentile([pdist(points[party]).max() for party in parties[:-1]], 90) < 2.3
    assert all(len(set(people["delay"][party])) == 1 for party in parties)
    if count == 40:
        assert all(plan.covers(shapely.LineString(points[[party[0], one]])) for party in parties for one in party[1:])


def test_a_party_leaves_together_by_one_exit_where_strangers_do_not():
    hall, exits = box(0, 0, 60, 10), [box(0, 4, 0.5, 6), box(59.5, 4, 60, 6)]
    group = {"count": 60, "area": box(29, 0, 31, 10), "speed": {"min": 0.5, "max": 1.6}}

    def spreads(**keys):
        people = crowd.Simulation(scenario(hall, exits, group | keys)).run().people
        return np.ptp(people["exit_time"].reshape(-1, 4), axis=1), people["exit"].reshape(-1, 4)

    seconds, used = spreads(party=4)
    assert seconds.max() < 10
    assert (used == used[:, :1]).all()
    assert len(set(used[:, 0])) == 2
    assert np.median(spreads()[0]) > 10


def test_the_quicker_of_a_pair_keeps_a_comfortable_lead_at_the_pace_of_the_slower():
    group = {"count": 2, "area": box(1, 4, 3, 8), "party": 2}
    simulation = crowd.Simulation(scenario(ROOM, END, group))
    people = simulation.world.query(crowd.Walker)
    walkers = people.read(crowd.Walker)
    walkers["desired_speed"][:] = 1.6, 0.6
    people.write(crowd.Walker, walkers)
    simulation.advance(20)
    assert np.ptp(simulation.positions()[:, 0]) == pytest.approx(COMFORTABLE_LEAD, abs=0.2)
    assert people.read(crowd.Velocity)["x"] == pytest.approx([0.6, 0.6], abs=0.05)


def test_a_party_waits_for_its_last_member_at_a_desk_and_resumes_exactly(tmp_path):
    desk = {"name": "desk", "area": box(8, 5.5, 9, 6.5), "wait": 8, "capacity": 1}
    group = {"count": 3, "area": box(1, 4, 4, 8), "party": 3, "journey": ["desk"], "rate": 1}
    simulation = crowd.Simulation(venue := scenario(ROOM, END, group, stages=[desk]))
    simulation.advance(20)
    assert simulation.world.query(Party).read(Party)["number"].tolist() == [0, 0, 0]
    simulation.world.save(tmp_path / "half.snapshot")
    resumed = crowd.Simulation(venue, snapshot=tmp_path / "half.snapshot")
    times = simulation.run().people["exit_time"]
    assert times.min() > 3 * 8
    assert np.ptp(times) < 5
    assert resumed.run().people["exit_time"].tolist() == times.tolist()


@pytest.mark.parametrize("width", [0.3, 0.4, 0.45])
def test_a_theatre_is_filled_between_its_seats(width):
    seats = shapely.union_all([box(1.5, y, 11.5, y + 0.9 - width) for y in 2 + 0.9 * np.arange(11)])
    plan, rows = box(0, 0, 13, 14).difference(seats), box(1.5, 2, 11.5, 11.2)
    points = points_of(roster(scenario(plan, [box(0, 0, 13, 0.5)], {"count": round(500 * width), "area": rows})))
    assert (points[:, 1] - 2) % 0.9 == pytest.approx(0.9 - width / 2, abs=0.02)
    assert pdist(points).min() >= 0.34
