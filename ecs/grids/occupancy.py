"""Who is in each cell: the first occupant by cell, and from each a link to the next.

Occupants are numbered from 1, so that zeroed memory is an empty grid.
"""

from ecs.elements.entity import Entity
from ecs.elements.fields import i64
from ecs.elements.state import Struct
from ecs.jit.instructions.primitives import load_i32, store_i32
from ecs.jit.kernel import inlined
from ecs.spaces.numbers import NumberFormat
from ecs.storage.tables import INDEX

NOBODY, OUTSIDE = 0, -1
HEAD_BYTES = 4
NEXT, PREVIOUS, CELL, LINK_BYTES = 0, 4, 8, 12  # The i32s of an occupant's link.


class Occupancy(Struct):
    width: i64  # Zero until it is given a size.
    height: i64
    count: i64
    occupied: i64  # Cells with somebody in them.
    heads: i64  # The address of an i32 for each cell, row by row.
    links: i64
    entries: i64  # The address of the occupants' handles. A column follows for each fragment that they carry.
    entry_bytes: i64
    occupant_of: i64  # The address of an i32 for each of `slot_count` entity indices.
    slot_count: i64
    blocks: i64  # This and the next two are addresses.
    tables: i64
    members: i64
    archetype_revision: i64 = -1  # When the members' archetypes were last matched.
    x: NumberFormat  # Within the placing fragment.
    y: NumberFormat
    wraps: bool
    is_cut_short: bool  # The last build met an entity outside the grid.


class OutsideGrid(IndexError):
    """Raised with numbers, which compiled code cannot format. The handle is null for a cell that was asked about."""

    def __str__(self) -> str:
        index, serial, x, y, width, height = self.args
        outside = f"({x}, {y}), which is outside a grid of {width} by {height} cells"
        if index:
            return f"{Entity(index, serial)} is at {outside}. Keep it inside, or pass wrap=True to world.add_grid."
        return f"there is no cell at {outside}. Ask grid.contains(cell) first, or pass wrap=True to world.add_grid."


@inlined
def cell_number(grid: Occupancy, x: int, y: int) -> int:
    """The position of a cell among the heads, or OUTSIDE."""
    if 0 <= x < grid.width and 0 <= y < grid.height:
        return y * grid.width + x
    return y % grid.height * grid.width + x % grid.width if grid.wraps else OUTSIDE


@inlined
def first_in(grid: Occupancy, cell: int) -> int:
    return load_i32(grid.heads + HEAD_BYTES * cell)


@inlined
def link_of(grid: Occupancy, occupant: int, part: int) -> int:
    return load_i32(grid.links + LINK_BYTES * occupant + part)


@inlined
def carried_by(grid: Occupancy, occupant: int, offset: int, size: int) -> int:
    """The address of an occupant's value, in the column that comes after those of `offset` bytes an occupant."""
    return grid.entries + grid.count * offset + size * (occupant - 1)


@inlined
def find_occupant(grid: Occupancy, word: int) -> int:
    """The number of the member that has this handle's index, or NOBODY."""
    return load_i32(grid.occupant_of + 4 * (word & INDEX)) if word & INDEX < grid.slot_count else NOBODY


@inlined
def enter(grid: Occupancy, occupant: int, cell: int) -> None:
    """Nobody has a link too, which takes the writes that a branch would have to skip."""
    head, links = grid.heads + HEAD_BYTES * cell, grid.links
    other, link = load_i32(head), links + LINK_BYTES * occupant
    store_i32(link + NEXT, other)
    store_i32(link + PREVIOUS, NOBODY)
    store_i32(link + CELL, cell)
    store_i32(links + LINK_BYTES * other + PREVIOUS, occupant)
    store_i32(head, occupant)
    grid.occupied += other == NOBODY


@inlined
def leave(grid: Occupancy, occupant: int) -> None:
    links, head = grid.links, grid.heads + HEAD_BYTES * link_of(grid, occupant, CELL)
    after, before = link_of(grid, occupant, NEXT), link_of(grid, occupant, PREVIOUS)
    store_i32(head if before == NOBODY else links + LINK_BYTES * before + NEXT, after)
    store_i32(links + LINK_BYTES * after + PREVIOUS, before)
    grid.occupied -= (before | after) == NOBODY
