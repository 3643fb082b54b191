"""The fields of a record class, read from its annotations."""

import enum
import inspect
import typing
from collections.abc import Iterator, Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal
from weakref import WeakValueDictionary

import numpy as np

from ecs.elements.entity import Entity
from ecs.elements.fields import (
    ENTITY_FIELD,
    NAME_FIELD,
    EnumField,
    FieldType,
    FixedArray,
    Number,
    ObjectField,
)
from ecs.elements.name import Name, name_of, stable_hash
from ecs.elements.vectors import AXES, Quat, Vec2, Vec3, Vector

NUMBERS = (np.float32, np.float64, np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)
PYTHON_NUMBERS = {bool: np.bool_, np.bool_: np.bool_, int: np.int64, float: np.float64}
MAX_RECORD_BYTES = 2**24
ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
OPERATOR_METHODS = frozenset(
    [f"__{side}{name}__" for name in ARITHMETIC for side in ("", "r", "i")]
    + [f"__{name}__" for name in ("neg", "lt", "le", "gt", "ge")]
)
ALTERNATIVES = {
    str: "use Name for text",
    bytes: "use Array[u8, 16], with the length that you need",
    dict: "use one field for each key, or a Resource that holds arrays",
    **dict.fromkeys((list, tuple, set, np.ndarray), "use a fixed Array[f32, 3], a Buffer, or a Resource"),
}


@dataclass(frozen=True)
class Field:
    name: str
    type: FieldType
    default: Any
    offset: int = 0


class Schema(FieldType):
    """A record's type. Fields are packed with no padding, so equal values have equal bytes."""

    def __init__(self, cls: Any, fields: list[Field], kind: str) -> None:
        self.cls, self.name, self.kind = cls, cls.__name__, kind
        self.dtype = np.dtype([(field.name, field.type.dtype) for field in fields])
        if self.dtype.itemsize > MAX_RECORD_BYTES:
            raise TypeError(f"{self.name} takes {self.dtype.itemsize:,} bytes; the limit is {MAX_RECORD_BYTES:,}")
        offsets: Any = self.dtype.fields
        self.fields = {field.name: replace(field, offset=offsets[field.name][1]) for field in fields}
        self.description = f"{self.name}({', '.join(f'{f.name}: {f.type.description}' for f in fields)})"
        # Two classes with one key are one element. A command holds it, with its operation in the low bits.
        self.key = stable_hash(f"{kind} {cls.__module__}.{cls.__qualname__} {self.description}") & ~0xF
        self.defaults = np.zeros((), self.dtype)

    def __getstate__(self) -> tuple[dict[str, Any], list[Name]]:
        """The defaults hold only the ids of names, which another process learns by unpickling the names."""
        stored = self.defaults.tobytes()
        offsets = (offset for offset, leaf in self.leaves() if leaf is NAME_FIELD)
        return vars(self), [name_of(np.frombuffer(stored, np.int64, 1, offset)[0]) for offset in offsets]

    def __setstate__(self, state: tuple[dict[str, Any], list[Name]]) -> None:
        """A class that is pickled by value, as one from a notebook is, arrives without being declared."""
        vars(self).update(state[0])
        self.cls._register(self.key)

    @cached_property
    def signature(self) -> str:
        defaults = b"" if self.dtype.hasobject else self.defaults.tobytes()
        parts = [field.type for field in self.fields.values()] + [each._schema_ for each in self.cls._requires_]
        detail = f"{self.key} {[each.signature for each in parts]} {defaults.hex()}"
        signature = f"{self.name}#{stable_hash(detail) % 2**64:016x}"
        schemas_by_signature[signature] = self
        return signature

    def with_type(self, name: str, field_type: FieldType) -> "Schema":
        changed = copy(self)
        vars(changed).pop("signature", None)
        changed.fields = {**self.fields, name: replace(self.fields[name], type=field_type)}
        return changed

    def cast_field(self, name: str, value: Any) -> np.ndarray:
        try:
            return self.fields[name].type.cast(value)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{self.name}.{name}: {error}") from None

    def cast(self, value: Any) -> np.ndarray:
        if isinstance(value, list | tuple):
            return np.stack([self.cast(item) for item in value]) if value else np.empty(0, self.dtype)
        schema = getattr(type(value), "_schema_", None)
        if schema is not None and schema.key == self.key:
            return value._data
        given = np.asarray(value) if isinstance(value, np.ndarray | np.void) else None
        if given is None or set(given.dtype.names or ()) != set(self.fields):
            raise TypeError(f"expected a {self.name}, or an array with the fields {list(self.fields)}: {value!r:.60}")
        if given.dtype == self.dtype:
            return given
        stored = np.empty(given.shape, self.dtype)
        for name in self.fields:
            stored[name] = self.cast_field(name, given[name])
        return stored

    def zero(self) -> np.ndarray:
        return self.defaults

    def fresh(self, shape: tuple[int, ...] = ()) -> np.ndarray:
        """Records that hold the defaults. Each gets its own copy of a default object."""
        if not shape and not self.dtype.hasobject:  # NumPy would copy it field by field.
            return np.ndarray((), self.dtype, np.frombuffer(bytearray(self.defaults.tobytes()), np.uint8))
        records = np.empty(shape, self.dtype)
        records[...] = self.defaults
        for name, field in self.fields.items() if self.dtype.hasobject else ():
            if isinstance(field.type, ObjectField) and field.default is not None:
                for position in np.ndindex(shape):
                    records[name][position] = deepcopy(field.default)
        return records

    def item(self, stored: np.ndarray) -> Any:
        """An instance that is a live view of the stored record."""
        instance = object.__new__(self.cls)
        instance._data = stored
        return instance

    def leaves(self, offset: int = 0) -> Iterator[tuple[int, FieldType]]:
        for field in self.fields.values():
            yield from field.type.leaves(offset + field.offset)


