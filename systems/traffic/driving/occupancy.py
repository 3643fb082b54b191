"""The index of who is where, which is built afresh for each round of decisions, and the orders that come of it."""

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, f32, f64, i32, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.idm import FAR, ZERO, braking_distance
from systems.traffic.elements import HOLDS, TRAIL, Driver, Holds, Motion
from systems.traffic.network.columns import column_of
from systems.traffic.network.crossings import Crossings
from systems.traffic.network.tables import ENTRANCE, NONE, Roads

# In a bay's queue, those who have yet to reach its lane come after all who are on it, in order of ticket.
INBOUND = 1e6


class Occupant(ecs.Record):
    front: f32
    rear: f32
    speed: f32
    row: i32


class TrackUse(ecs.Record):
    first: i32
    count: i32
    """Its occupants, from the rearmost."""
    tail: f32
    tail_speed: f32
    """The rear of a vehicle whose front has left."""
    coming: f32
    claimed: f32
    """The furthest at which those on their way to this lane could stop, and the furthest that they may go."""
    entered: bool
    """Whether it has already taken a vehicle from the side in this round."""


class BayUse(ecs.Record):
    turn: f64
    first: i32
    """The place in the queue, and the row, of the next to leave."""
    load: f32
    leaving: f32
    inbound: f32
    """The space taken by those who may have to wait here, by those who end here, and by those not yet on the lane."""


class ZoneUse(ecs.Record):
    holder: i32
    due: f32
    speed: f32
    """When the next vehicle that does not yet hold it would be at the start of its track, and how fast."""


class Holder(ecs.Record):
    ticket: i64
    next: i32
    row: i32
    stretch: i32
    leg: i32
    position: f32
    speed: f32
    stopping: f32
    limit: f32
    """Where it could stop in comfort, and where it has to."""
    leaves: bool
    yields: bool


class Order(ecs.Record):
    """What one driver is told."""

    place: i32
    gap: f32
    gap_speed: f32
    """Something ahead that the index does not show."""
    courtesy: f32
    courtesy_speed: f32
    """Something in the next lane to stay behind, if that is easy."""
    lane: i32
    first_grant: i32
    grants: i32
    """New holds, among the holders. The one after them names the new gate."""
    reserved: i32
    full_bay: i32
    refused: bool


class Occupancy(ecs.Resource):
    occupants: Column[Occupant]
    tracks: Column[TrackUse]
    bays: Column[BayUse]
    zones: Column[ZoneUse]
    holders: Column[Holder]
    orders: Column[Order]
    ranked: NDArray[np.int32]
    askers: NDArray[np.int32]
    changers: NDArray[np.int32]
    occupant_count: i32 = 0
    holder_count: i32 = 0
    asker_count: i32 = 0
    changer_count: i32 = 0
    next_ticket: i64 = 0


def make_occupancy(roads: Roads, capacity: int) -> Occupancy:
    def zeros(count: int) -> np.ndarray:
        return np.zeros(count, np.int32)

    return Occupancy(
        occupants=column_of(Occupant, row=zeros(capacity)),
        tracks=column_of(TrackUse, first=zeros(len(roads.tracks))),
        bays=column_of(BayUse, first=zeros(len(roads.stretches))),
        zones=column_of(ZoneUse, holder=zeros(len(roads.zones))),
        holders=column_of(Holder, next=zeros((capacity + 1) * (HOLDS + 1))),
        orders=column_of(Order, place=zeros(capacity)),
        ranked=zeros(2 * capacity),
        askers=zeros(capacity),
        changers=zeros(capacity),
    )


@compiled
def clear(index: Occupancy) -> None:
    tracks, bays, zones, ranked = index.tracks, index.bays, index.zones, index.ranked
    for track in range(len(tracks)):
        tracks[track] = TrackUse(0, 0, FAR, ZERO, -FAR, -FAR, False)
    for bay in range(len(bays)):
        bays[bay] = BayUse(np.inf, NONE, ZERO, ZERO, ZERO)
    for zone in range(len(zones)):
        zones[zone] = ZoneUse(NONE, FAR, FAR)
    for rank in range(index.occupant_count):
        ranked[rank] = NONE
    index.holder_count = index.asker_count = index.changer_count = 0


