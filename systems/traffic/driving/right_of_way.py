"""Who is let through a junction, and in which order.

A vehicle is given all the stretches up to the next bay with room for it, at once, under one ticket. Where two
holders conflict, the later ticket waits. So safety never rests on a judgement of gaps, and the earliest ticket
can always move. Lights, priority and people decide only when a ticket is given.
"""

from typing import NamedTuple

from ecs import Column, Entity, Lookup, f32, f64, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import HALF, ONE, STANDING, TWO, ZERO, horizon, time_to
from systems.traffic.driving.occupancy import INBOUND, Holder, Occupancy, join_queue, post_holder, rear_at, spare_room
from systems.traffic.driving.paths import has_room_for, next_leg, next_link
from systems.traffic.elements import HOLDS, Driver, Holds, Motion
from systems.traffic.network.crossings import DRIVERS_PATIENCE, Crossings, give_drivers_a_turn, is_taken
from systems.traffic.network.lights import GO, STOP_FIRST, Lights, colour_of, green_together, stays_green, stays_open
from systems.traffic.network.tables import LANE_END, NONE, STOP_SHORT, WAITING_POINT, Conflict, Roads, Stretch

# Someone refused for this long goes first, and takes a gap that makes others brake in comfort.
PATIENCE = f32(45)
# Seconds between a driver's leaving a conflict and the coming of one with priority.
SAFETY_GAP = f32(1)
# Drivers who must yield see others this many seconds away.
FORESIGHT = f32(8)
# The share of `accel` that the model keeps up from a standstill to town speeds.
MEAN_ACCEL = f32(0.8)
# The tail of a queue is taken to leave as much room as it covers in this many seconds.
TAIL_SECONDS = f32(4)
# Full bays that have waited on each other for this long, in a ring of up to this many, are locked.
RING_SECONDS, LONGEST_RING = f32(5), 32
# A vehicle is counted on to come this near its gate. It is less than a bay's margin, whatever the rounding.
SHORT_OF_GATE = f32(0.95 * STOP_SHORT)

OPEN, RED_LIGHT, NO_ROOM = range(3)


class Way(NamedTuple):
    """The stretches that a vehicle needs next. They are written after the last holder, with the new gate last."""

    verdict: int
    stretches: int
    waiting_point: int
    """How many come before a place where it may wait inside the junction, or 0."""
    yields: bool
    full_bay: int


@compiled
def let_through(
    index: Occupancy,
    roads: Roads,
    lights: Lights,
    crossings: Crossings,
    motions: Column[Motion],
    entities: Column[Entity],
    drivers: Lookup[Driver],
    holds: Lookup[Holds],
    now: f64,
    interval: f32,
) -> None:
    """Answer the first of each bay: the impatient, then those with priority, then those who must yield to them."""
    askers, count = index.askers, 0
    for row in range(len(motions)):
        motion = motions[row]
        is_near = motion.asks and motion.to_gate < FORESIGHT * (motion.speed + f32(6))
        is_red = motion.signal != NONE and not stays_green(lights, motion.signal, motion.signal_link, interval)
        if is_near and not is_red and index.bays[motion.gate].first == row and index.orders[row].lane == NONE:
            askers[count] = row
            if motion.refused > PATIENCE:
                askers[count], askers[index.asker_count] = askers[index.asker_count], row
                index.asker_count += 1
            count += 1
    for is_last_round in (False, True):
        waiting, count = count, 0
        for number in range(waiting):
            row = askers[number]
            motion, driver, order = motions[row], drivers[entities[row]], index.orders[row]
            forced_bay = motion.full_bay if motion.stood > RING_SECONDS and _is_in_ring(index, motions, row) else NONE
            way = _find_way(index, roads, lights, row, motion, driver, forced_bay, interval)
            is_due = motion.to_gate <= horizon(driver, motion.speed, interval)
            order.refused, order.full_bay = is_due and way.verdict != RED_LIGHT, way.full_bay
            if way.verdict != OPEN:
                continue
            yields = way.yields and motion.refused <= PATIENCE
            if not is_due or (yields and not is_last_round):
                if not is_due or motion.speed > ONE:
                    _announce(index, roads, way, motion, driver)
                askers[count] = row
                count += is_due
                continue
            ticket = _ticket_for(index, roads, motion, driver, holds[entities[row]])
            passable = _count_passable(index, roads, crossings, way, motion, driver, ticket, yields, now)
            if passable == way.stretches or 0 < way.waiting_point <= passable:
                granted = way.stretches if passable == way.stretches else way.waiting_point
                _grant(index, roads, crossings, row, way, granted, motion, driver, ticket, interval)


