import math
import tracemalloc

import numpy as np
import pytest
import shapely
from scipy import stats
from shapely import LineString, box

import ecs
from systems import crowd
from systems.crowd.behaviour.journeys import StagesAhead, StageVisit, VisitState
from systems.crowd.behaviour.population import Population
from systems.crowd.behaviour.setup import add_crowd, redirect_people, start_crowd
from systems.crowd.behaviour.sources import Roster
from systems.crowd.behaviour.stages import Stages, length_of_stay
from systems.crowd.building.elements import Departure
from systems.states.queues import InQueue
from tests.systems.venues import scenario, standing_at, watch

ROOM, END = box(0, 0, 24, 12), [box(23, 0, 24, 12)]
DESK, PEN = box(12, 5, 14, 7), box(10, 3, 16, 9)
MODELS = ["collision_free_speed", "social_force", "orca"]


def stage(name, area, **keys):
    return {"name": name, "area": area, **keys}


def times_inside(area, paths, every=0.1):
    """For each person who was there from the start."""
    return [every * np.flatnonzero(shapely.contains_xy(area, path)) for path in paths.values()]


def test_waypoints_are_visited_in_order_and_exits_on_the_way_are_passed(tmp_path):
    north, south = box(20, 10, 20.6, 10.6), box(4, 1, 5, 2)
    group = standing_at(tmp_path, (2, 10.3), journey=["north", "south", "north"])
    venue = scenario(ROOM, [box(10, 0, 11, 12)], group, stages=[stage("north", north), stage("south", south)])
    simulation = crowd.Simulation(venue)
    paths = watch(simulation, every=0.1)
    ((at_north,), (at_south,)) = times_inside(north, paths), times_inside(south, paths)
    assert at_north.min() < at_south.min() <= at_south.max() < at_north.max()
    assert simulation.run().summary["evacuation_time"] == pytest.approx((18 + 2 * 17.1 + 9) / 1.34, rel=0.1)


def test_a_stage_too_thin_to_stand_in_is_still_reached(tmp_path):
    group = standing_at(tmp_path, (2, 2), journey=["sliver"])
    simulation = crowd.Simulation(scenario(ROOM, END, group, stages=[stage("sliver", box(5, 11.95, 6, 12), wait=2)]))
    assert watch(simulation, every=0.1)[0][:, 1].max() > 11.4
    assert simulation.status == "finished"


def test_each_waits_their_own_time_and_that_is_no_stall():
    group = {"count": 20, "area": box(0, 0, 5, 12), "journey": ["pen"]}
    venue = scenario(ROOM, END, group, stages=[stage("pen", PEN, wait={"min": 20, "max": 40})], stall_time=4)
    simulation = crowd.Simulation(venue)
    stays = [times.max() - times.min() for times in times_inside(PEN, watch(simulation, every=0.1))]
    assert simulation.status == "finished"
    assert 20 < min(stays) < 29
    assert 36 < max(stays) < 48


@pytest.mark.parametrize("model", MODELS)
def test_a_crowd_spreads_over_a_waiting_area_until_its_time(model):
    group = {"count": 50, "area": box(0, 0, 6, 12), "journey": ["pen"]}
    simulation = crowd.Simulation(scenario(ROOM, END, group, model=model, stages=[stage("pen", PEN, until=30)]))
    simulation.advance(29.9)
    points = simulation.positions()
    assert shapely.contains_xy(PEN.buffer(0.1), points).sum() == 50
    assert (points[:, 0] > 13).sum() >= 12, "they do not all stop where they came in"
    assert np.sort(np.hypot(*(points[:, None] - points).T), axis=1)[:, 1].min() > 0.25
    assert 35 < simulation.run().summary["evacuation_time"] < 50


def test_those_whom_a_waiting_area_cannot_hold_wait_outside():
    group = {"count": 40, "area": box(0, 0, 6, 12), "journey": ["desk"]}
    simulation = crowd.Simulation(scenario(ROOM, END, group, stages=[stage("desk", DESK, until=40)], stall_time=4))
    simulation.advance(39)
    assert shapely.contains_xy(DESK, simulation.positions()).sum() == 12
    assert simulation.run().summary["exited"] == 40


