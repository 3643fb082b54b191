"""What a chunk function uses to turn the addresses in its frame into typed arguments."""

from typing import Any

from numba import types

from ecs.elements.fields import Number
from ecs.jit.native import POINTER, Typed, native, refusal
from ecs.jit.values import memory
from ecs.jit.values.types import ColumnType, RefType

MASK = types.Array(types.boolean, 1, "C", readonly=True)
RETURNS_NOTHING = "it returns a value, which nothing would use. Assign to the fields of a Write[...] parameter."


def cast(kind: Any, address: int, rows: int = 0) -> Any:
    """A value of the Numba type `kind`: a pointer, a column or a mask. Compiled code only."""
    raise NotImplementedError


@native(cast)
def _cast(kind: Any, address: Any, rows: Any = 0) -> Typed:
    wanted = kind.instance_type

    def emit(context: Any, builder: Any, _: Any, at: Any, count: Any) -> Any:
        pointer = builder.inttoptr(at, POINTER)
        if isinstance(wanted, ColumnType):
            return memory.sequence(context, builder, wanted.of, wanted.writable, pointer, [count])
        if isinstance(wanted, types.Array):
            return memory.sequence(context, builder, Number(bool), False, pointer, [count])
        return pointer

    return wanted, emit


def on_stack(value: Any) -> Any:
    """A constructed record, where it can be changed until the calling function returns."""
    return value


@native(on_stack)
def _on_stack(value: Any) -> Typed:
    return RefType(value.of, True), lambda context, builder, stored: memory.on_stack(builder, stored)


def discard(result: Any) -> None:
    """A processor that returns something was most likely meant to store it."""
    if result is not None:
        raise TypeError(RETURNS_NOTHING)


@native(discard)
def _discard(result: Any) -> Typed:
    if result != types.none:
        raise refusal(RETURNS_NOTHING)
    return types.none, lambda context, builder, value: None