@compiled
def _find_way(
    index: Occupancy,
    roads: Roads,
    lights: Lights,
    row: int,
    motion: Motion,
    driver: Driver,
    forced_bay: int,
    interval: f32,
) -> Way:
    number, leg, position = motion.gate, motion.gate_leg, f32(motion.distance - motion.gate_origin)
    count, waiting_point, last_light = 0, 0, NONE
    yields = any_yields = roads.stretches[number].kind == WAITING_POINT
    keep_clear = False
    while True:
        stretch = roads.stretches[number]
        track = roads.tracks[stretch.track]
        wanted = index.holders[index.holder_count + count]
        wanted.stretch, wanted.leg, wanted.position = number, leg, position
        is_full = motion.holds + count >= HOLDS - 1
        if stretch.kind == WAITING_POINT:
            if count and index.bays[number].first != NONE:
                return Way(NO_ROOM, 0, 0, False, i64(number))
            waiting_point = waiting_point or count
        elif count:
            if _ends_way(roads, stretch, leg, motion, driver, count):
                fits = (
                    motion.reserved == number or forced_bay == number or _fits(index, roads, number, driver, keep_clear)
                )
                return Way(OPEN if fits else NO_ROOM, count, waiting_point, any_yields, i64(NONE if fits else number))
            if index.bays[number].first != NONE:
                return Way(NO_ROOM, 0, 0, False, i64(number))
        if is_full:
            return Way(OPEN if count else NO_ROOM, count, waiting_point, any_yields, NONE)

        if stretch.kind == LANE_END:
            link = next_link(roads, track, leg, motion, driver)
            number, leg, position = roads.tracks[link].first_stretch, next_leg(track, leg), position - track.length
            stretch, track = roads.stretches[number], roads.tracks[link]
            yields, must_halt = stretch.yields, stretch.stop
            if stretch.signal != NONE:
                arrival = time_to(-position, motion.speed, MEAN_ACCEL * driver.accel, track.speed) if count else ZERO
                is_green = stays_green(lights, stretch.signal, stretch.link, interval)
                if not (is_green and stays_open(lights, stretch.signal, stretch.link, arrival)):
                    if last_light == NONE:
                        return Way(RED_LIGHT, 0, 0, False, NONE)
                    is_staged = _is_staged(roads, lights, last_light, number, motion)
                    return Way(OPEN if is_staged else NO_ROOM, count, waiting_point, any_yields, NONE)
                colour, last_light = colour_of(lights, stretch.signal, stretch.link), number
                yields, must_halt = yields and colour != GO, colour == STOP_FIRST
            if must_halt and (motion.speed > STANDING or motion.to_stop > TWO) and motion.refused == ZERO:
                return Way(RED_LIGHT, 0, 0, False, NONE)
            wanted.stretch, wanted.leg, wanted.position = number, leg, position
        wanted.yields, wanted.row = yields, row
        any_yields |= yields
        keep_clear |= stretch.keep_clear
        count += 1
        if number < track.last_stretch:
            number += 1
        else:
            number, position = roads.tracks[track.target].first_stretch, position - track.length


@inlined
def _ends_way(roads: Roads, bay: Stretch, leg: int, motion: Motion, driver: Driver, count: int) -> bool:
    """Whether to wait in a bay if need be. One with room for a single vehicle is passed, if nothing stops it there."""
    if bay.kind != LANE_END:
        return has_room_for(bay, driver)
    link = next_link(roads, roads.tracks[bay.track], leg, motion, driver)
    if link < 0 or not has_room_for(bay, driver):
        return link < 0
    entrance = roads.stretches[roads.tracks[link].first_stretch]
    is_roomy = bay.start - f32(STOP_SHORT) - motion.space >= max(bay.bay_start, driver.size_length)
    return is_roomy or entrance.signal != NONE or entrance.yields or entrance.stop or count >= HOLDS // 2


@inlined
def _is_in_ring(index: Occupancy, motions: Column[Motion], row: int) -> bool:
    """Whether the queue for which it waits is, in the end, waiting for it. Then all move up together."""
    head, bay = row, motions[row].full_bay
    if bay != NONE and index.bays[bay].first == NONE and motions[row].stood > PATIENCE:
        return True  # The room is only reserved, perhaps by one who cannot get past this vehicle.
    for _ in range(LONGEST_RING):
        if motions[head].full_bay == NONE or motions[head].stood <= RING_SECONDS:
            return False
        head = index.bays[motions[head].full_bay].first
        if head == row or head < 0:
            return head == row
    return False


@inlined
def _is_staged(roads: Roads, lights: Lights, first: int, second: int, motion: Motion) -> bool:
    """Whether the only way past two lights, with no room between them, is to wait between them all the same."""
    one, other = roads.stretches[first], roads.stretches[second]
    if one.signal == other.signal and not green_together(lights, one.signal, one.link, other.link):
        return True
    return motion.refused > PATIENCE


@inlined
def _fits(index: Occupancy, roads: Roads, bay: int, driver: Driver, keep_clear: bool) -> bool:
    stretch, use = roads.stretches[bay], index.bays[bay]
    if use.load > ZERO and spare_room(index, roads, bay, driver) < f32(STOP_SHORT):
        return False
    if not keep_clear or bay != roads.tracks[stretch.track].first_stretch:
        return True
    # Those who have been let out at the far end may not have moved off yet.
    lane = index.tracks[stretch.track]
    rear, speed = rear_at(index, lane, lane.first)
    return speed > TWO or rear + TAIL_SECONDS * speed - use.inbound >= driver.size_length + driver.min_gap


