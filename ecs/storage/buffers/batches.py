"""Reading and writing many buffers at once, and accounting for their blocks on the heap."""

import weakref

import numpy as np

from ecs.elements.addresses import address_of
from ecs.elements.interplay.buffer import Buffer
from ecs.jit.instructions.primitives import copy_bytes, load_i32, load_i64, store_i64
from ecs.jit.kernel import entry
from ecs.storage.buffers.slots import CAPACITY, CONTENT, assign, column_of, items_of, length_of, release
from ecs.storage.memory.pool import Pool
from ecs.storage.tables import Tables

MEASURE, RELEASE, DUPLICATE = range(3)
NO_MEMORY = "there is no memory left for the items of a buffer"


@entry
def visit_blocks(tables: Tables, action: int) -> int:
    """Act on every buffer that is on the heap. Gives their bytes, or for DUPLICATE those that could not be had."""
    total = 0
    for element in tables.buffer_elements:
        info = tables.elements[element]
        for chunk in tables.chunks:
            column = column_of(tables, chunk, element)
            for slot in range(column, column + chunk.count * info.stride if column else 0, info.stride):
                size = load_i32(slot + CAPACITY) * info.item_size
                if size and action == RELEASE:
                    release(slot)
                elif size and action == DUPLICATE:
                    items, count = load_i64(slot + CONTENT), length_of(slot)
                    store_i64(slot, 0)
                    size *= not assign(slot, info, items, count)
                total += size
    return total


@entry
def gather_items(slots: int, count: int, item_size: int, lengths: int, out: int) -> None:
    """Write the length of the buffer at each address, and their items unless `out` is zero."""
    for i in range(count):
        slot = load_i64(slots + 8 * i)
        store_i64(lengths + 8 * i, length_of(slot))
        if out:
            copy_bytes(out, items_of(slot), length_of(slot) * item_size)
            out += length_of(slot) * item_size


@entry
def scatter_items(tables: Tables, element: int, slots: int, count: int, items: int, lengths: int, step: int) -> bool:
    """`step` is 1 if each buffer has its own length and items, and 0 if all have the same."""
    info = tables.elements[element]
    for i in range(count):
        length = load_i64(lengths + 8 * i * step)
        if not assign(load_i64(slots + 8 * i), info, items, length):
            return False
        items += length * info.item_size * step
    return True


def read_slots(cls: type[Buffer], slots: np.ndarray) -> Buffer:
    """A copy of the buffers at these addresses, as a batch."""
    lengths, of = np.empty(len(slots), np.int64), cls._item_.dtype
    gather_items(address_of(slots), len(slots), of.itemsize, address_of(lengths), 0)
    items = np.empty(lengths.sum(), of)
    gather_items(address_of(slots), len(slots), of.itemsize, address_of(lengths), address_of(items))
    return cls._of(items, lengths)


def write_slots(tables: Tables, element: int, slots: np.ndarray, value: Buffer) -> None:
    """Give the buffers at these addresses one value, or each its own of a batch."""
    items, lengths, step = np.ascontiguousarray(value._items), value.lengths, value._data.ndim
    if not scatter_items(tables, element, address_of(slots), len(slots), address_of(items), address_of(lengths), step):
        raise MemoryError(NO_MEMORY)


def heap_bytes(tables: Tables) -> int:
    return visit_blocks(tables, MEASURE) if len(tables.buffer_elements) else 0


def duplicate_blocks(tables: Tables) -> None:
    """Chunks that were copied as bytes share their blocks with the originals. Give them their own."""
    if len(tables.buffer_elements) and visit_blocks(tables, DUPLICATE):
        raise MemoryError(NO_MEMORY)


def release_with(owner: object, tables: Tables, pool: Pool) -> None:
    """Give every block back when `owner` dies."""
    visit_blocks(tables, MEASURE)  # A finaliser must not be the one to compile it.
    weakref.finalize(owner, _release_all, tables, pool).atexit = False


def _release_all(tables: Tables, pool: Pool) -> None:
    """The pool is held so that the chunks are still there."""
    visit_blocks(tables, RELEASE)