@pytest.mark.parametrize("model", MODELS)
def test_a_queue_keeps_to_its_capacity(model):
    group = {"count": 14, "area": box(0, 0, 6, 12), "journey": ["desk"]}
    stages = [stage("desk", DESK, wait=5, capacity=2)]
    simulation, most = crowd.Simulation(scenario(ROOM, END, group, model=model, stages=stages, stall_time=4)), 0
    while simulation.status == "running":
        simulation.advance(0.2)
        most = max(most, shapely.contains_xy(DESK.buffer(-0.1), simulation.positions()).sum())
    assert (simulation.status, most) == ("finished", 2)
    assert 7 * 5 < simulation.time - 11 < 7 * 8.5


def test_a_queue_is_first_come_first_served_from_any_side(tmp_path):
    # Ids are dealt so that neither they nor the rows give the order of coming.
    order = [3, 0, 5, 1, 4, 2, 7, 6]
    starts = [(13 + 4.5 * math.cos(turn * 2.4), 6 + 4.5 * math.sin(turn * 2.4), 1.5 * turn) for turn in order]
    group = standing_at(tmp_path, *starts, journey=["desk"])
    result = crowd.Simulation(scenario(ROOM, END, group, stages=[stage("desk", DESK, wait=8, capacity=1)])).run()
    assert np.argsort(result.people["exit_time"]).tolist() == np.argsort(order).tolist()


def test_someone_who_has_yet_to_set_off_beside_a_desk_takes_no_turn_at_it(tmp_path):
    late = standing_at(tmp_path, (13, 7.5), journey=["desk"], delay=40)
    prompt = {"count": 1, "area": box(4, 5, 6, 7), "journey": ["desk"]}
    venue = scenario(ROOM, END, late, prompt, stages=[stage("desk", DESK, wait=2, capacity=1)])
    exit_times = crowd.Simulation(venue).run().people["exit_time"]
    assert exit_times[1] < 20 < 40 < exit_times[0]


def test_two_queues_in_opposite_orders_do_not_lock():
    stages = [stage(name, box(x, 5, x + 1.5, 6.5), wait=1, capacity=1) for name, x in (("a", 10), ("b", 11.5))]
    groups = [{"count": 6, "area": box(0, 0, 6, 12), "journey": list(names)} for names in ("ab", "ba")]
    assert crowd.Simulation(scenario(ROOM, END, *groups, stages=stages)).run().summary["exited"] == 12


def test_a_queue_in_a_dead_end_lets_the_served_out():
    plan = box(0, 0, 10, 8) | box(10, 3.4, 16, 4.6)
    group = {"count": 15, "area": box(2, 0, 8, 8), "journey": ["desk"]}
    venue = scenario(plan, [box(0, 0, 1, 8)], group, stages=[stage("desk", box(15, 3, 16, 5), wait=3, capacity=1)])
    assert crowd.Simulation(venue).run().summary["exited"] == 15


def test_removing_and_redirecting_free_a_place(tmp_path):
    group = standing_at(tmp_path, (10, 6), (8, 6), (6, 6), journey=["desk"])
    simulation = crowd.Simulation(scenario(ROOM, END, group, stages=[stage("desk", DESK, wait=1000, capacity=1)]))
    for person, release in enumerate((simulation.remove, simulation.redirect, simulation.redirect)):
        simulation.advance(10)
        assert simulation.ids()[shapely.contains_xy(DESK, simulation.positions())].tolist() == [person]
        release(person)
    assert simulation.run().summary["exited"] == 2


@pytest.mark.parametrize(
    ("wait", "expected"),
    [
        ({"min": 2, "max": 6}, stats.uniform(2, 4)),
        ({"mean": 5, "sd": 2, "max": 6}, stats.truncnorm(-2.5, 0.5, 5, 2)),
        ({"mean": 5, "sd": 1000, "min": 4.9, "max": 5.1}, stats.uniform(4.9, 0.2)),
        ({"mean": 4, "sd": 3, "distribution": "lognormal"}, stats.lognorm(math.log(25 / 16) ** 0.5, scale=3.2)),
    ],
)
def test_stays_follow_their_distribution(wait, expected):
    world = crowd.Simulation(scenario(ROOM, END, {"count": 0}, stages=[stage("desk", DESK, wait=wait)])).world
    desk, shares = world.resource(Stages).states[0], [0.001, 0.3, 0.5, 0.999]
    quantiles = [getattr(length_of_stay, "py_func", length_of_stay)(desk, share) for share in shares]
    assert quantiles == pytest.approx(expected.ppf(shares), rel=1e-4)


