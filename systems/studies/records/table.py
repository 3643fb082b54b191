"""The runs of a study as one table, in an order that does not depend on when they ended."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from systems.results.files.tables import Table
from systems.scenario.errors import excerpt, suggestion
from systems.studies.errors import StudyError
from systems.studies.records.journal import Header
from systems.studies.records.outcomes import Cell, RunId, RunOutcome

FINISHED, FAILED = "finished", "failed"
_HEADLINES = ("evacuation_time", "vehicles.mean_trip_time")

Cells = dict[str, list[Cell]]


class RunTable:
    """By variant, and then by seed."""

    def __init__(self, header: Header, outcomes: dict[RunId, RunOutcome]) -> None:
        self.header, self.variants = header, header.variants
        runs = sorted(run for run in header.planned() if run in outcomes)
        ended = [outcomes[run] for run in runs]
        self._starts = np.searchsorted([run.variant for run in runs], np.arange(len(self.variants) + 1))
        self._seeds = np.array([run.seed for run in runs], np.int64)
        self.cells: Cells = {"seed": [run.seed for run in runs]}
        self.cells |= {key: [self.variants[run.variant][key] for run in runs] for key in header.sweep}
        self.histories = [outcome.histories or {} for outcome in ended]
        self.errors = [outcome.error or "" for outcome in ended]
        self.statuses = np.array([_status(outcome) for outcome in ended], object)
        self.cells["status"] = self.statuses.tolist()
        names = dict.fromkeys(name for outcome in ended for name in outcome.values if name != "status")
        tables = {name.rpartition(".")[0] for name in names}
        results = {name: [outcome.values.get(name) for outcome in ended] for name in names}
        # The summary's `stall` is null in some runs, and a table in others.
        kept = {name: cells for name, cells in results.items() if name not in tables or set(cells) != {None}}
        added = [self._add(name, cells) for name, cells in kept.items()]
        self.cells["error"] = list(self.errors)
        self.measures = [name for name in added if name and self._is_measure(name)]
        """The results that are numbers."""

    def _add(self, name: str, cells: list[Cell]) -> str | None:
        """A result with the name of a swept key gets a column only if it says something else."""
        if name in self.cells and all(new in (old, None) for old, new in zip(self.cells[name], cells, strict=True)):
            return None
        while name in self.cells or name == "error":
            name = f"result.{name}"
        self.cells[name] = cells
        return name

    def _is_measure(self, name: str) -> bool:
        given = [cell for cell in self.cells[name] if cell is not None]
        return not any(isinstance(cell, str) for cell in given) and bool(given or is_time(name))

    def __len__(self) -> int:
        return len(self._seeds)

    def measure(self, column: str | None) -> str:
        """The name of a column of numbers; by default, of the one that the study is about."""
        if not self.measures:
            raise StudyError("no run of this study has given a number")
        if column is None:
            has_people = any(self.cells.get("agents", [True]))
            return next((name for name in _HEADLINES[not has_people :] if name in self.measures), self.measures[0])
        if column not in self.measures:
            raise StudyError(f"no result {excerpt(column)} is a number; {suggestion(str(column), self.measures)}")
        return column

    def rows(self, variant: int) -> slice:
        return slice(*self._starts[variant : variant + 2].tolist())

    def seeds(self, variant: int) -> NDArray[np.int64]:
        return self._seeds[self.rows(variant)]

    def sample(self, column: str, variant: int) -> NDArray[np.float64]:
        rows = self.rows(variant)
        values = np.array(self.cells[column][rows], np.float64)
        if is_time(column):
            values[np.isnan(values) | (self.statuses[rows] != FINISHED)] = np.inf
        return values


def is_time(column: str) -> bool:
    return column == "time" or column.endswith(("_time", ".time"))


def _status(outcome: RunOutcome) -> str:
    if outcome.error is not None:
        return FAILED
    return FINISHED if (status := outcome.values.get("status")) in (None, "") else str(status)


def as_arrays(cells: Cells) -> Table:
    """An empty cell is NaN among numbers, and an empty string among text."""
    return {name: _as_array(column) for name, column in cells.items()}


def _as_array(cells: list[Cell]) -> NDArray[Any]:
    if any(isinstance(cell, str) for cell in cells):
        return np.array(["" if cell is None else cell for cell in cells], object)
    return np.array(cells, np.float64 if None in cells else None)
