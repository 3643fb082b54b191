"""A destination for each walker: finding the path to it, following that, and saying when they are there."""

import math

import numpy as np

import ecs
from ecs import Column, Commands, Entity, Mask, Time, Vec2, Write, f32, f64, i32, i64
from systems.crowd.walking.elements import Heading, Intent, Position, SpeedLimit, Velocity, Walker
from systems.crowd.walking.impatience import HELD_UP
from systems.geometry.plan import Plan
from systems.geometry.segments import offset_from
from systems.geometry.tiles import Tiles
from systems.geometry.walls import Walls, wall_at, walls_near
from systems.jit import compiled, inlined
from systems.navigation.mesh import (
    NONE,
    NavMeshes,
    Point,
    along,
    between,
    cross,
    distance,
    dot,
    is_walled_off,
    mesh_for,
    no_meshes,
    size_in_python,
    size_of,
)
from systems.navigation.paths import find_path, fingerprint, prepare

ARRIVAL = 0.5
# No stride is this long, so whoever has moved further was put there.
JUMP = 1.0
# People pass a corner this much wider than their path does, if there is room.
BERTH = 0.1
# The seconds between looks for a wall in the way, and before the next look after a path is mended.
LOOK_SECONDS, REST_SECONDS = 0.25, 1.5
# A mended path rejoins the old one at least this far along it.
REJOIN = 10.0
_NEEDS_MESH = "crowd.needs_mesh"


class Waypoints(ecs.Buffer[Vec2], inline=0):
    """The path that was last found for a walker: where they were, each corner, and the end. Read it only."""


class PathProgress(ecs.Fragment):
    """What `Waypoints` was found for, and how far along it the walker is."""

    goal_x: f32 = 0.0
    goal_y: f32 = 0.0
    size: i32 = 0
    """Of the body. It is 0 before the first search."""
    x: f32 = 0.0
    y: f32 = 0.0
    """Where they were a step ago."""
    waypoint: i32 = 0
    """The one that they are making for. It is 0 if there is no way."""
    berth: f32 = 0.0
    """How far to its left they aim."""
    until_look: f32 = 0.0


class Destination(ecs.Fragment, requires=[PathProgress, Waypoints]):
    """The point that a walker makes for, by the shortest path that their body fits. Change it at any time."""

    x: f32 = 0.0
    y: f32 = 0.0


class Arrived(ecs.Tag):
    """On a walker while they are within half a metre of their `Destination`."""


class Unreachable(ecs.Tag):
    """On a walker while there is no way to their `Destination`. They stand still."""


ELEMENTS = (Destination, Arrived, Unreachable, PathProgress, Waypoints, NavMeshes)


def add_destinations(world: ecs.World, ground: tuple[Plan, Walls] | None) -> None:
    """Nothing is built or compiled until a walker has a `Destination`."""
    saved = next((each for each in world.resources() if isinstance(each, NavMeshes)), None)
    if saved is None or not _suits(saved, ground):
        world.add_resource(no_meshes(has_plan=bool(ground)))
        if saved is not None:
            world.set(world.query(PathProgress).entities(), PathProgress())
    # Commands wait for the end of their phase. So the tags are right for the phases between these, and after a step.
    phases = {"mark_arrivals_first": world.phases[0], "mark_arrivals_last": world.phases[-1]}
    marks = [ecs.processor(mark_arrivals, name=name, phase=phase, lazy=True) for name, phase in phases.items()]
    world.add_processors(marks, follow_paths, [_mesh_maker(*ground)] if ground else [])


def _suits(saved: NavMeshes, ground: tuple[Plan, Walls] | None) -> bool:
    if ground is None:
        return not saved.has_plan
    return saved.has_plan and (not len(saved.sizes) or saved.fingerprint == fingerprint(ground[0]))


def _mesh_maker(plan: Plan, walls: Walls) -> ecs.Processor:
    @ecs.processor(signals=[_NEEDS_MESH], before="walk", compiled=False, lazy=True, all_of=[Destination])
    def make_meshes(walkers: Column[Walker], mask: Mask, meshes: Write[NavMeshes]) -> None:
        for size in sorted({size_in_python(radius) for radius in np.unique(walkers.radius[mask])}):
            if size not in meshes.sizes:
                prepare(meshes, plan, walls, size)

    return make_meshes


