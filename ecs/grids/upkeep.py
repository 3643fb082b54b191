"""Bringing a grid up to date with the world: all of it, or one entity that has just had its turn."""

from ecs.elements.addresses import local_copy, record_at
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
    carried_by,
    cell_number,
    enter,
    leave,
    link_of,
)
from ecs.grids.views import whole_coordinates
from ecs.jit.instructions.primitives import copy_bytes, fill_bytes, load_i32, store_i32
from ecs.jit.kernel import entry, inlined
from ecs.jit.values.markers import FieldMarker, refer
from ecs.spaces.members import NEW_MEMBERS, UNCHANGED, Members, list_members, run_at, run_column, survey
from ecs.spaces.numbers import read_integer
from ecs.storage.memory.blocks import BLOCK_BYTES, Block, resize
from ecs.storage.rows import locate
from ecs.storage.tables import HANDLE_BYTES, INDEX, Tables

ENTRIES, LINKS, OCCUPANT_OF, BLOCK_COUNT = range(4)
PLACING = 1  # Its position among what is carried, after the handle.
CELLS_FOR_A_STORE = 32  # Clearing this many cells in a row costs about as much as clearing one anywhere.


@inlined
def _resize(grid: Occupancy, block: int, size: int) -> int:
    return resize(record_at(Block, grid.blocks + BLOCK_BYTES * block), size)


@inlined
def _cell_of(grid: Occupancy, occupant: int, x: int, y: int) -> int:
    cell = cell_number(grid, x, y)
    if cell == OUTSIDE:
        handle = carried_by(grid, occupant, 0, HANDLE_BYTES)
        raise OutsideGrid(load_i32(handle), load_i32(handle + 4) & INDEX, x, y, grid.width, grid.height)
    return cell


@inlined
def _clear(grid: Occupancy) -> None:
    if grid.is_cut_short or grid.width * grid.height < CELLS_FOR_A_STORE * grid.count:
        fill_bytes(grid.heads, NOBODY, HEAD_BYTES * grid.width * grid.height)
    else:
        for occupant in range(1, grid.count + 1):
            store_i32(grid.heads + HEAD_BYTES * link_of(grid, occupant, CELL), NOBODY)
    grid.count = grid.occupied = grid.slot_count = 0


@inlined
def _copy_columns(grid: Occupancy, members: Members) -> None:
    target = grid.entries
    for position in range(len(members.carried)):
        for number in range(members.run_count):
            size = members.carried[position].size * run_at(members, number).count
            copy_bytes(target, run_column(members, number, position), size)
            target += size


@inlined
def _enter_all(stored: Occupancy, placing_bytes: int) -> None:
    grid = local_copy(stored)
    for occupant in range(1, grid.count + 1):
        placing = carried_by(grid, occupant, HANDLE_BYTES, placing_bytes)
        enter(stored, occupant, _cell_of(grid, occupant, read_integer(grid.x, placing), read_integer(grid.y, placing)))
        store_i32(grid.occupant_of + 4 * load_i32(carried_by(grid, occupant, 0, HANDLE_BYTES)), occupant)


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
    grid.occupant_of = _resize(grid, OCCUPANT_OF, 4 * tables.slot_count)
    grid.count, grid.slot_count, grid.is_cut_short = members.count, tables.slot_count, True
    fill_bytes(grid.links, NOBODY, LINK_BYTES * (members.count + 1))
    fill_bytes(grid.occupant_of, NOBODY, 4 * grid.slot_count)
    _copy_columns(grid, members)
    _enter_all(grid, members.carried[PLACING].size)
    members.known, grid.is_cut_short = known, False
    return DONE


@inlined
def follow(grid: Occupancy, occupant: int, offset: int, size: int, stored: int) -> None:
    """Take a member's present value of a field, from where it is stored."""
    copy_bytes(carried_by(grid, occupant, offset, size), stored, size)


@inlined
def follow_cell(grid: Occupancy, occupant: int, placing: FieldMarker, stored: int) -> None:
    x, y = whole_coordinates(refer(placing, stored))
    cell = _cell_of(grid, occupant, x, y)
    if cell != link_of(grid, occupant, CELL):
        leave(grid, occupant)
        enter(grid, occupant, cell)


@inlined
def find_stored(grid: Occupancy, entity: Entity, position: int) -> int:
    """Where a member keeps the carried fragment at this position."""
    element = record_at(Members, grid.members).carried[position].element
    return locate(record_at(Tables, grid.tables), element, entity, False)
