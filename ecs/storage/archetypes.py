"""Making archetypes, and interning the shared values that split them."""

import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from ecs.elements.addresses import address_of
from ecs.elements.kinds import (
    ChunkFragment,
    ConstSharedFragment,
    Element,
    stored_bytes,
)
from ecs.elements.resource import read_only
from ecs.errors import EmptyChunksWarning
from ecs.storage.layout import Layout, Offsets
from ecs.storage.registry import Registry
from ecs.storage.tables import ABSENT, Archetype, Place, Tables, grow

# Warn when a shared fragment has this many values, and its chunks are on average under this share full.
MANY_VALUES, NEARLY_EMPTY = 64, 0.05


@dataclass(frozen=True, eq=False)
class SharedValue:
    key: bytes  # The value that it was made with.
    data: np.ndarray
    instance: Any


@dataclass(frozen=True, eq=False)
class Composition:
    """What the archetypes that differ only in their shared values have in common."""

    layout: Layout
    offsets: dict[int, Offsets]
    header: np.ndarray
    template: Archetype


@dataclass(frozen=True, eq=False)
class KnownArchetype:
    number: int
    elements: frozenset[int]
    shared: Mapping[int, SharedValue]
    composition: Composition

    @property
    def layout(self) -> Layout:
        return self.composition.layout


class Archetypes:
    """Archetypes are numbered, and swept, in the order in which they were first needed."""

    def __init__(self, tables: Tables, elements: Registry, chunk_bytes: int, max_rows: int | None) -> None:
        self._tables, self._elements = tables, elements
        self.chunk_bytes, self.max_rows = chunk_bytes, max_rows
        self.known: list[KnownArchetype] = []
        self.shared_values: dict[tuple[int, bytes], SharedValue] = {}
        self.compositions: dict[frozenset[int], Composition] = {}
        self.largest_capacity = 0
        self._by_key: dict[tuple[frozenset[int], frozenset[SharedValue]], KnownArchetype] = {}
        self._live_instances: dict[int, SharedValue] = {}
        self._byte_layouts: dict[frozenset[int], int] = {}
        self._member_count = 0
        self._value_counts: Counter[int] = Counter()
        self._next_check: dict[int, float] = {}
        self.find(frozenset(), {})

    def intern(self, element: int, value: np.ndarray) -> SharedValue:
        """The one stored value that was made equal to this."""
        data = _without_negative_zeros(value.copy())
        if (element, key := data.tobytes()) not in self.shared_values:
            cls = self._elements.classes[element]
            instance = cls._schema_.item(read_only(data) if issubclass(cls, ConstSharedFragment) else data)
            self.shared_values[element, key] = self._live_instances[id(instance)] = SharedValue(key, data, instance)
            self._value_counts[element] += 1
        return self.shared_values[element, key]

    def data_of(self, value: Element) -> np.ndarray:
        """A value's record. A group's live instance stands for the value that the group was made with."""
        if (live := self._live_instances.get(id(value))) is None:
            return value._data
        return np.ndarray((), live.data.dtype, live.key)

    def composition(self, elements: frozenset[int]) -> Composition:
        """Raises `ValueError` if one entity with these elements does not fit in a chunk."""
        if elements not in self.compositions:
            self.compositions[elements] = self._compose({number: self._elements.classes[number] for number in elements})
        return self.compositions[elements]

    def _compose(self, classes: dict[int, type[Element]]) -> Composition:
        layout = Layout(classes.values(), self.chunk_bytes, self.max_rows)
        offsets = {number: layout._offsets[cls] for number, cls in classes.items()}
        header = np.zeros(layout.header_bytes, np.uint8)
        per_chunk = {number: cls for number, cls in classes.items() if issubclass(cls, ChunkFragment)}
        for number, cls in per_chunk.items():
            header[offsets[number].values :][: stored_bytes(cls)] = bytearray(cls._schema_.defaults.tobytes())
        members = [number for number, cls in classes.items() if cls._has_column_ or cls._enableable_]
        first, self._member_count = self._member_count, self._member_count + len(members)
        grow(self._tables, "members", self._member_count)
        self._tables.members[first : self._member_count] = members
        self.largest_capacity = max(self.largest_capacity, layout.capacity)
        template = Archetype._schema_.item(Archetype._schema_.fresh())
        template.header, template.header_bytes, template.capacity = address_of(header), len(header), layout.capacity
        template.layout = (
            ABSENT if per_chunk else self._byte_layouts.setdefault(frozenset(members), len(self._byte_layouts))
        )
        template.first_member, template.member_count = first, len(members)
        return Composition(layout, offsets, header, template)

    def find(self, elements: frozenset[int], shared: Mapping[int, SharedValue]) -> KnownArchetype:
        key = elements, frozenset(shared.values())
        if key not in self._by_key:
            archetype = KnownArchetype(len(self.known), elements, shared, self.composition(elements))
            self._enter(archetype)
            self.known.append(archetype)
            self._by_key[key] = archetype
        return self._by_key[key]

    def _enter(self, archetype: KnownArchetype) -> None:
        tables, number, width = self._tables, archetype.number, self._tables.places_per_archetype
        grow(tables, "archetypes", number + 1)
        grow(tables, "places", (number + 1) * width, fill=Place._schema_.defaults)
        tables.archetypes[number] = archetype.composition.template
        places = tables._stored("places")
        for element, offsets in archetype.composition.offsets.items():
            shared = address_of(archetype.shared[element].data) if element in archetype.shared else 0
            places[number * width + element] = (shared, offsets.values, offsets.version, offsets.mask)
        tables.archetype_count = number + 1

    def with_element(self, source: int, element: int, value: SharedValue | None) -> KnownArchetype:
        old = self.known[source]
        return self.find(old.elements | {element}, {**old.shared, element: value} if value else old.shared)

    def without_element(self, source: int, element: int) -> KnownArchetype:
        old = self.known[source]
        return self.find(old.elements - {element}, {k: value for k, value in old.shared.items() if k != element})

    def warn_of_empty_chunks(self) -> None:
        """Each shared fragment is looked at when its number of values has doubled, and warned of once."""
        for element, values in self._value_counts.items():
            if values < self._next_check.get(element, MANY_VALUES):
                continue
            self._next_check[element] = 2 * values
            rows = self._tables._stored("archetypes")[[each.number for each in self.known if element in each.shared]]
            chunks, entities = int(rows["chunk_count"].sum()), int(rows["count"].sum())
            room = int((rows["chunk_count"].astype(np.int64) * rows["capacity"]).sum())
            if chunks >= MANY_VALUES and entities < NEARLY_EMPTY * room:
                self._next_check[element] = np.inf
                name = self._elements.classes[element].__name__
                message = (
                    f"{name} has {values:,} different values, and entities that differ in it cannot share a chunk: "
                    f"{entities:,} entities fill {entities / room:.2%} of {chunks:,} chunks. Make {name} a Fragment, "
                    f"or give it fewer values."
                )
                warnings.warn(message, EmptyChunksWarning, stacklevel=_depth_of_engine())


def _depth_of_engine() -> int:
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return 1 + sum(1 for _ in takewhile(lambda frame: frame.f_globals.get("__name__", "").startswith("ecs."), frames))


def _without_negative_zeros(data: np.ndarray) -> np.ndarray:
    """-0.0 equals 0.0, so the two must have one key."""
    for name in data.dtype.names or ():
        _without_negative_zeros(data[name])
    if data.dtype.kind == "f":
        data += 0
    return data
