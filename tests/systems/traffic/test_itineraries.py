"""Vehicles that a user spawns, reroutes and removes."""

import dataclasses

import numpy as np
import pytest

import ecs
from ecs import Commands, Entity, Random, Write
from systems import traffic
from systems.traffic import DT, Demand, Itinerary, Motion, Pose, Route, TrafficError, TripState, Vehicle
from tests.systems.traffic.layouts import CAR, crossroads, fork, start, stream

BUS = dataclasses.replace(CAR, name="bus", length=11, width=2.5, accel=1.2, vehicle_class="bus")
WEST, EAST, SOUTH, NORTH = range(4)
IN, MIDDLE, RIGHT, LEFT = range(4)


def roads(network, trips=(), roaming=0, world=None):
    world = ecs.World() if world is None else world
    return world, traffic.add_traffic(world, network, Demand((CAR, BUS), trips, roaming))


def follow(world, cars, vehicle, steps=2000):
    """The roads that it drives on until it is gone, and its last state."""
    taken = []
    for _ in range(steps):
        state = world.get(vehicle, Itinerary).state
        world.step(DT)
        if not world.is_valid(vehicle):
            break
        if world.has(vehicle, Motion) and (road := cars.roads_of(world.get([vehicle], Motion))[0]) not in taken[-1:]:
            taken.append(road)
    return taken, state


def counts(cars):
    summary = cars.summary()
    return [summary[key] for key in ("departed", "arrived", "running", "waiting", "collisions")]


def test_a_vehicle_takes_as_fast_a_way_as_the_router_finds():
    network = traffic.grid_network(3, 3)
    world, cars = roads(network)
    (vehicle,) = world.spawn(1, Itinerary(0, len(network.roads) - 1, type=1))
    assert not cars.finished
    world.step(DT)
    route = world.get(vehicle, Route).tolist()
    assert len(route) == len(traffic.Router(network).route([network.roads[0].name, network.roads[-1].name]))
    assert world.get(vehicle, Vehicle) == Vehicle(0, 1, 11, 2.5)
    assert follow(world, cars, vehicle) == (route, TripState.ARRIVED)
    assert (route[0], route[-1], cars.finished, counts(cars)) == (0, len(network.roads) - 1, True, [1, 1, 0, 0, 0])


@pytest.mark.parametrize(
    "order", [[Itinerary(WEST, NORTH)], [Itinerary, Route([WEST, NORTH])], [Itinerary(EAST, EAST)]], ids=str
)
def test_an_unreachable_vehicle_waits_for_a_new_order(order):
    world, cars = roads(crossroads(exit_length=3))
    (vehicle,) = world.spawn(1, *order)
    world.step(DT, steps=3)
    assert (world.get(vehicle, Itinerary).state, world.has(vehicle, Pose)) == (TripState.UNREACHABLE, False)
    assert (cars.finished, counts(cars)) == (True, [0] * 5)
    world.set(vehicle, Itinerary())
    world.set(vehicle, Route([SOUTH, NORTH]))
    assert follow(world, cars, vehicle) == ([SOUTH, NORTH], TripState.ARRIVED)


def test_a_road_is_reachable_only_for_the_classes_that_it_allows():
    network = crossroads()
    network.roads[EAST].lanes[0].allow = frozenset({"bus"})
    world, _ = roads(network)
    both = world.spawn(2, Itinerary(WEST, EAST, type=[0, 1]))
    world.step(DT)
    assert world.get(both, Itinerary).state.tolist() == [TripState.UNREACHABLE, TripState.DRIVING]


