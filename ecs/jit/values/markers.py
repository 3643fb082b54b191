"""Field types as values, so that one function can handle the items of any type. Each means the same in Python."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.core.imputils import lower_constant
from numba.core.registry import cpu_target
from numba.extending import typeof_impl
from numba.np.numpy_support import as_dtype

from ecs.elements.addresses import array_at
from ecs.elements.column import value_of
from ecs.elements.entity import Entity
from ecs.elements.fields import ENTITY_FIELD, NAME_FIELD, FieldType, FixedArray, Number
from ecs.elements.vectors import Vector
from ecs.jit.native import I64, Typed, as_pointer, native, pointer_model, refusal
from ecs.jit.values import memory
from ecs.jit.values.types import ENTITY, NAME, ColumnType, Described, reference_type, value_type


@dataclass(frozen=True)
class FieldMarker:
    """Stands for a field type, and costs nothing. Compiled code gets one as a global, or as a member of a view."""

    of: Any
    writable: bool = False

    def _fingerprint_(self) -> object:
        return self.of.signature, self.writable, getattr(self.of, "cls", None)


@pointer_model
class MarkerType(Described):
    def __init__(self, of: FieldType, writable: bool) -> None:
        self.writable = writable
        super().__init__(of, "type Write[{}]" if writable else "type {}")


typeof_impl.register(FieldMarker)(lambda marker, context: MarkerType(marker.of, marker.writable))
lower_constant(MarkerType)(lambda context, builder, numba_type, marker: context.get_dummy_value())


def name_of_type(of: FieldType) -> str:
    return getattr(of, "name", of.description)


def _stored_at(of: FieldType, address: int, writable: bool) -> np.ndarray:
    if not of.dtype.itemsize:
        return np.zeros((), of.dtype)
    return np.ndarray((), of.dtype, array_at(address, of.dtype.itemsize, np.dtype(np.uint8), writable))


def size_of(marker: FieldMarker) -> int:
    return int(marker.of.dtype.itemsize)


@native(size_of)
def _size_of(marker: Any) -> Typed:
    return types.int64, lambda context, builder, _: I64(marker.of.dtype.itemsize)


def load(marker: FieldMarker, address: int) -> Any:
    """A copy of the item at an address."""
    return value_of(marker.of, _stored_at(marker.of, address, False).copy())


@native(load)
def _load(marker: Any, address: Any) -> Typed:
    def emit(context: Any, builder: Any, _: Any, at: Any) -> Any:
        stored = memory.load_stored(builder, marker.of, as_pointer(context, builder, address, at))
        return memory.from_stored(context, builder, marker.of, stored)

    return value_type(marker.of), emit


def refer(marker: FieldMarker, address: int) -> Any:
    """The record or array at an address, writable if the marker is. In Python, a read-only one is a copy."""
    stored = _stored_at(marker.of, address, marker.writable)
    if not marker.writable:  # A Python processor may keep it for longer than the memory lasts.
        stored = stored.copy()
        stored.flags.writeable = False
    return value_of(marker.of, stored)


@native(refer)
def _refer(marker: Any, address: Any) -> Typed:
    return reference_type(marker.of, marker.writable), lambda context, builder, _, at: memory.read(
        context, builder, marker.of, as_pointer(context, builder, address, at), marker.writable
    )


def store(marker: FieldMarker, address: int, value: Any) -> None:
    """Cast a value, and write it at an address."""
    stored = marker.of.cast(value)
    if stored.shape != marker.of.dtype.shape:
        raise TypeError(f"expected one {name_of_type(marker.of)}, not a batch")
    _stored_at(marker.of, address, True)[...] = stored


@native(store)
def _store(marker: Any, address: Any, value: Any) -> Typed:
    if not memory.can_store(marker.of, value):
        raise refusal(f"expected a {name_of_type(marker.of)}, not {value}.")

    def emit(context: Any, builder: Any, _: Any, at: Any, item: Any) -> None:
        stored = memory.to_stored(context, builder, marker.of, value, item)
        memory.store_stored(builder, as_pointer(context, builder, address, at), stored)

    return types.none, emit


def read_field(record: Any, name: str) -> Any:
    """`getattr`, for a name that is a constant."""
    return getattr(record, name)


@native(read_field)
def _read_field(record: Any, name: Any) -> Typed:
    if not isinstance(name, types.StringLiteral):
        return None
    field = name.literal_value
    return cpu_target.typing_context.resolve_getattr(
        record, field
    ), lambda context, builder, value, _: context.get_getattr(record, field)(context, builder, record, value, field)


def raise_about(error: type[Exception], message: str, marker: FieldMarker) -> None:
    """Raise, with the name of the marker's type in place of each {0} of a constant message."""
    raise error(message.format(name_of_type(marker.of)))


@native(raise_about)
def _raise_about(error: Any, message: Any, marker: Any) -> Typed:
    if not isinstance(message, types.StringLiteral):
        return None

    def emit(context: Any, builder: Any, *_: Any) -> None:
        text = message.literal_value.format(name_of_type(marker.of))
        context.call_conv.return_user_exc(builder, error.exc_class, (text,))
        builder.position_at_end(builder.append_basic_block("unreachable"))

    return types.none, emit


def refuse_to_compile(message: str) -> Any:
    """A `CompileError` with this constant message wherever it is reached, and in Python a `TypeError`."""
    raise TypeError(message)


@native(refuse_to_compile)
def _refuse_to_compile(message: Any) -> Typed:
    if isinstance(message, types.StringLiteral):
        raise refusal(message.literal_value)
    return None


def _array_of(items: list[Any]) -> FieldType | None:
    if not items or not all(items):
        return None
    if all(isinstance(each, Number) for each in items):
        return FixedArray(Number(np.result_type(*(each.dtype for each in items))), len(items))
    return FixedArray(items[0], len(items)) if len({each.signature for each in items}) == 1 else None


def field_type_of_value(value: Any) -> FieldType | None:
    """The type of a field that would store a value, or the one that a marker stands for."""
    if isinstance(value, FieldMarker):
        return value.of
    if isinstance(value, Entity | str):
        return ENTITY_FIELD if isinstance(value, Entity) else NAME_FIELD
    if isinstance(value, int | float | complex | np.number | np.bool_):
        return Number(np.asarray(value).dtype)
    if isinstance(value, tuple):
        return _array_of([field_type_of_value(each) for each in value])
    return value._field_ if isinstance(value, Vector) else getattr(type(value), "_schema_", None)


def field_type_of_numba_type(numba_type: Any) -> FieldType | None:
    if isinstance(numba_type, Described):
        return None if isinstance(numba_type, ColumnType) else numba_type.of
    if numba_type in (ENTITY, NAME) or isinstance(numba_type, types.StringLiteral):
        return ENTITY_FIELD if numba_type == ENTITY else NAME_FIELD
    if isinstance(numba_type, types.Number | types.Boolean | types.IntEnumMember):
        plain = numba_type.dtype if isinstance(numba_type, types.IntEnumMember) else types.unliteral(numba_type)
        return Number(as_dtype(plain))
    if isinstance(numba_type, types.BaseTuple):
        return _array_of([field_type_of_numba_type(each) for each in numba_type])
    return None
