import math

import numpy as np
import pytest

from systems.studies.statistics import estimates

INF = math.inf
DISTRIBUTIONS = {
    "skewed": lambda random, shape: random.lognormal(0, 1, shape),
    "two humps": lambda random, shape: random.normal(0, 1, shape) + 20 * (random.random(shape) < 0.3),
    "ties": lambda random, shape: random.poisson(4, shape).astype(float),
    "some never finish": lambda random, shape: np.where(random.random(shape) < 0.03, INF, random.random(shape)),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize(("count", "percent"), [(10, 50), (100, 50), (100, 95), (300, 5)])
def test_a_percentiles_interval_holds_the_truth_as_often_as_it_says(name, count, percent):
    random, draw = np.random.default_rng(1), DISTRIBUTIONS[name]
    truth = np.percentile(draw(random, 400_000), percent, method="inverted_cdf")
    found = [estimates.percentile(sample, percent) for sample in draw(random, (2000, count))]
    covered = np.mean([each.low <= truth <= each.high for each in found])
    assert 0.94 <= covered <= (1 if name == "ties" else 0.992)


@pytest.mark.parametrize("count", [1, 2, 5, 6, 20, 71, 72, 100])
@pytest.mark.parametrize("percent", [5, 50, 95])
def test_the_ends_are_the_nearest_ranks_that_exact_arithmetic_allows(count, percent):
    def below(rank):
        return sum(math.comb(count, k) * percent**k * (100 - percent) ** (count - k) for k in range(rank)) / 100**count

    sample = np.random.default_rng(count).permutation(count) + 1.0
    low = max((rank for rank in range(1, count + 1) if below(rank) <= 0.025), default=-INF)
    high = min((rank for rank in range(1, count + 1) if below(rank) >= 0.975), default=INF)
    assert estimates.percentile(sample, percent) == (-(-count * percent // 100), low, high)
    assert (math.isfinite(low) and math.isfinite(high)) == (count >= estimates.runs_needed(percent))


def test_an_unfinished_run_is_ranked_and_not_dropped():
    sample = np.array([*range(1, 9), INF, INF], float)
    assert [estimates.percentile(sample, percent).value for percent in (50, 80, 81)] == [5, 8, INF]
    assert math.isnan(estimates.mean(sample).value)


def test_the_interval_allows_for_any_value_of_an_unknown_run():
    known = np.arange(1.0, 31)
    found = estimates.percentile(np.append(known, [np.nan] * 3), 50)
    assert found.value == 15
    assert found.low == estimates.percentile(np.append(known, [-99] * 3), 50).low
    assert found.high == estimates.percentile(np.append(known, [99] * 3), 50).high


@pytest.mark.parametrize(("count", "student"), [(2, 12.706), (3, 4.303), (11, 2.228), (101, 1.984), (100_001, 1.960)])
def test_the_means_interval_is_students(count, student):
    sample = np.random.default_rng(0).normal(size=count)
    value, low, high = estimates.mean(sample)
    reach = student * sample.std(ddof=1) / math.sqrt(count)
    assert (value, value - low, high - value) == pytest.approx((sample.mean(), reach, reach), rel=3e-4)
