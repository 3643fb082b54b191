"""Traffic lights as they are drawn: bars across stop lines and across the ends of crossings."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# By the letters of a signal's phases. A light that says "stop, and then go" is a green arrow.
ASPECTS = dict.fromkeys("Ggs", "green") | dict.fromkeys("Yy", "amber") | dict.fromkeys("ru", "red")
ASPECTS |= dict.fromkeys("Oo", "off")


_FOR_EVER = 1e10


class PhaseChange(NamedTuple):
    """From this `time`, an actuated signal is in that phase."""

    time: float
    signal: int
    phase: int


def phase_at(seconds: Sequence[float], offset: float, time: float) -> int:
    """Of a cycle whose phases last so long, and whose first begins at `offset`."""
    # A clock that is a sum of steps may fall a hair short of the moment of a change.
    moment = (time - offset + 1e-6) % sum(seconds)
    for phase, duration in enumerate(seconds):
        if (moment := moment - duration) < 0:
            return phase
    return len(seconds) - 1


class SignalLines(NamedTuple):
    """Bars that change together, in phases of (seconds, aspect), the first beginning at `offset`."""

    offset: float
    phases: tuple[tuple[float, str], ...]
    lines: NDArray[np.float64]
    """By bar, end and axis."""
    actuated: int | None = None
    """The number of their signal, if traffic prolongs its phases. The time alone does not then tell their aspect."""

    def aspect_at(self, time: float) -> str:
        return self.phases[phase_at([seconds for seconds, _ in self.phases], self.offset, time)][1]

    def to_json(self) -> dict[str, Any]:
        keys = {"offset": self.offset, "phases": self.phases, "lines": self.lines.round(2).reshape(-1, 4).tolist()}
        return keys if self.actuated is None else keys | {"actuated": self.actuated}

    @classmethod
    def from_json(cls, keys: dict[str, Any]) -> "SignalLines":
        """Raises `ValueError`, `TypeError` or `KeyError` for what `to_json` could not have given."""
        phases = tuple((float(seconds), aspect) for seconds, aspect in keys["phases"])
        actuated = int(keys["actuated"]) if "actuated" in keys else None
        made = cls(float(keys["offset"]), phases, np.array(keys["lines"], np.float64).reshape(-1, 2, 2), actuated)
        if not made.is_sound():
            raise ValueError("a signal's phases or lines are damaged")
        return made

    def is_sound(self) -> bool:
        timed = all(0 < seconds < math.inf and aspect in ASPECTS.values() for seconds, aspect in self.phases)
        return bool(self.phases and timed and math.isfinite(self.offset) and np.isfinite(self.lines).all())


def as_they_ran(signals: Sequence[SignalLines], changes: Iterable[PhaseChange]) -> list[SignalLines]:
    """With each actuated one as a single long cycle of what it showed. One of which nothing is known is left out.

    Raises `ValueError` for changes that are not in order of time, or name a phase that is not there.
    """
    by_signal: dict[int, list[PhaseChange]] = defaultdict(list)
    for change in changes:
        by_signal[change.signal].append(change)
    known = (each for each in signals if each.actuated is None or each.actuated in by_signal)
    return [each if each.actuated is None else _as_it_ran(each, by_signal[each.actuated]) for each in known]


def _as_it_ran(bars: SignalLines, changes: list[PhaseChange]) -> SignalLines:
    if not all(0 <= change.phase < len(bars.phases) for change in changes):
        raise ValueError(f"signal {bars.actuated} has only {len(bars.phases)} phases")
    starts = [next(same) for _, same in groupby(changes, key=lambda change: bars.phases[change.phase][1])]
    seconds = [*np.diff([each.time for each in starts]).round(9).tolist(), _FOR_EVER]
    phases = tuple(zip(seconds, (bars.phases[each.phase][1] for each in starts), strict=True))
    if not (ran := SignalLines(starts[0].time, phases, bars.lines)).is_sound():
        raise ValueError(f"the times of signal {bars.actuated} do not rise")
    return ran
