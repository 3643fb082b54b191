"""One driver's decision and move. It reads the index and writes only its own vehicle, so all run in parallel."""

import math

from ecs import Row, Time, Write, f32
from systems.jit import compiled, inlined
from systems.traffic.driving.changing import beside, best_side, side_with_a_choice
from systems.traffic.driving.holding import review_holds, take_grant
from systems.traffic.driving.idm import (
    FAR,
    HALF,
    ONE,
    STANDING,
    TWO,
    ZERO,
    acceleration,
    crowding,
    horizon,
    travel,
)
from systems.traffic.driving.occupancy import Occupancy, Order, rear_at
from systems.traffic.driving.paths import arrival_on, face_gate, following, place, stand
from systems.traffic.driving.right_of_way import PATIENCE
from systems.traffic.elements import TRAIL, Driver, Holds, Motion, Pose, Vehicle
from systems.traffic.network.lights import Lights
from systems.traffic.network.tables import NONE, STOP_SHORT, Roads

# Whatever the model asks for, nobody moves nearer than this to where another was, or to a stretch not held.
CLEARANCE = f32(0.05)
# So much of a body's swing in a bend is left to the gap that drivers keep anyway.
SLIGHT_SWING = f32(0.1)
# MOBIL is weighed at one decision in this many.
WEIGH_EVERY = 4


@compiled
def drive(
    motion: Write[Motion],
    holds: Write[Holds],
    pose: Write[Pose],
    driver: Driver,
    vehicle: Vehicle,
    row: Row,
    index: Occupancy,
    roads: Roads,
    lights: Lights,
    time: Time,
) -> None:
    if motion.early >= ZERO:
        return
    order, interval = index.orders[row], time.dt * f32(roads.every)
    motion.rank = order.place
    rear, speed_ahead = rear_at(index, index.tracks[motion.track], order.place + 1)
    gap = rear - motion.offset
    if order.lane != NONE:
        motion.offset, motion.track, motion.trail[0] = beside(roads, motion, order.lane), order.lane, NONE
        stand(roads, motion, driver, pose)
    elif order.grants:
        take_grant(index, roads, motion, holds, driver, order)

    if motion.speed == ZERO and min(gap - driver.min_gap, motion.to_stop) <= CLEARANCE:
        motion.moved = ZERO
    else:
        _move(index, roads, motion, holds, driver, order, gap, speed_ahead, interval)
    if motion.moved > ZERO:
        motion.swing = _swing(vehicle, place(pose, motion, roads, ZERO))

    is_standing = motion.speed < STANDING
    motion.stood = motion.stood + interval if is_standing else ZERO
    if order.refused:
        motion.full_bay = order.full_bay
        _lose_patience(roads, motion, driver, interval if motion.speed < TWO else ZERO)
    elif motion.speed > ONE:
        motion.refused, motion.full_bay = ZERO, NONE
    if motion.holds:
        motion.idle = motion.idle + interval if is_standing else ZERO
        review_holds(index, roads, lights, motion, holds, driver, interval)
    _form_wish(index, roads, motion, driver, order, time)


@inlined
def _swing(vehicle: Vehicle, chord: f32) -> f32:
    """A body overhangs its chord, and its corners stick out by the angle between the chord and the track."""
    shortfall = max(vehicle.length - chord, ZERO)
    angle = min(f32(math.sqrt(f32(6) * shortfall / vehicle.length)), ONE)
    return max(HALF * (shortfall + angle * vehicle.width) - SLIGHT_SWING, ZERO)


@inlined
def _move(
    index: Occupancy,
    roads: Roads,
    motion: Motion,
    holds: Holds,
    driver: Driver,
    order: Order,
    gap: f32,
    speed_ahead: f32,
    interval: f32,
) -> None:
    track, speed = roads.tracks[motion.track], motion.speed
    sight = horizon(driver, speed, interval)
    must_stop = motion.to_stop < sight - f32(STOP_SHORT) - speed * interval * HALF
    desired = min(driver.max_speed, track.speed * driver.speed_factor)
    top_speed = max(desired, speed)
    reach = motion.to_gate - CLEARANCE if must_stop else TWO * sight if gap > FAR * HALF else sight
    if track.length - motion.offset < reach:
        gap, speed_ahead, top_speed = _look_ahead(
            index, roads, motion, driver, gap, speed_ahead, top_speed, reach, interval
        )
    gap -= motion.swing
    crowded, room = crowding(driver, speed, gap, speed_ahead), min(gap, motion.to_stop + f32(STOP_SHORT))
    if must_stop:
        crowded = max(crowded, crowding(driver, speed, motion.to_stop + driver.min_gap, ZERO))
    if order.gap < FAR:
        crowded, room = max(crowded, crowding(driver, speed, order.gap, order.gap_speed)), min(room, order.gap)
    if order.courtesy < FAR:
        gentle = ONE + HALF * driver.decel / driver.accel
        crowded = max(crowded, min(crowding(driver, speed, order.courtesy, order.courtesy_speed), gentle))
    if motion.holds:
        crowded, room = _give_way(index, roads, motion, holds, driver, crowded, room)

    accel = min(acceleration(driver, speed, desired, crowded), max((top_speed - speed) / interval, -driver.decel))
    moved, motion.speed = travel(speed, accel, interval)
    if moved > room - CLEARANCE:
        moved = max(room - CLEARANCE, ZERO)
        motion.speed = min(motion.speed, moved / interval)
    _advance(roads, motion, driver, moved, interval)


