"""Vehicles that are ordered by an `Itinerary`: planning their routes, letting them in, and rerouting them."""

import numpy as np

import ecs
from ecs import Column, Commands, Entity, Gather, Lookup, Random, Time, Write, f32, i64
from systems.jit import compiled, inlined
from systems.traffic.driving.entering import EnteringCar, spot_on, try_to_enter
from systems.traffic.driving.idm import FAR, ZERO, braking_distance, interval_of
from systems.traffic.driving.occupancy import Census, OwnCar, RoadIndex
from systems.traffic.driving.paths import face_gate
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
    PlannedFor,
    Rank,
    RoadEntry,
    Route,
    TripState,
    VehicleCounts,
)
from systems.traffic.network.lane_plans import plan_lanes
from systems.traffic.network.routing import ANY_LANE, KEEPS_LANE, MAY_CHANGE, find_route
from systems.traffic.network.tables import NONE, STOP_SHORT, Choice, Roads


class Depot(ecs.Resource):
    """A vehicle of each type with its `speed_deviation`, and the first lane of each road."""

    models: Column[RoadEntry]
    deviations: np.ndarray
    first_lanes: np.ndarray


@compiled
def plan_departures(
    itinerary: Write[Itinerary],
    planned: Write[PlannedFor],
    entry: Write[RoadEntry],
    route: Write[Route],
    plan: Write[LanePlan],
    depot: Depot,
    roads: Roads,
    random: Random,
    time: Time,
) -> None:
    if not _is_new(itinerary, planned, route):
        return
    if not 0 <= itinerary.type < len(depot.models):
        raise ValueError("an Itinerary's type must be a place in the types of the Demand")
    follows_route = _follows_route(itinerary, planned, route, depot)
    start = route[0] if follows_route and len(route) else itinerary.start
    if not 0 <= start < len(depot.first_lanes) or (follows_route and not len(route)):
        raise ValueError("a new Itinerary needs a start and a destination, as places in Network.roads, or a Route")
    model, lane = depot.models[itinerary.type], i64(depot.first_lanes[start])
    entry.vehicle, entry.driver, entry.time, entry.seed = (
        model.vehicle,
        model.driver,
        time.elapsed,
        random.integer(2**32),
    )
    spread = depot.deviations[itinerary.type] * min(max(random.normal(), -2.0), 2.0)
    entry.driver.speed_factor = max(model.driver.speed_factor + spread, model.driver.speed_factor / 5)
    is_reachable = _replan(itinerary, route, plan, depot, roads, entry.driver, follows_route, 0, lane, ANY_LANE)
    itinerary.state = (
        TripState.WAITING if is_reachable and _find_room(entry, route, plan, depot, roads) else TripState.UNREACHABLE
    )
    _note(itinerary, planned, route)


@inlined
def _find_room(entry: RoadEntry, route: Route, plan: LanePlan, depot: Depot, roads: Roads) -> bool:
    """Choose the first road of the route on which the vehicle can stand."""
    entry.leg = 0
    for road in route:
        entry.first_lane = depot.first_lanes[road]
        entry.last_lane = entry.first_lane + roads.tracks[entry.first_lane].lanes - 1
        for lane in range(entry.first_lane, entry.last_lane + 1):
            if spot_on(roads, entry, plan, lane)[0] != NONE:
                return True
        entry.leg += roads.tracks[entry.first_lane].lanes
    return False


@compiled
def admit_itineraries(
    entities: Gather[Entity],
    itineraries: Write[Lookup[Itinerary]],
    entries: Write[Lookup[RoadEntry]],
    plans: Lookup[LanePlan],
    new: Write[EnteringCar],
    census: Write[Census],
    index: Write[RoadIndex],
    counts: Write[VehicleCounts],
    roads: Roads,
    time: Time,
    commands: Commands,
) -> None:
    """On each road, those who have waited longest try to enter."""
    for entity in entities:
        if itineraries[entity].state == TripState.WAITING:
            use = index.tracks[entries[entity].first_lane]
            use.longest_wait = max(use.longest_wait, f32(time.elapsed - entries[entity].time))
    for entity in entities:
        itinerary, entry, car = itineraries[entity], entries[entity], new.car
        if (
            itinerary.state == TripState.WAITING
            and f32(time.elapsed - entry.time) >= index.tracks[entry.first_lane].longest_wait
            and try_to_enter(census, index, roads, entry, plans[entity], new, interval_of(roads, time))
        ):
            entry.vehicle.id, itinerary.state = counts.next_id, TripState.DRIVING
            counts.next_id, counts.departed = counts.next_id + 1, counts.departed + 1
            commands.add(entity, entry.vehicle)
            commands.add(entity, car.driver)
            commands.add(entity, car.motion)
            commands.add(entity, car.gate)
            commands.add(entity, car.body)
            commands.add(entity, new.pose)


