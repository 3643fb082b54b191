"""The sections of the report that set simulated figures beside measured ones."""

import math
from concurrent.futures import Executor
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from systems.crowd.walking.models import find_model
from systems.crowd.walking.models.registry import BUILT_IN, DEFAULT_MODEL
from systems.crowd.walking.presets import BEHAVIOURS
from validation import plots
from validation.measurements import (
    CORRIDORS,
    DOOR_FLOWS,
    JITTER,
    OPENINGS,
    Opening,
    corridor_speed,
    door_flow,
    measured_crossings,
    opening_flow,
    opening_scenario,
)
from validation.page import TITLES, judged, mean, run_trials, table
from validation.venues import run

FLOW_TOLERANCE = 0.15
SPEED_TOLERANCE = 0.15
STEP_TOLERANCE = 0.05
DENSITIES = (0.5, 0.8, 1.14, 1.4, 1.68, 2.0, 2.5, 3.06, 4.0, 5.0)
CORRIDOR_WIDTHS = (1.2, 1.8, 3.0, 5.0)
DOOR_WIDTHS = (0.6, 0.8, 1.0, 1.5, 2.0, 3.0, 4.0)


class Experiment(NamedTuple):
    title: str
    behaviour: str
    """That of the people who were measured."""
    measured: str
    low: float
    high: float
    trial: partial[float]
    """Takes `seed`, `model`, `behaviour` and `dt`."""
    is_flow: bool


def experiments(shared: Path) -> list[Experiment]:
    found = []
    for opening in OPENINGS:
        bounds = (1 - FLOW_TOLERANCE) * opening.flow, (1 + FLOW_TOLERANCE) * opening.flow
        trial = partial(opening_flow, shared, opening)
        found.append(Experiment(f"{opening.title}, people/s", "hurried", f"{opening.flow:.2f}", *bounds, trial, True))
    for width, density, ways, speed in CORRIDORS:
        title = f"{'One' if ways == 1 else 'Two'}-way corridor of {width:g} m at {density:.2f} people/m², m/s"
        bounds, trial = (
            (speed - SPEED_TOLERANCE, speed + SPEED_TOLERANCE),
            partial(corridor_speed, width, density, ways),
        )
        found.append(Experiment(title, "normal", f"{speed:.2f}", *bounds, trial, False))
    for width in (1, 2, 3):
        title, usual = f"Door of {width} m, people/m/s", "{:g} to {:g}".format(*DOOR_FLOWS)
        found.append(Experiment(title, "normal", usual, *DOOR_FLOWS, partial(door_flow, width), True))
    return found


def _trials(experiment: Experiment, model: str, behaviour: str, dt: float | None = None) -> list[partial[float]]:
    seeds = 1 if behaviour != experiment.behaviour else 10 if model == DEFAULT_MODEL else 3
    return [partial(experiment.trial, seed=seed + 1, model=model, behaviour=behaviour, dt=dt) for seed in range(seeds)]


def beside_measurements(pool: Executor, shared: Path) -> str:
    rows = experiments(shared)
    results = run_trials(pool, {key: _trials(*key) for key in product(rows, BUILT_IN, BEHAVIOURS)})

    def listing(matching: bool) -> str:
        lines = [
            [row.title, f"`{behaviour}`", row.measured]
            + [judged(results[row, model, behaviour], row.low, row.high) for model in BUILT_IN]
            for row, behaviour in product(rows, BEHAVIOURS)
            if (behaviour == row.behaviour) == matching
        ]
        return table(["Experiment", "Behaviour", "Measured", *TITLES.values()], lines)

    flows = [row for row in rows if row.is_flow]
    coarse = {(row, model): results[row, model, row.behaviour] for row, model in product(flows, BUILT_IN)}
    return f"""## Beside measurements

Each cell is the mean and range of ten seeds for the default model, and of three for the others. It is **bold** if any
run stalls, is more than {FLOW_TOLERANCE:.0%} from a measured flow or {SPEED_TOLERANCE:g} m/s from a measured speed, or
is outside the range for doors.

{listing(True)}

- **The people at the two openings were young and keen.** Their flows are well above design values, so do not size an
  escape route with `hurried`.
- The default model was calibrated with these rows in view, so they show a fit, not an independent prediction. The
  other two have their published parameters, and let dense crowds through far too fast.
- People start at the openings where and when they were first filmed. That leaves nothing to chance, so each seed but
  the first moves those points by up to {100 * JITTER:g} cm.
- A corridor is filled evenly for 120 m. Speed along it is averaged from 8 s to 20 s, between 45 m and 75 m.
- A door empties a room of 12 by 10 m. Its range is a target for everyday use, not one experiment's result.

### With the other behaviour

What choosing the wrong behaviour costs, from one seed.

{listing(False)}

{_half_steps(pool, flows, coarse)}"""


