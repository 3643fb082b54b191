"""Changing lanes: by MOBIL (Kesting, Treiber and Helbing, 2007), and to reach a turn.

Each driver forms a wish alone. The wishes on a road are then settled one at a time, so that no two take one gap.
"""

from ecs import f32, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import FAR, HALF, ONE, STANDING, TWO, ZERO, braking_distance, crowding
from systems.traffic.driving.occupancy import (
    Census,
    Instruction,
    OwnCar,
    ReportedCar,
    RoadIndex,
    join_queue,
    keep_behind,
    place_at,
    rear_at,
    spare_room,
)
from systems.traffic.driving.paths import bay_at
from systems.traffic.elements import Driver, Motion
from systems.traffic.network.tables import NONE, STOP_SHORT, RoadTables, Track

POLITENESS = f32(0.2)
THRESHOLD = f32(0.2)
LEAST_GAP = f32(0.3)
# Someone who must change is let in once this near their last chance, in metres and in seconds.
URGENT_METRES, URGENT_SECONDS = f32(30), f32(5)
# Two who have needed each other's lanes for this long take along whoever stands in the way behind them.
LOCKED_SECONDS = f32(10)
# One who is stuck in a junction comes first for this long. After that they may well be stuck behind the one who waits.
DEFERENCE = f32(45)


@inlined
def beside(roads: RoadTables, motion: Motion, lane: int) -> f32:
    """A vehicle's offset in another lane of its road."""
    return motion.offset * (roads.tracks[lane].length / roads.tracks[motion.track].length)


@compiled
def best_side(census: Census, index: RoadIndex, roads: RoadTables, car: OwnCar, place: int) -> int:
    """The side that MOBIL's incentive favours, or 0. A driver takes the others to drive as they do."""
    motion, driver = car.motion, car.driver
    track, use, speed = roads.tracks[motion.track], index.tracks[motion.track], motion.speed
    rear, speed_ahead = rear_at(census, use, place + 1)
    me = census.occupants[place]
    relief = crowding(driver, speed, rear - me.front, speed_ahead)
    if place > use.first:
        relief += POLITENESS * _hindrance(census, driver, place - 1, me.rear, speed, rear, speed_ahead)
    side, best = 0, THRESHOLD / driver.accel
    for step in (-1, 1):
        if relief <= best or not _suits(roads, track, car, step):
            continue
        use, front = index.tracks[motion.track + step], beside(roads, motion, motion.track + step)
        there = place_at(census, use, front)
        rear, speed_ahead = rear_at(census, use, there)
        gain = relief - crowding(driver, speed, rear - front, speed_ahead)
        if there > use.first:
            gain -= POLITENESS * _hindrance(
                census, driver, there - 1, front - car.body.length, speed, rear, speed_ahead
            )
        if gain > best:
            side, best = step, gain
    return side


@inlined
def _hindrance(
    census: Census, driver: Driver, place: int, rear: f32, speed: f32, next_rear: f32, next_speed: f32
) -> f32:
    """How much more the follower at `place` is crowded by this vehicle than by the one ahead of it."""
    follower = census.occupants[place]
    without = crowding(driver, follower.speed, next_rear - follower.front, next_speed)
    return crowding(driver, follower.speed, rear - follower.front, speed) - without


@inlined
def _suits(roads: RoadTables, track: Track, car: OwnCar, side: int) -> bool:
    if not 0 <= track.lane + side < track.lanes:
        return False
    other = roads.tracks[car.motion.track + side]
    if not other.allow & car.driver.class_bit:
        return False
    if car.motion.leg < 0:
        return other.links >= min(track.links, 2)
    choice = car.plan[car.motion.leg + other.lane]
    return choice.shift == 0 and choice.link != NONE


@inlined
def side_with_a_choice(roads: RoadTables, track: Track, car: OwnCar) -> int:
    """A roamer leaves a lane with one way on for a lane with more, or a network's rim would collect them all."""
    for side in (-1, 1):
        if _suits(roads, track, car, side) and roads.tracks[car.motion.track + side].links > 1:
            return side
    return 0


