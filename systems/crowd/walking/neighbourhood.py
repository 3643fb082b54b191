"""The neighbours of a batch of people, laid out so that a model's loops vectorise.

Each person has a lane. Slot `k` holds every lane's `k`-th neighbour, so a loop over the lanes of one
slot reads consecutive floats and needs no reduction. A model calls `fill_slots` and
`drop_hidden` in turn, reads the slots, and calls `empty_slots`.
"""

from typing import Any

import numpy as np

from ecs import Column, Entity, f32, i64
from systems.crowd.walking.elements import Position, Walkers
from systems.geometry.segments import offset_from, side_of, straddles
from systems.geometry.tiles import Tiles
from systems.geometry.walls import Walls, wall_at, walls_near
from systems.jit import compiled, inlined

# LLVM unrolls a shorter loop in full, and then leaves it scalar.
LANES = 32
# Someone with more neighbours than this looks less far, and so sees the nearest.
SLOTS = 56
# The `dx` of an empty slot: so far away that it affects nobody.
NOBODY = 1000.0
# Two people on one point are taken to be this far apart, so that they have a direction to part in.
HAIR = 1e-3


def record_type(fields: list[Any]) -> np.dtype[Any]:
    """One whose fields are attributes with the JIT off too."""
    return np.dtype((np.record, fields))


_SLOT = record_type(
    [(name, np.float32, LANES) for name in ("dx", "dy", "radius", "desired_speed", "heading_x", "heading_y")]
)
_LANES = record_type(
    [
        # The model sets the disc that each looks in: its radius, and its centre's offset from the person.
        ("reach", np.float32, LANES),
        ("look_x", np.float32, LANES),
        ("look_y", np.float32, LANES),
        ("centre", np.float32, (LANES, 2)),
        ("x", np.float32, LANES),
        ("y", np.float32, LANES),
        ("square_clearance", np.float32, LANES),  # From the nearest wall.
        ("wall_x", np.float32, LANES),  # The offset from it.
        ("wall_y", np.float32, LANES),
        ("walls", np.uint32, (LANES, 2)),  # What `walls_near` gives.
        ("count", np.uint32, LANES),
    ]
)


@inlined
def make_neighbourhood() -> tuple[Any, Any]:
    """An array of one record of lanes, and an array of slots."""
    slots = np.zeros(SLOTS, _SLOT)
    empty_slots(slots, SLOTS)
    return np.zeros(1, _LANES), slots


@inlined
def empty_slots(slots: Any, used: int) -> None:
    for index in range(used):
        slot = slots[index]
        for lane in range(LANES):
            slot.dx[lane] = NOBODY


@inlined
def lanes_of(people: int) -> range:
    """The lanes in use. LLVM can see that none is out of range, and so leaves out their checks."""
    return range(min(people, LANES))


@compiled
def fill_slots(slots: Any, lanes: Any, positions: Column[Position], entities: Column[Entity], walkers: Walkers) -> int:
    """Describe everyone in each lane's disc, shrinking it if they are too many. Returns the slots used."""
    people, first, used = len(positions), i64(0), 0
    for lane in lanes_of(people):
        lanes.x[lane], lanes.y[lane] = positions[lane].x, positions[lane].y
        _place_disc(lanes, lane, f32(1))
    while first < people:
        first = _fill_from(first, slots, lanes, entities, walkers)
        if first == people or lanes.reach[first] < f32(HAIR):
            first += 1
            continue
        _place_disc(lanes, first, f32(0.8))
        for index in range(SLOTS):
            slots[index].dx[first] = NOBODY
    for lane in lanes_of(people):
        used = max(used, i64(lanes.count[lane]))
    return used


@inlined
def _place_disc(lanes: Any, lane: int, scale: f32) -> None:
    """The offset of its centre is rounded as the centre is, so that someone on the same point is exactly 0 away."""
    x, y = lanes.x[lane] + scale * lanes.look_x[lane], lanes.y[lane] + scale * lanes.look_y[lane]
    lanes.centre[lane, 0], lanes.centre[lane, 1], lanes.reach[lane] = x, y, scale * lanes.reach[lane]
    lanes.look_x[lane], lanes.look_y[lane], lanes.count[lane] = x - lanes.x[lane], y - lanes.y[lane], 0


@inlined
def _fill_from(first: int, slots: Any, lanes: Any, entities: Column[Entity], walkers: Walkers) -> int:
    """Gives the first lane that has too many neighbours, or else the number of people."""
    people, last, count = len(entities), -1, 0
    for other in walkers.within_each(entities[first:], lanes.centre[first:people], lanes.reach[first:people]):
        lane = (first + other.search) & (LANES - 1)
        last, count = lane, (count + 1) * (lane == last)
        if count >= SLOTS:
            return lane
        slot, intent = slots[np.uint64(count)], other.intent
        dx, dy = other.offset.x + lanes.look_x[lane], other.offset.y + lanes.look_y[lane]
        if abs(dx) + abs(dy) == f32(0):
            dx = f32(HAIR) if other.entity.index > entities[lane].index else f32(-HAIR)
            dy = f32(0.5) * dx
        slot.dx[lane], slot.dy[lane], lanes.count[lane] = dx, dy, count + 1
        slot.radius[lane], slot.desired_speed[lane] = intent.radius, intent.speed
        slot.heading_x[lane], slot.heading_y[lane] = intent.heading_x, intent.heading_y
    return people


@compiled
def drop_hidden(slots: Any, lanes: Any, people: int, tiles: Tiles, walls: Walls) -> None:
    """Empty the slots of neighbours who are behind a wall, and note how near the nearest wall is."""
    for index in lanes_of(people):  # Most of these miss the cache. A loop that does nothing else overlaps them.
        lanes.walls[index, 0], lanes.walls[index, 1] = walls_near(tiles, walls, lanes.x[index], lanes.y[index])
    for index in lanes_of(people):
        lane = np.uint64(index)
        x, y, least = lanes.x[lane], lanes.y[lane], f32(NOBODY)
        reach = lanes.reach[lane] + abs(lanes.look_x[lane]) + abs(lanes.look_y[lane])
        for entry in range(lanes.walls[lane, 0], lanes.walls[lane, 1]):
            wall = wall_at(walls, entry)
            away_x, away_y = offset_from(wall, x, y)
            square, side, along_x, along_y = away_x * away_x + away_y * away_y, side_of(wall, x, y), wall.dx, wall.dy
            if square < least:
                least, lanes.wall_x[lane], lanes.wall_y[lane] = square, away_x, away_y
            if (side > f32(0)) & (square < reach * reach):
                for other in range(lanes.count[lane]):
                    slot = slots[np.uint64(other)]
                    dx, dy = slot.dx[lane], slot.dy[lane]
                    if (along_y * dx - along_x * dy > side) & (dx < f32(NOBODY)) and straddles(wall, x, y, dx, dy):
                        slot.dx[lane] = NOBODY
        lanes.square_clearance[lane] = least
