"""Records and columns at raw addresses. Each function means the same in Python, for when the JIT is off."""

import ctypes
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from ecs.elements.column import Column, view
from ecs.elements.entity import Entity
from ecs.elements.fields import ENTITY_FIELD

T = TypeVar("T")

resources_by_address: WeakValueDictionary[int, Any] = WeakValueDictionary()


class RawMemory:
    """Bytes at an address, as the base of a NumPy array. It keeps `owner` alive while any view lives."""

    def __init__(self, address: int, size: int, writable: bool = True, owner: object = None) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "data": (int(address), not writable),
            "shape": (size,),
            "typestr": "|u1",
            "version": 3,
        }


def array_at(address: int, count: int, dtype: np.dtype[Any], writable: bool = True, owner: object = None) -> np.ndarray:
    size = int(count) * dtype.itemsize
    if size == 0:
        return np.empty(count, dtype)
    return np.asarray(RawMemory(address, size, writable, owner)).view(dtype)


def record_at(cls: type[T], address: int) -> T:
    schema: Any = cls._schema_  # type: ignore[attr-defined]
    if schema.kind == "resource":  # Only the resource itself has its arrays.
        return resources_by_address[int(address)]
    return schema.item(array_at(address, 1, schema.dtype).reshape(()))


def column_at(cls: type[T], address: int, count: int) -> Column[T]:
    of: Any = ENTITY_FIELD if cls is Entity else cls._schema_  # type: ignore[attr-defined]
    return view(of, array_at(address, count, of.dtype))


def address_of(value: Any) -> int:
    """Where a record, or the first item of an array, is stored."""
    array = value if isinstance(value, np.ndarray) else value._data
    # NumPy's C interface fixes the data pointer right after the object's header. `.ctypes.data` is ten times slower.
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


def local_copy(record: T) -> T:
    """A copy on the stack. LLVM then knows that no store can change it, and keeps its fields in registers.

    It is for reading, or for writing through its arrays. In Python it is the record itself.
    """
    return record


def words_view(record: Any) -> memoryview:
    """A record or an array whose fields are all i64, as words. These are several times quicker to set than fields."""
    array = record if isinstance(record, np.ndarray) else record._data
    return array.reshape(-1).view(np.int64).data


def word_number(cls: Any, field: str) -> int:
    return int(cls._schema_.fields[field].offset // 8)


def word_of(entity: Entity) -> int:
    """A handle as the i64 that has its bytes."""
    return int.from_bytes(entity.tobytes(), "little", signed=True)
