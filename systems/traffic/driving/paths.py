"""Where a vehicle is, and which way it goes next."""

import math

from ecs import Column, Time, Write, f32, f64, i64, u32, u64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import FAR, HALF, ONE, ZERO
from systems.traffic.driving.occupancy import Car
from systems.traffic.elements import Driver, Footprint, LanePlan, Motion
from systems.traffic.network.bodies import TRAIL, Pose
from systems.traffic.network.tables import (
    ARRIVES,
    NONE,
    STOP_SHORT,
    STOPS,
    LaneChoice,
    RoadTables,
    Stretch,
    Track,
    TrackSegment,
)

# A vehicle's own, or a part of the table from which it will get it.
Choices = LanePlan | Column[LaneChoice]


@inlined
def next_link(roads: RoadTables, lane: Track, leg: int, car: Car, plan: Choices) -> int:
    """The connection to take from a lane, `NONE` if the route needs another lane, `ARRIVES` or `STOPS`."""
    draw = _draw(car.motion.seed, i64(leg))
    if leg < 0:
        return _roamers_link(roads, lane, draw, car.driver.class_bit)
    choice = plan[leg + lane.lane]
    return choice.link if draw & 1 else choice.other_link


@inlined
def _draw(seed: int, leg: int) -> int:
    mixed = (u64(seed) + u64(leg & 0xFFFFFFFF)) * u64(0x9E3779B97F4A7C15)
    return i64(((mixed ^ (mixed >> u64(32))) * u64(0xD6E8FEB86659FD93)) >> u64(32))


@compiled
def _roamers_link(roads: RoadTables, lane: Track, draw: int, class_bit: int) -> int:
    total, chosen = ZERO, ARRIVES
    for link in range(lane.first_link, lane.first_link + lane.links):
        total += _weight(roads.tracks[link], class_bit)
    left = total * f32(draw) * f32(2.0**-32)
    for link in range(lane.first_link, lane.first_link + lane.links):
        if left >= ZERO and _weight(roads.tracks[link], class_bit) > ZERO:
            chosen, left = link, left - roads.tracks[link].weight
    return chosen


@inlined
def _weight(link: Track, class_bit: int) -> f32:
    return link.weight if link.allow & class_bit else ZERO


@inlined
def next_leg(lane: Track, leg: int) -> int:
    return leg + lane.lanes if leg >= 0 else leg - 1


@inlined
def following(roads: RoadTables, track: Track, leg: int, car: Car, plan: Choices) -> tuple[int, int]:
    """The next track and its leg. The track is negative if there is none."""
    if track.target != NONE:
        return track.target, leg
    return next_link(roads, track, leg, car, plan), next_leg(track, leg)


@inlined
def arrival_on(lane: Track, driver: Driver) -> f32:
    return min(driver.arrival, lane.length) if driver.arrival >= ZERO else max(lane.length + driver.arrival, ZERO)


@inlined
def has_room_for(bay: Stretch, driver: Driver) -> bool:
    """Whether a vehicle can stand in a lane's bay, in the way of none but those behind it."""
    return bay.is_open_behind or bay.start - f32(STOP_SHORT) >= max(bay.bay_start, driver.size_length)


@inlined
def bay_at(roads: RoadTables, lane: Track, offset: f32) -> int:
    """The first stretch of a lane that starts beyond an offset, or the lane's end."""
    stretch = lane.first_stretch
    while stretch < lane.last_stretch and roads.stretches[stretch].start <= offset:
        stretch += 1
    return stretch


