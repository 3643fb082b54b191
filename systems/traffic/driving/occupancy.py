"""The index of who is where, built afresh for each round of decisions, and the instructions that come of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Array, Column, Entity, f32, f64, i32, i64, u32
from systems.jit import inlined
from systems.traffic.driving.idm import ZERO, braking_distance
from systems.traffic.elements import Driver, Footprint, GateAhead, Holds, LanePlan, LaneWish, Motion, Patience
from systems.traffic.network.columns import column_of
from systems.traffic.network.crossings import Crossings
from systems.traffic.network.tables import ENTRANCE, RoadTables

# In a bay's queue, those who have yet to reach its lane come after all who are on it, in order of ticket.
INBOUND = 1e6
# No more is granted to one who holds this many, less one. It is enough to go round a small roundabout.
LONGEST_WAY = 16


class OwnCar(NamedTuple):
    """The fragments of the vehicle that a processor is visiting."""

    motion: Motion
    gate: GateAhead
    body: Footprint
    patience: Patience
    wish: LaneWish
    driver: Driver
    holds: Holds
    plan: LanePlan


class ReportedCar(ecs.Record):
    """A copy of a vehicle's fragments, as they were when the round began."""

    entity: Entity = Entity()
    motion: Motion = Motion()
    gate: GateAhead = GateAhead()
    patience: Patience = Patience()
    wish: LaneWish = LaneWish()
    hold_count: i32 = 0
    body: Footprint = Footprint()
    driver: Driver = Driver()


Car = OwnCar | ReportedCar


class Listing(ecs.Record):
    districts: u32
    """A bit for each district whose index it is in, and none once it has arrived."""
    home: i32
    rank: i32


class LaneOccupant(ecs.Record):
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
    tail_row: i32
    """The rear, the speed and the row of a vehicle whose front has left."""
    coming: f32
    claimed: f32
    """The furthest at which those on their way to this lane could stop, and the furthest that they may go."""
    longest_wait: f32
    """On a road's first lane, the seconds for which the next `Itinerary` has waited to enter."""
    entered: bool
    """Whether it has already taken a vehicle from the side in this round."""


class BayUse(ecs.Record):
    turn: f64
    first: i32
    """The place in the queue, and the row, of the next to leave. Grants do not change them, so all may look."""
    load: f32
    leaving: f32
    inbound: f32
    """The space taken by those who may have to wait here, by those who end here, and by those not yet on the lane."""
    granted: f32
    """The space given away in this round. It is kept apart, since other districts look at `load` meanwhile."""
    asks: bool
    """Whether the first is near, and wants to go on."""
    is_queued: bool
    """Whether anybody may have to wait here, counting this round's grants."""
    is_pressed: bool
    """Whether somebody on their way to it has been standing for a while."""
    is_stalled: bool
    """Whether anybody in it, or on their way to it, has all but stopped or has been refused."""


class ZoneUse(ecs.Record):
    holder: i32
    due: f32
    """When the next vehicle that does not yet hold it would be at the start of its track."""


class Holder(ecs.Record):
    """Its number is `row * LONGEST_WAY` plus its place among that vehicle's."""

    ticket: i64
    next: i32
    stretch: i32
    leg: i32
    position: f32
    speed: f32
    stopping: f32
    limit: f32
    """Where it could stop in comfort, and where it has to."""
    leaves: bool
    yields: bool


class Holders(ecs.Record):
    """A vehicle's holds, then the stretches that it wants or has just been granted, and then its next gate."""

    items: Array[Holder, LONGEST_WAY]


class Instruction(ecs.Record):
    """What one driver is told."""

    place: i32
    gap: f32
    gap_speed: f32
    """Something ahead that the index does not show."""
    courtesy: f32
    courtesy_speed: f32
    """Something in the next lane to stay behind, if that is easy."""
    lane: i32
    grants: i32
    reserved: i32
    full_bay: i32
    refused: bool
    is_blocked: bool


class Census(ecs.Resource):
    """The part of the index that has an item for each vehicle. All but `occupants` are by row."""

    cars: Column[ReportedCar]
    listings: Column[Listing]
    holders: Column[Holders]
    instructions: Column[Instruction]
    occupants: Column[LaneOccupant]
    """By track and position. Those who have arrived come last."""


