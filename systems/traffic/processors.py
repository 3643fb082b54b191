"""The processors of traffic, in the order of one round of decisions."""

from collections.abc import Mapping
from typing import Any

import ecs
from systems.traffic.driving.actuation import Actuators, hold_greens
from systems.traffic.driving.entering import TripSchedule, admit_trips
from systems.traffic.driving.following import drive
from systems.traffic.driving.indexing import index_roads, report_vehicles
from systems.traffic.driving.junctions.right_of_way import let_through
from systems.traffic.driving.occupancy import RoadIndex
from systems.traffic.driving.overlaps import count_collisions
from systems.traffic.driving.paths import glide
from systems.traffic.elements import DRIVING_STATE, Driver, Footprint, GateAhead, Itinerary, Motion, Parked, Vehicle
from systems.traffic.journeys.itineraries import admit_itineraries, plan_departures, reroute
from systems.traffic.journeys.parking import REVIEW_EVERY, end_deadlocks, leave_road, return_to_road
from systems.traffic.journeys.rerouting import SAMPLE_EVERY, TravelTimes, avoid_jams, sample_speeds
from systems.traffic.journeys.stops import StopSchedule, make_stops
from systems.traffic.network.bodies import Pose
from systems.traffic.network.parts import TrafficError

# Bodies are compared before one round of decisions in this many: once a second, at the usual interval.
COMPARE_EVERY = 2
# `report_vehicles` and `drive` have one query, so that their rows agree.
_VEHICLES = [Vehicle, Driver, Motion, Footprint, Pose, GateAhead, *DRIVING_STATE]


def make_processors(
    every: int, resources: Mapping[type, Any], *, glides: bool, itineraries: bool
) -> list[ecs.Processor]:
    """Only those for which the resources hold any work."""
    districts, trips = len(resources[RoadIndex].next_ticket), len(resources[TripSchedule].trips) > 0
    stops, reroutes = len(resources[StopSchedule].stops) > 0, bool(resources[TravelTimes].periods.any())
    may_park, serial = trips or itineraries, {"parallel": False}
    # `report_vehicles` checks the indices that a user could have spoilt, and the rest follow from those.
    unchecked = {"checked": False}
    by_district = {"parallel": districts > 1, **unchecked}
    compared = {"name": "count_collisions", "all_of": [GateAhead], "every": every * COMPARE_EVERY}
    steps: list[tuple[Any, bool, dict[str, Any]]] = [
        (count_collisions, True, by_district | compared),
        (refuse_itineraries, not itineraries, {"lazy": True}),
        (end_deadlocks, may_park, {"compiled": False, "every": every * REVIEW_EVERY}),
        (leave_road, may_park, {"lazy": True}),
        (plan_departures, itineraries, {"none_of": [Motion, Parked], "lazy": True}),
        (reroute, itineraries, {"none_of": [Parked], "lazy": True}),
        (avoid_jams, reroutes, serial | {"none_of": [Parked]}),
        (make_stops, stops, serial | {"none_of": [Parked]}),
        (report_vehicles, True, {"all_of": _VEHICLES}),
        (index_roads, True, by_district),
        (sample_speeds, reroutes, {"every": every * SAMPLE_EVERY}),
        (hold_greens, len(resources[Actuators].controllers) > 0, {}),
        (return_to_road, may_park, serial | {"none_of": [Motion], "lazy": True}),
        (admit_trips, trips, unchecked),
        (admit_itineraries, itineraries, serial | {"all_of": [Itinerary], "none_of": [Motion, Parked]}),
        (let_through, True, by_district | {"name": "direct_traffic"}),
        (drive, True, {"name": "drive", "all_of": _VEHICLES, **unchecked}),
        (glide, glides and every > 1, {"name": "glide", "every": 1}),
    ]
    processors: list[ecs.Processor] = []
    for function, is_wanted, options in steps:
        if is_wanted:
            after = [each.name for each in processors[-1:]]
            named: dict[str, Any] = {"name": f"traffic.{function.__name__}", "every": every} | options
            processors.append(ecs.processor(function, group="traffic", after=after, **named))
    return processors


def refuse_itineraries(itinerary: Itinerary) -> None:
    raise TrafficError("this traffic is laid out for its demand alone; make it with add_traffic to use an Itinerary")
