"""signal-phases.csv: the phase of each actuated signal at the first frame, and at each frame where it has changed."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from systems.geometry.signal_lines import PhaseChange
from systems.results.files.atomic import sync
from systems.results.files.checkpoint import CheckpointError
from systems.results.files.tables import append_csv, write_csv


def read_phase_changes(path: Path, most: int | None = None) -> list[PhaseChange]:
    """Raises `ValueError` if it is damaged. A line that a killed run left unfinished is left out."""
    if not path.is_file():
        return []
    try:
        text = path.read_text(encoding="utf-8")
        rows = list(csv.DictReader(text[: text.rfind("\n") + 1].splitlines(keepends=True)))[:most]
        return [PhaseChange(float(row["time"]), int(row["signal"]), int(row["phase"])) for row in rows]
    except (ValueError, KeyError, TypeError, csv.Error) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None


class PhaseWriter:
    """`names` are those of all the network's signals."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self._path, self._names = path, names
        self._earlier: list[PhaseChange] = []
        self._shown: dict[int, int] = {}
        self._rows = 0

    def restore(self, rows: int) -> None:
        try:
            self._earlier = read_phase_changes(self._path, rows)
        except ValueError as error:
            raise CheckpointError(str(error)) from None
        if len(self._earlier) < rows or any(not 0 <= each.signal < len(self._names) for each in self._earlier):
            raise CheckpointError(f"{self._path} is missing or has changed since the checkpoint")
        self._shown, self._rows = {each.signal: each.phase for each in self._earlier}, rows

    def start(self) -> None:
        """Make the file; or on resuming, drop the rows that came after the checkpoint."""
        write_csv(self._path, self._table(self._earlier))
        self._earlier = []

    def write(self, time: float, phases: Mapping[int, int]) -> None:
        if changes := [PhaseChange(time, *each) for each in phases.items() if self._shown.get(each[0]) != each[1]]:
            append_csv(self._path, self._table(changes))
            self._shown, self._rows = dict(phases), self._rows + len(changes)

    def state(self) -> int:
        if self._rows:
            sync(self._path)
        return self._rows

    def _table(self, changes: Sequence[PhaseChange]) -> dict[str, list[object]]:
        return {
            "time": [each.time for each in changes],
            "signal": [each.signal for each in changes],
            "name": [self._names[each.signal] for each in changes],
            "phase": [each.phase for each in changes],
        }
