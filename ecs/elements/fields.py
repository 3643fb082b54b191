"""The types that a field can have, and how Python values become their bytes."""

import enum
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ecs.elements.entity import HANDLE, Entity, as_handles
from ecs.elements.name import Name, name_of

if TYPE_CHECKING:
    f32: TypeAlias = float
    """A float of 32 bits."""
    f64: TypeAlias = float
    """A float of 64 bits."""
    i8: TypeAlias = int
    """A signed integer of 8 bits."""
    i16: TypeAlias = int
    """A signed integer of 16 bits."""
    i32: TypeAlias = int
    """A signed integer of 32 bits."""
    i64: TypeAlias = int
    """A signed integer of 64 bits."""
    u8: TypeAlias = int
    """An unsigned integer of 8 bits."""
    u16: TypeAlias = int
    """An unsigned integer of 16 bits."""
    u32: TypeAlias = int
    """An unsigned integer of 32 bits."""
    u64: TypeAlias = int
    """An unsigned integer of 64 bits."""
else:
    f32, f64 = np.float32, np.float64
    i8, i16, i32, i64 = np.int8, np.int16, np.int32, np.int64
    u8, u16, u32, u64 = np.uint8, np.uint16, np.uint32, np.uint64


class FieldType:
    """How one field is stored.

    `description` names the stored form, and is what snapshots match on. `signature` adds all else that
    compiled code can depend on.
    """

    dtype: np.dtype[Any]
    description: str

    @property
    def signature(self) -> str:
        return self.description

    def cast(self, value: Any) -> np.ndarray:
        """One value or a batch, as an array of this type. Raises if it does not fit."""
        raise NotImplementedError

    def zero(self) -> np.ndarray:
        return np.zeros((), self.dtype)

    def item(self, stored: np.ndarray) -> Any:
        """The Python value of one stored item."""
        return stored.item()

    def leaves(self, offset: int = 0) -> Iterator[tuple[int, "FieldType"]]:
        """The byte offset and type of each number, name and handle inside."""
        yield offset, self


