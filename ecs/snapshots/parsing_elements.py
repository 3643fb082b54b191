"""A file's elements and archetypes, checked against each other and against the program's classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ecs.elements.fields import BufferSlot
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.kinds import ChunkFragment, Element, Fragment, SharedFragment, is_shared, stored_bytes
from ecs.snapshots.classes import Classes, refuse_twins
from ecs.snapshots.container import require_memory
from ecs.snapshots.contents import SavedArchetype, SavedElement, SavedEntities
from ecs.snapshots.manifest import ManifestNode
from ecs.snapshots.symbols import SymbolReader
from ecs.storage.archetypes import _without_negative_zeros
from ecs.storage.layout import Layout, aligned
from ecs.storage.rows import SLOT_BYTES
from ecs.storage.tables import ElementPlace

POSITION_BYTES = 4  # What each sparse element costs a slot.
PLACE_BYTES = 4 * ElementPlace._schema_.dtype.itemsize  # The table of places can have doubled in both directions.


@dataclass
class _ElementEntry:
    saved: ManifestNode
    rows: int = 0
    chunks: int = 0
    cls: Any = None  # None if nothing has it and the program lacks it.

    @property
    def is_needed(self) -> bool:
        """Whether the file holds state of this type, as it does for a group that was written and then left."""
        return bool(self.rows) or "owners" in self.saved or ("keys" in self.saved and "values" in self.saved)


@dataclass
class _ArchetypeEntry:
    saved: ManifestNode
    elements: list[_ElementEntry]
    rows: np.ndarray  # Of each chunk.


class ElementParser:
    def __init__(self, root: ManifestNode, entities: SavedEntities, classes: Classes, symbols: SymbolReader) -> None:
        self._root, self._entities, self._symbols = root, entities, symbols
        self._elements = [_ElementEntry(each) for each in root["elements"].items()]
        self._archetypes = self._count_uses()
        self._match(classes)

    def _count_uses(self) -> list[_ArchetypeEntry]:
        archetypes, rest = [], self._entities.chunk_rows
        for saved in self._root["archetypes"].items():
            positions = [each.integer(0, len(self._elements) - 1) for each in saved["elements"].items()]
            saved["elements"].require(positions == sorted(set(positions)), "is not in rising order")
            count = saved["chunks"].integer(0, len(rest))
            archetype = _ArchetypeEntry(saved, [self._elements[each] for each in positions], rest[:count])
            rest, rows = rest[count:], int(archetype.rows.sum())
            for element in archetype.elements:
                element.rows += rows
                element.chunks += count
            archetypes.append(archetype)
        self._root["chunk_rows"].require(not len(rest), "has chunks that no archetype has")
        self._root["archetypes"].require(archetypes and not archetypes[0].elements, "does not start with the bare one")
        return archetypes

    def _match(self, classes: Classes) -> None:
        for element in self._elements:
            element.cls = classes.needed(element.saved) if element.is_needed else None
        needed = [(each.saved, each.cls) for each in self._elements if each.cls]
        refuse_twins(needed)
        taken = {cls._schema_.key for _, cls in needed}
        for element in self._elements:
            if not element.is_needed and (cls := classes.spare(element.saved)) and cls._schema_.key not in taken:
                element.cls = cls
                taken.add(cls._schema_.key)

    def elements(self, version: int) -> list[SavedElement]:
        return [self._element(each, version) for each in self._elements if each.cls]

    def _element(self, element: _ElementEntry, version: int) -> SavedElement:
        saved, cls, count = element.saved, element.cls, element.rows
        saved.require(issubclass(cls, Element), "is not a kind of element")
        saved.require(not (cls._objects_ and element.is_needed), "holds Python objects")
        if is_shared(cls):
            return self._groups(saved, cls)
        parsed = SavedElement(cls)
        if cls._sparse_:
            parsed.owners = self._owners(saved["owners"])
            count = len(parsed.owners)
        elif issubclass(cls, Fragment | ChunkFragment | Buffer):
            parsed.versions = saved["versions"].numbers("<i8", 0, version, element.chunks)
            count = element.chunks if issubclass(cls, ChunkFragment) else count
        if issubclass(cls, Buffer):
            parsed.lengths = saved["lengths"].numbers("<u4", 0, BufferSlot.MOST_ITEMS, count).astype(np.int64)
            parsed.values = self._symbols.values(saved["items"], cls._item_, int(parsed.lengths.sum()), cls.__name__)
        elif stored_bytes(cls):
            parsed.values = self._symbols.values(saved["values"], cls._schema_, count, cls.__name__)
        if cls._enableable_:
            parsed.enabled = saved["enabled"].array(np.uint8, (count + 7) // 8)
        return parsed

    def _owners(self, saved: ManifestNode) -> np.ndarray:
        owners = saved.array("<u4")
        saved.require((owners[:-1] < owners[1:]).all(), "is not in rising order")
        is_alive = np.isin(owners, self._entities.row_slots, kind="table") if len(owners) else np.ones(0, bool)
        saved.require(is_alive.all(), "has a slot that is not alive")
        return owners

    def _groups(self, saved: ManifestNode, cls: type[Element]) -> SavedElement:
        schema, size = cls._schema_, stored_bytes(cls)
        count = saved["groups"].integer(1) if size else saved["groups"].integer(1, 1)
        keys = self._symbols.values(saved["keys"], schema, count, cls.__name__)
        with np.errstate(invalid="ignore"):
            is_interned = _without_negative_zeros(keys.copy()).tobytes() == keys.tobytes()
        saved["keys"].require(is_interned, "has a negative zero or a signalling NaN")
        saved["keys"].require(not size or len(np.unique(keys.view(f"V{size}"))) == count, "has two groups of one key")
        if "values" not in saved:
            return SavedElement(cls, keys=keys, values=keys)
        saved.require(issubclass(cls, SharedFragment), "changes a value that is never written")
        return SavedElement(cls, keys=keys, values=self._symbols.values(saved["values"], schema, count, cls.__name__))

    def archetypes(self, chunk_bytes: int, max_rows: int | None) -> list[SavedArchetype]:
        """Without the empty ones whose elements the program lacks. Call `elements` first."""
        layouts: dict[frozenset[type[Element]], Layout] = {}
        parsed = {}
        for archetype in self._archetypes:
            if not all(each.cls for each in archetype.elements):
                continue
            saved, made = archetype.saved, _archetype(archetype)
            if made.classes not in layouts:
                layouts[made.classes] = _layout(saved, made, chunk_bytes, max_rows)
            capacity = layouts[made.classes].capacity
            saved.require(archetype.rows.max(initial=0) <= capacity, f"has a chunk of more than {capacity:,} rows")
            key = made.classes, frozenset(made.groups.items())
            saved.require(key not in parsed, "repeats an earlier archetype")
            parsed[key] = made
        self._require_memory(chunk_bytes, len(parsed), sum(each.header_bytes for each in layouts.values()))
        return list(parsed.values())

    def _require_memory(self, chunk_bytes: int, archetype_count: int, header_bytes: int) -> None:
        """The parts of a world that can be far larger than they are in a file."""
        classes = [each.cls for each in self._elements if each.cls]
        slot_bytes = SLOT_BYTES + POSITION_BYTES * sum(cls._sparse_ for cls in classes)
        chunks = len(self._entities.chunk_rows) * aligned(chunk_bytes)
        tables = len(self._entities.serials) * slot_bytes + archetype_count * len(classes) * PLACE_BYTES
        require_memory(chunks + tables + header_bytes, "its world")


def _archetype(archetype: _ArchetypeEntry) -> SavedArchetype:
    saved, classes = archetype.saved, frozenset(each.cls for each in archetype.elements)
    saved.require(not any(cls._sparse_ for cls in classes), "has a sparse element")
    shared = [each for each in archetype.elements if is_shared(each.cls)]
    groups = {
        each.cls: group.integer(0, each.saved["groups"].integer() - 1)
        for each, group in zip(shared, saved["groups"].items(len(shared)), strict=True)
    }
    return SavedArchetype(classes, groups, len(archetype.rows))


def _layout(saved: ManifestNode, archetype: SavedArchetype, chunk_bytes: int, max_rows: int | None) -> Layout:
    try:
        return Layout(archetype.classes, chunk_bytes, max_rows)
    except ValueError as error:
        raise saved.fault(f"does not fit: {error}") from None