@compiled
def _look_ahead(
    index: Occupancy,
    roads: Roads,
    motion: Motion,
    driver: Driver,
    gap: f32,
    speed_ahead: f32,
    top_speed: f32,
    reach: f32,
    interval: f32,
) -> tuple[f32, f32, f32]:
    """The leader on the tracks to come, and the speed from which their limits can be met with ease."""
    track, leg = roads.tracks[motion.track], motion.leg
    start = track.length - motion.offset
    while start < reach:
        number, leg = following(roads, track, leg, motion, driver)
        if number < 0:
            break
        track, use = roads.tracks[number], index.tracks[number]
        limit = track.speed * driver.speed_factor
        if limit < top_speed:
            left = max(start - motion.speed * interval, ZERO)
            top_speed = min(top_speed, f32(math.sqrt(limit * limit + driver.decel * left)))
        rear, speed = rear_at(index, use, use.first)
        if start + rear < gap:
            gap, speed_ahead = start + rear, speed
        start += track.length
    return gap, speed_ahead, top_speed


@compiled
def _give_way(
    index: Occupancy, roads: Roads, motion: Motion, holds: Holds, driver: Driver, crowded: f32, room: f32
) -> tuple[f32, f32]:
    """For each earlier ticket in the way, either stop before the conflict or follow as if on one line."""
    for number in range(motion.holds):
        hold = holds.items[number]
        zone, position = roads.zones[hold.stretch * roads.sizes + driver.size], f32(motion.distance - hold.origin)
        for entry in range(zone.first_conflict, zone.last_conflict):
            conflict = roads.conflicts[entry]
            holder = index.zones[conflict.zone].holder
            while holder != NONE:
                other = index.holders[holder]
                holder = other.next
                # Two who come from one lane keep their order on it, whatever their tickets.
                is_first = other.position > position if conflict.diverges else other.ticket < hold.ticket
                is_ahead = is_first and other.position < conflict.other_end
                if is_ahead and position < conflict.end and index.orders[other.row].place != motion.rank:
                    before, behind = conflict.start - position, other.position + conflict.lead - position
                    stopping = crowding(driver, motion.speed, before - HALF + driver.min_gap, ZERO)
                    crowded = max(crowded, min(stopping, crowding(driver, motion.speed, behind, other.speed)))
                    room = min(room, max(before, behind))
    return crowded, room


@inlined
def _advance(roads: Roads, motion: Motion, driver: Driver, moved: f32, interval: f32) -> None:
    if motion.leaves:
        lane = roads.tracks[roads.stretches[motion.gate].track]
        left = max(f32(motion.gate_origin - motion.distance) + arrival_on(lane, driver), ZERO)
        if moved >= left:
            motion.early, moved = interval * (ONE - left / max(moved, f32(1e-6))), left
    motion.moved = moved
    motion.distance += moved
    motion.offset += moved
    to_gate = f32(motion.gate_origin - motion.distance) + roads.stretches[motion.gate].start
    motion.to_gate, motion.to_stop = to_gate, motion.to_stop - (motion.to_gate - to_gate)
    while motion.offset > roads.tracks[motion.track].length:
        track = roads.tracks[motion.track]
        number, leg = following(roads, track, motion.leg, motion, driver)
        if number < 0:
            break
        for depth in range(TRAIL - 1, 0, -1):
            motion.trail[depth] = motion.trail[depth - 1]
        motion.trail[0], motion.track, motion.leg = motion.track, number, leg
        motion.offset -= track.length
    if motion.gate_origin <= motion.distance and motion.track == roads.stretches[motion.gate].track:
        # Taken from the odometer, so that the rounding of many small moves does not add up.
        motion.offset = motion.distance - motion.gate_origin


@inlined
def _lose_patience(roads: Roads, motion: Motion, driver: Driver, seconds: f32) -> None:
    """A roamer who is kept waiting tries another turn."""
    motion.refused += seconds
    if motion.leg < 0 and motion.holds == 0 and motion.refused > TWO * PATIENCE:
        motion.whim, motion.refused = motion.whim + 0x9E3779B9, PATIENCE
        face_gate(roads, motion, driver, motion.gate, motion.gate_leg, motion.gate_origin)


@inlined
def _form_wish(index: Occupancy, roads: Roads, motion: Motion, driver: Driver, order: Order, time: Time) -> None:
    motion.wish, motion.must = 0, False
    is_due = (time.step // roads.every + motion.whim) % WEIGH_EVERY == 0 and motion.speed > ONE
    if motion.holds or motion.offset < driver.size_length or not (is_due or motion.leg >= 0):
        return
    track, use = roads.tracks[motion.track], index.tracks[motion.track]
    if track.lanes < 2:
        return
    if motion.leg >= 0:
        choice = roads.choices[motion.leg + track.lane]
        motion.wish, motion.must = choice.shift, choice.link == NONE and not motion.asks
    elif track.links == 1:
        motion.wish = side_with_a_choice(roads, track, motion, driver)
    if is_due and motion.wish == 0 and use.first <= order.place < use.first + use.count:
        motion.wish = best_side(index, roads, motion, driver, order.place)