def test_a_large_crowd_gets_a_spot_each_and_the_rest_a_rank():
    hall, pen = box(0, 0, 45, 40), box(0, 0, 40, 40)
    groups = {"count": 2000, "area": pen, "journey": ["pen"]}
    stages = [stage("pen", pen, wait=100, capacity=1500)]
    simulation = crowd.Simulation(scenario(hall, [box(44, 0, 45, 40)], groups, stages=stages))
    simulation.advance(0.5)
    visits, places = (simulation.world.query(cls).read(cls) for cls in (StageVisit, InQueue))
    spots = visits["spot"][visits["state"] == VisitState.STAYING]
    assert len(set(spots)) == len(spots) > 1450 and spots.min() >= 0
    assert sorted(places["ticket"]) == list(range(500))


def test_a_long_journey_costs_only_its_list():
    group = {"count": 20, "journey": ["pen", "desk"] * 2500}
    venue = scenario(ROOM, END, group, stages=[stage("pen", box(2, 2, 6, 6)), stage("desk", DESK)])
    crowd.Simulation(venue.replace(groups=[{"name": "a", "count": 1}]))  # So that compiling is not counted.
    tracemalloc.start()
    simulation = crowd.Simulation(venue)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    simulation.advance(30)
    left = simulation.world.query(StagesAhead).read(StagesAhead).lengths
    assert 4990 < left.min() <= left.max() < 4999


def test_stages_that_are_given_in_the_world_are_visited_and_the_exit_kept(tmp_path):
    groups = standing_at(tmp_path, (22, 10), exit="0"), {"count": 0, "journey": ["desk"]}
    simulation = crowd.Simulation(
        scenario(ROOM, [box(0, 0, 1, 1), *END], *groups, stages=[stage("desk", DESK, wait=4)])
    )
    simulation.world.add(simulation.entities(0), StagesAhead([0]))
    (inside,) = times_inside(DESK, watch(simulation, every=0.1))
    assert np.ptp(inside) > 4
    assert simulation.run().people["exit"].tolist() == ["0"]


def test_a_destination_frees_a_place_and_suspends_the_journey_until_it_is_removed(tmp_path):
    group = standing_at(tmp_path, (10, 6), (8, 6), (6, 6), journey=["desk"])
    simulation = crowd.Simulation(scenario(ROOM, END, group, stages=[stage("desk", DESK, wait=15, capacity=1)]))
    simulation.advance(6)
    away, (x, y) = simulation.entities([0, 1]), (np.array([(23.6, 2), (23.6, 10)]) - simulation.origin).T
    simulation.world.add(away, crowd.Destination(x, y))
    simulation.advance(14)
    assert shapely.contains_xy(DESK, simulation.positions()).tolist() == [False, False, True]
    assert shapely.contains_xy(END[0], simulation.positions()[:2]).all(), "they stand in the exit, and do not leave"
    simulation.world.remove(away, crowd.Destination)
    stays = [np.ptp(times) for times in times_inside(DESK, watch(simulation, every=0.1))]
    assert (simulation.status, min(stays[:2]) > 15) == ("finished", True)


def test_a_stage_that_cannot_be_reached_is_named():
    plan, group = ROOM - box(0, 9, 24, 9.1), {"count": 3, "area": box(0, 0, 5, 5), "journey": ["loft"]}
    with pytest.raises(crowd.ScenarioError, match=r"groups\.0: no place in its area has a way to the stage 'loft'"):
        crowd.Simulation(scenario(plan, END, group, stages=[stage("loft", box(5, 10, 7, 12))]))


def busy_hall():
    exits = [
        {"name": "east", "line": LineString([(24, 5), (24, 6)]), "max_flow": 1},
        {"name": "west", "area": box(0, 0, 1, 2), "open": [[0, 6], [20.03, math.inf]]},
    ]
    visitors = {"count": 60, "delay": {"min": 0, "max": 9}, "radius": {"min": 0.14, "max": 0.22}}
    source = {"count": 25, "area": box(3, 9, 4, 10), "rate": 9, "start": 7, "journey": ["desk"]}
    stages = [stage("desk", DESK, wait={"mean": 2, "sd": 1}, capacity=4)]
    return scenario(ROOM, END, visitors, source, stages=stages, output={"report": False}).replace(exits=exits)


