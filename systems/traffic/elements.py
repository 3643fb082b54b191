"""The fragments of a vehicle, and the resources that count vehicles."""

import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Array, f32, f64, i8, i32, i64, u32
from systems.traffic.network.bodies import TRAIL
from systems.traffic.network.tables import NONE, LaneChoice


class Vehicle(ecs.Fragment):
    """`id` is the place of its trip in the demand, and other vehicles follow on. `type` is that of its type."""

    id: i32 = 0
    type: i32 = 0
    length: f32 = 5.0
    width: f32 = 1.8


class Driver(ecs.Fragment):
    min_gap: f32 = 0.0
    accel: f32 = 0.0
    decel: f32 = 0.0
    headway: f32 = 0.0
    max_speed: f32 = 0.0
    speed_factor: f32 = 0.0
    size: i32 = 0
    size_length: f32 = 0.0
    """The size by which its conflicts were found, and the longest vehicle of that size."""
    class_bit: u32 = 0
    arrival: f32 = 0.0
    """Where on its lane it next stops, or arrives; from the end if negative."""


class Motion(ecs.Fragment):
    """A vehicle's `speed`, the `distance` that it has driven, and the seconds for which it has `stood`.

    The other fields are private, and none is for you to write.
    """

    distance: f64 = 0.0
    speed: f32 = 0.0
    stood: f32 = 0.0

    track: i32 = 0
    offset: f32 = 0.0
    leg: i32 = 0
    """Where this road starts in its `LanePlan`, or the next when on a connection. A roamer counts down from -1."""
    seed: u32 = 0
    """Decides between equal ways."""


class Footprint(ecs.Fragment):
    length: f32 = 0.0
    space: f32 = 0.0
    """What it takes up in a queue."""
    swing: f32 = 0.0
    """How far its body sticks out past either end of its place on the track, in a bend."""
    moved: f32 = 0.0
    trail: Array[i32, TRAIL] = (NONE,) * TRAIL
    """The tracks behind it, the latest first."""


class Patience(ecs.Fragment):
    reserved: i32 = NONE
    """While it waits inside a junction, the bay that is kept for it."""
    full_bay: i32 = NONE
    """The bay for want of room in which it was last refused, at its gate or from the next lane."""
    refused: f32 = 0.0
    idle: f32 = 0.0
    """Seconds for which it has been refused at a green light or none, and has stood since it was let through."""
    is_blocked: bool = False
    """Whether it is not room that it lacks, and `full_bay` is the bay of somebody who stands in its way."""


class LaneWish(ecs.Fragment):
    side: i8 = 0
    must: bool = False
    must_again: bool = False
    """Whether its route does not go on from its own lane, and whether it does not from the lane on that side."""
    should: bool = False
    """Whether its route goes on from its own lane, but with little room to change lanes later."""


class Rank(ecs.Fragment):
    """Its place in the last index, from which the next is sorted quickly; `NONE` until its driver has looked round."""

    place: i32 = NONE


class Hold(ecs.Record):
    """The right to enter a stretch, after all in conflict with it who have lower tickets."""

    ticket: i64
    origin: f64
    stretch: i32
    leg: i32


class Holds(ecs.Buffer[Hold], inline=2):
    pass


class Route(ecs.Buffer[i32], inline=0):
    """The roads that a vehicle follows, as places in `Network.roads`. A roaming vehicle has none.

    Spawn one beside an `Itinerary`, or change that of a vehicle which has one, to choose the way yourself. The
    vehicle joins it on the road that it is on, or else drives to its first.
    """


class LanePlan(ecs.Buffer[LaneChoice], inline=0):
    """What to do in each lane of each road of the route."""


DRIVING_STATE: tuple[type[Any], ...] = (Patience, LaneWish, Rank, Holds, Route, LanePlan)


class GateAhead(ecs.Fragment, requires=DRIVING_STATE):
    """The first stretch ahead that a vehicle does not hold."""

    origin: f64 = 0.0
    """The vehicle's `distance` at the start of the stretch's track."""
    stretch: i32 = 0
    leg: i32 = 0
    to_start: f32 = 0.0
    to_stop: f32 = 0.0
    signal: i32 = NONE
    link: i32 = 0
    """Its light, kept here so that waiting at red reads no tables."""
    early: f32 = -1.0
    """Once the vehicle has arrived, how long before the end of the last interval that was."""
    asks: bool = False
    leaves: bool = False
    halts: bool = False
    """Whether the vehicle wants to pass it, whether it arrives before it, and whether it makes a stop before it."""


class RoadEntry(ecs.Fragment):
    """A vehicle that is to enter a road, in one of a range of lanes, from a time on."""

    time: f64 = 0.0
    vehicle: Vehicle = Vehicle()
    driver: Driver = Driver()
    seed: u32 = 0
    leg: i32 = 0
    first_lane: i32 = 0
    last_lane: i32 = 0
    position: f32 = 0.0
    speed: f32 = 0.0


class Parked(ecs.Fragment):
    """A vehicle off the carriageway, with no `Pose` or `Motion`, `until` a time and then until there is room.

    The other fields are private, and none is for you to write.
    """

    until: f64 = 0.0
    distance: f64 = 0.0
    entry: RoadEntry = RoadEntry()


class PlannedFor(ecs.Fragment):
    """The `Itinerary`, and a hash of the `Route`, as they were last planned. A difference is a new order."""

    route: i64 = 0
    start: i32 = NONE
    destination: i32 = NONE
    type: i32 = 0


class TripState(enum.IntEnum):
    """How far an `Itinerary` has got.

    A new order is `PLANNING`, and may stay so until its vehicle is out of a junction. A vehicle is `WAITING` for room
    to enter, in the order of coming, and has a `Vehicle`, a `Pose` and a `Motion` once it is `DRIVING`. One that has
    `ARRIVED` is destroyed at the next decision, so read that in an observer of `removed=Itinerary`. It is `UNREACHABLE`
    if no way leads there for its class, or it is too late to reach the lane; one that is driving keeps to its old way.
    """

    PLANNING = 0
    WAITING = 1
    DRIVING = 2
    ARRIVED = 3
    UNREACHABLE = 4


class Itinerary(ecs.Fragment, requires=[Route, LanePlan, RoadEntry, PlannedFor]):
    """Makes an entity a vehicle, which enters on the road `start` and drives to the end of the road `destination`.

    Roads are places in `Network.roads`, and `type` is one in `Demand.types`. With no destination it follows its
    `Route`. Change either to reroute it. `state`, and the `road` that it is on or has just left, are for you to read.
    """

    start: i32 = NONE
    destination: i32 = NONE
    type: i32 = 0
    state: TripState = TripState.PLANNING
    road: i32 = NONE


class Tally(ecs.Resource):
    """What became of each vehicle of the demand, by its `id`. It is NaN until the vehicle has entered or arrived."""

    entered: NDArray[np.float64]
    arrived: NDArray[np.float64]
    driven: NDArray[np.float64]
    updates: i64 = 0


class VehicleCounts(ecs.Resource):
    departed: i64 = 0
    arrived: i64 = 0
    collisions: i64 = 0
    next_id: i64 = 0
    pulled_over: i64 = 0
