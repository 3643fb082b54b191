"""Bringing a grid up to date with the world: all of it, or one entity that has just had its turn."""

from ecs.elements.addresses import record_at
from ecs.elements.entity import Entity
from ecs.execution.hooks import DONE, NEEDS_PYTHON, Argument, Run
from ecs.grids.occupancy import (
    CELL,
    HEAD_BYTES,
    LINK_BYTES,
    NOBODY,
    OUTSIDE,
    Occupancy,
    OutsideGrid,
    cell_number,
    enter,
    leave,
    link_of,
)
from ecs.jit.kernel import entry, helper, inlined
from ecs.jit.primitives import copy_bytes, fill_bytes, load_i32, load_i64, store_i32
from ecs.spaces.members import NEW_MEMBERS, UNCHANGED, Members, list_members, run_at, run_column, survey
from ecs.spaces.numbers import read_integer
from ecs.storage.blocks import BLOCK_BYTES, Block, resize
from ecs.storage.rows import copy_value, locate
from ecs.storage.tables import Tables

ENTRIES, LINKS, OCCUPANT_OF, BLOCK_COUNT = range(4)
CELLS_FOR_A_STORE = 32  # Clearing this many cells in a row costs about as much as clearing one anywhere.


@inlined
def _resize(grid: Occupancy, block: int, size: int) -> int:
    return resize(record_at(Block, grid.blocks + BLOCK_BYTES * block), size)


@inlined
def _cell_of(grid: Occupancy, stored: int) -> int:
    """The cell of the occupant whose entry is at an address."""
    x, y = read_integer(grid.x, stored), read_integer(grid.y, stored)
    cell = cell_number(grid, x, y)
    if cell == OUTSIDE:
        raise OutsideGrid(load_i32(stored), load_i32(stored + 4) & 0xFFFFFFFF, x, y, grid.width, grid.height)
    return cell


@helper
def _clear(grid: Occupancy) -> None:
    if grid.width * grid.height < CELLS_FOR_A_STORE * grid.count:
        fill_bytes(grid.heads, NOBODY, HEAD_BYTES * grid.width * grid.height)
    else:
        for occupant in range(1, grid.count + 1):
            store_i32(grid.heads + HEAD_BYTES * link_of(grid, occupant, CELL), NOBODY)
    grid.count = grid.occupied = 0


@helper
def _copy_entries(grid: Occupancy, members: Members) -> None:
    step = grid.entry_bytes
    for number in range(members.run_count):
        target, count = grid.entries + step * run_at(members, number).first, run_at(members, number).count
        for position in range(len(members.carried)):
            source, size = run_column(members, number, position), members.carried[position].size
            for row in range(count):
                if size == 1:
                    copy_bytes(target + step * row, source + row, 1)
                else:
                    copy_value(target + step * row, source + size * row, size)
            target += size


@entry
def refresh_grid(tables: Tables, run: Run, argument: Argument) -> int:
    """A hook. A grid is always built in the order of a query, so it does not depend on what it held before."""
    grid = record_at(Occupancy, argument.state)
    if not grid.width or grid.archetype_revision != tables.archetype_revision:
        return NEEDS_PYTHON
    members = record_at(Members, grid.members)
    if survey(tables, members) == UNCHANGED:
        return DONE
    known, members.known = members.known, NEW_MEMBERS  # Unless this build is finished.
    list_members(tables, members)
    _clear(grid)
    grid.entries = _resize(grid, ENTRIES, grid.entry_bytes * members.count)
    grid.links = _resize(grid, LINKS, LINK_BYTES * (members.count + 1))
    grid.slot_count = tables.slot_count * grid.is_live
    grid.occupant_of = _resize(grid, OCCUPANT_OF, 4 * grid.slot_count)
    fill_bytes(grid.links, NOBODY, LINK_BYTES)
    _copy_entries(grid, members)
    for occupant in range(1, members.count + 1):
        stored = grid.entries + grid.entry_bytes * (occupant - 1)
        enter(grid, occupant, _cell_of(grid, stored))
        grid.count = occupant
        if grid.is_live:
            store_i32(grid.occupant_of + 4 * load_i32(stored), occupant)
    members.known = known
    return DONE


@inlined
def find_occupant(grid: Occupancy, word: int) -> int:
    """The number of the member with this handle, or NOBODY. `occupant_of` holds anything for the others."""
    index = word & 0xFFFFFFFF
    occupant = load_i32(grid.occupant_of + 4 * index) if index < grid.slot_count else NOBODY
    is_member = 0 < occupant <= grid.count and load_i64(grid.entries + grid.entry_bytes * (occupant - 1)) == word
    return occupant if is_member else NOBODY


@inlined
def copy_field(grid: Occupancy, occupant: int, entity: Entity, position: int, offset: int, size: int) -> None:
    """Take a member's present value of the carried fragment at this position."""
    element = record_at(Members, grid.members).carried[position].element
    source = locate(record_at(Tables, grid.tables), element, entity, False)
    copy_bytes(grid.entries + grid.entry_bytes * (occupant - 1) + offset, source, size)


@inlined
def follow_cell(grid: Occupancy, occupant: int) -> None:
    cell = _cell_of(grid, grid.entries + grid.entry_bytes * (occupant - 1))
    if cell != link_of(grid, occupant, CELL):
        leave(grid, occupant)
        enter(grid, occupant, cell)
