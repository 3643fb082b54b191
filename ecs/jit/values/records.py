"""Reading, writing and comparing the fields of records and of columns of records."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_cast, lower_getattr_generic, lower_setattr_generic

from ecs.elements.fields import ArraySlot, EntityField, FieldType, Number
from ecs.elements.schema import Field, Schema
from ecs.elements.vectors import AXES, VectorField
from ecs.errors import suggest
from ecs.jit import internals
from ecs.jit.compiling.copies import call_helper
from ecs.jit.kernel import helper
from ecs.jit.native import I64, Typed, native, refusal
from ecs.jit.values import memory, methods
from ecs.jit.values.types import (
    ClassType,
    ColumnType,
    Described,
    LocalType,
    RefType,
    ValueType,
    reference_type,
    sequence_type,
    value_type,
)

HANDLE_FIELDS = {name: Field(name, Number("u4"), 0, 4 * i) for i, name in enumerate(("index", "serial"))}


IS_A_VALUE = "is a constant, an item of a list or a buffer, or an argument from Python"


def fields_of(of: FieldType) -> dict[str, Field]:
    if isinstance(of, VectorField):
        return {axis: Field(axis, of.of, of.cls._default_[i], 4 * i) for i, axis in enumerate(AXES[: of.length])}
    return of.fields if isinstance(of, Schema) else HANDLE_FIELDS if isinstance(of, EntityField) else {}


def field_of(owner: Described, name: str) -> Field:
    of, fields = owner.of, fields_of(owner.of)
    if name not in fields and isinstance(of, Schema) and hasattr(of.cls, name):
        raise refusal(f"{of.name}.{name} is not a field. It belongs to one {of.name}, as in column[i].{name}.")
    if name not in fields:
        raise refusal(f"{getattr(of, 'name', of.description)} has no field {name!r}.{suggest(name, fields)}")
    return fields[name]


def require_writable(target: Any, what: str) -> None:
    name = getattr(target.of, "name", target.of.description)
    if isinstance(target, ValueType):
        raise refusal(f"{what} cannot be changed, because this {name} {IS_A_VALUE}. Construct another.")
    if not target.writable:
        raise refusal(f"{what} is read-only here. To change it, declare the parameter with Write[...].")


def why_fixed(of: FieldType, name: str) -> str | None:
    """Why this field of a stored record cannot be written, if it cannot."""
    return of.cls._why_fixed(name) if isinstance(of, Schema) else None


def _can_write(column: ColumnType, name: str) -> bool:
    return column.writable and not why_fixed(column.of, name)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = Described

    def generic_resolve(self, owner: Any, name: str) -> Any:
        if not isinstance(owner, RefType | ValueType | ColumnType | ClassType):
            return None
        if (source := internals.type_being_stored()) is not None:
            _check_store(owner, name, source)
            return source
        if isinstance(owner, ColumnType):
            return sequence_type(field_of(owner, name).type, _can_write(owner, name), packed=False)
        if (member := methods.find(owner, name)) is not None:
            return methods.type_of(owner, name, member)
        if isinstance(owner, RefType):
            return reference_type(field_of(owner, name).type, owner.writable)
        return value_type(field_of(owner, name).type) if isinstance(owner, ValueType) else None


@lower_getattr_generic(RefType)
def _read_through_reference(context: Any, builder: Any, owner: RefType, pointer: Any, name: str) -> Any:
    if (field := fields_of(owner.of).get(name)) is None:
        return methods.read(context, builder, owner, pointer, name)
    return memory.read(context, builder, field.type, memory.offset(builder, pointer, field.offset), owner.writable)


@lower_getattr_generic(ValueType)
def _read_from_value(context: Any, builder: Any, owner: ValueType, value: Any, name: str) -> Any:
    if name not in (fields := fields_of(owner.of)):
        return methods.read(context, builder, owner, value, name)
    stored = builder.extract_value(value, list(fields).index(name))
    return memory.from_stored(context, builder, fields[name].type, stored)


lower_getattr_generic(ClassType)(methods.read)


@lower_cast(RefType, ClassType)
@lower_cast(ValueType, ClassType)
def _class_of(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """The receiver of a class method."""
    return context.get_dummy_value()


@lower_getattr_generic(ColumnType)
def _read_of_every_row(context: Any, builder: Any, owner: ColumnType, value: Any, name: str) -> Any:
    field, column = field_of(owner, name), cgutils.create_struct_proxy(owner)(context, builder, value)
    data = memory.offset(builder, column.data, field.offset)
    step = I64(owner.of.dtype.itemsize) if owner.packed else column.step
    return memory.sequence(context, builder, field.type, _can_write(owner, name), data, [column.length], step)


def _check_store(target: Any, name: str, source: Any) -> None:
    what = f"{getattr(target.of, 'name', 'Entity')}.{name}"
    if isinstance(target, ClassType):
        raise refusal(f"compiled code cannot change the class attribute {what}. Keep it in a Resource.")
    if not isinstance(target, ColumnType) and methods.find(target, name) is not None:
        methods.check_store(target, name, source)
        return
    field = field_of(target, name)
    require_writable(target, what)
    if not isinstance(target, LocalType) and (reason := why_fixed(target.of, name)):
        raise refusal(reason)
    if isinstance(field.type, ArraySlot):
        raise refusal(f"compiled code cannot replace the array {what}. Write to its items, as in {name}[:] = ...")
    if isinstance(target, ColumnType):
        if not isinstance(sequence_type(field.type, True), types.Array):
            raise refusal(f"{what} is set one row at a time, as in column[i].{name} = ...")
    elif not memory.can_store(field.type, source):
        raise refusal(f"{what} is {field.type.description}, and cannot hold {source}.")


@lower_setattr_generic(RefType)
def _write_through_reference(context: Any, builder: Any, call: Any, values: Any, name: str) -> None:
    if (field := fields_of(schema := call.args[0].of).get(name)) is None:
        methods.write(context, builder, call, values, name)
        return
    if isinstance(schema, Schema) and schema.kind == "resource" and internals.is_in_prange(builder):
        raise refusal(f"a write to {schema.name}.{name} inside prange is a race. Use a local variable, or an array.")
    stored = memory.to_stored(context, builder, field.type, call.args[1], values[1])
    memory.store_stored(builder, memory.offset(builder, values[0], field.offset), stored)


lower_setattr_generic(ValueType)(methods.write)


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
        if not isinstance(first.of, Schema) or not memory.can_store(first.of, second):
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
