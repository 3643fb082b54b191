"""What a world keeps for a feature beyond its entities, such as the settings of spaces or messages on their way.

A part describes its state once, as sections. Snapshots, digests and clones are all made from those.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from ecs.elements.fields import ENTITY_FIELD, FieldType
from ecs.elements.record import Record
from ecs.execution.hooks import StepHook

LARGEST_COUNTER = 2**62  # So that it can go on rising in an i64.


@dataclass(frozen=True)
class Table:
    """Values of one field type, one a row. `values` may be a view of live memory, and need not be contiguous."""

    of: FieldType
    values: np.ndarray


@dataclass
class Section:
    """One piece of a part's state, such as one space, one listener's messages of one type, or one history.

    `cls` is a record class that `load` needs, and that `elements=` must therefore list. Settings are None, bools,
    finite numbers, text, and lists of those. A file can hold anything, so `load` reads a section only through the
    methods here, which raise `ValueError`.
    """

    name: str
    cls: type[Record] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)

    def require(self, holds: Any, problem: str) -> None:
        if not holds:
            raise ValueError(problem)

    def record_class(self, *kinds: type[Record]) -> Any:
        """`cls`, which must be a subclass of one of these."""
        self.require(self.cls and issubclass(self.cls, kinds), f"is not of a {' or '.join(k.__name__ for k in kinds)}")
        return self.cls

    def has(self, name: str) -> bool:
        """Whether the setting is there and is not None."""
        return self.settings.get(name) is not None

    def _setting(self, name: str, wanted: str, *types: type) -> Any:
        self.require(type(self.settings.get(name)) in types, f"has no {name!r} that is {wanted}")
        return self.settings[name]

    def flag(self, name: str) -> bool:
        return self._setting(name, "true or false", bool)

    def text(self, name: str) -> str:
        return self._setting(name, "text", str)

    def integer(self, name: str, least: int = 0, most: int = LARGEST_COUNTER) -> int:
        value = self._setting(name, "a whole number", int)
        self.require(least <= value <= most, f"has a {name!r} that is not from {least:,} to {most:,}")
        return value

    def number(self, name: str) -> float:
        """A finite number."""
        return self._finite(name, self.settings.get(name))

    def numbers(self, name: str) -> tuple[float, ...]:
        """A list of finite numbers. Those that were saved as whole numbers still are."""
        return tuple(self._finite(name, each) for each in self._setting(name, "a list", list, tuple))

    def _finite(self, name: str, value: Any) -> float:
        is_finite = abs(value) < 2**63 if type(value) is int else isinstance(value, float) and math.isfinite(value)
        self.require(is_finite, f"has a {name!r} that is not made of finite numbers")
        return value

    def table(self, name: str, of: FieldType, count: int | None = None) -> np.ndarray:
        """A contiguous copy of a table of this type, for the caller to keep. Its names and enum members are known."""
        values = self._values(name, of)
        self.require(count in (None, len(values)), f"does not have {count or 0:,} rows of {name!r}")
        return np.array(values, order="C")

    def _values(self, name: str, of: FieldType) -> np.ndarray:
        return self.tables[name].values

    def handles(self, name: str, count: int | None = None) -> np.ndarray:
        """A table of handles, each of which is null or has been alive in this world."""
        return self.table(name, ENTITY_FIELD, count)


class Part:
    """A world makes each of its parts on first use, with `context.part(Cls)`.

    A part with state to keep has a class keyword, as in `class Mail(Part, saved_as="messages")`. That name is in
    files, so it never changes. Its module must be imported by `import ecs`. A part without one is only a cache.
    """

    by_saved_name: ClassVar[dict[str, type["Part"]]] = {}
    saved_as: ClassVar[str | None] = None
    is_digested: ClassVar[bool] = True
    memory_use: ClassVar[str] = "tables"  # The field of `Memory` that `nbytes` is added to.

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        cls.saved_as = saved_as
        if saved_as:
            Part.by_saved_name[saved_as] = cls

    def __init__(self, context: Any) -> None:
        self.context = context

    @property
    def nbytes(self) -> int:
        return 0

    def follow_processors(self, parameters: Sequence[Any]) -> None:
        """The world's processors have changed, and these are all their bound parameters."""

    def hooks(self) -> Iterable[StepHook]:
        """Its work in each step. This is asked again, before a call of `step`, whenever `Epoch.now` has risen."""
        return ()

    def sections(self) -> Iterable[Section]:
        """All its state, in any order, with no two sections of one name and class. This changes nothing observable.

        Equal states give equal sections on any number of threads, and a part that holds nothing gives none.
        """
        return ()

    def load(self, section: Section) -> None:
        """Take one section back. The world has its entities, resources and clock, and no processors yet."""
        raise NotImplementedError

    def copy_from(self, other: Self) -> None:
        """Become a clone's copy of `other`, without compiling anything."""
        for section in other.sections():
            self.load(section)
