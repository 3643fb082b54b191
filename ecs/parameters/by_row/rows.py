"""Which entities a call is for: `Entity`, `Column[Entity]`, `Row` and `Mask`."""

from collections.abc import Callable
from typing import Any

from ecs.elements.column import Column
from ecs.elements.entity import Entity
from ecs.elements.resource import read_only
from ecs.jit.casts import MASK
from ecs.parameters.annotations import Marker, argument_of, marked
from ecs.parameters.parameter import Grain, Parameter
from ecs.parameters.source import SweepSource
from ecs.parameters.visit import ChunkVisit


class EntityParameter(Parameter):
    grain = Grain.ENTITY

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name) if annotation is Entity else None

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        return sweep.entity

    def supplier(self, visit: ChunkVisit) -> Callable[[], Any]:
        return lambda: visit.entity


class HandlesParameter(Parameter):
    grain = Grain.CHUNK

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name) if argument_of(Column, annotation) is Entity else None

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        return "handles"

    def value(self, visit: ChunkVisit) -> Any:
        return visit.chunk.handles()


class RowParameter(Parameter):
    usual_grain, needs_rows = Grain.ENTITY, True

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name) if marked(Marker.ROW, annotation) else None

    @property
    def barrier(self) -> str:
        return "takes Row"

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        return "dense" if sweep.per_entity else "frame.first_row"

    def supplier(self, visit: ChunkVisit) -> Callable[[], Any]:
        return lambda: visit.dense_row


class MaskParameter(Parameter):
    grain = Grain.CHUNK

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name) if marked(Marker.MASK, annotation) else None

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        return sweep.assign(name, f"cast({sweep.constant(MASK)}, frame.chosen, rows)")

    def value(self, visit: ChunkVisit) -> Any:
        return read_only(visit.mask(visit.frame.chosen))
