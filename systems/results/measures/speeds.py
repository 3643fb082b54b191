"""Speed as the ground gained between samples. That of a single step would count the shuffling in a jam."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Speedometer:
    """Samples are `interval` seconds apart. A move of more than `jump` is one to another level."""

    def __init__(self, interval: float, jump: float) -> None:
        self._interval, self._jump = interval, jump
        self._last = np.empty(0, np.complex64)
        """By id, x + iy: one read from memory a person. NaN for those who were not walking."""

    def measure(
        self,
        ids: NDArray[np.int32],
        points: NDArray[np.float32],
        velocities: NDArray[np.float32],
        walking: NDArray[np.bool_],
    ) -> NDArray[np.float32]:
        """Someone who was not walking on this level at the last sample has the speed of their last step."""
        if (lacking := int(ids.max(initial=-1)) + 1 - len(self._last)) > 0:
            self._last = np.pad(self._last, (0, max(lacking, len(self._last) // 4)), constant_values=np.nan)
        places = points.view(np.complex64)[:, 0]
        moved = np.abs(places - self._last[ids])
        self._last[ids] = np.where(walking, places, np.complex64(np.nan))
        speeds, unknown = moved / np.float32(self._interval), ~(moved < self._jump)
        speeds[unknown] = np.hypot(*velocities[unknown].T)
        return speeds.astype(np.float32, copy=False)

    def state(self) -> dict[str, Any]:
        return {"last": self._last}

    def restore(self, state: dict[str, Any]) -> None:
        self._last = state["last"]
