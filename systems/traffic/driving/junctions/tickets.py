"""The order in which those who have been let through pass the places at which their ways meet."""

from ecs import f32, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.occupancy import (
    LONGEST_WAY,
    Census,
    Holder,
    Holders,
    ReportedCar,
    RoadIndex,
    holder_at,
)
from systems.traffic.elements import Driver
from systems.traffic.network.tables import (
    NONE,
    STOP_SHORT,
    Conflict,
    RoadTables,
)

# A vehicle is counted on to come this near its gate. It is less than a bay's margin, whatever the rounding.
SHORT_OF_GATE = f32(0.95 * STOP_SHORT)
LAST_TICKET = 2**62


@inlined
def goes_first(other: Holder, conflict: Conflict, position: f32, ticket: int) -> bool:
    """Whether a vehicle has yet to let another by. Two from one lane keep their order, whatever their tickets."""
    is_first = other.position > position if conflict.diverges else other.ticket < ticket
    return is_first and other.position < conflict.other_end and position < conflict.end


@inlined
def blocker_of(census: Census, index: RoadIndex, conflict: Conflict, position: f32, row: int, ticket: int) -> int:
    """The row of one who comes first and has no leave to get out of the way, or comes later and could not stop."""
    number = index.zones[conflict.zone].holder
    while number != NONE:
        other = holder_at(census, number)
        if other.position < conflict.other_end and number // LONGEST_WAY != row:
            if other.ticket < ticket:
                if other.limit < conflict.other_end + SHORT_OF_GATE and not other.leaves:
                    return number // LONGEST_WAY
            elif other.stopping > max(conflict.other_start, position + conflict.lag):
                return number // LONGEST_WAY
        number = other.next
    return NONE


@inlined
def is_caught_inside(roads: RoadTables, car: ReportedCar, holders: Holders) -> bool:
    """Whether a vehicle's gate keeps it in the last stretch that it holds."""
    if car.hold_count == 0 or car.patience.reserved != NONE:
        return False
    last = holders.items[car.hold_count - 1]
    return last.limit < roads.zones[last.stretch * roads.sizes + car.driver.size].end + SHORT_OF_GATE


@compiled
def may_keep_ticket(census: Census, index: RoadIndex, roads: RoadTables, row: int, stretches: int) -> bool:
    """Not if somebody ahead has a later one. Others would then wait for a vehicle that is waiting behind them."""
    car, holders, is_overtaken = census.cars[row], census.holders[row].items, False
    ticket = holders[car.hold_count - 1].ticket
    for number in range(car.hold_count, car.hold_count + stretches):
        is_overtaken |= has_later_in_line(census, index, roads, i64(holders[number].stretch), car.driver, ticket)
    return not is_overtaken


@compiled
def has_later_in_line(
    census: Census, index: RoadIndex, roads: RoadTables, stretch: int, driver: Driver, ticket: int
) -> bool:
    """Whether a later ticket holds a stretch, or one that parts from it."""
    found, zone = False, roads.zones[stretch * roads.sizes + driver.size]
    for size in range(roads.sizes):
        found |= _has_later_holder(census, index, stretch * roads.sizes + size, ticket)
    for entry in range(zone.first_conflict, zone.last_conflict):
        conflict = roads.conflicts[entry]
        found |= conflict.diverges and _has_later_holder(census, index, i64(conflict.zone), ticket)
    return found


@compiled
def is_awaited(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    stretch: int,
    driver: Driver,
    position: f32,
    ticket: int,
    merging: bool,
) -> bool:
    """Whether another stream counts on a vehicle's leaving a stretch. `merging` says if those that join it count."""
    zone, found = roads.zones[stretch * roads.sizes + driver.size], False
    for entry in range(zone.first_conflict, zone.last_conflict):
        conflict = roads.conflicts[entry]
        counts = not conflict.diverges and (merging or not conflict.merges) and position < conflict.end
        found |= counts and _has_later_holder(census, index, i64(conflict.zone), ticket)
    return found


@compiled
def _has_later_holder(census: Census, index: RoadIndex, zone: int, ticket: int) -> bool:
    holder = index.zones[zone].holder
    while holder != NONE and holder_at(census, holder).ticket <= ticket:
        holder = holder_at(census, holder).next
    return holder != NONE
