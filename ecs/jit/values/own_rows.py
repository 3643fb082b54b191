"""`PerRow[R]` in compiled code."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import (
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from ecs.elements.schema import Schema
from ecs.jit import internals
from ecs.jit.native import I64, Typed, native, refusal
from ecs.jit.values import memory
from ecs.jit.values.records import field_of
from ecs.jit.values.types import Described, reference_type, sequence_type


class OwnRowsType(Described):
    mutable = True

    def __init__(self, schema: Schema, many: bool) -> None:
        self.many = many
        super().__init__(schema, "PerRow[{}] of a chunk" if many else "PerRow[{}]")


@register_model(OwnRowsType)
class _OwnRowsModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(
            manager, numba_type, [("resource", types.voidptr), ("first", types.intp), ("count", types.intp)]
        )


def own_rows(kind: Any, resource: Any, first: int, count: int) -> Any:
    """A value of the Numba type `kind`. Compiled code only."""
    raise NotImplementedError


@native(own_rows)
def _own_rows(kind: Any, resource: Any, first: Any, count: Any) -> Typed:
    def emit(context: Any, builder: Any, _: Any, *values: Any) -> Any:
        rows = cgutils.create_struct_proxy(kind.instance_type)(context, builder)
        rows.resource, rows.first, rows.count = values
        return rows._getvalue()

    return kind.instance_type, emit


@templates.infer_getattr
class _OwnRowFields(templates.AttributeTemplate):
    key = OwnRowsType

    def generic_resolve(self, owner: OwnRowsType, name: str) -> Any:
        if (source := internals.type_being_stored()) is not None:
            _check_store(owner, name, source)
            return source
        slot: Any = field_of(owner, name).type
        dimensions = slot.dimensions - (not owner.many)
        return sequence_type(slot.of, True, dimensions=dimensions) if dimensions else reference_type(slot.of, True)


def _narrow(context: Any, builder: Any, owner: OwnRowsType, value: Any, name: str) -> tuple[Any, list[Any]]:
    """The address and the shape of the part of an array that is the caller's."""
    field, rows = field_of(owner, name), cgutils.create_struct_proxy(owner)(context, builder, value)
    slot: Any = field.type
    data, (_, *rest) = memory.open_slot(builder, slot, memory.offset(builder, rows.resource, field.offset))
    distance = builder.mul(rows.first, I64(slot.of.dtype.itemsize))
    for length in rest:
        distance = builder.mul(distance, length)
    return memory.offset(builder, data, distance), [rows.count, *rest] if owner.many else rest


@lower_getattr_generic(OwnRowsType)
def _read(context: Any, builder: Any, owner: OwnRowsType, value: Any, name: str) -> Any:
    (data, shape), of = _narrow(context, builder, owner, value, name), owner.of.fields[name].type.of
    return (
        memory.sequence(context, builder, of, True, data, shape)
        if shape
        else memory.read(context, builder, of, data, True)
    )


def _check_store(target: OwnRowsType, name: str, source: Any) -> None:
    slot: Any = field_of(target, name).type
    if target.many or slot.dimensions > 1:
        raise refusal(f"{target.of.name}.{name} is an array here. Write to its items, as in {name}[i] = ...")
    if not memory.can_store(slot.of, source):
        raise refusal(f"an item of {target.of.name}.{name} is {slot.of.description}, and cannot hold {source}.")


@lower_setattr_generic(OwnRowsType)
def _write(context: Any, builder: Any, call: Any, values: Any, name: str) -> None:
    owner, source = call.args
    stored = memory.to_stored(context, builder, owner.of.fields[name].type.of, source, values[1])
    memory.store_stored(builder, _narrow(context, builder, owner, values[0], name)[0], stored)
