"""Density and time in jams on squares of a metre, in memory that follows the ground that people tread."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ecs
from ecs import Column, f32, f64, i32, i64
from systems.jit import clamp, inlined

# Seconds over which density is averaged, so that a passing knot of people is not a peak.
DENSITY_MEMORY = 4.0
# Someone is in a jam while slower than this share of the speed they want: about 3 people/m² in a corridor.
JAM_SPEED = 0.25
# Squares are made in blocks of this many a side, when someone first enters the block.
_SIDE = 16


class MapSquare(ecs.Record):
    density: f32 = 0.0
    peak: f32 = 0.0
    seen: i64 = 0
    """The sample that `density` is of. It has decayed since."""
    visits: i64 = 0
    jams: i64 = 0


class Maps(ecs.Resource):
    slots: NDArray[np.int32]
    """By row and column of blocks, each one's place among the blocks of `squares`, or -1."""
    squares: Column[MapSquare]
    left: f32 = 0.0
    bottom: f32 = 0.0
    columns: i32 = 1
    rows: i32 = 1
    interval: f64 = 0.0
    blocks: i64 = 0
    samples: i64 = 0

    def sample(self, points: NDArray[np.float32], jammed: NDArray[np.bool_]) -> None:
        while not _add_sample(self, points, jammed):
            squares = np.asarray(self.squares)
            lacking = max(self.blocks * _SIDE**2 - len(squares), len(squares) // 4)
            self.squares = np.append(squares, np.zeros(lacking, squares.dtype))  # type: ignore[assignment]

    def trodden(self) -> tuple[NDArray[np.float64], dict[str, NDArray[np.float64]]]:
        """The local centre of each square in which someone was seen, row by row, and its values."""
        places = np.flatnonzero(self.squares["visits"])
        blocks = np.argwhere(self.slots >= 0)[np.argsort(self.slots[self.slots >= 0])][places // _SIDE**2]
        row, column = blocks[:, 0] * _SIDE + places // _SIDE % _SIDE, blocks[:, 1] * _SIDE + places % _SIDE
        order = np.lexsort((column, row))
        squares = np.asarray(self.squares)[places[order]]
        return np.column_stack([column, row])[order] + 0.5 + (self.left, self.bottom), {
            "peak_density": squares["peak"].astype(np.float64).round(3),
            "mean_density": (squares["visits"] / max(self.samples, 1)).round(6),
            "jam_time": (squares["jams"] * self.interval).round(3),
        }


def make_maps(bounds: ArrayLike, interval: float) -> Maps:
    """Over local `bounds`, for samples that are `interval` seconds apart."""
    low, high = np.reshape(bounds, (2, 2))
    columns, rows = np.ceil(high - low - 1e-6).astype(np.int32).clip(1)
    slots = np.full((rows // _SIDE + 1, columns // _SIDE + 1), -1, np.int32)
    return Maps(slots, left=low[0], bottom=low[1], columns=columns, rows=rows, interval=interval)  # type: ignore[call-arg]


@inlined
def _cell_at(maps: Maps, x: f32, y: f32) -> tuple[int, int]:
    row, column = (
        clamp(y - maps.bottom, f32(0), f32(maps.rows - 1)),
        clamp(x - maps.left, f32(0), f32(maps.columns - 1)),
    )
    return int(row), int(column)


@ecs.kernel
def _add_sample(maps: Maps, points: Any, jammed: Any) -> bool:
    """Gives False, having counted nobody, if `squares` must first grow."""
    for person in range(len(points)):
        row, column = _cell_at(maps, points[person, 0], points[person, 1])
        if maps.slots[row // _SIDE, column // _SIDE] < 0:
            maps.slots[row // _SIDE, column // _SIDE] = maps.blocks
            maps.blocks += 1
    if maps.blocks * _SIDE * _SIDE > len(maps.squares):
        return False
    rate = maps.interval / DENSITY_MEMORY
    kept = math.exp(-rate)
    for person in range(len(points)):
        row, column = _cell_at(maps, points[person, 0], points[person, 1])
        square = maps.squares[
            (maps.slots[row // _SIDE, column // _SIDE] * _SIDE + row % _SIDE) * _SIDE + column % _SIDE
        ]
        since = maps.samples - square.seen
        if since > 0:
            square.density *= kept if since == 1 else math.exp(-rate * since)
        square.density += 1 - kept
        square.peak, square.seen = max(square.peak, square.density), maps.samples
        square.visits += 1
        square.jams += jammed[person]
    maps.samples += 1
    return True
