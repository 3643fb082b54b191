"""Building the index. Each vehicle reports itself, and each district then enters the reports that concern it."""

import math
from typing import Any

import numpy as np
from numba import prange

from ecs import Entity, Lookup, PerRow, Time, Write, f32, f64, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.changing import settle_change
from systems.traffic.driving.idm import FAR, FORESIGHT, ZERO, interval_of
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
from systems.traffic.network.lights import Lights, stays_green, switch
from systems.traffic.network.tables import NONE, Roads

LONGEST_INTERVAL = 1.0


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
    roads: Roads,
    time: Time,
) -> None:
    car: Any = own.cars
    car.entity, car.motion, car.gate, car.patience, car.wish = entity, motion, gate, patience, wish
    car.hold_count, car.body, car.driver = len(holds), body, driver
    own.instructions = Instruction(NONE, FAR, ZERO, FAR, ZERO, NONE, 0, NONE, NONE, False)
    home = i64(districts.of_track[motion.track])
    concerned = 1 << home | 1 << i64(districts.of_stretch[gate.stretch])
    if patience.reserved != NONE:
        concerned |= 1 << i64(districts.of_stretch[patience.reserved])
    rear, depth = motion.offset - body.length - body.swing, 0
    while rear < ZERO and depth < TRAIL and body.trail[depth] != NONE:
        concerned |= 1 << i64(districts.of_track[body.trail[depth]])
        rear += roads.tracks[body.trail[depth]].length
        depth += 1
    for number in range(len(holds)):
        hold, holder = holds[number], own.holders.items[number]
        holder.ticket, holder.stretch, holder.position = hold.ticket, hold.stretch, motion.distance - hold.origin
        describe_holder(holder, car, gate.to_start, interval_of(roads, time))
        concerned |= 1 << i64(districts.of_stretch[hold.stretch]) | 1 << i64(districts.beyond[hold.stretch])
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
    roads: Roads,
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
        _index_district(census, index, lights, crossings, districts, roads, district, own, places[district], interval)


@compiled
def _rows_by_district(census: Census, index: RoadIndex, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that concern each district, in last round's order; where those start; and where its occupants do."""
    listings, known = census.listings, i64(index.occupant_count)
    ranked, starts, places = _filled(known + len(listings), NONE), _filled(count + 2, 0), _filled(count + 1, 0)
    end, present = known, len(listings)
    for row in range(len(listings)):
        listing = listings[row]
        if listing.districts == 0:
            present -= 1
            census.occupants[present].row = row
            continue
        rank = i64(listing.rank)
        if not 0 <= rank < known or ranked[rank] != NONE:
            rank = end
            end += 1
        ranked[rank] = row
        places[listing.home + 1] += 1
        others = i64(listing.districts) ^ 1 << listing.home
        while others:
            starts[_lowest_bit(others) + 2] += 1
            others &= others - 1
    for district in range(count):
        starts[district + 2] += starts[district + 1] + places[district + 1]
        places[district + 1] += places[district]
    rows = _filled(i64(starts[count + 1]), 0)
    for rank in range(end):
        if ranked[rank] != NONE:
            listing = listings[ranked[rank]]
            district, others = i64(listing.home), i64(listing.districts) ^ 1 << listing.home
            while True:
                rows[starts[district + 1]] = ranked[rank]
                starts[district + 1] += 1
                if not others:
                    break
                district, others = _lowest_bit(others), others & (others - 1)
    index.occupant_count = present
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
    lights: Lights,
    crossings: Crossings,
    districts: Districts,
    roads: Roads,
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
        _enter(census, index, lights, crossings, districts, roads, district, row, interval)
        rows[residents] = row
        residents += census.listings[row].home == district
    for first, end in runs:
        for track in range(first, end):
            use = index.tracks[track]
            use.first, use.count, place = place, 0, place + use.count
    changers = 0
    for number in range(residents):
        row = rows[number]
        _line_up(census, index, row)
        rows[changers] = row
        changers += census.cars[row].wish.side != 0
    for number in range(changers):
        settle_change(census, index, roads, i64(rows[number]), interval)


@inlined
def _clear(index: RoadIndex, roads: Roads, first: int, end: int) -> None:
    tracks, bays, zones = index.tracks, index.bays, index.zones
    for track in range(first, end):
        tracks[track] = TrackUse(0, 0, FAR, ZERO, -FAR, -FAR, ZERO, False)
    first, end = roads.tracks[first].first_stretch, roads.tracks[end - 1].last_stretch + 1
    for bay in range(first, end):
        bays[bay] = BayUse(np.inf, NONE, ZERO, ZERO, ZERO, False, False)
    for zone in range(first * roads.sizes, end * roads.sizes):
        zones[zone] = ZoneUse(NONE, FAR, FAR)


@inlined
def _enter(
    census: Census,
    index: RoadIndex,
    lights: Lights,
    crossings: Crossings,
    districts: Districts,
    roads: Roads,
    district: int,
    row: int,
    interval: f32,
) -> None:
    """Count a vehicle on its tracks, in its bays and among the holders, as far as those are this district's."""
    car, listing, ticket = census.cars[row], census.listings[row], 0
    motion, gate, body, is_all = car.motion, car.gate, car.body, listing.districts == 1 << district
    if listing.home == district:
        index.tracks[motion.track].count += 1
    rear, depth = motion.offset - body.length - body.swing, 0
    while rear < ZERO and depth < TRAIL and body.trail[depth] != NONE:
        behind = body.trail[depth]
        rear += roads.tracks[behind].length
        if (is_all or districts.of_track[behind] == district) and rear < index.tracks[behind].tail:
            index.tracks[behind].tail, index.tracks[behind].tail_speed = rear, motion.speed
        depth += 1

    for number in range(car.hold_count):
        holder = census.holders[row].items[number]
        ticket = holder.ticket
        if is_all or districts.of_stretch[holder.stretch] == district:
            post_holder(index, roads, crossings, holder, row * LONGEST_WAY + number, car.driver.size)
        if is_all or districts.beyond[holder.stretch] == district:
            expect_holder(index, roads, holder, car, interval)

    if is_all or districts.of_stretch[gate.stretch] == district:
        bay, is_inbound = index.bays[gate.stretch], gate.origin > motion.distance
        if is_inbound:
            bay.inbound += body.space
        if gate.leaves and not index.reroutes:
            bay.leaving += body.space
        else:
            is_near = gate.asks and gate.to_start < FORESIGHT * (motion.speed + f32(6))
            asks = is_near and (gate.signal == NONE or stays_green(lights, gate.signal, gate.link, interval))
            join_queue(bay, row, body.space, INBOUND + ticket if is_inbound else gate.to_start, asks)
    reserved = car.patience.reserved
    if reserved != NONE and districts.of_stretch[reserved] == district:
        index.bays[reserved].load += body.space


@inlined
def _line_up(census: Census, index: RoadIndex, row: int) -> None:
    """Insert a vehicle among those on its track. They come in last round's order, so few are out of place."""
    occupants, motion, body = census.occupants, census.cars[row].motion, census.cars[row].body
    use = index.tracks[motion.track]
    place = use.first + use.count
    use.count += 1
    while place > use.first and occupants[place - 1].front > motion.offset:
        occupants[place] = occupants[place - 1]
        census.instructions[occupants[place].row].place = place
        place -= 1
    occupants[place] = LaneOccupant(motion.offset, motion.offset - body.length - body.swing, motion.speed, row)
    census.instructions[row].place = place
