"""One driver's decision and move. It reads the index and writes only its own vehicle, so all run in parallel."""

import math

from ecs import Commands, Entity, Row, Time, Write, f32, i64, u32
from systems.jit import compiled, inlined
from systems.traffic.driving.bends import HAIRPIN_MOUTH, gap_in_a_bend, must_wait_to_turn_back, swing_of
from systems.traffic.driving.changing import beside, best_side, side_with_a_choice
from systems.traffic.driving.idm import (
    FAR,
    HALF,
    ONE,
    STANDING,
    TWO,
    ZERO,
    acceleration,
    braking_for,
    crowding,
    horizon,
    interval_of,
    larger,
    smaller,
    travel,
)
from systems.traffic.driving.junctions.holding import review_holds, take_grant
from systems.traffic.driving.junctions.rings import blocker_ahead
from systems.traffic.driving.junctions.roundabouts import joins_roundabout
from systems.traffic.driving.junctions.tickets import goes_first
from systems.traffic.driving.junctions.ways import PATIENCE
from systems.traffic.driving.occupancy import (
    LONGEST_WAY,
    Census,
    Instruction,
    OwnCar,
    RoadIndex,
    holder_at,
    is_overfull,
    rear_at,
)
from systems.traffic.driving.paths import arrival_on, face_gate, following, place, stand
from systems.traffic.elements import (
    Driver,
    Footprint,
    GateAhead,
    Holds,
    Itinerary,
    LanePlan,
    LaneWish,
    Motion,
    Patience,
    Rank,
    TripState,
    Vehicle,
)
from systems.traffic.network.bodies import TRAIL, Pose
from systems.traffic.network.lights import Lights
from systems.traffic.network.tables import ARRIVES, NONE, STOP_SHORT, STOPS, RoadTables

# Whatever the model asks for, nobody moves nearer than this to where another was, or to a stretch not held.
CLEARANCE = f32(0.05)
SQUEEZED_GAP = f32(1)
# A driver who has stood short of their gate for this long is held up by somebody, and not just slow to start.
HELD_UP_SECONDS = f32(4)
# MOBIL is weighed at one decision in this many.
WEIGH_EVERY = 4
# This many vehicles no longer fit in the cache. Once in so many rounds, their rows are put in the order of the roads.
MANY, SORT_EVERY = 5_000, 32


