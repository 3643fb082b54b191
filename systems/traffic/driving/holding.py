"""A vehicle's own holds: taking them, dropping them, and handing them back."""

from ecs import f32, f64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import STANDING, TWO, ZERO, braking_distance
from systems.traffic.driving.occupancy import Occupancy, Order
from systems.traffic.driving.paths import face_gate, has_room_for
from systems.traffic.elements import Driver, Hold, Holds, Motion
from systems.traffic.network.lights import Lights, stays_green, stays_open
from systems.traffic.network.tables import ENTRANCE, NONE, Roads

# Someone who has stood this long without using a ticket hands it back, so that it holds nobody else up.
IDLE_SECONDS = f32(3)


@compiled
def take_grant(index: Occupancy, roads: Roads, motion: Motion, holds: Holds, driver: Driver, order: Order) -> None:
    for number in range(order.first_grant, order.first_grant + order.grants):
        grant = index.holders[number]
        holds.items[motion.holds] = Hold(grant.ticket, motion.distance - grant.position, grant.stretch, grant.leg)
        motion.holds += 1
    gate = index.holders[order.first_grant + order.grants]
    face_gate(roads, motion, driver, gate.stretch, gate.leg, motion.distance - gate.position)
    motion.reserved, motion.idle = order.reserved, ZERO


@compiled
def review_holds(
    index: Occupancy, roads: Roads, lights: Lights, motion: Motion, holds: Holds, driver: Driver, interval: f32
) -> None:
    """Drop the holds that are behind, and hand back those before which it will stop."""
    passed = 0
    while passed < motion.holds:
        hold = holds.items[passed]
        if motion.distance - hold.origin <= roads.zones[hold.stretch * roads.sizes + driver.size].end:
            break
        passed += 1
    if passed:
        motion.holds -= passed
        for number in range(motion.holds):
            holds.items[number] = holds.items[number + passed]

    needed, first, to_first = braking_distance(driver, motion.speed), 0, ZERO
    for number in range(motion.holds):
        hold = holds.items[number]
        stretch = roads.stretches[hold.stretch]
        distance = f32(hold.origin - motion.distance) + stretch.start
        if number == 0 or hold.ticket != holds.items[number - 1].ticket:
            first, to_first = number, distance
            is_idle = motion.idle > IDLE_SECONDS and distance > ZERO and _is_at_rest_before(roads, hold, driver)
            if is_idle and not _is_followed(index, roads, hold, driver):
                return _hand_back(roads, motion, holds, driver, first)
        if (
            stretch.signal == NONE
            or distance <= needed
            or stays_green(lights, stretch.signal, stretch.link, TWO * interval)
        ):
            continue
        if to_first > needed:
            return _hand_back(roads, motion, holds, driver, first)
        is_late = not stays_open(
            lights, stretch.signal, stretch.link, interval + distance / max(motion.speed, STANDING)
        )
        is_queued = index.bays[_gate_before(roads, hold)[0]].first != NONE
        if is_late and (is_queued or not _is_in_the_way(index, roads, motion, holds, driver, number)):
            return _hand_back(roads, motion, holds, driver, number)
    return None


@inlined
def _gate_before(roads: Roads, hold: Hold) -> tuple[int, int, f64]:
    """The gate, with its leg and origin, that a vehicle faced before it was given a hold."""
    stretch = roads.stretches[hold.stretch]
    if stretch.kind != ENTRANCE:
        return hold.stretch, hold.leg, hold.origin
    lane = roads.tracks[roads.tracks[stretch.track].source]
    return lane.last_stretch, hold.leg - lane.lanes if hold.leg >= 0 else hold.leg + 1, hold.origin - lane.length


@inlined
def _is_at_rest_before(roads: Roads, hold: Hold, driver: Driver) -> bool:
    gate = roads.stretches[_gate_before(roads, hold)[0]]
    return gate.kind < ENTRANCE and has_room_for(gate, driver)


@compiled
def _hand_back(roads: Roads, motion: Motion, holds: Holds, driver: Driver, first: int) -> None:
    gate, leg, origin = _gate_before(roads, holds.items[first])
    motion.holds, motion.reserved = first, NONE
    face_gate(roads, motion, driver, gate, leg, origin)


@compiled
def _is_in_the_way(index: Occupancy, roads: Roads, motion: Motion, holds: Holds, driver: Driver, kept: int) -> bool:
    """Whether another stream counts on its leaving the first `kept` holds. To stop in them could lock both."""
    for number in range(kept):
        hold = holds.items[number]
        zone = roads.zones[hold.stretch * roads.sizes + driver.size]
        for entry in range(zone.first_conflict, zone.last_conflict):
            conflict = roads.conflicts[entry]
            is_ahead = not (conflict.merges or conflict.diverges) and motion.distance - hold.origin < conflict.end
            if is_ahead and _has_later_holder(index, conflict.zone, hold):
                return True
    return False


@inlined
def _is_followed(index: Occupancy, roads: Roads, hold: Hold, driver: Driver) -> bool:
    """Whether somebody behind has been let through too. A new ticket would put it after them."""
    is_followed, zone = False, roads.zones[hold.stretch * roads.sizes + driver.size]
    for size in range(roads.sizes):
        is_followed |= _has_later_holder(index, hold.stretch * roads.sizes + size, hold)
    for entry in range(zone.first_conflict, zone.last_conflict):
        is_followed |= roads.conflicts[entry].diverges and _has_later_holder(index, roads.conflicts[entry].zone, hold)
    return is_followed


@compiled
def _has_later_holder(index: Occupancy, zone: int, hold: Hold) -> bool:
    holder = index.zones[zone].holder
    while holder != NONE and index.holders[holder].ticket <= hold.ticket:
        holder = index.holders[holder].next
    return holder != NONE
