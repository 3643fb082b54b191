"""How a driver who must yield judges a gap, and how those with priority are seen coming."""

from ecs import Lookup, f32, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import (
    HALF,
    MEAN_ACCEL,
    ONE,
    STANDING,
    ZERO,
    horizon,
    time_to,
)
from systems.traffic.driving.junctions.roundabouts import joins_roundabout
from systems.traffic.driving.occupancy import (
    Census,
    Holder,
    Holders,
    ReportedCar,
    RoadIndex,
    holder_at,
)
from systems.traffic.driving.paths import next_link
from systems.traffic.elements import LanePlan
from systems.traffic.network.lights import Lights, stays_green
from systems.traffic.network.tables import (
    ENTRANCE,
    NONE,
    STOP_SHORT,
    Conflict,
    RoadTables,
    Stretch,
)

# Seconds between a driver's leaving a junction and the coming of one with priority.
SAFETY_GAP = f32(1.5)
# Those in a queue reach its line at least so many seconds apart.
LEAST_HEADWAY = f32(1.5)


@inlined
def announce(
    index: RoadIndex, roads: RoadTables, stretches: int, car: ReportedCar, holders: Holders, interval: f32
) -> None:
    """Those who must yield see it coming at its next junction, and at any other that is as near as it looks."""
    reach = max(horizon(car.driver, car.motion.speed, interval), car.gate.to_start + ONE)
    for number in range(car.hold_count, car.hold_count + stretches):
        wanted = holders.items[number]
        if -wanted.position > reach:
            break
        speed = roads.tracks[roads.stretches[wanted.stretch].track].speed
        due = time_to(-wanted.position, car.motion.speed, MEAN_ACCEL * car.driver.accel, speed)
        use = index.zones[wanted.stretch * roads.sizes + car.driver.size]
        use.due = min(use.due, due)


@inlined
def has_gap(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    plans: Lookup[LanePlan],
    lights: Lights,
    stretch: Stretch,
    position: f32,
    car: ReportedCar,
    interval: f32,
) -> bool:
    """Whether those with priority will have entered when this vehicle does, or come only after it has left.

    Drivers judge that by the whole junction, and not by the point at which the paths meet.
    """
    if stretch.first_superior == stretch.last_superior:
        return True
    track, speed, accel = roads.tracks[stretch.track], car.motion.speed, MEAN_ACCEL * car.driver.accel
    if car.gate.to_start > stretch.visibility + HALF * speed * interval:
        return False
    enters = time_to(stretch.start - f32(STOP_SHORT) - position, speed, accel, track.speed)
    leaves = time_to(track.length + car.body.length - position, speed, accel, track.speed)
    for entry in range(stretch.first_superior, stretch.last_superior):
        entrance = roads.superiors[entry]
        # One who waits inside the junction for a turn across the traffic comes before all who wait outside it.
        has_bay = stretch.kind == ENTRANCE and entrance < roads.tracks[roads.stretches[entrance].track].last_stretch
        line = roads.stretches[entrance + 1].start if has_bay else ZERO
        for zone in range(entrance * roads.sizes, (entrance + 1) * roads.sizes):
            if index.zones[zone].due < leaves + SAFETY_GAP:
                return False
            number = index.zones[zone].holder
            while number != NONE:
                other = holder_at(census, number)
                if other.position + other.speed * enters < line:
                    return False
                number = other.next
    # Who will stay on a roundabout cannot be told so far back.
    if not joins_roundabout(roads, track):
        for entry in range(stretch.first_superior, stretch.last_superior):
            if _is_queue_coming(census, index, roads, plans, lights, i64(roads.superiors[entry]), leaves + SAFETY_GAP):
                return False
    return True


@compiled
def _is_queue_coming(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    plans: Lookup[LanePlan],
    lights: Lights,
    entrance: int,
    seconds: f32,
) -> bool:
    """Whether anybody on the lane before a connection could be at it so soon. Only the first is announced."""
    stretch = roads.stretches[entrance]
    if stretch.signal != NONE and not stays_green(lights, stretch.signal, stretch.link, ZERO):
        return False
    link = roads.tracks[stretch.track]
    lane, use, due = roads.tracks[link.source], index.tracks[link.source], -LEAST_HEADWAY
    for place in range(use.first + use.count - 1, use.first - 1, -1):
        other = census.cars[census.occupants[place].row]
        distance, speed = lane.length - other.motion.offset, other.motion.speed
        due = max(time_to(distance, speed, MEAN_ACCEL * other.driver.accel, link.speed), due + LEAST_HEADWAY)
        if due > seconds:
            break
        is_coming = speed > STANDING and other.gate.stretch == lane.last_stretch and other.patience.full_bay == NONE
        if is_coming and next_link(roads, lane, i64(other.motion.leg), other, plans[other.entity]) == stretch.track:
            return True
    return False


@inlined
def will_have_passed(
    census: Census, index: RoadIndex, roads: RoadTables, conflict: Conflict, wanted: Holder, car: ReportedCar
) -> bool:
    """Whether those with priority will be past a crossing when this one is there, or past a merge as it sets off.

    At a roundabout a driver rolls up to the line while the other goes by.
    """
    stretch, accel = roads.stretches[wanted.stretch], MEAN_ACCEL * car.driver.accel
    place = conflict.start
    if conflict.merges:
        place = stretch.start - (ZERO if joins_roundabout(roads, roads.tracks[stretch.track]) else f32(STOP_SHORT))
    seconds = time_to(place - wanted.position, car.motion.speed, accel, roads.tracks[stretch.track].speed)
    passed, number = min(conflict.other_end, conflict.start - conflict.lead), index.zones[conflict.zone].holder
    while number != NONE:
        other = holder_at(census, number)
        if passed - other.position > other.speed * seconds:
            return False
        number = other.next
    return True
