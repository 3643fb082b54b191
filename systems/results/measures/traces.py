"""The paths of a few people for the pictures, in memory that does not grow with the run's length."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLLOWED = 200
MOST_SAMPLES = 2000


class Traces:
    def __init__(self) -> None:
        self.followed = np.empty(0, np.int64)
        self._is_followed = np.zeros(1, bool)
        self._samples: list[NDArray[np.float32]] = []
        self._seen, self._stride = 0, 1

    def expect(self, first: int, count: int) -> None:
        """Follow some of these new ids, while there is room."""
        if room := min(count, FOLLOWED - len(self.followed)):
            self._follow(first + np.sort(np.random.default_rng(0).choice(count, room, replace=False)))

    def _follow(self, ids: NDArray[np.int64]) -> None:
        self.followed = np.append(self.followed, ids)
        self._is_followed = np.isin(np.arange(self.followed.max(initial=0) + 2), self.followed)

    def sample(self, ids: NDArray[np.int32], points: NDArray[np.float32]) -> None:
        if self._seen % self._stride == 0:
            if len(self._samples) == MOST_SAMPLES:
                self._samples, self._stride = self._samples[::2], self._stride * 2
            rows = np.flatnonzero(self._is_followed.take(ids, mode="clip"))
            sample = np.full((FOLLOWED, 2), np.nan, np.float32)
            sample[np.searchsorted(self.followed, ids[rows])] = points[rows]
            self._samples.append(sample)
        self._seen += 1

    def paths(self) -> NDArray[np.float32]:
        """Local points by followed person, sample and axis; NaN while they are absent."""
        return self._stacked().swapaxes(0, 1)[: len(self.followed)]

    def _stacked(self) -> NDArray[np.float32]:
        return np.array(self._samples, np.float32).reshape(-1, FOLLOWED, 2)

    def state(self) -> dict[str, Any]:
        return {"followed": self.followed, "samples": self._stacked(), "seen": self._seen, "stride": self._stride}

    def restore(self, state: dict[str, Any]) -> None:
        self._follow(state["followed"])
        self._samples, self._seen, self._stride = list(state["samples"]), state["seen"], state["stride"]
