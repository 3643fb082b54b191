"""The neighbours of a batch of people, laid out so that a model's loops vectorise.

Each person has a lane. Slot `k` holds every lane's `k`-th neighbour, so a loop over the lanes of one
slot reads consecutive floats and needs no reduction. A model calls `search`, `fill_slots` and
`drop_hidden` in turn, and then reads the slots.
"""

from typing import Any

import numpy as np

from ecs import Column, Gather, f32, i64
from systems.crowd.elements import Heading, Position, Walker
from systems.geometry.segments import offset_from, side_of, straddles
from systems.geometry.tiles import Tiles
from systems.geometry.walls import Walls, wall_at, walls_near
from systems.jit import compiled, inlined
from systems.spatial.grid import OVERRUN, NeighbourGrid, next_run, window_around

# LLVM unrolls a shorter loop in full, and then leaves it scalar.
LANES = 32
# Someone with more neighbours than this looks less far, and so sees the nearest.
SLOTS = 56
# The `dx` of an empty slot: so far away that it affects nobody.
NOBODY = 1000.0
# Two people on one point are taken to be this far apart, so that they have a direction to part in.
HAIR = 1e-3

_SLOT = np.dtype(
    [("row", np.uint32, LANES)]
    + [(name, np.float32, LANES) for name in ("dx", "dy", "radius", "desired_speed", "heading_x", "heading_y")]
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
        ("found", np.uint32, (LANES, SLOTS + OVERRUN)),  # Indices of the grid's points.
    ]
)


@inlined
def make_neighbourhood() -> tuple[Any, Any]:
    """An array of one record of lanes, and an array of slots."""
    return np.zeros(1, _LANES), np.zeros(SLOTS, _SLOT)


@inlined
def lanes_of(people: int) -> range:
    """The lanes in use. LLVM can see that none is out of range, and so leaves out their checks."""
    return range(min(people, LANES))


@compiled
def search(lanes: Any, positions: Column[Position], grid: NeighbourGrid) -> int:
    """Find everyone in each lane's disc, shrinking it if they are too many. Returns the slots needed."""
    used = np.uint64(0)
    for index in lanes_of(len(positions)):
        lane = np.uint64(index)
        x, y, found = positions[lane].x, positions[lane].y, lanes.found[lane]
        while True:
            count = _find(found, grid, x + lanes.look_x[lane], y + lanes.look_y[lane], lanes.reach[lane])
            if count < SLOTS or lanes.reach[lane] < f32(HAIR):
                break
            lanes.reach[lane] *= f32(0.8)
            lanes.look_x[lane] *= f32(0.8)
            lanes.look_y[lane] *= f32(0.8)
        count = min(count, np.uint64(SLOTS))
        lanes.x[lane], lanes.y[lane], lanes.count[lane] = x, y, count
        used = max(used, count)
    return i64(used)


@inlined
def _find(found: Any, grid: NeighbourGrid, x: f32, y: f32, reach: f32) -> np.uint64:
    """Branches on single points would be guessed wrong half the time. So points are read in blocks of a
    fixed length, and each is written to the end of the list, which grows only if the point is near."""
    points, window = grid.points, window_around(grid, x, y, reach)
    count, one = np.uint64(0), np.uint64(1)
    while window.rows and count < np.uint64(SLOTS):
        first, last, window = next_run(grid, window)
        before = count
        while True:
            block = np.uint64(np.uint32(first))
            _ = points[block + np.uint64(OVERRUN - 1)]  # With the last index checked, LLVM checks no other.
            for offset in range(OVERRUN):
                point = points[block + np.uint64(offset)]
                dx, dy = point.x - x, point.y - y
                found[count] = first + offset
                count += np.uint64(dx * dx + dy * dy < reach * reach)
            first += OVERRUN
            if first >= last or count >= np.uint64(SLOTS):
                break
        # A point past the end of the run is near only where the grid wraps, and is then in another run.
        while found[max(count, one) - one] >= last and count > before:
            count -= one
    return count


@compiled
def fill_slots(
    slots: Any,
    used: int,
    lanes: Any,
    first_row: int,
    grid: NeighbourGrid,
    walkers: Gather[Walker],
    headings: Gather[Heading],
) -> None:
    """Describe those found. Past a lane's count lie earlier finds, which are cheaper to read than to skip."""
    points = grid.points
    for index in range(used):
        slot = slots[index]
        for lane in range(LANES):
            point = points[lanes.found[lane, np.uint64(index)]]
            x, y, row = point.x, point.y, point.row
            radius, desired_speed = walkers[row].radius, walkers[row].desired_speed
            heading_x, heading_y = headings[row].x, headings[row].y
            slot.dx[lane], slot.dy[lane], slot.row[lane] = x, y, row
            slot.radius[lane], slot.desired_speed[lane] = radius, desired_speed
            slot.heading_x[lane], slot.heading_y[lane] = heading_x, heading_y
        for lane in range(LANES):
            row, own = slot.row[lane], np.uint32(first_row + lane)
            dx, dy = slot.dx[lane] - lanes.x[lane], slot.dy[lane] - lanes.y[lane]
            real = (row != own) & (np.uint32(index) < lanes.count[lane])
            apart, hair = abs(dx) + abs(dy) > f32(0), f32(HAIR) if row > own else f32(-HAIR)
            slot.dx[lane] = (dx if apart else hair) if real else f32(NOBODY)
            slot.dy[lane] = dy if apart & real else f32(0.5) * hair


@compiled
def drop_hidden(slots: Any, lanes: Any, people: int, tiles: Tiles, walls: Walls) -> None:
    """Empty the slots of neighbours who are behind a wall, and note how near the nearest wall is."""
    for index in lanes_of(people):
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
