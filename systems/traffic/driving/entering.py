"""Vehicles enter the network when their time has come and there is room, and are counted in and out."""

import math

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, Commands, Entity, Lookup, f32, f64, i32, i64, u32
from systems.jit import compiled, inlined
from systems.traffic.driving.changing import LEAST_GAP, can_follow, may_cut_in
from systems.traffic.driving.idm import FAR, HALF, ONE, TWO, ZERO
from systems.traffic.driving.occupancy import Occupancy, join_queue, keep_behind, place_at, rear_at, spare_room
from systems.traffic.driving.paths import has_room_for, stand
from systems.traffic.elements import Driver, Holds, Motion, Pose, Vehicle
from systems.traffic.network.tables import NONE, STOP_SHORT, Roads

FASTEST = -1.0
# The row of one who enters in this round. It is not `NONE`, or somebody behind would be let through their bay.
NEWCOMER = -2


class Departure(ecs.Record):
    time: f64
    vehicle: Vehicle
    driver: Driver
    whim: u32
    leg: i32
    first_lane: i32
    last_lane: i32
    position: f32
    speed: f32


class Queue(ecs.Record):
    """The departures from one road that are still to come, in order of time."""

    next: i32
    end: i32


class Departures(ecs.Resource):
    departures: Column[Departure]
    queues: Column[Queue]
    motion: Motion
    pose: Pose
    """Where a new vehicle is put together."""


class Tally(ecs.Resource):
    entered: NDArray[np.float64]
    arrived: NDArray[np.float64]
    driven: NDArray[np.float64]
    """By vehicle, and NaN until it has entered or arrived."""
    updates: i64 = 0


@compiled
def admit(
    plan: Departures,
    tally: Tally,
    index: Occupancy,
    roads: Roads,
    motions: Column[Motion],
    entities: Column[Entity],
    drivers: Lookup[Driver],
    commands: Commands,
    now: f64,
    interval: f32,
) -> None:
    """Those who enter are in their places at the end of this interval."""
    for queue in plan.queues:
        while queue.next < queue.end and plan.departures[queue.next].time <= now + interval + 1e-6:
            departure = plan.departures[queue.next]
            driver, best, best_merit, best_speed = departure.driver, NONE, -np.inf, ZERO
            for lane in range(departure.first_lane, departure.last_lane + 1):
                bay, front = _spot(roads, departure, lane)
                if bay == NONE:
                    continue
                use = index.tracks[lane]
                ahead = place_at(index, use, front)
                rear, speed_ahead = rear_at(index, use, ahead)
                speed = _entry_speed(roads, departure, bay, front, rear - front, speed_ahead, interval)
                room, behind = spare_room(index, roads, bay, driver), ahead - 1 if ahead > use.first else NONE
                is_promised = index.bays[bay].inbound > ZERO and room < f32(STOP_SHORT)
                # A lane that will only just do is taken when the better ones have no room.
                merit = room - FAR * abs(roads.choices[departure.leg + roads.tracks[lane].lane].shift)
                if speed < ZERO or is_promised or merit <= best_merit:
                    continue
                tail = front - departure.vehicle.length
                if may_cut_in(index, roads, motions, entities, drivers, bay, behind, tail, speed, HALF, interval):
                    best, best_merit, best_speed = lane, merit, speed
            if best == NONE:
                break
            _put_on(plan, index, roads, departure, best, best_speed)
            commands.spawn(departure.vehicle, driver, plan.motion, plan.pose, Holds)
            tally.entered[departure.vehicle.id] = max(now + interval, departure.time)
            queue.next += 1


@compiled
def _spot(roads: Roads, departure: Departure, lane: int) -> tuple[int, f32]:
    """The bay and the offset nearest to those asked for at which a vehicle is in nobody's way, or `NONE`."""
    track, driver = roads.tracks[lane], departure.driver
    choice = roads.choices[departure.leg + track.lane]
    is_free_to_choose = departure.first_lane < departure.last_lane
    found, front = NONE, ZERO
    if not track.allow & driver.class_bit or (is_free_to_choose and not choice.will_do):
        return found, front
    wanted = departure.position if departure.position >= ZERO else track.length + departure.position
    for bay in range(track.first_stretch, track.last_stretch + 1):
        stretch = roads.stretches[bay]
        first = max(stretch.bay_start, driver.size_length)
        last = (min(stretch.start, track.change_until) if choice.link == NONE else stretch.start) - f32(STOP_SHORT)
        nearest = min(max(wanted, first), last)
        if (
            has_room_for(stretch, driver)
            and first <= last
            and (found == NONE or abs(nearest - wanted) < abs(front - wanted))
        ):
            found, front = bay, nearest
    return found, front


@inlined
def _entry_speed(
    roads: Roads, departure: Departure, bay: int, front: f32, gap: f32, speed_ahead: f32, interval: f32
) -> f32:
    """Negative if it cannot enter yet. Nobody enters too fast to stop before the first junction."""
    driver, stretch = departure.driver, roads.stretches[bay]
    later_gap = gap + speed_ahead * interval
    if gap < LEAST_GAP or later_gap < driver.min_gap:
        return -ONE
    limit = min(driver.max_speed, roads.tracks[stretch.track].speed * driver.speed_factor)
    speed = limit if departure.speed == FASTEST else departure.speed
    speed = min(speed, f32(math.sqrt(TWO * driver.decel * (stretch.start - front - f32(STOP_SHORT)) + f32(1e-3))))
    # Whoever may choose joins at the pace of the traffic ahead, or waits until they can.
    slowest = min(speed, speed_ahead) if departure.speed == FASTEST else speed
    while speed > ZERO and not can_follow(driver, speed, later_gap, speed_ahead, HALF, interval):
        if speed == slowest:
            return -ONE
        speed = max(speed - ONE, slowest)
    return speed


@inlined
def _put_on(plan: Departures, index: Occupancy, roads: Roads, departure: Departure, lane: int, speed: f32) -> None:
    motion, use = plan.motion, index.tracks[lane]
    bay, front = _spot(roads, departure, lane)
    motion.track, motion.offset, motion.speed, motion.leg = lane, front, speed, departure.leg
    motion.whim, motion.length = departure.whim, departure.vehicle.length
    motion.space = motion.length + departure.driver.min_gap
    stand(roads, motion, departure.driver, plan.pose)
    use.entered = True
    join_queue(index.bays[bay], NEWCOMER, motion.space, motion.to_gate)
    behind = place_at(index, use, front) - 1
    if behind >= use.first:
        follower = index.occupants[behind]
        keep_behind(index.orders[follower.row], front - motion.length - follower.front, speed)
