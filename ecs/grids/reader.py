"""What `world.grid` gives."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ecs.elements.addresses import array_at, word_of
from ecs.elements.column import Column, handles
from ecs.elements.entity import Entity
from ecs.execution.context import Context
from ecs.grids.declaration import Grid
from ecs.grids.occupancy import CELL, LINK_BYTES
from ecs.grids.state import Grids, grid_class
from ecs.grids.views import GridView

LINK = np.dtype({"names": ["cell"], "formats": [np.int32], "offsets": [CELL], "itemsize": LINK_BYTES})


def _handles_of(occupants: Iterable[Any]) -> Column[Entity]:
    return handles(np.array([word_of(each.entity) for each in occupants], np.int64))


def _counts_of(view: GridView) -> np.ndarray:
    cells = array_at(view._grid.links, view._grid.count + 1, LINK)["cell"][1:]
    return np.bincount(cells, minlength=view.width * view.height).reshape(view.height, view.width).T


class GridReader:
    """A grid, from Python. Each call sees the world as it is then. A cell is a placing fragment or a pair `(x, y)`."""

    def __init__(self, context: Context, cls: type[Grid]) -> None:
        self._cls, self._grids, self._storage = grid_class(cls), context.part(Grids), context.storage
        self._grids.state(cls).serve()

    def _ask(self, question: Callable[[GridView], Any]) -> Any:
        with self._storage.mutex:
            # A running processor must keep the grid that it was given, and versions do not tell what it has written.
            state = self._grids.state(self._cls, aside=bool(self._storage.locks))
            if self._storage.locks:
                state.forget()
            state.refresh()
            return question(state.view())

    def here(self, cell: Any) -> Column[Entity]:
        """The handles of those in a cell."""
        return self._ask(lambda view: _handles_of(view.here(cell)))

    def moore(self, cell: Any, radius: int = 1, centre: bool = False) -> Column[Entity]:
        """The handles of those in the square around a cell, and with `centre` in the cell too."""
        return self._ask(lambda view: _handles_of(view.moore(cell, radius, centre)))

    def von_neumann(self, cell: Any, radius: int = 1, centre: bool = False) -> Column[Entity]:
        """As `moore`, for the cells that are at most `radius` steps away along rows and columns."""
        return self._ask(lambda view: _handles_of(view.von_neumann(cell, radius, centre)))

    def is_empty(self, cell: Any) -> bool:
        """Whether nobody is in a cell."""
        return bool(self._ask(lambda view: view.is_empty(cell)))

    def counts(self) -> np.ndarray:
        """How many are in each cell, indexed `[x, y]`."""
        return self._ask(_counts_of)
