"""Adding and removing sparse elements. Values are packed, and removal fills the hole from the end."""

from ecs.jit.instructions.primitives import copy_bytes, load_i32, store_i32
from ecs.jit.kernel import helper
from ecs.storage.tables import ElementInfo


@helper
def insert_sparse(info: ElementInfo, index: int) -> None:
    """Give the entity in this slot a place, which it lacks. The caller has made room."""
    info.count += 1
    store_i32(info.positions + 4 * index, info.count if info.size else 1)
    if info.size:
        store_i32(info.owners + 4 * (info.count - 1), index)


@helper
def erase_sparse(info: ElementInfo, index: int) -> None:
    position = load_i32(info.positions + 4 * index)
    if not position:
        return
    if info.size and position != info.count:
        last = load_i32(info.owners + 4 * (info.count - 1))
        copy_bytes(info.values + (position - 1) * info.size, info.values + (info.count - 1) * info.size, info.size)
        store_i32(info.owners + 4 * (position - 1), last)
        store_i32(info.positions + 4 * last, position)
    store_i32(info.positions + 4 * index, 0)
    info.count -= 1
