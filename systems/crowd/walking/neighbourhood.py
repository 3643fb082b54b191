"""The neighbours of a batch of people, laid out so that a model's loops vectorise.

Each person has a lane. Slot `k` holds every lane's `k`-th neighbour, so a loop over the lanes of one
slot reads consecutive floats and needs no reduction. A model calls `fill_slots` and
`drop_hidden` in turn, and then reads the slots.
"""

from typing import Any

import numpy as np

from ecs import Column, Entity, Vec2, f32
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

_SLOT = np.dtype(
    [(name, np.float32, LANES) for name in ("dx", "dy", "radius", "desired_speed", "heading_x", "heading_y")]
)
_LANES = np.dtype(
    [
        # The model sets the disc that each looks in: its radius, and its centre's offset from the person.
        ("reach", np.float32, LANES),
        ("look_x", np.float32, LANES),
        ("look_y", np.float32, LANES),
        ("x", np.float32, LANES),
        ("y", np.float32, LANES),
        ("square_clearance", np.float32, LANES),  # From the nearest wall.
        ("wall_x", np.float32, LANES),  # The offset from it.
        ("wall_y", np.float32, LANES),
        ("count", np.uint32, LANES),
    ]
)


@inlined
def make_neighbourhood() -> tuple[Any, Any]:
    """An array of one record of lanes, and an array of slots."""
    return np.zeros(1, _LANES), np.zeros(SLOTS, _SLOT)


@compiled
def fill_slots(slots: Any, lanes: Any, positions: Column[Position], entities: Column[Entity], walkers: Walkers) -> int:
    """Describe everyone in each lane's disc, shrinking it if they are too many. Returns the slots used."""
    used = 0
    for lane in range(len(positions)):
        x, y, own = positions[lane].x, positions[lane].y, entities[lane]
        while True:
            count = 0
            for other in walkers.of(own).within(
                Vec2(x + lanes.look_x[lane], y + lanes.look_y[lane]), lanes.reach[lane]
            ):
                if count == SLOTS:
                    break
                slot, intent, dx, dy = slots[count], other.intent, other.at.x - x, other.at.y - y
                if dx == 0 and dy == 0:
                    dx = f32(HAIR) if other.entity.index > own.index else f32(-HAIR)
                    dy = f32(0.5) * dx
                slot.dx[lane], slot.dy[lane], slot.radius[lane] = dx, dy, intent.radius
                slot.desired_speed[lane] = intent.speed
                slot.heading_x[lane], slot.heading_y[lane] = intent.heading_x, intent.heading_y
                count += 1
            if count < SLOTS or lanes.reach[lane] < f32(HAIR):
                break
            lanes.reach[lane] *= f32(0.8)
            lanes.look_x[lane] *= f32(0.8)
            lanes.look_y[lane] *= f32(0.8)
        lanes.x[lane], lanes.y[lane], lanes.count[lane] = x, y, count
        used = max(used, count)
    for index in range(used):
        slot = slots[index]
        for lane in range(LANES):
            slot.dx[lane] = slot.dx[lane] if np.uint32(index) < lanes.count[lane] else f32(NOBODY)
    return used


@compiled
def drop_hidden(slots: Any, lanes: Any, people: int, tiles: Tiles, walls: Walls) -> None:
    """Empty the slots of neighbours who are behind a wall, and note how near the nearest wall is."""
    for index in range(people):
        lane = np.uint64(index)
        x, y, least = lanes.x[lane], lanes.y[lane], f32(NOBODY)
        reach = lanes.reach[lane] + abs(lanes.look_x[lane]) + abs(lanes.look_y[lane])
        first, last = walls_near(tiles, walls, x, y)
        for entry in range(first, last):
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
