"""People and lifts: calling one, waiting for it, and standing in it.

A lift's cars are a level of their own, so a rider is a walker like any other, who stands still there.
"""

import math
from typing import Any

import numpy as np

import ecs
from ecs import Commands, Entity, Lookup, Related, Time, Write, f32, i64
from systems.batches import batch_of
from systems.crowd.building.elements import Goal, Waiting
from systems.crowd.building.flights import LEVEL_SPEED
from systems.crowd.building.passages import add_passages
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.building.vertical.lift_cars import watch_lifts, work_lifts
from systems.crowd.building.vertical.lobbies import REACH, SQUARE, SQUARES, THRESHOLD
from systems.crowd.building.vertical.shafts import (
    NO_STOP,
    Car,
    CarPlaces,
    Landing,
    LiftCall,
    Lifts,
    LiftStop,
    LiftTallies,
    LiftTally,
    LiftWaits,
    Riding,
    StopTally,
    index_lifts,
)
from systems.crowd.building.ways import RouteChoice
from systems.crowd.walking.destinations import Destination
from systems.crowd.walking.elements import Heading, Intent, Position, SpeedLimit
from systems.crowd.walking.movement import move
from systems.geometry.plan import Plan
from systems.geometry.tiles import Tiles, node_at, tile_at
from systems.jit import clamp, compiled, inlined
from systems.navigation.routes import Routes
from systems.states.queues import InQueue

# Seconds between two decisions of the cars and of their callers, and between two estimates of the waits.
TICK_SECONDS, ESTIMATE_SECONDS = 0.2, 1.0
# People call a lift from this many metres behind the end of its queue.
_CALLING_REACH = 2.0
# By how many metres a route's distances may be out, and by what share a lobby's may be too long.
_SLACK, _ZIGZAG = 1.0, 0.1


def add_lifts(world: ecs.World, plan: Plan, site_plan: SitePlan, dt: float) -> None:
    """Run the plan's lifts for every walker whose `Goal` has a route that takes one. Each starts at its lowest stop."""
    shafts, stops = site_plan.lifts, np.cumsum([0, *(len(shaft.doors) for shaft in site_plan.lifts)])
    if not world.query(Landing).count():  # A loaded world has them, and the cars.
        world.spawn(stops[-1], batch_of(Landing, stop=np.arange(stops[-1])))  # type: ignore[arg-type]
        lift = np.repeat(np.arange(len(shafts)), [shaft.table.cars for shaft in shafts])
        sizes = np.array([shaft.capacity for shaft in shafts])[lift]
        cars = batch_of(Car, lift=lift, stop=stops[lift], first_place=np.cumsum(sizes) - sizes)
        world.spawn(len(lift), cars, CarPlaces)  # type: ignore[arg-type]
    landings, every = world.query(Landing), max(round(TICK_SECONDS / dt), 1)
    lifts = index_lifts(plan, site_plan, landings.entities()[np.argsort(landings.read(Landing)["stop"])], every * dt)
    tallies = LiftTallies(
        batch_of(StopTally, calls=np.zeros(stops[-1], int)), batch_of(LiftTally, stops=np.zeros(len(shafts), int))
    )
    waits = LiftWaits(lifts.lifts["wait"][lifts.stops["lift"]].astype(np.float32))
    for resource in (lifts, tallies, waits, Waiting):
        world.add_resource(resource)
    add_passages(world)
    keys: dict[str, Any] = {"every": every, "parallel": False}
    working = ecs.processor(name="crowd.work_lifts", after="walk.avoidance", before=[move], **keys)
    calling = ecs.processor(name="crowd.call_lifts", none_of=[Destination, LiftCall], after=[move], **keys)
    estimating = ecs.processor(name="crowd.estimate_waits", every=max(round(ESTIMATE_SECONDS / dt), 1), parallel=False)
    world.add_processors(wait_for_lifts, hold_riders, watch_lifts, working(work_lifts), calling(call_lifts))
    world.add_processors(estimating(estimate_waits))


