"""Estimates from a sample of runs, each with a 95 % confidence interval.

In a sample, +inf is a run that is slower than any other, and NaN is one whose value is unknown. An end of an
interval that the runs cannot bound is infinite.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2

Sample = NDArray[np.float64]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, -math.inf, math.inf)


def percentile(sample: Sample, percent: float) -> Estimate:
    """The least value that this share of the runs do not exceed, between two other runs' values.

    The number of runs below the true percentile is binomial whatever their distribution, so the interval needs no
    assumption and holds the truth at least 95 % of the time. It also holds whatever the unknown values were.
    """
    known = np.sort(sample[~np.isnan(sample)])
    if not len(known):
        return UNKNOWN
    lowest, highest = _ranks(len(sample), percent)
    lowest -= len(sample) - len(known)
    return Estimate(
        float(known[max(math.ceil(round(percent * len(known) / 100, 9)), 1) - 1]),
        float(known[lowest - 1]) if lowest >= 1 else -math.inf,
        float(known[highest - 1]) if highest <= len(known) else math.inf,
    )


@lru_cache(maxsize=4096)
def _ranks(count: int, percent: float) -> tuple[int, int]:
    """Of the runs at the two ends of the interval, from 1. They are 0 and `count + 1` where there are too few."""
    share, below = percent / 100, np.arange(count + 1)
    log_ways = np.append(0, np.cumsum(np.log((count - below[:-1]) / below[1:])))
    chances = np.exp(log_ways + below * math.log(share) + (count - below) * math.log1p(-share))
    return int((np.cumsum(chances) <= _TAIL).sum()), count + 1 - int((np.cumsum(chances[::-1]) <= _TAIL).sum())


def runs_needed(percent: float) -> int:
    """The fewest with which a percentile's interval has both ends."""
    return math.ceil(math.log(_TAIL) / math.log(max(percent, 100 - percent) / 100))


def mean(sample: Sample) -> Estimate:
    """With Student's interval. There is no mean unless every run has a finite value."""
    if not len(sample) or not np.isfinite(sample).all():
        return UNKNOWN
    if len(sample) == 1 or (sample == sample[0]).all():
        same = float(sample[0])
        return Estimate(same, same, same) if len(sample) > 1 else Estimate(same, -math.inf, math.inf)
    middle, reach = float(sample.mean()), _student(len(sample) - 1) * float(sample.std(ddof=1)) / math.sqrt(len(sample))
    return Estimate(middle, middle - reach, middle + reach)


@lru_cache(maxsize=4096)
def _student(freedom: int) -> float:
    """With t = sqrt(freedom) * tan(angle), the angle's density is in proportion to cos(angle) ** (freedom - 1)."""
    angles = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(freedom)), 20_001)
    within = np.append(0, np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)))
    return math.sqrt(freedom) * math.tan(np.interp(CONFIDENCE * within[-1], within, angles))
