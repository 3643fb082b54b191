"""The cells around a cell, and their occupants."""

from typing import Any

from ecs.elements.fields import i64
from ecs.elements.interplay.cell import Cell
from ecs.elements.state import Struct
from ecs.grids.occupancy import HEAD_BYTES, NEXT, NOBODY, Occupancy, carried_by, first_in, link_of
from ecs.jit.instructions.primitives import load_i32, store_i32
from ecs.jit.kernel import helper, inlined
from ecs.jit.values.field_markers import field_marker, field_offset
from ecs.jit.values.markers import FieldMarker, refer, size_of
from ecs.jit.views import IterableView, View

BATCH = 256  # Occupied cells that a loop finds at a time.


class Walk(Struct):
    dx: i64
    dy: i64
    occupant: i64
    batch: i64  # The address of the first occupants of some cells.
    position: i64
    end: i64
    is_shared: bool  # Whether any cell has two occupants. If not, links need not be read.


class Cells(IterableView):
    """The cells of a neighbourhood, row by row. It has `len`, indexing and iteration.

    They are at the offsets from `_left` to `_right` and `_down` to `_up` whose sizes add up to at most `_reach`.
    """

    _x: int
    _y: int
    _width: int
    _height: int
    _left: int
    _right: int
    _down: int
    _up: int
    _reach: int
    _has_centre: bool

    _cursor_ = Walk

    def _span(self, dy: int) -> tuple[int, int]:
        reach = self._reach - abs(dy)
        return max(self._left, -reach), min(self._right, reach)

    def _place(self, dx: int, dy: int) -> tuple[int, int]:
        x, y, width, height = self._x + dx, self._y + dy, self._width, self._height
        return x + width * (x < 0) - width * (x >= width), y + height * (y < 0) - height * (y >= height)

    def _count_below(self, end: int) -> int:
        count = 0
        for dy in range(self._down, end):
            low, high = self._span(dy)
            count += high - low + 1
        return count

    def __len__(self) -> int:
        return self._count_below(self._up + 1) - (not self._has_centre)

    def __getitem__(self, position: int) -> Cell:
        count = len(self)
        if not -count <= position < count:
            raise IndexError("the neighbourhood has no cell at that index")
        rest = position + count * (position < 0)
        rest += (not self._has_centre) & (rest >= self._count_below(0) - self._span(0)[0])
        dx = dy = 0
        for row in range(self._down, self._up + 1):  # No early exit, which a random position would mispredict.
            low, high = self._span(row)
            dx, dy = (low + rest, row) if rest >= 0 else (dx, dy)
            rest -= high - low + 1
        x, y = self._place(dx, dy)
        return Cell(x, y)

    def _start_(self, cursor: Walk, scratch: int) -> None:
        cursor.dx, cursor.dy = self._span(self._down)[0] - 1, self._down

    def _advance_(self, cursor: Walk) -> bool:
        while True:
            cursor.dx += 1
            if cursor.dx > self._span(cursor.dy)[1]:
                cursor.dy += 1
                cursor.dx = self._span(cursor.dy)[0]
            if self._has_centre or cursor.dx or cursor.dy:
                return cursor.dy <= self._up

    def _item_(self, cursor: Walk) -> Cell:
        x, y = self._place(cursor.dx, cursor.dy)
        return Cell(x, y)


