"""Making archetypes, interning the shared values that split them, and freeing both."""

import sys
import traceback
import warnings
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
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
from ecs.jit.interrupts import HeldInterrupt
from ecs.storage.layout import Layout, Offsets
from ecs.storage.registry import Registry
from ecs.storage.tables import ABSENT, EMPTY_ARCHETYPE, Archetype, ElementPlace, Tables, grow

# Warn when a shared fragment has this many values, and its chunks are on average under this share full.
MANY_VALUES, NEARLY_EMPTY = 64, 0.05
# Empty archetypes are freed once there are this many. Those with no shared value are more often needed again.
MANY_EMPTY, MANY_EMPTY_WITHOUT_VALUES = 256, 4096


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
    """Archetypes are numbered, and swept, in the order in which they were first needed.

    One that is freed and then needed again comes last. So when that happens depends only on what a snapshot holds.
    """

    def __init__(self, tables: Tables, elements: Registry, chunk_bytes: int, max_rows: int | None) -> None:
        self._tables, self._elements = tables, elements
        self.chunk_bytes, self.max_rows = chunk_bytes, max_rows
        self.known: list[KnownArchetype] = []
        self.shared_values: dict[tuple[int, bytes], SharedValue] = {}
        self.compositions: dict[frozenset[int], Composition] = {}
        self.largest_capacity = 0
        self.until_freeing = 1 + MANY_EMPTY  # How many may be made before the empty ones are counted.
        self.freeings = 0  # Each changes the numbers.
        self._most_values = MANY_EMPTY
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
            if len(self.shared_values) >= self._most_values:
                self._free_values()
            self._hold(element, self._value(element, key, data))
        return self.shared_values[element, key]

    def _value(self, element: int, key: bytes, data: np.ndarray, instance: Any = None) -> SharedValue:
        if instance is None:
            cls = self._elements.classes[element]
            instance = cls._schema_.item(read_only(data) if issubclass(cls, ConstSharedFragment) else data)
        return SharedValue(key, data, instance)

    def _hold(self, element: int, value: SharedValue) -> None:
        self.shared_values[element, value.key] = self._live_instances[id(value.instance)] = value
        self._value_counts[element] += 1

    def _free_values(self) -> None:
        """Let go of each value that is as it was made, and take back those that an archetype or a program holds."""
        with HeldInterrupt():
            written = {key: each for key, each in self.shared_values.items() if each.data.tobytes() != each.key}
            watched = {
                key: (weakref.ref(each), weakref.ref(each.data), weakref.ref(each.instance))
                for key, each in self.shared_values.items()
            }
            self.shared_values, self._live_instances, self._value_counts = {}, {}, Counter()
            for (element, key), (value, data, instance) in watched.items():
                if (held := data()) is not None:
                    self._hold(element, value() or self._value(element, key, held, instance()))
            del written
            self._most_values = max(MANY_EMPTY, 2 * len(self.shared_values))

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
        self.largest_capacity = max(self.largest_capacity, layout.capacity)
        template = Archetype._schema_.item(Archetype._schema_.fresh())
        template.header, template.header_bytes, template.capacity = address_of(header), len(header), layout.capacity
        template.layout = ABSENT if per_chunk else 0
        self._list_members(template, classes)
        return Composition(layout, offsets, header, template)

    def _list_members(self, template: Archetype, elements: Iterable[int]) -> None:
        classes = self._elements.classes
        members = [number for number in elements if classes[number]._has_column_ or classes[number]._enableable_]
        first, self._member_count = self._member_count, self._member_count + len(members)
        grow(self._tables, "members", self._member_count)
        self._tables.members[first : self._member_count] = members
        template.first_member, template.member_count = first, len(members)
        if template.layout != ABSENT:
            template.layout = self._byte_layouts.setdefault(frozenset(members), len(self._byte_layouts))

    def find(self, elements: frozenset[int], shared: Mapping[int, SharedValue]) -> KnownArchetype:
        key = elements, frozenset(shared.values())
        if key not in self._by_key:
            archetype = KnownArchetype(len(self.known), elements, shared, self.composition(elements))
            self._enter(archetype)
            self.known.append(archetype)
            self._by_key[key] = archetype
            self.until_freeing = max(0, self.until_freeing - 1)
        return self._by_key[key]

    def _enter(self, archetype: KnownArchetype) -> None:
        tables, number, width = self._tables, archetype.number, self._tables.places_per_archetype
        grow(tables, "archetypes", number + 1)
        grow(tables, "places", (number + 1) * width, fill=ElementPlace._schema_.defaults)
        tables.archetypes[number] = archetype.composition.template
        places = tables._stored("places")
        for element, offsets in archetype.composition.offsets.items():
            shared = address_of(archetype.shared[element].data) if element in archetype.shared else 0
            places[number * width + element] = (shared, offsets.values, offsets.version, offsets.mask)
        tables.archetype_count = number + 1
        tables.archetype_revision += 1

    def with_element(self, source: int, element: int, value: SharedValue | None) -> KnownArchetype:
        old = self.known[source]
        return self.find(old.elements | {element}, {**old.shared, element: value} if value else old.shared)

    def without_element(self, source: int, element: int) -> KnownArchetype:
        old = self.known[source]
        return self.find(old.elements - {element}, {k: value for k, value in old.shared.items() if k != element})

    def free_empty(self) -> bool:
        """Free the empty ones if they are many, and tell whether they were. The rest keep their order."""
        is_empty = self._tables._stored("archetypes")["count"][: len(self.known)] == 0
        is_empty[EMPTY_ARCHETYPE] = False
        has_values = np.array([bool(each.shared) for each in self.known])
        is_freed = np.zeros(len(self.known), bool)
        for group, many in ((is_empty & has_values, MANY_EMPTY), (is_empty & ~has_values, MANY_EMPTY_WITHOUT_VALUES)):
            is_freed |= group & (np.count_nonzero(group) >= many)
        with HeldInterrupt():
            if is_freed.any():
                self._keep_only(np.flatnonzero(~is_freed))
                self._free_values()
            self.until_freeing = max(MANY_EMPTY, len(self.known))
        return bool(is_freed.any())

    def _keep_only(self, kept: np.ndarray) -> None:
        tables, width = self._tables, self._tables.places_per_archetype
        renumbered = np.full(len(self.known), EMPTY_ARCHETYPE, np.int32)
        renumbered[kept] = np.arange(len(kept))
        chunks = tables._stored("chunks")
        chunks["archetype"] = renumbered[chunks["archetype"]]
        tables.archetypes = tables._stored("archetypes")[kept]
        tables.places = tables._stored("places")[: len(self.known) * width].reshape(-1, width)[kept].reshape(-1)
        tables.archetype_count = len(kept)
        tables.archetype_revision += 1
        self.freeings += 1
        self._know([replace(self.known[old], number=new) for new, old in enumerate(kept.tolist())])
        if len(self.compositions) >= len({each.elements for each in self.known}) + MANY_EMPTY:
            self._free_compositions()

    def _know(self, archetypes: list[KnownArchetype]) -> None:
        self.known = archetypes
        self._by_key = {(each.elements, frozenset(each.shared.values())): each for each in archetypes}

    def _free_compositions(self) -> None:
        """Those that stay get new templates, since a clone shares the old ones."""
        used = {each.elements: each.composition for each in self.known}
        self.compositions = {key: replace(each, template=copy(each.template)) for key, each in used.items()}
        self._tables.members, self._member_count, self._byte_layouts = np.zeros(0, np.int64), 0, {}
        for composition in self.compositions.values():
            self._list_members(composition.template, composition.offsets)
        self._know([replace(each, composition=self.compositions[each.elements]) for each in self.known])
        for name in ("layout", "first_member"):
            self._tables._stored("archetypes")[name] = [each.composition.template[name] for each in self.known]

    def copy_from(self, other: "Archetypes") -> None:
        """Become a clone's copy of `other`. The tables and the elements have been copied."""
        for name in ("compositions", "_byte_layouts", "_next_check"):
            setattr(self, name, getattr(other, name).copy())
        for name in ("largest_capacity", "until_freeing", "_member_count", "_most_values"):
            setattr(self, name, getattr(other, name))
        for (element, key), value in other.shared_values.items():
            self._hold(element, self._value(element, key, value.data.copy()))
        places, width, known = self._tables._stored("places")["shared"], self._tables.places_per_archetype, []
        for archetype in other.known:
            shared = {element: self.shared_values[element, value.key] for element, value in archetype.shared.items()}
            for element, value in shared.items():
                places[archetype.number * width + element] = address_of(value.data)
            known.append(replace(archetype, shared=shared) if shared else archetype)
        self._know(known)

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
