"""Density and time in jams on squares of a metre, in memory that follows the ground that people tread."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Seconds over which density is averaged, so that a passing knot of people is not a peak.
DENSITY_MEMORY = 4.0
# Someone is in a jam while slower than this share of the speed they want: about 3 people/m² in a corridor.
JAM_SPEED = 0.25
# Squares are made in blocks of this many a side, when someone first enters the block.
_SIDE = 16
_SQUARE = np.dtype(
    [("density", np.float32), ("peak", np.float32), ("seen", np.int64), ("visits", np.int64), ("jams", np.int64)]
)


class Maps:
    """Over local `bounds`, for samples that are `interval` seconds apart."""

    def __init__(self, bounds: ArrayLike, interval: float) -> None:
        low, high = np.reshape(bounds, (2, 2))
        self._corner = low.astype(np.float32)
        self._size = np.ceil(high - low - 1e-6).astype(np.int32).clip(1)
        self._across = int(self._size[0]) // _SIDE + 1
        self._interval = interval
        self._kept = np.exp(-interval / DENSITY_MEMORY)
        self._slots = np.full(self._across * (int(self._size[1]) // _SIDE + 1), -1, np.int32)
        self._blocks = np.empty(0, np.int32)
        self._squares = np.zeros(0, _SQUARE)
        self._samples = 0

    def sample(self, points: NDArray[np.float32], jammed: NDArray[np.bool_]) -> None:
        """Only occupied squares are touched: the density of the others has decayed when it is next needed."""
        places = self._places(points)
        occupied, people = self._count(places)
        squares = self._squares[occupied]
        earlier = squares["density"] * self._kept ** (self._samples - squares["seen"])
        squares["density"] = earlier + people * (1 - self._kept)
        squares["peak"] = np.maximum(squares["peak"], squares["density"])
        squares["seen"] = self._samples
        squares["visits"] += people
        self._squares[occupied] = squares
        occupied, people = self._count(places[jammed])
        self._squares["jams"][occupied] += people
        self._samples += 1

    def _places(self, points: NDArray[np.float32]) -> NDArray[np.int32]:
        column, row = (
            (points[:, axis] - self._corner[axis]).astype(np.int32).clip(0, self._size[axis] - 1) for axis in (0, 1)
        )
        blocks = row // _SIDE * self._across + column // _SIDE
        if len(new := np.unique(blocks[self._slots[blocks] < 0])):
            self._add(new)
        return (self._slots[blocks] * _SIDE + row % _SIDE) * _SIDE + column % _SIDE

    def _add(self, blocks: NDArray[np.int32]) -> None:
        self._slots[blocks] = np.arange(len(blocks)) + len(self._blocks)
        self._blocks = np.append(self._blocks, blocks)
        if (lacking := len(self._blocks) * _SIDE**2 - len(self._squares)) > 0:
            self._squares = np.append(self._squares, np.zeros(max(lacking, len(self._squares) // 4), _SQUARE))

    def _count(self, places: NDArray[np.int32]) -> tuple[NDArray[Any], NDArray[Any]]:
        if len(places) * 8 < len(self._squares):
            return np.unique(places, return_counts=True)
        counts = np.bincount(places)
        return np.flatnonzero(counts), counts[counts > 0]

    def squares(self) -> tuple[NDArray[np.float64], dict[str, NDArray[np.float64]]]:
        """The local centre of each square in which someone was seen, row by row, and its values."""
        places = np.flatnonzero(self._squares["visits"])
        blocks = self._blocks[places // _SIDE**2]
        column = blocks % self._across * _SIDE + places % _SIDE
        row = blocks // self._across * _SIDE + places // _SIDE % _SIDE
        order = np.lexsort((column, row))
        squares = self._squares[places[order]]
        return np.column_stack([column, row])[order] + 0.5 + self._corner, {
            "peak_density": squares["peak"].astype(np.float64).round(3),
            "mean_density": (squares["visits"] / max(self._samples, 1)).round(6),
            "jam_time": (squares["jams"] * self._interval).round(3),
        }

    def state(self) -> dict[str, Any]:
        return {"blocks": self._blocks, "squares": self._squares, "samples": self._samples}

    def restore(self, state: dict[str, Any]) -> None:
        self._squares, self._samples = state["squares"], state["samples"]
        self._add(state["blocks"])
