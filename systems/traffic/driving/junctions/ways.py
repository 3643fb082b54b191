"""The stretches that a vehicle needs next: from its gate, past any lights, to a bay with room for it."""

from typing import NamedTuple

from ecs import f32, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import (
    MEAN_ACCEL,
    STANDING,
    TWO,
    ZERO,
    time_to,
)
from systems.traffic.driving.junctions.rings import is_kept_for_ring
from systems.traffic.driving.junctions.roundabouts import is_held_up
from systems.traffic.driving.junctions.tickets import LAST_TICKET, blocker_of
from systems.traffic.driving.occupancy import (
    LONGEST_WAY,
    Car,
    Census,
    ReportedCar,
    RoadIndex,
    rear_at,
    spare_room,
)
from systems.traffic.driving.paths import has_room_for, next_leg, next_link
from systems.traffic.elements import Driver, LanePlan
from systems.traffic.network.lights import GO, STOP_FIRST, Lights, colour_of, green_together, stays_green, stays_open
from systems.traffic.network.tables import (
    LANE_END,
    NONE,
    STOP_SHORT,
    WAITING_POINT,
    RoadTables,
    Stretch,
)

# Someone refused for this long is answered first, and will wait between two lights if that is the only way past.
PATIENCE = f32(45)
# The tail of a queue is taken to leave as much room as it covers in this many seconds.
TAIL_SECONDS = f32(4)
# One who waits to turn is this near the line, even where long vehicles need the end of the lane to swing over.
AT_THE_LINE = f32(8)

OPEN, RED_LIGHT, NO_ROOM = range(3)


class Way(NamedTuple):
    """The stretches that a vehicle needs next. They are written after its holders, with the new gate last."""

    verdict: int
    stretches: int
    waiting_point: int
    """How many come before a place where it may wait inside the junction, or 0."""
    yields: bool
    full_bay: int


@compiled
def find_way(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    lights: Lights,
    row: int,
    plan: LanePlan,
    is_locked: bool,
    interval: f32,
) -> Way:
    car = census.cars[row]
    forced_bay = car.patience.full_bay if is_locked else NONE
    number, leg, position = i64(car.gate.stretch), i64(car.gate.leg), f32(car.motion.distance - car.gate.origin)
    count, waiting_point, last_light = i64(0), 0, i64(NONE)
    yields = any_yields = roads.stretches[number].kind == WAITING_POINT
    keep_clear = False
    while True:
        stretch = roads.stretches[number]
        track = roads.tracks[stretch.track]
        wanted = census.holders[row].items[car.hold_count + count]
        wanted.stretch, wanted.leg, wanted.position = number, leg, position
        is_full = car.hold_count + count >= LONGEST_WAY - 1
        if stretch.kind == WAITING_POINT:
            if count and index.bays[number].is_queued:
                return Way(NO_ROOM, 0, 0, False, i64(number))
            waiting_point = waiting_point or count
        elif count:
            is_forced = forced_bay == number and has_room_for(stretch, car.driver)
            if is_forced or _ends_way(roads, stretch, leg, car, plan, count):
                is_kept = car.patience.reserved == number or forced_bay == number
                fits = is_kept or (
                    _fits(census, index, roads, number, car.driver, keep_clear)
                    and not is_kept_for_ring(census, index, number, row)
                    and not _would_fill_roundabout(census, index, roads, number, car)
                )
                return Way(OPEN if fits else NO_ROOM, count, waiting_point, any_yields, i64(NONE if fits else number))
            if index.bays[number].is_queued:
                return Way(NO_ROOM, 0, 0, False, i64(number))
        if is_full:
            return Way(OPEN if count else NO_ROOM, count, waiting_point, any_yields, NONE)

        if stretch.kind == LANE_END:
            link = next_link(roads, track, leg, car, plan)
            number, leg, position = roads.tracks[link].first_stretch, next_leg(track, leg), position - track.length
            stretch, track = roads.stretches[number], roads.tracks[link]
            yields, must_halt = stretch.yields, stretch.stop
            if stretch.signal != NONE:
                arrival = (
                    time_to(-position, car.motion.speed, MEAN_ACCEL * car.driver.accel, track.speed) if count else ZERO
                )
                is_green = stays_green(lights, stretch.signal, stretch.link, interval)
                has_waited = last_light == NONE and car.patience.refused > ZERO and car.motion.speed < TWO
                clears = (
                    not is_green and has_waited and can_clear_on_yellow(roads, lights, stretch, -position, car, ZERO)
                )
                if not (clears or (is_green and stays_open(lights, stretch.signal, stretch.link, arrival))):
                    is_staged = count > 0 and _is_staged(roads, lights, last_light, number, car, is_green)
                    if last_light == NONE and not is_staged:
                        return Way(RED_LIGHT, 0, 0, False, NONE)
                    is_staged = is_staged and not _is_barred(census, index, roads, number, row)
                    return Way(OPEN if is_staged else NO_ROOM, count, waiting_point, any_yields, NONE)
                colour, last_light = colour_of(lights, stretch.signal, stretch.link), number
                yields, must_halt = yields and colour != GO, colour == STOP_FIRST
            if must_halt and (car.motion.speed > STANDING or car.gate.to_stop > TWO) and car.patience.refused == ZERO:
                return Way(RED_LIGHT, 0, 0, False, NONE)
            wanted.stretch, wanted.leg, wanted.position = number, leg, position
        wanted.yields = yields
        any_yields |= yields
        keep_clear |= stretch.keep_clear
        count += 1
        if number < track.last_stretch:
            number += 1
        else:
            number, position = roads.tracks[track.target].first_stretch, position - track.length


