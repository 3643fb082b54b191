"""What a person can see, gathered once so that a model is a plain function of one person."""

import math
from collections.abc import Iterator

import numpy as np

import ecs
from ecs import Array, Entity, Gather, Row, Time, Write, f32, i32, u32
from systems.crowd.walking.collision_free_speed import (
    HELD_UP,
    PATIENCE,
    PUSH_RANGE,
    QUEUE_AHEAD,
    QUEUE_ALIKE,
    QUEUE_AWAY,
    TURN_TIME,
)
from systems.crowd.walking.elements import Facing, Heading, Impatience, Position, Velocity, Walker
from systems.crowd.walking.neighbourhood import HAIR
from systems.crowd.walking.sight import Sight
from systems.geometry.segments import offset_from, side_of, straddles
from systems.geometry.tiles import Tiles
from systems.geometry.walls import REACH, Walls, wall_at, walls_near
from systems.jit import clamp, compiled, inlined
from systems.spatial.grid import NeighbourGrid, next_run, window_around

MOST_PEOPLE = 16
MOST_WALLS = 4
FURTHEST_SIGHT = 10.0
# A point this little in front of a wall's tangent is part of the same wall.
_FLUSH = 0.005


class NearPerson(ecs.Record):
    distance: f32 = 0.0
    """Between centres. It is never 0."""
    dx: f32 = 0.0
    dy: f32 = 0.0
    """From me to them."""
    vx: f32 = 0.0
    vy: f32 = 0.0
    heading_x: f32 = 0.0
    heading_y: f32 = 0.0
    radius: f32 = 0.0
    row: u32 = 0
    entity: Entity = Entity()


class NearWall(ecs.Record):
    distance: f32 = 0.0
    dx: f32 = 0.0
    dy: f32 = 0.0
    """From my centre to the wall's nearest point."""


class Surroundings(ecs.Fragment):
    """The people and walls in view at the start of the step. Read it with `people_in` and `walls_in`."""

    people: Array[NearPerson, MOST_PEOPLE]
    walls: Array[NearWall, MOST_WALLS]
    people_count: i32 = 0
    wall_count: i32 = 0


@compiled
def people_in(surroundings: Surroundings) -> Iterator[NearPerson]:
    """The nearest people, of any model, who are behind no wall; nearest first."""
    for index in range(surroundings.people_count):
        yield surroundings.people[index]


@compiled
def walls_in(surroundings: Surroundings) -> Iterator[NearWall]:
    """The walls within 0.8 m, nearest first. A corner or a pillar counts once, however many segments it has."""
    for index in range(surroundings.wall_count):
        yield surroundings.walls[index]


# The query is that of `index_neighbours`, so that their rows agree.
@ecs.processor
@compiled
def perceive(
    around: Write[Surroundings] | None,
    sight: Sight | None,
    facing: Write[Facing],
    impatience: Write[Impatience],
    position: Position,
    row: Row,
    velocities: Gather[Velocity],
    walkers: Gather[Walker],
    headings: Gather[Heading],
    grid: NeighbourGrid,
    tiles: Tiles,
    walls: Walls,
    time: Time,
) -> None:
    """Fill `Surroundings`, and keep `Facing` and `Impatience` for the models that do not."""
    if around is None or sight is None:
        return
    _see_walls(around, position.x, position.y, tiles, walls)
    _see_people(around, sight, position, row, grid, tiles, walls)
    for index in range(around.people_count):
        other = around.people[index]
        theirs = other.row
        other.vx, other.vy, other.radius = velocities[theirs].x, velocities[theirs].y, walkers[theirs].radius
        other.heading_x, other.heading_y, other.entity = headings[theirs].x, headings[theirs].y, grid.entities[theirs]
    _face(facing, velocities[row], time.dt)
    change = time.dt * f32(1 / PATIENCE)
    held_up = _is_held_up(around, velocities[row], headings[row], walkers[row])
    impatience.level = clamp(impatience.level + (change if held_up else -change), f32(0), f32(1))


@compiled
def _see_walls(around: Surroundings, x: f32, y: f32, tiles: Tiles, walls: Walls) -> None:
    """Take the nearest wall, then the nearest that is not behind its tangent, and so on."""
    first, last = walls_near(tiles, walls, x, y)
    around.wall_count = 0
    while around.wall_count < MOST_WALLS:
        least, nearest = f32(REACH * REACH), around.walls[around.wall_count]
        for entry in range(first, last):
            away_x, away_y = offset_from(wall_at(walls, entry), x, y)
            square = away_x * away_x + away_y * away_y
            if f32(0) < square < least and not _is_covered(around, -away_x, -away_y):
                least, nearest.dx, nearest.dy = square, -away_x, -away_y
        if least == f32(REACH * REACH):
            return
        nearest.distance = math.sqrt(least)
        around.wall_count += 1


