import numpy as np
import pytest
from scipy.stats import binomtest

from systems.studies.records.outcomes import success
from systems.studies.records.table import RunTable
from systems.studies.study import Study

OFFSETS = {"slow": 30.0, "close": 0.4, "quick": 0.0}


def noisy(seed, design):
    return {"time": 100 + OFFSETS[design] + np.random.default_rng([seed, int(10 * OFFSETS[design])]).normal()}


def test_variants_are_ranked_and_only_a_clear_difference_is_sure(run_here):
    study = run_here(noisy, 20, sweep={"design": list(OFFSETS)})
    found, times = study.ranking(), dict(zip(OFFSETS, study.runs["time"].reshape(3, 20), strict=True))
    assert (found["design"].tolist(), found["rank"].tolist()) == (["quick", "close", "slow"], [1, 2, 3])
    assert (found["sure"].tolist(), found["beats"].tolist()) == ([False, False, True], [1, 1, 0])
    assert found["difference"][2] == np.sort(times["slow"] - times["quick"])[9]
    tests = [binomtest(int((times["quick"] < times[name]).sum()), 20) for name in ("close", "slow")]
    assert found["p_value"][1:] == pytest.approx([min(3 * test.pvalue, 1) for test in tests])
    assert "'design quick' is surely lower than 1 of the others, but not surely lower" in str(study)
    upwards = study.ranking(highest_first=True)
    assert (upwards["design"][0], upwards["sure"].tolist()) == ("slow", [False, True, True])
    assert "Highest median time" in study.report(highest_first=True)


@pytest.mark.parametrize(("runs", "is_sure"), [(5, False), (6, True)])
def test_two_variants_need_six_seeds(run_here, runs, is_sure):
    study = run_here(noisy, runs, sweep={"design": ["slow", "quick"]})
    assert study.ranking()["sure"][1] == is_sure
    assert ("No difference can be sure with fewer than 6 seeds" in str(study)) != is_sure


def test_a_variant_that_does_not_finish_comes_last(run_here):
    def model(seed, design):
        return {"time": 1.0 + seed, "status": "stalled" if design == 1 else "finished"}

    found = run_here(model, 8, sweep={"design": [1, 2]}).ranking()
    assert (found["design"].tolist(), found["median"][1], found["sure"][1]) == ([2, 1], np.inf, True)


def test_a_study_says_so_when_its_seeds_do_not_differ_and_is_sure_of_nothing(run_here):
    study = run_here(lambda seed, width: {"time": 60 / width}, 10, sweep={"width": [1, 2]})
    assert "The seeds do not differ" in str(study) and "The seeds do not differ" in study.report()
    assert not study.ranking()["sure"].any()
    assert "do not differ" not in str(run_here(lambda seed: {"time": 60, "left": seed}, 10))


def test_a_stopped_study_pairs_only_the_seeds_that_both_variants_have_run(run_here):
    def model(seed, design):
        return {"time": 100.0 * seed + design}

    header = run_here(model, 9, sweep={"design": [1, 3]})._table.header
    ended = [run for run in header.planned() if run.seed not in ({7, 8}, {0})[run.variant]]
    study = Study(RunTable(header, {run: success(model(run.seed, 1 + 2 * run.variant)) for run in ended}))
    found = study.comparison()
    assert [found[name][0] for name in ("difference", "low", "high", "pairs", "higher")] == [2, 2, 2, 6, 6]
    assert study.ranking()["p_value"][1] == pytest.approx(2 / 2**6)
