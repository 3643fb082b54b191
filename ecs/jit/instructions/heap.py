"""Giving back memory, and moving bytes within it. Each means the same in Python, for when the JIT is off."""

import ctypes
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ecs.jit.instructions.primitives import free
from ecs.jit.native import POINTER, Typed, as_i64, as_pointer, native


def deallocate(address: int) -> None:
    """Give back what `reallocate` gave."""
    free(int(address))


@native(deallocate)
def _deallocate(address: Any) -> Typed:
    def emit(context: Any, builder: Any, at: Any) -> None:
        declared = ir.FunctionType(ir.VoidType(), [POINTER])
        function = cgutils.get_or_insert_function(builder.module, declared, "PyMem_RawFree")
        builder.call(function, [as_pointer(context, builder, address, at)])

    return types.none, emit


def move_bytes(target: int, source: int, count: int) -> None:
    """The two ranges may overlap."""
    ctypes.memmove(int(target), int(source), int(count))


@native(move_bytes)
def _move_bytes(target: Any, source: Any, count: Any) -> Typed:
    def emit(context: Any, builder: Any, to: Any, start: Any, size: Any) -> None:
        to, start = as_pointer(context, builder, target, to), as_pointer(context, builder, source, start)
        cgutils.raw_memmove(builder, to, start, as_i64(context, builder, count, size), 1)

    return types.none, emit
