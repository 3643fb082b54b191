"""Finding the lines that compile, but are unlikely to do what was meant."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types
from numba.core import ir

from ecs.elements.fields import ArraySlot, BufferSlot, Number
from ecs.elements.schema import Schema
from ecs.elements.vectors import TWO_ROTATIONS
from ecs.jit.buffers import BufferType
from ecs.jit.compiling import passes
from ecs.jit.compiling.findings import Finding
from ecs.jit.compiling.passes import STORES, Body, kind_of
from ecs.jit.values.transforms import multiplies_rotations
from ecs.jit.values.types import ClassType, Described

ROUNDING = (np.floor, np.ceil, np.round, np.rint, np.trunc, np.sign)


def _integer_field(owner: Any, name: str) -> str | None:
    """Its full name, if this is a field that holds integers."""
    if not isinstance(owner, Described) or not isinstance(owner.of, Schema) or name not in owner.of.fields:
        return None
    of = owner.of.fields[name].type
    of = of.of if isinstance(of, ArraySlot | BufferSlot) else of
    of = getattr(of, "innermost", of)
    return f"{owner.of.name}.{name}" if isinstance(of, Number) and of.dtype.kind in "iu" else None


def _source(body: Body, variable: Any) -> Any:
    """What a variable was last given, looking through other names for it."""
    value, seen = variable, set()
    while isinstance(value, ir.Var) and value.name in body.definitions and value.name not in seen:
        seen.add(value.name)
        value = body.definitions[value.name].value
    return value


def _may_have_a_fraction(body: Body, variable: Any) -> bool:
    numba_type, source = body.type_of(variable), _source(body, variable)
    if not isinstance(getattr(numba_type, "dtype", numba_type), types.Float):
        return False
    if isinstance(source, ir.Const | ir.Global | ir.FreeVar):
        return bool(np.any(np.asarray(source.value) % 1))
    if kind_of(source) == "call":
        return getattr(body.type_of(source.func), "typing_key", None) not in ROUNDING
    return kind_of(source) != "binop" or source.fn is not operator.floordiv


def _stores(body: Body) -> Iterator[tuple[Any, Any, str, Any]]:
    """Each statement that may set a field, with the type of the owner, the field's name and the value."""
    for statement in body.statements():
        if isinstance(statement, ir.SetAttr):
            yield statement, body.type_of(statement.target), statement.attr, statement.value
        elif isinstance(statement, STORES) and isinstance(buffer := body.type_of(statement.target), BufferType):
            yield statement, buffer.members[0], "items", statement.value
        elif isinstance(statement, STORES) and kind_of(array := _source(body, statement.target)) == "getattr":
            yield statement, body.type_of(array.value), array.attr, statement.value
    for statement, call in body.expressions("call"):
        if isinstance(cls := body.type_of(call.func), ClassType) and isinstance(cls.of, Schema):
            for name, value in [*zip(cls.of.fields, call.args, strict=False), *call.kws]:
                yield statement, cls, name, value
        elif isinstance(buffer := getattr(cls, "this", None), BufferType):
            is_adding = getattr(_source(body, call.func), "attr", "") in ("append", "insert")
            yield from ((statement, buffer.members[0], "items", value) for value in call.args[-1:] if is_adding)


def _review(body: Body) -> None:
    found = [
        (statement, TWO_ROTATIONS)
        for statement, value in body.expressions("binop", "inplace_binop")
        if multiplies_rotations(body, value)
    ]
    for statement, owner, name, value in _stores(body):
        if (field := _integer_field(owner, name)) and _may_have_a_fraction(body, value):
            cure = "Declare the field as f32, or round the value with int(...) or round(...)."
            found.append((statement, f"{field} holds integers, so this float loses its fraction. {cure}"))
    function = body.state.func_id.func
    findings = (Finding.at(function, each.loc.filename, each.loc.line, message) for each, message in found)
    body.state.metadata[passes.FINDINGS] = tuple(filter(None, findings))


passes.reviews.append(_review)
