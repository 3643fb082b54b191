"""Bringing the traffic of a world that version 0.1 saved up to date."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Array, Column, f32, f64, i8, i32, i64, u32
from systems.traffic import elements
from systems.traffic.demand import Demand
from systems.traffic.driving.entering import TripSchedule
from systems.traffic.driving.occupancy import RoadIndex
from systems.traffic.elements import Driver, Footprint, GateAhead, Hold, LanePlan, Patience, Route, Vehicle
from systems.traffic.network.bodies import Pose
from systems.traffic.network.districts import MOST_DISTRICTS
from systems.traffic.network.layout import ranges
from systems.traffic.network.parts import Network
from systems.traffic.network.tables import Conflict, Footway, RoadTables, Zone


def _stored(name: str, kind: type[ecs.Record], *fields: tuple[str, Any]) -> Any:
    """A class as it was stored. Each run of fields of one type is given as their names and that type."""
    annotations = {field: of for names, of in fields for field in names.split()}
    return type(name, (kind,), {"__annotations__": annotations, "__module__": __name__})


_Motion = _stored(
    "Motion", ecs.Fragment,
    ("distance", f64), ("speed stood", f32), ("track", i32), ("offset", f32), ("leg", i32), ("whim", u32),
    ("length space swing moved", f32), ("rank gate gate_leg", i32), ("gate_origin", f64), ("to_gate to_stop", f32),
    ("signal signal_link reserved full_bay", i32), ("refused idle early", f32), ("holds", i8), ("asks leaves", bool),
    ("wish", i8), ("must", bool), ("trail", Array[i32, 8]),
)  # fmt: skip
_Holds = _stored("Holds", ecs.Fragment, ("items", Array[Hold, 16]))
_FIELDS: list[Any] = [
    ("Occupant", ("front rear speed", f32), ("row", i32)),
    ("TrackUse", ("first count", i32), ("tail tail_speed coming claimed", f32), ("entered", bool)),
    ("BayUse", ("turn", f64), ("first", i32), ("load leaving inbound", f32)),
    ("ZoneUse", ("holder", i32), ("due speed", f32)),
    ("Holder", ("ticket", i64), ("next row stretch leg", i32), ("position speed stopping limit", f32),
        ("leaves yields", bool)),
    ("Order", ("place", i32), ("gap gap_speed courtesy courtesy_speed", f32),
        ("lane first_grant grants reserved full_bay", i32), ("refused", bool)),
    ("Departure", ("time", f64), ("vehicle", Vehicle), ("driver", Driver), ("whim", u32),
        ("leg first_lane last_lane", i32), ("position speed", f32)),
    ("Queue", ("next end", i32)),
    ("Track", ("length speed", f32), ("first_segment last_segment first_stretch last_stretch source target", i32),
        ("first_link links", i32), ("weight", f32), ("road", i32), ("allow", u32), ("change_until change_room", f32),
        ("lane lanes", i8)),
    ("Segment", ("start x y dx dy", f32)),
    ("Stretch", ("track", i32), ("start bay_start", f32), ("signal link", i32), ("kind", i8),
        ("stop yields keep_clear", bool)),
    ("Choice", ("link other_link", i32), ("shift", i8), ("will_do", bool)),
]  # fmt: skip
_RECORDS = {name: _stored(name, ecs.Record, *fields) for name, *fields in _FIELDS}


def _column(name: str, record: str) -> tuple[str, Any]:
    return name, Column[_RECORDS[record]]  # type: ignore[valid-type]


_Occupancy = _stored(
    "Occupancy", ecs.Resource,
    _column("occupants", "Occupant"), _column("tracks", "TrackUse"), _column("bays", "BayUse"),
    _column("zones", "ZoneUse"), _column("holders", "Holder"), _column("orders", "Order"),
    ("ranked askers changers", NDArray[np.int32]), ("occupant_count holder_count asker_count changer_count", i32),
    ("next_ticket", i64),
)  # fmt: skip
_Departures = _stored(
    "Departures", ecs.Resource,
    _column("departures", "Departure"), _column("queues", "Queue"), ("motion", _Motion), ("pose", Pose),
)  # fmt: skip
ReleasedRoads = _stored(
    "Roads", ecs.Resource,
    _column("tracks", "Track"), _column("segments", "Segment"), _column("stretches", "Stretch"),
    ("zones", Column[Zone]), ("conflicts", Column[Conflict]), ("footways", Column[Footway]),
    _column("choices", "Choice"), ("sizes every", i32),
)  # fmt: skip
"""Today's tables are made afresh, and number the tracks and stretches as these did."""
_Contacts = _stored(
    "Contacts", ecs.Resource, ("pairs bridges", NDArray[np.int64]), ("touching", i32), ("collisions", i64)
)