class RoadIndex(ecs.Resource):
    tracks: Column[TrackUse]
    bays: Column[BayUse]
    zones: Column[ZoneUse]
    next_ticket: NDArray[np.int64]
    """By district. Each counts in steps of `MOST_DISTRICTS`, so that no two tickets are equal."""
    occupant_count: i32 = 0
    reroutes: bool = False
    """Whether a vehicle that is about to arrive may yet be sent on, so that nobody may be let past it."""


def make_index(roads: RoadTables, districts: int, reroutes: bool) -> RoadIndex:
    return RoadIndex(
        tracks=column_of(TrackUse, first=np.zeros(len(roads.tracks), np.int32)),
        bays=column_of(BayUse, first=np.zeros(len(roads.stretches), np.int32)),
        zones=column_of(ZoneUse, holder=np.zeros(len(roads.zones), np.int32)),
        next_ticket=np.arange(districts),
        reroutes=reroutes,
    )


@inlined
def holder_at(census: Census, number: int) -> Holder:
    return census.holders[u32(number) // LONGEST_WAY].items[u32(number) % LONGEST_WAY]


@inlined
def describe_holder(holder: Holder, car: ReportedCar, to_gate: f32, interval: f32) -> None:
    """Complete a holder whose ticket, stretch and position are filled in."""
    speed = car.motion.speed
    holder.speed, holder.limit, holder.leaves = speed, holder.position + to_gate, car.gate.leaves
    holder.stopping = holder.position + speed * interval + braking_distance(car.driver, speed)


@inlined
def post_holder(
    index: RoadIndex, roads: RoadTables, crossings: Crossings, holder: Holder, number: int, size: int
) -> None:
    use, zone = (
        index.zones[u32(holder.stretch * roads.sizes + size)],
        roads.zones[u32(holder.stretch * roads.sizes + size)],
    )
    holder.next, use.holder = use.holder, number
    for footway in range(zone.first_crossing, zone.last_crossing):
        if holder.position < roads.footways[u32(footway)].end:
            crossings.states[roads.footways[u32(footway)].crossing].clear = False


@inlined
def expect_holder(index: RoadIndex, roads: RoadTables, holder: Holder, car: ReportedCar, interval: f32) -> None:
    """Tell the lane beyond a connection who is coming."""
    stretch = roads.stretches[u32(holder.stretch)]
    track = roads.tracks[u32(stretch.track)]
    if stretch.kind >= ENTRANCE and holder.position <= track.length < holder.limit:
        lane, margin = index.tracks[u32(track.target)], car.body.swing + car.driver.accel * interval * interval
        if track.turns_back:
            margin = max(margin, car.body.length)  # It pivots over that much of the lane.
        lane.coming = max(lane.coming, holder.stopping + margin - track.length)
        lane.claimed = max(lane.claimed, holder.limit - track.length)


@inlined
def join_queue(bay: BayUse, row: int, space: f32, turn: f64, asks: bool) -> None:
    bay.load += space
    bay.is_queued = True
    if turn < bay.turn:
        bay.turn, bay.first, bay.asks = turn, row, asks


@inlined
def spare_room(index: RoadIndex, roads: RoadTables, bay: int, driver: Driver, granted: f32 = ZERO) -> f32:
    """What would be left behind one more vehicle if all in a bay had to wait there."""
    stretch, use = roads.stretches[bay], index.bays[bay]
    load = use.load + granted + use.leaving if use.load + granted > ZERO else ZERO
    return stretch.start - load - max(stretch.bay_start, driver.size_length)


@inlined
def is_overfull(index: RoadIndex, roads: RoadTables, bay: int, car: Car) -> bool:
    """Whether the last in a bay, if it were like this vehicle, would have to stand in somebody's way."""
    return spare_room(index, roads, bay, car.driver) + car.body.space + roads.stretches[bay].overflow < ZERO


@inlined
def place_at(census: Census, use: TrackUse, offset: f32) -> int:
    """The place of the first on a track whose front is at an offset or beyond."""
    low, high = use.first, use.first + use.count
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if census.occupants[u32(middle)].front < offset else (low, middle)
    return low


@inlined
def rear_at(census: Census, use: TrackUse, place: int) -> tuple[f32, f32]:
    """The rear and the speed of whoever is at a place of a track, or else of whoever is leaving it."""
    if place < use.first + use.count:
        return census.occupants[u32(place)].rear, census.occupants[u32(place)].speed
    return use.tail, use.tail_speed


@inlined
def keep_behind(instruction: Instruction, gap: f32, speed: f32) -> None:
    if gap < instruction.gap:
        instruction.gap, instruction.gap_speed = gap, speed