@compiled
def settle_change(census: Census, index: RoadIndex, roads: RoadTables, row: int, interval: f32) -> None:
    """It touches only the lanes of the vehicle's road, and those who are on them."""
    car = census.cars[row]
    if census.instructions[row].lane != NONE:
        return
    lane, speed = car.motion.track + car.wish.side, car.motion.speed
    use, front = index.tracks[lane], beside(roads, car.motion, lane)
    place, bay = place_at(census, use, front), bay_at(roads, roads.tracks[lane], front)
    is_needed, near = car.wish.must or car.wish.should, URGENT_METRES + URGENT_SECONDS * speed
    is_last_chance = is_needed and car.gate.to_stop < near
    # It is urgent from the tail of the queue in that lane on. To push in at the line would hold up both lanes.
    is_urgent = is_needed and car.gate.to_stop < near + index.bays[bay].load
    braking, behind = ONE if is_urgent else HALF, place - 1 if place > use.first else NONE
    rear, speed_ahead = rear_at(census, use, place)
    if index.bays[bay].is_pressed and is_promised(index, roads, bay, car.driver) and car.motion.stood < DEFERENCE:
        # Somebody is stuck in the junction behind for want of room in that lane, and comes first.
        if is_last_chance and car.wish.must:
            _wait_for_room(census, index, row, bay, FAR)
        return
    # Room that was promised to someone in the junction behind is taken only by one who has no other way.
    if (
        can_follow(car.driver, speed, rear - front, speed_ahead, braking, interval)
        and _lands_in(roads, car, bay, car.wish.must_again, braking)
        and ((is_last_chance and car.wish.must) or not is_promised(index, roads, bay, car.driver))
        and may_cut_in(census, index, roads, bay, behind, _rear_beside(roads, car, lane), speed, braking, interval)
    ):
        keep_behind(census.instructions[row], rear - front, speed_ahead)
        _change(census, index, roads, row, bay, behind)
    elif is_urgent and not (is_last_chance and _swap(census, index, roads, row, place, bay, interval)):
        turn = _ask_for_gap(census, index, roads, row, place, bay)
        if is_last_chance and car.wish.must:
            _wait_for_room(census, index, row, bay, turn)


@inlined
def is_promised(index: RoadIndex, roads: RoadTables, bay: int, driver: Driver) -> bool:
    return index.bays[bay].inbound > ZERO and spare_room(index, roads, bay, driver) < f32(STOP_SHORT)


@inlined
def _rear_beside(roads: RoadTables, car: ReportedCar, lane: int) -> f32:
    return beside(roads, car.motion, lane) - car.body.length - car.body.swing


@inlined
def can_follow(driver: Driver, speed: f32, gap: f32, speed_ahead: f32, braking: f32, interval: f32) -> bool:
    """MOBIL's safety criterion. `braking` is a share of the driver's comfortable braking."""
    if gap < LEAST_GAP + speed * interval:
        return False
    return speed < ONE or driver.accel * crowding(driver, speed, gap, speed_ahead) <= braking * driver.decel


@compiled
def may_cut_in(
    census: Census,
    index: RoadIndex,
    roads: RoadTables,
    bay: int,
    behind: int,
    rear: f32,
    speed: f32,
    braking: f32,
    interval: f32,
) -> bool:
    """Whether those behind can take a new vehicle in a bay. Nobody gets ahead of one who may already leave it."""
    stretch = roads.stretches[bay]
    use, gate = index.tracks[stretch.track], stretch.start + f32(0.1)
    if use.entered:
        return False
    if behind == NONE:
        return use.coming + LEAST_GAP <= rear and use.claimed <= gate
    follower = census.occupants[behind]
    car = census.cars[follower.row]
    if follower.front + car.gate.to_start > gate:
        return False
    return can_follow(car.driver, follower.speed, rear - follower.front - car.body.swing, speed, braking, interval)


@inlined
def _lands_in(roads: RoadTables, car: ReportedCar, bay: int, must_again: bool, braking: f32) -> bool:
    """Whether a vehicle would be inside a bay of the next lane, and could stop where it may have to."""
    stretch = roads.stretches[bay]
    last = min(stretch.start, roads.tracks[stretch.track].change_until) if must_again else stretch.start
    last -= braking_distance(car.driver, car.motion.speed) / braking
    return max(stretch.bay_start, car.driver.size_length) <= beside(roads, car.motion, stretch.track) < last


@compiled
def _change(census: Census, index: RoadIndex, roads: RoadTables, row: int, bay: int, behind: int) -> None:
    car, stretch = census.cars[row], roads.stretches[bay]
    front = beside(roads, car.motion, stretch.track)
    index.tracks[stretch.track].entered, census.instructions[row].lane = True, stretch.track
    if behind != NONE:
        follower = census.occupants[behind]
        keep_behind(census.instructions[follower.row], front - car.body.length - follower.front, car.motion.speed)
    join_queue(index.bays[bay], row, car.body.space, stretch.start - front, False)


