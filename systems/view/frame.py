"""One moment of what a view shows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from systems.drawing.scene import Points


@dataclass(frozen=True)
class ViewFrame:
    """One moment. Its arrays have a row for each entity."""

    ids: NDArray[np.int64]
    points: Points
    """In the scene's plane."""
    values: dict[str, NDArray[Any]]
    """By the title of a colouring."""
    radii: NDArray[np.floating] | float = 0.0
    """Zero leaves the size to the picture."""
    bodies: NDArray[np.float32] | None = None
    """If they are vehicles, and so rectangles: the angle, length and width of each."""
    vehicles: "ViewFrame | None" = None
    """Those that drive among them, if they are not vehicles themselves. `take` leaves them all."""

    def take(self, rows: Any) -> "ViewFrame":
        values = {title: column[rows] for title, column in self.values.items()}
        radii = self.radii[rows] if isinstance(self.radii, np.ndarray) else self.radii
        bodies = None if self.bodies is None else self.bodies[rows]
        return ViewFrame(self.ids[rows], self.points[rows], values, radii, bodies, self.vehicles)

    def each(self, change: Callable[["ViewFrame"], "ViewFrame"]) -> "ViewFrame":
        """The same change to these and to their vehicles."""
        return replace(change(self), vehicles=self.vehicles and change(self.vehicles))

    @property
    def layers(self) -> list["ViewFrame"]:
        return [self, self.vehicles] if self.vehicles else [self]

    @property
    def reaches(self) -> NDArray[np.floating] | float:
        """How far each extends from its centre."""
        return self.radii if self.bodies is None else self.bodies[:, 1] / 2
