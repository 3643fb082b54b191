"""LLVM code that loads and stores fields. Records are packed, so no access assumes alignment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ecs.elements.fields import (
    ArraySlot,
    EntityField,
    EnumField,
    FieldType,
    FixedArray,
    NameField,
)
from ecs.elements.name import Name
from ecs.elements.schema import Schema
from ecs.elements.vectors import VectorField
from ecs.jit.native import I8, I64, POINTER, unwrapped
from ecs.jit.values.types import (
    ENTITY,
    NAME,
    AnyVector,
    ColumnType,
    RefType,
    ValueType,
    VectorArrayType,
    sequence_type,
    stored_form,
    value_type,
)


def offset(builder: Any, pointer: Any, distance: Any) -> Any:
    return builder.gep(pointer, [I64(distance) if isinstance(distance, int) else distance], inbounds=True)


def load_stored(builder: Any, of: FieldType, pointer: Any) -> Any:
    return builder.load(builder.bitcast(pointer, stored_form(of).as_pointer()), align=1)


def store_stored(builder: Any, pointer: Any, stored: Any) -> None:
    builder.store(stored, builder.bitcast(pointer, stored.type.as_pointer()), align=1)


def from_stored(context: Any, builder: Any, of: FieldType, stored: Any) -> Any:
    """A field's bytes as a value of its `value_type`."""
    if isinstance(of, VectorField):
        return stored
    if isinstance(of, FixedArray):
        items = [from_stored(context, builder, of.of, item) for item in cgutils.unpack_tuple(builder, stored)]
        return context.make_tuple(builder, value_type(of), items)
    if isinstance(of, EnumField):
        return builder.sext(stored, I64) if stored.type != I64 else stored
    return builder.icmp_unsigned("!=", stored, I8(0)) if of.dtype.kind == "b" else stored


def read(context: Any, builder: Any, of: FieldType, pointer: Any, writable: bool) -> Any:
    """The field at `pointer`, as a value of its `reference_type`."""
    if isinstance(of, Schema):
        return pointer
    if isinstance(of, FixedArray) and (not isinstance(of, VectorField) or of.as_array):
        return sequence(context, builder, of.of, writable, pointer, [I64(of.length)])
    if isinstance(of, ArraySlot):
        return sequence(context, builder, of.of, writable, *open_slot(builder, of, pointer))
    return from_stored(context, builder, of, load_stored(builder, of, pointer))


def open_slot(builder: Any, slot: ArraySlot, pointer: Any) -> tuple[Any, list[Any]]:
    """The data pointer and the shape of a resource's array."""
    words = builder.bitcast(pointer, I64.as_pointer())
    address, *shape = (builder.load(builder.gep(words, [I64(i)]), align=1) for i in range(1 + slot.dimensions))
    return builder.inttoptr(address, POINTER), shape


def sequence(
    context: Any, builder: Any, of: FieldType, writable: bool, data: Any, shape: Sequence[Any], step: Any = None
) -> Any:
    """A value of `sequence_type`. Items are packed unless `step` gives the bytes from one to the next."""
    numba_type = sequence_type(of, writable, step is None, len(shape))
    # Told that no length is negative, LLVM checks an index with one comparison, and often with none.
    shape = [each if isinstance(each, ir.Constant) else builder.and_(each, I64(2**63 - 1)) for each in shape]
    if isinstance(numba_type, ColumnType):
        column = cgutils.create_struct_proxy(numba_type)(context, builder)
        column.data, column.length, column.step = data, shape[0], I64(of.dtype.itemsize) if step is None else step
        return column._getvalue()
    shape = [*shape, *map(I64, of.dtype.shape)]
    item_bytes = I64(of.dtype.base.itemsize)
    strides = [item_bytes]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    if step is not None:
        strides[0] = step
    array = context.make_array(numba_type)(context, builder)
    data = builder.bitcast(data, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=item_bytes, meminfo=None)
    return array._getvalue()


def can_store(of: FieldType, source: Any) -> bool:
    source = unwrapped(source)
    if isinstance(of, Schema):
        return isinstance(source, RefType | ValueType) and getattr(source.of, "key", None) == of.key
    if isinstance(of, FixedArray):
        if isinstance(source, AnyVector | VectorArrayType):
            return of.dtype.shape == source.of.dtype.shape and can_store(of.of, types.float32)
        if isinstance(source, types.BaseTuple):
            return len(source) == of.length and all(can_store(of.of, item) for item in source)
        if isinstance(source, types.Array):
            return source.ndim == of.dtype.ndim and can_store(of.innermost, source.dtype)
        if isinstance(source, ColumnType):
            return source.of.description == of.of.description
        return can_store(of.innermost, source)
    if isinstance(of, EntityField):
        return bool(source == ENTITY)
    if isinstance(of, NameField):
        return source == NAME or isinstance(source, types.StringLiteral)
    if isinstance(source, types.IntEnumMember):
        return not isinstance(of, EnumField) or source.instance_class.__name__ == of.cls.__name__
    numbers = types.Integer if isinstance(of, EnumField) else types.Integer | types.Float | types.Boolean
    return not isinstance(of, ArraySlot) and isinstance(source, numbers)


