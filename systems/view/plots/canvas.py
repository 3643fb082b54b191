"""Scenes, entities and legends as Matplotlib's artists."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import Collection, EllipseCollection, LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize, to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from systems.drawing import figures
from systems.drawing.plan import draw_scene, draw_signals
from systems.drawing.scene import Bounds, Points, Scene, inside, shifted
from systems.geometry.shapes import corners
from systems.view.colours import MISSING, PLAIN, Colouring, ramp
from systems.view.frame import ViewFrame
from systems.view.packing import count_in_cells, density_title

_MOST_CELLS = 16_000_000
_CELLS_ACROSS = 150


class Canvas:
    """Axes that show one floor in its own coordinates, or everything."""

    def __init__(self, axes: Axes, scene: Scene, floor: str | None, plural: str) -> None:
        self._plural = plural
        self._floor = None if floor is None else scene.floor(floor)
        scene = scene if floor is None else scene.only(floor)
        self.axes, self._scene, self._bounds, self._origin = axes, scene, scene.bounds, scene.origin
        self._ground = draw_scene(axes, scene)

    def own(self, frame: ViewFrame) -> ViewFrame:
        """Those who are on the floor that is shown."""
        return frame.take(inside(frame.points, self._floor.bounds)) if self._floor else frame

    def _pixels_a_unit(self) -> float:
        self.axes.apply_aspect()
        return float(self.axes.bbox.width / np.ptp(self.axes.get_xlim()))

    def points(self, frame: ViewFrame, colouring: Colouring | None) -> Collection:
        """Discs or rectangles of their true size, but never too small to see."""
        pixels, box = self._pixels_a_unit(), self.axes.bbox
        if frame.bodies is not None:
            angles, lengths, widths = frame.bodies.T
            sizes = np.maximum(lengths, 3.3 / pixels), np.maximum(widths, 2.2 / pixels)
            bodies = PolyCollection(corners(frame.points + self._origin, angles, *sizes), lw=0, zorder=1.9)  # type: ignore[arg-type]
            bodies.set(facecolor=colours_of(frame, colouring), in_layout=False)
            return self.axes.add_collection(bodies, autolim=False)
        dot = float(np.clip(0.35 * math.sqrt(box.width * box.height / max(len(frame.ids), 1)), 1.5, 8))
        across = np.maximum(2 * np.asarray(frame.radii), (2 if np.any(frame.radii) else dot) / pixels)
        discs = EllipseCollection(across, across, 0, units="xy", linewidths=0, zorder=2, in_layout=False)
        discs.set(offsets=frame.points + self._origin, offset_transform=self.axes.transData)
        discs.set_facecolor(colours_of(frame, colouring))
        return self.axes.add_collection(discs, autolim=False)

    def signals(self, time: float) -> list[Collection]:
        return [draw_signals(self.axes, self._scene, time)] if self._scene.signals else []

    def paths(self, lines: list[Points], colours: Any) -> None:
        alpha = float(np.clip(12 / math.sqrt(max(len(lines), 1)), 0.25, 0.9))
        placed = [line + self._origin for line in lines]
        paths = LineCollection(placed, colors=colours, linewidths=0.7, alpha=alpha, zorder=2)
        self.axes.add_collection(paths, autolim=False)

    def grid(self, cell: float | None) -> tuple[Bounds, int, int]:
        """Square cells over all that is shown: their bounds, columns and rows."""
        left, bottom, right, top = self._bounds
        if cell is None:  # On a plan, a cell must be large enough to hold several people.
            cell = max(max(right - left, top - bottom) / _CELLS_ACROSS, 1.0 if self._scene.unit else 0.0)
        if not 0 < cell < math.inf or (right - left) * (top - bottom) / cell / cell > _MOST_CELLS:
            raise ValueError(f"cell must be more than 0, and make at most {_MOST_CELLS:,} cells; not {cell}")
        columns, rows = (math.floor(length / cell) + 1 for length in (right - left, top - bottom))
        return (left, bottom, left + columns * cell, bottom + rows * cell), columns, rows

    def density(self, density: NDArray[np.floating], bounds: Bounds, densest: float | None = None) -> AxesImage:
        left, bottom, right, top = shifted(bounds, self._origin)
        colours = ListedColormap(ramp("density")[:MISSING])
        image = AxesImage(self.axes, cmap=colours, origin="lower", extent=(left, right, bottom, top), zorder=1)
        image.set(data=np.ma.masked_equal(density, 0), clim=(0, densest or density.max() or 1), in_layout=False)
        self.axes.add_image(image)
        if self._ground is not None:
            image.set_clip_path(self._ground, self.axes.transData)
        return image

    def explain_density(self, image: AxesImage) -> None:
        figures.colour_bar(self.axes, image, density_title(self._scene.unit, self._plural))

    def explain(self, colouring: Colouring | None, of_vehicles: Sequence[Colouring] = ()) -> None:
        """With both, that of the vehicles has the lower half of the margin."""
        if of_vehicles:
            self._explain(of_vehicles[0], (0, 0.45) if colouring else (0, 1))
        if colouring:
            self._explain(colouring, (0.55, 0.45) if of_vehicles else (0, 1))

    def _explain(self, colouring: Colouring, span: tuple[float, float]) -> None:
        legend = colouring.legend()
        if "range" in legend:
            scale = ScalarMappable(Normalize(*legend["range"]), ListedColormap(legend["palette"][:MISSING]))
            figures.colour_bar(self.axes, scale, legend["title"], span=span)
        elif legend["key"]:
            dots = [Line2D([], [], linestyle="", marker="o", color=colour) for _, colour in legend["key"]]
            place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "handletextpad": 0.1}
            figures.legend(self.axes, dots, [name for name, _ in legend["key"]], title=legend["title"], **place)


def density_of(points: Points, bounds: Bounds, columns: int, rows: int) -> NDArray[np.floating]:
    left, bottom, right, top = bounds
    return count_in_cells(points, bounds, columns, rows) * (columns * rows / (right - left) / (top - bottom))


def colours_of(frame: ViewFrame, colouring: Colouring | None) -> Any:
    if colouring is None:
        return PLAIN
    codes = colouring.codes(frame.values[colouring.title])
    return to_rgba_array(colouring.legend()["palette"])[codes]
