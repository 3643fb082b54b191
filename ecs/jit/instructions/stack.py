"""Scratch memory on the stack."""

from typing import Any

from numba import types

from ecs.jit.native import I8, I64, Typed, native


def stack_memory(size: int) -> int:
    """The address of a constant number of bytes, with any contents, until the caller returns. Compiled code only."""
    raise NotImplementedError


@native(stack_memory)
def _stack_memory(size: Any) -> Typed:
    if not isinstance(size, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, _: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(I8, size=size.literal_value)
        room.align = 64
        return builder.ptrtoint(room, I64)

    return types.int64, emit