@inlined
def _announce(index: Occupancy, roads: Roads, way: Way, motion: Motion, driver: Driver) -> None:
    for number in range(index.holder_count, index.holder_count + way.stretches):
        wanted = index.holders[number]
        speed = roads.tracks[roads.stretches[wanted.stretch].track].speed
        due = time_to(-wanted.position, motion.speed, MEAN_ACCEL * driver.accel, speed)
        use = index.zones[wanted.stretch * roads.sizes + driver.size]
        if due < use.due:
            use.due, use.speed = due, speed


@inlined
def _ticket_for(index: Occupancy, roads: Roads, motion: Motion, driver: Driver, holds: Holds) -> int:
    """Someone whom a light has caught inside a junction keeps their ticket, since others may be waiting on it."""
    if motion.holds and motion.reserved == NONE:
        last = holds.items[motion.holds - 1]
        end = roads.zones[last.stretch * roads.sizes + driver.size].end
        if motion.distance - last.origin + motion.to_gate < end + SHORT_OF_GATE:
            return last.ticket
    return index.next_ticket


@compiled
def _count_passable(
    index: Occupancy,
    roads: Roads,
    crossings: Crossings,
    way: Way,
    motion: Motion,
    driver: Driver,
    ticket: int,
    yields: bool,
    now: f64,
) -> int:
    """How many of a way's stretches can be had. None, if somebody stands in any with no leave to move on."""
    passable = way.stretches
    for number in range(way.stretches):
        wanted = index.holders[index.holder_count + number]
        zone = roads.zones[wanted.stretch * roads.sizes + driver.size]
        top_speed = roads.tracks[roads.stretches[wanted.stretch].track].speed
        for entry in range(zone.first_conflict, zone.last_conflict):
            conflict = roads.conflicts[entry]
            if _is_blocked(index, conflict, wanted, ticket):
                return 0
            gives_way = yields and wanted.yields and conflict.yields and number < passable
            if gives_way and not _has_gap(index, conflict, wanted, motion, driver, top_speed):
                passable = number
        for entry in range(zone.first_crossing, zone.last_crossing):
            state = crossings.states[roads.footways[entry].crossing]
            if motion.refused > DRIVERS_PATIENCE:
                give_drivers_a_turn(state, now)
            if is_taken(state, now):
                passable = min(passable, number)
    return passable


@inlined
def _is_blocked(index: Occupancy, conflict: Conflict, wanted: Holder, ticket: int) -> bool:
    number = index.zones[conflict.zone].holder
    while number != NONE:
        other = index.holders[number]
        if other.position < conflict.other_end and other.row != wanted.row:
            if other.ticket < ticket:
                if other.limit < conflict.other_end + SHORT_OF_GATE and not other.leaves:
                    return True
            elif other.stopping > max(conflict.other_start, wanted.position + conflict.lag):
                return True
        number = other.next
    return False


@inlined
def _has_gap(
    index: Occupancy, conflict: Conflict, wanted: Holder, motion: Motion, driver: Driver, top_speed: f32
) -> bool:
    """Whether those with priority will have passed when this vehicle comes, or come only after it has passed."""
    use, accel = index.zones[conflict.zone], MEAN_ACCEL * driver.accel
    out_of_the_way = min(conflict.end, conflict.other_start - conflict.lag)
    gone = time_to(out_of_the_way - wanted.position, motion.speed, accel, top_speed)
    if use.due + conflict.other_start / use.speed < gone + SAFETY_GAP:
        return False
    there = time_to(conflict.start - wanted.position, motion.speed, accel, top_speed)
    passed, number = min(conflict.other_end, conflict.start - conflict.lead), use.holder
    while number != NONE:
        other = index.holders[number]
        if passed - other.position > other.speed * (there + HALF):
            return False
        number = other.next
    return True


@inlined
def _grant(
    index: Occupancy,
    roads: Roads,
    crossings: Crossings,
    row: int,
    way: Way,
    count: int,
    motion: Motion,
    driver: Driver,
    ticket: int,
    interval: f32,
) -> None:
    order, first = index.orders[row], index.holder_count
    order.first_grant, order.grants, order.refused = first, count, False
    gate, last_gate = index.holders[first + count], index.holders[first + way.stretches].stretch
    to_gate = roads.stretches[gate.stretch].start - gate.position
    for number in range(first, first + count):
        index.holders[number].ticket = ticket
        post_holder(index, roads, crossings, motion, driver, to_gate, interval)
    index.holder_count += 1
    index.next_ticket += 1
    join_queue(index.bays[gate.stretch], row, motion.space, INBOUND + ticket)
    index.bays[gate.stretch].inbound += motion.space
    if count < way.stretches:
        order.reserved = last_gate
        index.bays[last_gate].load += motion.space