@inlined
def _is_covered(around: Surroundings, dx: f32, dy: f32) -> bool:
    covered = False
    for index in range(around.wall_count):
        wall = around.walls[index]
        covered |= dx * wall.dx + dy * wall.dy > wall.distance * (wall.distance - f32(_FLUSH))
    return covered


@compiled
def _see_people(
    around: Surroundings, sight: Sight, position: Position, row: int, grid: NeighbourGrid, tiles: Tiles, walls: Walls
) -> None:
    """Look a little further than sufficed a step ago, and further again only if that finds too few."""
    reach, most = sight.metres, min(max(sight.people, 1), MOST_PEOPLE)
    if around.people_count == most:
        reach = min(reach, around.people[most - 1].distance + f32(0.1))
    while True:
        _find_nearest(around, most, position.x, position.y, reach, row, grid, tiles, walls)
        if around.people_count == most or not reach < sight.metres:
            return
        reach = min(f32(2) * reach, sight.metres)


@inlined
def _find_nearest(
    around: Surroundings,
    most: int,
    x: f32,
    y: f32,
    reach: f32,
    row: int,
    grid: NeighbourGrid,
    tiles: Tiles,
    walls: Walls,
) -> None:
    clearance = around.walls[0].distance if around.wall_count else f32(REACH)
    window, points, count, furthest = window_around(grid, x, y, reach), grid.points, 0, reach * reach
    while window.rows:
        first, last, window = next_run(grid, window)
        for index in range(first, last):
            point = points[np.uint64(index)]
            dx, dy = point.x - x, point.y - y
            square = dx * dx + dy * dy
            if square >= furthest or point.row == row:
                continue
            if square < f32(1e-12):
                dx, dy, square = (f32(HAIR) if point.row > row else f32(-HAIR)), f32(0), f32(HAIR * HAIR)
            distance = math.sqrt(square)
            if distance < clearance or not _is_hidden(x, y, dx, dy, distance, tiles, walls):
                count = min(count + 1, most)
                _insert(around, count - 1, distance, dx, dy, point.row)
                if count == most:
                    furthest = around.people[most - 1].distance * around.people[most - 1].distance
    around.people_count = count


@inlined
def _insert(around: Surroundings, place: int, distance: f32, dx: f32, dy: f32, row: int) -> None:
    """Write over `place`, and keep the people up to it in order of distance."""
    while place > 0 and around.people[np.uint64(place - 1)].distance > distance:
        to, moved = around.people[np.uint64(place)], around.people[np.uint64(place - 1)]
        to.distance, to.dx, to.dy, to.row = moved.distance, moved.dx, moved.dy, moved.row
        place -= 1
    to = around.people[np.uint64(place)]
    to.distance, to.dx, to.dy, to.row = distance, dx, dy, row


@inlined
def _is_hidden(x: f32, y: f32, dx: f32, dy: f32, distance: f32, tiles: Tiles, walls: Walls) -> bool:
    """A look-up lists the walls that face a point within `REACH`, so one at each such stride covers the line."""
    pieces = int(distance * f32(1 / REACH)) + 1
    for piece in range(pieces):
        share = f32(piece) / f32(pieces)
        first, last = walls_near(tiles, walls, x + share * dx, y + share * dy)
        for entry in range(first, last):
            wall = wall_at(walls, entry)
            if side_of(wall, x, y) > f32(0) > side_of(wall, x + dx, y + dy) and straddles(wall, x, y, dx, dy):
                return True
    return False


@inlined
def _face(facing: Facing, velocity: Velocity, dt: f32) -> None:
    speed = math.sqrt(velocity.x * velocity.x + velocity.y * velocity.y)
    if speed > f32(0.05):
        share = f32(1) - math.exp(dt * f32(-1 / TURN_TIME))
        facing.x += (velocity.x / speed - facing.x) * share
        facing.y += (velocity.y / speed - facing.y) * share


@inlined
def _is_held_up(around: Surroundings, velocity: Velocity, heading: Heading, walker: Walker) -> bool:
    """Slow, with nobody to queue behind: the default model's rule."""
    if velocity.x * heading.x + velocity.y * heading.y >= f32(HELD_UP) * walker.desired_speed:
        return False
    for index in range(around.people_count):
        other = around.people[index]
        ahead = other.dx * heading.x + other.dy * heading.y > f32(QUEUE_AHEAD) * other.distance
        away = other.dx * other.heading_x + other.dy * other.heading_y > f32(QUEUE_AWAY) * other.distance
        alike = heading.x * other.heading_x + heading.y * other.heading_y > f32(QUEUE_ALIKE)
        if ahead and away and alike and other.distance < walker.radius + other.radius + f32(PUSH_RANGE):
            return False
    return walker.desired_speed > f32(0)
