"""Floors and stairs side by side, to one scale."""

import math

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from systems.drawing.figures import LITERAL, WALL, draw_plan, label
from systems.results.level_shapes import LevelShapes

# The sheet is about this much wider than high, where the levels allow.
_SHAPE = 1.5


class SideBySide:
    """Some levels, in rows. One alone keeps its own coordinates."""

    def __init__(self, levels: list[LevelShapes]) -> None:
        self.levels = levels
        bounds = np.array([level.walkable.bounds for level in levels])
        corners = _in_rows(bounds[:, 2:] - bounds[:, :2]) if len(levels) > 1 else bounds[:, :2]
        self._shifts = dict(zip(levels, corners - bounds[:, :2], strict=True))
        parts = [shapely.get_parts(self.shape(level, level.walkable)) for level in levels]
        self.walkable = shapely.MultiPolygon(list(np.concatenate(parts)))
        left, bottom, right, top = self.walkable.bounds
        self.span = max(right - left, top - bottom)
        self._pad = self.span * (0.05 if len(levels) > 1 else 0.025)
        self.aspect = (top - bottom + 2 * self._pad) / (right - left + 0.05 * self.span)

    def points(self, level: LevelShapes, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """From a level's own coordinates to the sheet's."""
        return points + self._shifts[level]

    def shape(self, level: LevelShapes, shape: BaseGeometry) -> BaseGeometry:
        return shapely.transform(shape, lambda points: self.points(level, points))

    def draw(self, axes: Axes, among_roads: bool = False) -> PathPatch:
        floor = draw_plan(axes, self.walkable, among_roads)
        if len(self.levels) == 1:
            return floor
        _, bottom, right, top = self.walkable.bounds
        axes.set(xticks=[], yticks=[], xlabel="", ylabel="", ylim=(bottom - self._pad, top + self._pad))
        for level in self.levels:
            left, _, _, top = self.shape(level, level.walkable).bounds
            name = label(level.name, 14 if level.is_stair else 28)
            name += " (stair)" if level.is_stair and "stair" not in name.lower() else ""
            style = {"fontsize": 8 if level.is_stair else 10, "color": WALL, "in_layout": False, **LITERAL}
            axes.annotate(name, (left, top), (0, 3), textcoords="offset points", va="bottom", **style)
        metres, y = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, self.span)[1], bottom - 0.55 * self._pad
        axes.plot([right - metres, right], [y, y], color=WALL, linewidth=2, solid_capstyle="butt")
        axes.annotate(f"{metres:g} m ", (right - metres, y), ha="right", va="center", fontsize=8, color=WALL)
        return floor


def _in_rows(sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The lower left corner of each box, in reading order, with gaps that have room for a name."""
    rough = max(sizes[:, 0].max(), math.sqrt(_SHAPE * sizes.prod(axis=1).sum()))
    gap = 0.07 * rough
    slots = np.column_stack([np.maximum(sizes[:, 0], 0.13 * rough), sizes[:, 1]]) + gap

    def arranged(width: float) -> NDArray[np.float64]:
        corners, x, top, tallest = [], 0.0, 0.0, 0.0
        for (across, down), (_, height) in zip(slots, sizes, strict=True):
            if x and x + across > width:
                x, top, tallest = 0.0, top - tallest, 0.0
            corners.append((x, top - height))
            x, tallest = x + across, max(tallest, down)
        return np.array(corners)

    def scale(corners: NDArray[np.float64]) -> float:
        return max((corners[:, 0] + slots[:, 0]).max(), _SHAPE * (gap - corners[:, 1].min()))

    return min((arranged(width) for width in np.linspace(1, 3, 21) * (rough + gap)), key=scale)
