"""Changing exit to avoid a jam.

At each review the crowd's pace is noted tile by tile. Then a few people look along their route, and along those to
the other exits, and add up what the crowd on each would cost them. Costs are in metres of free walking.
"""

import numpy as np

import ecs
from ecs import Column, Time, Write, f32, i8, i32
from systems.batches import batch_of
from systems.crowd.behaviour.steering import steer
from systems.crowd.behaviour.wayfinding import NO_ROUTE, RouteTable
from systems.crowd.building.elements import Goal, Progress
from systems.crowd.building.exits import reach_gates
from systems.crowd.building.timetable import Timetable
from systems.crowd.walking.destinations import Destination
from systems.crowd.walking.elements import Heading, Intent, Person, Position, SpeedLimit, Velocity, Walker
from systems.geometry.exits import ANY_EXIT
from systems.geometry.tiles import NODES, Tiles, node_at, tile_at
from systems.jit import compiled
from systems.navigation.marching import UNIT
from systems.navigation.routes import Routes

REVIEW_SECONDS = 2.0
# A person thinks again at one review in this many. If all did at once, all would run to the same empty exit.
REVIEWS_PER_THOUGHT = 4
# Nobody changes more often than this, or goes back to the exit that they have just given up.
MOST_CHANGES = 2
# Another exit must save this many metres, and this share of the delay ahead. With much less, a crowd overshoots: too
# many set out for an exit before its queue shows.
LEAST_SAVING = 10.0
LOYALTY = 0.5
# People judge the crowd for this far along a route, a stride at a time, and take the rest to be clear.
SIGHT = 30.0
STRIDE = 0.8
# Metres a second added to both of a tile's sums, so that one person who halts is not taken for a jam.
_DOUBT = 0.5


class Choice(ecs.Fragment):
    """Whoever has it may change exit to avoid a jam, as long as their `Goal` is any exit."""

    changes_left: i8 = MOST_CHANGES
    given_up: i32 = NO_ROUTE


class Pace(ecs.Record):
    """The speeds that a tile's people want and make along their routes. Each review halves those before it."""

    wanted: f32 = 0.0
    made: f32 = 0.0
    review: i32 = -1


class Crowding(ecs.Resource):
    tiles: Column[Pace]
    review_steps: int = 1


def add_exit_choice(world: ecs.World, dt: float) -> None:
    """Let those who have a `Choice` weigh the jams on the way to each exit. The world must have its steering."""
    every, tiles = round(REVIEW_SECONDS / dt), len(world.resource(Tiles).corners)
    world.add_resource(Crowding(batch_of(Pace, wanted=np.zeros(tiles, np.float32)), every))
    noting = ecs.processor(every=every, parallel=False, all_of=[Goal], after=[steer])(note_pace)
    world.add_processors(
        noting, ecs.processor(every=every, none_of=[Destination], after=[noting, reach_gates])(choose_exit)
    )


@compiled
def note_pace(
    position: Position,
    velocity: Velocity,
    heading: Heading,
    walker: Walker,
    intent: Intent,
    tiles: Tiles,
    crowding: Write[Crowding],
    time: Time,
) -> None:
    # At the first step everyone is slow, and those who stand on purpose are no jam.
    if time.step == 0 or (intent.speed == 0 and intent.heading_x == 0 and intent.heading_y == 0):
        return
    pace, review = crowding.tiles[tile_at(tiles, position.x, position.y)], time.step // crowding.review_steps
    if pace.review != review:
        kept = f32(0.5) if pace.review == review - 1 else f32(0)
        pace.wanted, pace.made, pace.review = kept * pace.wanted, kept * pace.made, review
    pace.wanted += walker.desired_speed
    pace.made += velocity.x * heading.x + velocity.y * heading.y


@compiled
def choose_exit(
    goal: Write[Goal],
    choice: Write[Choice],
    progress: Write[Progress],
    position: Position,
    person: Person,
    intent: Intent,
    limit: SpeedLimit,
    tiles: Tiles,
    routes: Routes,
    table: RouteTable,
    timetable: Timetable,
    crowding: Crowding,
    time: Time,
) -> None:
    review = time.step // crowding.review_steps
    if (person.id + review) % REVIEWS_PER_THOUGHT or goal.exit != ANY_EXIT or choice.changes_left <= 0:
        return
    if intent.speed == 0 or limit.speed == 0:  # They wait, or have just begun to.
        return
    own, node = goal.route, node_at(tiles, position.x, position.y)
    delay = _delay(tiles, routes, crowding, review, own, position.x, position.y, np.inf)
    best, to_beat = own, routes.distance[own, node] + (1 - LOYALTY) * delay - LEAST_SAVING
    for option in range(len(table.exit_of_option) if delay > LEAST_SAVING else 0):
        route = table.to_option[table.size_of_route[own], option]
        is_open = timetable.opens_at(table.exit_of_option[option], time.step) <= time.step
        if is_open and route != own and route != choice.given_up:
            distance = routes.distance[route, node]
            cost = distance + _delay(tiles, routes, crowding, review, route, position.x, position.y, to_beat - distance)
            if cost < to_beat:
                best, to_beat = route, cost
    if best != own:
        goal.route, choice.given_up, progress.nearest = best, own, np.inf
        choice.changes_left -= 1


@compiled
def _delay(
    tiles: Tiles, routes: Routes, crowding: Crowding, review: int, route: int, x: f32, y: f32, enough: float
) -> float:
    """What the crowd in sight adds to a route. It stops looking once that is `enough`, or at a stair's end."""
    node = node_at(tiles, x, y)
    distance, delay, stride = routes.distance[route, node], 0.0, f32(STRIDE / UNIT)
    horizon = max(distance - SIGHT, 0.0)
    while distance > horizon and delay < enough:
        next_x, next_y = x + stride * routes.direction[route, node, 0], y + stride * routes.direction[route, node, 1]
        next_node = node_at(tiles, next_x, next_y)
        gain = distance - routes.distance[route, next_node]
        if 0 < gain < 4 * STRIDE:
            pace = crowding.tiles[node // NODES]
            if pace.review == review:
                delay += gain * max((pace.wanted + _DOUBT) / (max(pace.made, 0.0) + _DOUBT) - 1, 0.0)
            x, y, node, stride = next_x, next_y, next_node, f32(STRIDE / UNIT)
            distance = routes.distance[route, node]
        elif stride > f32(0.3 * STRIDE / UNIT):
            stride *= f32(0.25)  # A whole stride has overshot a corner.
        else:
            break
    return delay