@compiled
def _swap(census: Census, index: RoadIndex, roads: RoadTables, row: int, place: int, bay: int, interval: f32) -> bool:
    """Two who stand side by side, each in the lane that the other needs, change together.

    If they are locked, so do the queues behind them, back to where both have a gap.
    """
    car, use = census.cars[row], index.tracks[roads.stretches[bay].track]
    for there in range(max(place - 1, use.first), min(place + 1, use.first + use.count)):
        other = census.cars[census.occupants[there].row]
        stood, is_rival = min(car.motion.stood, other.motion.stood), other.wish.side == -car.wish.side
        if not is_rival or stood < TWO:
            continue
        own_lane, here = roads.tracks[car.motion.track], census.instructions[row].place
        bays = (bay, bay_at(roads, own_lane, beside(roads, other.motion, car.motion.track)))
        heads = (i64(here), i64(there))
        tails, is_locked = heads, stood > LOCKED_SECONDS and other.wish.must
        if not _may_cross_over(census, index, roads, heads, heads[1], bays[1], i64(1)):
            continue
        # The sides take turns to look at their last. If it is blocked, whoever blocks it comes along.
        side, settled = i64(0), 0
        while settled < 2 and _may_cross_over(census, index, roads, heads, tails[side], bays[side], side):
            lane = roads.stretches[bays[side]].track
            behind = tails[1 - side] - 1 if tails[1 - side] > index.tracks[lane].first else NONE
            rear = _rear_beside(roads, census.cars[census.occupants[tails[side]].row], lane)
            if may_cut_in(census, index, roads, bays[side], behind, rear, ZERO, ONE, interval):
                settled += 1
            elif is_locked and behind != NONE:
                tails, settled = (tails[0] - side, tails[1] - (1 - side)), 0
            else:
                break
            side = 1 - side
        if settled < 2:
            continue
        for side in range(2):
            lane = roads.stretches[bays[side]].track
            behind = tails[1 - side] - 1 if tails[1 - side] > index.tracks[lane].first else NONE
            for each in range(tails[side], heads[side] + 1):
                keep_behind(census.instructions[census.occupants[each].row], ZERO, ZERO)
                _change(census, index, roads, i64(census.occupants[each].row), bays[side], behind)
        return True
    return False


@compiled
def _may_cross_over(
    census: Census, index: RoadIndex, roads: RoadTables, heads: tuple[int, int], place: int, bay: int, side: int
) -> bool:
    """Whether one of a swap fits in the other lane, behind the one who will be ahead of it there."""
    row, lane, is_head = census.occupants[place].row, roads.stretches[bay].track, place == heads[side]
    car = census.cars[row]
    if is_head:
        rear = rear_at(census, index.tracks[lane], heads[1 - side] + 1)[0]
    else:
        rear = _rear_beside(roads, census.cars[census.occupants[place + 1].row], lane)
    return (
        car.motion.speed < STANDING
        and car.hold_count == 0
        and census.instructions[row].lane == NONE
        and roads.tracks[lane].allow & car.driver.class_bit != 0
        and rear - beside(roads, car.motion, lane) >= (LEAST_GAP if is_head else ZERO)
        and _lands_in(roads, car, bay, car.wish.must_again or not is_head, ONE)
    )


@compiled
def _ask_for_gap(census: Census, index: RoadIndex, roads: RoadTables, row: int, place: int, bay: int) -> f32:
    """Fall in behind the one alongside, and have the first who easily can hold back. Gives the turn in their queue."""
    car, lane, gate = census.cars[row], roads.stretches[bay].track, roads.stretches[bay].start
    use, front, driver = index.tracks[lane], beside(roads, car.motion, lane), car.driver
    rear, speed_ahead = rear_at(census, use, place)
    is_rival = False
    if place < use.first + use.count:
        ahead = census.cars[census.occupants[place].row]
        # It is too late to fall in behind a rival who stands alongside, so the driver draws level to swap.
        is_rival = ahead.wish.side == -car.wish.side and (ahead.motion.stood < TWO or rear - front >= LEAST_GAP)
    if is_rival or speed_ahead > ONE or rear - front > LEAST_GAP:
        _be_courteous(census.instructions[row], rear - front, speed_ahead)
    rear, turn = _rear_beside(roads, car, lane), FAR
    for behind in range(place - 1, use.first - 1, -1):
        follower = census.occupants[behind]
        closing = max(braking_distance(driver, follower.speed) - braking_distance(driver, car.motion.speed), ZERO)
        is_free = follower.front + census.cars[follower.row].gate.to_start <= gate + f32(0.1)
        if is_free and rear - follower.front >= LEAST_GAP + TWO * closing:
            _be_courteous(census.instructions[follower.row], rear - follower.front, car.motion.speed)
            turn = gate - follower.front - f32(0.01)
            break
    return gate + ONE if turn == FAR else turn


@inlined
def _wait_for_room(census: Census, index: RoadIndex, row: int, bay: int, turn: f32) -> None:
    join_queue(index.bays[bay], row, census.cars[row].body.space, turn, False)
    census.instructions[row].refused, census.instructions[row].full_bay = True, bay


@inlined
def _be_courteous(instruction: Instruction, gap: f32, speed: f32) -> None:
    if gap < instruction.courtesy:
        instruction.courtesy, instruction.courtesy_speed = gap, speed
