"""The folder that a run's outputs go to."""

import hashlib
import json
import os
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from systems.results.files.atomic import partial_of, protect_inputs, write_figure, write_text
from systems.results.files.parquet import parts_in
from systems.results.files.tables import write_csv

if TYPE_CHECKING:
    from systems.results.result import Result

CHECKPOINT, AREAS, REPLAY = "checkpoint.zip", "areas.csv", "replay.html"
SIGNAL_PHASES = "signal-phases.csv"
REPLACED = ".replaced-results"
"""Where the results that are being overwritten wait until the new ones are whole."""
_LOCKS = (".checkpoint.lock", ".study.lock")
# Written when a run ends; the others are written as it goes.
_TABLES = ("people.csv", "crossings.csv", "maps.csv", "vehicles.csv", "roads.csv")
CLOSING = ("summary.json", *_TABLES, "overview.png", "report.html")
VEHICLE_TRAJECTORIES = "vehicle-trajectories"
_TRAJECTORIES = re.compile(r"trajectories(-[\w .-]+)?\.(sqlite|parquet)")
_LONGEST_NAME = 48  # At four bytes a character, it still leaves room in a file name of 255.


def file_stems(levels: Sequence[str]) -> dict[str, str]:
    """A name that is unsafe in a file's name, or is another's but for case, is cleaned and marked with its hash."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKD", name).casefold()

    uses, stems = Counter(map(folded, levels)), {}
    for name in levels:
        safe = re.sub(r"[^\w .-]", "_", name)[:_LONGEST_NAME]
        if safe != name or uses[folded(name)] > 1:
            safe += "-" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
        stems[name] = f"trajectories-{safe}" if name else "trajectories"
    return stems


class Folder:
    """Making one checks the place and writes nothing. `own` are the outputs beside those that any run may have."""

    def __init__(self, path: str | os.PathLike[str], own: Sequence[str], inputs: Iterable[Path] = ()) -> None:
        self.path, self._shown, self._own = Path(path).absolute(), path, own
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        if not nearest.is_dir():
            raise NotADirectoryError(f"{nearest} is a file, so the outputs cannot go in {path}")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise PermissionError(f"{nearest} is not writable, so the outputs cannot go in {path}")
        outputs = [self.path / name for name in (*self._names(), *self._followers(), *_LOCKS)]
        protect_inputs(inputs, outputs, "choose another folder for the outputs, or rename the input")

    def _names(self) -> list[str]:
        growing = AREAS, SIGNAL_PHASES, CHECKPOINT, *self._trajectory_files()
        return list(dict.fromkeys([*self._own, *CLOSING, *growing, REPLACED]))

    def _followers(self) -> list[str]:
        """They go with earlier results. A journal left by a killed run would be replayed into the next run's file."""
        return [REPLAY, *(f"{name}-journal" for name in self._names() if name.endswith(".sqlite"))]

    def earlier_results(self) -> list[str]:
        return [name for name in self._names() if (self.path / name).exists()]

    def require_no_results(self, resumable: str = CHECKPOINT) -> None:
        if earlier := self.earlier_results():
            go_on = "go on with --resume, " if resumable in earlier else ""
            raise FileExistsError(
                f"{self._shown} already holds {earlier[0]}; {go_on}choose another folder, or replace its results with "
                "--overwrite (overwrite=True in Python)"
            )

    def _trajectory_files(self) -> list[str]:
        """The earlier run's. A pattern would also take a user's trajectories-backup.sqlite."""
        try:
            listed = json.loads((self.path / "summary.json").read_bytes())["trajectories"]
            earlier = [name for name in listed.values() if _TRAJECTORIES.fullmatch(name)]
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            earlier = []
        usual = (f"{stem}.{kind}" for stem in ("trajectories", VEHICLE_TRAJECTORIES) for kind in ("sqlite", "parquet"))
        return [*earlier, *usual]

    def clear(self) -> None:
        """Set an earlier run's outputs aside, so that none is mistaken for this run's, and none is lost if it fails."""
        names = [name for name in self._names() if name != REPLACED]
        if any(os.path.lexists(self.path / name) for name in names):
            # Numbered, since a run that was to replace them may itself have failed.
            aside = self.path / REPLACED / str(len(list(self.path.glob(f"{REPLACED}/*"))) + 1)
            aside.mkdir(parents=True, exist_ok=True)
            for name in (*names, *self._followers()):
                _move(self.path / name, aside / name)
        for name in names:
            partial_of(self.path / name).unlink(missing_ok=True)

    def drop_replaced(self) -> None:
        """For when the new results are whole."""
        shutil.rmtree(self.path / REPLACED, ignore_errors=True)

    def reopen(self) -> None:
        """Remove what says that the run has ended."""
        for name in CLOSING:
            (self.path / name).unlink(missing_ok=True)
            partial_of(self.path / name).unlink(missing_ok=True)

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_text(self.path / "summary.json", json.dumps(summary, indent=2, allow_nan=False) + "\n")

    def write(self, result: "Result", report: bool) -> None:
        """The numbers go first, so that nothing that befalls a picture can cost them."""
        tables = {"people.csv": result.people, "maps.csv": result.maps}
        if "vehicles" in result.summary:
            tables |= {"vehicles.csv": result.vehicles, "roads.csv": result.roads}
        if result.summary["lines"]:
            tables["crossings.csv"] = result.crossings
        for name, table in tables.items():
            write_csv(self.path / name, table)
        self.write_summary(result.summary)
        write_figure(self.path / "overview.png", result.figure())
        if report:
            write_text(self.path / "report.html", result.report())
        if result.summary["status"] not in ("running", "interrupted"):
            self.drop_replaced()


def replaced_note(folder: Path) -> str:
    """The end of a message about a run that did not finish."""
    return f"; the earlier results are kept in {folder / REPLACED}" * (folder / REPLACED).is_dir()


def _move(old: Path, new: Path) -> None:
    """Of a Parquet data set, only the parts: a user may keep other files among them."""
    if old.is_dir() and old.suffix == ".parquet":
        new.mkdir()
        for part in parts_in(old):
            shutil.move(part, new / part.name)
        with suppress(OSError):
            old.rmdir()
    elif old.is_dir() and not old.is_symlink():
        raise IsADirectoryError(f"{old} is a folder, where an output must go; rename it")
    elif os.path.lexists(old):
        old.replace(new)
