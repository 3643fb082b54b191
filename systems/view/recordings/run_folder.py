"""A run's folder as a recording, which reads its frames as they are needed."""

import csv
import json
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from systems.drawing.scene import Points, Scene
from systems.geometry.signal_lines import SignalLines, as_they_ran
from systems.results.files.signal_phases import read_phase_changes
from systems.results.files.tables import as_text
from systems.results.folder import SIGNAL_PHASES, VEHICLE_TRAJECTORIES
from systems.results.side_by_side import SideBySide
from systems.view.colours import Colouring, Key, Scale, speed_scale, vehicle_speed_scale
from systems.view.frame import ViewFrame
from systems.view.recordings.recording import SETS_OFF, Recording, matches
from systems.view.recordings.trajectory_files import ParquetFolder, SqliteFile, TrajectoryFile

_READERS: dict[str, type[TrajectoryFile]] = {".sqlite": SqliteFile, ".parquet": ParquetFolder}
_TABLES = ("summary.json", "people.csv", "vehicles.csv", SIGNAL_PHASES)
# That of a person in a run that was killed before it wrote people.csv, or that an earlier version wrote.
_RADIUS = 0.2
# The length and width of a vehicle in a run that was killed before it wrote vehicles.csv.
_CAR = (5.0, 1.8)
_LONGEST = 1000.0
# Columns that the first release did not write.
_NEWER = ("radius", "delay")

Kinds = tuple[Key, NDArray[np.int64], NDArray[np.int64]]
"""A key, the ids in order, and the kind of each."""


def load(folder: str | os.PathLike[str]) -> Recording:
    """The trajectories in a run's folder. Raises `FileNotFoundError` if it has none, and `ValueError` for bad ones."""
    summary = _read_summary(folder := Path(folder))
    paths, vehicle_path = _find_files(folder, summary)
    files = [floor for path in dict.fromkeys(paths) for floor in _READERS[path.suffix](path).floors()]
    files.sort(key=lambda file: file.level.is_stair)
    roads = [_READERS[vehicle_path.suffix](vehicle_path, oriented=True)] if vehicle_path else []
    if not (spans := [file.frames for file in (*files, *roads) if file.frames]):
        raise ValueError(f"the trajectories in {folder} have no frames")
    frames = range(min(span.start for span in spans), max(span.stop for span in spans))
    times, scene = np.arange(frames.start, frames.stop) / (files or roads)[0].fps, _scene_of(files, roads)
    people = _PeopleFiles(files, frames, scene, folder, summary) if files else None
    vehicles = _VehicleFiles(roads, frames, scene, folder) if roads else None
    read = [file.path for file in (*files, *roads)] + [folder / name for name in _TABLES]
    if not people or not vehicles:
        alone: Any = people or vehicles
        nouns = ("Person", "people") if people else ("Vehicle", "vehicles")
        return Recording(times, scene, alone.frame, alone.colourings, *nouns, _files=read, _facts=alone.facts)

    def both(index: int, stride: int) -> ViewFrame:
        return replace(people.frame(index, stride), vehicles=vehicles.frame(index, stride))

    facts = people.facts, vehicles.facts
    return Recording(times, scene, both, people.colourings, "Person", "people", vehicles.colourings, read, *facts)


def recording_of(source: Any) -> Recording:
    if isinstance(source, Recording):
        return source
    if isinstance(source, str | os.PathLike):
        return load(source)
    raise TypeError(f"expected a run's folder or a Recording, such as view.record makes; not {source!r:.60}")


