"""A `Grid` subclass: who is in which cell."""

from collections.abc import Callable
from typing import Any

from ecs.elements.addresses import address_of, word_of
from ecs.elements.entity import Entity
from ecs.elements.schema import Field
from ecs.execution.hooks import ArgumentPlan, Run, hook_code
from ecs.grids.declaration import Grid
from ecs.grids.occupancy import Occupancy, find_occupant
from ecs.grids.state import Grids, grid_class
from ecs.grids.upkeep import PLACING, find_stored, follow, follow_cell, refresh_grid
from ecs.grids.views import GridView
from ecs.jit.instructions.primitives import load_i32, load_i64, load_u8
from ecs.jit.values.markers import FieldMarker
from ecs.parameters.annotations import is_subclass
from ecs.parameters.elements import RecordParameter
from ecs.parameters.parameter import Host, Parameter
from ecs.parameters.source import SweepSource, indent
from ecs.parameters.visit import ChunkVisit

LOADS = {1: load_u8, 4: load_i32, 8: load_i64}


def _has_changed(sweep: SweepSource, name: str, address: str, size: int) -> str:
    """A test for after a turn. A value that fits a register is compared, which saves two cache misses."""
    if size not in LOADS:
        return "True"
    value = f"{sweep.constant(LOADS[size])}({address})"
    sweep.each_row.append(f"{name} = {value}")
    return f"{name} != {value}"


class GridParameter(Parameter):
    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name, grid_class(annotation)) if is_subclass(annotation, Grid) else None

    def for_writing(self) -> Any:
        raise TypeError("a Grid is not written. To move an entity on it, take Write[Cell] and change that")

    @property
    def barrier(self) -> str:
        return f"takes the grid {self.cls.__name__}"

    def _written_by(self, parameter: Parameter) -> list[tuple[int, Field]]:
        """The carried fields that a parameter may change, each with its position."""
        key = parameter.writable and parameter.cls._schema_.key
        fields = list(enumerate(self.cls._entry_.of.fields.values()))[PLACING:]
        return [(position, field) for position, field in fields if field.type.key == key]

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        grid, find = sweep.record(name, Occupancy, address, writable=True), sweep.constant(find_occupant)
        own, other = f"own_{name}", f"other_{name}"
        opening = sweep.each_row if sweep.per_entity else sweep.before
        opening.append(f"{own} = {find}({grid}, word_of({sweep.entity}))")

        def following(occupant: str, position: int, field: Field, stored: str) -> list[str]:
            copying = f"{sweep.constant(follow)}({grid}, {occupant}, {field.offset}, {field.type.dtype.itemsize}, at)"
            moving = f"{sweep.constant(follow_cell)}({grid}, {occupant}, {sweep.marker(field.type)}, at)"
            return [f"at = {stored}", copying, *[moving] * (position == PLACING)]

        anywhere = []
        for number, each in enumerate(sweep.processor.parameters if sweep.processor.order == "random" else ()):
            for position, field in self._written_by(each):
                if type(each) is RecordParameter and not each.is_found_by_handle:
                    stored = f"p{number} + {field.type.dtype.itemsize} * i"
                    was, size = f"was{position}_{name}", field.type.dtype.itemsize
                    # An optional one may have no column to read, and then its entity is no occupant.
                    changed = "True" if each.optional else _has_changed(sweep, was, stored, size)
                    sweep.after += [f"if {own} and {changed}:", *indent(following(own, position, field, stored))]
                else:
                    stored = f"{sweep.constant(find_stored)}({grid}, touched, {position})"
                    anywhere += following(other, position, field, stored)
        if anywhere:
            sweep.on_touched += [f"{other} = {find}({grid}, word_of(touched))", f"if {other}:", *indent(anywhere)]
        return f"{sweep.constant(GridView)}({grid}, {sweep.constant(self.cls._entry_)}, {own})"

    def bind(self, host: Host) -> None:
        super().bind(host)
        self._state = host.context.part(Grids).state(self.cls)

    def argument(self) -> ArgumentPlan:
        address = address_of(self._state.grid)
        return ArgumentPlan(address=address, state=address, before=hook_code(refresh_grid))

    def serve(self, run: Run) -> None:
        self._state.serve()

    def supplier(self, visit: ChunkVisit) -> Callable[[], Any]:
        return lambda: self._state.view().of(visit.entity)

    def notice(self, entity: Entity) -> None:
        grid = self._state.grid
        occupant = find_occupant(grid, word_of(entity))
        for parameter in self.host.processor.parameters if occupant else ():
            for position, field in self._written_by(parameter):
                stored = find_stored(grid, entity, position)
                follow(grid, occupant, field.offset, field.type.dtype.itemsize, stored)
                if position == PLACING:
                    follow_cell(grid, occupant, FieldMarker(field.type), stored)

    def notice_all(self) -> None:
        self._state.refresh()
        self._state.forget()  # Later turns write under a version that it has now seen.
