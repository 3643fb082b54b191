"""A hash of the state that a program can observe.

Change versions, empty archetypes, unused elements and untouched unused groups are left out: making a query or a
call that fails can alter those, and so can fusion.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ecs.elements.fields import ArraySlot, ObjectField
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.kinds import ChunkFragment, Element, is_shared, stored_bytes
from ecs.elements.resource import Resource
from ecs.execution.parts import Section
from ecs.schedule.scheduler import Scheduler
from ecs.snapshots import access
from ecs.snapshots.access import Chunks
from ecs.snapshots.classes import sort_key
from ecs.snapshots.container import bytes_of
from ecs.snapshots.descriptions import describe
from ecs.snapshots.sections import sections_by_part
from ecs.storage.storage import Storage
from ecs.storage.tables import INDEX

Pieces = Iterator[Any]  # Arrays, and what JSON can hold.


def digest(scheduler: Scheduler) -> str:
    hashed = hashlib.sha256()
    for piece in _pieces(scheduler):
        is_array = isinstance(piece, np.ndarray)
        data = bytes_of(piece).data if is_array else json.dumps(piece).encode()
        hashed.update(f"{is_array} {len(data)} ".encode())  # So that no two lists of pieces run together alike.
        hashed.update(data)
    return hashed.hexdigest()


def _pieces(scheduler: Scheduler) -> Pieces:
    yield from _entities(scheduler.context.storage)
    for resource in sorted(scheduler.context.resources.by_key.values(), key=lambda each: sort_key(type(each))):
        yield from _resource(resource)
    yield int(scheduler.committer.dropped)
    yield access.pending_signals(scheduler.signals)
    for name, words in access.inboxes(scheduler.signals).items():
        yield from (name, words)
    for name, sections in sections_by_part(scheduler.context, for_digest=True).items():
        yield name, len(sections)
        for section in sections:
            yield from _section(section)


def _section(section: Section) -> Pieces:
    yield section.name, section.cls and describe(section.cls._schema_), sorted(section.settings.items())
    for name, table in sorted(section.tables.items()):
        yield from ((name, describe(table.of), len(table.values)), table.values)


def _entities(storage: Storage) -> Pieces:
    chunks, classes = Chunks.all_of(storage), storage.elements.classes
    counts = storage.tables._stored("archetypes")["count"].tolist()
    filled = [each for each in storage.archetypes.known if counts[each.number]]
    used = {value for archetype in filled for value in archetype.shared.values()}
    groups = {
        element: sorted((v.key.hex(), v.data.tobytes().hex()) for v in values if v in used or v.data.tobytes() != v.key)
        for element, values in access.shared_values(storage).items()
    }
    present = {element for element, states in groups.items() if states}.union(*(each.elements for each in filled))
    present |= {element for element in storage.elements.sparse_sets if storage.tables.elements[element].count}
    ranks = {element: rank for rank, element in enumerate(sorted(present, key=lambda each: sort_key(classes[each])))}
    yield from (access.serials(storage), access.free_slots(storage), chunks.handles().read(np.int64))
    for archetype in filled:
        keys = sorted((ranks[element], value.key.hex()) for element, value in archetype.shared.items())
        yield counts[archetype.number], sorted(ranks[element] for element in archetype.elements), keys
    for element in ranks:
        cls = classes[element]
        yield cls._schema_.kind, describe(cls._schema_)
        yield from groups[element] if is_shared(cls) else _element(chunks.having(element), element, cls)


def _element(chunks: Chunks, element: int, cls: type[Element]) -> Pieces:
    if cls._sparse_:
        yield from access.sparse_members(chunks.storage, element)
    elif issubclass(cls, Buffer):
        yield from ((batch := chunks.buffers(element)).lengths, batch._items)
    elif stored_bytes(cls):
        yield chunks.values(element).read(np.uint8)
    if issubclass(cls, ChunkFragment):
        yield chunks.field("count")
    if cls._enableable_:
        yield chunks.read_enabled(element)
    if cls._objects_:  # Python objects have no bytes to hash, but the plain fields beside them do.
        sparse = cls._sparse_
        owners = access.sparse_members(chunks.storage, element)[0] if sparse else chunks.handles().read("<i8") & INDEX
        for name, field in cls._schema_.fields.items():
            if not isinstance(field.type, ObjectField):
                yield chunks.storage.elements.objects(cls)[name][owners]


def _resource(resource: Resource) -> Pieces:
    yield describe(resource._schema_)
    for name, field in resource._current.fields.items():
        if isinstance(field.type, ArraySlot):
            yield describe(field.type.of), resource._stored(name).shape
        yield resource._stored(name)