class Number(FieldType):
    def __init__(self, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        self.description = "bool" if self.dtype.kind == "b" else f"{self.dtype.kind}{self.dtype.itemsize * 8}"
        kind = self.dtype.kind
        self._exact = (bool, int, float) if kind in "fc" else (bool, int)
        limits: Any = np.finfo(self.dtype) if kind in "fc" else np.iinfo(self.dtype) if kind in "iu" else None
        self._least, self._greatest = (int(limits.min), int(limits.max)) if limits else (0, 1)

    def surely_fits(self, value: Any) -> bool:
        return type(value) in self._exact and self._least <= value <= self._greatest

    def cast(self, value: Any) -> np.ndarray:
        if self.surely_fits(value):
            return np.asarray(value, self.dtype)
        given = np.asarray(value)
        if given.dtype == self.dtype:
            return given
        if given.dtype.kind == "O" and all(isinstance(item, int) for item in given.flat):
            given = given.astype(np.float64)  # Past 64 bits, so only a float can hold it.
            if self.dtype.kind != "f":
                raise ValueError(f"{value!r} does not fit in {self.description}")
        if given.dtype.kind not in "biuf" + self.dtype.kind:
            raise TypeError(f"expected a number, not {value!r:.60}")
        with np.errstate(over="ignore", invalid="ignore"):
            stored = given.astype(self.dtype)
        if self.dtype.kind not in "fc":
            lost = stored != given
        elif given.dtype.kind == "f" or self.dtype.itemsize < 4:
            lost = np.isinf(stored) & np.isfinite(given)
        else:
            return stored
        if lost.any():
            raise ValueError(f"{given[lost].flat[0].item()!r} does not fit in {self.description}")
        return stored


class EnumField(FieldType):
    """An `IntEnum`."""

    def __init__(self, cls: type[enum.IntEnum]) -> None:
        if not len(cls):
            raise TypeError(f"{cls.__name__} has no members")
        self.cls = cls
        self.dtype = np.dtype(np.int32 if all(-(2**31) <= member < 2**31 for member in cls) else np.int64)
        self.description = f"{cls.__name__}({', '.join(f'{member.name}={member.value}' for member in cls)})"

    def cast(self, value: Any) -> np.ndarray:
        given = np.asarray(value)
        foreign = isinstance(value, enum.Enum) and type(value).__name__ != self.cls.__name__
        if foreign or given.dtype.kind not in "iu":
            raise TypeError(f"expected a {self.cls.__name__}, not {value!r:.60}")
        strangers = given[~np.isin(given, list(self.cls))]
        if strangers.size:
            raise ValueError(f"{strangers.flat[0]} is not a {self.cls.__name__}")
        return given.astype(self.dtype)

    def zero(self) -> np.ndarray:
        return self.cast(next(iter(self.cls)))

    def item(self, stored: np.ndarray) -> Any:
        try:
            return self.cls(stored.item())
        except ValueError:  # Compiled code may store any integer.
            return stored.item()


class NameField(FieldType):
    dtype = np.dtype(np.int64)
    description = "Name"

    def __reduce__(self) -> str:
        return "NAME_FIELD"  # There is only one, which is compared by identity.

    def cast(self, value: Any) -> np.ndarray:
        if isinstance(value, str):
            return np.asarray(Name(value).id, self.dtype)
        given = np.asarray(value)
        if given.dtype == self.dtype and given.ndim:  # Ids, as a column holds them.
            for identifier in np.unique(given):
                name_of(identifier)
            return given
        if given.dtype.kind not in "UOT" and given.size:
            raise TypeError(f"expected a str, not {value!r:.60}")
        texts, positions = np.unique(given, return_inverse=True)
        return np.array([Name(text).id for text in texts], self.dtype)[positions].reshape(given.shape)

    def item(self, stored: np.ndarray) -> Name:
        return name_of(stored.item())


class EntityField(FieldType):
    dtype = HANDLE
    description = "Entity"

    def __reduce__(self) -> str:
        return "ENTITY_FIELD"

    def cast(self, value: Any) -> np.ndarray:
        return as_handles(value)

    def item(self, stored: np.ndarray) -> Entity:
        return Entity(*stored.item())


class FixedArray(FieldType):
    def __init__(self, of: FieldType, length: int) -> None:
        self.of, self.length = of, length
        self.dtype = np.dtype((of.dtype.base, (length, *of.dtype.shape)))
        self.description = f"Array[{of.description}, {length}]"
        self.innermost: FieldType = of.innermost if isinstance(of, FixedArray) else of

    @property
    def signature(self) -> str:
        return f"Array[{self.of.signature}, {self.length}]"

    def cast(self, value: Any) -> np.ndarray:
        items, shape = self.innermost.cast(value), self.dtype.shape
        if items.ndim and items.shape[-len(shape) :] != shape:
            raise ValueError(f"expected an array of shape {shape}, not {items.shape}")
        return items if items.ndim else np.broadcast_to(items, shape)

    def zero(self) -> np.ndarray:
        return np.broadcast_to(self.innermost.zero(), self.dtype.shape)

    def leaves(self, offset: int = 0) -> Iterator[tuple[int, FieldType]]:
        for index in range(self.length):
            yield from self.of.leaves(offset + index * self.of.dtype.itemsize)


class ObjectField(FieldType):
    """Any Python object. Only a one-dimensional array of dtype object is taken as a batch."""

    dtype = np.dtype(object)
    description = "object"

    def cast(self, value: Any) -> np.ndarray:
        if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
            return value
        stored = np.empty((), object)
        stored[()] = value
        return stored

    def zero(self) -> np.ndarray:
        return self.cast(None)


class ArraySlot(FieldType):
    """A resource's array of any size. The resource stores its address and its shape."""

    MAX_DIMENSIONS = 4
    dtype = np.dtype((np.int64, (1 + MAX_DIMENSIONS,)))

    def __init__(self, of: FieldType, dimensions: int = 1, declared: bool = True) -> None:
        self.of, self.dimensions = of, dimensions
        self.declared = declared  # If so, arrays are cast to `of`. If not, `of` follows the array.
        self.description = "array"

    @property
    def signature(self) -> str:
        return f"array[{self.of.signature}, {self.dimensions}]"


class BufferSlot(FieldType):
    """What a chunk holds of a buffer: its length and capacity, and then its items or their address."""

    HEADER_BYTES, ADDRESS_BYTES = 8, 8
    USUAL_BYTES = 64  # A cache line.
    MOST_ITEMS = 2**31 - 1

    def __init__(self, of: FieldType, inline: int | None) -> None:
        self.of, size = of, of.dtype.itemsize
        self.inline = (self.USUAL_BYTES - self.HEADER_BYTES) // size if inline is None else inline
        self.dtype = np.dtype((np.int64, (1 + -(-max(self.ADDRESS_BYTES, self.inline * size) // 8),)))
        self.description = f"Buffer[{of.description}, inline={self.inline}]"

    @property
    def signature(self) -> str:
        return f"Buffer[{self.of.signature}, {self.inline}]"

    def cast(self, value: Any) -> np.ndarray:
        raise TypeError("a buffer's items are given whole, as in Path(items) or Path.ragged(items, lengths)")


ENTITY_FIELD, NAME_FIELD = EntityField(), NameField()
