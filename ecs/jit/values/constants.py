"""Classes as constructors and markers, and Python instances as constants and arguments."""

import inspect
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_constant
from numba.core.typing import signature
from numba.core.typing.typeof import Purpose
from numba.extending import NativeValue, box, lower_builtin, typeof_impl, unbox

from ecs.elements.addresses import address_of
from ecs.elements.entity import Entity, PlainType
from ecs.elements.fields import ENTITY_FIELD, NAME_FIELD, ArraySlot, FieldType
from ecs.elements.name import Name
from ecs.elements.record import Record
from ecs.elements.resource import Resource
from ecs.elements.schema import Field, Schema
from ecs.elements.vectors import Vector, VectorField
from ecs.jit.native import I64, POINTER, refusal
from ecs.jit.values import memory
from ecs.jit.values.records import HANDLE_FIELDS, field_of, fields_of
from ecs.jit.values.scalars import call_python
from ecs.jit.values.types import (
    CONSTRUCT,
    ENTITY,
    NAME,
    ClassType,
    LocalType,
    RefType,
    ValueType,
    field_type_of,
    stored_form,
    value_type,
)


def require_plain(schema: Schema) -> None:
    if getattr(schema.cls, "_objects_", False):
        raise refusal(f"{schema.name} holds Python objects, so only a processor with compiled=False can use it.")


def _parameters(of: FieldType) -> dict[str, Field]:
    if isinstance(of, Schema | VectorField):
        return fields_of(of)
    return HANDLE_FIELDS if of is ENTITY_FIELD else {"text": Field("text", NAME_FIELD, "")}


def type_construction(cls: ClassType, arguments: Any, keywords: dict[str, Any]) -> Any:
    of, parameters = cls.of, _parameters(cls.of)
    name = getattr(of, "name", of.description)
    if isinstance(of, Schema):
        require_plain(of)
        if of.kind == "resource":
            raise refusal(f"compiled code cannot construct the resource {name}. Take it as a parameter.")
        for keyword in keywords:
            field_of(cls, keyword)
    if not keywords and _is_whole_vector(of, arguments):
        if not memory.can_store(of, arguments[0]):
            raise refusal(f"a {name} is {of.length} numbers, and cannot be made from {arguments[0]}.")
        return signature(value_type(of), *arguments)
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    declared = inspect.Signature([inspect.Parameter(each, kind, default=None) for each in parameters])
    try:
        given = declared.bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise refusal(f"{name}({', '.join(parameters)}): {error}") from None
    for each, source in given.items():
        if not memory.can_store(parameters[each].type, source):
            hint = " A Name is made from a constant string." if parameters[each].type is NAME_FIELD else ""
            raise refusal(f"{name}.{each} is {parameters[each].type.description}, and cannot hold {source}.{hint}")
    return signature(value_type(of), *(given.get(each, types.none) for each in parameters)).replace(pysig=declared)


def _is_whole_vector(of: FieldType, arguments: Any) -> bool:
    return isinstance(of, VectorField) and len(arguments) == 1 and not memory.can_store(of.of, arguments[0])


def _default(of: FieldType, field: Field) -> np.ndarray:
    if isinstance(of, VectorField):
        return np.asarray(field.default, np.float32)
    return of.defaults[field.name] if isinstance(of, Schema) else field.type.zero()


@lower_builtin(CONSTRUCT, types.VarArg(types.Any))
def _construct(context: Any, builder: Any, call: Any, values: Any) -> Any:
    of = {ENTITY: ENTITY_FIELD, NAME: NAME_FIELD}.get(call.return_type) or call.return_type.of
    if _is_whole_vector(of, call.args):
        return memory.to_stored(context, builder, of, call.args[0], values[0])
    parts = []
    for field, source, value in zip(_parameters(of).values(), call.args, values, strict=True):
        if source == types.none:
            parts.append(memory.constant(field.type, _default(of, field)))
        else:
            parts.append(memory.to_stored(context, builder, field.type, source, value))
    if of is ENTITY_FIELD:
        return builder.or_(builder.zext(parts[0], I64), builder.shl(builder.zext(parts[1], I64), I64(32)))
    if of is NAME_FIELD:
        return parts[0]
    record = ir.Constant(stored_form(of), ir.Undefined)
    for index, part in enumerate(parts):
        record = builder.insert_value(record, part, index)
    return record


@typeof_impl.register(PlainType)
def _type_of_class(cls: Any, context: Any) -> Any:
    of = {Entity: ENTITY_FIELD, Name: NAME_FIELD}.get(cls) or vars(cls).get(
        "_field_" if issubclass(cls, Vector) else "_schema_"
    )
    return None if of is None else ClassType(of)


@lower_constant(ClassType)
def _class_constant(context: Any, builder: Any, numba_type: Any, cls: Any) -> Any:
    return context.get_dummy_value()


@typeof_impl.register(Record)
def _type_of_record(record: Record, context: Any) -> Any:
    if record._data.ndim or record._data.dtype.hasobject:
        return None
    if context.purpose == Purpose.constant:
        return None if isinstance(record, Resource) else ValueType(record._schema_)
    return RefType(record._current if isinstance(record, Resource) else record._schema_, record._data.flags.writeable)


@lower_constant(ValueType)
def _record_constant(context: Any, builder: Any, numba_type: ValueType, record: Record) -> Any:
    return memory.constant(numba_type.of, record._data)


@unbox(RefType)
def _unbox(numba_type: RefType, record: Any, c: Any) -> Any:
    is_resource = numba_type.of.kind == "resource"
    address = c.pyapi.object_getattr_string(record, "_address") if is_resource else call_python(c, address_of, record)
    pointer = c.builder.inttoptr(c.pyapi.long_as_longlong(address), POINTER)
    c.pyapi.decref(address)
    return NativeValue(pointer, is_error=c.pyapi.c_api_error())


def _rebuild(signature: str, content: bytes) -> Record:
    schema = field_type_of(signature)
    data = np.frombuffer(content, schema.dtype).copy().reshape(())
    return schema.cls._over(data) if schema.kind == "resource" else schema.item(data)


@box(RefType)
@box(LocalType)
@box(ValueType)
def _box(numba_type: Any, record: Any, c: Any) -> Any:
    """A copy, so that a record can be printed or returned."""
    if any(isinstance(field.type, ArraySlot) for field in numba_type.of.fields.values()):
        raise refusal(f"{numba_type.of.name} holds arrays, so it cannot be printed or returned whole. Use its fields.")
    pointer = record if isinstance(numba_type, RefType) else memory.on_stack(c.builder, record)
    content = c.pyapi.bytes_from_string_and_size(pointer, I64(numba_type.of.dtype.itemsize))
    boxed = call_python(c, partial(_rebuild, numba_type.signature), content)
    c.pyapi.decref(content)
    return boxed
