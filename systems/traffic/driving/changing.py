"""Changing lanes: by MOBIL (Kesting, Treiber and Helbing, 2007), and to reach a turn.

Each driver forms a wish alone. Wishes are then settled one at a time, so that no two take one gap.
"""

from ecs import Column, Entity, Lookup, f32
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import FAR, HALF, ONE, TWO, ZERO, braking_distance, crowding
from systems.traffic.driving.occupancy import Occupancy, Order, join_queue, keep_behind, place_at, rear_at, spare_room
from systems.traffic.driving.paths import bay_at
from systems.traffic.elements import Driver, Motion
from systems.traffic.network.tables import NONE, STOP_SHORT, Roads, Track

POLITENESS = f32(0.2)
THRESHOLD = f32(0.2)
LEAST_GAP = f32(0.3)
# Someone who must change is let in once this near their last chance, in metres and in seconds.
URGENT_METRES, URGENT_SECONDS = f32(30), f32(5)


@inlined
def beside(roads: Roads, motion: Motion, lane: int) -> f32:
    """A vehicle's offset in another lane of its road."""
    return motion.offset * (roads.tracks[lane].length / roads.tracks[motion.track].length)


@compiled
def best_side(index: Occupancy, roads: Roads, motion: Motion, driver: Driver, place: int) -> int:
    """The side that MOBIL's incentive favours, or 0. A driver takes the others to drive as they do."""
    track, use, speed = roads.tracks[motion.track], index.tracks[motion.track], motion.speed
    rear, speed_ahead = rear_at(index, use, place + 1)
    me = index.occupants[place]
    relief = crowding(driver, speed, rear - me.front, speed_ahead)
    if place > use.first:
        relief += POLITENESS * _hindrance(index, driver, place - 1, me.rear, speed, rear, speed_ahead)
    side, best = 0, THRESHOLD / driver.accel
    for step in (-1, 1):
        if relief <= best or not _suits(roads, track, motion, driver, step):
            continue
        use, front = index.tracks[motion.track + step], beside(roads, motion, motion.track + step)
        there = place_at(index, use, front)
        rear, speed_ahead = rear_at(index, use, there)
        gain = relief - crowding(driver, speed, rear - front, speed_ahead)
        if there > use.first:
            gain -= POLITENESS * _hindrance(index, driver, there - 1, front - motion.length, speed, rear, speed_ahead)
        if gain > best:
            side, best = step, gain
    return side


@inlined
def _hindrance(
    index: Occupancy, driver: Driver, place: int, rear: f32, speed: f32, next_rear: f32, next_speed: f32
) -> f32:
    """How much more the follower at `place` is crowded by this vehicle than by the one ahead of it."""
    follower = index.occupants[place]
    without = crowding(driver, follower.speed, next_rear - follower.front, next_speed)
    return crowding(driver, follower.speed, rear - follower.front, speed) - without


@inlined
def _suits(roads: Roads, track: Track, motion: Motion, driver: Driver, side: int) -> bool:
    if not 0 <= track.lane + side < track.lanes:
        return False
    other = roads.tracks[motion.track + side]
    if not other.allow & driver.class_bit:
        return False
    if motion.leg < 0:
        return other.links >= min(track.links, 2)
    choice = roads.choices[motion.leg + other.lane]
    return choice.shift == 0 and choice.link != NONE


@inlined
def side_with_a_choice(roads: Roads, track: Track, motion: Motion, driver: Driver) -> int:
    """A roamer leaves a lane with one way on for a lane with more, or a network's rim would collect them all."""
    for side in (-1, 1):
        if _suits(roads, track, motion, driver, side) and roads.tracks[motion.track + side].links > 1:
            return side
    return 0


@compiled
def settle_changes(
    index: Occupancy,
    roads: Roads,
    motions: Column[Motion],
    entities: Column[Entity],
    drivers: Lookup[Driver],
    interval: f32,
) -> None:
    for number in range(index.changer_count):
        row = index.changers[number]
        motion, driver = motions[row], drivers[entities[row]]
        if index.orders[row].lane != NONE:
            continue
        lane = motion.track + motion.wish
        use, front = index.tracks[lane], beside(roads, motion, lane)
        place = place_at(index, use, front)
        is_urgent = motion.must and motion.to_stop < URGENT_METRES + URGENT_SECONDS * motion.speed
        if _may_change(index, roads, motions, entities, drivers, row, place, NONE, is_urgent, interval):
            _change(index, roads, motion, row, place, NONE)
        elif is_urgent and not _swap(index, roads, motions, entities, drivers, row, place, interval):
            _ask_for_gap(index, roads, motions, row, driver, place)


@inlined
def _neighbours(index: Occupancy, lane: int, place: int, ignored: int) -> tuple[int, int]:
    """The places of the leader, and of the follower or `NONE`."""
    use = index.tracks[lane]
    ahead = place + 1 if place < use.first + use.count and index.occupants[place].row == ignored else place
    behind = place - 2 if place > use.first and index.occupants[place - 1].row == ignored else place - 1
    return ahead, behind if behind >= use.first else NONE


@inlined
def can_follow(driver: Driver, speed: f32, gap: f32, speed_ahead: f32, braking: f32, interval: f32) -> bool:
    """MOBIL's safety criterion. `braking` is a share of the driver's comfortable braking."""
    if gap < LEAST_GAP + speed * interval:
        return False
    return speed < ONE or driver.accel * crowding(driver, speed, gap, speed_ahead) <= braking * driver.decel


