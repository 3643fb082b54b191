"""A grid of cells, filled by a counting sort.

Cell numbers run along the rows and wrap round at the size of the table, so that size follows the number
of points and not the ground that they cover. Distant points may share a cell; the test of distance
tells them apart.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, Entity, f32, i32, i64, u32
from systems.batches import batch_of
from systems.jit import clamp, compiled, inlined

# A search reads one run of points from each row of cells, so narrow cells cost it nothing and fit it better.
COLUMNS_PER_RADIUS = 4
# The table has up to twice this many. More mean fewer strangers in a cell, and more to clear at each rebuild.
CELLS_PER_POINT = 3
FEWEST_CELLS = 1024
# The table holds at least this many rows, however wide the ground.
FEWEST_ROWS = 16
# Cells further out than this are all one.
_FAR = 2**24


class Point(ecs.Record):
    x: f32 = 0.0
    y: f32 = 0.0
    row: u32 = 0


class NeighbourGrid(ecs.Resource, rows="entities"):
    """Where everyone was at the last `rebuild`. Make one with `make_grid`, and search it with `neighbours`.

    A processor that mixes a neighbour's `row` with a `Gather` or `Row` of other entities raises `ProcessorError`.
    """

    starts: NDArray[np.uint32]
    points: Column[Point]
    """In order of cell."""
    entities: Column[Entity]
    homes: NDArray[np.uint32]
    """The handle and the cell of each `Row`. A null handle ends them."""
    left: f32 = 0.0
    bottom: f32 = 0.0
    width: f32 = 1.0
    height: f32 = 1.0
    periodic: bool = False
    columns_per_metre: f32 = 1.0
    rows_per_metre: f32 = 1.0
    columns: i32 = 1
    cells: i32 = 1
    """A power of two."""


class Neighbour(NamedTuple):
    """One find of `neighbours`."""

    entity: Entity
    row: int
    """Its `Row` in the query that the grid was built from."""
    dx: f32
    dy: f32
    """From the point searched to the neighbour."""


def make_grid(
    bounds: tuple[float, float, float, float], radius: float, capacity: int, periodic: bool = False
) -> NeighbourGrid:
    """An empty grid for up to `capacity` points.

    `bounds` (left, bottom, right, top) and the usual search `radius` only set the speed: points outside
    and other radii are found too. If `periodic`, opposite sides of `bounds` are joined.
    """
    left, bottom, right, top = bounds
    if not (right > left and top > bottom and radius > 0):
        raise ValueError(f"a grid needs bounds with an area and a radius above 0, not {bounds} and {radius}")
    return NeighbourGrid(
        left=left,
        bottom=bottom,
        width=right - left,
        height=top - bottom,
        periodic=periodic,
        columns_per_metre=COLUMNS_PER_RADIUS / radius,
        rows_per_metre=1 / radius,
        starts=np.zeros((1 << max(CELLS_PER_POINT * capacity, FEWEST_CELLS).bit_length()) + 2, np.uint32),
        points=batch_of(Point, row=np.zeros(capacity, np.uint32)),
        entities=cast(Column[Entity], np.full(capacity, Entity())),
        homes=np.zeros(capacity, np.uint32),
    )


@compiled
def rebuild(grid: NeighbourGrid, positions: Any, entities: Any) -> None:
    """Sort the gathered `positions`, of any fragment with `x` and `y`, into cells. Ties keep their order."""
    count = len(positions)
    if count > len(grid.homes):
        raise ValueError("there are more points than the capacity of the neighbour grid")
    _fit(grid, count)
    starts, homes, points, handles, cells = grid.starts, grid.homes, grid.points, grid.entities, grid.cells
    # Copied out, so that these loops do not read it again after each store, and so can be vectorised.
    scale = _scale_of(grid)
    for row in range(count):
        x, y = _in_bounds(scale, f32(positions[row].x), f32(positions[row].y))
        homes[row] = (_row_of(scale, y) * scale.columns + _column_of(scale, x)) & (cells - 1)
    for row in range(count):
        handles[row] = entities[row]
    if count < len(handles):
        handles[count] = Entity()
    for cell in range(cells + 2):
        starts[cell] = 0
    for row in range(count):
        starts[np.uint64(homes[row] + 2)] += 1
    total = 0
    for cell in range(cells + 2):
        total += starts[cell]
        starts[cell] = total
    # Each count is two places on, so filling moves every start into its own place.
    for row in range(count):
        cursor = np.uint64(homes[row] + 1)
        place = starts[cursor]
        starts[cursor] = place + 1
        points[place].x, points[place].y = _in_bounds(scale, f32(positions[row].x), f32(positions[row].y))
        points[place].row = row


class _Scale(NamedTuple):
    """The fields of a grid that place a point."""

    left: f32
    bottom: f32
    width: f32
    height: f32
    periodic: bool
    columns_per_metre: f32
    rows_per_metre: f32
    columns: int


@inlined
def _scale_of(grid: NeighbourGrid) -> _Scale:
    scale_x, scale_y = grid.columns_per_metre, grid.rows_per_metre
    return _Scale(grid.left, grid.bottom, grid.width, grid.height, grid.periodic, scale_x, scale_y, grid.columns)


@inlined
def _fit(grid: NeighbourGrid, count: int) -> None:
    """Size the table for this many points, or for the ground if that takes fewer cells."""
    columns = _column_of(grid, grid.left + grid.width) + 1
    wanted = min(CELLS_PER_POINT * count, columns * (_row_of(grid, grid.bottom + grid.height) + 1))
    cells = FEWEST_CELLS
    while cells < wanted:
        cells *= 2
    grid.cells, grid.columns = cells, min(max(columns, 4 * COLUMNS_PER_RADIUS), cells // FEWEST_ROWS)


@inlined
def _in_bounds(grid: NeighbourGrid | _Scale, x: f32, y: f32) -> tuple[f32, f32]:
    if not grid.periodic:
        return x, y
    across, up = np.floor((x - grid.left) / grid.width), np.floor((y - grid.bottom) / grid.height)
    return x - across * grid.width, y - up * grid.height


# These round towards zero, so the cells on each axis are twice as wide. Only their order matters.
@inlined
def _column_of(grid: NeighbourGrid | _Scale, x: f32) -> int:
    return int(clamp((x - grid.left) * grid.columns_per_metre, f32(-_FAR), f32(_FAR)))


@inlined
def _row_of(grid: NeighbourGrid | _Scale, y: f32) -> int:
    return int(clamp((y - grid.bottom) * grid.rows_per_metre, f32(-_FAR), f32(_FAR)))


class _CellsLeft(NamedTuple):
    """The cells that a search has still to read: `rows` runs of `width`, of which `rest` remain of the first."""

    cell: int
    rest: int
    width: int
    rows: int


@inlined
def _window_around(grid: NeighbourGrid, x: f32, y: f32, radius: f32) -> _CellsLeft:
    """Each cell is in it once at most. The radius must not be negative."""
    column, row = _column_of(grid, x - radius), _row_of(grid, y - radius)
    width, rows = _column_of(grid, x + radius) - column + 1, _row_of(grid, y + radius) - row + 1
    if (np.uint64(width) > np.uint64(grid.columns)) | (np.uint64(rows) > np.uint64(FEWEST_ROWS)):
        width, rows = min(max((rows - 1) * grid.columns + width, 0), grid.cells), 1  # The runs might overlap.
    return _CellsLeft((row * grid.columns + column) & (grid.cells - 1), width, width, rows)


@inlined
def _next_run(grid: NeighbourGrid, window: _CellsLeft) -> tuple[int, int, _CellsLeft]:
    """A range of `grid.points`, and what is left of the window. Call it while `window.rows` is not 0."""
    cell, rest, width, rows = window
    first, end = i64(grid.starts[np.uint64(cell)]), cell + rest
    if end > grid.cells:
        return first, i64(grid.starts[np.uint64(grid.cells)]), _CellsLeft(0, end - grid.cells, width, rows)
    following = (end - width + grid.columns) & (grid.cells - 1)
    return first, i64(grid.starts[np.uint64(end)]), _CellsLeft(following, width, width, rows - 1)


@compiled
def neighbours(grid: NeighbourGrid, x: float, y: float, radius: float) -> Iterator[Neighbour]:
    """Everyone within `radius` of a point, once each, whoever stands on the point included. Walls are ignored."""
    centre_x, centre_y = _in_bounds(grid, f32(x), f32(y))
    # Near a side of a periodic grid the search is repeated from the point's eight images.
    is_inside = not grid.periodic or _touches_bounds(grid, centre_x, centre_y, -1.01 * radius)
    may_find_twice = grid.periodic and 2.02 * radius >= min(grid.width, grid.height)
    for image in range((1 if is_inside else 9) if radius >= 0 else 0):
        across, up = (image + 1) % 3 - 1, (image // 3 + 1) % 3 - 1
        from_x, from_y = centre_x + f32(across) * grid.width, centre_y + f32(up) * grid.height
        if image and not _touches_bounds(grid, from_x, from_y, radius):
            continue
        window = _window_around(grid, from_x, from_y, f32(radius))
        while window.rows:
            first, last, window = _next_run(grid, window)
            for index in range(first, last):
                point = grid.points[index]
                dx, dy, row = point.x - from_x, point.y - from_y, i64(point.row)
                if dx * dx + dy * dy <= radius * radius and (
                    not may_find_twice or _nearest_image(grid, point.x - centre_x, point.y - centre_y) == (across, up)
                ):
                    yield Neighbour(grid.entities[row], row, dx, dy)


@inlined
def _touches_bounds(grid: NeighbourGrid, x: f32, y: f32, radius: float) -> bool:
    return -radius <= x - grid.left <= grid.width + radius and -radius <= y - grid.bottom <= grid.height + radius


@inlined
def _nearest_image(grid: NeighbourGrid, dx: f32, dy: f32) -> tuple[int, int]:
    return math.floor(dx / grid.width + 0.5), math.floor(dy / grid.height + 0.5)