def meddle(simulation):
    simulation.redirect(simulation.ids()[:5], journey=["desk", "desk"], exit="west")
    simulation.remove(simulation.ids()[5])
    simulation.add("0", [(20, 10)] * 30)


def test_neither_pauses_nor_a_checkpoint_change_a_busy_run(tmp_path):
    whole = crowd.Simulation(busy_hall())
    whole.advance(8)
    meddle(whole)
    broken = crowd.Simulation(busy_hall(), out=tmp_path, checkpoint=True)
    for seconds in (0.05, 6.9, 0.15, 0.9):
        broken.advance(seconds)
    meddle(broken)
    broken.advance(1.15)
    broken.checkpoint()
    del broken
    resumed = crowd.Simulation(busy_hall(), out=tmp_path, resume=True)
    assert resumed.time == 9.15
    expected, found = whole.run(), resumed.run()
    assert (found.summary["status"], found.summary["exited"]) == ("finished", 114)
    np.testing.assert_equal(found.people, expected.people)


def test_the_world_alone_is_the_run_and_a_snapshot_of_it_goes_on_to_the_same_bits(tmp_path):
    def step(world, seconds):
        world.step(0.05, steps=round(seconds / 0.05))

    def make(world):
        add_crowd(world, population := Population(venue, ecs.Catalog()))
        return population

    venue, world = busy_hall(), ecs.World(seed=5, strict=True)
    venue = venue.replace(groups=[{**dict(venue.groups[0]), "exit_choice": "nearest"}, venue.groups[1]])
    start_crowd(world, population := make(world))
    step(world, 8)
    routes = len(population.site.wishes)
    redirect_people(world, population, world.query(crowd.Person).entities()[:9], "east", ["desk"])
    assert len(population.site.wishes) > routes
    step(world, 1.05)
    assert world.query(InQueue).count() and world.resource(Roster).to_come
    world.save(tmp_path / "world")
    kinds = {kind for entity in world.query().entities() for kind in world.elements(entity)}
    loaded = ecs.World.load(tmp_path / "world", [*kinds, *map(type, world.resources())])
    saved = loaded.resources()
    make(loaded)
    for resource in saved:
        loaded.add_resource(resource)
    for each in (worlds := [world, loaded, world.clone()]):
        step(each, 120)
    assert len({each.digest() for each in worlds}) == 1
    assert (world.query(crowd.Person).count(), world.query(Departure).count()) == (0, 85)


def test_everybody_leaves_the_station(shared):
    result = crowd.Simulation(crowd.Scenario.load(shared / "scenarios/station.toml")).run()
    assert (result.summary["status"], result.summary["exited"]) == ("finished", 340)
    people = result.people
    side = people["exit_time"][people["exit"] == "side"]
    assert len(side) > 10
    assert not ((side > 60) & (side < 150)).any()
    assert set(people["exit"][people["group"] == "shoppers"]) == {"street"}


@pytest.mark.parametrize("before", [crowd.walk, crowd.move])
def test_a_processor_that_asks_to_run_early_leaves_the_rest_in_order(before):
    @ecs.processor(before=[before], compiled=False)
    def look_on(time: ecs.Time) -> None:
        pass

    plain, watched = crowd.Simulation(busy_hall()), crowd.Simulation(busy_hall(), plugins=[look_on])
    for simulation in (plain, watched):
        simulation.advance(15)
    assert np.array_equal(plain.positions(), watched.positions())


def test_someone_who_is_called_and_cannot_come_is_a_stall_whatever_the_queue(tmp_path):
    @ecs.processor(before=[crowd.move], after=[crowd.walk], compiled=False)
    def bar_the_desk(velocity: ecs.Write[ecs.Column[crowd.Velocity]], position: ecs.Column[crowd.Position]) -> None:
        velocity["x"][position["x"] + simulation.origin[0] > 11.7] = 0

    group = standing_at(tmp_path, (10, 6), (8, 6), (6, 6), journey=["desk"])
    venue = scenario(ROOM, END, group, stages=[stage("desk", DESK, wait=100, capacity=1)], stall_time=6)
    simulation = crowd.Simulation(venue)
    simulation.world.add_processors(bar_the_desk)
    summary = simulation.run().summary
    assert (summary["status"], summary["simulated_time"] < 20) == ("stalled", True)
    assert math.dist((summary["stall"]["x"], summary["stall"]["y"]), (11.7, 6)) < 1
