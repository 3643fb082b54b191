"""Panic that passes from person to person. Only the panicked are indexed, so a calm city pays nothing for it."""

import math

import numpy as np

import ecs
from ecs import Commands, Entity, Gather, Random, Time, Write, f32
from systems import lod
from systems.city.elements import Citizen, Fright, Panicked
from systems.crowd.walking.elements import Position
from systems.jit import compiled, inlined

# Someone who is this near to someone panicked catches it after this many seconds, on average.
CATCHING_DISTANCE, REACTION_TIME = 5.0, 1.0


class PanickedCitizens(ecs.Space, all_of=[Panicked]):
    at: Position
    fright: Fright


class PanicBounds(ecs.Resource):
    """A box round all who are near enough to catch it. With nobody panicked it is empty."""

    west: f32 = math.inf
    south: f32 = math.inf
    east: f32 = -math.inf
    north: f32 = -math.inf


def raise_alarm(world: ecs.World, x: float, y: float, radius: float, seconds: float) -> int:
    query = world.query(Citizen, Position)
    positions = query.read(Position)
    near = query.entities()[np.hypot(positions.x - x, positions.y - y) <= radius]
    world.set(near, Fright(x, y, world.time.elapsed + seconds))
    world.signal(near, "alarm")
    return len(near)


@ecs.processor(name="city.bound_panic", all_of=[Panicked], group="city", after="stride")
@compiled
def bound_panic(positions: Gather[Position], box: Write[PanicBounds]) -> None:
    west = south = f32(math.inf)
    east = north = f32(-math.inf)
    for position in positions:
        west, east = min(west, position.x - f32(CATCHING_DISTANCE)), max(east, position.x + f32(CATCHING_DISTANCE))
        south, north = min(south, position.y - f32(CATCHING_DISTANCE)), max(north, position.y + f32(CATCHING_DISTANCE))
    box.west, box.south, box.east, box.north = west, south, east, north


@inlined
def _is_due_in_a_panic(tick: Write[lod.Tick] | None, level: lod.Level | None, time: Time, box: PanicBounds) -> bool:
    return box.west < box.east and lod.is_due(tick, level, time)


@ecs.processor(all_of=[Citizen], none_of=[Panicked], chunk_filter=_is_due_in_a_panic, group="city", after=bound_panic)
@compiled
def catch_panic(
    entity: Entity,
    position: Position,
    elapsed: lod.Elapsed | None,
    panicked: PanickedCitizens,
    box: PanicBounds,
    time: Time,
    random: Random,
    commands: Commands,
) -> None:
    if not (box.west <= position.x <= box.east and box.south <= position.y <= box.north):
        return
    if random.uniform() < math.exp((time.dt if elapsed is None else elapsed.dt) / -REACTION_TIME):
        return
    for other in panicked.within(position, CATCHING_DISTANCE):
        if other.fright.until > time.elapsed:
            commands.set(entity, other.fright)
            commands.signal(entity, "alarm")
            return
