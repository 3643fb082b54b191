"""The fragments of a vehicle."""

import ecs
from ecs import Array, f32, f64, i8, i32, i64, u32
from systems.traffic.network.tables import NONE

# Enough for a lorry, and a second's travel, over junctions that are a few metres apart.
TRAIL = 8
# Enough to go round a small roundabout that has no room to wait between its junctions.
HOLDS = 16


class Pose(ecs.Fragment):
    """The centre of a vehicle's body, and the unit vector along it."""

    x: f32 = 0.0
    y: f32 = 0.0
    heading_x: f32 = 1.0
    heading_y: f32 = 0.0


class Vehicle(ecs.Fragment):
    """`id` is the place of its trip in the demand, and roaming vehicles follow on. `type` is that of its type."""

    id: i32 = 0
    type: i32 = 0
    length: f32 = 5.0
    width: f32 = 1.8


class Driver(ecs.Fragment):
    min_gap: f32
    accel: f32
    decel: f32
    headway: f32
    max_speed: f32
    speed_factor: f32
    size: i32
    size_length: f32
    """The size by which its conflicts were found, and the longest vehicle of that size."""
    class_bit: u32
    arrival: f32
    """Where on its last lane it arrives; from the end if negative."""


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
    """The first `Choice` of this road, or of the next when on a connection. A roamer counts roads down from -1."""
    whim: u32 = 0
    """Decides between equal ways."""
    length: f32 = 0.0
    space: f32 = 0.0
    """What it takes up in a queue."""
    swing: f32 = 0.0
    """How far its body sticks out past either end of its place on the track, in a bend."""
    moved: f32 = 0.0
    rank: i32 = NONE
    """Its place in the last index, from which the next is sorted quickly."""

    gate: i32 = 0
    """The first stretch ahead that it does not hold."""
    gate_leg: i32 = 0
    gate_origin: f64 = 0.0
    """Its `distance` at the start of the gate's track."""
    to_gate: f32 = 0.0
    to_stop: f32 = 0.0
    signal: i32 = NONE
    signal_link: i32 = 0
    """The light at its gate, kept here so that waiting at red reads no tables."""
    reserved: i32 = NONE
    """While it waits inside a junction, the bay that is kept for it."""
    full_bay: i32 = NONE
    """The bay for want of room in which it was last refused."""
    refused: f32 = 0.0
    idle: f32 = 0.0
    """Seconds for which it has been refused at a green light or none, and has stood since it was let through."""
    early: f32 = -1.0
    """Once it has arrived, how long before the end of the last interval that was."""
    holds: i8 = 0
    asks: bool = False
    leaves: bool = False
    """Whether it wants to pass its gate, and whether it arrives before it."""
    wish: i8 = 0
    must: bool = False
    """The side to which it would change lanes, and whether its route leaves no choice."""
    trail: Array[i32, TRAIL] = (NONE,) * TRAIL
    """The tracks behind it, the latest first."""


class Hold(ecs.Record):
    """The right to enter a stretch, after all in conflict with it who have lower tickets."""

    ticket: i64
    origin: f64
    stretch: i32
    leg: i32


class Holds(ecs.Fragment):
    items: Array[Hold, HOLDS]
