"""Reading, writing and comparing the fields of records and of columns of records."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing import signature, templates
from numba.extending import lower_cast, lower_getattr_generic, lower_setattr_generic

from ecs.elements.fields import ArraySlot, EntityField, Number
from ecs.elements.schema import Field, Schema
from ecs.errors import suggest
from ecs.jit import internals
from ecs.jit.copies import call_helper
from ecs.jit.kernel import helper
from ecs.jit.native import I64, Typed, native, refusal, unwrapped
from ecs.jit.values import memory
from ecs.jit.values.types import (
    ColumnType,
    Described,
    RefType,
    ValueType,
    reference_type,
    sequence_type,
    value_type,
)

HANDLE_FIELDS = {name: Field(name, Number("u4"), 0, 4 * i) for i, name in enumerate(("index", "serial"))}


def field_of(owner: Described, name: str) -> Field:
    of = owner.of
    fields = of.fields if isinstance(of, Schema) else HANDLE_FIELDS if isinstance(of, EntityField) else {}
    if name not in fields and isinstance(of, Schema) and hasattr(of.cls, name):
        raise refusal(f"{of.name}.{name} is not a field, and compiled code sees only fields. Use an @njit function.")
    if name not in fields:
        raise refusal(f"{getattr(of, 'name', of.description)} has no field {name!r}.{suggest(name, fields)}")
    return fields[name]


def require_writable(target: Any, what: str) -> None:
    name = getattr(target.of, "name", target.of.description)
    if isinstance(target, ValueType):
        raise refusal(f"{what} cannot be changed, because a constructed {name} is a value. Construct another.")
    if not target.writable:
        raise refusal(f"{what} is read-only here. To change it, declare the parameter with Write[...].")


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = Described

    def generic_resolve(self, owner: Any, name: str) -> Any:
        if isinstance(owner, ColumnType):
            return sequence_type(field_of(owner, name).type, owner.writable, packed=False)
        if isinstance(owner, RefType):
            return reference_type(field_of(owner, name).type, owner.writable)
        return value_type(field_of(owner, name).type) if isinstance(owner, ValueType) else None


@lower_getattr_generic(RefType)
def _read_through_reference(context: Any, builder: Any, owner: RefType, pointer: Any, name: str) -> Any:
    field = field_of(owner, name)
    return memory.read(context, builder, field.type, memory.offset(builder, pointer, field.offset), owner.writable)


@lower_getattr_generic(ValueType)
def _read_from_value(context: Any, builder: Any, owner: ValueType, value: Any, name: str) -> Any:
    stored = builder.extract_value(value, list(owner.of.fields).index(name))
    return memory.from_stored(context, builder, field_of(owner, name).type, stored)


@lower_getattr_generic(ColumnType)
def _read_of_every_row(context: Any, builder: Any, owner: ColumnType, value: Any, name: str) -> Any:
    field, column = field_of(owner, name), cgutils.create_struct_proxy(owner)(context, builder, value)
    data = memory.offset(builder, column.data, field.offset)
    step = I64(owner.of.dtype.itemsize) if owner.packed else column.step
    return memory.sequence(context, builder, field.type, owner.writable, data, [column.length], step)


def _type_store(declared: Any, name: str, source: Any) -> Any:
    target = unwrapped(declared)
    if not isinstance(target, RefType | ValueType | ColumnType):
        return None
    field = field_of(target, name)
    what = f"{getattr(target.of, 'name', 'Entity')}.{name}"
    require_writable(target, what)
    if isinstance(field.type, ArraySlot):
        raise refusal(f"compiled code cannot replace the array {what}. Write to its items, as in {name}[:] = ...")
    if isinstance(target, ColumnType):
        if not isinstance(sequence_type(field.type, True), types.Array):
            raise refusal(f"{what} is set one row at a time, as in column[i].{name} = ...")
    elif not memory.can_store(field.type, source):
        raise refusal(f"{what} is {field.type.description}, and cannot hold {source}.")
    return signature(types.none, declared, source)


internals.intercept_setattr(_type_store)


@lower_setattr_generic(RefType)
def _write_through_reference(context: Any, builder: Any, call: Any, values: Any, name: str) -> None:
    field, schema = field_of(call.args[0], name), call.args[0].of
    if schema.kind == "resource" and internals.is_in_prange(builder):
        raise refusal(f"a write to {schema.name}.{name} inside prange is a race. Use a local variable, or an array.")
    stored = memory.to_stored(context, builder, field.type, call.args[1], values[1])
    memory.store_stored(builder, memory.offset(builder, values[0], field.offset), stored)


@helper
def _assign(target: Any, source: Any) -> None:
    target[:] = source


@lower_setattr_generic(ColumnType)
def _write_to_every_row(context: Any, builder: Any, call: Any, values: Any, name: str) -> None:
    owner = call.args[0]
    target = sequence_type(field_of(owner, name).type, True, packed=False)
    items = _read_of_every_row(context, builder, owner, values[0], name)
    call_helper(context, builder, _assign, (target, items), (call.args[1], values[1]))


@lower_cast(RefType, RefType)
def _give_up_writing(context: Any, builder: Any, source: Any, target: Any, pointer: Any) -> Any:
    return pointer


@lower_cast(RefType, ValueType)
def _copy(context: Any, builder: Any, source: Any, target: Any, pointer: Any) -> Any:
    return memory.load_stored(builder, source.of, pointer)


def _comparison(function: Any) -> None:
    def compare(first: Any, second: Any) -> Typed:
        if not memory.can_store(first.of, second):
            return None

        def emit(context: Any, builder: Any, *values: Any) -> Any:
            stored = (
                memory.to_stored(context, builder, first.of, *each)
                for each in zip((first, second), values, strict=True)
            )
            equal = memory.are_equal(builder, first.of, *stored)
            return equal if function is operator.eq else builder.not_(equal)

        return types.boolean, emit

    for left in (RefType, ValueType):
        for right in (RefType, ValueType):
            native(function, left, right)(compare)


_comparison(operator.eq)
_comparison(operator.ne)
