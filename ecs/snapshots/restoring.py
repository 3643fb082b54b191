"""Putting checked contents into a new world."""

import numpy as np

from ecs.elements.addresses import address_of
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.kinds import Element
from ecs.elements.name import Name
from ecs.errors import SnapshotError
from ecs.jit.instructions.primitives import load_i64
from ecs.jit.kernel import entry
from ecs.schedule.scheduler import Scheduler
from ecs.snapshots.access import Chunks
from ecs.snapshots.container import bytes_of
from ecs.snapshots.contents import Contents, SavedElement, SavedEntities
from ecs.snapshots.parsing import naming
from ecs.snapshots.sections import load_parts
from ecs.storage.archetypes import SharedValue
from ecs.storage.chunks import chunk_with_room
from ecs.storage.storage import Storage
from ecs.storage.tables import NO_CHUNK, Tables


def restore(contents: Contents, scheduler: Scheduler) -> None:
    context, storage = scheduler.context, scheduler.context.storage
    for text in contents.names:
        Name(text)
    storage.reserve_slots(len(contents.entities.serials) - 1)
    chunks = _make_chunks(storage, contents)
    _fill_index(chunks, contents.entities)
    for saved in contents.elements:
        _fill_element(chunks, saved)
    storage.tables.version = contents.version
    storage.revision += 1  # Merging goes on from where it was.
    context.seen.update(contents.seen)
    context.resources.time._data[()] = contents.clock
    for resource in contents.resources:
        context.resources.add(resource)
    scheduler.committer.dropped = contents.dropped
    scheduler.signals.post(*contents.signals)
    scheduler.signals.inboxes.update({name: [words.copy()] for name, words in contents.inboxes.items()})
    storage.archetypes.until_freeing = contents.archetypes_until_freeing
    with naming(contents.path):
        try:
            scheduler.committer.relations.rebuild()
        except ValueError as error:
            raise SnapshotError(f"it {error}") from None
        load_parts(contents.parts, context)


@entry
def _open_chunks(tables: Tables, archetype_number: int, rows: int, count: int) -> None:
    """Give an empty archetype chunks of these lengths, part-full or not. The caller has reserved them."""
    archetype = tables.archetypes[archetype_number]
    for i in range(count):
        archetype.open = NO_CHUNK
        chunk = tables.chunks[chunk_with_room(tables, archetype_number)]
        chunk.count = load_i64(rows + 8 * i)
        archetype.count += chunk.count
    archetype.open = archetype.first


def _intern(storage: Storage, saved: SavedElement) -> list[SharedValue]:
    element, groups = storage.elements.number(saved.cls), []
    if saved.keys is not None and saved.values is not None:
        for i in range(len(saved.keys)):
            groups.append(storage.archetypes.intern(element, saved.keys[i, ...]))
            groups[-1].data[...] = saved.values[i, ...]
    return groups


def _make_chunks(storage: Storage, contents: Contents) -> Chunks:
    groups: dict[type[Element], list[SharedValue]] = {each.cls: _intern(storage, each) for each in contents.elements}
    number, rows = storage.elements.number, contents.entities.chunk_rows
    storage.pool.reserve(len(rows))
    for saved in contents.archetypes:
        shared = {number(cls): groups[cls][position] for cls, position in saved.groups.items()}
        archetype = storage.archetypes.find(frozenset(map(number, saved.classes)), shared)
        _open_chunks(storage.tables, archetype.number, address_of(rows), saved.chunk_count)
        rows = rows[saved.chunk_count :]
    chunks = Chunks.all_of(storage)
    storage.tables._stored("chunks")["stamp"][chunks.numbers] = contents.entities.chunk_versions
    chunks.versions().write(contents.entities.columnless_versions)
    return chunks


def _fill_index(chunks: Chunks, saved: SavedEntities) -> None:
    tables, alive, free, rows = chunks.storage.tables, saved.row_slots, saved.free_slots, saved.chunk_rows
    slots = tables._stored("slots")
    slots["serial"][: len(saved.serials)] = saved.serials
    slots["chunk"][alive] = np.repeat(chunks.numbers, rows)
    slots["row"][alive] = np.arange(len(alive)) - np.repeat(np.cumsum(rows) - rows, rows)
    slots["row"][free[:-1]] = free[1:]
    tables.slot_count, tables.entity_count = len(saved.serials), len(alive)
    tables.free_slot, tables.free_slot_count = int(free[0]) if len(free) else 0, len(free)
    chunks.handles().write(np.column_stack([alive, saved.serials[alive]]))


def _fill_element(every_chunk: Chunks, saved: SavedElement) -> None:
    storage = every_chunk.storage
    element = storage.elements.number(saved.cls)
    if saved.owners is not None:
        return _fill_sparse(storage, element, saved.owners, saved.values)
    chunks = every_chunk.having(element)
    if saved.versions is not None:
        chunks.versions(element).write(saved.versions)
        if issubclass(saved.cls, Buffer) and saved.values is not None:  # A new world's chunks hold empty buffers.
            storage.write_buffers(chunks.handles().read(np.int64), saved.cls._of(saved.values, saved.lengths))
        elif saved.values is not None:
            chunks.values(element).write(saved.values)
    if saved.enabled is not None:
        chunks.write_enabled(element, saved.enabled)


def _fill_sparse(storage: Storage, element: int, owners: np.ndarray, values: np.ndarray | None) -> None:
    sparse = storage.elements.sparse_sets[element]
    sparse.positions[owners] = 1 if values is None else np.arange(1, len(owners) + 1)
    storage.tables.elements[element].count = len(owners)
    if values is not None:
        storage.elements.reserve_sparse(element, len(owners))
        sparse.owners[: len(owners)], sparse.values[: values.nbytes] = owners, bytes_of(values)