@inlined
def _is_current(progress: PathProgress, destination: Destination, position: Position, walker: Walker) -> bool:
    """Whether the last search still stands. A destination that is not a number equals itself here."""
    dx, dy = position.x - progress.x, position.y - progress.y
    return (
        _is_same(progress.goal_x, destination.x)
        and _is_same(progress.goal_y, destination.y)
        and progress.size == size_of(walker.radius)
        and not dx * dx + dy * dy > f32(JUMP * JUMP)
    )


@inlined
def _is_same(one: f32, other: f32) -> bool:
    return one == other or (math.isnan(one) and math.isnan(other))


@inlined
def _point(place: Position | Destination | Vec2) -> Point:
    return f64(place.x), f64(place.y)


@inlined
def _has_arrived(position: Position, destination: Destination) -> bool:
    way = between(_point(position), _point(destination))
    return dot(way, way) <= ARRIVAL * ARRIVAL


@inlined
def _lacks_mesh(meshes: NavMeshes, walker: Walker) -> bool:
    return meshes.has_plan and mesh_for(meshes, size_of(walker.radius)) == NONE


@compiled
def mark_arrivals(
    entity: Entity,
    progress: PathProgress,
    position: Position,
    destination: Destination | None,
    walker: Walker | None,
    arrived: Arrived | None,
    unreachable: Unreachable | None,
    meshes: NavMeshes,
    commands: Commands,
) -> None:
    is_there = is_cut_off = False
    if destination is not None and walker is not None:
        is_there = _has_arrived(position, destination)
        if _is_current(progress, destination, position, walker):
            is_cut_off = progress.waypoint == 0
        elif _lacks_mesh(meshes, walker):
            commands.signal(entity, _NEEDS_MESH)
    if is_there and arrived is None:
        commands.add(entity, Arrived)
    elif arrived is not None and not is_there:
        commands.remove(entity, Arrived)
    if is_cut_off and unreachable is None:
        commands.add(entity, Unreachable)
    elif unreachable is not None and not is_cut_off:
        commands.remove(entity, Unreachable)


@ecs.processor(group="steering.destinations", after=["move", "steering"], lazy=True, checked=False)
@compiled
def follow_paths(
    heading: Write[Heading],
    limit: Write[SpeedLimit],
    progress: Write[PathProgress],
    path: Write[Waypoints],
    destination: Destination,
    position: Position,
    velocity: Velocity,
    walker: Walker,
    intent: Intent,
    meshes: NavMeshes,
    tiles: Tiles,
    walls: Walls,
    time: Time,
) -> None:
    """It comes after all other steering, so a destination overrides a shared goal."""
    at = _point(position)
    is_new = not _is_current(progress, destination, position, walker) or not 0 <= progress.waypoint < max(len(path), 1)
    if is_new and _lacks_mesh(meshes, walker):
        progress.size = 0
        limit.stand()
        return
    progress.goal_x, progress.goal_y, progress.size = destination.x, destination.y, size_of(walker.radius)
    progress.x, progress.y, progress.until_look = position.x, position.y, progress.until_look - time.dt
    is_astray = False
    if not is_new and progress.waypoint and progress.until_look <= 0:
        # A gap that is too narrow shows only by holding them up.
        is_held_up = velocity.x * intent.heading_x + velocity.y * intent.heading_y < f32(HELD_UP) * intent.speed
        first, last = walls_near(tiles, walls, position.x, position.y)
        is_astray = first != last and (is_held_up or is_walled_off(tiles, walls, at, _point(path[progress.waypoint])))
        progress.until_look = REST_SECONDS if is_astray else LOOK_SECONDS
    if is_new or is_astray:
        _plan(path, progress, at, is_astray, meshes, tiles, walls)
    if progress.waypoint:
        waypoint = _waypoint_for(path, progress.waypoint, at)
        if waypoint != progress.waypoint or is_new or is_astray:
            progress.waypoint, progress.berth = waypoint, _berth(path, waypoint, walker.radius, tiles, walls)
    if not progress.waypoint or (progress.waypoint == len(path) - 1 and _has_arrived(position, destination)):
        heading.x = heading.y = 0
        limit.stand()
    else:
        heading.x, heading.y = _aim(at, _point(path[progress.waypoint]), progress.berth)


