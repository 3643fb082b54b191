"""The heaviest demand that SUMO clears on a network, and what SUMO makes of it."""

import contextlib
import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from xml.etree import ElementTree

from systems import traffic
from systems.traffic.network.parts import length_of
from validation.traffic.networks import NetworkRecipe, run_tool

DEMAND_SECONDS = 300
# The demand starts at this many vehicles, and each rung has so many times those of the last.
FEWEST, RUNG, RUNGS = 30, 1.3, 12
# SUMO has cleared a demand if, on each of its seeds, all arrive with no teleport, and wait to enter
# for at most this long on average. Without that bound a network that cannot lock would clear any demand.
SUMO_SEEDS, LONGEST_DELAY = (1, 2, 3), 30.0
CONTROL_SEED = 4
LONGEST_RUN = 3600
# A trip neither starts nor ends on a road that is shorter than a bus.
SHORTEST_END = 16.0
MIXED = {"passenger": 0.8, "truck": 0.06, "bus": 0.06, "bicycle": 0.08}


@dataclass(frozen=True)
class SumoReference:
    vehicles: int
    trip_times: list[float]
    """The mean trip, on each of SUMO's seeds."""
    depart_delay: float

    @property
    def trip_time(self) -> float:
        return statistics.fmean(self.trip_times)


def case_files(folder: Path) -> tuple[Path, Path]:
    return folder / "case.net.xml", folder / "case.rou.xml"


def reference_for(recipe: NetworkRecipe, folder: Path) -> SumoReference | None:
    """Leave a case's files in a folder, where SUMO's results are kept. None if SUMO clears no demand at all."""
    kept = folder / "sumo.json"
    if not kept.exists():
        folder.mkdir(parents=True, exist_ok=True)
        found = _search(recipe, *case_files(folder))
        kept.write_text(json.dumps(found and asdict(found)), encoding="utf-8")
    figures = json.loads(kept.read_text(encoding="utf-8"))
    return figures and SumoReference(**figures)


def control_for(folder: Path) -> float | None:
    """SUMO's mean trip on a seed that had no part in choosing the demand. None if it then teleports."""
    kept, (network, routes) = folder / "control.json", case_files(folder)
    if not kept.exists():
        found = run_sumo(["-n", network, "-r", routes], CONTROL_SEED, folder)
        kept.write_text(json.dumps(found and found[0]), encoding="utf-8")
    return json.loads(kept.read_text(encoding="utf-8"))


def _search(recipe: NetworkRecipe, network: Path, routes: Path) -> SumoReference | None:
    """Bisect the rungs on one seed, and then step down to where the others clear too."""
    recipe.build(network)
    roads = traffic.read_network(network)
    router, runs = traffic.Router(roads), {}

    def run(rung: int, seed: int) -> tuple[float, float] | None:
        routes.write_text(_demand(recipe, roads, router, _vehicles(rung)), encoding="utf-8")
        if (rung, seed) not in runs:
            found = run_sumo(["-n", network, "-r", routes], seed, routes.parent)
            runs[rung, seed] = found[:2] if found and found[1] <= LONGEST_DELAY else None
        return runs[rung, seed]

    if sum(map(_is_an_end, roads.roads)) < 6:
        return None
    cleared, failed = -1, RUNGS
    while failed - cleared > 1:
        rung = (cleared + failed) // 2
        cleared, failed = (rung, failed) if run(rung, SUMO_SEEDS[0]) else (cleared, rung)
    for rung in range(cleared, -1, -1):
        if all(run(rung, seed) for seed in SUMO_SEEDS):
            trips, delays = zip(*(runs[rung, seed] for seed in SUMO_SEEDS), strict=True)
            return SumoReference(_vehicles(rung), list(trips), statistics.fmean(delays))
    return None


def _vehicles(rung: int) -> int:
    return round(FEWEST * RUNG**rung)


def _is_an_end(road: traffic.Road) -> bool:
    return min(map(length_of, road.lanes)) >= SHORTEST_END


def _demand(recipe: NetworkRecipe, network: traffic.Network, router: traffic.Router, vehicles: int) -> str:
    """Trips at random times, between random roads, by the fastest way. On a roundabout they go from arm to arm."""
    random, shares = Random(f"demand {recipe.seed}"), MIXED if recipe.is_mixed else {"passenger": 1.0}
    starts = ends = [road.name for road in network.roads if _is_an_end(road)]
    if recipe.family == "roundabout":
        starts, ends = ([name for name in starts if name.startswith(way)] for way in ("in", "out"))
    lines = [f'<vType id="{name}" vClass="{name}"/>' for name in shares]
    for number, depart in enumerate(sorted(random.randrange(DEMAND_SECONDS) for _ in range(vehicles))):
        route: tuple[str, ...] = ()
        while len(route) < 2:
            with contextlib.suppress(traffic.TrafficError):
                route = router.route([random.choice(starts), random.choice(ends)])
        (kind,) = random.choices(list(shares), list(shares.values()))
        way = f'<route edges="{" ".join(route)}"/>'
        lines.append(f'<vehicle id="{number}" type="{kind}" depart="{depart}">{way}</vehicle>')
    return "\n".join(["<routes>", *lines, "</routes>"])


def run_sumo(files: list[object], seed: int, folder: Path) -> tuple[float, float, int] | None:
    """The mean trip, the mean delay before it and the vehicles, with SUMO's default model and step, if all arrive."""
    output = folder / "statistics.xml"
    options = ["--seed", seed, "--duration-log.statistics", "--statistic-output", output, "--max-num-teleports", 0]
    # SUMO would teleport those who collide, and its own collisions would then keep the demand low.
    options += ["--collision.action", "none"]
    run_tool("sumo", *files, "--xml-validation.net", "never", "--no-step-log", *options)
    figures = {each.tag: each.attrib for each in ElementTree.parse(output).getroot()}
    left = (figures["vehicles"]["running"], figures["vehicles"]["waiting"], figures["teleports"]["total"])
    if any(map(int, left)):
        return None
    # Bicycles are counted apart.
    kinds = [figures[tag] for tag in ("vehicleTripStatistics", "bikeTripStatistics") if tag in figures]
    trip, delay = (
        statistics.fmean([float(kind[name]) for kind in kinds], [int(kind["count"]) for kind in kinds])
        for name in ("duration", "departDelay")
    )
    return trip, delay, int(figures["vehicles"]["inserted"])
