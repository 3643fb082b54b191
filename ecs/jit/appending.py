"""A compiled object whose methods append entries of whole words to a stream.

A method is a *plan*: a plain function that is given a `Given` for each argument, and returns the entries. An entry is
a list of parts. This module turns that into LLVM, which compiles far faster than the same thing written in Python.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types

from ecs.elements.fields import FieldType
from ecs.elements.schema import Schema
from ecs.jit.buffers import ItemsView
from ecs.jit.inline_calls import inline_call
from ecs.jit.native import I64, POINTER, Typed, native_method, pointer_model, refusal, unwrapped
from ecs.jit.values import memory
from ecs.jit.values.constants import ClassType
from ecs.jit.values.types import RefType, ValueType
from ecs.jit.views import ViewType

WORD = 8


@dataclass(frozen=True)
class Given:
    """One argument of a call."""

    position: int
    type: Any

    def __str__(self) -> str:
        return str(self.type)

    def fits(self, of: FieldType) -> bool:
        return memory.can_store(of, self.type)

    @property
    def is_class(self) -> bool:
        return isinstance(self.type, ClassType)

    @property
    def has_items(self) -> bool:
        return isinstance(self.type, ViewType) and issubclass(self.type.cls, ItemsView)

    @property
    def cls(self) -> Any:
        """The record class that it is, or is a value of. Otherwise None."""
        described = self.type.members[0] if self.has_items else self.type
        is_record = self.has_items or isinstance(described, RefType | ValueType | ClassType)
        return described.of.cls if is_record and isinstance(described.of, Schema) else None


@dataclass(frozen=True, eq=False)
class Computed:
    """The result of a function, which is called once, when it is first needed, with the stream and `arguments`."""

    function: Callable[..., Any]
    arguments: tuple[Given, ...] = ()


@dataclass(frozen=True, eq=False)
class Stored:
    """A value as a field's bytes, padded with zeroes. An array is a constant. A plain `int` is a part too."""

    of: FieldType
    value: Given | Computed | np.ndarray


Entry = Sequence[int | Stored]


@dataclass(frozen=True)
class AppendPlan:
    entries: Sequence["Entry | Delegated"]
    result: Computed | None = None


@dataclass(frozen=True)
class Delegated:
    """An entry that a function appends. It is called with the stream and these."""

    function: Callable[..., Any]
    arguments: tuple[int | Given | Computed, ...]


@pointer_model
class AppenderType(types.Type):
    mutable = True


def appends(
    state: Schema, claim: Callable[..., int]
) -> Callable[[Callable[..., AppendPlan]], Callable[..., AppendPlan]]:
    """Decorate the plan of a method. The object points at a `state`, and `claim(state, size)` makes room."""
    stream = RefType(state, writable=True)

    def register(plan: Callable[..., AppendPlan]) -> Callable[..., AppendPlan]:
        def typer(appender: Any, *arguments: Any) -> Typed:
            try:
                planned = plan(*(Given(i, unwrapped(each)) for i, each in enumerate(arguments)))
            except TypeError as error:
                raise refusal(str(error)) from None
            result = _typed_call(stream, planned.result)[0] if planned.result else types.none
            return result, lambda context, builder, *values: _AppendCall(context, builder, stream, claim, values).run(
                planned
            )

        declared = inspect.signature(plan)
        receiver = inspect.Parameter("appender", inspect.Parameter.POSITIONAL_ONLY)
        typer.__signature__ = declared.replace(parameters=[receiver, *declared.parameters.values()])  # type: ignore[attr-defined]
        typer.__name__ = plan.__name__
        native_method(AppenderType, plan.__name__)(typer)
        return plan

    return register


def _type_of(stream: RefType, part: int | Given | Computed) -> Any:
    if isinstance(part, Computed):
        return _typed_call(stream, part)[0]
    return part.type if isinstance(part, Given) else types.int64


def _typed_call(stream: RefType, call: Computed | Delegated) -> tuple[Any, Callable[..., Any]]:
    return inline_call(call.function, stream, *(_type_of(stream, each) for each in call.arguments))


class _AppendCall:
    def __init__(self, context: Any, builder: Any, stream: RefType, claim: Any, values: Sequence[Any]) -> None:
        self._context, self._builder, self._stream, self._claim = context, builder, stream, claim
        self._state, *self._arguments = values
        self._computed: dict[Computed, Any] = {}

    def run(self, plan: AppendPlan) -> Any:
        for entry in plan.entries:
            if isinstance(entry, Delegated):
                self._call(entry)
            else:
                self._append(entry)
        return plan.result and self._value(plan.result)

    def _call(self, call: Computed | Delegated) -> Any:
        values = map(self._value, call.arguments)
        return _typed_call(self._stream, call)[1](self._context, self._builder, self._state, *values)

    def _value(self, part: int | Given | Computed) -> Any:
        if not isinstance(part, Computed):
            return self._arguments[part.position] if isinstance(part, Given) else I64(part)
        if part not in self._computed:
            self._computed[part] = self._call(part)
        return self._computed[part]

    def _stored(self, part: int | Stored) -> Any:
        if not isinstance(part, Stored):
            return I64(part)
        if isinstance(part.value, np.ndarray):
            return memory.constant(part.of, part.value)
        source = _type_of(self._stream, part.value)
        return memory.to_stored(self._context, self._builder, part.of, source, self._value(part.value))

    def _append(self, entry: Entry) -> None:
        builder, values = self._builder, [self._stored(part) for part in entry]
        sizes = [part.of.dtype.itemsize if isinstance(part, Stored) else WORD for part in entry]
        ends = np.cumsum([-(-size // WORD) * WORD for size in sizes]).tolist()
        claim = inline_call(self._claim, self._stream, types.int64)[1]
        start = builder.inttoptr(claim(self._context, builder, self._state, I64(ends[-1])), POINTER)
        for value, size, offset, end in zip(values, sizes, [0, *ends], ends, strict=False):
            if size % WORD:  # Shared values are told apart by their words.
                memory.store_stored(builder, memory.offset(builder, start, end - WORD), I64(0))
            memory.store_stored(builder, memory.offset(builder, start, offset), value)