@compiled
def _plan(
    path: Waypoints, progress: PathProgress, at: Point, mends: bool, meshes: NavMeshes, tiles: Tiles, walls: Walls
) -> None:
    """Find a whole path. To mend one it is enough to find a way that comes round one of its later corners."""
    goal, corner, walked, kept = (f64(progress.goal_x), f64(progress.goal_y)), i64(progress.waypoint), 0.0, 0
    while mends and corner < len(path) - 1 and walked < REJOIN:
        walked += distance(_point(path[corner]), _point(path[corner + 1]))
        corner += 1
    points = np.empty((2 if math.isfinite(distance(at, goal)) else 0, 2))
    for index in range(len(points)):
        points[index, 0], points[index, 1] = goal if index else at
    if mends and corner < len(path) - 1:
        point = _point(path[corner])
        beyond = along(point, between(point, _point(path[corner + 1])), 0.5)
        points = find_path(meshes, tiles, walls, i64(progress.size), at, beyond)
        if len(points) > 2 and (points[-2, 0], points[-2, 1]) == point:
            points, kept = points[:-1], len(path) - 1 - corner
    if meshes.has_plan and not kept:
        points = find_path(meshes, tiles, walls, i64(progress.size), at, goal)
    while len(path) > kept:
        path.pop(0 if kept else -1)
    for index in range(len(points)):
        path.insert(index, Vec2(points[index, 0], points[index, 1]))
    progress.waypoint = 1 if len(points) else 0


@compiled
def _is_past(path: Waypoints, corner: int, at: Point) -> bool:
    """Whether someone has come far enough to make for the next corner, however widely they pass this one."""
    point = _point(path[corner])
    inward, onward, offset = (
        between(_point(path[corner - 1]), point),
        between(point, _point(path[corner + 1])),
        between(point, at),
    )
    return cross(inward, onward) * cross(onward, offset) <= 0 or dot(onward, offset) > 0


@inlined
def _waypoint_for(path: Waypoints, waypoint: int, at: Point) -> int:
    """Someone who is pushed back behind a corner has to round it again."""
    waypoint = i64(waypoint)
    if waypoint > 1 and not _is_past(path, waypoint - 1, at):
        return waypoint - 1
    while waypoint < len(path) - 1 and _is_past(path, waypoint, at):
        waypoint += 1
    return waypoint


@compiled
def _berth(path: Waypoints, corner: int, radius: f32, tiles: Tiles, walls: Walls) -> float:
    """How far to the left of a corner to aim: away from it, but no more than half way to a wall across from it."""
    if corner == len(path) - 1:
        return 0.0
    point = _point(path[corner])
    inward = between(_point(path[corner - 1]), point)
    side = -1.0 if cross(inward, between(point, _point(path[corner + 1]))) > 0 else 1.0
    berth, x, y = BERTH, f32(point[0]), f32(point[1])
    first, last = walls_near(tiles, walls, x, y)
    for entry in range(first, last):
        away = offset_from(wall_at(walls, entry), x, y)
        if side * (inward[0] * away[1] - inward[1] * away[0]) < 0:
            berth = min(berth, max(math.sqrt(away[0] * away[0] + away[1] * away[1]) - radius, 0.0) / 2)
    return side * berth


@inlined
def _aim(at: Point, point: Point, berth: float) -> Point:
    """The unit vector that passes `berth` to the left of a point, but turns from it by 45° at the most."""
    way, inverse = between(at, point), 1 / max(distance(at, point), 1e-9)
    sine = min(max(berth * inverse, -0.7), 0.7)
    ahead = along((0.0, 0.0), way, inverse * math.sqrt(1 - sine * sine))
    return along(ahead, (-way[1], way[0]), inverse * sine)
