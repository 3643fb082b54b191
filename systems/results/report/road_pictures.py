"""Roads under a plan, and the maps of traffic on them."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import PathPatch
from numpy.typing import NDArray

from systems.drawing import figures
from systems.geometry.shapes import corners, points_of
from systems.results.files.tables import Table
from systems.results.measures.traffic import mean_waits
from systems.results.run_data import RunData
from systems.traffic.network.road_map import RoadMap

ROAD, CROSSING, MARKING = "#b4bac4", "#f3dc8b", "#ffffff"
# On a wider map, markings and pavements' edges are finer than a pixel.
_WIDEST_WITH_DETAIL = 500.0
_LANE_WIDTH = 3.2


class _Scale(NamedTuple):
    title: str
    unit: str
    colours: str


SCALES = {
    "traffic": _Scale("Traffic on each road", "vehicles", "viridis_r"),
    "delays": _Scale("Mean time spent standing on each road", "seconds a vehicle", "YlOrRd"),
}


def aspect_of(roads: RoadMap) -> float:
    left, bottom, right, top = roads.bounds
    margin = 0.05 * max(right - left, top - bottom)
    return (top - bottom + margin) / (right - left + margin)


def draw_roads(axes: Axes, roads: RoadMap) -> None:
    """Under whatever else is there. The limits of the axes are left alone."""
    _fill(axes, roads.surfaces, ROAD, -0.3)
    _fill(axes, roads.scenery["pavements"], "white", -0.2)
    _fill(axes, roads.crossings, CROSSING, 0.5)
    if np.ptp(axes.get_xlim()) <= _WIDEST_WITH_DETAIL:
        lines = LineCollection(points_of(shapely.get_parts(roads.markings)), colors=MARKING, lw=0.4, zorder=-0.25)
        axes.add_collection(lines, autolim=False).set_in_layout(False)


def draw_network(axes: Axes, roads: RoadMap) -> None:
    """The whole of it, on axes of its own."""
    figures.frame(axes, roads.bounds)
    axes.set_facecolor(figures.SOLID if len(roads.footways) else "#f4f5f7")
    draw_roads(axes, roads)


def draw(axes: Axes, result: RunData, show: str) -> None:
    if (scene := result._scene.traffic) is None:
        raise ValueError(f"cannot show {show!r}, since this run has no roads")
    scale, roads = SCALES[show], scene.roads
    draw_network(axes, roads)
    values = (result.roads["vehicles"] if show == "traffic" else mean_waits(result.roads))[roads.lane_roads]
    used = np.flatnonzero(result.roads["vehicles"][roads.lane_roads] > 0)
    used = used[np.argsort(values[used], kind="stable")]
    # A few roads where someone stood for good would leave all the others pale.
    top = max(float(np.percentile(values[used], 100 if show == "traffic" else 98)), 1.0) if len(used) else 1.0
    colours = ListedColormap(colormaps[scale.colours](np.linspace(0.08, 1, 256)))
    width = max(_LANE_WIDTH * 330 / np.ptp(axes.get_xlim()), 1.5)
    style: dict[str, Any] = {"cmap": colours, "norm": Normalize(0, top), "linewidths": width, "zorder": 1}
    lanes = LineCollection(points_of(roads.centre_lines[used]), array=values[used], capstyle="butt", **style)
    axes.add_collection(lanes, autolim=False).set_in_layout(False)
    figures.colour_bar(axes, lanes, scale.unit, is_cut=bool(values.max(initial=0) > top))
    axes.set_title(scale.title, loc="left", fontsize=11)
    if show == "traffic":
        _draw_stranded(axes, scene.stranded)
    if lock := result.summary["vehicles"]["gridlock"]:
        figures.ring(axes, lock["x"], lock["y"])


def _draw_stranded(axes: Axes, vehicles: Table) -> None:
    centres = np.column_stack([vehicles["x"], vehicles["y"]])
    angles = np.arctan2(vehicles["heading_y"], vehicles["heading_x"])
    bodies = list(corners(centres, angles, vehicles["length"], vehicles["width"]))
    drawn = PolyCollection(bodies, facecolors=figures.ALARM, edgecolors=figures.ALARM, linewidths=0.6, zorder=4)
    axes.add_collection(drawn, autolim=False).set_in_layout(False)


def _fill(axes: Axes, shapes: NDArray[np.object_], colour: str, depth: float) -> None:
    if len(shapes):
        patch = PathPatch(
            figures.outline(shapely.MultiPolygon(list(shapes))), fc=colour, ec=colour, lw=0.3, zorder=depth
        )
        axes.add_artist(patch).set_in_layout(False)
