"""Density and speed in the measurement areas."""

import math
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import ecs
from ecs import Column, f32, f64, i32, i64
from systems.results.files.tables import Table
from systems.results.level_shapes import Shapes
from systems.results.measures.ledger import rounded

_SPEED_DECIMALS = 4


class AreaSample(ecs.Record):
    people: i32 = 0
    speed: f32 = math.nan


class AreaSamples(ecs.Resource):
    """The methods take the `areas`, in local coordinates."""

    rows: Column[AreaSample]
    """By time and then by area. The first `count` are in use."""
    count: i64 = 0
    interval: f64 = 0.0

    def sample(self, areas: Shapes, points: NDArray[np.float32], speeds: NDArray[np.float32]) -> None:
        (x, y), rows = points.T, np.asarray(self.rows)
        if self.count + len(areas) > len(rows):
            self.rows = rows = np.append(rows, np.zeros(len(areas) + len(rows) // 8, rows.dtype))  # type: ignore[assignment]
        for row, shape in enumerate(areas.values(), self.count):
            left, bottom, right, top = shape.bounds
            near = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
            inside = speeds[near[shapely.contains_xy(shape, x[near], y[near])]]
            rows[row] = len(inside), inside.mean(dtype=np.float64).round(_SPEED_DECIMALS) if len(inside) else np.nan
        self.count += len(areas)

    def table(self, areas: Shapes, first: int = 0) -> Table:
        """The columns of areas.csv, from its row `first`. The speed in an empty area is NaN."""
        rows = np.asarray(self.rows)[first : self.count]
        sample, area = np.divmod(np.arange(first, self.count), max(len(areas), 1))
        sizes = np.array([shape.area for shape in areas.values()])
        densities, which = np.unique(rows["people"] / sizes[area], return_inverse=True)
        return {
            "time": (sample * self.interval).round(9),
            "area": np.array(list(areas), object)[area],
            "people": rows["people"].astype(np.int64),
            "density": np.array([float(f"{density:.5g}") for density in densities])[which],
            "speed": rows["speed"].astype(np.float64).round(_SPEED_DECIMALS),
        }


def area_summaries(areas: Shapes, table: Table) -> dict[str, dict[str, Any]]:
    summaries = {}
    for index, (name, shape) in enumerate(areas.items()):
        own = {key: column[index :: len(areas)] for key, column in table.items()}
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
