"""Giving Python functions and methods a meaning in compiled code, as hand-written LLVM.

A *typer* takes the Numba types of a call's arguments. It returns the result's type and an emitter,
`emit(context, builder, *values)`, or None if it does not apply. This compiles far faster than `@overload`.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import typeof, types
from numba.core.errors import TypingError
from numba.core.typing import signature, templates
from numba.extending import lower_builtin, models, register_model

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
POINTER = I8.as_pointer()
REFUSAL = "jostle refuses: "

Typed = tuple[Any, Callable[..., Any]] | None
Typer = Callable[..., Typed]


def refusal(message: str) -> Exception:
    """An error for the user. The prefix lets `diagnostics` find it inside Numba's report."""
    return TypingError(REFUSAL + message)


def unwrapped(numba_type: Any) -> Any:
    return numba_type.type if isinstance(numba_type, types.Optional) else numba_type


def pointer_model(cls: type) -> Any:
    """Class decorator: values of this Numba type are bare pointers."""
    register_model(cls)(models.OpaqueModel)
    return cls


def call_signature(
    typer: Typer, arguments: Sequence[Any], keywords: dict[str, Any], receiver: Any = None, unwraps: bool = True
) -> Any:
    """Type a call by the typer's own Python signature, so that keywords and defaults work."""
    leading = () if receiver is None else (receiver,)
    declared = inspect.signature(typer)
    try:
        bound = declared.bind(*leading, *(map(unwrapped, arguments) if unwraps else arguments), **keywords)
    except TypeError as error:
        raise refusal(f"{typer.__name__.strip('_')}(): {error}") from None
    bound.apply_defaults()
    given = [each if isinstance(each, types.Type) else typeof(each) for each in bound.args]
    if (typed := typer(*given)) is None:
        return None
    result = signature(typed[0], *given[len(leading) :], recvr=receiver)
    parameters = list(declared.parameters.values())[len(leading) :]
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        return result
    return result.replace(pysig=declared.replace(parameters=parameters))


def lower(key: object, typer: Typer, *argument_classes: Any) -> None:
    def implementation(context: Any, builder: Any, call: Any, values: Sequence[Any]) -> Any:
        typed = typer(*call.args)
        assert typed is not None
        result = typed[1](context, builder, *values)
        return context.get_dummy_value() if result is None else result

    lower_builtin(key, *(argument_classes or [types.VarArg(types.Any)]))(implementation)


def native(function: Any, *argument_classes: Any, unwraps: bool = True) -> Callable[[Typer], Typer]:
    """Decorate the typer of `function`. For a built-in or an operator, name the classes of type that it takes.

    An optional argument is taken as its value, and raises if it is None, unless `unwraps` is false.
    """
    return native_for(function, [argument_classes], unwraps)


def native_for(function: Any, choices: Sequence[Sequence[Any]], unwraps: bool = True) -> Callable[[Typer], Typer]:
    """The same, for an operator that takes any of several lists of classes."""

    def register(typer: Typer) -> Typer:
        def generic(self: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
            if not any(not classes or _are_instances(arguments, classes) for classes in choices):
                return None
            return call_signature(typer, arguments, keywords, unwraps=unwraps)

        members = {"key": staticmethod(function), "generic": generic, "prefer_literal": True}
        members["metadata"] = {"target": "cpu"}  # Asked before Numba's own, some of which crash on a strange type.
        template = type(typer.__name__, (templates.AbstractTemplate,), members)
        templates.infer_global(function, types.Function(template))
        for classes in choices:
            lower(function, typer, *classes)
        return typer

    return register


def _are_instances(arguments: Sequence[Any], classes: Sequence[Any]) -> bool:
    return len(arguments) == len(classes) and all(
        cls is types.Any or isinstance(unwrapped(argument), cls)
        for argument, cls in zip(arguments, classes, strict=True)
    )


def native_method(owner: type, name: str) -> Callable[[Typer], Typer]:
    """Decorate the typer of a method of the Numba type `owner`. Its first parameter is the receiver."""

    def register(typer: Typer) -> Typer:
        key = (owner, name)

        def generic(self: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
            return call_signature(typer, arguments, keywords, self.this)

        call = type(name, (templates.AbstractTemplate,), {"key": key, "generic": generic, "prefer_literal": True})
        members = {"key": owner, f"resolve_{name}": lambda self, receiver: types.BoundFunction(call, receiver)}
        templates.infer_getattr(type(name, (templates.AttributeTemplate,), members))
        lower(key, typer)
        return typer

    return register


def as_i64(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    return context.cast(builder, value, numba_type, types.int64)


def as_pointer(context: Any, builder: Any, numba_type: Any, address: Any) -> Any:
    return builder.inttoptr(as_i64(context, builder, numba_type, address), POINTER)
