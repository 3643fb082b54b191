"""NumPy arrays of records and of handles."""

from collections.abc import Iterator
from typing import Any, ClassVar, Generic, SupportsIndex, TypeVar, overload
from weakref import WeakKeyDictionary

import numpy as np

from ecs.elements.entity import Entity
from ecs.elements.fields import ENTITY_FIELD, NAME_FIELD, EntityField, FieldType, FixedArray, NameField
from ecs.elements.name import Name
from ecs.elements.schema import Schema
from ecs.elements.vectors import VectorArray, VectorField

T = TypeVar("T")


class Column(np.ndarray, Generic[T]):
    """A NumPy array of records or of handles. `column[i]` is one of them, and `column.x` is one field of all.

    As a processor's parameter, `Column[T]` receives a chunk's column.
    """

    _of: ClassVar[FieldType]

    @overload  # type: ignore[override]
    def __getitem__(self, key: int | np.integer[Any]) -> T: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    @overload
    def __getitem__(self, key: Any) -> "Column[T]": ...
    def __getitem__(self, key: Any) -> Any:
        plain = np.asarray(self)
        if plain.dtype != self._of.dtype:  # A view as another type.
            return plain[key]
        if isinstance(key, str):
            return view(self._of.fields[key].type, plain[key]) if isinstance(self._of, Schema) else plain[key]
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            key = (key, ...)  # A view of the item, not a scalar.
        return value_of(self._of, np.asarray(plain[key]))

    def __setitem__(self, key: Any, value: Any) -> None:
        of = self._of.fields[key].type if isinstance(key, str) and isinstance(self._of, Schema) else self._of
        np.asarray(self)[key] = _stored(of, value)

    def __iter__(self) -> Iterator[T]:  # type: ignore[override]
        return (self[row] for row in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{self._of.description} has no field {name!r}")

    def __eq__(self, other: object) -> Any:
        return np.asarray(self) == _stored(self._of, other)

    def __ne__(self, other: object) -> Any:
        return ~(self == other)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        plain = np.asarray(self)
        if plain.dtype != self._of.dtype or not plain.ndim:
            return repr(plain)
        if isinstance(self._of, Schema):
            return f"{self._of.name}({', '.join(f'{name}={shown(self[name])}' for name in self._of.fields)})"
        ends = range(len(plain)) if len(plain) <= 6 else (0, 1, 2, None, -3, -2, -1)
        return f"[{', '.join('...' if row is None else repr(self[row]) for row in ends)}]"

    __str__ = __repr__


def _stored(of: FieldType, value: Any) -> Any:
    """Records and names as they are stored. NumPy deals with all else."""
    is_text = of is NAME_FIELD and np.asarray(value).dtype.kind in "UOT"
    return of.cast(value) if is_text or hasattr(type(value), "_schema_") else value


def shown(value: Any) -> str:
    is_plain = type(value) is np.ndarray or isinstance(value, VectorArray)
    return np.array2string(np.asarray(value), separator=", ") if is_plain else repr(value)


class Names(Column[Name]):
    """Stored as ids, and read, compared and assigned as text."""

    _of = NAME_FIELD

    def tolist(self) -> list[Any]:
        return [each.tolist() if isinstance(each, Names) else each for each in self]


class Handles(Column[Entity]):
    _of = ENTITY_FIELD

    @property
    def index(self) -> np.ndarray:
        return np.asarray(self)["index"]

    @property
    def serial(self) -> np.ndarray:
        return np.asarray(self)["serial"]

    @property
    def is_set(self) -> np.ndarray:
        return self.index != 0


_classes: WeakKeyDictionary[type, type] = WeakKeyDictionary()


def _column_class(schema: Schema) -> type:
    """Fields are properties of a subclass, so that one named `size` or `shape` wins over NumPy's attribute."""

    def accessor(name: str) -> property:
        return property(lambda column: column[name], lambda column, value: column.__setitem__(name, value))

    if schema.cls not in _classes:
        _classes[schema.cls] = type("Column", (Column,), {"_of": schema, **{n: accessor(n) for n in schema.fields}})
    return _classes[schema.cls]


def view(of: FieldType, stored: np.ndarray) -> Any:
    """Many stored items as the array that users see."""
    of = of.innermost if isinstance(of, FixedArray) else of
    if isinstance(of, EntityField | NameField):
        return stored.view(Handles if of is ENTITY_FIELD else Names)
    return stored.view(_column_class(of)) if isinstance(of, Schema) else stored


def value_of(of: FieldType, stored: np.ndarray) -> Any:
    """One stored item as its Python value, or many as an array."""
    is_one = stored.ndim == isinstance(of, VectorField)
    return of.item(stored) if is_one else view(of, stored)


def handles(words: np.ndarray) -> Column[Entity]:
    """Handles that are held as i64, as the batch that users see."""
    return words.view(ENTITY_FIELD.dtype).view(Handles)
