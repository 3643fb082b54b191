"""A study in words, for the terminal, a notebook and the report."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from systems.studies.records.table import FAILED, FINISHED, RunTable, is_time
from systems.studies.statistics import analysis, estimates
from systems.studies.statistics.estimates import Estimate

_MOST_LISTED = 12
_LONGEST_VALUE = 32
_MOST_DECIMALS = 8
_DASH = "\N{EN DASH}"
_TITLES = {"evacuation_time": "evacuation time", "vehicles.mean_trip_time": "mean trip time"}


def runs(number: int) -> str:
    return f"{number:,} {'run' if number == 1 else 'runs'}"


def count(table: RunTable) -> str:
    variants, planned = len(table.variants), len(table.variants) * table.header.runs
    if len(table) < planned:
        return f"{len(table):,} of {runs(planned)}"
    return runs(planned) if variants == 1 else f"{runs(table.header.runs)} of each of {variants:,} variants"


def title(column: str) -> str:
    return _TITLES.get(column, column)


def unit(column: str) -> str:
    """That of a function's own results is not known."""
    return " s" if column in _TITLES else ""


def axis(column: str) -> str:
    return title(column) + " (s)" * bool(unit(column))


def ordinal(percent: int) -> str:
    return "median" if percent == 50 else f"{percent}th percentile"


def names(table: RunTable) -> list[str]:
    """Of each variant."""
    keys = short_keys(table)
    return [", ".join(map(" ".join, zip(keys, values, strict=True))) or "all runs" for values in short_values(table)]


def short_keys(table: RunTable) -> list[str]:
    """Each is cut to as few of its last parts as tell it from the others."""
    keys = [key.split(".") for key in table.header.sweep]

    def short(parts: list[str]) -> str:
        kept = (n for n in range(1, len(parts)) if sum(other[-n:] == parts[-n:] for other in keys) == 1)
        return ".".join(parts[-next(kept, len(parts)) :])

    return [short(parts) for parts in keys]


def short_values(table: RunTable) -> list[tuple[str, ...]]:
    """Of each variant. Rounding hides the noise in a value such as 0.1 + 0.2, unless two would then look alike."""

    def short(values: Sequence[object]) -> list[str]:
        if is_numbered(values):
            return [f"#{number}" for number in range(1, len(values) + 1)]
        rounded = [str(float(f"{value:.12g}") if isinstance(value, float) else value) for value in values]
        return rounded if len(set(rounded)) == len(values) else [*map(str, values)]

    return list(itertools.product(*map(short, table.header.sweep.values())))


def is_numbered(values: Iterable[object]) -> bool:
    """Values that are too long for a label, such as shapes, go by their place in the list."""
    return any(len(str(value)) > _LONGEST_VALUE for value in values)


