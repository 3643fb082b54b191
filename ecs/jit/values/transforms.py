"""The fields of a `Transform`, which are arrays that also act as vectors."""

import operator
from typing import Any

from numba import types
from numba.core.typing import templates
from numba.extending import lower_cast, lower_getattr, lower_setattr

from ecs.elements.vectors import AXES, COMPONENT, Quat
from ecs.jit import internals
from ecs.jit.compiling import passes
from ecs.jit.compiling.passes import Body
from ecs.jit.native import POINTER, Typed, native, refusal
from ecs.jit.values import memory, methods
from ecs.jit.values.types import VectorArrayType, VectorType
from ecs.jit.values.vectors import IN_PLACE, vector_type


@templates.infer_getattr
class _VectorArrayAttributes(templates.AttributeTemplate):
    key = VectorArrayType

    def generic_resolve(self, owner: VectorArrayType, name: str) -> Any:
        if name in tuple(AXES[: owner.of.length]):
            if internals.type_being_stored() is not None and not owner.mutable:
                raise refusal("this Transform is read-only here. To change it, declare the parameter with Write[...].")
            return types.float32
        vector = vector_type(owner.of.cls)
        member = None if name == "dot" else methods.find(vector, name)  # An array has a `dot` of its own.
        return member and methods.type_of(vector, name, member)


def _component(index: int, axis: str) -> None:
    def place(context: Any, builder: Any, owner: Any, array: Any) -> Any:
        data = builder.bitcast(context.make_array(owner)(context, builder, array).data, POINTER)
        return memory.offset(builder, data, index * COMPONENT.dtype.itemsize)

    @lower_getattr(VectorArrayType, axis)
    def read(context: Any, builder: Any, owner: Any, array: Any) -> Any:
        return memory.load_stored(builder, COMPONENT, place(context, builder, owner, array))

    @lower_setattr(VectorArrayType, axis)
    def write(context: Any, builder: Any, call: Any, values: Any) -> None:
        memory.store_stored(builder, place(context, builder, call.args[0], values[0]), values[1])


for _each in enumerate(AXES):
    _component(*_each)


@lower_cast(VectorArrayType, VectorType)
def _copy(context: Any, builder: Any, source: Any, target: Any, array: Any) -> Any:
    return memory.to_stored(context, builder, target.of, source, array)


def as_vector(array: Any) -> Any:
    """A copy of a field of a `Transform`, as a `Vec3` or a `Quat`."""
    return array


@native(as_vector)
def _as_vector(array: Any) -> Typed:
    result = vector_type(array.of.cls)
    return result, lambda context, builder, value: context.cast(builder, value, array, result)


def _is_rotation(operand: Any) -> bool:
    return isinstance(operand, VectorArrayType) and operand.of.cls is Quat


def multiplies_rotations(body: Body, value: Any) -> bool:
    operands = map(body.type_of, (value.lhs, value.rhs))
    return value.fn in (operator.mul, operator.imul) and all(map(_is_rotation, operands))


def _repair(body: Body) -> bool:
    """Arithmetic on the fields is that of arrays, unless that leaves the function with no meaning."""
    changed = False
    operands: tuple[str, ...]
    for assignment, value in body.expressions("binop", "unary", "getattr"):
        if value.op == "binop":
            first, second = map(body.type_of, (value.lhs, value.rhs))
            turns = value.fn is operator.mul and _is_rotation(first) and isinstance(second, VectorArrayType)
            fits = not multiplies_rotations(body, value) and (turns or (body.error and value.fn in IN_PLACE))
            operands = ("lhs", "rhs") if fits else ()
        else:
            fits = value.fn is operator.neg if value.op == "unary" else value.attr == "dot"
            operands = ("value",) if fits and body.error else ()
        for operand in operands:
            if isinstance(body.type_of(array := getattr(value, operand)), VectorArrayType):
                setattr(value, operand, body.through(assignment, as_vector, array))
                changed = True
    return changed


passes.repairs.append(_repair)
