"""Junctions of awkward shapes: lane splits, hairpins, lights with no room before them, and roundabouts."""

import dataclasses

import numpy as np
import pytest

import ecs
from systems.traffic import (
    DT,
    Connection,
    Demand,
    Itinerary,
    Junction,
    Lane,
    Network,
    Pose,
    Road,
    Signal,
    Trip,
    TripState,
    add_traffic,
)
from systems.traffic.driving.actuation import Actuators
from systems.traffic.elements import Footprint, GateAhead, Motion, Patience
from systems.traffic.gridlock import find_causes
from systems.traffic.network.columns import column_of
from systems.traffic.network.ring_lanes import with_long_vehicles_outside
from systems.traffic.network.tables import RoadTables
from systems.traffic.preparation import Preparation
from tests.systems.traffic.layouts import CAR, line, link, start, stream

BUS = dataclasses.replace(CAR, name="bus", length=12, width=2.5, accel=1.2, vehicle_class="bus")
HAIRPIN = line((0, 0), (1.2, 0.8), (1.6, 1.6), (1.2, 2.4), (0, 3.2))


def run_without_overlap(world, cars, overlaps, seconds):
    for _ in range(round(seconds / DT)):
        world.step(DT)
        assert overlaps(world) == 0
    assert (cars.finished, cars.summary()["pulled_over"]) == (True, 0)


def short_lane_to_a_light(length, signal, **first):
    roads = [
        Road("in", [line((-208 - length, 0), (-8 - length, 0))]),
        Road("short", [line((-length, 0), (0, 0))]),
        Road("out", [line((10, 0), (100, 0))]),
    ]
    junctions = [Junction("split", (0, 0), [link(roads, 0, 1, **first)])]
    return Network(roads, [*junctions, Junction("light", (5, 0), [link(roads, 1, 2, signal=0)])], [signal])


@pytest.mark.parametrize(("length", "kind"), [(0.2, CAR), (3, CAR), (7, BUS)])
def test_a_vehicle_waits_at_the_line_of_a_lane_that_is_shorter_than_itself(length, kind):
    network = short_lane_to_a_light(length, Signal("s", [(60, "r"), (30, "G")]))
    world, _ = start(network, stream("in short out", 1, 1), (kind,))
    world.step(DT, steps=110)
    assert world.query(Pose).read(Pose).x[0] + kind.length / 2 == pytest.approx(-1, abs=0.1)


def test_a_detector_lies_on_the_road_before_a_lane_that_is_too_short_for_it():
    signal = Signal("s", [(10, "G"), (10, "r")], max_durations=[40, 10])
    world, _ = start(short_lane_to_a_light(5, signal), stream("in short out", 1, 1))
    assert world.resource(Actuators).detectors.tolist() == [(0, pytest.approx(200 - (2 * 13.89 - 5)))]


@pytest.mark.parametrize("wait_at", [None, 10])
def test_a_green_that_is_over_before_a_vehicle_could_get_there_is_waited_for_at_the_light(wait_at):
    """The way to the light is 60 m long and crosses another, so there is no room to wait on it."""
    roads = [
        Road("in", [line((-160, 0), (-60, 0))]),
        Road("short", [line((-0.2, 0), (0, 0))]),
        Road("out", [line((10, 0), (100, 0))]),
        Road("south", [line((-30, -100), (-30, -5))]),
        Road("north", [line((-30, 5), (-30, 100))]),
    ]
    wide = Junction("wide", (-30, 0), [link(roads, 0, 1, yields_to=[1], wait_at=wait_at), link(roads, 3, 4)])
    light = Junction("light", (5, 0), [link(roads, 1, 2, signal=0)])
    network = Network(roads, [wide, light], [Signal("s", [(3, "G"), (30, "r")])])
    trips = [Trip("slow", 0, ("in", "short", "out"), depart_position=99), *stream("south north", 4, 3)]
    world, cars = start(network, trips)
    world.step(DT, steps=300)
    assert (cars.finished, cars.summary()["pulled_over"]) == (True, 0)


