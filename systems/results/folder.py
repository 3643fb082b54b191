"""The folder that a run's outputs go to."""

import hashlib
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from systems.results.files.atomic import partial_of, replacing
from systems.results.files.parquet import remove_parts
from systems.results.files.sqlite import remove_sqlite
from systems.results.files.tables import write_csv
from systems.results.result import Result

CHECKPOINT, AREAS = "checkpoint.zip", "areas.csv"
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
    """Making one checks the place and writes nothing. `trajectories` are the names of this run's files."""

    def __init__(self, path: str | os.PathLike[str], trajectories: Sequence[str]) -> None:
        self.path, self._shown, self._trajectories = Path(path).absolute(), path, trajectories
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        if not nearest.is_dir():
            raise NotADirectoryError(f"{nearest} is a file, so the outputs cannot go in {path}")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise PermissionError(f"{nearest} is not writable, so the outputs cannot go in {path}")

    def earlier_results(self) -> list[str]:
        names = (*CLOSING, AREAS, CHECKPOINT, *self._trajectory_files())
        return [name for name in names if (self.path / name).exists()]

    def require_no_results(self) -> None:
        if earlier := self.earlier_results():
            go_on = "go on with --resume, " if CHECKPOINT in earlier else ""
            raise FileExistsError(
                f"{self._shown} already holds {earlier[0]}; {go_on}choose another folder, or replace its results with "
                "--overwrite (overwrite=True in Python)"
            )

    def _trajectory_files(self) -> list[str]:
        """This run's and the earlier run's. A pattern would also take a user's trajectories-backup.sqlite."""
        try:
            listed = json.loads((self.path / "summary.json").read_bytes())["trajectories"]
            earlier = [name for name in listed.values() if _TRAJECTORIES.fullmatch(name)]
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            earlier = []
        usual = (f"{stem}.{kind}" for stem in ("trajectories", VEHICLE_TRAJECTORIES) for kind in ("sqlite", "parquet"))
        return list(dict.fromkeys([*self._trajectories, *earlier, *usual]))

    def clear(self) -> None:
        """Remove an earlier run's outputs, so that none is mistaken for this run's."""
        if self.earlier_results():
            self._remove("replay.html")
        self._remove(CHECKPOINT, AREAS)
        for name in self._trajectory_files():
            (remove_sqlite if name.endswith(".sqlite") else remove_parts)(self.path / name)
        self.reopen()

    def reopen(self) -> None:
        """Remove what says that the run has ended."""
        self._remove(*CLOSING)

    def _remove(self, *names: str) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            partial_of(self.path / name).unlink(missing_ok=True)

    def write(self, result: Result, report: bool) -> None:
        """The numbers go first, so that nothing that befalls a picture can cost them."""
        tables = {"people.csv": result.people, "maps.csv": result.maps}
        if "vehicles" in result.summary:
            tables |= {"vehicles.csv": result.vehicles, "roads.csv": result.roads}
        if result.summary["lines"]:
            tables["crossings.csv"] = result.crossings
        for name, table in tables.items():
            with replacing(self.path / name) as path:
                write_csv(path, table)
        with replacing(self.path / "summary.json") as path:
            path.write_text(json.dumps(result.summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        with replacing(self.path / "overview.png") as path:
            result.figure().savefig(path, format="png")
        if report:
            with replacing(self.path / "report.html") as path:
                path.write_text(result.report(), encoding="utf-8")
