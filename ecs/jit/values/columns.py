"""Length, indexing, slicing and iteration of columns."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType as Ownership
from numba.core.imputils import iternext_impl
from numba.cpython import slicing
from numba.extending import lower_builtin

from ecs.jit.compiling.indices import checked
from ecs.jit.native import I64, Typed, as_i64, native, refusal
from ecs.jit.values import memory
from ecs.jit.values.records import fields_of, require_writable, why_fixed
from ecs.jit.values.types import ColumnIteratorType, ColumnType, reference_type


def _open(context: Any, builder: Any, column_type: ColumnType, value: Any) -> Any:
    return cgutils.create_struct_proxy(column_type)(context, builder, value)


def _row_pointer(builder: Any, column_type: ColumnType, column: Any, row: Any) -> Any:
    step = I64(column_type.of.dtype.itemsize) if column_type.packed else column.step
    return memory.offset(builder, column.data, builder.mul(row, step, flags=["nsw"]))


def _indexed(context: Any, builder: Any, column_type: ColumnType, value: Any, index_type: Any, index: Any) -> Any:
    column, row = _open(context, builder, column_type, value), as_i64(context, builder, index_type, index)
    if context.enable_boundscheck:
        row = checked(context, builder, index_type, index, column.length)
    elif index_type.signed:
        row = slicing.fix_index(builder, row, column.length)
    return _row_pointer(builder, column_type, column, row)


@native(len, ColumnType)
def _length(column: ColumnType) -> Typed:
    return types.intp, lambda context, builder, value: _open(context, builder, column, value).length


@native(operator.getitem, ColumnType, types.Integer)
def _item(column: ColumnType, index: Any) -> Typed:
    def emit(context: Any, builder: Any, value: Any, row: Any) -> Any:
        pointer = _indexed(context, builder, column, value, index, row)
        return memory.read(context, builder, column.of, pointer, column.writable)

    return reference_type(column.of, column.writable), emit


@native(operator.getitem, ColumnType, types.SliceType)
def _slice(column: ColumnType, index: Any) -> Typed:
    result = ColumnType(column.of, column.writable, column.packed and not index.has_step)

    def emit(context: Any, builder: Any, value: Any, bounds: Any) -> Any:
        whole, rows = _open(context, builder, column, value), context.make_helper(builder, index, bounds)
        slicing.guard_invalid_slice(context, builder, index, rows)
        slicing.fix_slice(builder, rows, whole.length)
        part = cgutils.create_struct_proxy(result)(context, builder)
        part.data = _row_pointer(builder, column, whole, rows.start)
        part.length, part.step = slicing.get_slice_length(builder, rows), builder.mul(whole.step, rows.step)
        return part._getvalue()

    return result, emit


@native(operator.setitem, ColumnType, types.Integer, types.Any)
def _set_item(column: ColumnType, index: Any, source: Any) -> Typed:
    require_writable(column, f"This column of {getattr(column.of, 'name', column.of.description)}")
    for reason in filter(None, (why_fixed(column.of, name) for name in fields_of(column.of))):
        raise refusal(reason)
    if not memory.can_store(column.of, source):
        raise refusal(f"a column of {column.of.description} cannot hold {source}.")

    def emit(context: Any, builder: Any, value: Any, row: Any, item: Any) -> None:
        stored = memory.to_stored(context, builder, column.of, source, item)
        memory.store_stored(builder, _indexed(context, builder, column, value, index, row), stored)

    return types.none, emit


@lower_builtin("getiter", ColumnType)
def _iterate(context: Any, builder: Any, call: Any, values: Any) -> Any:
    iterator = cgutils.create_struct_proxy(call.return_type)(context, builder)
    iterator.column, iterator.row = values[0], cgutils.alloca_once_value(builder, I64(0))
    return iterator._getvalue()


@lower_builtin("iternext", ColumnIteratorType)
@iternext_impl(Ownership.UNTRACKED)
def _next(context: Any, builder: Any, call: Any, values: Any, result: Any) -> None:
    column_type = call.args[0].column
    iterator = cgutils.create_struct_proxy(call.args[0])(context, builder, values[0])
    column, row = _open(context, builder, column_type, iterator.column), builder.load(iterator.row)
    remains = builder.icmp_signed("<", row, column.length)
    result.set_valid(remains)
    with builder.if_then(remains):
        pointer = _row_pointer(builder, column_type, column, row)
        result.yield_(memory.read(context, builder, column_type.of, pointer, column_type.writable))
        builder.store(builder.add(row, I64(1), flags=["nsw"]), iterator.row)
