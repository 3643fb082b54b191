"""Traffic lights as they are drawn: bars across stop lines and across the ends of crossings."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# By the letters of a signal's phases. A light that says "stop, and then go" is a green arrow.
ASPECTS = dict.fromkeys("Ggs", "green") | dict.fromkeys("Yy", "amber") | dict.fromkeys("ru", "red")
ASPECTS |= dict.fromkeys("Oo", "off")


class SignalLines(NamedTuple):
    """Bars that change together, in phases of (seconds, aspect), the first beginning at `offset`."""

    offset: float
    phases: tuple[tuple[float, str], ...]
    lines: NDArray[np.float64]
    """By bar, end and axis."""

    def aspect_at(self, time: float) -> str:
        # A clock that is a sum of steps may fall a hair short of the moment of a change.
        moment = (time - self.offset + 1e-6) % sum(seconds for seconds, _ in self.phases)
        for seconds, aspect in self.phases:
            if (moment := moment - seconds) < 0:
                return aspect
        return aspect

    def to_json(self) -> dict[str, Any]:
        return {"offset": self.offset, "phases": self.phases, "lines": self.lines.round(2).reshape(-1, 4).tolist()}

    @classmethod
    def from_json(cls, keys: dict[str, Any]) -> "SignalLines":
        """Raises `ValueError`, `TypeError` or `KeyError` for what `to_json` could not have given."""
        phases = tuple((float(seconds), aspect) for seconds, aspect in keys["phases"])
        made = cls(float(keys["offset"]), phases, np.array(keys["lines"], np.float64).reshape(-1, 2, 2))
        if not made.is_sound():
            raise ValueError("a signal's phases or lines are damaged")
        return made

    def is_sound(self) -> bool:
        timed = all(0 < seconds < math.inf and aspect in ASPECTS.values() for seconds, aspect in self.phases)
        return bool(self.phases and timed and math.isfinite(self.offset) and np.isfinite(self.lines).all())
