"""Putting the rows of each archetype in order."""

import numpy as np

from ecs.elements.addresses import address_of
from ecs.elements.fields import EnumField, Number
from ecs.elements.kinds import Element, Fragment
from ecs.jit.instructions.primitives import copy_bytes, load_i32, load_i64, load_u8, store_u8
from ecs.jit.kernel import entry, helper
from ecs.storage.rows import copy_value, get_bit, place_of, set_bit
from ecs.storage.scans import Selection, transfer
from ecs.storage.storage import Storage
from ecs.storage.tables import HANDLE_BYTES, Tables


def why_not_sortable(cls: type[Element]) -> str | None:
    fields = list(cls._schema_.fields.values())
    if not issubclass(cls, Fragment) or cls._sparse_ or cls._objects_:
        return f"rows are sorted by a fragment that has a column, and {cls.__name__} is a {cls._schema_.kind}"
    if len(fields) != 1 or not isinstance(fields[0].type, Number | EnumField):
        return f"rows are sorted by a fragment with one numeric field, not by {cls._schema_.description}"
    return None


def sort_rows(storage: Storage, cls: type[Element]) -> None:
    element, selection = storage.elements.number(cls), storage.scratch_selection
    storage.advance_version()
    for archetype in storage.archetypes.known:
        if element in archetype.elements and (count := storage.select(selection, [archetype.number], False)) > 1:
            keys = np.empty(count, cls._schema_.dtype[0])
            transfer(storage.tables, selection, element, address_of(keys), False)
            if not (keys[:-1] <= keys[1:]).all():
                order = _stable_order(keys)
                scratch = np.empty(count * max(archetype.layout._sizes), np.uint8)
                permute(storage.tables, selection, address_of(order), address_of(scratch))
                storage.revision += 1


def _stable_order(keys: np.ndarray) -> np.ndarray:
    if keys.dtype not in (np.int32, np.uint32):
        return np.argsort(keys, kind="stable").astype(np.int64, copy=False)
    # With its position in the low half a key is unique, so NumPy's vectorised sort is stable too.
    packed = (keys.astype(np.int64) - int(keys.min()) - 2**31 << 32) + np.arange(len(keys))
    packed.sort()
    return packed & 0xFFFFFFFF


@helper
def _permute_column(tables: Tables, selection: Selection, offset: int, size: int, order: int, scratch: int) -> None:
    tasks = selection.tasks[: selection.task_count]
    for task in tasks:
        copy_bytes(scratch + size * task.first_row, tables.chunks[task.chunk].address + offset, size * task.rows)
    for task in tasks:
        column, sources = tables.chunks[task.chunk].address + offset, order + 8 * task.first_row
        for row in range(task.rows):
            copy_value(column + size * row, scratch + size * load_i64(sources + 8 * row), size)


@helper
def _permute_mask(tables: Tables, selection: Selection, offset: int, order: int, scratch: int) -> None:
    tasks = selection.tasks[: selection.task_count]
    for task in tasks:
        for row in range(task.rows):
            store_u8(scratch + task.first_row + row, get_bit(tables.chunks[task.chunk].address + offset, row))
    for task in tasks:
        for row in range(task.rows):
            was_on = load_u8(scratch + load_i64(order + 8 * (task.first_row + row))) != 0
            set_bit(tables.chunks[task.chunk].address + offset, row, was_on)


@entry
def permute(tables: Tables, selection: Selection, order: int, scratch: int) -> None:
    """Row i of the selection's one archetype becomes what row `order[i]` was. Chunks keep their lengths."""
    number = selection.archetypes[0]
    archetype = tables.archetypes[number]
    _permute_column(tables, selection, archetype.header_bytes, HANDLE_BYTES, order, scratch)
    for member in range(archetype.first_member, archetype.first_member + archetype.member_count):
        element = tables.members[member]
        place, size = place_of(tables, number, element), tables.elements[element].stride
        if size:
            _permute_column(tables, selection, place.offset, size, order, scratch)
        if place.mask:
            _permute_mask(tables, selection, place.mask, order, scratch)
    for task in selection.tasks[: selection.task_count]:
        chunk = tables.chunks[task.chunk]
        chunk.stamp = tables.version
        for row in range(task.rows):
            slot = tables.slots[load_i32(chunk.address + archetype.header_bytes + HANDLE_BYTES * row)]
            slot.chunk, slot.row = task.chunk, row
