"""Adding the resources, the vehicles and the processors of traffic to a world."""

from typing import Any

import numpy as np

import ecs
from systems.traffic.demand import Demand
from systems.traffic.driving.actuation import make_actuators
from systems.traffic.driving.entering import EnteringCar
from systems.traffic.driving.occupancy import Census, RoadIndex, make_index
from systems.traffic.driving.overlaps import MOST_OVERLAPS, Bridges, Overlaps
from systems.traffic.elements import RoadEntry, Tally, VehicleCounts
from systems.traffic.journeys.itineraries import Depot
from systems.traffic.journeys.rerouting import TravelTimes
from systems.traffic.migration import ReleasedRoads, as_released, migrate
from systems.traffic.network.columns import column_of
from systems.traffic.network.crossings import make_crossings
from systems.traffic.network.districts import make_districts
from systems.traffic.network.lights import make_lights
from systems.traffic.network.parts import Network, TrafficError
from systems.traffic.network.tables import RoadTables
from systems.traffic.preparation import Preparation
from systems.traffic.processors import make_processors

_OF_DEPOT = ("speed_deviation", "desired_speed")
_OTHER_TRAFFIC = (
    "this world already has traffic, with another network, demand or `every`, "
    "or made by the other of Traffic and add_traffic"
)


def install_traffic(
    world: ecs.World,
    network: Network,
    demand: Demand,
    seed: int,
    origin: tuple[float, float],
    every: int,
    glide: bool,
    itineraries: bool,
) -> Preparation:
    """Nothing is added unless all can be."""
    if every < 1:
        raise TrafficError(f"`every` must be 1 or more, not {every}")
    saved = {type(resource): resource for resource in world.resources()}
    if ReleasedRoads in saved:
        network, demand = as_released(network, demand)
    lights = make_lights(network.signals)
    prepared = Preparation(network, demand, seed, origin, itineraries, ReleasedRoads in saved)
    prepared.roads.every = every
    made = [lights, *_make_resources(prepared, network, itineraries, world.time.elapsed)]
    if RoadTables in saved or ReleasedRoads in saved:
        _resume(saved, {type(resource): resource for resource in made})
    elif demand.roaming:
        world.spawn(demand.roaming, *prepared.fleet.scatter(prepared.roads, len(demand.trips)))
    for resource in made:
        if type(resource) not in saved:
            world.add_resource(resource)
    migrate(world)
    resources = {type(each): each for each in made}
    world.add_processors(make_processors(every, resources, glides=glide, itineraries=itineraries))
    return prepared


def _make_resources(prepared: Preparation, network: Network, itineraries: bool, now: float) -> list[ecs.Resource]:
    fleet, roads, demand = prepared.fleet, prepared.roads, prepared.demand
    entered, arrived, driven = (np.full(fleet.count, np.nan) for _ in range(3))
    entered[len(demand.trips) :] = now
    most_space = max(each.length + each.min_gap for each in demand.types)
    districts = make_districts(roads, fleet.sizes[-1].longest, most_space)
    models = column_of(RoadEntry, vehicle=fleet.vehicles[fleet.count :], driver=fleet.drivers[fleet.count :])
    (slowness, delays), detours = np.zeros((2, len(network.roads)), np.float32), np.zeros(len(network.roads), np.int64)
    return [
        roads,
        districts,
        Bridges(np.array([min(pair) << 32 | max(pair) for pair in network.bridges], np.int64)),
        Overlaps(np.zeros(MOST_OVERLAPS, np.int64)),
        make_crossings(network.crossings),
        make_index(roads, len(districts.first_lane) - 1, itineraries),
        Census(),  # type: ignore[call-arg]
        prepared.timetable,
        EnteringCar(),
        Depot(models, *(np.array([getattr(each, name) for each in demand.types], float) for name in _OF_DEPOT)),
        prepared.stops,
        make_actuators(prepared.layout),
        TravelTimes(slowness, delays, detours, np.array([each.reroute_period or 0.0 for each in demand.types])),
        Tally(entered, arrived, driven),
        VehicleCounts(departed=demand.roaming, next_id=fleet.count),
    ]


def _resume(saved: dict[type, Any], made: dict[type, Any]) -> None:
    """Check that the saved traffic is this one, and put back the arrays that a checkpoint left out as unchanged."""
    if RoadTables not in saved:
        old, new = saved[ReleasedRoads], made[RoadTables]
        if old.every != new.every or len(old.stretches) not in (0, len(new.stretches)):
            raise TrafficError(_OTHER_TRAFFIC)
    arrays = [
        (saved[kind], name, getattr(fresh, name))
        for kind, fresh in made.items()
        for name in kind.__annotations__
        if kind in saved and kind is not Census and isinstance(getattr(fresh, name), np.ndarray)
    ]
    if any(len(getattr(owner, name)) not in (0, len(array)) for owner, name, array in arrays) or any(
        getattr(saved[kind], name) != getattr(made[kind], name)
        for kind, name in ((RoadTables, "every"), (RoadIndex, "reroutes"))
        if kind in saved
    ):
        raise TrafficError(_OTHER_TRAFFIC)
    for owner, name, array in arrays:
        if not len(getattr(owner, name)):
            setattr(owner, name, array)
