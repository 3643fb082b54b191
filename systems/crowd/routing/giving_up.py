"""Giving up on a lift for another way, such as stairs that have cleared.

Once a second the callers think again, in the order of their calls. So whoever leaves shortens the wait of those behind,
and lengthens the queue that they would join.
"""

import math

import numpy as np

import ecs
from ecs import Commands, Entity, Gather, Lookup, Write, f32
from systems.crowd.building.vertical.lifts import round_trip
from systems.crowd.building.vertical.lobbies import THRESHOLD
from systems.crowd.building.vertical.shafts import LiftCall, Lifts
from systems.crowd.building.ways import NONE, RouteChoice, WayBid, Ways
from systems.crowd.routing.queue_times import WAIT_WEIGHT, WEIGHS_QUEUES, WayQueues, closure_for, solve, wait_at
from systems.crowd.routing.route_choice import LEAST_SAVING, LOYALTY, REST, leg_distance, room_at, take_leg, tally
from systems.crowd.walking.elements import Position, Walker
from systems.geometry.tiles import Tiles, node_at
from systems.jit import compiled
from systems.navigation.heap import ITEM_BITS, key_of, pop, push
from systems.states.queues import InQueue


def add_giving_up(world: ecs.World) -> None:
    """The world must have its lifts and its route choice."""
    every = int(world.resource(WayQueues).review_steps)
    keys = {"phase": "post_update", "every": every, "after": "crowd.review_ways", "parallel": False}
    world.add_processors(ecs.processor(review_lift_calls, name="crowd.review_lift_calls", **keys))  # type: ignore[call-overload]


@compiled
def review_lift_calls(
    entities: Gather[Entity],
    calls: Gather[LiftCall],
    tickets: Gather[InQueue],
    positions: Gather[Position],
    walkers: Gather[Walker],
    choices: Write[Lookup[RouteChoice]],
    bids: Write[Lookup[WayBid]],
    lifts: Lifts,
    tiles: Tiles,
    ways: Ways,
    queues: Write[WayQueues],
    commands: Commands,
) -> None:
    order, ahead = np.empty(len(calls) + 1, np.int64), np.zeros(len(lifts.lifts))
    for row in range(len(calls)):
        push(order, row, key_of(tickets[row].ticket, row))
    for left in range(len(calls), 0, -1):
        row = pop(order, left) & ITEM_BITS
        entity, stop, gives_up = entities[row], calls[row].board, False
        door = lifts.stops[stop]
        if choices.has(entity) and choices[entity].follows:
            gives_up = choices[entity].way != NONE and choices[entity].board != stop
        elif choices.has(entity) and choices[entity].aim != NONE and choices[entity].aim & WEIGHS_QUEUES:
            choice, places = choices[entity], ways.places[choices[entity].body]
            if not queues.is_solved[choice.aim]:
                solve(ways, queues, choice.aim)
                queues.is_solved[choice.aim] = True
            at_door = node_at(tiles, door.x - f32(THRESHOLD) * door.out_x, door.y - f32(THRESHOLD) * door.out_y)
            place, speed = places[node_at(tiles, positions[row].x, positions[row].y)], walkers[row].desired_speed
            if place != NONE and places[at_door] != NONE:
                ride = _cost_of_ride(stop, room_at(ways, places[at_door]), choice.aim, ways, queues)
                wait = WAIT_WEIGHT * speed * ahead[door.lift]
                to_beat = ride + wait - (LEAST_SAVING + LOYALTY * (ride + wait)) * (1 + choice.changes)
                gives_up = _take_better_leg(choice, bids[entity], place, speed, to_beat, stop, ways, queues)
        if gives_up:
            commands.remove(entity, LiftCall)
            commands.remove(entity, InQueue)
        else:
            rules = lifts.lifts[door.lift]
            ahead[door.lift] += round_trip(lifts, stop) / (rules.capacity * rules.cars)


@compiled
def _cost_of_ride(stop: int, room: int, aim: int, ways: Ways, queues: WayQueues) -> float:
    """From a lift's door to the goal, for someone who is first in its queue. It is NaN if the room has no such door."""
    for leg in range(ways.rooms[room].first_leg, ways.rooms[room].first_leg + ways.rooms[room].legs):
        if ways.ways[ways.legs[leg].way].stop == stop:
            return queues.prospects[aim * len(ways.legs) + leg].cost
    return math.nan


@compiled
def _take_better_leg(
    choice: RouteChoice, bid: WayBid, place: int, speed: float, least: float, stop: int, ways: Ways, queues: WayQueues
) -> bool:
    """Take the best that costs under `least`, if there is one and it does not lead back to this stop."""
    room, best = room_at(ways, place), NONE
    for leg in range(ways.rooms[room].first_leg, ways.rooms[room].first_leg + ways.rooms[room].legs):
        way, distance = ways.legs[leg].way, leg_distance(ways, room, leg, place)
        cost = (
            distance + closure_for(queues, way, choice.aim) + queues.prospects[choice.aim * len(ways.legs) + leg].cost
        )
        cost += WAIT_WEIGHT * speed * wait_at(queues, way, distance, False)
        if cost < least:
            best, least = leg, cost
    if best == NONE:
        return False
    choice.room = room
    take_leg(choice, best, ways, queues)
    if choice.board == stop:
        return False
    choice.changes, choice.rest, choice.least_left = min(choice.changes + 1, 100), REST, math.inf
    bid.way, bid.distance = choice.way, leg_distance(ways, room, best, place)
    tally(bid, 1, queues)
    return True
