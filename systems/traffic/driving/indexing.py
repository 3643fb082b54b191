"""Building the index. Each vehicle reports itself, and each district then enters the reports that concern it."""

import math
from typing import Any

import numpy as np
from numba import prange

from ecs import Entity, Lookup, PerRow, Time, Write, f32, f64, i64, u32
from systems.jit import compiled, inlined
from systems.traffic.driving.changing import settle_change
from systems.traffic.driving.idm import FAR, FORESIGHT, HALF, ONE, ZERO, interval_of
from systems.traffic.driving.occupancy import (
    INBOUND,
    LONGEST_WAY,
    BayUse,
    Census,
    Instruction,
    LaneOccupant,
    Listing,
    RoadIndex,
    TrackUse,
    ZoneUse,
    describe_holder,
    expect_holder,
    join_queue,
    post_holder,
)
from systems.traffic.elements import (
    Driver,
    Footprint,
    GateAhead,
    Holds,
    LaneWish,
    Motion,
    Patience,
    Rank,
    Tally,
    Vehicle,
    VehicleCounts,
)
from systems.traffic.network.bodies import TRAIL
from systems.traffic.network.crossings import Crossings, reopen
from systems.traffic.network.districts import Districts
from systems.traffic.network.lights import Lights, switch
from systems.traffic.network.tables import NONE, RoadTables

LONGEST_INTERVAL = 1.0
PRESSING_SECONDS = f32(10)


@compiled
def report_vehicles(
    entity: Entity,
    motion: Motion,
    gate: GateAhead,
    body: Footprint,
    patience: Patience,
    wish: LaneWish,
    driver: Driver,
    holds: Holds,
    rank: Rank,
    own: PerRow[Census],
    districts: Districts,
    roads: RoadTables,
    time: Time,
) -> None:
    car: Any = own.cars
    car.entity, car.motion, car.gate, car.patience, car.wish = entity, motion, gate, patience, wish
    car.hold_count, car.body, car.driver = len(holds), body, driver
    own.instructions = Instruction(NONE, FAR, ZERO, FAR, ZERO, NONE, 0, NONE, NONE, False, False)
    home = i64(districts.of_track[u32(motion.track)])
    concerned = 1 << home | 1 << i64(districts.of_stretch[u32(gate.stretch)])
    if patience.reserved != NONE:
        concerned |= 1 << i64(districts.of_stretch[u32(patience.reserved)])
    rear, depth = motion.offset - body.length - body.swing, 0
    while rear < ZERO and depth < TRAIL and body.trail[depth] != NONE:
        concerned |= 1 << i64(districts.of_track[u32(body.trail[depth])])
        rear += roads.tracks[u32(body.trail[depth])].length
        depth += 1
    for number in range(len(holds)):
        hold, holder = holds[number], own.holders.items[number]
        holder.ticket, holder.stretch, holder.position = hold.ticket, hold.stretch, motion.distance - hold.origin
        describe_holder(holder, car, gate.to_start, interval_of(roads, time))
        concerned |= 1 << i64(districts.of_stretch[u32(hold.stretch)]) | 1 << i64(districts.beyond[u32(hold.stretch)])
    own.listings = Listing(concerned if gate.early < ZERO else 0, home, rank.place)


def index_roads(
    census: Write[Census],
    index: Write[RoadIndex],
    lights: Write[Lights],
    crossings: Write[Crossings],
    tally: Write[Tally],
    counts: Write[VehicleCounts],
    vehicles: Lookup[Vehicle],
    districts: Districts,
    roads: RoadTables,
    time: Time,
) -> None:
    """Index the vehicles and settle their changes of lane, each district on its own."""
    interval, count = interval_of(roads, time), len(index.next_ticket)
    if not 0 < interval <= LONGEST_INTERVAL + 1e-4:
        raise ValueError("drivers must decide at least once a second: use a smaller dt, or a smaller `every`")
    switch(lights, time.elapsed)
    reopen(crossings, lights, time.elapsed)
    rows, starts, places = _rows_by_district(census, index, count)
    _tally(census, index, tally, counts, vehicles, time.elapsed)
    for number in prange(count):
        district = i64(number)
        own = rows[starts[district] : starts[district + 1]]
        _index_district(census, index, crossings, districts, roads, district, own, places[district], interval)


