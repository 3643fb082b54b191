"""Reading a function's annotations as its parameters, and what follows from all of them together."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ecs.elements.schema import annotations_of
from ecs.errors import CompileError
from ecs.parameters.kinds import read_parameter
from ecs.parameters.parameter import Grain, Parameter


def read_parameters(function: Callable[..., Any], scope: Mapping[str, Any]) -> list[Parameter]:
    annotations, parameters = annotations_of(function, scope), []
    for name, declared in inspect.signature(function).parameters.items():
        try:
            if declared.kind not in (declared.POSITIONAL_ONLY, declared.POSITIONAL_OR_KEYWORD):
                raise TypeError("a processor takes plain positional parameters")
            if name not in annotations:
                raise TypeError(
                    "it needs an annotation that says what it receives, such as Position or Write[Position]"
                )
            parameters.append(read_parameter(name, annotations[name]))
        except TypeError as error:
            raise CompileError(f"parameter {name!r} of {function.__name__}: {error}") from None
    return parameters


def settle_grain(parameters: Sequence[Parameter], is_triggered: bool) -> tuple[Grain, list[Parameter]]:
    """How often the function is called, and what its parameters then mean."""
    by_chunk = [each for each in parameters if each.grain is Grain.CHUNK]
    settled = [each.beside_columns() if by_chunk else each for each in parameters]
    by_entity = [each for each in settled if each.grain is Grain.ENTITY]
    if by_entity and by_chunk:
        raise TypeError(
            f"{by_entity[0].name!r} is for one entity and {by_chunk[0].name!r} is for a chunk. "
            "Take all of them as Column[...], or none."
        )
    usual = {each.usual_grain for each in settled}
    if by_chunk or (Grain.CHUNK in usual and not by_entity and not is_triggered):
        return Grain.CHUNK, settled
    return (Grain.ENTITY if by_entity or is_triggered or Grain.ENTITY in usual else Grain.STEP), settled


def check_access(parameters: Sequence[Parameter]) -> None:
    """Refuse what one call would see twice."""
    direct = [each for each in parameters if each.is_direct]
    for each in direct:
        if twins := [other for other in direct if other is not each and other.cls is each.cls]:
            raise TypeError(f"{each.name!r} and {twins[0].name!r} both receive {each.cls.__name__}; keep one.")


def check_filter(parameters: Sequence[Parameter]) -> None:
    for each in parameters:
        if not each.suits_a_filter:
            raise TypeError(
                f"its chunk_filter takes {each.name!r}, but can only read shared fragments, resources and Time, "
                "and read or write chunk fragments."
            )
