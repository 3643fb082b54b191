"""The report's pictures."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from validation.measurements import CORRIDORS, DOOR_FLOWS, speed_band
from validation.page import TITLES

Curve = tuple[Sequence[float], Sequence[float]]
Panels = Mapping[str, Mapping[str, Curve]]
"""A panel's title to its curves by label."""

_COLOURS = dict(zip(TITLES.values(), ("#2a6fbb", "#8d6bb8", "#e07b20", "#3a9a5c"), strict=True))
_SHADES = ("#2a6fbb", "#9cc3ea", "#123d6e", "#3fb5b0")
_BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.18), "ncols": 2}


def _draw(panels: Panels, across: str, up: str, **style: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(1 + 3.4 * len(panels), 3.5), layout="constrained")
    row = list(figure.subplots(1, len(panels)))
    for axes, (title, curves) in zip(row, panels.items(), strict=True):
        for index, (label, (x, y)) in enumerate(curves.items()):
            colour = "black" if label == "Measured" else _COLOURS.get(label) or _SHADES[index]
            axes.plot(x, y, color=colour, label=label, **style)
        axes.set_title(title, loc="left", fontsize=10)
        axes.set_xlabel(across)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#eeeeee")
        axes.set_axisbelow(True)
    row[0].set_ylabel(up)
    return figure, row


def _save(figure: Figure, row: Sequence[Axes], path: Path, *legends: Any) -> None:
    for axes, legend in zip(row, cycle(legends)):
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
        place = _BELOW if legend == "below" else {"loc": legend}
        axes.legend(frameon=False, fontsize=8, **place)
    figure.savefig(path, dpi=90, metadata={"Software": None})


def draw_crossings(panels: Panels, path: Path) -> None:
    _save(*_draw(panels, "Seconds", "People who have crossed"), path, "lower right")


def draw_speeds(panels: Panels, path: Path) -> None:
    figure, row = _draw(panels, "People/m²", "Speed, m/s", marker=".")
    density, speed = np.transpose([(each.density, each.speed) for each in CORRIDORS if each.ways == 1])
    figure.set_figheight(4.1)
    banded = np.linspace(0.5, 6, 56)
    for axes in row:
        axes.plot(density, speed, "o", color="black", zorder=3, label="Measured")
        axes.fill_between(banded, *np.transpose([*map(speed_band, banded)]), color="#e4e4e4", label="Measured band")
        axes.set_ylim(top=1.55)
    _save(figure, row, path, "below")


def draw_doors(panels: Panels, path: Path) -> None:
    figure, row = _draw(panels, "Width of the door, m", "People a metre a second", marker=".")
    top = max(axes.get_ylim()[1] for axes in row)
    for axes in row:
        axes.axhspan(*DOOR_FLOWS, color="#e4e4e4", zorder=0, label="Everyday range")
        axes.set_ylim(top=top)
    _save(figure, row, path, "lower right", "upper right")


def draw_paths(panels: Mapping[str, tuple[np.ndarray, Sequence[np.ndarray]]], path: Path) -> None:
    """A panel has the outline of a plan and some paths. Those that lead south are orange, and each ends in a dot."""
    figure = Figure(figsize=(1.9 * len(panels), 3.8), layout="constrained")
    for axes, (title, (outline, paths)) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.plot(*outline.T, color="black", linewidth=1)
        for points in paths:
            colour = "#e07b20" if points[0, 1] - points[-1, 1] > abs(points[0, 0] - points[-1, 0]) / 2 else "#2a6fbb"
            axes.plot(*points.T, color=colour, linewidth=0.6, marker="o", markersize=3.5, markevery=[-1])
        axes.set_title(title, fontsize=10)
        axes.set_aspect("equal")
        axes.axis("off")
    figure.savefig(path, dpi=90, metadata={"Software": None})
