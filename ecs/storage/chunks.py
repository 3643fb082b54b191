"""Taking and returning slots of the entity index, and chunks of an archetype's list."""

from ecs.elements.entity import Entity
from ecs.jit.instructions.primitives import copy_bytes
from ecs.jit.kernel import helper, inlined
from ecs.storage.tables import LAST_SERIAL, NO_CHUNK, Tables


@inlined
def take_slot(tables: Tables) -> Entity:
    """The slot freed last, or else a new one. The caller has made sure that there is one."""
    index = tables.free_slot
    if index:
        tables.free_slot = tables.slots[index].row
        tables.free_slot_count -= 1
    else:
        index = tables.slot_count
        tables.slot_count += 1
    slot = tables.slots[index]
    slot.serial += 1
    tables.entity_count += 1
    return Entity(index, slot.serial)


@inlined
def release_slot(tables: Tables, index: int) -> None:
    """A slot whose serials are used up is retired: no list holds it."""
    slot = tables.slots[index]
    slot.chunk, slot.row = NO_CHUNK, 0
    tables.entity_count -= 1
    if slot.serial != LAST_SERIAL:
        slot.row = tables.free_slot
        tables.free_slot = index
        tables.free_slot_count += 1


@helper
def link_chunk(tables: Tables, number: int, archetype_number: int) -> None:
    """Put a chunk, with whatever rows it has, at the end of an archetype."""
    chunk, archetype = tables.chunks[number], tables.archetypes[archetype_number]
    chunk.archetype, chunk.previous, chunk.next = archetype_number, archetype.last, NO_CHUNK
    chunk.sequence, chunk.stamp = tables.next_sequence, tables.version
    tables.next_sequence += 1
    if archetype.last == NO_CHUNK:
        archetype.first = number
    else:
        tables.chunks[archetype.last].next = number
    if archetype.open == NO_CHUNK:
        archetype.open = number
    archetype.last = number
    archetype.chunk_count += 1
    archetype.count += chunk.count


@helper
def unlink_chunk(tables: Tables, number: int) -> None:
    chunk = tables.chunks[number]
    archetype = tables.archetypes[chunk.archetype]
    if chunk.previous == NO_CHUNK:
        archetype.first = chunk.next
    else:
        tables.chunks[chunk.previous].next = chunk.next
    if chunk.next == NO_CHUNK:
        archetype.last = chunk.previous
    else:
        tables.chunks[chunk.next].previous = chunk.previous
    if archetype.open == number:
        archetype.open = chunk.next
    archetype.chunk_count -= 1
    archetype.count -= chunk.count


@helper
def chunk_with_room(tables: Tables, archetype_number: int) -> int:
    """The archetype's first chunk that is not full, a new one, or NO_CHUNK if the pool is empty."""
    archetype = tables.archetypes[archetype_number]
    while archetype.open != NO_CHUNK and tables.chunks[archetype.open].count == archetype.capacity:
        archetype.open = tables.chunks[archetype.open].next
    number = tables.free_chunk
    if archetype.open == NO_CHUNK and number != NO_CHUNK:
        chunk = tables.chunks[number]
        tables.free_chunk = chunk.next
        tables.free_chunk_count -= 1
        copy_bytes(chunk.address, archetype.header, archetype.header_bytes)
        link_chunk(tables, number, archetype_number)
    return archetype.open


@helper
def shorten_chunk(tables: Tables, number: int, rows: int) -> None:
    """Drop a chunk's last rows. An empty chunk leaves its archetype, for the pool if no view of it lives."""
    chunk = tables.chunks[number]
    archetype = tables.archetypes[chunk.archetype]
    chunk.count -= rows
    archetype.count -= rows
    if chunk.count:
        if archetype.open == NO_CHUNK or chunk.sequence < tables.chunks[archetype.open].sequence:
            archetype.open = number
        return
    unlink_chunk(tables, number)
    if not chunk.pins:
        chunk.next = tables.free_chunk
        tables.free_chunk = number
        tables.free_chunk_count += 1
