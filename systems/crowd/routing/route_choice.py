"""Choosing the way out of each room, and changing one's mind.

Whoever enters a room takes the way that promises the least time to their goal. Once a second everyone notes how far
they have to go, and whether another way now looks better. Those for whom one does then choose one after another,
nearest first, each seeing what the last did. If all chose at once, all would run to the same empty door.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import ecs
from ecs import Column, Entity, Gather, Lookup, Time, Write, f32, i64
from systems.crowd.building.doors import Doors
from systems.crowd.building.elements import Goal, Progress
from systems.crowd.building.exits import Turnstile, Turnstiles
from systems.crowd.building.site import NO_STAGE, RouteTargets
from systems.crowd.building.timetable import Timetable
from systems.crowd.building.vertical.shafts import LiftCall, LiftWaits
from systems.crowd.building.ways import NONE, RouteChoice, WayBid, Ways
from systems.crowd.routing.queue_times import (
    AIMS_A_TARGET,
    IS_PATIENT,
    LONGEST_IDLE,
    RINGS,
    SPARE_SHARE,
    WAIT_WEIGHT,
    WEIGHS_QUEUES,
    WayQueues,
    closure_cost,
    closure_for,
    idle_at,
    judge_flow,
    make_queues,
    ring_of,
    solve,
    time_turns,
    wait_at,
)
from systems.crowd.walking.destinations import Destination
from systems.crowd.walking.elements import Heading, Intent, Position, Walker
from systems.geometry.exits import ANY_EXIT, NO_EXIT
from systems.geometry.tiles import Tiles, node_at
from systems.jit import compiled, inlined
from systems.navigation.heap import ITEM_BITS, key_of, pop, push
from systems.navigation.marching import UNIT
from systems.navigation.routes import Routes

REVIEW_SECONDS = 1.0
# Another way must save this many metres, and this share of the waits ahead. Each change of mind in a room adds as much
# again, and a way that has just been given up must save twice that.
LEAST_SAVING = 1.5
LOYALTY = 0.1
# Someone on whose route a way has closed this often waits for the next that does, or they might go to and fro for ever.
TURNED_AWAY = 2
# The reviews that someone sits out after a change of mind.
REST = 3
# Someone within this distance of their way, who makes under this share of their speed, is held up by it.
JAM_REACH, JAM_PACE = 3.0, 0.5
# Metres that count as getting somewhere.
LEAST_GAIN = 0.3
# Someone this near their door of a train keeps to it.
BOARDING = 2.5
# Someone who is held this near an exit's goal is standing in line in it.
_IN_EXIT = 0.5
# A lift's queue may reach back through so many rooms.
LEGS_TO_A_LIFT = 3
# No stride is this long.
_JUST_PAST = 0.7


def add_route_choice(
    world: ecs.World, ways: Ways, dt: float, steering: ecs.Processor, preferences: Sequence[Sequence[float]] = ()
) -> None:
    """Let those who have a `RouteChoice` choose their ways. `steering` is what heads them along their routes.

    Each of the `preferences` has, by exit, the seconds that someone would spend to leave by it.
    """
    every = max(round(REVIEW_SECONDS / dt), 1)
    world.add_resource(ways)
    world.add_resource(make_queues(ways, preferences, every))
    settled: list[Any] = [Destination, LiftCall]  # Those who have called a lift think again in `giving_up`.
    following = ecs.processor(
        follow_ways, name="crowd.follow_ways", group="steering.goals", after=[steering], none_of=settled
    )
    keys: dict[str, Any] = {"phase": "post_update", "every": every, "none_of": settled}
    bidding = ecs.processor(bid_for_ways, name="crowd.bid_for_ways", **keys)
    reviewing = ecs.processor(review_ways, name="crowd.review_ways", after=[bidding], parallel=False, **keys)
    world.add_processors(following, bidding, reviewing)


@inlined
def leg_distance(ways: Ways, room_index: int, leg: int, place: int) -> f32:
    room = ways.rooms[room_index]
    return ways.distances[room.first_distance + i64(place - room.first_place) * room.legs + leg - room.first_leg]


@inlined
def _pull_of_each(choice: RouteChoice, speed: float, ways: Ways, queues: WayQueues) -> float:
    """The metres by which each other person in the room makes their own way seem shorter to someone who herds."""
    room, others = ways.rooms[choice.room], -1 if choice.leg != NONE else 0
    for leg in range(room.first_leg, room.first_leg + room.legs):
        others += queues.queues[ways.legs[leg].way].people
    return choice.herding * speed / max(others, 1)


@compiled
def _best_leg(
    choice: RouteChoice, place: int, to_go: float, speed: float, shunned: int, ways: Ways, queues: WayQueues
) -> int:
    """The one that they have, with `to_go` metres left, unless another is enough better. `shunned` is a last resort."""
    room, best, least, margin = ways.rooms[choice.room], NONE, math.inf, 0.0
    prospects = queues.prospects[choice.aim * len(ways.legs) :]
    per_second = WAIT_WEIGHT * speed * (choice.aim & WEIGHS_QUEUES)
    pull = _pull_of_each(choice, speed, ways, queues) if choice.herding > 0 else 0.0
    if choice.leg != NONE:
        onward, wait = prospects[choice.leg], per_second * wait_at(queues, choice.way, to_go, True)
        best, least = choice.leg, to_go + wait + closure_for(queues, choice.way, choice.aim) + onward.cost
        least -= pull * max(queues.queues[choice.way].people - 1, 0)
        wait -= per_second * idle_at(queues, choice.way, to_go)
        margin = (LEAST_SAVING + LOYALTY * (wait + onward.wait)) * (1 + choice.changes)
    for leg in range(room.first_leg, room.first_leg + room.legs):
        way, distance = ways.legs[leg].way, leg_distance(ways, choice.room, leg, place)
        cost = distance + closure_for(queues, way, choice.aim) + prospects[leg].cost
        cost += margin * (1 + (leg == choice.given_up))
        cost += 1e6 * (way == shunned) - pull * queues.queues[way].people
        if cost < least and leg != choice.leg:
            cost += per_second * wait_at(queues, way, distance, False)
            if cost < least:
                best, least = leg, cost
    return best if least < math.inf else NONE


@compiled
def take_leg(choice: RouteChoice, leg: int, ways: Ways, queues: WayQueues) -> None:
    choice.leg, choice.way, choice.exit, choice.board, choice.alight = leg, NONE, NO_EXIT, NONE, NONE
    if leg != NONE:
        prospects, choice.way = queues.prospects[choice.aim * len(ways.legs) :], ways.legs[leg].way
        choice.exit = prospects[leg].exit
        for _ in range(LEGS_TO_A_LIFT):
            stop, leg = ways.ways[ways.legs[leg].way].stop, prospects[leg].next_leg
            if leg == NONE:
                return
            if stop != NONE:
                choice.board, choice.alight = stop, ways.ways[ways.legs[leg].way].stop
                return


@compiled
def _take_aim(choice: RouteChoice, goal: Goal, targets: RouteTargets, ways: Ways, queues: WayQueues) -> None:
    """Someone whose body or goal has no ways is left without an aim."""
    choice.route, choice.goal_exit, body, aim = goal.route, goal.exit, NONE, NONE
    for kind in range(len(ways.radii)):
        if ways.radii[kind] == targets.radius[goal.route] and ways.take_stairs[kind] == targets.stairs[goal.route]:
            body = kind
    if body != NONE and (goal.exit != NO_EXIT or targets.stage[goal.route] != NO_STAGE):
        target = 1 + goal.exit if goal.exit != NO_EXIT else 1 + ways.exits + targets.stage[goal.route]
        if goal.exit == ANY_EXIT and choice.preference != NONE:
            target = 1 + ways.exits + ways.stages + choice.preference
        aim = AIMS_A_TARGET * target + IS_PATIENT * (choice.turned_away >= TURNED_AWAY) + choice.weighs_queues
    if aim != choice.aim or body != choice.body:
        choice.aim, choice.body, choice.room, choice.least_left = aim, body, NONE, math.inf
        take_leg(choice, NONE, ways, queues)


@inlined
def room_at(ways: Ways, place: int) -> int:
    room, high = 0, len(ways.rooms) - 1
    while room < high:
        middle = (room + high) // 2
        room, high = (room, middle) if place < ways.rooms[middle].end_place else (middle + 1, high)
    return room


@compiled
def _enter(choice: RouteChoice, place: int, speed: float, ways: Ways, queues: WayQueues) -> None:
    """Choose in the room of this place. Whoever came in on purpose does not turn straight back."""
    room = room_at(ways, place)
    back = ways.ways[choice.way].back if choice.leg != NONE and ways.legs[choice.leg].next_room == room else NONE
    choice.room, choice.leg, choice.given_up, choice.changes, choice.rest = room, NONE, NONE, 0, 0
    leg = _best_leg(choice, place, 0.0, speed, back, ways, queues) if queues.is_solved[choice.aim] else NONE
    take_leg(choice, leg, ways, queues)


@inlined
def _is_in_room(choice: RouteChoice, place: int, ways: Ways) -> bool:
    return choice.room != NONE and ways.rooms[choice.room].first_place <= place < ways.rooms[choice.room].end_place


@inlined
def _is_past(choice: RouteChoice, position: Position, ways: Ways) -> bool:
    """For a way that has the same room on both sides."""
    if choice.leg == NONE or ways.legs[choice.leg].next_room != choice.room:
        return False
    way = ways.ways[choice.way]
    dx, dy = position.x - way.x, position.y - way.y
    across, out = dy * way.out_x - dx * way.out_y, dx * way.out_x + dy * way.out_y
    return 0 < out < _JUST_PAST and abs(across) < way.half_width + out


@compiled
def follow_ways(
    heading: Write[Column[Heading]],
    choices: Write[Column[RouteChoice]],
    position: Column[Position],
    goal: Column[Goal],
    walker: Column[Walker],
    tiles: Tiles,
    routes: Routes,
    targets: RouteTargets,
    ways: Ways,
    queues: WayQueues,
) -> None:
    """Whoever has no leg, or is where it gives no direction, follows the route of their `Goal`."""
    count, place_of, directions = len(choices), ways.places, ways.directions
    nodes, places, steps = np.empty(count, np.uint32), np.empty(count, np.int64), np.empty((count, 2), np.int8)
    for i in range(count):
        if goal[i].route != choices[i].route or goal[i].exit != choices[i].goal_exit:
            _take_aim(choices[i], goal[i], targets, ways, queues)
    for i in range(count):
        nodes[i] = node_at(tiles, position[i].x, position[i].y)
    # Most reads of the large arrays miss the cache. A loop that does nothing else keeps many of them in flight.
    for i in range(count):
        places[i] = place_of[np.uint64(max(choices[i].body, 0)), nodes[i]]
    for i in range(count):
        choice, place, places[i] = choices[i], places[i], NONE
        if place != NONE and choice.aim != NONE:
            if not _is_in_room(choice, place, ways) or _is_past(choice, position[i], ways):
                _enter(choice, place, walker[i].desired_speed, ways, queues)
            if choice.leg != NONE:
                places[i] = ways.legs[choice.leg].first_direction + place - ways.rooms[choice.room].first_place
    for i in range(count if len(directions) else 0):
        entry = np.uint64(max(places[i], 0))
        steps[i, 0], steps[i, 1] = directions[entry, 0], directions[entry, 1]
    for i in range(count):
        x, y = steps[i, 0], steps[i, 1]
        if places[i] == NONE or not x | y:
            x, y = routes.direction[goal[i].route, nodes[i], 0], routes.direction[goal[i].route, nodes[i], 1]
        if x | y:
            heading[i].x, heading[i].y = f32(x) * f32(1 / UNIT), f32(y) * f32(1 / UNIT)


@compiled
def bid_for_ways(
    bid: Write[WayBid],
    choice: Write[RouteChoice],
    progress: Write[Progress],
    position: Position,
    walker: Walker,
    intent: Intent,
    tiles: Tiles,
    ways: Ways,
    queues: WayQueues,
    time: Time,
) -> None:
    """Those who stand on purpose are in no queue, and do not change their minds."""
    last_way, last_distance, reviews_at_exit, bid.reviews_at_exit = bid.way, bid.distance, bid.reviews_at_exit, 0
    place = ways.places[choice.body, node_at(tiles, position.x, position.y)] if choice.aim != NONE else NONE
    bid.aim, bid.way, bid.place, bid.speed = choice.aim, NONE, NONE, walker.desired_speed
    bid.has_stayed = bid.is_held_up = bid.would_change = False
    is_standing = walker.desired_speed <= 0 or (intent.heading_x == 0 and intent.heading_y == 0 and intent.speed == 0)
    if not _is_in_room(choice, place, ways):
        return
    if choice.leg == NONE:
        room, bid.distance = ways.rooms[choice.room], math.inf
        for leg in range(room.first_leg, room.first_leg + room.legs):
            bid.distance = min(bid.distance, leg_distance(ways, choice.room, leg, place))
        bid.place, bid.would_change, bid.speed = place, True, 0 if is_standing else bid.speed
        return
    bid.place, bid.distance = place, leg_distance(ways, choice.room, choice.leg, place)
    take_leg(choice, choice.leg if _leads_on(choice, ways, queues) else NONE, ways, queues)
    if choice.leg != NONE and intent.speed == 0 and ways.ways[choice.way].exit != NO_EXIT and bid.distance < _IN_EXIT:
        bid.distance, bid.reviews_at_exit = 0, reviews_at_exit + 1
    elif choice.leg == NONE or is_standing:
        bid.speed = 0
        return
    stride = JAM_PACE * max(intent.speed, 0.5) * queues.review_steps * time.dt
    bid.way, bid.has_stayed = choice.way, choice.way == last_way
    bid.is_held_up = bid.has_stayed and bid.distance < JAM_REACH and last_distance - bid.distance < stride
    choice.left = bid.distance + queues.prospects[choice.aim * len(ways.legs) + choice.leg].walk
    if choice.left < choice.least_left - LEAST_GAIN:  # On a detour, their route would not show that they get anywhere.
        progress.nearest = math.inf if choice.least_left < math.inf else progress.nearest
        choice.least_left = choice.left
    is_free = not choice.follows and (intent.speed > 0 or bid.reviews_at_exit > 0)
    if choice.rest:
        choice.rest -= 1
    elif is_free and not (ways.ways[choice.way].fills and bid.distance < BOARDING):
        bid.would_change = _best_leg(choice, place, bid.distance, bid.speed, NONE, ways, queues) != choice.leg


@inlined
def _leads_on(choice: RouteChoice, ways: Ways, queues: WayQueues) -> bool:
    return queues.prospects[choice.aim * len(ways.legs) + choice.leg].cost < math.inf


@compiled
def review_ways(
    entities: Gather[Entity],
    bids: Gather[WayBid],
    choices: Write[Lookup[RouteChoice]],
    bid_of: Write[Lookup[WayBid]],
    ways: Ways,
    queues: Write[WayQueues],
    timetable: Timetable,
    turnstiles: Turnstiles | None,
    turnstile_of: Lookup[Turnstile],
    doors: Doors | None,
    lifts: LiftWaits | None,
    time: Time,
) -> None:
    has_changed = has_closed = False
    for index in range(len(ways.ways)):
        way, queue, steps, free_at = ways.ways[index], queues.queues[index], 0.0, 0.0
        if way.exit != NO_EXIT:
            steps = timetable.opens_at(way.exit, time.step) - time.step
            queue.spare = (
                SPARE_SHARE * (timetable.closes[timetable.period_at(way.exit, time.step)] - time.step) * time.dt
            )
        if turnstiles is not None and way.exit != NO_EXIT:
            free_at = turnstile_of[turnstiles.by_exit[way.exit]].free_at
        if doors is not None and way.door != NONE:
            steps, free_at = doors.states[way.door].opens_in, doors.states[way.door].free_at
        queue.delay = min(max(steps * time.dt, free_at - time.elapsed, 0.0), LONGEST_IDLE)
        if steps > 0:
            queue.aboard *= 0  # The next train comes empty.
        if lifts is not None and way.stop != NONE:
            queue.delay = max(lifts.seconds[way.stop] - way.least_wait, 0.0)
        has_changed |= (steps > 0) != (queue.closure > 0)
        queue.has_closed = steps > 0 and queue.closure == 0
        has_closed |= queue.has_closed
        queue.closure = closure_cost(steps * time.dt)
    if has_closed:
        _note_closures(entities, bids, choices, ways, queues)
    _count(bids, ways, queues, queues.review_steps * time.dt)
    for aim in range(len(queues.is_solved)):
        if queues.is_solved[aim]:
            solve(ways, queues, aim)
    order, turns = np.empty(len(bids) + 1, np.int64), 0
    for row in range(len(bids)):
        if bids[row].would_change or (has_changed and bids[row].place != NONE):
            # Of those in line in an exit, the last to come is the first to think of leaving it.
            push(order, turns, key_of(bids[row].distance + 1e-5 * bids[row].reviews_at_exit, row))
            turns += 1
    for left in range(turns, 0, -1):
        entity = entities[pop(order, left) & ITEM_BITS]
        _reconsider(choices[entity], bid_of[entity], has_changed, ways, queues)


@compiled
def _note_closures(
    entities: Column[Entity], bids: Column[WayBid], choices: Write[Lookup[RouteChoice]], ways: Ways, queues: WayQueues
) -> None:
    """Call it while the prospects are still those that people went by."""
    for row in range(len(bids)):
        if bids[row].way != NONE and choices[entities[row]].turned_away < TURNED_AWAY:
            choice = choices[entities[row]]
            leg = choice.leg
            while leg != NONE and not queues.queues[ways.legs[leg].way].has_closed:
                leg = queues.prospects[choice.aim * len(ways.legs) + leg].next_leg
            if leg != NONE:
                choice.turned_away, choice.route = choice.turned_away + 1, NONE  # So that they take aim again.


@compiled
def _count(bids: Column[WayBid], ways: Ways, queues: WayQueues, seconds: float) -> None:
    """Whoever was in a queue at the last review, and is not now, has passed."""
    before = np.empty(len(ways.ways), np.int64)
    for way in range(len(ways.ways)):
        queue = queues.queues[way]
        for ring in range(RINGS if queue.people else 0):
            queues.counts[way, ring] = 0
        before[way], queue.people, queue.stayed, queue.held_up = queue.people, 0, 0, 0
    queues.is_solved.fill(False)
    for bid in bids:
        if bid.aim != NONE:
            queues.is_solved[bid.aim] = True
        if bid.way != NONE:
            queue = queues.queues[bid.way]
            queue.people, queue.stayed = queue.people + 1, queue.stayed + bid.has_stayed
            queue.held_up += bid.is_held_up
            queues.counts[bid.way, ring_of(bid.distance)] += 1
    emptiest = np.full(ways.exits, math.inf)
    for way in range(len(ways.ways)):
        queue, passed = queues.queues[way], max(before[way] - queues.queues[way].stayed, 0)
        judge_flow(queue, ways.ways[way].flow, passed, seconds)
        if queue.people:
            time_turns(queues, way)
        if ways.ways[way].fills:
            queue.aboard += passed * (queue.closure == 0)
            emptiest[ways.ways[way].exit] = min(emptiest[ways.ways[way].exit], queue.aboard)
    for way in range(len(ways.ways)):
        if ways.ways[way].fills:
            queues.queues[way].aboard -= emptiest[ways.ways[way].exit]


@compiled
def _reconsider(choice: RouteChoice, bid: WayBid, is_afresh: bool, ways: Ways, queues: WayQueues) -> None:
    """When a door has opened or closed, earlier changes of mind are forgotten."""
    if is_afresh:
        choice.changes, choice.given_up = 0, NONE
    old, leg = choice.leg, _best_leg(choice, bid.place, bid.distance, bid.speed, NONE, ways, queues)
    take_leg(choice, leg, ways, queues)
    if leg == old:
        return
    choice.least_left = math.inf
    if old != NONE and not is_afresh:
        choice.given_up, choice.changes, choice.rest = old, min(choice.changes + 1, 100), REST
    tally(bid, -1, queues)
    if leg != NONE:
        bid.distance = leg_distance(ways, choice.room, leg, bid.place)
        choice.left = bid.distance + queues.prospects[choice.aim * len(ways.legs) + leg].walk
    bid.way = choice.way if bid.speed > 0 else NONE
    tally(bid, 1, queues)


@inlined
def tally(bid: WayBid, change: int, queues: WayQueues) -> None:
    if bid.way != NONE:
        queues.queues[bid.way].people += change
        queues.counts[bid.way, ring_of(bid.distance)] += change
        time_turns(queues, bid.way)
