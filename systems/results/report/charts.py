"""A run's measurements against time."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from systems.drawing.figures import SERIES, SOLID, WALL, legend
from systems.results.measures.ledger import by_then, waits
from systems.results.run_data import RunData

_POINTS = 600
# A shorter window would show single people and not a flow.
_LEAST_WINDOW = 10.0

Curves = dict[str, NDArray[Any]]


def departures(axes: Axes, result: RunData) -> None:
    people, exits, times = result.people, result.summary["exits"], _times(result)
    gone = np.where(np.isnan(people["start_time"]), np.nan, people["exit_time"])
    inside = by_then(people["start_time"], times) - by_then(gone, times)
    axes.fill_between(times, inside, color=SOLID, linewidth=0)
    everyone = axes.plot(times, inside, color=WALL, linewidth=2)[0]
    curves = {f"left by {name}": by_then(gone[people["exit"] == name], times) for name in largest(exits)}
    _chart(axes, "People over time", "people", times, curves, first=(everyone, "inside"))


def groups(axes: Axes, result: RunData) -> None:
    people, times = result.people, _times(result)
    left = np.where(people["exit"] == "", np.nan, people["exit_time"])
    sizes = {name: group["agents"] for name, group in result.summary["groups"].items() if group["agents"]}
    curves = {name: 100 * by_then(left[people["group"] == name], times) / sizes[name] for name in largest(sizes)}
    _chart(axes, "Share of each group that has left", "%", times, curves)


def backlogs(axes: Axes, result: RunData) -> None:
    people, summary, times, curves = result.people, result.summary, _times(result), {}
    for name in largest({name: backlog["peak"] for name, backlog in summary["backlog"].items()}):
        columns = (people[key][people["group"] == name] for key in ("due_time", "start_time", "exit_time"))
        since, until = waits(*columns, now=summary["simulated_time"], dt=summary["dt"])  # type: ignore[misc]
        curves[name] = by_then(since, times) - by_then(until, times)
    _chart(axes, "Waiting for room to enter", "people", times, curves)


def counts(axes: Axes, result: RunData) -> None:
    times = _times(result)
    curves = {name: by_then(events, times) for name, events in _crossing_times(result).items()}
    _chart(axes, "People who have crossed", "people", times, curves)


def flows(axes: Axes, result: RunData) -> None:
    times = _times(result)
    window = max(_LEAST_WINDOW, _LEAST_WINDOW * round(times[-1] / 40 / _LEAST_WINDOW))
    starts, ends = (np.clip(times + side * window / 2, 0, times[-1]) for side in (-1, 1))
    curves = {
        name: (by_then(events, ends) - by_then(events, starts)) / (ends - starts)
        for name, events in _crossing_times(result).items()
    }
    _chart(axes, f"Flow, averaged over {window:g} s", "people/s", times, curves)


def densities(axes: Axes, result: RunData) -> None:
    _chart(axes, "Density", "people/m²", *_area_curves(result, "density"))


def speeds(axes: Axes, result: RunData) -> None:
    _chart(axes, "Mean speed of those inside", "m/s", *_area_curves(result, "speed"))


def vehicles(axes: Axes, result: RunData) -> None:
    assert result._scene.traffic
    table, history, times = result.vehicles, result._scene.traffic.history, _times(result)
    entered = by_then(table["depart_time"], times)
    driving = entered - by_then(table["arrival_time"], times)
    axes.fill_between(times, driving, color=SOLID, linewidth=0)
    everyone = axes.plot(times, driving, color=WALL, linewidth=2)[0]
    curves = {
        "standing": np.interp(times, history["time"], history["standing"]),
        "waiting to enter": by_then(table["due_time"], times) - entered,
    }
    _chart(axes, "Vehicles over time", "vehicles", times, curves, first=(everyone, "on the roads"))


def trips(axes: Axes, result: RunData) -> None:
    """Of those that arrived."""
    table = {key: column[~np.isnan(result.vehicles["arrival_time"])] for key, column in result.vehicles.items()}
    edges = np.histogram_bin_edges(table["due_time"], int(np.clip(len(table["id"]) // 10, 2, 60)))
    durations = {
        "trip": table["arrival_time"] - table["depart_time"],
        "delay before departure": table["depart_time"] - table["due_time"],
        "standing": table["waiting_time"],
    }
    counts = np.histogram(table["due_time"], edges)[0]
    times, known = (edges[1:] + edges[:-1]) / 2, counts > 0
    curves = {
        name: np.histogram(table["due_time"], edges, weights=seconds)[0][known] / counts[known]
        for name, seconds in durations.items()
    }
    _chart(axes, "Mean trip, by the time when it was due to start", "s", times[known], curves)


def largest(sizes: dict[str, Any]) -> Iterable[str]:
    """As many names as there are colours, in their own order."""
    kept = sorted(sizes, key=sizes.__getitem__, reverse=True)[: len(SERIES)]
    return (name for name in sizes if name in kept)


def _times(result: RunData) -> NDArray[np.float64]:
    return np.linspace(0, max(result.summary["simulated_time"], result.summary["dt"]), _POINTS)


def _crossing_times(result: RunData) -> Curves:
    names = largest({name: line["count"] for name, line in result.summary["lines"].items()})
    return {name: result.crossings["time"][result.crossings["line"] == name] for name in names}


def _area_curves(result: RunData, column: str) -> tuple[NDArray[np.float64], Curves]:
    """A long run's samples are averaged in batches."""
    table, areas = result.areas, result.summary["areas"]
    times = table["time"][:: len(areas)]
    firsts, curves = np.arange(0, len(times), math.ceil(len(times) / _POINTS)), {}
    for name in largest({name: area["peak_density"] for name, area in areas.items()}):
        values = table[column][table["area"] == name]
        known = np.add.reduceat(np.isfinite(values).astype(int), firsts)
        curves[name] = np.add.reduceat(np.nan_to_num(values), firsts) / np.where(known, known, np.nan)
    return times[firsts], curves


def _chart(
    axes: Axes, title: str, unit: str, times: NDArray[np.float64], curves: Curves, first: tuple[Any, str] | None = None
) -> None:
    keys = [first] if first else []
    for colour, (name, values) in zip(SERIES, curves.items(), strict=False):
        keys.append((axes.plot(times, values, color=colour, linewidth=1.4)[0], name))
    legend(axes, [key for key, _ in keys], [name for _, name in keys], loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(xlabel="time (s)", ylabel=unit, xlim=(0, times[-1] or 1), ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=unit in ("people", "vehicles"), steps=[1, 2, 5, 10]))
    axes.set_title(title, loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
