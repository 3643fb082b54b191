"""Counting the people who cross lines."""

import math
from collections.abc import Sequence

from shapely.geometry.base import BaseGeometry

import ecs
from ecs import Commands, Entity, Time, Write
from systems.crowd.building.elements import Crossing, Previous
from systems.crowd.walking.elements import Person, Position, Velocity
from systems.crowd.walking.movement import move
from systems.geometry.lines import Lines, index_lines
from systems.geometry.plan import Plan
from systems.geometry.segments import side_of, straddles
from systems.geometry.tiles import Tiles, tile_at
from systems.jit import compiled


def add_counting_lines(world: ecs.World, plan: Plan, lines: Sequence[BaseGeometry]) -> None:
    """Spawn a `Crossing` whenever a `Person` crosses one of these lines."""
    world.add_resource(index_lines(plan, lines))
    world.add_processors(count_crossings)


@ecs.processor(after=[move])
@compiled
def count_crossings(
    entity: Entity,
    previous: Write[Previous] | None,
    position: Position,
    velocity: Velocity,
    person: Person,
    tiles: Tiles,
    lines: Lines,
    time: Time,
    commands: Commands,
) -> None:
    x, y = position.x - velocity.x * time.dt, position.y - velocity.y * time.dt
    if previous is None:
        commands.add(entity, Previous)
    else:
        if not math.isnan(previous.x):  # It also covers a stride that another processor gave them.
            x, y = previous.x, previous.y
        previous.x, previous.y = position.x, position.y
    tile = tile_at(tiles, position.x, position.y)
    for entry in range(lines.starts[tile], lines.starts[tile + 1]):
        segment = lines.segments[entry]
        before, after = side_of(segment, x, y), side_of(segment, position.x, position.y)
        if (before > 0) != (after > 0) and straddles(segment, x, y, position.x - x, position.y - y):
            when = time.elapsed + time.dt * before / (before - after)
            commands.spawn(Crossing(person.id, lines.owners[entry], when, before > 0))
