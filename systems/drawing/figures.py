"""Drawing plans, and users' names on them."""

import warnings
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox
from shapely.geometry.base import BaseGeometry

WALL, SOLID, ALARM = "#39414d", "#dfe2e7", "#d01c1c"
EXIT, LINE, AREA, STAGE, STAIR = "#12894a", "#7a3fb0", "#0b6f85", "#a8620a", "#39414d"
SERIES = ("#2a6fbb", "#e07b20", "#1b9e9e", "#c2438c", "#8a6d3b", "#6f9a1e", "#5b54c9", "#777777")
# Matplotlib would read `$` as mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))


class _Figure(Figure):
    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with warnings.catch_warnings():
            # A name in a script that the font lacks is drawn as boxes, which says as much.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            super().savefig(*arguments, **keywords)


def new_figure(width: float, height: float) -> Figure:
    """In inches. Pyplot knows nothing of it."""
    return _Figure(figsize=(width, height), dpi=130, layout="constrained")


def draw_plan(axes: Axes, walkable: BaseGeometry, among_roads: bool = False) -> PathPatch:
    """Gives the floor, to which an image can be clipped."""
    floor = PathPatch(outline(walkable), facecolor="white", linewidth=0, zorder=0)
    margin = frame(axes, walkable.bounds)
    stroke = np.clip(8 / margin, 0.2, 0.8)  # On a plan of kilometres, full strokes would fill the streets.
    stroke = min(stroke, 2 / margin) if among_roads else stroke  # Pavements are narrower still.
    for patch in (floor, PathPatch(floor.get_path(), fill=False, edgecolor=WALL, linewidth=stroke, zorder=2.5)):
        axes.add_artist(patch).set_in_layout(False)  # `add_patch` would visit each vertex in Python.
    return floor


def frame(axes: Axes, bounds: tuple[float, float, float, float]) -> float:
    """Make axes a map of these bounds. Gives the margin round them."""
    left, bottom, right, top = bounds
    margin = 0.025 * max(right - left, top - bottom)
    axes.update_datalim([(left, bottom), (right, top)])
    axes.set(xlim=(left - margin, right + margin), ylim=(bottom - margin, top + margin), aspect="equal")
    axes.set(facecolor=SOLID, xlabel="x (m)", ylabel="y (m)")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.locator_params(nbins=6)
    axes.tick_params(labelsize=8)
    axes.spines[:].set_visible(False)
    return margin


def colour_bar(axes: Axes, scale: Any, unit: str, is_cut: bool) -> None:
    """`is_cut` says that there may be values above its top."""
    place = axes.inset_axes((1.015, 0, 0.02, 1))
    axes.figure.colorbar(scale, cax=place, label=unit, extend="max" if is_cut else "neither").ax.tick_params(
        labelsize=8
    )


def ring(axes: Axes, x: float, y: float) -> None:
    """Round the place of a stall."""
    axes.plot(x, y, "o", markersize=22, markerfacecolor="none", color=ALARM, markeredgewidth=2, zorder=6)


def outline(shape: BaseGeometry) -> Path:
    parts = shapely.get_parts(shapely.orient_polygons(shape))
    paths = shapely.get_rings(parts) if shape.area else parts
    return Path.make_compound_path(*(Path(shapely.get_coordinates(path), closed=shape.area > 0) for path in paths))


def mark(axes: Axes, shape: BaseGeometry, colour: str, name: str, filled: bool = True) -> None:
    """Draw an area or a line with its name, which goes where it stays inside the axes and clear of other names."""
    fill = (colour, 0.3) if shape.area and filled else "none"
    width, dashes = (1.4 if shape.area else 2.4), ("-" if filled else "--")
    axes.add_patch(PathPatch(outline(shape), fc=fill, ec=colour, linewidth=width, linestyle=dashes, zorder=3))
    if name:
        axes.add_artist(_PlacedLabel(shape, colour, name)).set(clip_on=False, in_layout=False)


class _PlacedLabel(Annotation):
    """It finds its place as it is drawn, since only then is its size on the plan known."""

    def __init__(self, shape: BaseGeometry, colour: str, name: str) -> None:
        point = shape.point_on_surface() if shape.area else shape.interpolate(0.5, normalized=True)
        super().__init__(
            label(name),
            (point.x, point.y),
            (0, 0),
            textcoords="offset pixels",
            arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0},
            ha="center",
            va="center",
            color=colour,
            fontsize=8.5,
            fontweight="bold",
            bbox={"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.9, "linewidth": 0},
            zorder=5,
            **LITERAL,
        )
        self._taken = Bbox.null()

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        self.xyann = (0, 0)
        self.update_positions(renderer)
        own, gap = Text.get_window_extent(self, renderer), renderer.points_to_pixels(9)
        taken = [text.get_window_extent(renderer) for text in axes.texts if not isinstance(text, _PlacedLabel)]
        names = [text for text in axes.texts if isinstance(text, _PlacedLabel)]
        taken += [name._taken for name in names[: names.index(self)]]
        taken += [Bbox([axes.transData.transform(name.xy)] * 2).padded(gap / 3) for name in names]

        def clashes(offset: tuple[float, float]) -> int:
            box = own.translated(*offset).padded(gap / 5)
            return box.count_overlaps(taken) + 4 - axes.bbox.count_contains(box.corners())

        reach = [(own.width / 2 + ring * gap, own.height / 2 + ring * gap) for ring in (1, 2.6, 4.2)]
        self.xyann = min(((dx * x, dy * y) for x, y in reach for dx, dy in _SIDES), key=clashes)
        self._taken = own.translated(*self.xyann).padded(gap / 5)
        super().draw(renderer)


def legend(axes: Axes, handles: list[Any], names: list[str], **options: Any) -> None:
    """Names are set afterwards, since Matplotlib may drop `_name`."""
    made = axes.legend(handles, ["name"] * len(names), frameon=False, fontsize=9, **options)
    for text, name in zip(made.get_texts(), names, strict=True):
        text.set(text=label(name, 50), **LITERAL)


def label(name: str, longest: int = 28) -> str:
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= longest else name[: longest - 1] + "…"