def _half_steps(pool: Executor, flows: list[Experiment], coarse: dict[tuple[Experiment, str], list[float]]) -> str:
    trials = {(row, model): _trials(row, model, row.behaviour, find_model(model).dt / 2) for row, model in coarse}
    fine = run_trials(pool, trials)

    def change(row: Experiment, model: str) -> str:
        share = mean(fine[row, model]) / mean(coarse[row, model]) - 1
        if math.isnan(share):
            return "**no flow**"
        return f"{share:+.1%}" if abs(share) < STEP_TOLERANCE else f"**{share:+.1%}**"

    header = ["Experiment", *(f"{TITLES[model]}, from {find_model(model).dt:g} s" for model in BUILT_IN)]
    return f"""### Halving the step

The change in the mean flow, over the same seeds. It is bold from {STEP_TOLERANCE:.0%}.

{table(header, [[row.title, *(change(row, model) for model in BUILT_IN)] for row in flows])}"""


def crossing_times(shared: Path, opening: Opening, model: str) -> list[float]:
    return sorted(run(opening_scenario(shared, opening, 1, model)).crossings["time"].tolist())


def openings_over_time(pool: Executor, shared: Path, pictures: Path) -> str:
    runs = {key: pool.submit(crossing_times, shared, *key) for key in product(OPENINGS, BUILT_IN)}
    panels = {}
    for opening in OPENINGS:
        times = {TITLES[model]: runs[opening, model].result() for model in BUILT_IN}
        times["Measured"] = measured_crossings(shared, opening).tolist()
        panels[opening.title] = {label: (each, range(1, len(each) + 1)) for label, each in times.items()}
    plots.draw_crossings(panels, pictures / "openings.png")
    return """## The openings over time

![People who have crossed each opening against time, measured and for each model](validation/openings.png)"""


def other_densities(pool: Executor, pictures: Path) -> str:
    panels = {
        f"{behaviour}, 1.8 m wide": {TITLES[model]: (1.8, model, behaviour) for model in BUILT_IN}
        for behaviour in BEHAVIOURS
    }
    panels["The default, normal, by width"] = {f"{w:g} m": (w, DEFAULT_MODEL, "normal") for w in CORRIDOR_WIDTHS}
    trials = {
        (width, model, behaviour, density): [
            partial(corridor_speed, width, density, seed=seed, model=model, behaviour=behaviour)
            for seed in range(3 if model == DEFAULT_MODEL else 1)
        ]
        for curves in panels.values()
        for (width, model, behaviour), density in product(curves.values(), DENSITIES)
    }
    speeds = {key: mean(values) for key, values in run_trials(pool, trials).items()}
    drawn = {
        title: {label: (DENSITIES, [speeds[*key, density] for density in DENSITIES]) for label, key in curves.items()}
        for title, curves in panels.items()
    }
    plots.draw_speeds(drawn, pictures / "corridors.png")
    density, speed = np.transpose([(each.density, each.speed) for each in CORRIDORS if each.ways == 1])
    errors = {
        (width, each): speeds[width, DEFAULT_MODEL, "normal", each] - np.interp(each, density, speed)
        for width, each in product(CORRIDOR_WIDTHS, DENSITIES)
        if each <= density.max()
    }
    typical = np.abs([*errors.values()]).mean()
    (width, where), worst = max(errors.items(), key=lambda item: abs(item[1]))
    return f"""## Other widths and densities

![Speed against density in one-way corridors](validation/corridors.png)

Each point is the mean of three seeds for the default model, and one seed for the others. A curve ends where its bodies
no longer fit. Over the four widths, and up to the densest measurement, the default model is {typical:.2f} m/s on
average from straight lines through the measured points.
The worst is {worst:+.2f} m/s, in {width:g} m at {where:g} people/m²."""


def other_doors(pool: Executor, pictures: Path) -> str:
    trials = {
        (behaviour, model, width): [partial(door_flow, width, model=model, behaviour=behaviour)]
        for behaviour, model, width in product(BEHAVIOURS, BUILT_IN, DOOR_WIDTHS)
    }
    flows = {key: mean(values) for key, values in run_trials(pool, trials).items()}
    panels = {
        behaviour: {TITLES[m]: (DOOR_WIDTHS, [flows[behaviour, m, width] for width in DOOR_WIDTHS]) for m in BUILT_IN}
        for behaviour in BEHAVIOURS
    }
    plots.draw_doors(panels, pictures / "doors.png")
    usual, stalls = (
        [flows["normal", DEFAULT_MODEL, width] for width in DOOR_WIDTHS],
        sum(map(math.isnan, flows.values())),
    )
    return f"""![Flow through doors of 0.6 to 4 m](validation/doors.png)

At these widths the default model with `normal` passes {min(usual):.2f} to {max(usual):.2f} people a metre a second.
Of the {len(flows)} runs, {stalls or "none"} stalled."""
