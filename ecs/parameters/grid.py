"""A `Grid` subclass: who is in which cell."""

from collections.abc import Callable
from typing import Any

from ecs.elements.addresses import address_of, word_of
from ecs.elements.entity import Entity
from ecs.execution.hooks import ArgumentPlan, Run, hook_code
from ecs.grids.declaration import Grid
from ecs.grids.occupancy import Occupancy
from ecs.grids.state import Grids, grid_class
from ecs.grids.upkeep import copy_field, find_occupant, follow_cell, refresh_grid
from ecs.grids.views import GridView
from ecs.parameters.annotations import is_subclass
from ecs.parameters.parameter import Declaration, Host, Parameter
from ecs.parameters.source import SweepSource, indent
from ecs.parameters.visit import Visit

PLACING = 1  # Its position in an entry, after the handle.


class GridParameter(Parameter):
    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name, grid_class(annotation)) if is_subclass(annotation, Grid) else None

    def for_writing(self) -> Any:
        raise TypeError("a Grid is not written. To move an entity on it, take Write[Cell] and change that")

    @property
    def barrier(self) -> str:
        return f"takes the grid {self.cls.__name__}"

    def _followed(self, processor: Declaration) -> list[tuple[int, int, int]]:
        """The position, offset and size in an entry of each fragment that a turn may change."""
        written = [each.cls for each in processor.parameters if each.writable and processor.order == "random"]
        fields = list(self.cls._entry_.of.fields.values())[PLACING:]
        return [
            (position, field.offset, field.type.dtype.itemsize)
            for position, field in enumerate(fields, PLACING)
            if any(each._schema_.key == field.type.key for each in written)
        ]

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        grid, occupant = sweep.record(name, Occupancy, address, writable=True), f"occupant_{name}"
        if followed := self._followed(sweep.processor):
            lines = [f"{sweep.constant(copy_field)}({grid}, {occupant}, touched, *{field})" for field in followed]
            lines += [f"{sweep.constant(follow_cell)}({grid}, {occupant})"] * (followed[0][0] == PLACING)
            sweep.on_touched += [f"{occupant} = {sweep.constant(find_occupant)}({grid}, word_of(touched))"]
            sweep.on_touched += [f"if {occupant}:", *indent(lines)]
        return f"{sweep.constant(GridView)}({grid}, {sweep.constant(self.cls._entry_)}, word_of({sweep.entity}))"

    def bind(self, host: Host) -> None:
        super().bind(host)
        self._state, self._fields = host.context.part(Grids).state(self.cls), self._followed(host.processor)
        if self._fields:
            self._state.make_live()

    def argument(self) -> ArgumentPlan:
        address = address_of(self._state.grid)
        return ArgumentPlan(address=address, state=address, before=hook_code(refresh_grid))

    def serve(self, run: Run) -> None:
        self._state.serve()

    def supplier(self, visit: Visit) -> Callable[[], Any]:
        return lambda: self._state.view(word_of(visit.entity))

    def notice(self, entity: Entity) -> None:
        grid = self._state.grid
        if self._fields and (occupant := find_occupant(grid, word_of(entity))):
            for field in self._fields:
                copy_field(grid, occupant, entity, *field)
            follow_cell(grid, occupant)
