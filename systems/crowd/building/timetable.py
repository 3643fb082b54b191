"""When each exit is open, in steps."""

import math

import numpy as np
from numpy.typing import NDArray

from systems.scenario.people import Exit


class Timetable:
    """An exit is open for the steps that lie wholly within one of its periods."""

    def __init__(self, exits: list[Exit], dt: float) -> None:
        self.scheduled = [index for index, exit in enumerate(exits) if exit.open is not None]
        periods = [(index, *period) for index, exit in enumerate(exits) for period in _merged(exit.open)]
        owners, opens, closes = np.array(periods, np.float64).reshape(-1, 3).T
        opens, closes = np.ceil(opens / dt - 1e-6), np.floor(closes / dt + 1e-6)
        real = opens < closes
        self._owners, self._opens, self._closes = owners[real].astype(int), opens[real], closes[real]
        self._changes = np.unique([*self._opens, *self._closes, math.inf])
        self._exits = len(exits)

    def steps_to_open(self, step: int) -> NDArray[np.float64]:
        """For each exit: 0 if it is open, and infinite if it never will be again."""
        steps, ahead = np.full(self._exits, np.inf), self._closes > step
        np.minimum.at(steps, self._owners[ahead], np.maximum(self._opens[ahead] - step, 0))
        return steps

    def next_change(self, step: int) -> float:
        """The first step after this one at which an exit opens or closes."""
        return float(self._changes[np.searchsorted(self._changes, step, side="right")])


def _merged(periods: list[tuple[float, float]] | None) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in [(0.0, math.inf)] if periods is None else sorted(periods):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged
