"""A raster that exists only where people can walk.

Nodes lie on a square lattice. They are stored in tiles of 16 by 16, and a table over the bounding box
names each tile. Tile 0 stands for everywhere else, so a look-up never needs a special case.
"""

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import ecs
from ecs import Column, f32, i32, i64
from systems.batches import batch_of
from systems.jit import clamp, inlined

SIDE_BITS = 4
SIDE = 1 << SIDE_BITS
NODES = SIDE * SIDE
# A cell is 4 by 4 nodes: the unit in which walls are listed.
CELL_BITS = 2
CELL_SIDE = 1 << CELL_BITS
CELLS_ACROSS = SIDE // CELL_SIDE
CELLS = CELLS_ACROSS**2


class Corner(ecs.Record):
    """The lattice position of a tile's first node."""

    column: i32 = 0
    row: i32 = 0


class Tiles(ecs.Resource):
    table: NDArray[np.uint32]
    corners: Column[Corner]
    nodes_per_metre: f32 = 10.0
    last_column: f32 = 0.0
    last_row: f32 = 0.0
    left: f32 = 0.0
    bottom: f32 = 0.0
    """Where the lattice starts, in metres."""


def cover(area: BaseGeometry, spacing: float) -> Tiles:
    """Tiles for `area`. The table has a margin of at least a tile all round."""
    size = spacing * SIDE
    start = np.minimum(np.floor(np.array(area.bounds[:2]) / size) - 1, 0) * size
    area = shapely.transform(area, lambda points: points - start) if start.any() else area
    columns, rows = (int(edge / size) + 2 for edge in area.bounds[2:])
    column, row = _squares_touching(area, size, levels=max(columns, rows).bit_length())
    table = np.zeros((rows, columns), np.uint32)
    table[row, column] = np.arange(1, len(row) + 1)
    corners = batch_of(Corner, column=np.append(0, column * SIDE), row=np.append(0, row * SIDE))
    return Tiles(table, corners, 1 / spacing, columns * SIDE - 1, rows * SIDE - 1, *start)


def _squares_touching(area: BaseGeometry, size: float, levels: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Descend a quadtree, so that the work follows the area and not its bounding box."""
    shapely.prepare(area)
    column: NDArray[np.int64] = np.zeros(1, np.int64)
    row = column
    inside = np.zeros(1, bool)
    for level in reversed(range(levels)):
        column = (2 * column[:, None] + np.array([0, 1, 0, 1])).ravel()
        row = (2 * row[:, None] + np.array([0, 0, 1, 1])).ravel()
        inside, touching = np.repeat(inside, 4), np.repeat(inside, 4)
        side, open_ = size * 2**level, ~inside
        x, y = column[open_] * side, row[open_] * side
        squares = shapely.box(x, y, x + side, y + side)
        touching[open_] = shapely.intersects(area, squares)
        if level:
            inside[open_] = shapely.contains_properly(area, squares)
        column, row, inside = column[touching], row[touching], inside[touching]
    order = np.lexsort((column, row))
    return column[order], row[order]


@inlined
def _tile_of(tiles: Tiles, column: int, row: int) -> int:
    return i64(tiles.table[np.uint64(row >> SIDE_BITS), np.uint64(column >> SIDE_BITS)])


@inlined
def node_index(tiles: Tiles, column: int, row: int) -> int:
    """The node at a lattice position that the table covers."""
    return _tile_of(tiles, column, row) * NODES + (row & (SIDE - 1)) * SIDE + (column & (SIDE - 1))


@inlined
def _lattice_position(tiles: Tiles, x: f32, y: f32) -> tuple[int, int]:
    """Any point is allowed: one off the plan, or NaN, lands in the table's margin."""
    column = clamp((x - tiles.left) * tiles.nodes_per_metre, f32(0), tiles.last_column)
    row = clamp((y - tiles.bottom) * tiles.nodes_per_metre, f32(0), tiles.last_row)
    return int(column), int(row)


@inlined
def node_at(tiles: Tiles, x: f32, y: f32) -> int:
    column, row = _lattice_position(tiles, x, y)
    return node_index(tiles, column, row)


@inlined
def cell_at(tiles: Tiles, x: f32, y: f32) -> int:
    column, row = _lattice_position(tiles, x, y)
    within = ((row & (SIDE - 1)) >> CELL_BITS) * CELLS_ACROSS + ((column & (SIDE - 1)) >> CELL_BITS)
    return _tile_of(tiles, column, row) * CELLS + within


@inlined
def tile_at(tiles: Tiles, x: f32, y: f32) -> int:
    column, row = _lattice_position(tiles, x, y)
    return _tile_of(tiles, column, row)
