"""Calling kernels by address. Each is thus compiled once, and not once more in every caller."""

from functools import cache
from typing import Any

from numba import typeof, types

from ecs.jit import internals
from ecs.jit.kernel import JIT_IS_OFF
from ecs.jit.native import Typed, native
from ecs.jit.values.types import RefType

NUMBERS = {int: types.int64, bool: types.boolean, float: types.float64}

_kernels: dict[int, Any] = {}
_failures: dict[int, BaseException] = {}


@cache
def code_address(kernel: Any, *parameters: Any) -> int:
    """Compile a kernel that returns an integer, for these record classes, `int`, `float` or `bool`."""
    given = (NUMBERS.get(each) or RefType(each._schema_, True) for each in parameters)
    address = id(kernel) if JIT_IS_OFF else int(kernel.address(*given))
    _kernels[address] = kernel
    return address


def load_kernel(kernel: Any, *arguments: Any) -> None:
    """Compile it for arguments like these, without calling it."""
    if not JIT_IS_OFF and not kernel.overloads:
        kernel.compile(tuple(map(typeof, arguments)))


def guarded_call(address: int, *arguments: Any) -> tuple[int, int]:
    """Give the result of the code at `address`, and zero or else a failure for `reraise`.

    Nothing checks the arguments, so each number must have just the type that the code was compiled for.
    """
    try:
        return _kernels[int(address)](*arguments), 0
    except Exception as error:
        _failures[id(error)] = error
        return 0, id(error)


@native(guarded_call)
def _guarded_call(address: Any, *arguments: Any) -> Typed:
    pair = types.UniTuple(types.int64, 2)
    return pair, lambda context, builder, at, *values: context.make_tuple(
        builder, pair, internals.emit_guarded_call(context, builder, at, arguments, values)
    )


def reraise(failure: int) -> None:
    """Raise what `guarded_call` caught, on whatever thread. Zero raises nothing."""
    if failure:
        raise _failures.pop(int(failure))


@native(reraise)
def _reraise(failure: Any) -> Typed:
    return types.none, internals.emit_raise


def call_by_address(address: int, *arguments: Any) -> int:
    """As `guarded_call`, but an exception goes on to the caller."""
    return int(_kernels[int(address)](*arguments))


@native(call_by_address)
def _call_by_address(address: Any, *arguments: Any) -> Typed:
    def emit(context: Any, builder: Any, at: Any, *values: Any) -> Any:
        result, failure = internals.emit_guarded_call(context, builder, at, arguments, values)
        internals.emit_raise(context, builder, failure)
        return result

    return types.int64, emit
