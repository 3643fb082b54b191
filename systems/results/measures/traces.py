"""The paths of a few people for the pictures, in memory that does not grow with the run's length."""

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import i64

FOLLOWED = 200
MOST_SAMPLES = 2000


class Traces(ecs.Resource):
    followed: NDArray[np.int64]
    is_followed: NDArray[np.bool_] = np.zeros(1, bool)
    """By id. The last one stands for all higher ids."""
    points: NDArray[np.float32] = np.empty((0, FOLLOWED, 2), np.float32)
    """By sample, followed person and axis. The first `kept` samples are in use."""
    kept: i64 = 0
    seen: i64 = 0
    stride: i64 = 1

    def expect(self, first: int, count: int) -> None:
        """Follow some of these new ids, while there is room."""
        if room := min(count, FOLLOWED - len(self.followed)):
            chosen = first + np.sort(np.random.default_rng(0).choice(count, room, replace=False))
            self.follow(chosen)

    def follow(self, ids: NDArray[np.int64]) -> None:
        self.followed = np.append(self.followed, ids)
        self.is_followed = np.isin(np.arange(self.followed.max(initial=0) + 2), self.followed)

    def sample(self, ids: NDArray[np.int32], points: NDArray[np.float32]) -> None:
        if self.seen % self.stride == 0:
            if self.kept == MOST_SAMPLES:
                self.kept, self.stride = MOST_SAMPLES // 2, self.stride * 2
                self.points[: self.kept] = self.points[:MOST_SAMPLES:2]
            if self.kept == len(self.points):
                self.points = np.pad(self.points, ((0, min(self.kept + 1, MOST_SAMPLES - self.kept)), (0, 0), (0, 0)))
            rows, sample = np.flatnonzero(self.is_followed.take(ids, mode="clip")), self.points[self.kept]
            sample[:] = np.nan
            sample[np.searchsorted(self.followed, ids[rows])] = points[rows]
            self.kept += 1
        self.seen += 1

    def paths(self) -> NDArray[np.float32]:
        """Local points by followed person, sample and axis; NaN while they are absent."""
        return self.points[: self.kept, : len(self.followed)].swapaxes(0, 1).copy()
