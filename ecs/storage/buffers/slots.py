"""What a chunk holds of one entity's buffer.

A slot is a length and a capacity, an i32 each. The items follow while the capacity is zero. Otherwise the address of
a block on the heap follows, and the slot owns that block. So zeroes are an empty buffer, and a slot moves as bytes.
"""

from ecs.elements.fields import BufferSlot
from ecs.jit.instructions.heap import deallocate
from ecs.jit.instructions.primitives import copy_bytes, load_i32, load_i64, reallocate, store_i32, store_i64
from ecs.jit.kernel import helper, inlined
from ecs.storage.rows import place_of
from ecs.storage.tables import ABSENT, ChunkEntry, ElementInfo, Tables

CAPACITY, CONTENT = 4, BufferSlot.HEADER_BYTES
MOST_ITEMS, FEWEST_ON_THE_HEAP = BufferSlot.MOST_ITEMS, 4


@inlined
def length_of(slot: int) -> int:
    return load_i32(slot)


@inlined
def items_of(slot: int) -> int:
    return load_i64(slot + CONTENT) if load_i32(slot + CAPACITY) else slot + CONTENT


@inlined
def release(slot: int) -> None:
    """Empty a buffer, and give back its block."""
    if load_i32(slot + CAPACITY):
        deallocate(load_i64(slot + CONTENT))
    store_i64(slot, 0)


@helper
def enlarge(slot: int, item_size: int) -> None:
    """Double the room of a full buffer. If that fails, it is as it was."""
    length, old = length_of(slot), load_i64(slot + CONTENT) if load_i32(slot + CAPACITY) else 0
    capacity = min(max(2 * length, FEWEST_ON_THE_HEAP), MOST_ITEMS)
    block = reallocate(old, capacity * item_size) if capacity > length else 0
    if not block:
        raise MemoryError("there is no room for another item of a buffer")
    if not old:
        copy_bytes(block, slot + CONTENT, length * item_size)
    store_i32(slot + CAPACITY, capacity)
    store_i64(slot + CONTENT, block)


@helper
def assign(slot: int, info: ElementInfo, items: int, count: int) -> bool:
    """Replace a buffer's items with a copy of others. If memory has run out, it is as it was, and this gives False."""
    is_long = count > info.inline
    block = (reallocate(0, count * info.item_size) if count <= MOST_ITEMS else 0) if is_long else slot + CONTENT
    if not block:
        return False
    release(slot)
    copy_bytes(block, items, count * info.item_size)
    store_i32(slot, count)
    if is_long:
        store_i32(slot + CAPACITY, count)
        store_i64(slot + CONTENT, block)
    return True


@inlined
def column_of(tables: Tables, chunk: ChunkEntry, element: int) -> int:
    """The address of a chunk's first slot, or zero if it has none."""
    offset = place_of(tables, chunk.archetype, element).offset
    return 0 if offset == ABSENT else chunk.address + offset
