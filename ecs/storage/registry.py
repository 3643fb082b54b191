"""The element types that a world has met, with the storage of those that live outside chunks."""

import sys

import numpy as np

from ecs.elements.addresses import address_of
from ecs.elements.fields import ENTITY_FIELD
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.kinds import (
    Element,
    classes_by_key,
    element_class,
    is_shared,
    stored_bytes,
)
from ecs.storage.buffers import release_with
from ecs.storage.layout import WORD, aligned
from ecs.storage.memory.pages import zeros
from ecs.storage.memory.pool import Pool
from ecs.storage.tables import ElementInfo, ElementPlace, Tables, append, grow


class SparseSet:
    """The arrays behind one sparse element. A tag needs only `positions`."""

    def __init__(self, size: int) -> None:
        self.positions = np.zeros(0, np.int32)
        self.owners = np.zeros(0, np.int32)
        self.values = np.zeros(max(size, 1), np.uint8)


def extended(array: np.ndarray, length: int) -> np.ndarray:
    longer = (np.zeros if array.dtype.hasobject else zeros)(length, array.dtype)
    longer[: len(array)] = array
    return longer


class Registry:
    """Numbers elements in the order met. Nothing that a program can observe depends on that order."""

    def __init__(self, tables: Tables, pool: Pool) -> None:
        self._tables, self._pool = tables, pool
        self.classes: list[type[Element]] = []
        self._by_class: dict[type, int] = {}
        self._by_key: dict[int, int] = {}
        self.losses_matter: list[int] = []  # Elements that are observed as they go, or hold objects to release.
        self.buffers: list[int] = []
        self.sparse_sets: dict[int, SparseSet] = {}
        self.object_stores: dict[int, np.ndarray] = {}  # Indexed by entity index, so moves never touch them.

    def number(self, cls: type[Element]) -> int:
        """Raises `TypeError` for what is no element type, or clashes with one that the world has."""
        try:
            return self._by_class[cls]
        except (KeyError, TypeError):
            cls = element_class(cls)
        number = self._by_key.get(cls._schema_.key)
        self._refuse_clash(cls, number)
        if number is None:
            number = self._add(cls)
        self._by_class[cls] = number
        self.classes[number] = cls
        return number

    def number_of_key(self, key: int) -> int:
        """For a command's element. This never raises, since a flush cannot stop halfway."""
        return self._by_key[key] if key in self._by_key else self._add(classes_by_key[key])

    def _refuse_clash(self, cls: type[Element], twin: int | None) -> None:
        """A class that is defined again, as when a notebook cell is run again, is the same element if it is alike."""
        is_current = getattr(sys.modules.get(cls.__module__), cls.__qualname__, None) is cls
        if twin is not None and not is_current and not hasattr(sys.modules.get(cls.__module__), cls.__qualname__):
            raise TypeError(f"this world already has another element called {cls.__name__}; give each its own name")
        for other in self.classes if twin is None and is_current else ():
            if (other.__module__, other.__qualname__) == (cls.__module__, cls.__qualname__):
                raise TypeError(
                    f"this world holds the {other._schema_.kind} {other._schema_.description}, which is now defined "
                    f"as the {cls._schema_.kind} {cls._schema_.description}; make a new World for it"
                )

    def _add(self, cls: type[Element]) -> int:
        tables, number, size = self._tables, len(self.classes), stored_bytes(cls)
        slot = cls._slot_() if issubclass(cls, Buffer) else None
        handles = [offset for offset, leaf in (slot.of if slot else cls._schema_).leaves() if leaf is ENTITY_FIELD]
        if cls._objects_:  # A command carries where the value is, and then its handles.
            handles = [WORD * position for position in range(1, 1 + len(handles))]
        grow(tables, "elements", number + 1)
        tables.elements[number] = ElementInfo(
            size=size,
            stride=size if cls._has_column_ else 0,
            payload=WORD * (1 + len(handles)) if cls._objects_ else WORD if slot else aligned(size, WORD),
            is_shared=is_shared(cls),
            is_sparse=cls._sparse_,
            holds_objects=cls._objects_,
            first_handle=append(tables, "handle_offsets", handles),
            handle_count=len(handles),
            item_size=slot.of.dtype.itemsize if slot else 0,
            inline=slot.inline if slot else 0,
        )
        if number >= tables.places_per_archetype:
            self._widen_places(max(8, 2 * number))
        if cls._sparse_:
            self.sparse_sets[number] = SparseSet(size)
            append(tables, "sparse_elements", [number])
        if slot:
            self.buffers.append(number)
            if not append(tables, "buffer_elements", [number]):
                release_with(self, tables, self._pool)
        if cls._objects_:
            self.losses_matter.append(number)
            self.object_stores[number] = np.zeros(0, cls._schema_.dtype)
        self.classes.append(cls)
        self._by_class[cls] = number
        self._by_key[cls._schema_.key] = number
        self.cover_slots()
        return number

    def _widen_places(self, width: int) -> None:
        tables = self._tables
        rows, old_width = tables.archetype_count, tables.places_per_archetype
        places = ElementPlace._schema_.fresh((rows, width))
        places[:, :old_width] = tables._stored("places")[: rows * old_width].reshape(rows, old_width)
        tables.places, tables.places_per_archetype = places.reshape(-1), width

    def observe(self, added: list[type[Element]], removed: list[type[Element]]) -> None:
        """Have flushes report who gains the first kind, and who loses the second."""
        gained, lost = [self.number(cls) for cls in added], [self.number(cls) for cls in removed]
        infos = self._tables._stored("elements")
        infos["reports_adding"] = np.isin(np.arange(len(infos)), gained)
        self.losses_matter = sorted({*lost, *self.object_stores})

    def cover_slots(self) -> None:
        """Make everything that is indexed by entity as long as the entity index."""
        length = len(self._tables._stored("slots"))
        for number, sparse in self.sparse_sets.items():
            if len(sparse.positions) < length:
                sparse.positions = extended(sparse.positions, length)
                self._point_at(number)
        for number, store in self.object_stores.items():
            if len(store) < length:
                self.object_stores[number] = extended(store, length)

    def reserve_sparse(self, number: int, capacity: int) -> None:
        sparse = self.sparse_sets[number]
        if capacity > len(sparse.owners):
            capacity = max(capacity, 2 * len(sparse.owners), 16)
            sparse.values = extended(sparse.values, capacity * stored_bytes(self.classes[number]))
            sparse.owners = extended(sparse.owners, capacity)
            self._point_at(number)

    def _point_at(self, number: int) -> None:
        info, sparse = self._tables.elements[number], self.sparse_sets[number]
        info.positions, info.owners, info.values = map(address_of, (sparse.positions, sparse.owners, sparse.values))
        info.capacity = len(sparse.owners)

    def lost_buffers(self) -> MemoryError | None:
        """The error to raise, once, if a flush could not write a buffer."""
        if not (count := self._tables.lost_buffers):
            return None
        self._tables.lost_buffers = 0
        return MemoryError(f"there was no memory left for the items of {count:,} buffers, which keep those they had")

    def objects(self, cls: type[Element]) -> np.ndarray:
        return self.object_stores[self.number(cls)]