def test_a_turn_with_no_room_to_wait_inside_is_made_on_yellow():
    """The oncoming stream never leaves a gap, so exactly one turns as each green ends."""
    roads = [
        Road("west", [line((-105, 0), (-5, 0))]),
        Road("north", [line((0, 10), (0, 30))]),
        Road("east", [line((205, 3.2), (5, 3.2))]),
        Road("on", [line((-5, 3.2), (-105, 3.2))]),
    ]
    turn = link(roads, 0, 1, signal=0, link=1, yields_to=[1], wait_at=1)
    junction = Junction("j", (0, 0), [turn, link(roads, 2, 3, signal=0)])
    signal = Signal("s", [(20, "rr"), (15, "Gg"), (4, "yy"), (1, "rr")])
    world, cars = start(Network(roads, [junction], [signal]), stream("west north", 3, 1) + stream("east on", 99, 1.5))
    world.step(DT, steps=260)
    assert cars.trip_times()[1][:3] == pytest.approx([42, 82, 122], abs=2)


def there_and_back():
    roads = [Road("there", [line((-90, 0), (0, 0))]), Road("back", [line((0, 3.2), (-90, 3.2))])]
    return Network(roads, [Junction("end", (0, 0), [Connection(0, 0, 1, 0, HAIRPIN)])])


@pytest.mark.parametrize("depart", np.arange(1, 5, DT))
def test_nobody_enters_beside_a_bus_that_is_turning_back(overlaps, depart):
    trips = [Trip("turning", 0, ("there", "back"), 1, depart_position=88), Trip("entering", depart, ("back",), 1)]
    run_without_overlap(*start(there_and_back(), trips, (CAR, BUS)), overlaps, 40)


@pytest.mark.parametrize(("car_speed", "bus_speed"), [(0.3, 9), (9, 0.3)])
def test_a_bus_that_turns_back_at_a_crawl_touches_neither_the_one_ahead_nor_behind(overlaps, car_speed, bus_speed):
    types = (CAR, dataclasses.replace(BUS, max_speed=bus_speed), dataclasses.replace(CAR, max_speed=car_speed))
    trips = [
        Trip(str(kind), depart, ("there", "back"), kind, depart_position=position, arrival_position=20)
        for kind, depart, position in ((2, 0, 89), (1, 1, 81), (0, 2, 60))
    ]
    run_without_overlap(*start(there_and_back(), trips, types), overlaps, 150)


def folded():
    roads = [Road("in", [line((-90, 0), (0, 0))]), Road("out", [line((-30, -12), (-30, -90))])]
    fold = Connection(0, 0, 1, 0, line((0, 0), (1, 0.5), (-22, 0.5), (-30, -12), speed=3))
    return Network(roads, [Junction("j", (0, 0), [fold])])


def test_a_way_that_folds_back_over_its_own_lane_holds_back_those_who_follow(overlaps):
    run_without_overlap(*start(folded(), stream("in out", 6, 2)), overlaps, 120)


@pytest.mark.parametrize(("as_released", "stretches"), [(True, 3), (False, 4)])
def test_a_run_of_the_release_goes_on_with_the_stretches_that_it_numbered(as_released, stretches):
    prepared = Preparation(folded(), Demand([CAR], stream("in out", 1, 1)), 0, (0, 0), as_released=as_released)
    assert len(prepared.roads.stretches) == stretches


@pytest.mark.parametrize(("exit_lane", "inner"), [(0, {"passenger"}), (1, None)])
def test_long_vehicles_keep_to_a_roundabouts_outer_lane_if_it_leads_everywhere(exit_lane, inner):
    lanes = [Lane(np.array([(0.0, y), (50, y)])) for y in (0, 3.2)]
    roads = [Road("ring", lanes, roundabout=True), Road("out", [line((60, 0), (100, 0))])]
    network = Network(roads, [Junction("j", (55, 0), [link(roads, 0, 1, from_lane=exit_lane)])])
    ring = with_long_vehicles_outside(
        network, Demand([CAR, BUS], [Trip(str(n), 0, ("ring",), n) for n in (0, 1)])
    ).roads[0]
    assert [lane.allow for lane in ring.lanes] == [None, inner]