def to_stored(context: Any, builder: Any, of: FieldType, source: Any, value: Any) -> Any:
    """A value that passes `can_store`, as a field's bytes."""
    if isinstance(source, types.Optional):
        source, value = source.type, context.cast(builder, value, source, source.type)
    if isinstance(of, Schema):
        return load_stored(builder, of, value) if isinstance(source, RefType) else value
    if isinstance(of, FixedArray):
        return _array_to_stored(context, builder, of, source, value)
    if isinstance(source, types.StringLiteral):
        return I64(Name(source.literal_value).id)
    if isinstance(of, EntityField | NameField):
        return value
    source = source.dtype if isinstance(source, types.IntEnumMember) else source
    if isinstance(of, EnumField):
        return context.cast(builder, value, source, types.int32 if of.dtype.itemsize == 4 else types.int64)
    cast = context.cast(builder, value, source, value_type(of))
    return builder.zext(cast, I8) if of.dtype.kind == "b" else cast


def _array_to_stored(context: Any, builder: Any, of: FixedArray, source: Any, value: Any) -> Any:
    if isinstance(source, AnyVector | VectorArrayType):
        if isinstance(source, VectorArrayType):
            value = load_stored(builder, source.of, context.make_array(source)(context, builder, value).data)
        elif isinstance(source, RefType):
            value = load_stored(builder, source.of, value)
        source = types.UniTuple(types.float32, of.length)
    if isinstance(source, types.BaseTuple):
        items = zip(source, cgutils.unpack_tuple(builder, value), strict=True)
        return cgutils.pack_array(builder, [to_stored(context, builder, of.of, *item) for item in items])
    copy = cgutils.alloca_once(builder, stored_form(of))
    start, item_bytes = builder.bitcast(copy, POINTER), of.innermost.dtype.itemsize
    if isinstance(source, ColumnType):
        column = cgutils.create_struct_proxy(source)(context, builder, value)
        require_shape(context, builder, [column.length], (of.length,))
        with cgutils.for_range(builder, I64(of.length)) as loop:
            item = load_stored(builder, of.of, offset(builder, column.data, builder.mul(loop.index, column.step)))
            store_stored(builder, offset(builder, start, builder.mul(loop.index, I64(of.of.dtype.itemsize))), item)
        return builder.load(copy)
    if isinstance(source, types.Array):
        array = context.make_array(source)(context, builder, value)
        require_shape(context, builder, cgutils.unpack_tuple(builder, array.shape), of.dtype.shape)
    with cgutils.loop_nest(builder, [I64(length) for length in of.dtype.shape], I64) as indices:
        item_type, item = source, value
        if isinstance(source, types.Array):
            place = cgutils.get_item_pointer(context, builder, source, array, indices)
            item_type, item = source.dtype, context.unpack_value(builder, source.dtype, place, align=1)
        position = I64(0)
        for index, length in zip(indices, of.dtype.shape, strict=True):
            position = builder.add(builder.mul(position, I64(length)), index)
        stored = to_stored(context, builder, of.innermost, item_type, item)
        store_stored(builder, offset(builder, start, builder.mul(position, I64(item_bytes))), stored)
    return builder.load(copy)


def require_shape(context: Any, builder: Any, actual: Sequence[Any], expected: tuple[int, ...]) -> None:
    for length, wanted in zip(actual, expected, strict=True):
        with builder.if_then(builder.icmp_signed("!=", length, I64(wanted)), likely=False):
            context.call_conv.return_user_exc(builder, ValueError, (f"expected an array of shape {expected}",))


def constant(of: FieldType, stored: np.ndarray) -> Any:
    """A field's bytes as an LLVM constant."""
    form = stored_form(of)
    if isinstance(of, Schema):
        return ir.Constant(form, [constant(field.type, stored[name]) for name, field in of.fields.items()])
    if isinstance(of, FixedArray):
        return ir.Constant(form, [constant(of.of, stored[index, ...]) for index in range(of.length)])
    return form(stored.item() if of.dtype.kind == "f" else int.from_bytes(stored.tobytes(), "little"))


def are_equal(builder: Any, of: FieldType, first: Any, second: Any) -> Any:
    """Compare two fields' bytes as values, so that 0.0 equals -0.0 as it does in Python."""
    if not isinstance(of, Schema | FixedArray):
        compare = builder.fcmp_ordered if of.dtype.kind == "f" else builder.icmp_unsigned
        return compare("==", first, second)
    equal = cgutils.true_bit
    for index, part in enumerate(
        [f.type for f in of.fields.values()] if isinstance(of, Schema) else [of.of] * of.length
    ):
        parts = builder.extract_value(first, index), builder.extract_value(second, index)
        equal = builder.and_(equal, are_equal(builder, part, *parts))
    return equal


def on_stack(builder: Any, stored: Any) -> Any:
    """A pointer to a copy that lasts until the function returns."""
    return builder.bitcast(cgutils.alloca_once_value(builder, stored), POINTER)