@compiled
def may_cut_in(
    index: Occupancy,
    roads: Roads,
    motions: Column[Motion],
    entities: Column[Entity],
    drivers: Lookup[Driver],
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
    follower = index.occupants[behind]
    if follower.front + motions[follower.row].to_gate > gate:
        return False
    return can_follow(drivers[entities[follower.row]], follower.speed, rear - follower.front, speed, braking, interval)


@compiled
def _may_change(
    index: Occupancy,
    roads: Roads,
    motions: Column[Motion],
    entities: Column[Entity],
    drivers: Lookup[Driver],
    row: int,
    place: int,
    ignored: int,
    is_urgent: bool,
    interval: f32,
) -> bool:
    motion, driver = motions[row], drivers[entities[row]]
    lane = motion.track + motion.wish
    front, speed, braking = beside(roads, motion, lane), motion.speed, ONE if is_urgent else HALF
    ahead, behind = _neighbours(index, lane, place, ignored)
    rear, speed_ahead = rear_at(index, index.tracks[lane], ahead)
    if not can_follow(driver, speed, rear - front, speed_ahead, braking, interval):
        return False
    bay = bay_at(roads, roads.tracks[lane], front)
    stretch = roads.stretches[bay]
    last = stretch.start
    if motion.leg >= 0 and roads.choices[motion.leg + roads.tracks[lane].lane].link == NONE:
        last = min(last, roads.tracks[lane].change_until)
    if not max(stretch.bay_start, driver.size_length) <= front < last - braking_distance(driver, speed) / braking:
        return False
    # Room that was promised to someone in the junction behind is taken only by one who has no other way.
    if not is_urgent and index.bays[bay].inbound > ZERO and spare_room(index, roads, bay, driver) < f32(STOP_SHORT):
        return False
    rear = front - motion.length - motion.swing
    return may_cut_in(index, roads, motions, entities, drivers, bay, behind, rear, speed, braking, interval)


@compiled
def _change(index: Occupancy, roads: Roads, motion: Motion, row: int, place: int, ignored: int) -> None:
    lane = motion.track + motion.wish
    use, front = index.tracks[lane], beside(roads, motion, lane)
    ahead, behind = _neighbours(index, lane, place, ignored)
    rear, speed_ahead = rear_at(index, use, ahead)
    use.entered, index.orders[row].lane = True, lane
    keep_behind(index.orders[row], rear - front, speed_ahead)
    if behind != NONE:
        follower = index.occupants[behind]
        keep_behind(index.orders[follower.row], front - motion.length - follower.front, motion.speed)
    bay = bay_at(roads, roads.tracks[lane], front)
    join_queue(index.bays[bay], row, motion.space, roads.stretches[bay].start - front)


@compiled
def _swap(
    index: Occupancy,
    roads: Roads,
    motions: Column[Motion],
    entities: Column[Entity],
    drivers: Lookup[Driver],
    row: int,
    place: int,
    interval: f32,
) -> bool:
    """Two who stand side by side, each in the lane that the other needs, change together."""
    motion = motions[row]
    use = index.tracks[motion.track + motion.wish]
    if motion.stood < TWO:
        return False
    for there in range(max(place - 1, use.first), min(place + 1, use.first + use.count)):
        other_row = index.occupants[there].row
        other = motions[other_row]
        if other.wish != -motion.wish or other.stood < TWO or index.orders[other_row].lane != NONE:
            continue
        here = place_at(index, index.tracks[motion.track], beside(roads, other, motion.track))
        if _may_change(
            index, roads, motions, entities, drivers, row, place, other_row, other.must or motion.must, interval
        ) and _may_change(index, roads, motions, entities, drivers, other_row, here, row, motion.must, interval):
            _change(index, roads, motion, row, place, other_row)
            _change(index, roads, other, other_row, here, row)
            return True
    return False


@compiled
def _ask_for_gap(index: Occupancy, roads: Roads, motions: Column[Motion], row: int, driver: Driver, place: int) -> None:
    """Fall in behind the one alongside, and have the first who easily can hold back."""
    motion = motions[row]
    lane = motion.track + motion.wish
    use, front = index.tracks[lane], beside(roads, motion, lane)
    rear, speed_ahead = rear_at(index, use, place)
    is_rival = place < use.first + use.count and motions[index.occupants[place].row].wish == -motion.wish
    if is_rival or speed_ahead > ONE:
        _be_courteous(index.orders[row], rear - front, speed_ahead)
    rear, turn = front - motion.length - motion.swing, FAR
    bay = bay_at(roads, roads.tracks[lane], front)
    gate = roads.stretches[bay].start
    for behind in range(place - 1, use.first - 1, -1):
        follower = index.occupants[behind]
        closing = max(braking_distance(driver, follower.speed) - braking_distance(driver, motion.speed), ZERO)
        is_free = follower.front + motions[follower.row].to_gate <= gate + f32(0.1)
        if is_free and rear - follower.front >= LEAST_GAP + TWO * closing:
            _be_courteous(index.orders[follower.row], rear - follower.front, motion.speed)
            turn = gate - follower.front - f32(0.01)
            break
    if turn == FAR:
        turn = gate + ONE
    join_queue(index.bays[bay], row, motion.space, turn)


@inlined
def _be_courteous(order: Order, gap: f32, speed: f32) -> None:
    if gap < order.courtesy:
        order.courtesy, order.courtesy_speed = gap, speed
