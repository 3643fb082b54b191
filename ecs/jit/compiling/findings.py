"""Warnings about a user's line, in a form that can be cached with its machine code.

The hash of a function leaves out its file and its line numbers. So a finding names an instruction, not a line.
"""

import dis
import hashlib
import random
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ecs.errors import ProcessorWarning
from ecs.jit.compiling.dependency_hash import closure_values, code_objects, globals_used

HIDDEN_GENERATORS = {
    id(random.random.__self__): "the standard library's random",  # type: ignore[attr-defined]
    id(np.random.random.__self__): "np.random",  # type: ignore[attr-defined]
}


class Notice(NamedTuple):
    """A finding, placed in the user's files as they are now."""

    message: str
    filename: str
    line: int
    namespace: dict[str, Any]

    def warn(self) -> None:
        shown = self.namespace.setdefault("__warningregistry__", {})
        module = self.namespace.get("__name__", "<unknown>")
        warnings.warn_explicit(self.message, ProcessorWarning, self.filename, self.line, module, shown)


class Finding(NamedTuple):
    code: str
    offset: int
    message: str

    @staticmethod
    def at(function: FunctionType, filename: str, line: int, message: str) -> "Finding | None":
        """The line is in `function`, or in a helper that Numba has inlined into it."""
        helpers = (getattr(each, "py_func", None) for each in _values_used(function).values())
        for each in (function, *(helper for helper in helpers if isinstance(helper, FunctionType))):
            for code in code_objects(each.__code__) if each.__code__.co_filename == filename else ():
                for offset in (start for start, _, its_line in code.co_lines() if its_line == line):
                    return Finding(_identity(code), offset, message)
        return None

    def among(self, functions: Iterable[FunctionType]) -> Iterator[Notice]:
        for function in functions:
            for code in code_objects(function.__code__):
                if _identity(code) == self.code:
                    line = next(line for start, end, line in code.co_lines() if start <= self.offset < end)
                    yield Notice(self.message, code.co_filename, line or code.co_firstlineno, function.__globals__)


def _identity(code: CodeType) -> str:
    return hashlib.sha256(repr((code.co_qualname, code.co_code, code.co_names)).encode()).hexdigest()[:16]


def _values_used(function: FunctionType) -> dict[str, object]:
    values = globals_used(function)
    with suppress(NameError):  # A Python processor may be added before all that it uses is defined.
        values.update(zip(function.__code__.co_freevars, closure_values(function), strict=True))
    return values


def _generator_of(value: object) -> str | None:
    return HIDDEN_GENERATORS.get(id(getattr(value, "__self__", None))) if callable(value) else None


def unseeded_draws(function: FunctionType) -> Iterator[Notice]:
    """Each use of a generator that neither follows the world's seed nor goes into its snapshots."""
    values = _values_used(function)
    names = {name for code in code_objects(function.__code__) for name in code.co_names}
    if not any(
        each is random or each is np.random or (each is np and "random" in names) or _generator_of(each)
        for each in values.values()
    ):
        return
    for code in code_objects(function.__code__):
        value = None
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                value = values.get(instruction.argval)
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
                value = vars(value).get(instruction.argval)
            elif instruction.opname != "EXTENDED_ARG":
                value = None
            if (generator := _generator_of(value)) and instruction.positions:
                message = (
                    f"{generator} does not follow the world's seed, so this run cannot be repeated or resumed. "
                    "Take a `random: ecs.Random` parameter, and draw from that."
                )
                yield Notice(
                    message, code.co_filename, instruction.positions.lineno or code.co_firstlineno, function.__globals__
                )
