"""`PerRow[R]`: a resource's arrays, narrowed to the rows of one call so that threads cannot collide."""

import typing
from collections.abc import Callable
from typing import Any

import numpy as np

from ecs.elements.fields import ArraySlot
from ecs.elements.resource import Resource
from ecs.execution.hooks import DONE, NEEDS_PYTHON, Argument, ArgumentPlan, Run, hook_code
from ecs.jit.instructions.primitives import fill_bytes, load_i64, store_i64
from ecs.jit.kernel import entry
from ecs.jit.values.own_rows import OwnRowsType, own_rows
from ecs.parameters.annotations import Marker, marked
from ecs.parameters.parameter import Grain, Parameter
from ecs.parameters.resource import ResourceUser, resource_class
from ecs.parameters.source import SweepSource
from ecs.parameters.visit import ChunkVisit
from ecs.storage.tables import Tables

SLOT_BYTES, LENGTH_OFFSET = ArraySlot.dtype.itemsize, 8
# An array of one or two dimensions leaves these words of its slot free. The second is negative, unlike a dimension.
ROW_BYTES_OFFSET, RESERVE_OFFSET = 24, 32
SPARE_ROWS = 8


@entry
def fit_lengths(tables: Tables, run: Run, argument: Argument) -> int:
    """Resize each array within its reserve. Its state is the number of arrays."""
    rows = run.query_rows
    for number in range(argument.state):
        slot = argument.address + number * SLOT_BYTES
        length, reserve = load_i64(slot + LENGTH_OFFSET), -load_i64(slot + RESERVE_OFFSET)
        if length == rows:
            continue
        if reserve <= 0 or not reserve // 2 - SPARE_ROWS <= rows <= reserve:
            return NEEDS_PYTHON
        if rows > length:
            row_bytes = load_i64(slot + ROW_BYTES_OFFSET)
            fill_bytes(load_i64(slot) + length * row_bytes, 0, (rows - length) * row_bytes)
        store_i64(slot + LENGTH_OFFSET, rows)
    return DONE


def resize(resource: Resource, rows: int) -> None:
    """Give every array this many rows. Those that it had keep their values, and new ones are zero."""
    for name, array in list(resource._arrays.items()):
        if len(array) == rows:
            continue
        whole = resource._reserves.get(name)
        if whole is None or array.base is not whole or not len(whole) // 2 - SPARE_ROWS <= rows <= len(whole):
            shape = rows + rows // 16 + SPARE_ROWS, *array.shape[1:]
            whole = resource._reserves[name] = np.zeros(shape, array.dtype)
            whole[: min(rows, len(array))] = array[:rows]
        whole[len(array) : rows] = np.zeros((), array.dtype)
        resource._hold(name, whole[:rows])
        if whole.ndim <= 2:
            resource._data[name][3:] = whole.nbytes // len(whole), -len(whole)


class OwnRows:
    """What a Python processor receives. `rows` is one row or a slice."""

    def __init__(self, resource: Resource, rows: int | slice) -> None:
        vars(self).update(_resource=resource, _rows=rows)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._resource, name)[self._rows]

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self._resource, name)[self._rows] = value


class PerRowParameter(ResourceUser):
    usual_grain, needs_rows, is_direct = Grain.ENTITY, True, True

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        if not (inner := marked(Marker.PER_ROW, annotation)):
            return None
        resource = resource_class(typing.get_args(inner)[-1], "PerRow")
        if not all(isinstance(field.type, ArraySlot) for field in resource._schema_.fields.values()):
            raise TypeError(f"every field of {resource.__name__} must be an array, with one item a row")
        return cls(name, resource)

    @property
    def barrier(self) -> str:
        return f"takes PerRow[{self.cls.__name__}]"

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        sweep.record(name, self.cls, address, copy=True)
        kind = sweep.constant(OwnRowsType(sweep.schema(self.cls), not sweep.per_entity))
        rows = "dense, np.int64(1)" if sweep.per_entity else "frame.first_row, frame.matching_rows"
        return f"{sweep.constant(own_rows)}({kind}, {name}, {rows})"

    def argument(self) -> ArgumentPlan:
        return super().argument()._replace(state=len(self.cls._schema_.fields), before=hook_code(fit_lengths))

    def serve(self, run: Run) -> None:
        resize(self.resource, run.query_rows)

    def supplier(self, visit: ChunkVisit) -> Callable[[], Any]:
        if self.host.processor.grain is Grain.ENTITY:
            return lambda: OwnRows(self.resource, visit.dense_row)
        return lambda: OwnRows(self.resource, slice(visit.dense_row, visit.dense_row + visit.frame.matching_rows))
