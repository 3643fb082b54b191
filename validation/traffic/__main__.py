"""Run generated and public road networks in SUMO and in Jostle, and write the tables of docs/traffic-validation.md."""

import argparse
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from validation.traffic.comparison import TOLERANCE, Comparison, compare
from validation.traffic.networks import NetworkRecipe
from validation.traffic.public_networks import UNROUTED, compare_public, public_networks
from validation.traffic.reference import control_for

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/traffic-validation.md"
# The driving was tuned on lower seeds.
FIRST_REPORTED = 1000


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m validation.traffic", description=__doc__)
    parser.add_argument("--count", type=int, default=400, help="generated networks to try (default: 400)")
    parser.add_argument("--seeds", type=int, nargs=2, metavar=("FIRST", "END"), help="only print these cases")
    parser.add_argument("--cases", type=Path, default=ROOT / "build/traffic", help="where SUMO's results are kept")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="the folder that has Bologna")
    options = parser.parse_args()
    groups = defaultdict(list)
    for seed in range(*options.seeds or (FIRST_REPORTED, FIRST_REPORTED + options.count)):
        case = compare(seed, options.cases)
        print(case or f"skip  {seed}: it has too few roads, or SUMO clears no demand", flush=True)
        if case:
            groups[_group_of(NetworkRecipe.of(seed))].append((case, control_for(options.cases / str(seed))))
    if options.seeds:
        return 0
    public = []
    for each in public_networks(options.shared):
        for reroutes in (False, True) if each.name in UNROUTED else (False,):
            case = compare_public(each, options.cases, reroutes)
            print(case or f"skip  {each.name}: SUMO teleports", flush=True)
            public += [case] if case else []
    page = PAGE.read_text(encoding="utf-8")
    for table in (_generated_table(groups), _public_table(public)):
        page = re.sub(rf"{re.escape(table.splitlines()[0])}\n(\|.*\n)*", table, page)
    PAGE.write_text(page, encoding="utf-8")
    print(f"Wrote {PAGE}")
    return 0


def _group_of(recipe: NetworkRecipe) -> str:
    control = (
        "Roundabout" if recipe.family == "roundabout" else "Priority" if recipe.control == "priority" else "Lights"
    )
    return f"{control}, {'one lane' if recipe.lanes == 1 else 'more lanes'}"


def _table(*rows: list[object]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def _generated_table(groups: dict[str, list[tuple[Comparison, float | None]]]) -> str:
    rows: list[list[object]] = []
    for name, pairs in (*sorted(groups.items()), ("**All**", [pair for each in groups.values() for pair in each])):
        cases = [case for case, _ in pairs]
        controls = [control and control / case.sumo.trip_time for case, control in pairs]
        passed = sum(ratio is not None and abs(ratio - 1) <= TOLERANCE for ratio in controls)
        ratios = [case.ratio for case in cases]
        verdicts = [
            (case.passed, case.ratio > 1 + TOLERANCE, case.ratio < 1 - TOLERANCE, case.pulled_over, case.collisions)
            for case in cases
        ]
        counts = [sum(map(bool, column)) for column in zip(*verdicts, strict=True)]
        spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        rows.append([name, len(cases), *counts, sum(case.arrived < case.vehicles for case in cases), spread])
        rows[-1] += [passed, controls.count(None)]
    counted = ["Cases", "Pass", "Too slow", "Too fast", "One pulls over", "A collision", "Not all arrive"]
    return _table(["Networks", *counted, "Median ratio (range)", "Control passes", "Control teleports"], *rows)


def _public_table(cases: list[Comparison]) -> str:
    rows: list[list[object]] = [
        [
            *(case.name, f"{case.arrived:,} of {case.vehicles:,}", case.pulled_over, case.collisions),
            *(f"{case.trip_time:.0f} ({case.sumo.trip_time:.0f})", f"{case.ratio:.2f}"),
            *(f"{case.depart_delay:.0f} ({case.sumo.depart_delay:.0f})", "yes" if case.passed else "**no**"),
        ]
        for case in cases
    ]
    head = [
        "Network",
        "Arrive",
        "Pull over",
        "Collisions",
        "Trip, s (SUMO)",
        "Ratio",
        "Wait to enter, s (SUMO)",
        "Pass",
    ]
    return _table([*head], *rows)


if __name__ == "__main__":
    sys.exit(main())
