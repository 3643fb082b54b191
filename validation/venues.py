"""Small scenarios, and plain ways to watch them."""

import hashlib
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import LineString, box
from shapely.geometry.base import BaseGeometry

from systems import crowd
from systems.crowd.walking.models.registry import DEFAULT_MODEL

Paths = dict[int, NDArray[np.float64]]


def scenario(
    plan: BaseGeometry, exits: Iterable[BaseGeometry], *groups: dict[str, Any], model: str = DEFAULT_MODEL, **keys: Any
) -> crowd.Scenario:
    """Exits and groups are named by their index."""
    return crowd.Scenario(
        geometry={"wkt": plan},
        exits=[{"name": str(index), "area": area} for index, area in enumerate(exits)],
        groups=[{"name": str(index), "model": model, **group} for index, group in enumerate(groups)],
        **keys,
    )


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="jostle-validation-")


def standing_at(*rows: Sequence[float], **keys: Any) -> dict[str, Any]:
    """A group that starts at rows of (x, y) or (x, y, time)."""
    header = ["x", "y", "time"][: len(rows[0])]
    text = "\n".join(",".join(map(str, row)) for row in (header, *rows))
    path = Path(_scratch().name, f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.csv")
    path.write_text(text, encoding="utf-8")
    return {"positions": path, **keys}


def line(name: str, *points: tuple[float, float]) -> dict[str, Any]:
    return {"name": name, "line": LineString(points)}


def two_rooms(door: float) -> tuple[BaseGeometry, list[BaseGeometry]]:
    """Rooms to the north and south of a door at the origin, and an exit at the far end of each."""
    plan = box(-6, 0, 6, 10) | box(-door / 2, -0.3, door / 2, 0) | box(-6, -5, 6, -0.3)
    return plan, [box(-6, -5, 6, -4), box(-6, 9, 6, 10)]


def bottleneck(door: float, count: int, behaviour: str = "normal", **keys: Any) -> crowd.Scenario:
    """A crowd in the northern of `two_rooms` leaves across the line `door`."""
    plan, exits = two_rooms(door)
    group = {"count": count, "area": box(-6, 0, 6, 10), "behaviour": behaviour}
    return scenario(plan, exits[:1], group, lines=[line("door", (-door / 2, -0.1), (door / 2, -0.1))], **keys)


def simulate(venue: crowd.Scenario) -> crowd.Simulation:
    return crowd.Simulation(venue, threads=1)


def run(venue: crowd.Scenario) -> crowd.Result:
    return simulate(venue).run()


def time_to_empty(venue: crowd.Scenario) -> float:
    """Infinite if the run stalls or runs out of time."""
    summary = run(venue).summary
    return float(summary["evacuation_time"] if summary["status"] == "finished" else np.inf)


def watch(simulation: crowd.Simulation, seconds: float = np.inf, every: float | None = None) -> Paths:
    """Each person's path, with a point at every step or `every` so many seconds."""
    ids, points = [], []
    while simulation.status == "running" and simulation.time < seconds:
        ids.append(simulation.ids())
        points.append(simulation.positions())
        simulation.advance(every or simulation.dt)
    order = np.argsort(who := np.concatenate(ids), kind="stable")
    people, firsts = np.unique(who[order], return_index=True)
    return dict(zip(people.tolist(), np.split(np.concatenate(points)[order], firsts[1:]), strict=True))


def trespassers(plan: BaseGeometry, paths: Paths) -> int:
    """How many paths leave the plan or are not finite."""
    shapely.prepare(plan)
    return sum(
        not (np.isfinite(path).all() and plan.covers(LineString(path))) for path in paths.values() if len(path) > 1
    )
