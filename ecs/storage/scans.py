"""Kernels that walk the chunks of a query."""

import numpy as np
from numpy.typing import NDArray

from ecs.elements.addresses import address_of
from ecs.elements.column import Column
from ecs.elements.fields import i32, i64
from ecs.elements.state import State, Struct
from ecs.jit.instructions.primitives import (
    copy_bytes,
    fill_bytes,
    load_i32,
    load_u8,
    store_i64,
    store_u8,
)
from ecs.jit.kernel import entry, helper, inlined
from ecs.storage.rows import copy_value, get_bit, handles_address, locate_row, place_of
from ecs.storage.tables import ABSENT, HANDLE_BYTES, HANDLES, NO_CHUNK, ChunkEntry, Tables

ALL, ANY, NONE = 0, 1, 2
NO_ROOM = -1
# While a mask is being made, each row has these two bits, and matches if it ends with both.
NOT_RULED_OUT, HAS_ONE = 1, 2


class Term(Struct):
    """A condition that has to be tested row by row."""

    element: i64
    role: i64


class Task(Struct):
    chunk: i32
    rows: i32  # Those that match.
    first_row: i64  # The dense position of the first of them.


class Selection(State):
    archetypes: NDArray[np.int64]
    terms: Column[Term]
    tasks: Column[Task]
    task_count: i64
    mask: NDArray[np.uint8]


@inlined
def _note(mask: int, row: int, role: int, present: bool) -> None:
    if role == ANY:
        store_u8(mask + row, load_u8(mask + row) | (HAS_ONE if present else 0))
    else:
        store_u8(mask + row, load_u8(mask + row) if present == (role == ALL) else 0)


@helper
def fill_mask(tables: Tables, terms: Column[Term], chunk: ChunkEntry, mask: int) -> int:
    """Write one byte a row, 1 where every term holds, and give how many do."""
    rows, start = chunk.count, NOT_RULED_OUT | HAS_ONE
    for term in terms:
        start = NOT_RULED_OUT if term.role == ANY else start
    fill_bytes(mask, start, rows)
    for term in terms:
        info, place, role = tables.elements[term.element], place_of(tables, chunk.archetype, term.element), term.role
        handles, positions, bits = handles_address(tables, chunk), info.positions, chunk.address + place.mask
        is_sparse, has_bits, is_present = info.is_sparse, place.mask != 0, place.offset != ABSENT
        for row in range(rows):
            if is_sparse:
                is_present = load_i32(positions + 4 * load_i32(handles + HANDLE_BYTES * row)) != 0
            elif has_bits:
                is_present = get_bit(bits, row)
            _note(mask, row, role, is_present)
    matches = 0
    for row in range(rows):
        match = 1 if load_u8(mask + row) == NOT_RULED_OUT | HAS_ONE else 0
        store_u8(mask + row, match)
        matches += match
    return matches


@entry
def mask_chunk(tables: Tables, selection: Selection, chunk: int, mask: int) -> int:
    return fill_mask(tables, selection.terms, tables.chunks[chunk], mask)


@entry
def list_tasks(tables: Tables, selection: Selection, counted: bool) -> int:
    """List the archetypes' chunks in order, and give their rows. Terms are tested only if `counted`."""
    total, count = 0, 0
    for archetype in selection.archetypes:
        number = tables.archetypes[archetype].first
        while number != NO_CHUNK:
            chunk = tables.chunks[number]
            rows = chunk.count
            if counted and len(selection.terms):
                rows = fill_mask(tables, selection.terms, chunk, address_of(selection.mask))
            if count < len(selection.tasks):  # If not, the caller makes room and asks again.
                selection.tasks[count] = Task(number, rows, total)
            count, total, number = count + 1, total + rows, chunk.next
    selection.task_count = count
    return total if count <= len(selection.tasks) else NO_ROOM


@entry
def transfer(tables: Tables, selection: Selection, element: int, array: int, into_storage: bool) -> int:
    """Copy an element of every matching row to a dense array, or from one."""
    is_handles = element == HANDLES
    size = HANDLE_BYTES if is_handles else tables.elements[element].size
    is_column = is_handles or (tables.elements[element].stride != 0 and not tables.elements[element].is_sparse)
    for task in selection.tasks[: selection.task_count]:
        if not task.rows:
            continue
        chunk, dense = tables.chunks[task.chunk], array + size * task.first_row
        column = handles_address(tables, chunk) if is_handles else locate_row(tables, element, chunk, 0, False)
        if into_storage:
            store_i64(chunk.address + place_of(tables, chunk.archetype, element).version, tables.version)
        if is_column and task.rows == chunk.count:
            copy_bytes(column if into_storage else dense, dense if into_storage else column, size * task.rows)
            continue
        if task.rows < chunk.count:
            fill_mask(tables, selection.terms, chunk, address_of(selection.mask))
        for row in range(chunk.count):
            if task.rows == chunk.count or selection.mask[row]:
                stored = column + size * row if is_column else locate_row(tables, element, chunk, row, False)
                copy_value(stored if into_storage else dense, dense if into_storage else stored, size)
                dense += size
    return 0
