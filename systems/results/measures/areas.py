"""Density and speed in the measurement areas, streamed to areas.csv."""

import csv
import io
import os
import tempfile
import weakref
import zlib
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from systems.results.files.checkpoint import CheckpointError
from systems.results.files.tables import Table, as_text
from systems.results.level_shapes import Shapes
from systems.results.measures.ledger import rounded

_COLUMNS = ("time", "area", "people", "density", "speed")
_BLOCK = 1 << 20


class AreaMeter:
    """`areas` are in local coordinates. Without a `path`, the rows go to a temporary file."""

    def __init__(self, areas: Shapes, path: Path | None) -> None:
        self._areas, self._path = areas, path
        self._size = self._checksum = 0
        self._file: IO[bytes]
        shapely.prepare(list(areas.values()))

    def start(self) -> None:
        """Open the file, and drop any rows that came after the checkpoint."""
        self._file = tempfile.TemporaryFile() if self._path is None else self._path.open("a+b")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.truncate(self._size)
        if not self._size:
            self._append([_COLUMNS])

    def sample(self, time: float, points: NDArray[np.float32], speeds: NDArray[np.float32]) -> None:
        rows = []
        x, y = points.T
        for name, shape in self._areas.items():
            left, bottom, right, top = shape.bounds
            near = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
            inside = near[shapely.contains_xy(shape, x[near], y[near])]
            speed = round(float(speeds[inside].mean(dtype=np.float64)), 4) if len(inside) else ""
            rows.append((time, as_text(name), len(inside), float(f"{len(inside) / shape.area:.5g}"), speed))
        self._append(rows)

    def _append(self, rows: list[Any]) -> None:
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        data = text.getvalue().encode()
        self._file.write(data)
        self._file.flush()
        self._size, self._checksum = self._size + len(data), zlib.crc32(data, self._checksum)

    def table(self) -> Table:
        """The columns of areas.csv, read back. The speed in an empty area is NaN."""
        self._file.seek(0)
        rows = csv.reader(line.decode() for line in self._file)
        next(rows)
        numbers = ((float(time), int(n), float(density), float(speed or "nan")) for time, _, n, density, speed in rows)
        time, people, density, speed = np.fromiter(chain.from_iterable(numbers), np.float64).reshape(-1, 4).T
        names = np.resize(np.array(list(self._areas), object), len(time))
        return dict(zip(_COLUMNS, (time, names, people.astype(np.int64), density, speed), strict=True))

    def summaries(self, table: Table) -> dict[str, dict[str, Any]]:
        summaries = {}
        for index, (name, shape) in enumerate(self._areas.items()):
            own = {key: column[index :: len(self._areas)] for key, column in table.items()}
            used = own["people"] > 0
            speeds, weights = own["speed"][used], own["people"][used]
            summaries[name] = {
                "size": rounded(shape.area),
                "peak_density": float(own["density"].max(initial=0)),
                "peak_time": float(own["time"][own["people"].argmax()]) if used.any() else None,
                "mean_density": rounded(own["density"][used].mean()) if used.any() else None,
                "mean_speed": rounded(np.average(speeds, weights=weights)) if used.any() else None,
            }
        return summaries

    def state(self) -> dict[str, Any]:
        if self._size:
            os.fsync(self._file.fileno())
        return {"size": self._size, "checksum": self._checksum}

    def restore(self, state: dict[str, Any]) -> None:
        self._size, self._checksum = state["size"], state["checksum"]
        if self._path and self._size and _checksum(self._path, self._size) != self._checksum:
            raise CheckpointError(f"{self._path} is missing or has changed since the checkpoint")


def empty_table() -> Table:
    return dict(zip(_COLUMNS, (np.empty(0, kind) for kind in (float, object, np.int64, float, float)), strict=True))


def _checksum(path: Path, size: int) -> int | None:
    """Of a file's first `size` bytes, if it has them."""
    if not path.is_file() or path.stat().st_size < size:
        return None
    checksum = 0
    with path.open("rb") as file:
        for done in range(0, size, _BLOCK):
            checksum = zlib.crc32(file.read(min(_BLOCK, size - done)), checksum)
    return checksum
