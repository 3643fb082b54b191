"""What the three models come to, measured alike for any engine, and whether two sets of runs agree.

`python -m benchmarks.agents.outcomes` runs Mesa on every seed, which takes minutes, and rewrites mesa_outcomes.json.
"""

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage, stats

STORED = Path(__file__).with_name("mesa_outcomes.json")
SEEDS = range(30)
FALSE_ALARMS = 0.01  # The chance that two right versions of a model are said to differ.

Outcomes = dict[str, list[float]]  # For each measure, its value on each seed.


def of_pasture(sheep: np.ndarray, wolves: np.ndarray, ripe: np.ndarray) -> dict[str, float]:
    """From each animal's energy, and where the grass is ripe."""
    counts = {"sheep": len(sheep), "wolves": len(wolves), "ripe cells": ripe.sum()}
    return counts | {"energy of the sheep": sheep.sum(), "energy of the wolves": wolves.sum()}


def of_flock(positions: np.ndarray, headings: np.ndarray) -> dict[str, float]:
    gaps = abs(positions[:, None] - positions)
    distances = np.hypot(*np.minimum(gaps, 150 - gaps).T) + np.diag(np.full(len(positions), np.inf))
    in_sight = distances <= 15
    return {
        "birds in sight": in_sight.sum(axis=1).mean(),
        "distance to the nearest": distances.min(axis=1).mean(),
        "alignment with those in sight": (headings @ headings.T)[in_sight].mean(),
        "alignment of all": np.hypot(*headings.mean(axis=0)),
    }


def of_town(x: np.ndarray, y: np.ndarray, group: np.ndarray) -> dict[str, float]:
    homes = np.zeros((2, 100, 100), int)
    np.add.at(homes, (group, x, y), 1)
    if homes.sum(axis=0).max() > 1:
        raise AssertionError("two residents share a cell")
    around = ndimage.convolve(homes, np.ones((1, 5, 5), int), mode="constant") - homes
    alike, unlike = around[group, x, y], around[1 - group, x, y]
    return {"content": (alike >= 8).mean(), "alike": alike.mean(), "unlike": unlike.mean()}


MEASURES: dict[str, tuple[Callable[..., dict[str, float]], tuple[int, ...]]] = {
    "wolf_sheep": (of_pasture, (5, 30, 100)),
    "flocking": (of_flock, (5, 30, 100)),
    "schelling": (of_town, (1, 5, 20)),
}


def observe(name: str, make: Callable[[int], Any], step: Callable[[Any], Any], state: Callable[[Any], Any]) -> Outcomes:
    """Run the model that `make(seed)` gives on every seed, and measure it early, midway and at the end."""
    measure, moments = MEASURES[name]
    outcomes: Outcomes = {}
    for seed in SEEDS:
        model = make(seed)
        for done in range(1, moments[-1] + 1):
            step(model)
            if done in moments:
                for what, value in measure(*state(model)).items():
                    outcomes.setdefault(f"{what} at step {done}", []).append(float(f"{value:.6g}"))
    return outcomes


def disagreements(name: str, ours: Outcomes) -> list[str]:
    """The measures whose mean (Welch's test) or distribution (Kolmogorov and Smirnov's) is not Mesa's.

    The level is shared among all the model's tests, by Bonferroni's rule.
    """
    theirs = json.loads(STORED.read_text(encoding="utf-8"))[name]
    level, found = FALSE_ALARMS / (2 * len(theirs)), []
    for what, values in theirs.items():
        if len({*ours[what], *values}) == 1:
            continue
        chance = min(stats.ttest_ind(ours[what], values, equal_var=False)[1], stats.ks_2samp(ours[what], values)[1])
        if not chance >= level:
            found.append(f"{what}: {np.mean(ours[what]):.4g} here and {np.mean(values):.4g} in Mesa (p = {chance:.1g})")
    return found


def main() -> None:
    from benchmarks.agents.mesa_models import Flocking, Schelling, WolfSheep

    lines = [f'"mesa": "{version("mesa")}"']
    for name, model in (("wolf_sheep", WolfSheep), ("flocking", Flocking), ("schelling", Schelling)):
        outcomes = observe(name, model, lambda run: run.step(), model.state)
        rows = ",\n".join(f"  {json.dumps(what)}: {json.dumps(values)}" for what, values in outcomes.items())
        lines.append(f'"{name}": {{\n{rows}\n}}')
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