@compiled
def reroute(
    itinerary: Write[Itinerary],
    planned: Write[PlannedFor],
    route: Write[Route],
    plan: Write[LanePlan],
    motion: Write[Motion],
    gate: Write[GateAhead],
    wish: Write[LaneWish],
    rank: Write[Rank],
    body: Footprint,
    patience: Patience,
    driver: Write[Driver],
    holds: Holds,
    depot: Depot,
    roads: Roads,
) -> None:
    """The way as far as the gate has been granted, and stays. The new route starts on the gate's lane."""
    if gate.early >= ZERO or not _is_new(itinerary, planned, route):
        return
    follows_route, stretch = _follows_route(itinerary, planned, route, depot), roads.stretches[gate.stretch]
    lane, is_free = roads.tracks[stretch.track], len(holds) == 0 and gate.leg == motion.leg
    itinerary.state = TripState.PLANNING
    if lane.target != NONE or not (is_free or motion.leg >= 0):
        return
    reach = max(f32(motion.distance - gate.origin) + braking_distance(driver, motion.speed), stretch.bay_start)
    may_change = lane.change_room > 0 and reach < lane.change_until - f32(STOP_SHORT)
    kept, freedom = 0 if is_free else i64(gate.leg), MAY_CHANGE if may_change else KEEPS_LANE
    if follows_route and not len(route):
        itinerary.state = TripState.DRIVING
    elif _replan(itinerary, route, plan, depot, roads, driver, follows_route, kept, i64(stretch.track), freedom):
        itinerary.state, wish.side, wish.must, rank.place = TripState.DRIVING, 0, False, NONE
        motion.leg, driver.arrival = 0 if is_free else motion.leg, FAR
        car = OwnCar(motion, gate, body, patience, wish, driver, holds, plan)
        face_gate(roads, car, plan, i64(gate.stretch), kept, gate.origin)
    else:
        itinerary.state = TripState.UNREACHABLE
    _note(itinerary, planned, route)


@inlined
def _hash(route: Route) -> int:
    mixed = 0
    for road in route:
        mixed = (mixed * 1_000_003 + i64(road) + 1) % 8_796_093_022_151
    return mixed


@compiled
def _is_new(itinerary: Itinerary, planned: PlannedFor, route: Route) -> bool:
    return (
        itinerary.state == TripState.PLANNING
        or (itinerary.start, itinerary.destination, itinerary.type)
        != (planned.start, planned.destination, planned.type)
        or _hash(route) != planned.route
    )


@inlined
def _note(itinerary: Itinerary, planned: PlannedFor, route: Route) -> None:
    planned.start, planned.destination, planned.type = itinerary.start, itinerary.destination, itinerary.type
    planned.route = _hash(route)


@compiled
def _follows_route(itinerary: Itinerary, planned: PlannedFor, route: Route, depot: Depot) -> bool:
    """Whether the order is the route, and not the destination."""
    is_known = NONE <= itinerary.destination < len(depot.first_lanes)
    for road in route:
        is_known &= 0 <= road < len(depot.first_lanes)
    if not is_known:
        raise ValueError("an Itinerary's destination and the roads of a Route must be places in Network.roads")
    is_edited = len(route) > 0 and _hash(route) != planned.route
    return itinerary.destination == NONE or (itinerary.destination == planned.destination and is_edited)


@compiled
def _replan(
    itinerary: Itinerary,
    route: Route,
    plan: LanePlan,
    depot: Depot,
    roads: Roads,
    driver: Driver,
    follows_route: bool,
    kept: int,
    lane: int,
    freedom: int,
) -> bool:
    """Replace the route from a lane on, and all but the first `kept` choices. If there is no way, change nothing."""
    tracks, joins = roads.tracks, len(route)
    if follows_route:
        joins = 0
        while joins < len(route) and route[joins] != tracks[lane].road:
            joins += 1
        joins %= len(route)
    way = find_route(tracks, lane, freedom, route[joins] if follows_route else itinerary.destination, driver.class_bit)
    if not len(way):
        return False
    first_lanes, old = np.empty(len(way) + max(len(route) - joins - 1, 0), np.int64), len(plan)
    for number in range(len(first_lanes)):
        road = way[number] if number < len(way) else route[joins + 1 + number - len(way)]
        first_lanes[number] = depot.first_lanes[road]
        for _ in range(tracks[first_lanes[number]].lanes):
            plan.append(Choice(NONE, NONE, 0, False))
    is_stuck = np.empty(len(first_lanes), np.bool_)
    plan_lanes(tracks, first_lanes, driver.class_bit, plan, len(plan), is_stuck)
    first, end = plan[old + tracks[lane].lane], old
    is_possible = freedom == ANY_LANE or first.link != NONE or (freedom == MAY_CHANGE and first.shift != 0)
    for stuck in is_stuck:
        is_possible &= not stuck
    if is_possible:
        end = kept + len(plan) - old
        for number in range(kept, end):
            plan[number] = plan[number - kept + old]
        route.clear()
        for first_lane in first_lanes:
            route.append(tracks[first_lane].road)
        itinerary.destination = route[-1]
    while len(plan) > end:
        plan.pop()
    return is_possible
