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
    from scipy.stats import binom  # It is slow to import, and workers never need it.

    shares = percent / 100, 1 - percent / 100
    below, above = binom.ppf(_TAIL, count, shares).astype(int).tolist()
    return below, count + 1 - above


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
    from scipy.stats import t

    middle, error = float(sample.mean()), float(sample.std(ddof=1)) / math.sqrt(len(sample))
    margin = float(t.isf(_TAIL, len(sample) - 1)) * error
    return Estimate(middle, middle - margin, middle + margin)
