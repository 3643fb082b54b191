"""The fields of a marker's record type, by a name that is a constant. Each means the same in Python."""

from typing import Any

from numba import types

from ecs.errors import suggest
from ecs.jit.native import I64, Typed, native, refusal
from ecs.jit.values.markers import FieldMarker, MarkerType


def _field(of: Any, name: str) -> Any:
    if name not in of.fields:
        raise AttributeError(f"an item of {of.name} has no {name!r}.{suggest(name, of.fields)}")
    return of.fields[name]


def _typed_field(marker: Any, name: Any) -> Any:
    try:
        return isinstance(name, types.StringLiteral) and _field(marker.of, name.literal_value)
    except AttributeError as error:
        raise refusal(str(error)) from None


def field_marker(marker: FieldMarker, name: str) -> FieldMarker:
    return FieldMarker(_field(marker.of, name).type, marker.writable)


@native(field_marker)
def _field_marker(marker: Any, name: Any) -> Typed:
    if field := _typed_field(marker, name):
        return MarkerType(field.type, marker.writable), lambda context, builder, *_: context.get_dummy_value()
    return None


def field_offset(marker: FieldMarker, name: str) -> int:
    return int(_field(marker.of, name).offset)


@native(field_offset)
def _field_offset(marker: Any, name: Any) -> Typed:
    if field := _typed_field(marker, name):
        return types.int64, lambda context, builder, *_: I64(field.offset)
    return None
