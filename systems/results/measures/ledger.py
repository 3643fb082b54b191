"""Who was due, entered and left, and when."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Times come from a float32 step, whose rounding shows beyond this.
DECIMALS = 3
_NO_EXIT = -1
_ENTRY = np.dtype(
    [
        ("start", np.float64, 2),
        ("due_time", np.float64),
        ("start_time", np.float64),
        ("exit_time", np.float64),
        ("jam_time", np.float32),
        ("group", np.int32),
        ("exit", np.int32),
    ]
)


class Ledger:
    """One entry for each id. Noting an event twice does no harm."""

    def __init__(self, groups: Sequence[str], exits: Sequence[str]) -> None:
        self._groups, self._exits = groups, exits
        self._room = self._entries = np.empty(0, _ENTRY)

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def starts(self) -> NDArray[np.float64]:
        """In local coordinates."""
        return self._entries["start"]

    @property
    def start_times(self) -> NDArray[np.float64]:
        return self._entries["start_time"]

    def expect(self, groups: ArrayLike, starts: ArrayLike, due_times: ArrayLike) -> None:
        first, end = len(self), len(self) + np.size(groups)
        if end > len(self._room):  # With room to spare, so that adding people one by one is not quadratic.
            self._room = np.empty(max(end, first + first // 4), _ENTRY)
            self._room[:first] = self._entries
        self._entries = self._room[:end]
        new = self._entries[first:]
        new[:] = (0, 0, np.nan, np.nan, 0, 0, _NO_EXIT)
        new["group"], new["start"], new["due_time"] = groups, starts, due_times

    def enter(self, ids: NDArray[np.integer], time: float, starts: ArrayLike | None = None) -> None:
        self._entries["start_time"][ids] = time
        if starts is not None:
            self._entries["start"][ids] = starts

    def depart(self, departures: NDArray[Any]) -> None:
        self._entries["exit"][departures["person"]] = departures["exit"]
        self._entries["exit_time"][departures["person"]] = np.round(departures["time"], DECIMALS)

    def remove(self, ids: NDArray[np.integer], time: float) -> None:
        self._entries["exit_time"][ids] = time

    def hold_up(self, ids: NDArray[np.integer], seconds: float) -> None:
        self._entries["jam_time"][ids] += seconds

    def exit_counts(self) -> dict[str, int]:
        counts = np.bincount(self._entries["exit"] + 1, minlength=len(self._exits) + 1)[1:]
        return dict(zip(self._exits, counts.tolist(), strict=True))

    def removed(self) -> int:
        return int(np.count_nonzero((self._entries["exit"] == _NO_EXIT) & (self._entries["exit_time"] >= 0)))

    def last_exit_time(self) -> float:
        return float(self._entries["exit_time"][self._entries["exit"] != _NO_EXIT].max(initial=0))

    def group_summaries(self) -> dict[str, dict[str, Any]]:
        summaries = {}
        for name, entries in self._by_group().items():
            times = entries["exit_time"][entries["exit"] != _NO_EXIT]
            summaries[name] = {
                "agents": len(entries),
                "exited": len(times),
                "median_exit_time": rounded(np.median(times)) if len(times) else None,
                "last_exit_time": rounded(times.max()) if len(times) else None,
                "mean_jam_time": rounded(entries["jam_time"].mean(dtype=np.float64)) if len(entries) else None,
            }
        return summaries

    def backlogs(self, now: float, dt: float) -> dict[str, dict[str, Any]]:
        """For each group that does not all stand there at the start: how many waited for room, and how long."""
        summaries = {}
        for name, entries in self._by_group().items():
            if (entries["start_time"] == 0).all():
                continue
            since, until = waits(entries["due_time"], entries["start_time"], entries["exit_time"], now, dt)
            seconds, due = np.minimum(until, now) - since, int((entries["due_time"] <= now).sum())
            summaries[name] = {
                "peak": int((by_then(since, since) - by_then(until, since)).max(initial=0)),
                "waiting": int(np.isinf(until).sum()),
                "mean_wait": rounded(seconds.sum() / max(due, 1)),
                "longest_wait": rounded(seconds.max(initial=0)),
            }
        return summaries

    def _by_group(self) -> dict[str, NDArray[np.void]]:
        order = np.argsort(self._entries["group"], kind="stable")
        ends = np.cumsum(np.bincount(self._entries["group"], minlength=len(self._groups)))
        return {name: self._entries[rows] for name, rows in zip(self._groups, np.split(order, ends), strict=False)}

    def table(self, starts: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        """The columns of people.csv, given the placed `starts`. What has not happened is NaN, or the empty name."""
        entries = self._entries
        return {
            "id": np.arange(len(entries)),
            "group": np.array(self._groups, object)[entries["group"]],
            "start_time": entries["start_time"].copy(),
            "start_x": starts[:, 0].round(5),
            "start_y": starts[:, 1].round(5),
            "exit": np.array([*self._exits, ""], object)[entries["exit"]],
            "exit_time": entries["exit_time"].copy(),
            "due_time": entries["due_time"].round(6),
            "jam_time": entries["jam_time"].astype(np.float64).round(DECIMALS),
        }

    def state(self) -> dict[str, Any]:
        return {"entries": self._entries}

    def restore(self, state: dict[str, Any]) -> None:
        self._room = self._entries = state["entries"]


def waits(
    due: NDArray[np.float64], entered: NDArray[np.float64], gone: NDArray[np.float64], now: float, dt: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """From and until when people waited for room, not counting the wait for the next step. Infinity: they still do."""
    since = np.ceil(due / dt - 1e-9) * dt
    until = np.fmin(np.fmin(entered, gone), np.inf)
    waited = (until > since + dt / 2) & (since < now + dt / 2)
    return np.minimum(since[waited].round(9), now), until[waited]


def by_then(events: NDArray[np.float64], times: NDArray[np.float64]) -> NDArray[np.intp]:
    """How many of the events had happened at each time. NaN never happens."""
    return np.searchsorted(np.sort(events), times, side="right")


def rounded(value: Any) -> float:
    return round(float(value), DECIMALS)
