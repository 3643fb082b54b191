"""Following a flow field, and noting who is getting anywhere."""

import math

import numpy as np

import ecs
from ecs import Column, Sum, Write, f32
from systems.crowd.building.elements import Goal, Progress
from systems.crowd.walking.elements import Activity, Heading, Position, Walker
from systems.crowd.walking.movement import move
from systems.geometry.tiles import Tiles, node_at
from systems.jit import compiled
from systems.navigation.marching import UNIT
from systems.navigation.routes import Routes

# Less than about a body's width is a jam packing tighter, not progress. The slowest need only a second's walk.
LEAST_GAIN = 0.3
LEAST_GAIN_OF_THE_SLOWEST = 0.04


@ecs.processor(group="steering", after=[move])
@compiled
def steer(
    heading: Write[Column[Heading]], position: Column[Position], goal: Column[Goal], tiles: Tiles, routes: Routes
) -> None:
    """Read the way to go. Someone in a nook that no route reaches keeps the heading they had."""
    nodes, ways = np.empty(len(position), np.uint32), np.empty((len(position), 2), np.int8)
    for i in range(len(nodes)):
        nodes[i] = node_at(tiles, position[i].x, position[i].y)
    # Nearly every read misses the cache. A loop that does nothing else keeps many of them in flight.
    direction = routes.direction
    for i in range(len(nodes)):
        route, node = np.uint64(goal[i].route), nodes[i]
        ways[i, 0], ways[i, 1] = direction[route, node, 0], direction[route, node, 1]
    for i in range(len(nodes)):
        x, y, old_x, old_y = (
            f32(ways[i, 0]) * f32(1 / UNIT),
            f32(ways[i, 1]) * f32(1 / UNIT),
            heading[i].x,
            heading[i].y,
        )
        heading[i].x, heading[i].y = (x, y) if (x != 0) | (y != 0) else (old_x, old_y)


@compiled
def review(
    progress: Write[Progress],
    position: Position,
    goal: Goal,
    walker: Walker,
    tiles: Tiles,
    routes: Routes,
    activity: Sum[Activity],
) -> None:
    """Note who is getting anywhere. It need not run at every step."""
    distance = routes.distance[goal.route, node_at(tiles, position.x, position.y)]
    activity.trying += walker.desired_speed > 0
    least = max(min(walker.desired_speed, f32(LEAST_GAIN)), f32(LEAST_GAIN_OF_THE_SLOWEST))
    if math.isfinite(distance) and distance < progress.nearest - least:
        progress.nearest = distance
        activity.gaining += 1
