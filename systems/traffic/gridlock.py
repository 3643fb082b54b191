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


def find_causes(stood: np.ndarray, gates: Any, patience: Any, seconds: float) -> np.ndarray:
    """For each vehicle that is stuck, the row of the one at the head of its queue, or of one in a ring of queues.

    A vehicle is stuck if it has stood for so long, and so has everybody for whom it waits.
    """
    is_stuck = stood >= seconds
    if not is_stuck.any():
        return np.empty(0, int)
    order = np.lexsort((gates.to_start, gates.stretch))
    bays, firsts = np.unique(gates.stretch[order], return_index=True)
    rows, has_reserved = np.arange(len(stood)), patience.reserved != NONE
    head_of = np.full(max(bays.max(), patience.full_bay.max(), patience.reserved.max()) + 2, NONE)
    head_of[patience.reserved[has_reserved]] = rows[has_reserved]
    head_of[bays] = order[firsts]
    head, blocker = head_of[gates.stretch], head_of[patience.full_bay]
    # Whoever filled a bay that is now empty has just moved on.
    is_stuck &= (patience.full_bay == NONE) | (blocker != NONE)
    awaited = np.where((head == rows) & (blocker != NONE), blocker, head)
    # Each round doubles how far the chains have been followed.
    for _ in range(len(rows).bit_length() + 1):
        is_stuck, awaited = is_stuck & is_stuck[awaited], awaited[awaited]
    return awaited[is_stuck]