def lift_summaries(world: ecs.World, site_plan: SitePlan) -> dict[str, dict[str, Any]]:
    """By lift: the people whom it has `carried`, the `stops` that it has made, and the waits of those people."""
    tallies = np.asarray(world.resource(LiftTallies).lifts).tolist() if site_plan.lifts else []
    return {
        shaft.name: {
            "carried": carried,
            "stops": stops,
            "mean_wait": round(waited / carried, 3) if carried else None,
            "longest_wait": round(longest, 3) if carried else None,
        }
        for shaft, (stops, carried, waited, longest) in zip(site_plan.lifts, tallies, strict=True)
    }


@inlined
def _offsets(door: LiftStop, position: Position) -> tuple[f32, f32]:
    """How far someone is across a door, and before it."""
    x, y = position.x - door.x, position.y - door.y
    return y * door.out_x - x * door.out_y, -(x * door.out_x + y * door.out_y)


@inlined
def _square_of(door: LiftStop, position: Position) -> tuple[int, int]:
    """The column and row in its lobby. Those at the edge stand for all that is beyond."""
    (across, before), middle, last = _offsets(door, position), f32(SQUARES + 0.5), f32(2 * SQUARES)
    column, row = middle + across * f32(1 / SQUARE), middle + (f32(THRESHOLD) - before) * f32(1 / SQUARE)
    return int(clamp(column, f32(0), last)), int(clamp(row, f32(0), last))


@inlined
def _walk_to(door: LiftStop, position: Position, lifts: Lifts) -> f32:
    """It is infinite from outside the door's lobby."""
    column, row = _square_of(door, position)
    return lifts.distances[door.lobby, column, row]


@inlined
def _head_for(door: LiftStop, position: Position, heading: Heading, lifts: Lifts) -> None:
    column, row = _square_of(door, position)
    across, inward = lifts.directions[door.lobby, column, row, 0], lifts.directions[door.lobby, column, row, 1]
    if across != 0 or inward != 0:
        heading.x, heading.y = inward * door.out_x - across * door.out_y, inward * door.out_y + across * door.out_x


@inlined
def _queue_end(door: LiftStop, people: int, lifts: Lifts) -> f32:
    return lifts.queue_ends[door.lobby, min(max(people, 0), lifts.queue_ends.shape[1] - 1)]


@inlined
def _distance_from(door: LiftStop, route: int, tiles: Tiles, routes: Routes) -> f32:
    x, y = door.x - f32(THRESHOLD) * door.out_x, door.y - f32(THRESHOLD) * door.out_y
    return routes.distance[route, node_at(tiles, x, y)]


@compiled
def _ride_on_route(stop: int, route: int, position: Position, lifts: Lifts, tiles: Tiles, routes: Routes) -> int:
    """The stop that someone's route rides to from this one, or `NO_STOP` if it does not lead in at its door."""
    door, own = lifts.stops[stop], routes.distance[route, node_at(tiles, position.x, position.y)]
    rules, at_door = lifts.lifts[door.lift], _distance_from(door, route, tiles, routes)
    if not at_door + (1 - _ZIGZAG) * _walk_to(door, position, lifts) - THRESHOLD - _SLACK < own < math.inf:
        return NO_STOP
    best, least = NO_STOP, at_door + 2 * _SLACK
    for other in range(rules.first_stop, rules.end_stop):
        ride = abs(lifts.stops[other].height - door.height) + rules.door_time + 2 * rules.transfer_time
        beyond = _distance_from(lifts.stops[other], route, tiles, routes)
        if beyond < at_door and beyond + LEVEL_SPEED * (rules.wait + ride) < least:
            best, least = other, beyond + LEVEL_SPEED * (rules.wait + ride)
    return best