@compiled
def _rows_by_district(census: Census, index: RoadIndex, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that concern each district, in last round's order; where those start; and where its occupants do."""
    listings, known = census.listings, i64(index.occupant_count)
    ranked, starts, places = _filled(known + len(listings), NONE), _filled(count + 2, 0), _filled(count + 1, 0)
    end, present = known, len(listings)
    for row in range(len(listings)):
        listing = listings[u32(row)]
        if listing.districts == 0:
            present -= 1
            census.occupants[u32(present)].row = row
            continue
        rank = i64(listing.rank)
        if not 0 <= rank < known or ranked[u32(rank)] != NONE:
            rank = end
            end += 1
        ranked[u32(rank)] = row
        if count == 1:
            continue
        places[listing.home + 1] += 1
        others = i64(listing.districts) ^ 1 << listing.home
        while others:
            starts[_lowest_bit(others) + 2] += 1
            others &= others - 1
    index.occupant_count = present
    if count == 1:
        kept = 0
        for row in ranked[:end]:
            ranked[u32(kept)] = row
            kept += row != NONE
        starts[1] = kept
        return ranked, starts, places
    for district in range(count):
        starts[district + 2] += starts[district + 1] + places[district + 1]
        places[district + 1] += places[district]
    rows = _filled(i64(starts[count + 1]), 0)
    for rank in range(end):
        if ranked[u32(rank)] != NONE:
            listing = listings[u32(ranked[u32(rank)])]
            district, others = i64(listing.home), i64(listing.districts) ^ 1 << listing.home
            while True:
                rows[u32(starts[district + 1])] = ranked[u32(rank)]
                starts[district + 1] += 1
                if not others:
                    break
                district, others = _lowest_bit(others), others & (others - 1)
    return rows, starts, places


@compiled
def _tally(
    census: Census, index: RoadIndex, tally: Tally, counts: VehicleCounts, vehicles: Lookup[Vehicle], now: f64
) -> None:
    tally.updates += index.occupant_count
    counts.arrived += len(census.cars) - index.occupant_count
    for place in range(index.occupant_count, len(census.cars)):
        car = census.cars[census.occupants[place].row]
        number = vehicles[car.entity].id
        if 0 <= number < len(tally.arrived):
            tally.arrived[number], tally.driven[number] = now - car.gate.early, car.motion.distance


@compiled
def _filled(count: int, value: int) -> np.ndarray:
    items = np.empty(count, np.int32)
    for number in range(count):
        items[number] = value
    return items


@inlined
def _lowest_bit(bits: int) -> int:
    return math.frexp(float(bits & -bits))[1] - 1


@compiled
def _index_district(
    census: Census,
    index: RoadIndex,
    crossings: Crossings,
    districts: Districts,
    roads: RoadTables,
    district: int,
    rows: np.ndarray,
    place: int,
    interval: f32,
) -> None:
    runs = (
        (districts.first_lane[district], districts.first_lane[district + 1]),
        (districts.first_link[district], districts.first_link[district + 1]),
    )
    for first, end in runs:
        if first < end:
            _clear(index, roads, first, end)
    residents = 0
    for row in rows:
        rows[u32(residents)] = row
        residents += _enter(census, index, crossings, districts, roads, district, row, interval)
    for first, end in runs:
        for track in range(first, end):
            use = index.tracks[u32(track)]
            use.first, use.count, place = place, 0, place + use.count
    changers = 0
    for number in range(residents):
        row = rows[u32(number)]
        if census.cars[u32(row)].wish.side:
            rows[u32(changers)] = row
            changers += 1
        _line_up(census, index, row)
    for number in range(changers):
        settle_change(census, index, roads, i64(rows[u32(number)]), interval)


@inlined
def _clear(index: RoadIndex, roads: RoadTables, first: int, end: int) -> None:
    tracks, bays, zones = index.tracks, index.bays, index.zones
    for track in range(first, end):
        tracks[u32(track)] = TrackUse(0, 0, FAR, ZERO, NONE, -FAR, -FAR, ZERO, False)
    first, end = roads.tracks[u32(first)].first_stretch, roads.tracks[u32(end - 1)].last_stretch + 1
    for bay in range(first, end):
        bays[u32(bay)] = BayUse(np.inf, NONE, ZERO, ZERO, ZERO, ZERO, False, False, False, False)
    for zone in range(first * roads.sizes, end * roads.sizes):
        zones[u32(zone)] = ZoneUse(NONE, FAR)


@inlined
def _enter(
    census: Census,
    index: RoadIndex,
    crossings: Crossings,
    districts: Districts,
    roads: RoadTables,
    district: int,
    row: int,
    interval: f32,
) -> bool:
    """Count a vehicle on the district's tracks, in its bays and among its holders. Gives whether it is on one there."""
    car, listing, ticket = census.cars[u32(row)], census.listings[u32(row)], 0
    motion, gate, body, is_all = car.motion, car.gate, car.body, listing.districts == 1 << district
    # All is read before anything is written, so that the waits for memory overlap.
    rear, depth, hold_count = motion.offset - body.length - body.swing, 0, car.hold_count
    stretch, space, to_start, reserved = u32(gate.stretch), body.space, gate.to_start, car.patience.reserved
    is_inbound, leaves = gate.origin > motion.distance, gate.leaves & (not index.reroutes)
    asks, is_resident = gate.asks & (to_start < FORESIGHT * (motion.speed + f32(6))), listing.home == district
    is_stalled = (motion.speed < ONE) | (car.patience.full_bay != NONE) | (car.patience.refused > ZERO)
    if is_resident:
        index.tracks[u32(motion.track)].count += 1
    while rear < ZERO and depth < TRAIL and body.trail[depth] != NONE:
        behind = body.trail[depth]
        rear += roads.tracks[u32(behind)].length
        if (is_all or districts.of_track[u32(behind)] == district) and rear < index.tracks[u32(behind)].tail:
            index.tracks[u32(behind)].tail, index.tracks[u32(behind)].tail_speed = rear, motion.speed
            index.tracks[u32(behind)].tail_row = row
        depth += 1

    for number in range(hold_count):
        holder = census.holders[u32(row)].items[number]
        ticket = holder.ticket
        if is_all or districts.of_stretch[u32(holder.stretch)] == district:
            post_holder(index, roads, crossings, holder, row * LONGEST_WAY + number, car.driver.size)
        if is_all or districts.beyond[u32(holder.stretch)] == district:
            expect_holder(index, roads, holder, car, interval)

    if is_all or districts.of_stretch[stretch] == district:
        bay = index.bays[stretch]
        if is_inbound:
            bay.inbound += space
        if hold_count and motion.stood > PRESSING_SECONDS and gate.to_stop > HALF:
            bay.is_pressed = True
        bay.is_stalled |= is_stalled
        if leaves:
            bay.leaving += space
        else:
            join_queue(bay, row, space, INBOUND + ticket if is_inbound else to_start, asks)
    if reserved != NONE and districts.of_stretch[u32(reserved)] == district:
        index.bays[u32(reserved)].load += space
    return is_resident


@inlined
def _line_up(census: Census, index: RoadIndex, row: int) -> None:
    """Insert a vehicle among those on its track. They come in last round's order, so few are out of place."""
    occupants, motion, body = census.occupants, census.cars[u32(row)].motion, census.cars[u32(row)].body
    front, rear, speed = motion.offset, motion.offset - body.length - body.swing, motion.speed
    use = index.tracks[u32(motion.track)]
    first, place = use.first, use.first + use.count
    use.count += 1
    while place > first and occupants[u32(place - 1)].front > front:
        occupants[u32(place)] = occupants[u32(place - 1)]
        census.instructions[u32(occupants[u32(place)].row)].place = place
        place -= 1
    occupants[u32(place)] = LaneOccupant(front, rear, speed, row)
    census.instructions[u32(row)].place = place