class _Movers:
    """Those in some files, each of which is a floor of the scene, or else its roads."""

    def __init__(
        self, files: list[TrajectoryFile], frames: range, scene: Scene, speed: Scale, kinds: list[Kinds]
    ) -> None:
        self._files, self._frames, self._scene, self._speed, self._kinds = files, frames, scene, speed, kinds
        self._origins = [floor.origin for floor in scene.floors] or [scene.origin]
        self.colourings: list[Colouring] = [speed, *(key for key, _, _ in kinds)]
        self._rows = lru_cache(maxsize=3)(self._read_rows)

    def _read_rows(self, index: int, stride: int) -> tuple[NDArray[np.void], Points]:
        found, points = [], []
        for file, origin in zip(self._files, self._origins, strict=False):
            found.append(rows := file.read(self._frames[index], stride))
            points.append((np.column_stack([rows["pos_x"], rows["pos_y"]]) - origin).astype(np.float32))
        rows = np.concatenate(found)
        order = np.argsort(rows["id"], kind="stable")
        return rows[order], np.concatenate(points)[order]

    def frame(self, index: int, stride: int) -> ViewFrame:
        found, points = self._rows(index, stride)
        ids, speeds = found["id"].copy(), np.full(len(found), np.nan, np.float32)
        # Speed is over the next frame, or over the last for those who are about to leave their floor.
        for other in (index + 1, index - 1):
            if 0 <= other < len(self._frames) and np.isnan(speeds).any():
                others, other_points = self._rows(other, stride)
                rows, other_rows = matches(ids, others["id"])
                starts, ends = points[rows], other_points[other_rows]
                wanted = np.isnan(speeds[rows]) & ~self._scene.jumps(starts, ends)
                speeds[rows[wanted]] = np.hypot(*(ends - starts)[wanted].T) * self._files[0].fps
        values: dict[str, NDArray[Any]] = {self._speed.title: speeds}
        for key, listed_ids, kinds in self._kinds:
            rows, listed = matches(ids, listed_ids)
            values[key.title] = np.full(len(ids), Key.ABSENT)
            values[key.title][rows] = kinds[listed]
        return self._sized(ViewFrame(ids, points, values), found)

    def _sized(self, frame: ViewFrame, rows: NDArray[np.void]) -> ViewFrame:
        raise NotImplementedError


class _PeopleFiles(_Movers):
    def __init__(
        self, files: list[TrajectoryFile], frames: range, scene: Scene, folder: Path, summary: dict[str, Any]
    ) -> None:
        columns: dict[str, Any] = {
            "group": str,
            "exit": str,
            "radius": _radius,
            "start_time": _seconds,
            "delay": _seconds,
        }
        rows = _read_table(folder / "people.csv", columns)
        self._ids = np.array([row[0] for row in rows], np.int64)
        self._radii = np.array([row[3] for row in rows], np.float32)
        self._sets_off = {row[0]: round(row[4] + row[5], 2) for row in rows if row[5]}
        titles = enumerate(("group", "exit") if rows else (), 1)
        kinds = [_kinds(title, rows, column, summary.get(f"{title}s") or ()) for column, title in titles]
        super().__init__(files, frames, scene, speed_scale(), kinds)

    def facts(self, ids: NDArray[np.int64]) -> dict[str, list[Any]]:
        return {SETS_OFF: [self._sets_off.get(id) for id in ids.tolist()]} if self._sets_off else {}

    def _sized(self, frame: ViewFrame, rows: NDArray[np.void]) -> ViewFrame:
        radii, (known, listed) = np.full(len(rows), _RADIUS, np.float32), matches(frame.ids, self._ids)
        radii[known] = self._radii[listed]
        return replace(frame, radii=radii)


class _VehicleFiles(_Movers):
    def __init__(self, files: list[TrajectoryFile], frames: range, scene: Scene, folder: Path) -> None:
        rows = _read_table(
            folder / "vehicles.csv", {"type": str, "length": _size, "width": _size, "name": str, "to_road": str}
        )
        self._named = {row[0]: row[4:] for row in rows}
        self._ids = np.array([row[0] for row in rows], np.int64)
        self._sizes = np.array([row[2:4] for row in rows], np.float32).reshape(-1, 2)
        super().__init__(files, frames, scene, vehicle_speed_scale(), [_kinds("type", rows, 1, ())] if rows else [])

    def facts(self, ids: NDArray[np.int64]) -> dict[str, list[Any]]:
        named = [self._named.get(id, (None, None)) for id in ids.tolist()]
        return {"name": [name for name, _ in named], "to road": [road for _, road in named]}

    def _sized(self, frame: ViewFrame, rows: NDArray[np.void]) -> ViewFrame:
        bodies, (known, listed) = np.empty((len(rows), 3), np.float32), matches(frame.ids, self._ids)
        bodies[:, 0], bodies[:, 1:] = np.arctan2(rows["ori_y"], rows["ori_x"]), _CAR
        bodies[known, 1:] = self._sizes[listed]
        return replace(frame, bodies=bodies)