schemas_by_signature: WeakValueDictionary[str, Schema] = WeakValueDictionary()  # The last to be used, of equal ones.


def member_of(cls: Any, name: str) -> Any:
    """A method, property or constant of a record or vector class, as it stands in the class. None for all else."""
    is_vector = issubclass(cls, Vector)
    is_special = name.startswith("_") and name.endswith("_") and (is_vector or name not in OPERATOR_METHODS)
    if is_special or name in (tuple(AXES) if is_vector else cls._schema_.fields):
        return None
    for base in cls.__mro__[:-1]:
        if name in vars(base):
            is_machinery = not is_vector and base.__module__.startswith("ecs.") and "_schema_" not in vars(base)
            return None if is_machinery else vars(base)[name]
    return None


@dataclass(frozen=True)
class ArrayAnnotation:
    of: Any
    shape: tuple[Any, ...]


class _Array:
    def __getitem__(self, parameters: Any) -> ArrayAnnotation:
        if not isinstance(parameters, tuple) or len(parameters) < 2:
            raise TypeError("Array takes a type and a length, as in Array[f32, 3]")
        lengths = (typing.get_args(n)[0] if typing.get_origin(n) is Literal else n for n in parameters[1:])
        return ArrayAnnotation(parameters[0], tuple(lengths))


Array: Any = _Array()
"""`Array[f32, 3]` is a field of three floats, stored in the record. `Array[f32, 4, 4]` has two dimensions."""


def plain_type(annotation: Any) -> FieldType | None:
    """The field type that an annotation names, or None if it is not plain data."""
    if isinstance(annotation := without_alias(annotation), ArrayAnnotation):
        of = plain_type(annotation.of)
        if not all(isinstance(length, int) and 0 < length <= MAX_RECORD_BYTES for length in annotation.shape):
            raise TypeError(f"an Array's lengths are whole numbers from 1 to {MAX_RECORD_BYTES:,}: {annotation.shape}")
        for length in reversed(annotation.shape):
            of = of and FixedArray(of, length)
        return of
    if not isinstance(annotation, type):
        return None
    if annotation in NUMBERS or annotation in PYTHON_NUMBERS:
        return Number(PYTHON_NUMBERS.get(annotation, annotation))
    if annotation is Entity or annotation is Name:
        return ENTITY_FIELD if annotation is Entity else NAME_FIELD
    if annotation in (Vec2, Vec3, Quat):
        return annotation._field_
    if issubclass(annotation, enum.IntEnum):
        return EnumField(annotation)
    schema: Any = vars(annotation).get("_schema_")
    is_plain = schema and schema.fields and not schema.dtype.hasobject
    return schema if is_plain and not schema.kind.endswith(("resource", "buffer")) else None


def not_plain_data(owner: str, name: str, annotation: Any) -> TypeError:
    origin = typing.get_origin(annotation) or annotation
    if getattr(origin, "_kind_name_", "") == "buffer":
        return TypeError(f"{owner}.{name}: a buffer is an element of its own. Add it to the entity beside {owner}.")
    advice = ALTERNATIVES.get(origin, "use a number such as f32, or bool, an IntEnum, Entity, Name, Array or a Record")
    return TypeError(
        f"{owner}.{name}: {getattr(origin, '__name__', origin)} is not plain data, which can be moved as bytes; "
        f"{advice}. A Fragment that must hold Python objects is declared with objects=True."
    )


def _names_in_reach(owner: Any, scope: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(owner, type):
        # The scope is that of whoever wrapped the function, who may be in another module with other names.
        return {} if "<locals>" not in owner.__qualname__ else dict(scope)
    fields = {name for name, text in inspect.get_annotations(owner).items() if "ClassVar" not in str(text)}
    return {**scope, **{name: value for name, value in vars(owner).items() if name not in fields}}


def without_alias(annotation: Any) -> Any:
    """What `type Vector = ...` stands for."""
    return without_alias(annotation.__value__) if type(annotation).__name__ == "TypeAliasType" else annotation


def annotations_of(owner: Any, scope: Mapping[str, Any]) -> dict[str, Any]:
    """Annotations as objects. `scope` resolves local names where they were written as strings."""
    try:
        found = inspect.get_annotations(owner, locals=_names_in_reach(owner, scope), eval_str=True)
    except NameError as error:
        raise TypeError(f"an annotation of {owner.__name__} cannot be read: {error}") from None
    return {
        name: without_alias(each) for name, each in found.items() if (typing.get_origin(each) or each) is not ClassVar
    }
