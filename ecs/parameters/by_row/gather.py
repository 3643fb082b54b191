"""`Gather[T]`: a copy of every matching entity's `T`."""

import typing
from typing import Any

import numpy as np

from ecs.elements.addresses import address_of, record_at
from ecs.elements.column import handles, view
from ecs.elements.entity import Entity
from ecs.elements.fields import ENTITY_FIELD, i64
from ecs.elements.kinds import Fragment
from ecs.elements.record import schema_of
from ecs.elements.resource import read_only
from ecs.elements.state import Struct
from ecs.execution.hooks import DONE, NEEDS_PYTHON, Argument, ArgumentPlan, Run, hook_code
from ecs.jit.codes import call_by_address, code_address
from ecs.jit.kernel import entry
from ecs.parameters.annotations import Marker, marked
from ecs.parameters.parameter import Declaration, Host, Parameter
from ecs.parameters.source import SweepSource
from ecs.parameters.visit import ChunkVisit
from ecs.storage.scans import Selection, transfer
from ecs.storage.tables import HANDLES, Tables

SPARE_ROWS = 1024  # An array is kept until it is this much over twice too long.


class Gathering(Struct):
    element: i64
    transfer_code: i64
    address: i64
    capacity: i64 = -1
    copied_for: i64 = -1  # The version of a Python processor's run.


@entry
def gather(tables: Tables, run: Run, argument: Argument) -> int:
    state = record_at(Gathering, argument.state)
    if not state.transfer_code:  # A Python function may keep what it is given, so it gets a new copy each time.
        return DONE if state.copied_for == run.version else NEEDS_PYTHON
    if not run.query_rows <= state.capacity <= 2 * run.query_rows + SPARE_ROWS:
        return NEEDS_PYTHON
    argument.address = state.address
    call_by_address(state.transfer_code, tables, record_at(Selection, run.listed), state.element, state.address, False)
    return DONE


class GatherParameter(Parameter):
    """Its class is None for handles."""

    needs_rows = True

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        if not (column := marked(Marker.GATHER, annotation)):
            return None
        item = typing.get_args(column)[0]
        if item is not Entity and not issubclass(schema_of(item).cls, Fragment):
            raise TypeError(f"Gather takes a Fragment, not {item.__name__}")
        return cls(name, None if item is Entity else item)

    def check(self, processor: Declaration) -> None:
        if self.cls and self.cls._objects_ and processor.compiled:
            raise TypeError(f"{self.name!r} receives Python objects, which needs compiled=False.")

    @property
    def required(self) -> tuple[Any, ...]:
        return (self.cls,) if self.cls else ()

    @property
    def barrier(self) -> str:
        return f"takes Gather[{self.cls.__name__}]" if self.cls else "takes Gather"

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        return sweep.column(name, self.cls._schema_ if self.cls else ENTITY_FIELD, address, rows="frame.query_rows")

    def bind(self, host: Host) -> None:
        super().bind(host)
        self._state = Gathering(host.context.storage.elements.number(self.cls) if self.cls else HANDLES)
        self._copy = np.empty(0, self.cls._schema_.dtype if self.cls else np.int64)

    def argument(self) -> ArgumentPlan:
        if not self.host.in_python:
            self._state.transfer_code = code_address(transfer, Tables, Selection, int, int, bool)
        return ArgumentPlan(state=address_of(self._state), before=hook_code(gather))

    def serve(self, run: Run) -> None:
        if self.host.in_python:
            self._copy = self.host.matcher.read(self.cls)
            self._state.copied_for = run.version
        else:
            self._copy = np.empty(run.query_rows + run.query_rows // 32, self._copy.dtype)
            self._state.address, self._state.capacity = address_of(self._copy), len(self._copy)

    @property
    def nbytes(self) -> int:
        return self._copy.nbytes

    def value(self, visit: ChunkVisit) -> Any:
        return view(self.cls._schema_, read_only(self._copy)) if self.cls else handles(read_only(self._copy))