def two_lane_ring(length):
    """Each lane leads on alone, through a short exit, and only the inner one from there."""
    ends = {"in": (-100, -5), "ring": (0, length), "exit": (length + 5, length + 17)}
    roads = [Road(name, [line((a, y), (b, y)) for y in (0, 3.2)], name == "ring") for name, (a, b) in ends.items()]
    roads.append(Road("left", [line((length + 22, 3.2), (length + 120, 3.2))]))
    junctions = [Junction(str(n), (0, 0), [link(roads, n, n + 1, lane, lane) for lane in (0, 1)]) for n in (0, 1)]
    return Network(roads, [*junctions, Junction("2", (0, 0), [link(roads, 2, 3, from_lane=1)])])


def test_a_bus_whose_route_needs_the_inner_lane_gets_it():
    world, cars = start(two_lane_ring(55), stream("in ring exit left", 1, 1), (BUS,))
    world.step(DT, steps=120)
    assert (cars.finished, cars.notes) == (True, [])


def test_an_itinerary_changes_lanes_on_a_ring_that_trips_would_find_too_short():
    network, world = two_lane_ring(22), ecs.World()
    network.junctions[0].connections = network.junctions[0].connections[:1]
    network.junctions[1].connections = network.junctions[1].connections[1:]
    add_traffic(world, network, Demand([CAR, BUS]))
    (car,) = world.spawn(1, Itinerary(start=0, destination=3))
    world.step(DT, steps=4)
    assert world.get(car, Itinerary).state == TripState.DRIVING


def test_roamers_have_every_lane_of_a_ring_and_wait_only_where_they_fit():
    world, _ = start(two_lane_ring(55), types=(BUS,), roaming=2)
    roads = world.resource(RoadTables)
    assert roads.tracks.allow.all()
    assert not roads.stretches.is_open_behind.any()


def test_cars_that_queue_round_a_sharp_bend_do_not_touch_corners(overlaps):
    roads = [Road("in", [line((0, -90), (0, 0))]), Road("out", [line((2.5, 0), (47.5, -78))])]
    bend = Connection(0, 0, 1, 0, line((0, 0), (0, 4.3), (2.5, 0)))
    slow = dataclasses.replace(CAR, max_speed=0.15)
    trips = [Trip("slow", 0, ("in", "out"), 1, depart_position=89, arrival_position=4), *stream("in out", 1, 1, 2)]
    run_without_overlap(*start(Network(roads, [Junction("j", (0, 0), [bend])]), trips, (CAR, slow)), overlaps, 130)


@pytest.mark.parametrize(("y", "min_gap"), [(-25, 2.5), (2, 0.5)])
def test_nobody_drives_into_the_side_of_a_lorry_that_crawls_round_a_kink(overlaps, y, min_gap):
    roads = [Road("in", [line((0, -90), (0, 0))]), Road("out", [line((25, y), (75, 3 * y))])]
    kink = Connection(0, 0, 1, 0, line((0, 0), (25, y)))
    car = dataclasses.replace(CAR, min_gap=min_gap)
    lorry = dataclasses.replace(BUS, length=7.1, max_speed=0.3)
    trips = [Trip("slow", 0, ("in", "out"), 1, depart_position=89, arrival_position=1), *stream("in out", 1, 1, 2)]
    run_without_overlap(*start(Network(roads, [Junction("j", (0, 0), [kink])]), trips, (car, lorry)), overlaps, 150)


@pytest.mark.parametrize(("idle", "pulled_over"), [(0, 0), (27, 1)])
def test_a_wait_at_red_is_a_deadlock_only_if_the_last_green_was_of_no_use(idle, pulled_over):
    world, cars = start(short_lane_to_a_light(50, Signal("s", [(30, "r")])), stream("in short out", 1, 1))
    world.step(DT, steps=100)
    world.set(world.query(Patience).entities()[0], Patience(idle=idle))
    world.step(DT, steps=600)
    assert cars.summary()["pulled_over"] == pulled_over


@pytest.mark.parametrize(("refused", "causes"), [(30, 0), (700, 2)])
def test_creeping_up_a_queue_does_not_hide_a_deadlock(refused, causes):
    """Each of two waits for the other's bay, and one has just moved a little."""
    motions = column_of(Motion, track=[0, 1], stood=[900, 20])
    patience = column_of(Patience, full_bay=[1, 0], refused=[900, refused])
    gates, bodies = column_of(GateAhead, stretch=[0, 1]), column_of(Footprint, length=[5, 5])
    assert len(find_causes(motions, gates, patience, bodies, 300)) == causes