def _read_summary(folder: Path) -> dict[str, Any]:
    """Empty for a run that was killed, or is still going."""
    if not folder.is_dir():
        what = "is a file; name the folder that a run wrote" if folder.exists() else "does not exist"
        raise FileNotFoundError(f"{folder} {what}")
    try:
        return dict(json.loads((folder / "summary.json").read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise ValueError(f"{folder / 'summary.json'} is damaged: {error}") from None


def _find_files(folder: Path, summary: dict[str, Any]) -> tuple[list[Path], Path | None]:
    """Those of the people, and that of the vehicles."""
    present = {path.name: path for path in sorted(folder.glob("*trajectories*")) if path.suffix in _READERS}
    if isinstance(listed := summary.get("trajectories"), dict):
        names = list(map(str, listed.values()))
        vehicles = list(map(str, filter(None, [summary.get("vehicle_trajectories")])))
    else:
        names = [name for name in present if name.startswith("trajectories")]
        vehicles = [name for name, path in present.items() if path.stem == VEHICLE_TRAJECTORIES]
    if not names and not vehicles:
        advice = "a run writes them unless its [output] fps is 0" if summary else "name the --out folder of a run"
        raise FileNotFoundError(f"{folder} holds no trajectories; {advice}")
    if missing := [name for name in (*names, *vehicles) if name not in present]:
        raise FileNotFoundError(f"{folder} lacks {missing[0]}, which its summary.json lists")
    return [present[name] for name in names], present[vehicles[0]] if vehicles else None


def _scene_of(files: list[TrajectoryFile], roads: list[TrajectoryFile]) -> Scene:
    if files:
        sheet = SideBySide([file.level for file in files])
        scene = replace(sheet.scene, exits=sheet.exits())
    else:
        bounds = roads[0].level.walkable.bounds
        scene = Scene.of_bounds(bounds, np.array(bounds[:2]))
    for streets in (file.level for file in roads):
        scenery = {kind: [shape] for kind, shape in streets.scenery.items()}
        scene = scene.with_roads([streets.walkable], scenery, _signals(streets.signals, roads[0].path.parent))
    return scene


def _signals(signals: Sequence[SignalLines], folder: Path) -> list[SignalLines]:
    changes = read_phase_changes(folder / SIGNAL_PHASES)
    try:
        return as_they_ran(signals, changes)
    except ValueError as error:
        raise ValueError(f"{folder / SIGNAL_PHASES} is damaged: {error}") from None


def _read_table(path: Path, columns: dict[str, Callable[[str], Any]]) -> list[tuple[Any, ...]]:
    """Rows of an id and these columns, in order. A run that was killed has none."""
    if not path.is_file():
        return []
    try:
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file)
            return sorted(
                (
                    int(row["id"]),
                    *(read(row.get(name, "") if name in _NEWER else row[name]) for name, read in columns.items()),
                )
                for row in rows
            )
    except (ValueError, KeyError, TypeError, csv.Error) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None


def _size(text: str) -> float:
    if not 0 < float(text) <= _LONGEST:
        raise ValueError(f"no vehicle measures {text:.20}")
    return float(text)


def _radius(text: str) -> float:
    if not 0 < (radius := float(text or _RADIUS)) < 1:
        raise ValueError(f"nobody has a radius of {text:.20}")
    return radius


def _seconds(text: str) -> float:
    if not math.isfinite(seconds := float(text or 0)):
        raise ValueError(f"{text:.20} is not a time")
    return seconds


def _kinds(title: str, rows: list[tuple[Any, ...]], column: int, known: Iterable[str]) -> Kinds:
    # The table guards names that a spreadsheet would run, and the summary has them as they are.
    real = {as_text(name): name for name in known}
    cells = list(dict.fromkeys([*real, *(row[column] for row in rows if row[column])]))
    numbers = {cell: number for number, cell in enumerate(cells)}
    names = [real.get(cell, cell) for cell in cells]
    key = Key(title, dict(enumerate(names)).__getitem__, known=range(len(names)))
    ids = np.array([row[0] for row in rows], np.int64)
    return key, ids, np.array([numbers.get(row[column], Key.ABSENT) for row in rows], np.int64)
