"""Calling the engine's plain Python functions from compiled code, for whatever types they are given."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
from numba import types

from ecs.jit import internals
from ecs.jit.compiling.copies import Mode, copy_helper
from ecs.jit.native import Typed, Typer, native, refusal
from ecs.jit.values.markers import field_type_of_numba_type, field_type_of_value

F = TypeVar("F", bound=Callable[..., Any])


@cache
def _dispatcher(function: Callable[..., Any]) -> Any:
    return numba.njit(error_model="numpy", forceinline=True)(function)


def _general(numba_type: Any) -> Any:
    """A constant number is compiled for as any other. A constant string may be a name, and stays as it is."""
    return numba_type if isinstance(numba_type, types.StringLiteral) else types.unliteral(numba_type)


def inline_call(function: Callable[..., Any], *given: Any) -> tuple[Any, Callable[..., Any]]:
    """What a typer gives for a call of `function` with arguments of these Numba types."""
    helper, wanted = copy_helper(_dispatcher(function), Mode()), tuple(map(_general, given))
    helper.compile(wanted)

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        arguments = [context.cast(builder, *each) for each in zip(values, given, wanted, strict=True)]
        return internals.emit_helper_call(context, builder, helper, wanted, arguments)

    return helper.overloads[wanted].signature.return_type, emit


def declared_as(function: Callable[..., Any], typer: Typer) -> Typer:
    """Give a typer the name, keywords and defaults of `function`."""
    typer.__name__ = function.__name__
    typer.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return typer


def specialised(choose: F) -> F:
    """A function whose code depends on the types of its arguments.

    `choose` is given, for each argument, the `FieldType` that would store it, or None. It returns the plain function
    to call with the arguments themselves, or raises a `TypeError` for the user.
    """
    chosen: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def function_for(described: list[Any]) -> Callable[..., Any]:
        key = tuple(each and each.signature for each in described)
        if key not in chosen:
            chosen[key] = choose(*described)
        return chosen[key]

    @wraps(choose)
    def in_python(*values: Any) -> Any:
        return function_for([field_type_of_value(each) for each in values])(*values)

    def typer(*given: Any) -> Typed:
        try:
            function = function_for([field_type_of_numba_type(each) for each in given])
        except TypeError as error:
            raise refusal(str(error)) from None
        return inline_call(function, *given)

    native(in_python)(declared_as(choose, typer))
    return cast(F, in_python)
