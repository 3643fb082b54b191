"""Vehicles enter the network when their time has come and there is room."""

import math

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, Commands, Time, Write, f32, f64, i32, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.changing import LEAST_GAP, can_follow, is_promised, may_cut_in
from systems.traffic.driving.idm import FAR, HALF, ONE, TWO, ZERO, interval_of
from systems.traffic.driving.junctions.rings import is_kept_for_ring
from systems.traffic.driving.occupancy import (
    Census,
    ReportedCar,
    RoadIndex,
    join_queue,
    keep_behind,
    place_at,
    rear_at,
    spare_room,
)
from systems.traffic.driving.paths import Choices, arrival_on, has_room_for, stand
from systems.traffic.elements import LanePlan, RoadEntry, Route, Tally, VehicleCounts
from systems.traffic.network.bodies import Pose
from systems.traffic.network.tables import NONE, STOP_SHORT, STOPS, RoadTables

FASTEST = -1.0
# The row of one who enters in this round. It is not `NONE`, or somebody behind would be let through their bay.
NEWCOMER = -2


class ScheduledTrip(ecs.Record):
    entry: RoadEntry
    first_choice: i32
    end_choice: i32
    first_road: i32
    end_road: i32
    """Its part of `RoadTables.choices`, and of `TripSchedule.roads`."""


class TripQueue(ecs.Record):
    """The trips from one road that are still to come, in order of time."""

    next: i32
    end: i32


class TripSchedule(ecs.Resource):
    trips: Column[ScheduledTrip]
    queues: Column[TripQueue]
    roads: NDArray[np.int32]


class EnteringCar(ecs.Resource):
    """Where a new vehicle is put together."""

    car: ReportedCar = ReportedCar()
    pose: Pose = Pose()


@compiled
def admit_trips(
    timetable: Write[TripSchedule],
    new: Write[EnteringCar],
    census: Write[Census],
    index: Write[RoadIndex],
    tally: Write[Tally],
    counts: Write[VehicleCounts],
    roads: RoadTables,
    time: Time,
    commands: Commands,
) -> None:
    """Those who enter are in their places at the end of this interval."""
    interval, car = interval_of(roads, time), new.car
    for queue in timetable.queues:
        while queue.next < queue.end and timetable.trips[queue.next].entry.time <= time.elapsed + interval + 1e-6:
            trip = timetable.trips[queue.next]
            plan = roads.choices[trip.first_choice : trip.end_choice]
            if not try_to_enter(census, index, roads, trip.entry, plan, new, 0.0, interval):
                break
            route = timetable.roads[trip.first_road : trip.end_road]
            commands.spawn(
                trip.entry.vehicle, car.driver, car.motion, car.gate, car.body, new.pose, Route(route), LanePlan(plan)
            )
            tally.entered[trip.entry.vehicle.id] = max(time.elapsed + interval, trip.entry.time)
            counts.departed += 1
            queue.next += 1


@compiled
def try_to_enter(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    entry: RoadEntry,
    plan: Choices,
    new: EnteringCar,
    distance: f64,
    interval: f32,
) -> bool:
    """If a lane has room, keep that room and put the vehicle together. It has driven this `distance` before."""
    best, best_merit, best_speed = i64(NONE), -np.inf, ZERO
    for lane in range(entry.first_lane, entry.last_lane + 1):
        bay, front = spot_on(roads, entry, plan, lane)
        if bay == NONE:
            continue
        use = index.tracks[lane]
        ahead = place_at(census, use, front)
        rear, speed_ahead = rear_at(census, use, ahead)
        speed = _entry_speed(roads, entry, plan, bay, front, rear - front, speed_ahead, interval)
        # A lane that will only just do is taken when the better ones have no room.
        merit = spare_room(index, roads, bay, entry.driver) - FAR * abs(plan[entry.leg + roads.tracks[lane].lane].shift)
        if speed < ZERO or is_promised(index, roads, bay, entry.driver) or merit <= best_merit:
            continue
        if is_kept_for_ring(census, index, bay, i64(NEWCOMER)):
            continue
        behind = ahead - 1 if ahead > use.first else NONE
        if may_cut_in(census, index, roads, bay, behind, front - entry.vehicle.length, speed, HALF, interval):
            best, best_merit, best_speed = lane, merit, speed
    if best == NONE:
        return False
    car, use, (bay, front) = new.car, index.tracks[best], spot_on(roads, entry, plan, best)
    car.motion.track, car.motion.offset, car.motion.speed = best, front, best_speed
    car.motion.leg, car.motion.seed, car.motion.distance, car.driver = entry.leg, entry.seed, distance, entry.driver
    car.body.length, car.body.space = entry.vehicle.length, entry.vehicle.length + entry.driver.min_gap
    stand(roads, car, plan, new.pose)
    use.entered = True
    join_queue(index.bays[bay], NEWCOMER, car.body.space, car.gate.to_start, False)
    behind = place_at(census, use, front) - 1
    if behind >= use.first:
        follower = census.occupants[behind]
        keep_behind(census.instructions[follower.row], front - car.body.length - follower.front, best_speed)
    return True


@compiled
def spot_on(roads: RoadTables, entry: RoadEntry, plan: Choices, lane: int) -> tuple[int, f32]:
    """The bay and the offset nearest to those asked for at which a vehicle is in nobody's way, or `NONE`."""
    track, driver = roads.tracks[lane], entry.driver
    choice = plan[entry.leg + track.lane]
    is_free_to_choose = entry.first_lane < entry.last_lane
    found, front = NONE, ZERO
    if not track.allow & driver.class_bit or (is_free_to_choose and not choice.will_do):
        return found, front
    wanted = entry.position if entry.position >= ZERO else track.length + entry.position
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
    roads: RoadTables, entry: RoadEntry, plan: Choices, bay: int, front: f32, gap: f32, speed_ahead: f32, interval: f32
) -> f32:
    """Negative if it cannot enter yet. Nobody enters too fast to stop before the first junction or stop."""
    driver, stretch = entry.driver, roads.stretches[bay]
    later_gap = gap + speed_ahead * interval
    if gap < LEAST_GAP or later_gap < driver.min_gap:
        return -ONE
    limit = min(driver.max_speed, roads.tracks[stretch.track].speed * driver.speed_factor)
    speed = limit if entry.speed == FASTEST else entry.speed
    lane, line = roads.tracks[stretch.track], stretch.start - f32(STOP_SHORT)
    if plan[entry.leg + lane.lane].link == STOPS:
        line = max(min(line, arrival_on(lane, driver)), front)
    speed = min(speed, f32(math.sqrt(TWO * driver.decel * (line - front) + f32(1e-3))))
    # Whoever may choose joins at the pace of the traffic ahead, or waits until they can.
    slowest = min(speed, speed_ahead) if entry.speed == FASTEST else speed
    while speed > ZERO and not can_follow(driver, speed, later_gap, speed_ahead, HALF, interval):
        if speed == slowest:
            return -ONE
        speed = max(speed - ONE, slowest)
    return speed
