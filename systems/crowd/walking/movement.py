"""The processors that every model shares, in the order in which they run.

The order is spelt out in `after`, so that it holds when a user's processor, added later, has to run before one of them.
"""

import math

import numpy as np

import ecs
from ecs import Column, Commands, Entity, Gather, Sum, Time, Write, f32
from systems.crowd.walking.collision_free_speed import walk
from systems.crowd.walking.elements import (
    Activity,
    Crossing,
    Departure,
    Facing,
    Goal,
    Heading,
    Impatience,
    Person,
    Place,
    Position,
    Previous,
    Progress,
    Velocity,
    Walker,
    Workload,
)
from systems.geometry.exits import NO_EXIT, Exits, exit_at
from systems.geometry.lines import Lines
from systems.geometry.segments import side_of, straddles
from systems.geometry.tiles import Tiles, node_at, tile_at
from systems.geometry.walls import Walls, confine
from systems.jit import compiled
from systems.navigation.marching import UNIT
from systems.navigation.routes import Routes
from systems.spatial.grid import NeighbourGrid, column_of, rebuild, row_of

# The share of a radius that stays between a centre and any wall. It is more than half of what anyone walks
# in a tenth of a second, so the straight line between two frames clears corners too.
WALL_MARGIN = 0.75
# Less than about a body's width is a jam packing tighter, not progress. The slowest need only a second's walk.
LEAST_GAIN = 0.3
LEAST_GAIN_OF_THE_SLOWEST = 0.04


# The query is that of `walk`, so that their rows agree.
@ecs.processor(all_of=[Velocity, Facing, Impatience, Walker, Heading])
@compiled
def index_neighbours(
    positions: Gather[Position], entities: Gather[Entity], grid: Write[NeighbourGrid], workload: Write[Workload]
) -> None:
    rebuild(grid, positions, entities)
    workload.agent_steps += len(positions)


@ecs.processor(after=[walk])
@compiled
def move(
    position: Write[Position], velocity: Write[Velocity], walker: Walker, tiles: Tiles, walls: Walls, time: Time
) -> None:
    """Move everyone as far as the walls allow, whatever a model asked for."""
    margin = max(f32(0.02), min(f32(WALL_MARGIN) * walker.radius, f32(0.3)))
    x, y = confine(tiles, walls, position.x, position.y, velocity.x * time.dt, velocity.y * time.dt, margin)
    velocity.x, velocity.y = (x - position.x) / time.dt, (y - position.y) / time.dt
    position.x, position.y = x, y


@ecs.processor(after=[move])
@compiled
def count_crossings(
    previous: Write[Previous],
    position: Position,
    person: Person,
    tiles: Tiles,
    lines: Lines,
    time: Time,
    commands: Commands,
) -> None:
    tile = tile_at(tiles, position.x, position.y)
    dx, dy = position.x - previous.x, position.y - previous.y
    for entry in range(lines.starts[tile], lines.starts[tile + 1]):
        segment = lines.segments[entry]
        before, after = side_of(segment, previous.x, previous.y), side_of(segment, position.x, position.y)
        if (before > 0) != (after > 0) and straddles(segment, previous.x, previous.y, dx, dy):
            when = time.elapsed + time.dt * before / (before - after)
            commands.spawn(Crossing(person.id, lines.owners[entry], when, before > 0))
    previous.x, previous.y = position.x, position.y


@ecs.processor(after=[move])
@compiled
def leave(
    entity: Entity,
    position: Position,
    goal: Goal,
    person: Person,
    tiles: Tiles,
    exits: Exits,
    time: Time,
    commands: Commands,
) -> None:
    exit = exit_at(tiles, exits, position.x, position.y, goal.exit)
    if exit != NO_EXIT:
        commands.spawn(Departure(person.id, exit, time.elapsed + time.dt))
        commands.destroy(entity)


@ecs.processor(after=[move])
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
    place: Write[Place],
    position: Position,
    goal: Goal,
    walker: Walker,
    grid: NeighbourGrid,
    tiles: Tiles,
    routes: Routes,
    activity: Sum[Activity],
) -> None:
    """Note who is getting anywhere, and where each row belongs. It need not run at every step."""
    distance = routes.distance[goal.route, node_at(tiles, position.x, position.y)]
    activity.trying += walker.desired_speed > 0
    least = max(min(walker.desired_speed, f32(LEAST_GAIN)), f32(LEAST_GAIN_OF_THE_SLOWEST))
    if math.isfinite(distance) and distance < progress.nearest - least:
        progress.nearest = distance
        activity.gaining += 1
    place.key = (row_of(grid, position.y) & 0xFFFF) << 16 | column_of(grid, position.x) & 0xFFFF
