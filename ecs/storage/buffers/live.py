"""A buffer in a Python processor: an instance of its own class, whose items are the entity's."""

import numpy as np

from ecs.elements.addresses import array_at
from ecs.elements.interplay.buffer import Buffer, Items
from ecs.jit.instructions.primitives import load_i32, store_i32
from ecs.storage.buffers.slots import CAPACITY, enlarge, items_of, length_of
from ecs.storage.storage import Storage


class StoredItems(Items):
    """It follows its entity, so one that is kept reads what is there now, or raises."""

    is_stored = True

    def __init__(self, storage: Storage, cls: type[Buffer], word: int, writable: bool) -> None:
        self._storage, self._cls, self._word, self.writable = storage, cls, word, writable
        self.lock, self._address, self._revision = storage.mutex, 0, -1

    def slot(self) -> int:
        storage = self._storage
        if self._revision != storage.revision:
            found = storage.require(np.array([self._word], np.int64), storage.elements.number(self._cls))
            self._address, self._revision = int(found[0]), storage.revision
        return self._address

    def array(self) -> np.ndarray:
        slot, of = self.slot(), self._cls._item_.dtype
        length = length_of(slot)
        return np.ndarray(length, of, array_at(items_of(slot), length * of.itemsize, np.dtype(np.uint8)))

    def resize(self, length: int) -> None:
        slot = self.slot()
        if length > max(load_i32(slot + CAPACITY), self._cls._slot_().inline):
            enlarge(slot, self._cls._item_.dtype.itemsize)
        store_i32(slot, length)


def live_buffer(storage: Storage, cls: type[Buffer], word: int, writable: bool) -> Buffer:
    return cls._over(StoredItems(storage, cls, word, writable), None)
