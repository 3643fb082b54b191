"""Who is let through a junction, and in which order.

A vehicle is given all the stretches up to the next bay with room for it, at once, under one ticket. Where two
holders conflict, the later ticket waits. So safety never rests on a judgement of gaps, and the earliest ticket
can always move. Lights, priority and people decide only when a ticket is given.
"""

import numpy as np
from numba import prange

from ecs import Lookup, Time, Write, f32, f64, i64, u32
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import (
    ONE,
    STANDING,
    TWO,
    ZERO,
    asking_distance,
    horizon,
    interval_of,
)
from systems.traffic.driving.junctions.gaps import announce, has_gap, will_have_passed
from systems.traffic.driving.junctions.rings import may_force
from systems.traffic.driving.junctions.tickets import (
    blocker_of,
    has_later_in_line,
    is_awaited,
    is_caught_inside,
    may_keep_ticket,
)
from systems.traffic.driving.junctions.ways import OPEN, PATIENCE, RED_LIGHT, Way, find_way, lacks_room
from systems.traffic.driving.occupancy import (
    LONGEST_WAY,
    Census,
    Holders,
    ReportedCar,
    RoadIndex,
    describe_holder,
    expect_holder,
    post_holder,
)
from systems.traffic.elements import LanePlan
from systems.traffic.network.crossings import DRIVERS_PATIENCE, Crossings, give_drivers_a_turn, is_taken
from systems.traffic.network.districts import MOST_DISTRICTS, Districts
from systems.traffic.network.lights import Lights, stays_green, stays_open
from systems.traffic.network.tables import (
    NONE,
    RoadTables,
)

# Someone refused for this long takes a gap that makes others brake in comfort.
GAP_PATIENCE = f32(90)
# Drivers are answered this many times as far out as they must be, so that they need not ease off first.
EARLY = f32(1.5)
# A gap further than this from the gate cannot be judged yet. There the tickets alone decide.
FURTHEST_GAP = f32(25)


def let_through(
    census: Write[Census],
    index: Write[RoadIndex],
    crossings: Write[Crossings],
    plans: Lookup[LanePlan],
    districts: Districts,
    roads: RoadTables,
    lights: Lights,
    time: Time,
) -> None:
    """Each district answers those at its own gates. It writes nothing that another reads."""
    now, interval = time.elapsed, interval_of(roads, time)
    for district in prange(len(index.next_ticket)):
        _answer(census, index, crossings, plans, districts, roads, lights, i64(district), now, interval)


@compiled
def _answer(
    census: Census,
    index: RoadIndex,
    crossings: Crossings,
    plans: Lookup[LanePlan],
    districts: Districts,
    roads: RoadTables,
    lights: Lights,
    district: int,
    now: f64,
    interval: f32,
) -> None:
    """Answer the first of each bay: the impatient, then those with priority, then those who must yield to them."""
    first, end = districts.first_gate[district], districts.first_gate[district + 1]
    askers, count, impatient, next_ticket = np.empty(i64(end - first), np.int32), 0, 0, index.next_ticket[district]
    for gate in range(first, end):
        bay = index.bays[u32(districts.gates[u32(gate)])]
        if bay.asks and census.instructions[u32(bay.first)].lane == NONE:
            car = census.cars[u32(bay.first)]
            if car.gate.signal != NONE and not _may_pass_light(lights, car, interval):
                continue
            askers[count] = bay.first
            if car.patience.refused > PATIENCE:
                askers[count], askers[impatient] = askers[impatient], bay.first
                impatient += 1
            count += 1
    for is_last_round in (False, True):
        waiting, count = count, 0
        for number in range(waiting):
            row = i64(askers[number])
            car, told = census.cars[u32(row)], census.instructions[u32(row)]
            is_locked = may_force(census, index, roads, row)
            if not is_locked and _still_lacks_room(index, roads, car):
                told.refused, told.full_bay = True, car.patience.full_bay
                continue
            way = find_way(census, index, roads, lights, row, plans[car.entity], is_locked, interval)
            is_due = _is_due(index, roads, car, interval)
            told.refused, told.full_bay = is_due and way.verdict != RED_LIGHT, way.full_bay
            if way.verdict != OPEN:
                continue
            yields = way.yields and car.patience.refused <= GAP_PATIENCE
            if not is_due or (yields and not is_last_round):
                if (
                    not is_due
                    or car.motion.speed > ONE
                    or not _may_wait_for_itself(roads, car, census.holders[u32(row)])
                ):
                    announce(index, roads, way.stretches, car, census.holders[u32(row)], interval)
                askers[count] = row
                count += is_due
                continue
            # One who is caught inside a junction keeps their ticket if others wait on it, or block a new one.
            holders, ticket, kept = census.holders[u32(row)], next_ticket, next_ticket
            if is_caught_inside(roads, car, holders) and may_keep_ticket(census, index, roads, row, way.stretches):
                kept = holders.items[car.hold_count - 1].ticket
                ticket = kept if _holds_up_others(census, index, roads, row) else ticket
            while True:
                passable = _count_passable(
                    census, index, roads, crossings, plans, lights, row, way, ticket, yields, now, interval
                )
                if ticket == kept or not told.is_blocked:
                    break
                ticket = kept
            if passable == way.stretches or 0 < way.waiting_point <= passable:
                granted = way.stretches if passable == way.stretches else way.waiting_point
                _grant(census, index, roads, crossings, row, way, granted, ticket, interval)
                next_ticket += MOST_DISTRICTS
    index.next_ticket[district] = next_ticket


