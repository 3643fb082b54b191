"""The methods, properties and class constants of records and vectors, compiled from their Python."""

from collections.abc import Sequence
from functools import cache
from types import FunctionType
from typing import Any

from numba import typeof, types
from numba.core import ir
from numba.core.typing import templates
from numba.extending import is_jitted, lower_builtin

from ecs.elements.schema import Schema, member_of
from ecs.elements.vectors import VectorField
from ecs.jit import internals
from ecs.jit.compiling import passes
from ecs.jit.compiling.copies import copy_method
from ecs.jit.compiling.passes import Body
from ecs.jit.native import refusal
from ecs.jit.values.types import ClassType, RefType, ValueType


def find(owner: Any, name: str) -> Any:
    """What the class of a Numba type defines under this name, other than a field, or None."""
    of = owner.of
    return member_of(of.cls, name) if isinstance(of, Schema | VectorField) else None


def type_of(owner: Any, name: str, member: Any) -> Any:
    """The type of `owner.name`."""
    if isinstance(member, staticmethod):
        return types.Dispatcher(_compiled(member.__func__))
    if isinstance(member, classmethod):
        return types.BoundFunction(_template(_compiled(member.__func__)), typeof(owner.of.cls))
    if isinstance(member, FunctionType) or is_jitted(member):
        helper = _compiled(member)
        return (
            types.Dispatcher(helper) if isinstance(owner, ClassType) else types.BoundFunction(_template(helper), owner)
        )
    if isinstance(member, property) and not isinstance(owner, ClassType):
        return internals.type_call(_compiled(member.fget), (owner,), {}).return_type
    try:
        return typeof(member, internals.AS_CONSTANT)
    except ValueError:
        raise refusal(
            f"{owner.of.name}.{name} is a {type(member).__name__}, which compiled code cannot read."
        ) from None


def read(context: Any, builder: Any, owner: Any, value: Any, name: str) -> Any:
    """The value of a member that is not a bound method. Numba deals with those."""
    member = find(owner, name)
    if isinstance(member, property):
        return internals.emit_helper_call(context, builder, _compiled(member.fget), (owner,), (value,))
    numba_type = type_of(owner, name, member)
    if isinstance(numba_type, types.Dispatcher):
        return context.get_dummy_value()
    return context.get_constant_generic(builder, numba_type, member)


def check_store(owner: Any, name: str, source: Any) -> None:
    member = find(owner, name)
    if not isinstance(member, property) or member.fset is None:
        raise refusal(f"{owner.of.name}.{name} is neither a field nor a property with a setter, so it cannot be set.")
    internals.type_call(_compiled(member.fset), (owner, source), {})


def write(context: Any, builder: Any, call: Any, values: Sequence[Any], name: str) -> None:
    internals.emit_helper_call(context, builder, _compiled(find(call.args[0], name).fset), call.args, values)


def _compiled(function: Any) -> Any:
    return copy_method(function, internals.caller_mode())


@cache
def _template(helper: Any) -> type:
    """How Numba types and emits a call to `helper` as a method."""
    key = f"jostle.method.{helper.py_func.__qualname__}"

    def generic(self: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return internals.type_call(helper, (self.this, *arguments), keywords).as_method()

    @lower_builtin(key, types.VarArg(types.Any))
    def emit(context: Any, builder: Any, call: Any, values: Sequence[Any]) -> Any:
        return internals.emit_helper_call(context, builder, helper, call.args, values)

    return type(helper.py_func.__name__, (templates.AbstractTemplate,), {"key": key, "generic": generic})


def _repair(body: Body) -> bool:
    """An operator that a record defines becomes a call to its method."""
    changed = False
    for assignment, value in body.expressions("binop", "inplace_binop", "unary") if body.error else ():
        plain = (value.immutable_fn if value.op == "inplace_binop" else value.fn).__name__
        operands = [value.value] if value.op == "unary" else [value.lhs, value.rhs]
        for name, (receiver, *others) in (
            (value.fn.__name__, operands),
            (plain, operands),
            (f"r{plain}", operands[::-1]),
        ):
            if isinstance(owner := body.type_of(receiver), RefType | ValueType) and find(owner, f"__{name}__"):
                method = body.compute(assignment, ir.Expr.getattr(receiver, f"__{name}__", value.loc))
                assignment.value, changed = ir.Expr.call(method, others, (), value.loc), True
                break
    return changed


passes.repairs.append(_repair)