@inlined
def enter(index: Occupancy, roads: Roads, row: int, motion: Motion, ticket: int) -> None:
    """Count a vehicle on its track and in its bay. `ticket` is its latest. `line_up` completes the index."""
    index.orders[row] = Order(NONE, FAR, ZERO, FAR, ZERO, NONE, 0, 0, NONE, NONE, False)
    index.tracks[motion.track].count += 1
    rank = motion.rank
    if rank == NONE or rank >= index.occupant_count or index.ranked[rank] != NONE:
        rank = index.occupant_count
        index.occupant_count += 1
    index.ranked[rank] = row

    rear, depth = motion.offset - motion.length - motion.swing, 0
    while rear < ZERO and depth < TRAIL:
        behind = motion.trail[depth]
        if behind == NONE:
            break
        rear += roads.tracks[behind].length
        if rear < index.tracks[behind].tail:
            index.tracks[behind].tail, index.tracks[behind].tail_speed = rear, motion.speed
        depth += 1

    bay, is_inbound = index.bays[motion.gate], motion.gate_origin > motion.distance
    if is_inbound:
        bay.inbound += motion.space
    if motion.leaves:
        bay.leaving += motion.space
    else:
        join_queue(bay, row, motion.space, INBOUND + ticket if is_inbound else motion.to_gate)
    if motion.reserved != NONE:
        index.bays[motion.reserved].load += motion.space
    if motion.wish:
        index.changers[index.changer_count] = row
        index.changer_count += 1


@inlined
def join_queue(bay: BayUse, row: int, space: f32, turn: f64) -> None:
    bay.load += space
    if turn < bay.turn:
        bay.turn, bay.first = turn, row


@inlined
def spare_room(index: Occupancy, roads: Roads, bay: int, driver: Driver) -> f32:
    """What would be left behind one more vehicle if all in a bay had to wait there."""
    stretch, use = roads.stretches[bay], index.bays[bay]
    load = use.load + use.leaving if use.load > ZERO else ZERO
    return stretch.start - load - max(stretch.bay_start, driver.size_length)


@compiled
def enter_holds(
    index: Occupancy,
    roads: Roads,
    crossings: Crossings,
    row: int,
    motion: Motion,
    driver: Driver,
    holds: Holds,
    interval: f32,
) -> None:
    for number in range(motion.holds):
        hold, holder = holds.items[number], index.holders[index.holder_count]
        holder.ticket, holder.stretch, holder.position = hold.ticket, hold.stretch, motion.distance - hold.origin
        holder.row = row
        post_holder(index, roads, crossings, motion, driver, motion.to_gate, interval)


@inlined
def post_holder(
    index: Occupancy, roads: Roads, crossings: Crossings, motion: Motion, driver: Driver, to_gate: f32, interval: f32
) -> None:
    """Enter the next of the holders, whose ticket, stretch and position are filled in."""
    holder = index.holders[index.holder_count]
    number = holder.stretch * roads.sizes + driver.size
    holder.speed, holder.limit, holder.leaves = motion.speed, holder.position + to_gate, motion.leaves
    holder.stopping = holder.position + motion.speed * interval + braking_distance(driver, motion.speed)
    holder.next, index.zones[number].holder = index.zones[number].holder, index.holder_count
    index.holder_count += 1
    zone, stretch = roads.zones[number], roads.stretches[holder.stretch]
    for footway in range(zone.first_crossing, zone.last_crossing):
        if holder.position < roads.footways[footway].end:
            crossings.states[roads.footways[footway].crossing].clear = False
    track = roads.tracks[stretch.track]
    if stretch.kind >= ENTRANCE and holder.position <= track.length < holder.limit:
        lane = index.tracks[track.target]
        lane.coming = max(
            lane.coming, holder.stopping + motion.swing + driver.accel * interval * interval - track.length
        )
        lane.claimed = max(lane.claimed, holder.limit - track.length)


@compiled
def line_up(index: Occupancy, motions: Column[Motion]) -> None:
    """Sort the vehicles by track and position. They come in last round's order, so few are out of place."""
    tracks, occupants, orders, ranked, total = index.tracks, index.occupants, index.orders, index.ranked, 0
    for use in tracks:
        use.first = total
        total += use.count
        use.count = 0
    for rank in range(index.occupant_count):
        row = ranked[rank]
        if row == NONE:
            continue
        motion = motions[row]
        use = tracks[motion.track]
        place = use.first + use.count
        use.count += 1
        while place > use.first and occupants[place - 1].front > motion.offset:
            occupants[place] = occupants[place - 1]
            orders[occupants[place].row].place = place
            place -= 1
        occupants[place] = Occupant(motion.offset, motion.offset - motion.length - motion.swing, motion.speed, row)
        orders[row].place = place
    index.occupant_count = total


@inlined
def place_at(index: Occupancy, use: TrackUse, offset: f32) -> int:
    """The place of the first on a track whose front is at an offset or beyond."""
    low, high = use.first, use.first + use.count
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if index.occupants[middle].front < offset else (low, middle)
    return low


@inlined
def rear_at(index: Occupancy, use: TrackUse, place: int) -> tuple[f32, f32]:
    """The rear and the speed of whoever is at a place of a track, or else of whoever is leaving it."""
    if place < use.first + use.count:
        return index.occupants[place].rear, index.occupants[place].speed
    return use.tail, use.tail_speed


@inlined
def keep_behind(order: Order, gap: f32, speed: f32) -> None:
    if gap < order.gap:
        order.gap, order.gap_speed = gap, speed
