"""The outcome of a run."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from systems.results.files.tables import Table
from systems.results.level_shapes import LevelShapes
from systems.results.measures.traffic import TrafficScene
from systems.results.report.summary_text import headline
from systems.scenario import Scenario

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Picture = Literal["paths", "peak_density", "mean_density", "jam_time", "traffic", "delays"]


@dataclass(frozen=True, eq=False)
class PictureData:
    """What the pictures need beside the tables. Points are local, each with the index of its level."""

    scenario: Scenario
    levels: list[LevelShapes]
    followed: NDArray[np.int64]
    paths: NDArray[np.float32]
    """By followed person, sample and axis; NaN while they are absent."""
    path_levels: NDArray[np.intp]
    stranded: NDArray[np.float32]
    """Where those who had not left were at the end."""
    stranded_levels: NDArray[np.intp]
    traffic: TrafficScene | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Each table is a dictionary of columns, ready for `pandas.DataFrame`."""

    summary: dict[str, Any]
    """The contents of summary.json."""
    people: Table
    """people.csv: a row for each person."""
    crossings: Table
    """crossings.csv: a row for each person's first crossing of each line."""
    areas: Table
    """areas.csv: a row for each area every half second."""
    maps: Table
    """maps.csv: a row for each square metre on which someone was seen."""
    _scene: PictureData
    vehicles: Table = field(default_factory=dict)
    """vehicles.csv: a row for each vehicle. Without roads it has no columns."""
    roads: Table = field(default_factory=dict)
    """roads.csv: a row for each road."""

    def plot(self, axes: "Axes", show: Picture = "paths", floor: str | None = None) -> None:
        """Draw the plan with a sample of the paths, or with a column of `maps`; or the roads' traffic or delays.

        Floors and stairs are drawn side by side, or the one named alone and in its own coordinates.
        """
        from systems.results.report import pictures  # Matplotlib is slow to import, and many runs never draw.

        pictures.draw(axes, self, show, floor)

    def figure(self) -> "Figure":
        """The picture that is saved as overview.png."""
        from systems.results.report import pictures

        return pictures.overview(self)

    def __repr__(self) -> str:
        return f"<Result: {headline(self.summary)}>"

    def _repr_html_(self) -> str:
        from systems.results.report import run_report

        return run_report.brief(self)

    def report(self) -> str:
        """The text of report.html."""
        from systems.results.report import run_report

        return run_report.render(self)