@compiled
def call_lifts(
    entity: Entity,
    position: Position,
    goal: Goal,
    intent: Intent,
    choice: RouteChoice | None,
    tickets: Lookup[InQueue],
    queues: Related[InQueue],
    lifts: Lifts,
    tallies: Write[LiftTallies],
    tiles: Tiles,
    routes: Routes,
    time: Time,
    commands: Commands,
) -> None:
    tile = tile_at(tiles, position.x, position.y)
    for entry in range(lifts.starts[tile], lifts.starts[tile + 1]):
        stop = i64(lifts.listed[entry])
        alight, has_chosen = NO_STOP, False
        if choice is not None:
            alight, has_chosen = choice.alight if choice.board == stop else NO_STOP, choice.way >= 0
        if intent.speed == 0 or (has_chosen and alight == NO_STOP):
            continue
        door = lifts.stops[stop]
        reach = _queue_end(door, queues.count(lifts.landings[stop]), lifts) + f32(_CALLING_REACH)
        if _walk_to(door, position, lifts) < reach and not tickets.has(entity):
            if not has_chosen:
                alight = _ride_on_route(stop, goal.route, position, lifts, tiles, routes)
            if alight != NO_STOP:
                commands.add(entity, InQueue(lifts.landings[stop], time.elapsed))
                commands.add(entity, LiftCall(stop, alight, goal.route, tallies.stops[stop].calls))
                tallies.stops[stop].calls += 1
                return


@ecs.processor(name="crowd.wait_for_lifts", group="walk.limits")
@compiled
def wait_for_lifts(
    entity: Entity,
    limit: Write[SpeedLimit],
    heading: Write[Heading],
    call: LiftCall,
    place: InQueue | None,
    position: Position,
    goal: Goal,
    choice: RouteChoice | None,
    queues: Related[InQueue],
    lifts: Lifts,
    tallies: LiftTallies,
    commands: Commands,
) -> None:
    """People gather round the door, the later further from it, and move up as the queue does."""
    landing, is_queueing = lifts.landings[call.board], False
    if place is not None:
        is_queueing = place.target == landing
    is_wanted = goal.route == call.route
    if choice is not None:
        is_wanted |= choice.way >= 0  # They go by their choice, whatever their route.
    door = lifts.stops[call.board]
    across, before = _offsets(door, position)
    if not is_queueing or not is_wanted or not across * across + before * before < f32((REACH + _CALLING_REACH) ** 2):
        commands.remove(entity, LiftCall)
        if is_queueing:
            commands.remove(entity, InQueue)
        return
    ahead = call.number - (tallies.stops[call.board].calls - queues.count(landing))
    if _walk_to(door, position, lifts) <= _queue_end(door, ahead, lifts):
        limit.stand()
    else:
        _head_for(door, position, heading, lifts)


@ecs.processor(name="crowd.hold_riders", group="walk.limits", all_of=[Riding])
@compiled
def hold_riders(limit: Write[SpeedLimit]) -> None:
    limit.stand()


@inlined
def round_trip(lifts: Lifts, stop: int) -> float:
    """About the seconds that a car takes for a full load from this stop."""
    rules = lifts.lifts[lifts.stops[stop].lift]
    middle = lifts.stops[rules.end_stop - 1].height / 2
    return 2 * (max(lifts.stops[stop].height, middle) + rules.door_time + rules.capacity * rules.transfer_time)


@compiled
def estimate_waits(car: Car, queues: Related[InQueue], lifts: Lifts, waits: Write[LiftWaits]) -> None:
    """Calls are answered in turn, so a newcomer waits for the round trips of all who are queueing at any stop.

    Each such stop may need a halt for part of a load, and a car may only just have left.
    """
    rules, work, longest = lifts.lifts[car.lift], 0.0, 0.0
    for stop in range(rules.first_stop, rules.end_stop):
        trip, people = round_trip(lifts, stop), queues.count(lifts.landings[stop])
        if people > 0:
            work += trip * people / rules.capacity + rules.door_time
            longest = max(longest, trip)
    waits.seconds[rules.first_stop : rules.end_stop] = rules.wait + (work + longest / 2) / rules.cars
