"""Making many entities of one archetype."""

from ecs.elements.addresses import column_at, word_of
from ecs.elements.fields import i64
from ecs.elements.state import Struct
from ecs.jit.instructions.primitives import copy_bytes, store_i64
from ecs.jit.kernel import entry, helper
from ecs.storage.chunks import chunk_with_room, take_slot
from ecs.storage.rows import place_of, set_bit
from ecs.storage.tables import HANDLE_BYTES, Tables

FIRST_SERIAL = 1 << 32  # In a handle's word.


class Source(Struct):
    """Where the new entities' values of one element come from."""

    element: i64
    address: i64
    step: i64  # Zero when one value serves all.


@helper
def _repeat(target: int, value: int, size: int, count: int) -> None:
    copy_bytes(target, value, size)
    done = 1
    while done < count:
        more = min(done, count - done)
        copy_bytes(target + done * size, target, more * size)
        done += more


@helper
def _take_slots(tables: Tables, chunk: int, first_row: int, count: int, handles: int) -> None:
    recycled = min(count, tables.free_slot_count)
    slots = tables.slots
    for i in range(recycled):
        entity = take_slot(tables)
        slot = slots[entity.index]
        slot.chunk, slot.row = chunk, first_row + i
        store_i64(handles + HANDLE_BYTES * i, word_of(entity))
    # New slots need no reading, which makes this loop several times faster than `take_slot`.
    start = tables.slot_count - recycled
    for i in range(recycled, count):
        slot = slots[start + i]
        slot.serial, slot.chunk, slot.row = 1, chunk, first_row + i
        store_i64(handles + HANDLE_BYTES * i, FIRST_SERIAL + start + i)
    tables.slot_count += count - recycled
    tables.entity_count += count - recycled


@entry
def spawn_rows(tables: Tables, archetype_number: int, count: int, sources: int, source_count: int, out: int) -> None:
    """Fill chunks in order, and write the handles to `out`. The caller has reserved slots and chunks."""
    archetype = tables.archetypes[archetype_number]
    done = 0
    while done < count:
        number = chunk_with_room(tables, archetype_number)
        chunk = tables.chunks[number]
        first, rows = chunk.count, min(count - done, archetype.capacity - chunk.count)
        handles = chunk.address + archetype.header_bytes + HANDLE_BYTES * first
        _take_slots(tables, number, first, rows, handles)
        copy_bytes(out + HANDLE_BYTES * done, handles, HANDLE_BYTES * rows)
        for source in column_at(Source, sources, source_count):
            info, place = tables.elements[source.element], place_of(tables, archetype_number, source.element)
            target = chunk.address + place.offset + first * info.stride
            if source.step:
                copy_bytes(target, source.address + done * source.step, rows * info.size)
            else:
                _repeat(target, source.address, info.size, rows if info.stride else 1)
            for row in range(first, first + rows if place.mask else 0):
                set_bit(chunk.address + place.mask, row, True)
        chunk.count += rows
        chunk.stamp = tables.version
        archetype.count += rows
        done += rows
