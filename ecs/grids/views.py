"""What a processor receives for a grid. `Grid` says what each method means."""

from typing import Any

import numpy as np

from ecs.elements.addresses import word_of
from ecs.elements.entity import Entity
from ecs.elements.interplay.cell import Cell
from ecs.grids.declaration import is_cell, is_whole
from ecs.grids.neighbourhoods import InCell, InCells, cells_around
from ecs.grids.occupancy import (
    NOBODY,
    OUTSIDE,
    Occupancy,
    OutsideGrid,
    carried_by,
    cell_number,
    find_occupant,
    first_in,
)
from ecs.jit.inline_calls import specialised
from ecs.jit.instructions.primitives import load_i64
from ecs.jit.values.markers import FieldMarker, raise_about
from ecs.jit.views import View
from ecs.storage.tables import HANDLE_BYTES

CELLS_FOR_A_TRY = 16  # Going through this many cells in order costs about as much as trying one at random.


@specialised
def whole_coordinates(cell: Any) -> Any:
    if is_cell(cell):
        return lambda cell: (int(np.int64(cell.x)), int(np.int64(cell.y)))
    if cell and cell.dtype.shape == (2,) and is_whole(cell.of):
        return lambda cell: (int(np.int64(cell[0])), int(np.int64(cell[1])))
    raise TypeError("a cell is a Cell, a fragment with whole numbers x and y, or a pair (x, y) of whole numbers.")


@specialised
def _steps(radius: Any) -> Any:
    if not is_whole(radius):
        raise TypeError("the radius of a neighbourhood is a whole number of cells.")
    return lambda radius: int(np.int64(radius))


class GridView(View):
    _grid: Occupancy
    _entry: FieldMarker
    _own: int

    @property
    def width(self) -> int:
        return self._grid.width

    @property
    def height(self) -> int:
        return self._grid.height

    @property
    def empty_count(self) -> int:
        return self._grid.width * self._grid.height - self._grid.occupied

    def _on_grid(self, cell: Any) -> tuple[int, int]:
        (x, y), width, height = whole_coordinates(cell), self._grid.width, self._grid.height
        if (0 <= x < width) & (0 <= y < height):
            return x, y
        if not self._grid.wraps:
            raise OutsideGrid(0, 0, x, y, width, height)
        return x % width, y % height

    def _number(self, cell: Any) -> int:
        x, y = self._on_grid(cell)
        return y * self._grid.width + x

    def _around(self, cell: Any, radius: int, reaches: int, centre: bool) -> Any:
        (x, y), steps = self._on_grid(cell), min(_steps(radius), 2**31)
        if steps < 0:
            raise ValueError("the radius of a neighbourhood cannot be negative")
        cells = cells_around(self._grid, x, y, steps, reaches * steps, bool(centre))
        return InCells(self._grid, self._entry, self._own, cells)

    def here(self, cell: Any) -> Any:
        return InCell(self._grid, self._entry, self._own, self._number(cell))

    def moore(self, cell: Any, radius: int = 1, centre: bool = False) -> Any:
        return self._around(cell, radius, 2, centre)

    def von_neumann(self, cell: Any, radius: int = 1, centre: bool = False) -> Any:
        return self._around(cell, radius, 1, centre)

    def contains(self, cell: Any) -> bool:
        x, y = whole_coordinates(cell)
        return cell_number(self._grid, x, y) != OUTSIDE

    def is_empty(self, cell: Any) -> bool:
        return first_in(self._grid, self._number(cell)) == NOBODY

    def _cell(self, number: int) -> Cell:
        return Cell(number % self._grid.width, number // self._grid.width)

    def random_cell(self, random: Any) -> Cell:
        return self._cell(random.integer(self._grid.width * self._grid.height))

    def random_empty(self, random: Any) -> Cell:
        """Some tries at random, and then a count along the cells. Each way alone is uniform."""
        grid, cells = self._grid, self._grid.width * self._grid.height
        if grid.occupied == cells:
            raise_about(ValueError, "the grid {0} has no empty cell; look at its empty_count first", self._entry)
        for _ in range(cells // CELLS_FOR_A_TRY):
            number = random.integer(cells)
            if first_in(grid, number) == NOBODY:
                return self._cell(number)
        number, left = -1, random.integer(cells - grid.occupied) + 1
        while left:
            number += 1
            left -= first_in(grid, number) == NOBODY
        return self._cell(number)

    def of(self, entity: Entity) -> Any:
        own = find_occupant(self._grid, word_of(entity))
        is_alive = own != NOBODY and load_i64(carried_by(self._grid, own, 0, HANDLE_BYTES)) == word_of(entity)
        return GridView(self._grid, self._entry, own if is_alive else NOBODY)
