"""`ecs.elements.addresses` in compiled code."""

from typing import Any

from numba import types
from numba.core import cgutils

from ecs.elements.addresses import address_of, column_at, local_copy, record_at
from ecs.jit.native import I64, Typed, as_i64, as_pointer, native
from ecs.jit.values import memory
from ecs.jit.values.types import ColumnType, RefType


@native(record_at)
def _record_at(cls: Any, address: Any) -> Typed:
    return RefType(cls.of, True), lambda context, builder, _, at: as_pointer(context, builder, address, at)


@native(column_at)
def _column_at(cls: Any, address: Any, count: Any) -> Typed:
    def emit(context: Any, builder: Any, _: Any, at: Any, rows: Any) -> Any:
        data, length = as_pointer(context, builder, address, at), as_i64(context, builder, count, rows)
        return memory.sequence(context, builder, cls.of, True, data, [length])

    return ColumnType(cls.of, True), emit


@native(address_of)
def _address_of(value: Any) -> Typed:
    def emit(context: Any, builder: Any, given: Any) -> Any:
        data = given if isinstance(value, RefType) else cgutils.create_struct_proxy(value)(context, builder, given).data
        return builder.ptrtoint(data, I64)

    return types.int64, emit


@native(local_copy)
def _local_copy(record: Any) -> Typed:
    def emit(context: Any, builder: Any, pointer: Any) -> Any:
        return memory.on_stack(builder, memory.load_stored(builder, record.of, pointer))

    return record, emit
