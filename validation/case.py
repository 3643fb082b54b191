"""A case is defined once, in a module of `validation.cases`, and is both a test and a row of the report."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from systems.crowd.walking.models.registry import BUILT_IN, DEFAULT_MODEL


@dataclass(frozen=True)
class Outcome:
    passed: bool
    observed: str
    """A few words with the figures that decided it."""


Check = Callable[[str], Outcome]


@dataclass(frozen=True)
class Case:
    number: int | None
    """Among the RiMEA cases; None for a failure that users of other simulators report."""
    setup: str
    expected: str
    check: Check
    """Takes the name of a model."""
    every_model: bool

    @property
    def name(self) -> str:
        return self.check.__name__

    @property
    def models(self) -> tuple[str, ...]:
        return BUILT_IN if self.every_model else (DEFAULT_MODEL,)


_CASES: list[Case] = []


def rimea(number: int, setup: str, expected: str, every_model: bool = True) -> Callable[[Check], Check]:
    """The default model must pass it. The others' outcomes are reported."""
    return _register(number, setup, expected, every_model)


def failure(setup: str, expected: str, every_model: bool = True) -> Callable[[Check], Check]:
    """Every model must pass it."""
    return _register(None, setup, expected, every_model)


def _register(number: int | None, setup: str, expected: str, every_model: bool) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        _CASES.append(Case(number, setup, expected, check, every_model))
        return check

    return register


def all_cases() -> list[Case]:
    """The failures by module, then the RiMEA cases by number."""
    package = importlib.import_module("validation.cases")
    for module in pkgutil.iter_modules(package.__path__, "validation.cases."):
        importlib.import_module(module.name)
    return sorted(_CASES, key=lambda case: (case.number or 0, case.check.__module__))
