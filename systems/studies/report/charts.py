"""A study's charts."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from systems.drawing.figures import ALARM, LITERAL, SERIES, WALL, label, legend, new_figure
from systems.results.report.page import WIDTH
from systems.studies.records.table import RunTable
from systems.studies.report import study_text
from systems.studies.statistics import analysis, estimates
from systems.studies.statistics.estimates import Estimate

MOST_ROWS = 40
MOST_PANELS = 6
_MOST_DOTS = 500
_LONGEST_ROW, _LONGEST_TITLE = 44, 36
_POINTS = 200
_TRACKED = {50: SERIES[0], 95: SERIES[1]}
_GOLDEN = (math.sqrt(5) - 1) / 2

Draw = Callable[[FigureBase, RunTable, str], None]


def chart(draw: Draw, table: RunTable, column: str) -> Figure:
    figure = new_figure(WIDTH, _height(draw, table))
    draw(figure, table, column)
    return figure


def overview(table: RunTable, column: str) -> Figure:
    draws = [distribution, *[differences] * (len(table.variants) > 1), convergence]
    heights = [_height(draw, table) for draw in draws]
    figure = new_figure(WIDTH, sum(heights))
    for draw, part in zip(
        draws, figure.subfigures(len(draws), squeeze=False, height_ratios=heights)[:, 0], strict=True
    ):
        draw(part, table, column)
    return figure


def _height(draw: Draw, table: RunTable) -> float:
    variants = len(table.variants)
    if draw is convergence:
        return 0.7 + 2.2 * _panels(variants)[0]
    rows = min(variants, MOST_ROWS) - (draw is differences)
    return 2.9 if variants == 1 else 1.2 + rows * (0.45 if rows <= 12 else 0.27)


def _panels(variants: int) -> tuple[int, int]:
    shown = min(variants, MOST_PANELS)
    return (1, shown) if shown <= 3 else (2, math.ceil(shown / 2))


def _labels(table: RunTable, longest: int) -> tuple[list[str], str]:
    """Names that fit and still differ. Where they are of the values alone, a heading gives the keys."""
    names, heading = study_text.names(table), ""
    if max(map(len, names)) > longest:
        keys = study_text.short_keys(table)
        each = max((_LONGEST_ROW + 2) // len(keys) - 2, 4) if len(", ".join(keys)) > _LONGEST_ROW else _LONGEST_ROW
        heading = label(", ".join(label(key, each) for key in keys), _LONGEST_ROW)
        names = [", ".join(values) for values in study_text.short_values(table)]
    if len({label(name, longest) for name in names}) < len(names):
        names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    return [label(name, longest) for name in names], heading


def distribution(figure: FigureBase, table: RunTable, column: str) -> None:
    axes = figure.add_subplot()
    samples = [table.sample(column, index) for index in range(min(len(table.variants), MOST_ROWS))]
    if len(table.variants) == 1:
        keys = _cumulative(axes, samples[0])
    else:
        names, heading = _labels(table, _LONGEST_ROW)
        _strips(axes, samples, names, heading)
        keys = [_mark(axes, [estimates.percentile(s, p) for s in samples], colour) for p, colour in _TRACKED.items()]
    legend(axes, keys, [*map(study_text.ordinal, _TRACKED)], loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    axes.set_xlabel(label(study_text.axis(column), 80), **LITERAL)
    _style(axes, "The runs")


def differences(figure: FigureBase, table: RunTable, column: str) -> None:
    axes, (names, heading) = figure.add_subplot(), _labels(table, _LONGEST_ROW)
    others = range(1, min(len(names), MOST_ROWS))
    axes.axvline(0, color=WALL, linewidth=1)
    _strips(axes, [analysis.gaps(table, column, index) for index in others], names[1:], heading, also=[0])
    key = _mark(axes, [analysis.difference(table, column, index).median for index in others], SERIES[0])
    legend(axes, [key], ["median"], loc="lower right", bbox_to_anchor=(1, 1))
    axes.set_xlabel(label(f"change in {study_text.axis(column)}", 80), **LITERAL)
    _style(axes, f"Seed by seed, against {names[0]}")


def convergence(figure: FigureBase, table: RunTable, column: str) -> None:
    names, heading = _labels(table, _LONGEST_TITLE)
    names = names[:MOST_PANELS]
    panels = figure.subplots(*_panels(len(names)), squeeze=False).ravel()
    for index, (axes, name) in enumerate(zip(panels, names, strict=False)):
        keys = _converging(axes, table.sample(column, index))
        axes.set(xlabel="runs", xlim=(1, max(table.header.runs, 2)))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel(label(study_text.axis(column), 30), **LITERAL)
        _style(axes, name if len(names) > 1 else "As runs are added", 9.5 if len(names) > 1 else 11)
    for axes in panels[len(names) :]:
        axes.remove()
    if len(names) > 1:
        figure.suptitle(
            "As runs are added" + f", by {heading}" * bool(heading), x=0.01, ha="left", fontsize=11, **LITERAL
        )
        figure.legend(keys, [*map(study_text.ordinal, _TRACKED)], loc="upper right", ncols=2, frameon=False, fontsize=9)
    else:
        legend(panels[0], keys, [*map(study_text.ordinal, _TRACKED)], loc="lower right", bbox_to_anchor=(1, 1), ncols=2)


def _converging(axes: Axes, sample: estimates.Sample) -> list[Artist]:
    counts = np.unique(np.linspace(1, len(sample), _POINTS).round().astype(int)) if len(sample) else np.zeros(0, int)
    keys: list[Artist] = []
    drawn = []
    for percent, colour in _TRACKED.items():
        value, low, high = np.reshape([estimates.percentile(sample[:count], percent) for count in counts], (-1, 3)).T
        closed = np.isfinite(low) & np.isfinite(high)
        low, high = np.where(closed, [low, high], np.nan)
        axes.fill_between(counts, low, high, color=colour, alpha=0.2, linewidth=0, step="mid")
        line = np.where(np.isfinite(value), value, np.nan)
        keys += axes.plot(counts, line, color=colour, drawstyle="steps-mid", marker="o" if len(counts) == 1 else "")
        drawn += [line, low, high]
    # One far run would flatten the lines if the axis held every run.
    axes.set_ylim(_span(heights := np.concatenate(drawn)))
    if np.isnan(heights).all():
        axes.set_yticks([])
        axes.text(
            0.5, 0.5, _off_the_chart(sample) or "no runs", transform=axes.transAxes, ha="center", color=ALARM, size=9
        )
    return keys


def _cumulative(axes: Axes, sample: estimates.Sample) -> list[Artist]:
    """The curve stops short of 100 % by the share that did not finish."""
    known = np.sort(sample[~np.isnan(sample)])
    finite, (left, right) = known[np.isfinite(known)], _span(sample)
    shares = 100 * np.arange(len(finite) + 1) / max(len(known), 1)
    axes.plot([left, *finite, right], [*shares, shares[-1]], color=WALL, drawstyle="steps-post", linewidth=1.4)
    axes.set(xlim=(left, right), ylim=(0, 104), ylabel="runs at or below (%)")
    if beyond := _off_the_chart(sample):
        axes.text(0.99, 0.04, beyond, transform=axes.transAxes, ha="right", color=ALARM, size=9)
    return [_mark(axes, [estimates.percentile(sample, p)], colour, heights=[p]) for p, colour in _TRACKED.items()]


def _strips(
    axes: Axes, samples: list[estimates.Sample], names: list[str], heading: str, also: Sequence[float] = ()
) -> None:
    """A row of dots for each sample, with a count of those that have no place on it. `also` is kept in view."""
    for row, sample in enumerate(samples):
        finite = sample[np.isfinite(sample)]
        dots = finite[: _MOST_DOTS if len(samples) <= 12 else _MOST_DOTS // 5]
        scatter = 0.56 * (np.arange(len(dots)) * _GOLDEN % 1 - 0.5)
        axes.plot(dots, row + scatter, ".", color="#8892a0", alpha=0.6, ms=7 if len(dots) < 50 else 5, mew=0)
        if beyond := _off_the_chart(sample):
            place = axes.get_yaxis_transform()
            axes.text(1.01, row, beyond, transform=place, va="center", color=ALARM, size=9)
    axes.set_yticks(range(len(samples)), names[: len(samples)], size=9, **LITERAL)
    axes.annotate(
        heading, (0, 1), (-4, 6), "axes fraction", "offset points", ha="right", size=9, style="italic", **LITERAL
    )
    axes.tick_params(axis="y", length=0)
    axes.set(xlim=_span(np.concatenate([*samples, also])), ylim=(len(samples) - 0.5, -0.5))


def _mark(axes: Axes, found: list[Estimate], colour: str, heights: list[int] | None = None) -> Artist:
    """Estimates with their intervals. An open end is dotted, to the edge of the chart."""
    shift = 0.09 if colour == _TRACKED[95] else 0
    rows, edges = np.array(heights or np.arange(len(found)) + shift), axes.get_xlim()
    value, low, high = np.array(found).T
    for end in (low, high):
        start, closed = np.clip(value, *edges), np.isfinite(end)
        axes.hlines(rows[closed], start[closed], end[closed], color=colour, linewidth=2.2, zorder=3)
        axes.hlines(rows[~closed], start[~closed], np.clip(end[~closed], *edges), color=colour, linestyle=":", zorder=3)
    placed = np.where(np.isfinite(value), value, np.nan)
    return axes.plot(placed, rows, "o", color=colour, mec="white", ms=8, zorder=4)[0]


def _off_the_chart(sample: estimates.Sample) -> str:
    count = int((~np.isfinite(sample)).sum())
    return f"{count:,} {'with no value' if np.isnan(sample).any() else 'unfinished'}" if count else ""


def _span(sample: estimates.Sample) -> tuple[float, float]:
    finite = np.clip(sample[np.isfinite(sample)], -1e300, 1e300)
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    margin = 0.08 * (high - low) or 0.05 * abs(high) or 1
    return low - margin, high + margin


def _style(axes: Axes, title: str, size: float = 11) -> None:
    axes.set_title(title, loc="left", fontsize=size, **LITERAL)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
