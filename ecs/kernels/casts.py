"""What a chunk function uses to turn the addresses in its frame into typed arguments."""

from typing import Any

import numpy as np
from numba import types

from ecs.elements.addresses import address_of, column_at
from ecs.elements.entity import Entity
from ecs.elements.fields import Number
from ecs.jit.kernel import helper
from ecs.jit.native import POINTER, Typed, native, refusal
from ecs.jit.primitives import copy_bytes
from ecs.jit.values import memory
from ecs.jit.values.types import ColumnType
from ecs.kernels.lookup import Index, find_anywhere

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


@helper
def stage_sparse(index: Index, handles: int, rows: int, size: int, column: np.ndarray, back: bool) -> None:
    """Copy a chunk's sparse values to a temporary column, or back from it."""
    entities = column_at(Entity, handles, rows)
    for row in range(rows):
        stored, staged = find_anywhere(index, entities[row], False), address_of(column) + size * row
        if stored > 0:
            copy_bytes(stored if back else staged, staged if back else stored, size)


def discard(result: Any) -> None:
    """A processor that returns something was most likely meant to store it."""
    if result is not None:
        raise TypeError(RETURNS_NOTHING)


@native(discard)
def _discard(result: Any) -> Typed:
    if result != types.none:
        raise refusal(RETURNS_NOTHING)
    return types.none, lambda context, builder, value: None
