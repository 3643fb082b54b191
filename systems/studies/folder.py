"""The folder that a study's outputs go to."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from systems.results.files.atomic import replacing
from systems.results.files.lock import Lock
from systems.results.files.tables import Table, as_text, write_csv
from systems.results.folder import Folder
from systems.studies.errors import StudyError
from systems.studies.experiments.fingerprints import OF_JOSTLE
from systems.studies.records import histories
from systems.studies.records.journal import JOURNAL, Header, SaveOutcome, read_journal, recording
from systems.studies.records.outcomes import RunId, RunOutcome
from systems.studies.records.table import RunTable, write_cells
from systems.studies.statistics import analysis

RUNS, STATISTICS, HISTORY, REPORT = "runs.csv", "statistics.csv", "history.csv", "report.html"


def _as_written(table: Table) -> Table:
    """Among swept values, text can stand beside numbers."""
    return {
        as_text(name): each.astype(str).astype(object) if each.dtype == object else each for name, each in table.items()
    }


class StudyFolder:
    """Making one checks the place and reads the study that is to be resumed. It writes no results."""

    def __init__(self, path: str | os.PathLike[str], resume: bool, overwrite: bool, inputs: Iterable[Path]) -> None:
        if resume and overwrite:
            raise StudyError("--resume goes on with a study and --overwrite replaces it; give only one")
        self._folder = Folder(path, [JOURNAL, RUNS, STATISTICS, HISTORY], inputs)
        self._path, self._shown, self._overwrite = self._folder.path, path, overwrite
        self._lock = Lock(self._path / ".study.lock", yields=False)
        self.header: Header | None = None
        self.outcomes: dict[RunId, RunOutcome] = {}
        earlier = self._folder.earlier_results()
        if resume and JOURNAL in earlier:
            self._take_lock()
            try:
                self.header, self.outcomes = read_journal(self._path / JOURNAL)
            except BaseException:
                self.close()
                raise
        elif not overwrite and earlier:
            raise FileExistsError(
                f"{path} already holds {earlier[0]}; {'go on with --resume, ' * (JOURNAL in earlier)}choose another "
                "folder, or replace its results with --overwrite (overwrite=True in Python)"
            )

    def _take_lock(self) -> None:
        if not self._lock.acquire():
            raise StudyError(f"{self._shown} is in use by a study that is still going")

    def require_same(self, new: Header) -> None:
        if (old := self.header) is None:
            return
        changed = [key for key in old.inputs | new.inputs if old.inputs.get(key) != new.inputs.get(key)]
        unknown = [
            key
            for key in changed
            if old.hashing < new.hashing and key in old.inputs and new.inputs.get(key, "").startswith(OF_JOSTLE)
        ]
        changed = [key for key in changed if key not in unknown]
        if list(old.sweep.items()) != list(new.sweep.items()):
            changed = ["sweep"]
        changed += [f"seed (it was {old.seed})"] * (old.seed != new.seed)
        changed += [f"version of Jostle (it was {old.version})"] * (old.version != new.version)
        if changed:
            raise StudyError(
                f"{self._shown} holds another study, which differs in its {', '.join(changed)}; undo the change, "
                "choose another folder, or start again with --overwrite"
            )
        if unknown:
            warnings.warn(
                f"{self._shown} was started by an earlier Jostle, so a change to its {', '.join(unknown)} since then "
                "cannot be detected; if there was one, start again with --overwrite",
                stacklevel=3,
            )

    @contextmanager
    def recording(self, header: Header) -> Iterator[SaveOutcome]:
        self._path.mkdir(parents=True, exist_ok=True)
        self._take_lock()
        if self._overwrite:
            self._folder.clear()
        for name in (RUNS, STATISTICS, HISTORY, REPORT):  # They would be taken for this study's if it were killed.
            (self._path / name).unlink(missing_ok=True)
        with recording(self._path / JOURNAL, header, self.outcomes) as record:
            yield record

    def write(self, table: RunTable, with_report: bool) -> None:
        """The numbers go first, so that nothing that befalls a picture can cost them."""
        write_cells(self._path / RUNS, table.cells)
        statistics = analysis.statistics(table, table.measures)
        for end, unbounded in (("low", -math.inf), ("high", math.inf)):
            statistics[end] = [None if cell == unbounded else cell for cell in statistics[end]]
        write_cells(self._path / STATISTICS, statistics)
        if histories.has_resources(table):
            with replacing(self._path / HISTORY) as path:
                write_csv(path, _as_written(histories.history(table, None)))
        if with_report:
            from systems.studies.report import study_report

            with replacing(self._path / REPORT) as path:
                path.write_text(study_report.render(table), encoding="utf-8", errors="backslashreplace")
        if len(table) == len(table.variants) * table.header.runs and not all(table.errors):
            self._folder.drop_replaced()

    def close(self) -> None:
        self._lock.release()
