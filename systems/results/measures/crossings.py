"""Each person's first crossing of each line."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from systems.results.measures.ledger import DECIMALS

FEWEST_FOR_A_FLOW = 10
DIRECTIONS = ("right_to_left", "left_to_right")
_CROSSING = np.dtype([("line", np.int32), ("time", np.float64), ("person", np.int32), ("rightwards", np.bool_)])


def flow(times: NDArray[np.float64]) -> float | None:
    """People a second between the 10 % and the 90 % crossing, which leaves out the start and the stragglers."""
    if len(times) < FEWEST_FOR_A_FLOW:
        return None
    first, last = (round(share * (len(times) - 1)) for share in (0.1, 0.9))
    start, end = np.sort(times)[[first, last]]
    return round(float((last - first) / (end - start)), 4) if end > start else None


class Crossings:
    """Later crossings are dropped as they come, so someone who paces to and fro costs no memory."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._batches = [np.empty(0, _CROSSING)]
        self._crossed = np.zeros(0, np.uint8)
        """A bit for each pair of person and line."""

    def note(self, events: NDArray[Any]) -> None:
        batch = np.empty(len(events), _CROSSING)
        for name in _CROSSING.names or ():
            batch[name] = events[name]
        batch = batch[np.argsort(batch["time"], kind="stable")]
        pairs, firsts = np.unique(batch["person"].astype(np.int64) * len(self._lines) + batch["line"], True)
        places, bits = pairs >> 3, (1 << (pairs & 7)).astype(np.uint8)
        if places.max(initial=-1) >= len(self._crossed):
            self._crossed = np.pad(self._crossed, (0, 2 * int(places.max()) + 1 - len(self._crossed)))
        if (new := self._crossed[places] & bits == 0).any():
            np.bitwise_or.at(self._crossed, places, bits)
            self._batches.append(batch[firsts[new]])

    def _sorted(self) -> NDArray[np.void]:
        crossings = np.concatenate(self._batches)
        return crossings[np.lexsort((crossings["person"], crossings["time"], crossings["line"]))]

    def summaries(self) -> dict[str, dict[str, Any]]:
        crossings, summaries = self._sorted(), {}
        ends = np.searchsorted(crossings["line"], np.arange(len(self._lines)), side="right")
        for name, own in zip(self._lines, np.split(crossings, ends), strict=False):
            rightwards = int(own["rightwards"].sum())
            directions = {"left_to_right": rightwards, "right_to_left": len(own) - rightwards}
            summaries[name] = {"count": len(own), "flow": flow(own["time"]), **directions}
        return summaries

    def table(self) -> dict[str, NDArray[Any]]:
        """The columns of crossings.csv."""
        crossings = self._sorted()
        return {
            "line": np.array(self._lines, object)[crossings["line"]],
            "id": crossings["person"].astype(np.int64),
            "time": crossings["time"].round(DECIMALS),
            "direction": np.array(DIRECTIONS, object)[crossings["rightwards"].astype(np.intp)],
        }

    def state(self) -> dict[str, Any]:
        return {"firsts": np.concatenate(self._batches)}

    def restore(self, state: dict[str, Any]) -> None:
        self.note(state["firsts"])
