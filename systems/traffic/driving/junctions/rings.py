"""Rings of queues, in which the first of each waits for room in the next.

Whatever room opens in a ring is kept for those who are in it, so that it cannot fill up from outside. If there is none,
all move up together, through the junctions between them, and close up until everybody is out of those again.
"""

from ecs import f32, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import ONE
from systems.traffic.driving.junctions.tickets import goes_first
from systems.traffic.driving.occupancy import LONGEST_WAY, Census, OwnCar, RoadIndex, holder_at, is_overfull
from systems.traffic.driving.paths import following
from systems.traffic.network.tables import NONE, RoadTables

# Queues that have waited on each other for this long, in a ring of up to this many, are locked.
RING_SECONDS, LONGEST_RING = f32(5), 256
# A bay that is overfull already is left to drain for this long, and room that is only reserved is kept for as long.
DRAINING_SECONDS = f32(45)
# A ring that keeps turning lets one in from outside who has waited this long.
OUTSIDERS_PATIENCE = f32(90)
# A vehicle that holds up another is no further ahead of it than this.
FURTHEST_BLOCKER = f32(20)


@compiled
def is_kept_for_ring(census: Census, index: RoadIndex, bay: int, row: int) -> bool:
    """Whether a bay is in a ring, and the vehicle in this row is not."""
    if row >= 0 and census.cars[row].patience.refused > OUTSIDERS_PATIENCE:
        return False
    awaited = bay
    for _ in range(LONGEST_RING):
        head = index.bays[awaited].first
        if head < 0 or head == row:
            return False
        # One who waits to change lanes is first in the bay that it waits for.
        if census.cars[head].patience.full_bay in (NONE, awaited):
            return False
        awaited = census.cars[head].patience.full_bay
        if awaited == bay:
            return True
    return False


@inlined
def may_force(census: Census, index: RoadIndex, roads: RoadTables, row: int) -> bool:
    """Whether to enter a full bay, since the queue there is, in the end, waiting for this vehicle."""
    head, bay = census.cars[row], i64(census.cars[row].patience.full_bay)
    # One who has only just come to the head of a queue has stood long too, and would follow the last into the bay.
    waited = min(head.motion.stood, head.patience.refused)
    if bay == NONE or head.patience.is_blocked or (waited < DRAINING_SECONDS and is_overfull(index, roads, bay, head)):
        return False
    if index.bays[bay].first == NONE and head.motion.stood > DRAINING_SECONDS:
        return True  # The room is only reserved, perhaps by one who cannot get past this vehicle.
    for _ in range(LONGEST_RING):
        if head.patience.full_bay == NONE or head.motion.stood <= RING_SECONDS:
            return False
        awaited = index.bays[head.patience.full_bay].first
        if awaited == row or awaited < 0:
            return awaited == row
        head = census.cars[awaited]
    return False


@compiled
def blocker_ahead(census: Census, index: RoadIndex, roads: RoadTables, car: OwnCar, row: int) -> int:
    """The row of whoever keeps a vehicle from reaching its gate, from across its way or on it; or `NONE`."""
    motion, driver = car.motion, car.driver
    for number in range(len(car.holds)):
        hold = car.holds[number]
        zone, position = roads.zones[hold.stretch * roads.sizes + driver.size], f32(motion.distance - hold.origin)
        for entry in range(zone.first_conflict, zone.last_conflict):
            conflict = roads.conflicts[entry]
            holder = index.zones[conflict.zone].holder
            while holder != NONE:
                other = holder_at(census, holder)
                is_near = max(conflict.start, other.position + conflict.lead) - position < driver.min_gap + ONE
                if is_near and holder // LONGEST_WAY != row and goes_first(other, conflict, position, hold.ticket):
                    return i64(holder // LONGEST_WAY)
                holder = other.next
    track, leg, start, place = (
        i64(motion.track),
        i64(motion.leg),
        -motion.offset,
        i64(census.instructions[row].place + 1),
    )
    while track >= 0 and start < FURTHEST_BLOCKER:
        use = index.tracks[track]
        if place < use.first + use.count:
            ahead = census.occupants[place]
            return i64(ahead.row if start + ahead.rear < FURTHEST_BLOCKER else NONE)
        if use.tail_row not in (NONE, row):
            return i64(use.tail_row if start + use.tail < FURTHEST_BLOCKER else NONE)
        start += roads.tracks[track].length
        track, leg = following(roads, roads.tracks[track], leg, car, car.plan)
        place = i64(index.tracks[max(track, 0)].first)
    return NONE
