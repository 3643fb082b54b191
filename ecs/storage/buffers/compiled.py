"""A buffer in compiled code.

Items are read as values, and the slot is looked at afresh each time. So nothing points into a block that may move.
"""

from typing import Any

from ecs.jit.buffers import BufferType, ItemsView, as_position, compile_buffers_as, require_writable
from ecs.jit.instructions.heap import move_bytes
from ecs.jit.instructions.primitives import copy_bytes, load_i32, store_i32
from ecs.jit.values.markers import load, raise_about, refuse_to_compile, size_of, store
from ecs.jit.views import IterableView
from ecs.storage.buffers.slots import CAPACITY, enlarge, items_of, length_of


class BufferView(ItemsView, IterableView):
    _numba_type_ = BufferType
    _inline: int
    _slot: int

    def _count(self) -> int:
        return length_of(self._slot)

    def _copy_to(self, address: int) -> None:
        copy_bytes(address, items_of(self._slot), length_of(self._slot) * size_of(self._item))

    def _position(self, index: int, end: int) -> int:
        position = as_position(self._of, index)
        position += length_of(self._slot) if position < 0 else 0
        if not 0 <= position < end:
            raise_about(IndexError, "an index of {0} is out of range", self._of)
        return position

    def _address(self, index: int) -> int:
        return items_of(self._slot) + self._position(index, length_of(self._slot)) * size_of(self._item)

    def _item_(self, cursor: Any) -> Any:
        return load(self._item, items_of(self._slot) + cursor.position * size_of(self._item))

    def __len__(self) -> int:
        return length_of(self._slot)

    def __getitem__(self, index: int) -> Any:
        return load(self._item, self._address(index))

    def __setitem__(self, index: int, item: Any) -> None:
        require_writable(self._of)
        store(self._item, self._address(index), item)

    def __contains__(self, item: Any) -> bool:
        for each in self:  # noqa: SIM110 (Numba has no generator expressions.)
            if each == item:
                return True
        return False

    def append(self, item: Any) -> None:
        require_writable(self._of)
        slot, length = self._slot, length_of(self._slot)
        if length == max(load_i32(slot + CAPACITY), self._inline):
            enlarge(slot, size_of(self._item))
        store(self._item, items_of(slot) + length * size_of(self._item), item)
        store_i32(slot, length + 1)

    def insert(self, index: int, item: Any) -> None:
        length, size = length_of(self._slot), size_of(self._item)
        position = self._position(index, length + 1)
        self.append(item)  # First, since it can fail.
        items = items_of(self._slot)
        stored = load(self._item, items + length * size)
        move_bytes(items + (position + 1) * size, items + position * size, (length - position) * size)
        store(self._item, items + position * size, stored)

    def pop(self, i: int = -1) -> Any:
        require_writable(self._of)
        at, length, size = self._address(i), length_of(self._slot) - 1, size_of(self._item)
        item, last = load(self._item, at), items_of(self._slot) + length * size
        if at < last:
            move_bytes(at, at + size, last - at)
        store_i32(self._slot, length)
        return item

    def clear(self) -> None:
        require_writable(self._of)
        store_i32(self._slot, 0)


class NewBuffer(ItemsView):
    """What `Path(items)` gives."""

    _items: Any

    def _count(self) -> int:
        return len(self._items)

    def _copy_to(self, address: int) -> None:
        for item in self._items:
            store(self._item, address, item)
            address += size_of(self._item)

    def __len__(self) -> int:
        return len(self._items)

    def __getattr__(self, name: str) -> Any:
        refuse_to_compile("a buffer that is constructed can only be given to a command. Collect its items in a list.")


compile_buffers_as(BufferView, NewBuffer)
