"""The outcome of a run."""

from typing import TYPE_CHECKING, Literal

from systems.results.report.summary_text import headline
from systems.results.run_data import PictureData, RunData

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["PictureData", "Result"]

Picture = Literal["paths", "peak_density", "mean_density", "jam_time", "traffic", "delays"]


class Result(RunData):
    """Each table is a dictionary of columns, ready for `pandas.DataFrame`."""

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