@inlined
def cells_around(grid: Occupancy, x: int, y: int, radius: int, reach: int, has_centre: bool) -> Cells:
    """On a wrapped grid, only the shortest offset to each cell is kept."""
    width, height = grid.width, grid.height
    left, down = ((width - 1) // 2, (height - 1) // 2) if grid.wraps else (x, y)
    right, up = min(radius, width - 1 - left), min(radius, height - 1 - down)
    return Cells(x, y, width, height, -min(radius, left), right, -min(radius, down), up, reach, has_centre)


class Occupant(View):
    """It has `entity` and the grid's fields."""

    _grid: Occupancy
    _entry: FieldMarker
    _number: int

    def __init__(self, *values: Any) -> None:
        """Only Python runs this. It may keep an occupant for longer than the grid does, so it gets copies."""
        super().__init__(*values)
        vars(self).update({name: getattr(self, name) for name in self._entry.of.fields})

    def __getattr__(self, name: str) -> Any:
        of = field_marker(self._entry, name)
        return refer(of, carried_by(self._grid, self._number, field_offset(self._entry, name), size_of(of)))


class InCell(IterableView):
    """Those in one cell. It has `len` and iteration."""

    _grid: Occupancy
    _entry: FieldMarker
    _own: int  # The occupant that is left out.
    _where: Any

    _cursor_ = Walk

    def _start_(self, cursor: Walk, scratch: int) -> None:
        cursor.position = first_in(self._grid, self._where)

    def _advance_(self, cursor: Walk) -> bool:
        cursor.occupant = link_of(self._grid, self._own, NEXT) if cursor.position == self._own else cursor.position
        cursor.position = link_of(self._grid, cursor.occupant, NEXT)
        return cursor.occupant != NOBODY

    def _item_(self, cursor: Walk) -> Any:
        return Occupant(self._grid, self._entry, cursor.occupant)

    def __len__(self) -> int:
        count = 0
        for _ in self:
            count += 1
        return count


@inlined
def _note(end: int, head: int, wanted: bool) -> int:
    """Add a cell's first occupant to a batch, if it has one. A branch here would often be mispredicted."""
    occupant = load_i32(head)
    store_i32(end, occupant)
    return end + HEAD_BYTES * ((occupant != NOBODY) & wanted)


@inlined
def _note_square(end: int, centre: int, row_bytes: int, radius: int, has_centre: bool) -> int:
    for dy in range(-radius, radius + 1):
        for dx in range(-radius, radius + 1):
            end = _note(end, centre + row_bytes * dy + HEAD_BYTES * dx, has_centre | (dx != 0) | (dy != 0))
    return end


@helper
def _note_batch(cells: Cells, heads: int, dx: int, dy: int, end: int) -> tuple[int, int, int]:
    """Go on from the offset (dx, dy), by runs of cells that are side by side in memory, and give where it got to.

    Inlined, it would take the registers that the caller's loop needs.
    """
    limit = end + HEAD_BYTES * BATCH
    skipped = 0 if cells._has_centre else heads + HEAD_BYTES * (cells._y * cells._width + cells._x)
    while dy <= cells._up and end < limit:
        low, high = cells._span(dy)
        dx = max(dx, low)
        x, y = cells._place(dx, dy)
        run = min(high - dx + 1, cells._width - x, (limit - end) // HEAD_BYTES)
        start = heads + HEAD_BYTES * (y * cells._width + x)
        for step in range(run):
            end = _note(end, start + HEAD_BYTES * step, start + HEAD_BYTES * step != skipped)
        dx, dy = (dx + run, dy) if dx + run <= high else (cells._left, dy + 1)
    return dx, dy, end


class InCells(InCell):
    """Those in the cells of a neighbourhood, row by row."""

    _scratch_bytes_ = HEAD_BYTES * BATCH

    @property
    def cells(self) -> Cells:
        """Its cells, whether occupied or not."""
        return self._where

    def _start_(self, cursor: Walk, scratch: int) -> None:
        cells = self._where
        cursor.batch, cursor.position, cursor.end = scratch, scratch, scratch
        cursor.dx, cursor.dy, cursor.is_shared = cells._left, cells._down, self._grid.count > self._grid.occupied
        # The commonest neighbourhoods have a constant shape, whose loops are unrolled.
        radius, row_bytes = cells._up, HEAD_BYTES * cells._width
        is_square = (cells._left == cells._down == -radius) & (cells._right == radius) & (cells._reach >= 2 * radius)
        is_inside = (radius <= cells._x < cells._width - radius) & (radius <= cells._y < cells._height - radius)
        if is_square & is_inside & (1 <= radius <= 2):
            centre = self._grid.heads + row_bytes * cells._y + HEAD_BYTES * cells._x
            if radius == 1:
                cursor.end = _note_square(scratch, centre, row_bytes, 1, cells._has_centre)
            else:
                cursor.end = _note_square(scratch, centre, row_bytes, 2, cells._has_centre)
            cursor.dy = radius + 1

    def _advance_(self, cursor: Walk) -> bool:
        occupant = cursor.occupant
        while True:
            occupant = link_of(self._grid, occupant, NEXT) if cursor.is_shared else NOBODY
            if occupant == NOBODY:
                if cursor.position == cursor.end:
                    if cursor.dy > self._where._up:
                        return False
                    reached = _note_batch(self._where, self._grid.heads, cursor.dx, cursor.dy, cursor.batch)
                    (cursor.dx, cursor.dy, cursor.end), cursor.position = reached, cursor.batch
                    continue
                occupant = load_i32(cursor.position)
                cursor.position += HEAD_BYTES
            if occupant != self._own:
                cursor.occupant = occupant
                return True