def _scale(values: estimates.Sample) -> float:
    """The size that three figures must resolve: that of a typical run, or of the spread if it is narrow. 0 for none."""
    finite = np.sort(values[np.isfinite(values)])
    if not (sizes := np.sort(np.abs(finite[finite != 0]))).size:
        return 0.0
    typical, quarter = float(sizes[len(sizes) // 2]), len(finite) // 4
    spread = float(finite[-1 - quarter]) - float(finite[quarter])
    return min(typical, 10 * spread) if spread > 1e-9 * typical else typical  # Less than that is rounding.


class Figures:
    """Writes the numbers of one column, all to the precision that suits it."""

    def __init__(self, table: RunTable, column: str) -> None:
        self._is_time = is_time(column)
        values = np.array(table.cells[column], np.float64)
        finite = values[np.isfinite(values)]
        scales = [_scale(values[table.rows(index)]) for index in range(len(table.variants))]
        self._decimals = max(2 - math.floor(math.log10(min(filter(None, scales), default=1))), 0)
        if column in _TITLES:
            self._decimals = 1
        elif (finite == finite.round()).all():
            self._decimals = 0
        self._is_extreme = np.abs(finite).max(initial=0) >= 1e12 or self._decimals > _MOST_DECIMALS

    def value(self, value: float, signed: bool = False, more: int = 0) -> str:
        if math.isnan(value):
            return _DASH
        if math.isinf(value):
            if signed:
                return "slower" if value > 0 else "quicker"
            return "not reached" if self._is_time else str(value)
        form = ".4g" if self._is_extreme else f",.{self._decimals or more}f"
        return f"{value:{'+' * signed}z{form}}".replace("-", "\N{MINUS SIGN}")

    def interval(self, estimate: Estimate, signed: bool = False, more: int = 0) -> str:
        low, high = (self.value(end, signed, more) if math.isfinite(end) else None for end in estimate[1:])
        if low and high:
            return f"{low} to {high}"
        return f"{low} or more" if low else f"{high} or less" if high else "no interval"


def headline(table: RunTable, column: str | None) -> str:
    if column is None:
        return f"{count(table).capitalize()}, with no results"
    figures, name = Figures(table, column), title(column)
    medians = [estimates.percentile(table.sample(column, index), 50).value for index in range(len(table.variants))]
    known = [median for median in medians if not math.isnan(median)] or [math.nan]
    ends = (figures.value(end) + unit(column) * math.isfinite(end) for end in (min(known), max(known)))
    return f"Median {'of the ' * name.startswith('mean')}{name}: {' to '.join(dict.fromkeys(ends))}, in {count(table)}"


def cautions(table: RunTable, column: str | None) -> list[str]:
    """What a reader must know before trusting the numbers."""
    found, statuses = [], Counter(table.statuses.tolist())
    if len(table) < len(table.variants) * table.header.runs:
        found.append(f"The study stopped after {count(table)}; go on with --resume.")
    slowest = column is not None and is_time(column)
    if unfinished := {status: number for status, number in statuses.items() if status not in (FINISHED, FAILED)}:
        kinds = ", ".join(f"{number:,} {status[:40]}" for status, number in list(unfinished.items())[:5])
        rule = "slower than every finished one" if slowest else "what it had reached"
        found.append(f"{runs(sum(unfinished.values()))} did not finish ({kinds}). Such a run counts as {rule}.")
    if statuses[FAILED]:
        rule = (
            " Such a run counts as slower than every finished one."
            if slowest
            else " The intervals allow for any value."
        )
        first = next(filter(None, table.errors), "the run said so")
        found.append(f"{runs(statuses[FAILED])} failed.{rule if column else ''} The first error: {first[:300]}")
    if unsupported := _unsupported(table):
        found.append(f"Not simulated: {'; '.join(unsupported)}.")
    fewest = min(len(table.seeds(index)) for index in range(len(table.variants)))
    needs = {percent: estimates.runs_needed(percent) for percent in (50, 95)}
    if column and (short := [f"the {ordinal(p)} needs {n}" for p, n in needs.items() if fewest < n]):
        each = " of each variant" * (len(table.variants) > 1)
        found.append(f"Too few runs for a full 95 % interval: {' and '.join(short)}{each}, and there {_are(fewest)}.")
    return found


def _unsupported(table: RunTable) -> list[str]:
    """The features of SUMO's files that were left out, which each run lists in JSON."""
    features: list[str] = []
    for cell in dict.fromkeys(table.cells.get("unsupported", ())):
        with suppress(ValueError, TypeError):
            features += map(str, json.loads(cell))  # type: ignore[arg-type]
    return list(dict.fromkeys(features))


def _are(number: int) -> str:
    return f"{'is' if number == 1 else 'are'} {number:,}"


def verdict(difference: analysis.Difference) -> str:
    _, low, high = difference.median
    if low > 0 or high < 0:
        return "higher" if low > 0 else "lower"
    return "the same" if low == high == 0 else "no clear difference"


def closing_lines(table: RunTable) -> list[str]:
    column = table.measure(None) if table.measures else None
    lines = [f"{headline(table, column)}.", *cautions(table, column)]
    if column is None:
        return lines
    figures = Figures(table, column)

    def told(estimate: Estimate, signed: bool = False) -> str:
        value = figures.value(estimate.value, signed) + unit(column) * math.isfinite(estimate.value)
        return f"{value} ({figures.interval(estimate, signed)})"

    for index, name in enumerate(names(table)[:_MOST_LISTED]):
        sample = table.sample(column, index)
        parts = [f"{ordinal(percent)} {told(estimates.percentile(sample, percent))}" for percent in (50, 95)]
        if index:
            parts.append(f"against the first {told(analysis.difference(table, column, index).median, signed=True)}")
        lines.append(f"  {name + ': ' if table.header.sweep else ''}{'; '.join(parts)}")
    if (more := len(table.variants) - _MOST_LISTED) > 0:
        lines.append(f"  and {more:,} more variants")
    return [line.replace("\N{MINUS SIGN}", "-") for line in lines]
