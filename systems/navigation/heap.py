"""A binary heap of integer keys, in an array that has room for them."""

import numpy as np
from numpy.typing import NDArray

from ecs import i64
from systems.jit import inlined

ITEM_BITS = 0xFFFFFFFF


@inlined
def key_of(priority: float | np.float32, item: int) -> int:
    """A priority's bits above an item. Positive floats sort as their bits do."""
    return i64(np.float32(priority).view(np.int32)) << 32 | item


@inlined
def push(heap: NDArray[np.int64], size: int, key: int) -> None:
    place = size
    while place and heap[(place - 1) >> 1] > key:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = key


@inlined
def pop(heap: NDArray[np.int64], size: int) -> int:
    """Sink the hole to the bottom, then float the last key up from there: that needs few hard branches."""
    least, hole = heap[0], 0
    while 2 * hole + 2 < size:
        child = 2 * hole + 1
        child += heap[child + 1] < heap[child]
        heap[hole] = heap[child]
        hole = child
    push(heap, hole, heap[size - 1])
    return least