@compiled
def drive(
    entity: Entity,
    motion: Write[Motion],
    gate: Write[GateAhead],
    body: Write[Footprint],
    patience: Write[Patience],
    wish: Write[LaneWish],
    holds: Write[Holds],
    rank: Write[Rank],
    pose: Write[Pose],
    itinerary: Write[Itinerary] | None,
    driver: Driver,
    plan: LanePlan,
    vehicle: Vehicle,
    row: Row,
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    lights: Lights,
    time: Time,
    commands: Commands,
) -> None:
    if row == 0 and len(census.cars) >= MANY and time.step // roads.every % SORT_EVERY == 0:
        commands.sort(Rank)
    if gate.early >= ZERO:
        commands.destroy(entity)
        return
    car = OwnCar(motion, gate, body, patience, wish, driver, holds, plan)
    told, interval = census.instructions[u32(row)], interval_of(roads, time)
    is_known, rank.place = rank.place != NONE, told.place
    rear, speed_ahead = rear_at(census, index.tracks[u32(motion.track)], told.place + 1)
    gap = rear - motion.offset
    if told.lane != NONE:
        motion.offset, motion.track, body.trail[0] = beside(roads, motion, told.lane), told.lane, NONE
        patience.full_bay = NONE
        stand(roads, car, plan, pose)
    elif told.grants:
        take_grant(census.holders[u32(row)], roads, car, told)

    squeeze = ZERO
    if motion.speed < ONE and index.bays[u32(gate.stretch)].is_pressed:
        squeeze = _squeeze(index, roads, car)
    if motion.speed == ZERO and smaller(gap + squeeze - driver.min_gap, gate.to_stop) <= CLEARANCE:
        body.moved = ZERO
    else:
        _move(census, index, roads, car, row, gap, speed_ahead, squeeze, interval)
    if body.moved > ZERO:
        body.swing = swing_of(roads, motion, body, vehicle, place(pose, motion, body, roads, ZERO))
    if itinerary is not None:
        itinerary.road = roads.tracks[u32(motion.track)].road
        if gate.early >= ZERO:
            itinerary.state = TripState.ARRIVED

    is_standing = motion.speed < STANDING
    motion.stood = motion.stood + interval if is_standing else ZERO
    if told.refused and told.lane == NONE:
        patience.full_bay, patience.is_blocked = told.full_bay, told.is_blocked
        _lose_patience(roads, car, interval if motion.speed < TWO else ZERO)
    elif motion.speed > ONE:
        patience.refused, patience.full_bay, patience.is_blocked = ZERO, NONE, False
    elif patience.is_blocked & (body.moved > ZERO):
        patience.full_bay, patience.is_blocked = NONE, False
    is_held_up = (motion.stood > HELD_UP_SECONDS) & (gate.to_stop > HALF) & (told.lane == NONE)
    # One who holds a way may hand it back at red, and will then be the first of the bay behind.
    if is_held_up and (len(holds) > 0 or index.bays[u32(gate.stretch)].first == row):
        blocker = blocker_ahead(census, index, roads, car, i64(row))
        if blocker != NONE:
            patience.full_bay, patience.is_blocked = census.cars[blocker].gate.stretch, True
        elif patience.is_blocked and not told.refused:
            patience.full_bay, patience.is_blocked = NONE, False
    had_holds = len(holds) > 0
    if had_holds:
        patience.idle = patience.idle + interval if is_standing else ZERO
        review_holds(census, index, roads, lights, car, interval)
    is_due = (u32(time.step) // u32(roads.every) + motion.seed) % WEIGH_EVERY == 0 and motion.speed > ONE
    # Little changes for one who had no wish, and has been driving along one lane.
    has_moved_on = (body.moved > ZERO) & ((wish.side != 0) | (motion.offset - body.moved <= driver.size_length + HALF))
    if is_due | has_moved_on | had_holds | (told.lane != NONE) | (not is_known):
        _form_wish(census, index, roads, car, told, is_due)


@inlined
def _squeeze(index: RoadIndex, roads: RoadTables, car: OwnCar) -> f32:
    """How much of their gap drivers give up, in a bay so full that its last vehicle is stuck in a junction."""
    may_close_up = car.body.swing == ZERO and is_overfull(index, roads, i64(car.gate.stretch), car)
    return larger(car.driver.min_gap - SQUEEZED_GAP, ZERO) if may_close_up else ZERO


@inlined
def _move(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    car: OwnCar,
    row: int,
    gap: f32,
    speed_ahead: f32,
    squeeze: f32,
    interval: f32,
) -> None:
    motion, gate, driver = car.motion, car.gate, car.driver
    track, speed, told = roads.tracks[u32(motion.track)], motion.speed, census.instructions[u32(row)]
    sight = horizon(driver, speed, interval)
    must_stop = gate.to_stop < sight - f32(STOP_SHORT) - speed * interval * HALF
    desired = smaller(driver.max_speed, track.speed * driver.speed_factor)
    top_speed = larger(desired, speed)
    reach = gate.to_start - CLEARANCE if must_stop else TWO * sight if gap > FAR * HALF else sight
    if track.length - motion.offset < reach:
        gap, speed_ahead, top_speed = _look_ahead(
            census, index, roads, car, gap, speed_ahead, top_speed, reach, interval
        )
    if (car.body.swing > ZERO) | track.turns_back:
        gap = gap_in_a_bend(census, index, roads, car, gap)
    crowded, room = crowding(driver, speed, gap + squeeze, speed_ahead), smaller(gap, gate.to_stop + f32(STOP_SHORT))
    # A line is not a vehicle: nobody keeps a headway to it. But one who has yet to change lanes comes up to it slowly.
    if must_stop and not (gate.asks or gate.halts):
        crowded = larger(crowded, crowding(driver, speed, gate.to_stop + driver.min_gap, ZERO))
    if told.gap < FAR:
        crowded, room = larger(crowded, crowding(driver, speed, told.gap, told.gap_speed)), smaller(room, told.gap)
    if told.courtesy < FAR:
        gentle = ONE + HALF * driver.decel / driver.accel
        crowded = larger(crowded, smaller(crowding(driver, speed, told.courtesy, told.courtesy_speed), gentle))
    if len(car.holds):
        crowded, room = _give_way(census, index, roads, car, row, crowded, room)

    accel = smaller(
        acceleration(driver, speed, desired, crowded), larger((top_speed - speed) / interval, -driver.decel)
    )
    if must_stop:
        accel = smaller(accel, braking_for(driver, speed, gate.to_stop, interval))
    moved, motion.speed = travel(speed, accel, interval)
    if moved > room - CLEARANCE:
        moved = larger(room - CLEARANCE, ZERO)
        motion.speed = smaller(motion.speed, moved / interval)
    _advance(roads, car, moved, interval)


@inlined
def _look_ahead(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    car: OwnCar,
    gap: f32,
    speed_ahead: f32,
    top_speed: f32,
    reach: f32,
    interval: f32,
) -> tuple[f32, f32, f32]:
    """The leader on the tracks to come, and the speed from which their limits can be met with ease."""
    track, leg = roads.tracks[u32(car.motion.track)], i64(car.motion.leg)
    start = track.length - car.motion.offset
    # Beyond this no limit could slow the vehicle yet, so with a leader in sight there is no more to learn.
    soon = car.motion.speed + car.driver.accel * interval
    unhindered = soon * soon / car.driver.decel + car.motion.speed * interval
    while (start < reach) & ((start < unhindered) | (start < gap)):
        number, leg = following(roads, track, leg, car, car.plan)
        if number < 0:
            # One who turns back at the lane's end swings over it, where somebody who arrives there would be.
            for link in range(track.first_link, track.first_link + track.links * (number == ARRIVES)):
                rear, speed = rear_at(census, index.tracks[u32(link)], i64(index.tracks[u32(link)].first))
                if rear < f32(STOP_SHORT) and speed < TWO and start + rear - ONE < gap:
                    gap, speed_ahead = start + rear - ONE, speed
            break
        track, use = roads.tracks[u32(number)], index.tracks[u32(number)]
        limit = track.speed * car.driver.speed_factor
        if limit < top_speed:
            left = larger(start - car.motion.speed * interval, ZERO)
            top_speed = smaller(top_speed, f32(math.sqrt(limit * limit + car.driver.decel * left)))
        rear, speed = rear_at(census, use, i64(use.first))
        if track.turns_back and must_wait_to_turn_back(census, index, track, car.body, use.count > 0):
            rear, speed = smaller(rear, HAIRPIN_MOUTH), ZERO
        if start + rear < gap:
            gap, speed_ahead = start + rear, speed
        start += track.length
    return gap, speed_ahead, top_speed


@inlined
def _give_way(
    census: Census, index: RoadIndex, roads: RoadTables, car: OwnCar, row: int, crowded: f32, room: f32
) -> tuple[f32, f32]:
    """For each earlier ticket in the way, either stop before the conflict or follow as if on one line."""
    motion, driver = car.motion, car.driver
    for number in range(len(car.holds)):
        hold = car.holds[number]
        zone, position = roads.zones[u32(hold.stretch * roads.sizes + driver.size)], f32(motion.distance - hold.origin)
        for entry in range(zone.first_conflict, zone.last_conflict):
            conflict = roads.conflicts[u32(entry)]
            holder = index.zones[u32(conflict.zone)].holder
            while holder != NONE:
                other, is_own = holder_at(census, holder), holder // LONGEST_WAY == row
                holder = other.next
                if goes_first(other, conflict, position, hold.ticket) and not is_own:
                    before, behind = conflict.start - position, other.position + conflict.lead - position
                    stopping = crowding(driver, motion.speed, before - HALF + driver.min_gap, ZERO)
                    crowded = larger(crowded, smaller(stopping, crowding(driver, motion.speed, behind, other.speed)))
                    room = smaller(room, larger(before, behind))
    return crowded, room


@inlined
def _advance(roads: RoadTables, car: OwnCar, moved: f32, interval: f32) -> None:
    motion, gate, body = car.motion, car.gate, car.body
    if gate.leaves:
        lane = roads.tracks[u32(roads.stretches[u32(gate.stretch)].track)]
        left = larger(f32(gate.origin - motion.distance) + arrival_on(lane, car.driver), ZERO)
        if moved >= left:
            gate.early, moved = interval * (ONE - left / larger(moved, f32(1e-6))), left
    body.moved = moved
    motion.distance += moved
    motion.offset += moved
    to_gate = f32(gate.origin - motion.distance) + roads.stretches[u32(gate.stretch)].start
    gate.to_start, gate.to_stop = to_gate, gate.to_stop - (gate.to_start - to_gate)
    while motion.offset > roads.tracks[u32(motion.track)].length:
        track = roads.tracks[u32(motion.track)]
        number, leg = following(roads, track, i64(motion.leg), car, car.plan)
        if number < 0:
            break
        for depth in range(TRAIL - 1, 0, -1):
            body.trail[depth] = body.trail[depth - 1]
        body.trail[0], motion.track, motion.leg = motion.track, number, leg
        motion.offset -= track.length
    if gate.origin <= motion.distance and motion.track == roads.stretches[u32(gate.stretch)].track:
        # Taken from the odometer, so that the rounding of many small moves does not add up.
        motion.offset = motion.distance - gate.origin


@inlined
def _lose_patience(roads: RoadTables, car: OwnCar, seconds: f32) -> None:
    """A roamer who is kept waiting tries another turn."""
    car.patience.refused += seconds
    if car.motion.leg < 0 and len(car.holds) == 0 and car.patience.refused > TWO * PATIENCE:
        car.motion.seed, car.patience.refused = car.motion.seed + 0x9E3779B9, PATIENCE
        car.patience.full_bay = NONE
        face_gate(roads, car, car.plan, i64(car.gate.stretch), i64(car.gate.leg), car.gate.origin)


@inlined
def _form_wish(
    census: Census, index: RoadIndex, roads: RoadTables, car: OwnCar, told: Instruction, is_due: bool
) -> None:
    motion, wish = car.motion, car.wish
    wish.side, wish.must, wish.must_again, wish.should = 0, False, False, False
    if len(car.holds) or motion.offset < car.driver.size_length or not (is_due or motion.leg >= 0):
        return
    track, use = roads.tracks[u32(motion.track)], index.tracks[u32(motion.track)]
    if track.lanes < 2:
        return
    if motion.leg >= 0:
        choice = car.plan[motion.leg + track.lane]
        wish.side, wish.must = choice.shift, choice.link in (NONE, STOPS) and not car.gate.asks
        wish.must &= choice.shift != 0
        wish.should = choice.shift != 0 and not choice.will_do
        if track.is_roundabout and choice.link >= 0 and joins_roundabout(roads, roads.tracks[choice.link]):
            wish.side, wish.should = 0, False  # An inner lane is kept until the last road before the exit.
        wish.must_again = car.plan[motion.leg + track.lane + choice.shift].link == NONE
    elif track.links == 1:
        wish.side = side_with_a_choice(roads, track, car)
    if is_due and wish.side == 0 and use.first <= told.place < use.first + use.count:
        wish.side = best_side(census, index, roads, car, told.place)
