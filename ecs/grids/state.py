"""The grids of one world."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ecs.elements.addresses import address_of, array_at
from ecs.execution.context import Context
from ecs.execution.hooks import Argument
from ecs.execution.parts import Part, Section
from ecs.grids.declaration import Grid, require_cell
from ecs.grids.occupancy import HEAD_BYTES, NOBODY, Occupancy
from ecs.grids.upkeep import BLOCK_COUNT, refresh_grid
from ecs.grids.views import GridView
from ecs.spaces.members import NEW_MEMBERS, Membership, is_member
from ecs.spaces.numbers import format_of
from ecs.storage.memory.blocks import Blocks
from ecs.storage.memory.pages import zeros

MOST_CELLS = 2**31 - 1

Shape = tuple[int, int, bool]  # The width, the height, and whether it wraps.


def checked_shape(name: str, size: Any, wrap: Any) -> Shape:
    sides = list(size) if isinstance(size, tuple | list | np.ndarray) and np.iterable(size) else []
    if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise ValueError(f"the size of {name} must be two whole numbers above zero, as in size=(100, 100): {size!r}")
    width, height = map(int, sides)
    if width * height > MOST_CELLS:
        raise ValueError(f"{name} cannot have over {MOST_CELLS:,} cells. For an extent like that, use a Space.")
    if not isinstance(wrap, bool | np.bool_):
        raise ValueError(f"the wrap of {name} is True or False, since its size says where it wraps: {wrap!r}")
    return width, height, bool(wrap)


class GridState:
    """One grid in one world. Its memory never shrinks, so a loop that Python has kept stays inside it."""

    def __init__(self, context: Context, cls: type[Grid]) -> None:
        self.cls, self._context = cls, context
        self._membership, self._blocks = Membership(context.storage, cls), Blocks(BLOCK_COUNT)
        self._heads = [np.zeros(0, np.int32)]
        entry = cls._entry_.of
        _, placing, *_ = entry.fields.values()
        x, y = (format_of(each.offset, each.type.dtype) for each in map(placing.type.fields.get, "xy"))
        made = Occupancy(x=x, y=y, entry_bytes=entry.dtype.itemsize, blocks=self._blocks.address)
        made.tables, made.members = address_of(context.storage.tables), address_of(self._membership.members)
        owner = made, self._blocks, self._heads  # So that a view which is kept keeps them.
        stored = array_at(address_of(made), 1, Occupancy._schema_.dtype, owner=owner)
        self.grid: Occupancy = Occupancy._schema_.item(stored.reshape(()))

    def reshape(self, shape: Shape) -> None:
        grid = self.grid
        self._heads[0] = zeros(max(shape[0] * shape[1], len(self._heads[0])), np.int32)
        grid.heads, grid.count, grid.occupied, grid.slot_count = address_of(self._heads[0]), 0, 0, 0
        grid.width, grid.height, grid.wraps = shape
        self.forget()

    def forget(self) -> None:
        """Have the next refresh rebuild it."""
        self._membership.members.known = NEW_MEMBERS

    def serve(self) -> None:
        """Do what `refresh_grid` has asked for."""
        if not self.grid.width:
            name = self.cls.__name__
            raise ValueError(f"the grid {name} has no size. Call world.add_grid({name}, size=(width, height)).")
        self._membership.match()
        self.grid.archetype_revision = self._context.storage.tables.archetype_revision

    def refresh(self) -> None:
        self.serve()
        refresh_grid(self._context.storage.tables, self._context.run, Argument(state=address_of(self.grid)))

    def view(self) -> GridView:
        return GridView(self.grid, self.cls._entry_, NOBODY)

    @property
    def nbytes(self) -> int:
        return HEAD_BYTES * len(self._heads[0]) + self._blocks.nbytes + self._membership.nbytes


class Grids(Part, saved_as="grids"):
    """Shapes are kept by the name of the class, since a snapshot is loaded before the class is met."""

    memory_use = "spaces"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.shapes: dict[str, Shape] = {}
        self._states: dict[tuple[type[Grid], bool], GridState] = {}

    def state(self, cls: type[Grid], aside: bool = False) -> GridState:
        """The one that processors are given, or with `aside` a second."""
        if (cls, aside) not in self._states:
            state = GridState(self.context, cls)
            if cls.__name__ in self.shapes:
                state.reshape(self.shapes[cls.__name__])
            self._states[cls, aside] = state
        return self._states[cls, aside]

    def add(self, cls: type[Grid], size: Any, wrap: Any) -> None:
        name = grid_class(cls).__name__
        shape = checked_shape(name, size, wrap)
        self.context.storage.require_between_steps("size a grid")
        for state in self._states.values():
            if state.cls.__name__ == name:
                state.reshape(shape)
        self.shapes[name] = shape

    def follow_processors(self, parameters: Sequence[Any]) -> None:
        """Let go of those that no processor takes, such as each earlier definition in a notebook."""
        taken = {each.cls for each in parameters}
        self._states = {key: state for key, state in self._states.items() if key[0] in taken}

    def holding(self, word: np.ndarray) -> list[type[Grid]]:
        """Those in use that this entity is in."""
        return [cls for cls, aside in self._states if not aside and is_member(self.context.storage, word, cls)]

    @property
    def nbytes(self) -> int:
        return sum(state.nbytes for state in self._states.values())

    def sections(self) -> Iterator[Section]:
        for name, (width, height, wraps) in self.shapes.items():
            yield Section(name, settings={"width": width, "height": height, "wrap": wraps})

    def load(self, section: Section) -> None:
        size = section.integer("width", 1), section.integer("height", 1)
        self.shapes[section.name] = checked_shape(section.name, size, section.flag("wrap"))


def grid_class(cls: Any) -> type[Grid]:
    if not (isinstance(cls, type) and issubclass(cls, Grid) and cls is not Grid):
        raise TypeError(f"expected a subclass of Grid, as in `class Town(ecs.Grid): at: ecs.Cell`, not {cls!r}")
    require_cell(cls)
    return cls