@inlined
def can_clear_on_yellow(
    roads: RoadTables, lights: Lights, entrance: Stretch, distance: f32, car: Car, lag: f32
) -> bool:
    """Whether a turn with no room to wait inside can be begun before red. The lights are of `lag` seconds ago."""
    if not entrance.clears_on_yellow or distance >= AT_THE_LINE:
        return False
    seconds = time_to(distance, car.motion.speed, MEAN_ACCEL * car.driver.accel, roads.tracks[entrance.track].speed)
    return stays_open(lights, entrance.signal, entrance.link, lag + seconds)


@inlined
def lacks_room(index: RoadIndex, roads: RoadTables, bay: int, driver: Driver, granted: f32) -> bool:
    room = spare_room(index, roads, bay, driver, granted) + roads.stretches[bay].overflow
    room += ZERO if index.bays[bay].is_stalled else roads.hoped_for_room
    return index.bays[bay].load + granted > ZERO and room < f32(STOP_SHORT)


@inlined
def _ends_way(roads: RoadTables, bay: Stretch, leg: int, car: ReportedCar, plan: LanePlan, count: int) -> bool:
    """Whether to wait in a bay if need be. One with room for a single vehicle is passed, if nothing stops it there."""
    if bay.kind != LANE_END:
        return has_room_for(bay, car.driver)
    link = next_link(roads, roads.tracks[bay.track], leg, car, plan)
    if link < 0 or not has_room_for(bay, car.driver):
        return link < 0
    entrance = roads.stretches[roads.tracks[link].first_stretch]
    is_roomy = bay.start - f32(STOP_SHORT) - car.body.space >= max(bay.bay_start, car.driver.size_length)
    # To hold the way round a small roundabout would close its next entry too soon.
    is_roomy |= roads.tracks[bay.track].is_roundabout
    return is_roomy or entrance.signal != NONE or entrance.yields or entrance.stop or count >= LONGEST_WAY // 2


@inlined
def _is_staged(roads: RoadTables, lights: Lights, first: int, second: int, car: ReportedCar, is_green: bool) -> bool:
    """Whether the only way past a light with no room before it is to wait there all the same.

    That is so if the `first` light of the way, where it has another, is never green with it, or if no green lasts
    for as long as the vehicle takes to get there. One who is inside a junction has nothing to lose.
    """
    if first == NONE:
        return roads.stretches[car.gate.stretch].kind == WAITING_POINT or (is_green and car.motion.stood > PATIENCE)
    one, other = roads.stretches[first], roads.stretches[second]
    if one.signal != other.signal or not green_together(lights, one.signal, one.link, other.link):
        return True
    return car.patience.refused > PATIENCE


@compiled
def _is_barred(census: Census, index: RoadIndex, roads: RoadTables, entrance: int, row: int) -> bool:
    """Whether somebody has to wait in the way of a connection. Two who each did so to the other would lock."""
    car, is_barred = census.cars[row], False
    for stretch in range(entrance, roads.tracks[roads.stretches[entrance].track].last_stretch + 1):
        zone = roads.zones[stretch * roads.sizes + car.driver.size]
        for entry in range(zone.first_conflict, zone.last_conflict):
            is_barred |= blocker_of(census, index, roads.conflicts[entry], ZERO, row, LAST_TICKET) != NONE
    return is_barred


@inlined
def _fits(census: Census, index: RoadIndex, roads: RoadTables, bay: int, driver: Driver, keep_clear: bool) -> bool:
    stretch, use = roads.stretches[bay], index.bays[bay]
    if lacks_room(index, roads, bay, driver, use.granted):
        return False
    if not keep_clear or bay != roads.tracks[stretch.track].first_stretch:
        return True
    # Those who have been let out at the far end may not have moved off yet.
    lane = index.tracks[stretch.track]
    rear, speed = rear_at(census, lane, i64(lane.first))
    room = rear + TAIL_SECONDS * speed + stretch.overflow - use.inbound
    return speed > TWO or room >= driver.size_length + driver.min_gap


@inlined
def _would_fill_roundabout(census: Census, index: RoadIndex, roads: RoadTables, bay: int, car: ReportedCar) -> bool:
    """Whoever enters a held-up one leaves a place free, or those in it could neither move up nor change lanes."""
    if not roads.tracks[roads.stretches[bay].track].is_roundabout or index.bays[bay].load == ZERO:
        return False
    is_outside = not roads.tracks[roads.stretches[car.gate.stretch].track].is_roundabout
    taken = index.bays[bay].granted + car.body.space
    takes_last_place = is_outside and car.hold_count == 0 and lacks_room(index, roads, bay, car.driver, taken)
    return takes_last_place and is_held_up(census, index, roads, i64(roads.stretches[bay].track))
