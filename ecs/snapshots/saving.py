"""Writing a world as a snapshot."""

from typing import Any

import numpy as np

from ecs.elements.fields import NAME_FIELD, ArraySlot, FieldType
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.kinds import ChunkFragment, Fragment, SharedFragment, is_shared, stored_bytes
from ecs.elements.resource import Resource
from ecs.elements.schema import Schema
from ecs.errors import SnapshotError
from ecs.execution.parts import Section
from ecs.schedule.scheduler import Scheduler
from ecs.snapshots import access
from ecs.snapshots.access import Chunks
from ecs.snapshots.classes import sort_key
from ecs.snapshots.container import FilePath, Writer, replacing
from ecs.snapshots.descriptions import describe, describe_class, is_anonymous
from ecs.snapshots.sections import sections_by_part
from ecs.snapshots.symbols import SymbolWriter
from ecs.storage.tables import INDEX


def save(scheduler: Scheduler, path: FilePath) -> None:
    storage = scheduler.context.storage
    if storage.locks:
        raise SnapshotError("cannot save while processors run; save between steps, which commands.stop() can end")
    chunks = Chunks.all_of(storage)
    for element in storage.elements.object_stores:
        if len(chunks.having(element).numbers) or storage.tables.elements[element].count:
            name = storage.elements.classes[element].__name__
            raise SnapshotError(f"cannot save {name}, which holds Python objects; first remove it from its entities")
    with replacing(path) as file:
        writer = Writer(file)
        writer.finish(_Saver(scheduler, chunks, writer).manifest())


class _Saver:
    def __init__(self, scheduler: Scheduler, chunks: Chunks, writer: Writer) -> None:
        self._scheduler, self._chunks, self._writer, self._block = scheduler, chunks, writer, writer.block
        self._storage = storage = chunks.storage
        self._symbols = SymbolWriter()
        self._shared = access.shared_values(storage)
        met = set(self._shared).union(*(archetype.elements for archetype in storage.archetypes.known))
        met |= {element for element in storage.elements.sparse_sets if storage.tables.elements[element].count}
        self._elements = sorted(met, key=lambda element: sort_key(storage.elements.classes[element]))

    def manifest(self) -> dict[str, Any]:
        scheduler, storage, chunks, block = self._scheduler, self._storage, self._chunks, self._block
        context = scheduler.context
        resources = [each for each in context.resources.by_key.values() if each is not context.resources.time]
        return {
            "chunk_bytes": storage.archetypes.chunk_bytes,
            "max_rows": storage.archetypes.max_rows,
            "seed": int(context.seed),
            "phases": list(scheduler.phases),
            "clock": block(context.resources.time._data),
            "dropped": int(scheduler.committer.dropped),
            "version": storage.tables.version,
            "seen": dict(sorted(context.seen.items())),
            "serials": block(access.serials(storage)),
            "free_slots": block(access.free_slots(storage)),
            "archetypes": self._archetypes(),
            "chunk_rows": block(chunks.field("count").astype("<u4")),
            "chunk_versions": block(chunks.field("stamp")),
            "columnless_versions": block(chunks.versions().read("<i8")),
            "row_slots": block((chunks.handles().read("<i8") & INDEX).astype("<u4")),
            "elements": [self._element(element) for element in self._elements],
            "resources": [self._resource(each) for each in resources],
            "signals": self._signals(),
            "inboxes": {name: block(words) for name, words in access.inboxes(scheduler.signals).items()},
            "archetypes_until_freeing": storage.archetypes.until_freeing,
            "parts": {name: list(map(self._section, each)) for name, each in sections_by_part(context).items()},
            "symbols": self._symbols.write(self._writer),  # Last, since all the values above add to it.
        }

    def _values(self, of: FieldType, values: np.ndarray) -> list[int]:
        self._symbols.note(of, values)
        return self._block(values)

    def _archetypes(self) -> list[dict[str, Any]]:
        position = {element: i for i, element in enumerate(self._elements)}
        group = {value: i for values in self._shared.values() for i, value in enumerate(values)}
        chunk_counts = self._storage.tables._stored("archetypes")["chunk_count"].tolist()
        described = []
        for archetype in self._storage.archetypes.known:
            elements = sorted(archetype.elements, key=position.__getitem__)
            described.append(
                {
                    "elements": [position[each] for each in elements],
                    "groups": [group[archetype.shared[each]] for each in elements if each in archetype.shared],
                    "chunks": chunk_counts[archetype.number],
                }
            )
        return described

    def _element(self, element: int) -> dict[str, Any]:
        cls = self._storage.elements.classes[element]
        schema, chunks = cls._schema_, self._chunks.having(element)
        saved = describe_class(schema)
        if is_shared(cls):
            groups = self._shared[element]
            keys, states = b"".join(each.key for each in groups), b"".join(each.data.tobytes() for each in groups)
            saved |= {"groups": len(groups), "keys": self._values(schema, np.ndarray(len(groups), schema.dtype, keys))}
            if issubclass(cls, SharedFragment) and states != keys:
                saved["values"] = self._values(schema, np.ndarray(len(groups), schema.dtype, states))
        elif cls._sparse_:
            owners, values = access.sparse_members(self._storage, element)
            saved["owners"] = self._block(owners)
            if stored_bytes(cls):
                saved["values"] = self._values(schema, values)
        elif issubclass(cls, Buffer):
            saved["versions"] = self._block(chunks.versions(element).read("<i8"))
            saved["lengths"] = self._block((batch := chunks.buffers(element)).lengths.astype("<u4"))
            saved["items"] = self._values(cls._item_, batch._items)
        elif issubclass(cls, Fragment | ChunkFragment):
            saved["versions"] = self._block(chunks.versions(element).read("<i8"))
            if stored_bytes(cls):
                saved["values"] = self._values(schema, chunks.values(element).read(schema.dtype))
        if cls._enableable_:
            saved["enabled"] = self._block(chunks.read_enabled(element))
        return saved

    def _resource(self, resource: Resource) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, field in resource._current.fields.items():
            stored = resource._stored(name)
            if isinstance(field.type, ArraySlot):
                of = field.type.of
                items = describe_class(of) if isinstance(of, Schema) and not is_anonymous(of) else describe(of)
                shape = list(stored.shape[: field.type.dimensions])
                values[name] = {"items": items, "shape": shape, "values": self._values(of, stored)}
            else:
                values[name] = self._values(field.type, stored)
        return describe_class(resource._schema_) | {"values": values}

    def _section(self, section: Section) -> dict[str, Any]:
        tables = {
            name: {
                "type": describe(table.of),
                "rows": len(table.values),
                "values": self._values(table.of, table.values),
            }
            for name, table in sorted(section.tables.items())
        }
        saved = {"name": section.name, "settings": section.settings, "tables": tables}
        return saved | {"class": describe_class(section.cls._schema_)} if section.cls else saved

    def _signals(self) -> dict[str, Any]:
        pending = access.pending_signals(self._scheduler.signals)
        return {
            "due": self._block(pending["due"]),
            "entities": self._block(pending["entity"]),
            "names": self._values(NAME_FIELD, pending["name"]),
        }