@compiled
def face_gate(roads: RoadTables, car: Car, plan: Choices, gate: int, leg: int, origin: f64) -> None:
    """Set the stretch that a vehicle may not yet enter, and so where it has to stop."""
    stretch = roads.stretches[gate]
    track = roads.tracks[stretch.track]
    car.gate.stretch, car.gate.leg, car.gate.origin = gate, leg, origin
    car.gate.to_start = origin - car.motion.distance + stretch.start
    car.gate.to_stop = car.gate.to_start - f32(STOP_SHORT)
    car.gate.asks, car.gate.leaves, car.gate.halts, car.gate.signal = True, False, False, NONE
    if track.target != NONE:
        return
    link = next_link(roads, track, leg, car, plan)
    if link >= 0 and gate == track.last_stretch:
        entrance = roads.stretches[roads.tracks[link].first_stretch]
        car.gate.signal, car.gate.link = entrance.signal, entrance.link
    elif link == NONE and stretch.start >= track.change_until:
        car.gate.asks = False
        car.gate.to_stop -= stretch.start - track.change_until
    elif link == ARRIVES and arrival_on(track, car.driver) <= stretch.start:
        car.gate.asks, car.gate.leaves, car.gate.to_stop = False, True, FAR
    elif link == STOPS:
        at = min(max(arrival_on(track, car.driver), car.driver.size_length), track.length - f32(STOP_SHORT))
        if at <= stretch.start:
            car.gate.asks, car.gate.halts = False, True
            car.gate.to_stop = min(car.gate.to_stop, car.gate.to_start - (stretch.start - at))


@inlined
def _segment_at(roads: RoadTables, track: Track, offset: f32) -> TrackSegment:
    low, high = track.first_segment, track.last_segment
    while low < high:
        middle = (low + high + 1) >> 1
        low, high = (middle, high) if roads.segments[u32(middle)].start <= offset else (low, middle - 1)
    return roads.segments[u32(low)]


@inlined
def _point_on(segment: TrackSegment, offset: f32) -> tuple[f32, f32]:
    return segment.x + segment.dx * (offset - segment.start), segment.y + segment.dy * (offset - segment.start)


@inlined
def _point_behind(roads: RoadTables, motion: Motion, body: Footprint, back: f32) -> tuple[f32, f32]:
    track, offset, depth = motion.track, motion.offset - back, 0
    while offset < ZERO and depth < TRAIL and body.trail[depth] != NONE:
        track = body.trail[depth]
        offset += roads.tracks[u32(track)].length
        depth += 1
    return _point_on(_segment_at(roads, roads.tracks[u32(track)], offset), offset)


@inlined
def place(pose: Pose, motion: Motion, body: Footprint, roads: RoadTables, back: f32) -> f32:
    """Lay the body along the chord from its rear's point to its front's, as they were `back` metres ago.

    Gives the chord's length.
    """
    front = motion.offset - back
    segment = _segment_at(roads, roads.tracks[u32(motion.track)], front)
    # Mostly the whole body is on one straight piece, which is as long as it is drawn.
    if (front - body.length >= segment.start) & (roads.scales[u32(motion.track)] == ONE):
        pose.x, pose.y = _point_on(segment, front - HALF * body.length)
        pose.heading_x, pose.heading_y = segment.dx, segment.dy
        return body.length
    front_x, front_y = _point_on(segment, front) if front >= ZERO else _point_behind(roads, motion, body, back)
    rear_x, rear_y = _point_behind(roads, motion, body, back + body.length)
    dx, dy = front_x - rear_x, front_y - rear_y
    chord = max(f32(math.sqrt(dx * dx + dy * dy)), f32(1e-6))
    pose.x, pose.y = HALF * (front_x + rear_x), HALF * (front_y + rear_y)
    pose.heading_x, pose.heading_y = dx / chord, dy / chord
    return chord


@compiled
def glide(pose: Write[Pose], motion: Motion, body: Footprint, roads: RoadTables, time: Time) -> None:
    """Set a pose to where its vehicle is at the end of this step, between two of its driver's decisions."""
    if body.moved > ZERO:
        steps_left = roads.every - 1 - time.step % roads.every
        place(pose, motion, body, roads, body.moved * f32(steps_left) / f32(roads.every))


@compiled
def stand(roads: RoadTables, car: Car, plan: Choices, pose: Pose) -> None:
    """Complete a vehicle that has been put in a bay of a lane."""
    gate = bay_at(roads, roads.tracks[car.motion.track], car.motion.offset)
    face_gate(roads, car, plan, i64(gate), i64(car.motion.leg), car.motion.distance - car.motion.offset)
    place(pose, car.motion, car.body, roads, ZERO)
