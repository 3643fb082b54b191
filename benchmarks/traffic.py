"""Bologna beside SUMO on one thread, and a large grid on two threads beside one."""

import importlib
import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np

import ecs
from benchmarks.crowds import arithmetic_seconds
from benchmarks.results import Result, faster
from systems import traffic
from systems.traffic.driving.following import SORT_EVERY

ROADS = Path(__file__).parents[2] / "shared/data/roads"
NETWORK, ROUTES = ROADS / "acosta_buslanes.net.xml", ROADS / "acosta.rou.xml.gz"
ADDITIONAL = [ROADS / "acosta_vtypes.add.xml", ROADS / "acosta_tls.add.xml"]
SUMO_DT = 1.0
REPEATS = 2
BLOCKS, VEHICLES = 60, 45_000
# A window has one sorting of the rows, and as many checks for collisions as any other.
WINDOW, ROUNDS = SORT_EVERY, 7


@dataclass(frozen=True)
class Run:
    """Stepping alone, from the first departure to the last arrival."""

    seconds: float
    updates: float
    simulated: float
    arrived: int
    trip_time: float
    delay: float


def ours(dt: float) -> Run:
    network, world = traffic.read_network(NETWORK, ADDITIONAL), ecs.World(threads=1)
    cars = traffic.Traffic(world, network, traffic.read_demand(network, [ROUTES], ADDITIONAL, seed=1), seed=1)
    world.step(dt, steps=0)
    started = time.perf_counter()
    while not cars.finished and world.time.elapsed < 10_800:
        world.step(dt, steps=round(20 / dt))
    seconds, summary = time.perf_counter() - started, cars.summary()
    assert summary["collisions"] == 0
    counts = [summary[key] for key in ("arrived", "mean_trip_time", "mean_depart_delay")]
    return Run(seconds, summary["updates"], world.time.elapsed, *counts)


def sumo_figures(option: str) -> dict[str, float]:
    """The figures that SUMO prints, each the last of its name. It writes no other output."""
    program = str(Path(importlib.import_module("sumo").SUMO_HOME) / "bin/sumo")
    files = ["-n", str(NETWORK), "-r", str(ROUTES), "-a", ",".join(map(str, ADDITIONAL))]
    command = [program, *files, "--step-length", str(SUMO_DT), "--no-step-log", "--no-warnings", option]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return {name: float(number) for name, number in re.findall(r"(\w+):? (\d+(?:\.\d+)?)", text)}


def sumo(trips: dict[str, float]) -> Run:
    """By SUMO's own clock, which leaves out loading. Statistics slow it, so `trips` are from another run."""
    figures = sumo_figures("--verbose")
    seconds = figures["time"] / figures["factor"]
    arrived = int(figures["Inserted"] - figures["Running"])
    return Run(seconds, figures["UPS"] * seconds, figures["time"], arrived, trips["Duration"], trips["DepartDelay"])


def window_seconds(world: ecs.World, threads: int) -> float:
    world.threads, started = threads, time.perf_counter()
    world.step(traffic.DT, steps=WINDOW)
    return time.perf_counter() - started


def two_threads(blocks: int = BLOCKS, vehicles: int = VEHICLES) -> Result:
    """Twin worlds take turns. The round of middle gain is reported."""
    alone = ecs.World()
    cars = traffic.Traffic(alone, traffic.grid_network(blocks, blocks), traffic.Demand(roaming=vehicles))
    alone.step(traffic.DT, steps=2 * WINDOW)
    shared = alone.clone()
    rounds = [
        (window_seconds(alone, 1), window_seconds(shared, 2), arithmetic_seconds(1), arithmetic_seconds(2))
        for _ in range(ROUNDS)
    ]
    if alone.digest() != shared.digest() or cars.summary()["collisions"]:
        raise AssertionError("the traffic differs between one thread and two, or has collided")
    one, two, _, _ = sorted(rounds, key=lambda times: times[0] / times[1])[ROUNDS // 2]
    _, _, loop_one, loop_two = np.min(rounds, axis=0).tolist()
    gain, scale = loop_one / loop_two, 1e9 / (WINDOW * vehicles)
    note = f"{vehicles:,} vehicles in {blocks} by {blocks} blocks; a compute-bound prange loop gains {gain:.2f} x"
    target = faster(round(min(1.8, 0.9 * gain), 2))
    return Result("Traffic on two threads", scale * two, "one thread", scale * one, "ns/update", target, note)


def measure() -> Iterator[Result]:
    if numba.config.NUMBA_NUM_THREADS >= 2:
        yield two_threads()
    if not NETWORK.exists():
        return
    trips = sumo_figures("--duration-log.statistics")
    rounds = [(sumo(trips), ours(SUMO_DT), ours(traffic.DT)) for _ in range(REPEATS)]
    peer, *runs = (min(same, key=lambda run: run.seconds) for same in zip(*rounds, strict=True))
    for dt, run in zip((SUMO_DT, traffic.DT), runs, strict=True):
        assert run.arrived == peer.arrived
        assert abs(run.trip_time / peer.trip_time - 1) <= 0.25
        note = (
            f"{run.simulated / run.seconds:,.0f} simulated s a second against {peer.simulated / peer.seconds:,.0f}; "
            f"mean trip {run.trip_time:.0f} s against {peer.trip_time:.0f}; "
            f"delay before departure {run.delay:.0f} s against {peer.delay:.0f}"
        )
        costs = [1e9 * each.seconds / each.updates for each in (run, peer)]
        yield Result(f"Bologna, steps of {dt:g} s", costs[0], "SUMO, 1 s", costs[1], "ns/update", faster(10), note)
