"""Every row of the report's tables of cases."""

from functools import cache

import pytest

from systems.crowd.walking.models.registry import DEFAULT_MODEL
from validation.case import all_cases

RIMEA = [case for case in all_cases() if case.number]
GUIDELINES = [case for case in all_cases() if case.guideline]
FAILURES = [(case, model) for case in all_cases() if case.is_failure for model in case.models]


@cache
def outcome_of(check):
    """Several guidelines share a RiMEA case."""
    return check(DEFAULT_MODEL)


def test_there_is_one_of_each_rimea_case():
    assert [case.number for case in RIMEA] == list(range(1, 17))


@pytest.mark.parametrize("case", RIMEA, ids=[f"{case.number}-{case.name}" for case in RIMEA])
def test_rimea(case):
    outcome = outcome_of(case.check)
    assert outcome.passed, f"{case.expected}, but: {outcome.observed}"


@pytest.mark.parametrize("case", GUIDELINES, ids=[case.name for case in GUIDELINES])
def test_guideline(case, request):
    if case.name == "a_few_against_many":
        request.applymarker(pytest.mark.xfail(strict=True, reason="a miss that docs/validation.md reports"))
    outcome = outcome_of(case.check)
    assert outcome.passed, f"{case.guideline}: {case.expected}, but: {outcome.observed}"


@pytest.mark.parametrize(("case", "model"), FAILURES, ids=[f"{case.name}-{model}" for case, model in FAILURES])
def test_known_failure_is_avoided(case, model):
    outcome = case.check(model)
    assert outcome.passed, f"{case.expected}, but: {outcome.observed}"
