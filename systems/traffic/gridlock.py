"""Finding where traffic has stuck."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from systems.traffic.network.tables import NONE

GRIDLOCK_SECONDS = 300.0


@dataclass(frozen=True)
class Gridlock:
    """The `place` at which traffic has stuck, its `x` and `y`, `since` what time, and how many `vehicles` it holds."""

    place: str
    x: float
    y: float
    since: float
    vehicles: int

    def __str__(self) -> str:
        who = "1 vehicle is" if self.vehicles == 1 else f"{self.vehicles:,} vehicles are"
        return f"gridlock on {self.place}, near ({self.x:.0f}, {self.y:.0f}), since {self.since:.0f} s: {who} stuck"


def find_causes(motions: Any, gates: Any, patience: Any, bodies: Any, seconds: float) -> np.ndarray:
    """For each vehicle that is stuck, the row of the one at the head of its queue, or of one in a ring of queues.

    A vehicle is stuck if it has stood for so long, or has only crept and been refused for twice as long, and so has
    everybody for whom it waits.
    """
    is_stuck = (motions.stood >= seconds) | (patience.refused >= 2 * seconds)
    if not is_stuck.any():
        return np.empty(0, int)
    order = np.lexsort((gates.to_start, gates.stretch))
    bays, firsts = np.unique(gates.stretch[order], return_index=True)
    rows, has_reserved = np.arange(len(is_stuck)), patience.reserved != NONE
    head_of = np.full(max(bays.max(), patience.full_bay.max(), patience.reserved.max()) + 2, NONE)
    head_of[patience.reserved[has_reserved]] = rows[has_reserved]
    head_of[bays] = order[firsts]
    head, blocker = head_of[gates.stretch], head_of[patience.full_bay]
    # Whoever filled a bay that is now empty has just moved on.
    is_stuck &= (patience.full_bay == NONE) | (blocker != NONE)
    awaited = np.where((head == rows) & (blocker != NONE), blocker, head)
    # The first of a bay who is short of its end follows somebody who has been let out of it, if there is anybody.
    ahead = _next_ahead(motions, bodies)
    awaited = np.where((awaited == rows) & (gates.to_stop > 1) & (ahead != NONE), ahead, awaited)
    # Each round doubles how far the chains have been followed.
    for _ in range(len(rows).bit_length() + 1):
        is_stuck, awaited = is_stuck & is_stuck[awaited], awaited[awaited]
    return awaited[is_stuck]


def _next_ahead(motions: Any, bodies: Any) -> np.ndarray:
    """The row of the next vehicle on each one's track, or else of the last to have left it; or `NONE`."""
    order = np.lexsort((motions.offset, motions.track))
    left = np.full(max(motions.track.max(), bodies.trail.max()) + 2, NONE)
    for depth in (1, 0):
        left[bodies.trail[order[::-1], depth]] = order[::-1]
    ahead, is_shared = left[motions.track], np.diff(motions.track[order]) == 0
    ahead[order[:-1][is_shared]] = order[1:][is_shared]
    return ahead
