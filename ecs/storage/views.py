"""One chunk as NumPy views. A view that outlives its chunk shows old values, and is never unsafe."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ecs.elements.column import Column, handles, view
from ecs.elements.entity import Entity
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.interplay.relation import guarded
from ecs.elements.kinds import Element, Fragment, is_shared
from ecs.elements.resource import read_only
from ecs.storage.memory.pool import Pin
from ecs.storage.storage import Storage
from ecs.storage.tables import INDEX

WORD = np.dtype(np.int64)


class ChunkView:
    def __init__(self, storage: Storage, number: int) -> None:
        self._storage, self._pin = storage, Pin(storage.pool, number)
        self.mutex, self.number = storage.mutex, number
        chunk = storage.tables._stored("chunks")[number]
        self._address, self.rows = int(chunk["address"]), int(chunk["count"])
        self._archetype = storage.archetypes.known[chunk["archetype"]]

    def has(self, cls: type[Element]) -> bool:
        """Whether any row can have it."""
        return self._storage.elements.number(cls) in self._archetype.elements or cls._sparse_

    def keeps_apart(self, cls: type[Element]) -> bool:
        return cls._sparse_ or cls._objects_

    def _offsets(self, cls: type[Element]) -> Any:
        return self._archetype.composition.offsets[self._storage.elements.number(cls)]

    def _words(self) -> np.ndarray:
        return self._pin.view(self._address + self._archetype.layout.header_bytes, self.rows, WORD, writable=False)

    def handles(self) -> Column[Entity]:
        return handles(self._words())

    def present(self, cls: type[Element], enabled_only: bool = True) -> np.ndarray:
        return self._storage.locate(self._words(), self._storage.elements.number(cls), enabled_only)[0] > 0

    def stamp(self, cls: type[Element], version: int = 0) -> None:
        if not is_shared(cls):
            offset = 0 if cls._sparse_ else self._offsets(cls).version
            self._pin.view(self._address + offset, 1, WORD, writable=True)[0] = (
                version or self._storage.advance_version()
            )

    def column(self, cls: type[Element], writable: bool) -> Any:
        stored = self._pin.view(self._address + self._offsets(cls).values, self.rows, cls._schema_.dtype, writable)
        return guarded(view(cls._schema_, stored)) if writable else view(cls._schema_, stored)

    def buffers(self, cls: type[Buffer]) -> Buffer:
        """A copy, found by handle, since a chunk that is stale may hold the address of a block that has gone."""
        batch = self._storage.read_buffers(self._words(), cls)
        return cls._of(read_only(batch._items), batch._lengths)

    def single(self, cls: type[Element], writable: bool) -> Any:
        """The one value of a chunk fragment, a shared fragment or a tag."""
        if is_shared(cls):
            data = self._archetype.shared[self._storage.elements.number(cls)].data
            return cls._schema_.item(data if writable else read_only(data))
        data = self._pin.view(self._address + self._offsets(cls).values, 1, cls._schema_.dtype, writable)
        return cls._schema_.item(data.reshape(()))

    def _apart(self, cls: type[Element]) -> tuple[np.ndarray, np.ndarray]:
        """The array that holds a sparse or object fragment, and each row's place in it, or -1."""
        elements, indices = self._storage.elements, self._words() & INDEX
        present = self.present(cls, enabled_only=False)
        if cls._objects_:
            return elements.objects(cls), np.where(present, indices, -1)
        sparse = elements.sparse_sets[elements.number(cls)]
        values = np.ndarray(len(sparse.owners), cls._schema_.dtype, sparse.values)
        return values, np.where(present, sparse.positions[indices * present] - 1, -1)

    def staged(self, cls: type[Element]) -> tuple[np.ndarray, Callable[[], None]]:
        """A column made up for a fragment that has none, zero where a row lacks it, and a way to store it."""
        column = np.zeros(self.rows, cls._schema_.dtype)

        def copy(back: bool = True) -> None:
            if column.itemsize:
                store, places = self._apart(cls)
                rows = places >= 0
                if back:
                    store[places[rows]] = column[rows]
                else:
                    column[rows] = store[places[rows]]

        copy(back=False)
        return column, copy

    def records(self, cls: type[Element], writable: bool) -> Callable[[int], Any]:
        """A function from a row to its live record."""
        if not issubclass(cls, Fragment) or not cls._schema_.dtype.itemsize:
            return lambda row: cls()
        if not self.keeps_apart(cls):
            return self.column(cls, writable).__getitem__
        store, places = self._apart(cls)
        store = store if writable else read_only(store)
        return lambda row: guarded(cls._schema_.item(store[places[row], ...]))
