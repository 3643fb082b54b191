"""The outcome of a study."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from systems.results.files.tables import Table
from systems.studies.records import histories
from systems.studies.records.journal import JOURNAL, read_journal
from systems.studies.records.table import RunTable, as_arrays
from systems.studies.report import study_text
from systems.studies.statistics import analysis, ranking

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Study:
    """The runs of a study, and what follows from them. `run` and `load` make one.

    Each table is a dictionary of columns, ready for `pandas.DataFrame`. `column` names a result that is a number. By
    default it is `evacuation_time`; with vehicles alone, `vehicles.mean_trip_time`; and otherwise the first.
    """

    def __init__(self, table: RunTable) -> None:
        self._table = table
        self.runs: Table = as_arrays(table.cells)
        """runs.csv: a row for each run, by variant and then by seed."""

    def history(self, of: type | str | None = None) -> Table:
        """What the runs' worlds recorded: a row for each run and `step`, with the resources' fields side by side.

        For one class, or its name, it has only that. A fragment has a row for each entity at each step.
        """
        return histories.history(self._table, of.__name__ if isinstance(of, type) else of)

    def statistics(
        self, column: str | None = None, percentiles: float | Iterable[float] = analysis.PERCENTILES
    ) -> Table:
        """A row for each percentile and the mean of each variant: its `value`, from `low` to `high` at 95 %.

        An end that the runs cannot bound is infinite, and so is a time that the run at that rank did not reach.
        """
        return as_arrays(analysis.statistics(self._table, [self._table.measure(column)], percentiles))

    def comparison(self, column: str | None = None) -> Table:
        """A row for each variant but the first: the median `difference` from it seed by seed, from `low` to `high`."""
        return as_arrays(analysis.comparison(self._table, self._table.measure(column)))

    def ranking(self, column: str | None = None, highest_first: bool = False) -> Table:
        """A row for each variant, the best first: the one with the lowest `median`, unless `highest_first`.

        Each row has its `rank`; its `median`, from `low` to `high`; and its `difference` from the best, seed by seed,
        from `difference_low` to `difference_high`. `sure` says whether that is beyond chance at 95 %, by a `p_value`
        that allows for the number of variants. `beats` counts the variants that it is surely better than.
        """
        return as_arrays(ranking.ranking(self._table, self._table.measure(column), highest_first))

    def figure(self, column: str | None = None) -> "Figure":
        """The distribution of a result, its convergence, and the comparison of variants."""
        from systems.studies.report import charts  # Matplotlib is slow to import, and workers never draw.

        return charts.overview(self._table, self._table.measure(column))

    def report(self, column: str | None = None, highest_first: bool = False) -> str:
        """The text of report.html. `highest_first` is for a result of which more is better."""
        from systems.studies.report import study_report

        return study_report.render(self._table, column, highest_first)

    def __str__(self) -> str:
        return "\n".join(study_text.closing_lines(self._table))

    def __repr__(self) -> str:
        return f"<Study of {self._table.header.title}: {study_text.count(self._table)}>"

    def _repr_html_(self) -> str:
        from systems.studies.report import study_report

        return study_report.brief(self._table)


def load(folder: str | os.PathLike[str]) -> Study:
    """The study in a folder, as far as it has got. It runs nothing. Raises `StudyError` if there is none."""
    return Study(RunTable(*read_journal(Path(folder) / JOURNAL)))
