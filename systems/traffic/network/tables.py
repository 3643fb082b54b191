"""The network as compiled code reads it.

A *track* is a lane or the path of a connection. A position on it is that of a vehicle's front. A *stretch* is a
part of a track that a vehicle must hold before it enters, since there it could touch somebody on another track.
The free part before a stretch is its *bay*, and has its number.
"""

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, f32, i8, i32, u32

NONE = -1
ARRIVES = -2
STOPS = -3
"""In place of a link: the journey ends on this lane, or makes a stop on it."""

# Kinds of stretch. Each lane's last is an empty `LANE_END`, so that every lane ends in a bay.
ON_LANE, LANE_END, ENTRANCE, WAITING_POINT = range(4)

KINK = 4.0
STOP_SHORT = 1.0
"""Vehicles aim to stop this far before a stretch."""


class Track(ecs.Record):
    length: f32
    speed: f32
    first_segment: i32
    last_segment: i32
    first_stretch: i32
    last_stretch: i32
    source: i32
    target: i32
    """The lanes that a connection joins; `NONE` for a lane."""
    first_link: i32
    links: i32
    """The connections that leave a lane are consecutive tracks."""
    weight: f32
    road: i32
    """For a connection, the road that it leaves."""
    allow: u32
    """A bit for each vehicle class of the demand."""
    change_until: f32
    change_room: f32
    """The last place at which a change of lanes can be counted on, and the room for it before that place."""
    lane: i8
    lanes: i8
    is_roundabout: bool
    turns_back: bool
    """Whether it is a connection in the shape of a hairpin."""
    is_kinked: bool
    """Whether it is a connection that turns through about a right angle, or more, within `KINK` metres of its start."""


class TrackSegment(ecs.Record):
    start: f32
    x: f32
    y: f32
    dx: f32
    dy: f32


class Stretch(ecs.Record):
    track: i32
    start: f32
    bay_start: f32
    overflow: f32
    """How much of a queue can stand on the connection before the bay, in the way of no stream that crosses it."""
    visibility: f32
    """How near to their gate drivers must be to see whether they can take it without giving way."""
    first_superior: i32
    last_superior: i32
    """Its part of `RoadTables.superiors`."""
    signal: i32
    link: i32
    kind: i8
    stop: bool
    yields: bool
    yields_in_a_circle: bool
    """Whether it gives way to a connection that, in the end, gives way to it; as where the right comes first."""
    keep_clear: bool
    """Whether a vehicle that stood in it would be in the way of another stream."""
    is_open_behind: bool
    """Whether the bay follows a junction that no other road meets, so that a vehicle of any length may wait in it."""
    clears_on_yellow: bool
    """Whether it is a turn that should wait inside the junction, but has no room to."""


class Zone(ecs.Record):
    """A stretch for one size of vehicle. Its number is `stretch * RoadTables.sizes + size`."""

    end: f32
    first_conflict: i32
    last_conflict: i32
    first_crossing: i32
    last_crossing: i32


class Conflict(ecs.Record):
    """A vehicle between `start` and `end` may touch one in `zone` between `other_start` and `other_end`.

    It cannot while its position is below the other's plus `lead`, nor while the other's is below its own plus `lag`.
    """

    zone: i32
    start: f32
    end: f32
    other_start: f32
    other_end: f32
    lead: f32
    lag: f32
    yields: bool
    merges: bool
    diverges: bool
    """Whether the two are bound for one lane, and whether they come from one."""


class Footway(ecs.Record):
    """A vehicle has left a crossing once it is past `end`."""

    crossing: i32
    end: f32


class LaneChoice(ecs.Record):
    """What to do in one lane of one road of a route. A route's are consecutive, by road and then by lane."""

    link: i32
    other_link: i32
    """Two connections that are as good as each other, or twice the same; or `NONE`, `ARRIVES` or `STOPS`."""
    shift: i8
    """The side on which there is a better lane: 1 is away from the kerb."""
    will_do: bool
    """Whether the route goes on from this lane with little more trouble than from the best."""


class RoadTables(ecs.Resource):
    """The tables that vehicles drive by. They never change."""

    tracks: Column[Track]
    segments: Column[TrackSegment]
    stretches: Column[Stretch]
    zones: Column[Zone]
    conflicts: Column[Conflict]
    footways: Column[Footway]
    superiors: NDArray[np.int32]
    """The entrances of the connections to which a stretch gives way, whether or not the paths meet."""
    first_lanes: NDArray[np.int32]
    """By road."""
    choices: Column[LaneChoice]
    scales: NDArray[np.float32]
    """By track, the metres on the map that a metre of driving covers."""
    sizes: i32 = 1
    every: i32 = 1
    hoped_for_room: f32 = 7.5
    """While all in a bay keep moving, drivers count on so much more room than it would have if they stopped."""