@pytest.mark.parametrize("order", [Itinerary(destination=LEFT), Route([MIDDLE, LEFT])], ids=str)
def test_a_vehicle_is_rerouted_at_any_moment_until_it_is_too_late(order):
    (template, cars), ends = roads(fork(150)), []
    for steps in range(1, 50, 2):
        cars.world = world = template.clone()
        (vehicle,) = world.spawn(1, Itinerary(IN, RIGHT))
        world.step(DT, steps=steps)
        world.set(vehicle, order)
        world.step(DT)
        state = world.get(vehicle, Itinerary).state
        ends.append(follow(world, cars, vehicle)[0][-1])
        assert (state, ends[-1]) in [(TripState.DRIVING, LEFT), (TripState.UNREACHABLE, RIGHT)]
    assert ends == sorted(ends, reverse=True)
    assert 12 < ends.count(LEFT) < len(ends)


def test_those_who_wait_for_a_road_enter_in_turn():
    (world, cars), spawned = roads(crossroads()), []
    for _ in range(8):
        spawned.extend(world.spawn(1, Itinerary(WEST, EAST)))
        world.step(DT)
    assert counts(cars)[3] > 4
    world.step(DT, steps=36)
    assert world.get(spawned, Vehicle).id.tolist() == list(range(8))


@pytest.mark.parametrize("has_itineraries", [False, True])
def test_a_vehicle_that_is_destroyed_in_a_junction_frees_it(has_itineraries):
    trips = stream("west east", 1, 1) + stream("south north", 1, 1, first=1)
    world, cars = (roads if has_itineraries else start)(crossroads(), trips)
    world.step(DT)
    (first,) = world.query(Pose).entities()
    while world.get(first, Pose).x < -5:
        world.step(DT)
    world.destroy(first)
    assert counts(cars) == [2, 0, 1, 0, 0]
    world.step(DT, steps=50)
    assert (cars.finished, counts(cars)) == (True, [2, 1, 0, 0, 0])
    assert np.isnan(cars.distances()).tolist() == [True, False]


@ecs.processor(before="traffic")
def meddle(entity: Entity, itinerary: Write[Itinerary], random: Random, commands: Commands) -> None:
    if random.uniform() < 0.03 or itinerary.road == itinerary.destination:
        itinerary.destination = random.integer(48)
    if random.uniform() < 0.002:
        commands.destroy(entity)
        commands.spawn(Itinerary(random.integer(48), random.integer(48), random.integer(2)))


def test_constant_meddling_causes_no_overlap_or_gridlock_and_resumes_exactly(overlaps, tmp_path):
    network = traffic.grid_network(3, 3)
    world, cars = roads(network, roaming=150)
    world.add(world.query(Pose).entities(), Itinerary)
    world.add_processors(meddle)
    for _ in range(400):
        world.step(DT, steps=3)
        assert overlaps(world) == 0
    world.save(tmp_path / "saved")
    resumed, _ = roads(network, roaming=150, world=ecs.World.load(tmp_path / "saved", traffic.ELEMENTS))
    resumed.add_processors(meddle)
    for each in (world, resumed):
        each.step(DT, steps=50)
    assert resumed.digest() == world.digest()
    world.remove_processors(meddle)
    world.add(world.query(Pose).entities(), Itinerary(destination=0))
    world.step(DT, steps=2500)
    assert cars.finished
    assert cars.summary()["departed"] > cars.summary()["arrived"] + 200


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ([Itinerary(WEST, 4)], "places in Network.roads"),
        ([Itinerary, Route([WEST, -1])], "places in Network.roads"),
        ([Itinerary(destination=EAST)], "needs a start and a destination"),
        ([Itinerary(WEST)], "needs a start and a destination"),
        ([Itinerary(WEST, EAST, type=2)], "types of the Demand"),
    ],
)
def test_a_bad_order_is_refused(order, message):
    world, _ = roads(crossroads())
    world.spawn(1, *order)
    with pytest.raises(ecs.ProcessorError, match=message):
        world.step(DT)


def test_traffic_that_is_laid_out_for_its_demand_names_the_cure():
    world, _ = start(crossroads())
    with pytest.raises(TrafficError, match="the other of Traffic and add_traffic"):
        traffic.add_traffic(world, crossroads())
    world.spawn(1, Itinerary(WEST, EAST))
    with pytest.raises(ecs.ProcessorError, match="add_traffic"):
        world.step(DT)
