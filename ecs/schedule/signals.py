"""Signals on their way: waiting for their time, and then for each listener's next run."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

PENDING = np.dtype([("due", np.float64), ("entity", np.int64), ("name", np.int64)])
F32_ROUNDING = 2.0**-23  # So that a delay of `time.dt`, which is an f32, is one step.
FEW = 200  # Below this many items, a Python set is quicker than NumPy.
TOLERANCE = 1e-9  # So that ten steps of 0.1 s reach a delay of 1 s.


def due_time(now: float, delay: Any) -> Any:
    return now + delay * (1 - F32_ROUNDING)


class Signals:
    def __init__(self) -> None:
        # Each is sorted by `due`, and over twice as long as the next. So there are few, and a step with
        # nothing due costs the same however many wait.
        self.runs: list[np.ndarray] = []
        self.inboxes: dict[str, list[np.ndarray]] = {}  # By processor.

    def post(self, entities: np.ndarray, names: np.ndarray | int, due: np.ndarray | float) -> None:
        run = np.empty(len(entities), PENDING)
        run["due"], run["entity"], run["name"] = due, entities, names
        while self.runs and len(self.runs[-1]) <= 2 * len(run):
            run = np.concatenate([self.runs.pop(), run])
        if len(run):
            self.runs.append(run[np.argsort(run["due"], kind="stable")])

    def first_due(self) -> float:
        """A time before which `deliver` would hand out nothing."""
        if not self.runs:
            return math.inf
        due = min([run["due"].item(0) for run in self.runs])
        return float(min(due - 2 * TOLERANCE, due * (1 - 2 * TOLERANCE)))

    def deliver(self, now: float, listeners: Mapping[str, Sequence[int]]) -> None:
        """Hand what is due to those who listen for its name. A signal that nobody listens for is gone."""
        limit = now + TOLERANCE * max(1.0, now)
        for position, run in enumerate(self.runs):
            if run["due"][0] <= limit:
                count = _count_due(run, limit)
                self.runs[position] = run[count:]
                self._hand_out(run["entity"][:count], run["name"][:count], listeners)
        self.runs = [run for run in self.runs if len(run)]

    def _hand_out(self, entities: np.ndarray, names: np.ndarray, listeners: Mapping[str, Sequence[int]]) -> None:
        sent = set((names if len(names) < FEW else np.unique(names)).tolist())
        for listener, wanted in listeners.items():
            if heard := sent.intersection(wanted):
                chosen = entities.copy() if heard == sent else entities[reduce(or_, (names == name for name in heard))]
                self.inboxes.setdefault(listener, []).append(chosen)

    def rounds(self, listener: str) -> Iterator[np.ndarray]:
        """The signalled entities, in as many rounds as the most signalled has signals. Empties the inbox at the end."""
        if listener in self.inboxes:
            entities = np.concatenate(self.inboxes[listener])
            if len(entities) < FEW and len(set(entities.tolist())) == len(entities):
                yield entities
                entities = entities[:0]
            else:
                entities, counts = np.unique(entities, return_counts=True)
            while len(entities):
                yield entities
                entities, counts = entities[counts > 1], counts[counts > 1] - 1
            del self.inboxes[listener]

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for arrays in (self.runs, *self.inboxes.values()) for each in arrays)


def _count_due(run: np.ndarray, limit: float) -> int:
    return bisect_right(run["due"], limit)  # `searchsorted` would first copy the whole strided field.
