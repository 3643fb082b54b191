"""Counting people at lines, and removing those who have reached an exit."""

import ecs
from ecs import Commands, Entity, Time, Write
from systems.crowd.building.elements import Crossing, Departure, Goal, Previous
from systems.crowd.walking.elements import Person, Position
from systems.crowd.walking.movement import move
from systems.geometry.exits import NO_EXIT, Exits, exit_at
from systems.geometry.lines import Lines
from systems.geometry.segments import side_of, straddles
from systems.geometry.tiles import Tiles, tile_at
from systems.jit import compiled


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
