"""The base of every kind of parameter. docs/architecture.md shows how to add one."""

import enum
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from ecs.elements.entity import Entity
from ecs.execution.context import Context
from ecs.execution.hooks import ArgumentPlan, Run
from ecs.jit.kernel import Kernel
from ecs.parameters.source import SweepSource
from ecs.parameters.visit import ChunkVisit
from ecs.storage.matching import Matcher

SAFE_WAYS = (
    "Read neighbours with a Space or Gather, total with Sum, Min or Max, output with PerRow or Deposit, "
    "or pass parallel=False."
)


class Grain(enum.Enum):
    """How often a function is called."""

    ENTITY = "entity"
    CHUNK = "chunk"
    STEP = "step"


class Declaration(Protocol):
    """What a parameter may know of its processor."""

    name: str
    python_function: Any
    grain: Grain
    order: str
    parallel: bool
    compiled: bool
    parameters: list["Parameter"]
    filter_parameters: list["Parameter"]


class Host(NamedTuple):
    """The world and the processor that a parameter is bound to."""

    context: Context
    processor: Declaration
    matcher: Matcher
    in_python: bool
    parameters: Sequence["Parameter"]  # All the bound ones.


def runs_on_threads(processor: Declaration) -> bool:
    return processor.parallel and processor.compiled and processor.grain is not Grain.STEP


class Parameter:
    """A processor holds one, which never changes. Each world takes a copy, binds it, and may keep state in it."""

    grain: ClassVar[Grain | None] = None  # That of any function which takes it.
    usual_grain: ClassVar[Grain | None] = None  # That of one whose other parameters do not settle it.
    needs_rows: ClassVar[bool] = False  # The query's matches have to be counted.
    is_direct: ClassVar[bool] = False  # It receives its class itself, which no other parameter then may.
    records_in_order: ClassVar[bool] = False  # So its function's own `prange` has to stay on one thread.
    can_be_written: ClassVar[bool] = False
    can_be_optional: ClassVar[bool] = False

    def __init__(self, name: str, cls: Any = None) -> None:
        self.name, self.cls = name, cls
        self.writable = self.optional = False

    # What it declares. A `TypeError` becomes a `CompileError`.

    @classmethod
    def read(cls, name: str, annotation: Any) -> "Parameter | None":
        """One of this kind, if that is what the annotation asks for."""
        raise NotImplementedError

    def _with(self, **changes: Any) -> Self:
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def for_writing(self) -> Self:
        if not self.can_be_written:
            raise TypeError("Write takes a fragment, a buffer, a column, a resource or a Lookup")
        return self._with(writable=True)

    def as_optional(self) -> Self:
        if not self.can_be_optional:
            raise TypeError("only an element or a resource can be optional, as T | None; for either of two, use any_of")
        return self._with(optional=True)

    def beside_columns(self) -> "Parameter":
        """What it means in a function that takes a chunk's columns."""
        return self

    def check(self, processor: Declaration) -> None:
        """Refuse a race, or a use that makes no sense."""

    @property
    def required(self) -> tuple[Any, ...]:
        """The elements that it adds to the query."""
        return ()

    @property
    def streamed(self) -> tuple[Any, ...]:
        """The elements whose columns it reads from end to end."""
        return ()

    @property
    def barrier(self) -> str | None:
        """Why its processor cannot be fused with others, as in "takes Row". Any kind with hooks has a reason."""
        return None

    @property
    def suits_a_filter(self) -> bool:
        return False

    # What it passes to compiled code.

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        """The expression to pass. `address` is a variable that holds its argument's, and `name` is one for its use."""
        raise NotImplementedError

    # What it needs in one world.

    def bind(self, host: Host) -> None:
        """Called on adding the processor, which may still be refused. So leave no trace in the world but caches."""
        self.host = host

    def fit_to(self, kernel: Kernel) -> None:
        """Called with its processor's code whenever that is new, before `argument`."""

    def argument(self) -> ArgumentPlan:
        """Asked for before the first step, and again whenever a resource has been replaced."""
        return ArgumentPlan()

    def serve(self, run: Run) -> None:
        """Do what one of its hooks asked for with `NEEDS_PYTHON`. What this raises becomes a `ProcessorError`."""
        raise NotImplementedError

    @property
    def nbytes(self) -> int:
        return 0

    # What it passes to a Python processor. Its hooks run for those too.

    def supplier(self, visit: ChunkVisit) -> Callable[[], Any]:
        """Gives the value for each call in one chunk."""
        value = self.value(visit)
        return lambda: value

    def value(self, visit: ChunkVisit) -> Any:
        """One that stays the same throughout a chunk."""
        raise NotImplementedError

    def notice(self, entity: Entity) -> None:
        """In a random order, the call that has just returned may have changed this entity."""

    def notice_all(self) -> None:
        """Likewise, it has written through the world, as with `world.set`, and so may have changed any."""