@inlined
def _may_pass_light(lights: Lights, car: ReportedCar, interval: f32) -> bool:
    if car.patience.refused > ZERO:
        return stays_open(lights, car.gate.signal, car.gate.link, interval)
    return stays_green(lights, car.gate.signal, car.gate.link, interval)


@inlined
def _still_lacks_room(index: RoadIndex, roads: RoadTables, car: ReportedCar) -> bool:
    """Most who ask in a jam stand at their line for the same reason as before, and need no way found."""
    bay, is_at_line = i64(car.patience.full_bay), (car.motion.speed == ZERO) & (car.gate.to_stop < ONE)
    was_full = bay != NONE and not car.patience.is_blocked
    return is_at_line and was_full and car.hold_count == 0 and lacks_room(index, roads, bay, car.driver, ZERO)


@inlined
def _is_due(index: RoadIndex, roads: RoadTables, car: ReportedCar, interval: f32) -> bool:
    """A driver is answered late, but sooner in a full bay, since those behind wait for the room."""
    if car.gate.to_start <= EARLY * asking_distance(car.driver, car.motion.speed, interval):
        return True
    is_full = lacks_room(index, roads, i64(car.gate.stretch), car.driver, ZERO)
    return is_full and car.gate.to_start <= TWO * horizon(car.driver, car.motion.speed, interval)


@inlined
def _may_wait_for_itself(roads: RoadTables, car: ReportedCar, holders: Holders) -> bool:
    """One who waits for a gap keeps their priority over others, unless all might then wait for each other."""
    return roads.stretches[holders.items[car.hold_count].stretch].yields_in_a_circle


@compiled
def _holds_up_others(census: Census, index: RoadIndex, roads: RoadTables, row: int) -> bool:
    car, holders, found = census.cars[row], census.holders[row].items, False
    for number in range(car.hold_count):
        hold = holders[number]
        # The stretches of an earlier ticket may be in a district that another thread is writing to.
        if hold.ticket == holders[car.hold_count - 1].ticket:
            found |= is_awaited(census, index, roads, i64(hold.stretch), car.driver, hold.position, hold.ticket, True)
            found |= has_later_in_line(census, index, roads, i64(hold.stretch), car.driver, hold.ticket)
    return found


@compiled
def _count_passable(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    crossings: Crossings,
    plans: Lookup[LanePlan],
    lights: Lights,
    row: int,
    way: Way,
    ticket: int,
    yields: bool,
    now: f64,
    interval: f32,
) -> int:
    """How many of a way's stretches can be had. None, if somebody stands in any with no leave to move on."""
    car, told, passable = census.cars[row], census.instructions[row], way.stretches
    for number in range(way.stretches):
        wanted = census.holders[row].items[car.hold_count + number]
        zone = roads.zones[wanted.stretch * roads.sizes + car.driver.size]
        stretch = roads.stretches[wanted.stretch]
        is_in_sight = stretch.start - wanted.position - car.gate.to_start < FURTHEST_GAP
        gives_way = yields and wanted.yields and is_in_sight and number < passable
        if gives_way and not has_gap(census, index, roads, plans, lights, stretch, wanted.position, car, interval):
            passable, gives_way = number, False
        for entry in range(zone.first_conflict, zone.last_conflict):
            conflict = roads.conflicts[entry]
            blocker = blocker_of(census, index, conflict, wanted.position, row, ticket)
            if blocker != NONE:
                if census.cars[blocker].motion.speed < STANDING:
                    told.full_bay, told.is_blocked = census.cars[blocker].gate.stretch, True
                return 0
            if gives_way and conflict.yields and not will_have_passed(census, index, roads, conflict, wanted, car):
                passable, gives_way = number, False
        for entry in range(zone.first_crossing, zone.last_crossing):
            state = crossings.states[roads.footways[entry].crossing]
            if car.patience.refused > DRIVERS_PATIENCE:
                give_drivers_a_turn(state, now)
            if is_taken(state, now):
                passable = min(passable, number)
    return passable


@inlined
def _grant(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    crossings: Crossings,
    row: int,
    way: Way,
    count: int,
    ticket: int,
    interval: f32,
) -> None:
    car, told, wanted = census.cars[row], census.instructions[row], census.holders[row].items
    told.grants, told.refused, told.is_blocked = count, False, False
    gate, last_gate = wanted[car.hold_count + count], wanted[car.hold_count + way.stretches].stretch
    for number in range(car.hold_count, car.hold_count + count):
        wanted[number].ticket = ticket
        describe_holder(wanted[number], car, roads.stretches[gate.stretch].start - gate.position, interval)
        post_holder(index, roads, crossings, wanted[number], row * LONGEST_WAY + number, car.driver.size)
        expect_holder(index, roads, wanted[number], car, interval)
    bay = index.bays[gate.stretch]
    bay.granted, bay.inbound, bay.is_queued = bay.granted + car.body.space, bay.inbound + car.body.space, True
    if count < way.stretches:
        told.reserved = last_gate
        index.bays[last_gate].granted += car.body.space
