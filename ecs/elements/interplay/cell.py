"""The built-in fragment for a place on a grid."""

from ecs.elements.fields import i32
from ecs.elements.kinds import Fragment


class Cell(Fragment):
    """A column and a row of a `Grid`, each from 0."""

    x: i32 = 0
    y: i32 = 0

    def move_to(self, cell: "Cell") -> None:
        """Take the other's `x` and `y`. Assigning to a parameter would only rename it."""
        self.x, self.y = cell.x, cell.y
