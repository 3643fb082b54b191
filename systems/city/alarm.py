"""Panic that passes from person to person. Only the panicked are indexed, so a calm city pays nothing for it."""

import math

import numpy as np

import ecs
from ecs import Commands, Entity, Gather, Lookup, Random, Time, Write, f32, i64
from systems import lod
from systems.city.elements import Citizen, Fright, Panicked
from systems.crowd.walking.elements import Position
from systems.jit import compiled, inlined
from systems.spatial.grid import NeighbourGrid, make_grid, neighbours, rebuild

# Someone who is this near to someone panicked catches it after this many seconds, on average.
REACH, REACTION_TIME = 5.0, 1.0


class PanicGrid(NeighbourGrid):
    """Those who are panicked, and a box round them."""

    count: i64 = 0
    west: f32 = 0.0
    south: f32 = 0.0
    east: f32 = 0.0
    north: f32 = 0.0


def make_panic_grid(bounds: tuple[float, float, float, float], capacity: int) -> PanicGrid:
    grid = make_grid(bounds, REACH, capacity)
    return PanicGrid(**{name: getattr(grid, name) for name in NeighbourGrid.__annotations__})


def raise_alarm(world: ecs.World, x: float, y: float, radius: float, seconds: float) -> int:
    query = world.query(Citizen, Position)
    positions = query.read(Position)
    near = query.entities()[np.hypot(positions.x - x, positions.y - y) <= radius]
    world.set(near, Fright(x, y, world.time.elapsed + seconds))
    world.signal(near, "alarm")
    return len(near)


@ecs.processor(all_of=[Panicked], group="city", after="stride")
@compiled
def index_panic(positions: Gather[Position], entities: Gather[Entity], grid: Write[PanicGrid]) -> None:
    rebuild(grid, positions, entities)
    west = south = f32(math.inf)
    east = north = f32(-math.inf)
    for position in positions:
        west, east = min(west, position.x - f32(REACH)), max(east, position.x + f32(REACH))
        south, north = min(south, position.y - f32(REACH)), max(north, position.y + f32(REACH))
    grid.count, grid.west, grid.south, grid.east, grid.north = len(positions), west, south, east, north


@inlined
def _is_due_in_a_panic(tick: Write[lod.Tick] | None, level: lod.Level | None, time: Time, grid: PanicGrid) -> bool:
    return grid.count > 0 and lod.is_due(tick, level, time)


@ecs.processor(all_of=[Citizen], none_of=[Panicked], chunk_filter=_is_due_in_a_panic, group="city", after=index_panic)
@compiled
def catch_panic(
    entity: Entity,
    position: Position,
    elapsed: lod.Elapsed | None,
    frights: Lookup[Fright],
    grid: PanicGrid,
    time: Time,
    random: Random,
    commands: Commands,
) -> None:
    if not (grid.west <= position.x <= grid.east and grid.south <= position.y <= grid.north):
        return
    if random.uniform() < math.exp((time.dt if elapsed is None else elapsed.dt) / -REACTION_TIME):
        return
    for other in neighbours(grid, position.x, position.y, REACH):
        if frights[other.entity].until > time.elapsed:
            commands.set(entity, frights[other.entity])
            commands.signal(entity, "alarm")
            return