RELEASED = (_Motion, _Holds, _Occupancy, _Departures, _Contacts, ReleasedRoads)
"""To list in `World.load`."""


def as_released(network: Network, demand: Demand) -> tuple[Network, Demand]:
    """Without lengths, roundabouts, stops and rerouting. They would renumber what the release stored."""
    roads = [
        replace(road, roundabout=False, lanes=[replace(lane, length=None) for lane in road.lanes])
        for road in network.roads
    ]
    types = [replace(each, reroute_period=None) for each in demand.types]
    trips = [replace(trip, stops=()) if trip.stops else trip for trip in demand.trips]
    return replace(network, roads=roads), replace(demand, types=types, trips=trips)


def migrate(world: ecs.World) -> None:
    """Convert released traffic, if there is any. Today's resources must be there, as they are made."""
    old = next((each for each in world.resources() if isinstance(each, _Occupancy)), None)
    if old is None or old.next_ticket < 0:
        return
    tally, counts = world.resource(elements.Tally), world.resource(elements.VehicleCounts)
    counts.departed, counts.arrived = (int(np.isfinite(times).sum()) for times in (tally.entered, tally.arrived))
    counts.collisions = world.resource(_Contacts).collisions
    world.resource(RoadIndex).next_ticket += old.next_ticket * MOST_DISTRICTS
    # A checkpoint left the queues out while they were as made.
    if len(queues := world.resource(_Departures).queues):
        world.resource(TripSchedule).queues.next[:] = queues.next
    if len(entities := world.query(_Motion).entities()):
        _convert_vehicles(world, entities)
    # A resource cannot be removed, so these stay as empty shells, and the ticket marks them as converted.
    for resource in (
        _Occupancy(next_ticket=-1),
        _Departures(),
        _Contacts(),
        ReleasedRoads(every=world.resource(RoadTables).every),
    ):
        world.add_resource(resource)


def _convert_vehicles(world: ecs.World, entities: Any) -> None:
    old, holds = (world.get(entities, kind) for kind in (_Motion, _Holds))
    timetable, ids = world.resource(TripSchedule), world.get(entities, Vehicle).id
    # A leg was a place in the table of all routes, and is now one in the vehicle's own plan.
    parts = np.zeros((4, len(world.resource(elements.Tally).entered)), int)
    trips = timetable.trips
    parts[:, trips.entry.vehicle.id] = trips.first_choice, trips.end_choice, trips.first_road, trips.end_road
    first, end, first_road, end_road = parts[:, ids]
    held = np.asarray(holds)["items"][np.arange(16) < old.holds[:, None]]
    held["leg"] -= np.repeat(first, old.holds).astype(np.int32)
    for kind in (_Motion, _Holds):
        world.remove(entities, kind)
    for element in (
        elements.Motion(old.distance, old.speed, old.stood, old.track, old.offset, old.leg - first, old.whim + first),
        Footprint(old.length, old.space, old.swing, old.moved, old.trail),
        Patience(old.reserved, old.full_bay, old.refused, old.idle),
        elements.Holds.ragged(held, old.holds),
        Route.ragged(timetable.roads[ranges(first_road, end_road - first_road)], end_road - first_road),
        LanePlan.ragged(world.resource(RoadTables).choices[ranges(first, end - first)], end - first),
        GateAhead(
            old.gate_origin, old.gate, old.gate_leg - first, old.to_gate, old.to_stop, old.signal, old.signal_link,
            old.early, old.asks, old.leaves,
        ),
    ):  # fmt: skip
        world.add(entities, element)
