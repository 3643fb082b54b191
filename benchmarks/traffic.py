"""Bologna beside SUMO on one thread, and a large grid on two threads beside one."""

import importlib
import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numba

import ecs
from benchmarks import timing
from benchmarks.people.crowds import arithmetic_seconds
from benchmarks.results import Result, faster
from systems import traffic
from systems.traffic.driving.following import SORT_EVERY

ROADS = Path(__file__).parents[2] / "shared/data/roads"
NETWORK, ROUTES = ROADS / "acosta_buslanes.net.xml", ROADS / "acosta.rou.xml.gz"
ADDITIONAL = [ROADS / "acosta_vtypes.add.xml", ROADS / "acosta_tls.add.xml"]
SUMO_DT = 1.0
BLOCKS, VEHICLES = 60, 45_000
# A window has one sorting of the rows, and as many checks for collisions as any other.
WINDOW = SORT_EVERY


@dataclass(frozen=True)
class Run:
    """Stepping alone, from the first departure to the last arrival."""

    seconds: float
    simulated: float
    arrived: int
    trip_time: float


def ours(network: traffic.Network, demand: traffic.Demand, dt: float) -> Run:
    world = ecs.World(threads=1)
    cars = traffic.Traffic(world, network, demand, seed=1)
    world.step(dt, steps=0)
    started = time.perf_counter()
    while not cars.finished and world.time.elapsed < 10_800:
        world.step(dt, steps=round(60 / dt))
    seconds, summary = time.perf_counter() - started, cars.summary()
    assert summary["collisions"] == 0
    return Run(seconds, float(cars.trip_times()[1].max()), summary["arrived"], summary["mean_trip_time"])


def sumo_figures(option: str) -> dict[str, float]:
    """The figures that SUMO prints, each the last of its name. It writes no other output."""
    program = str(Path(importlib.import_module("sumo").SUMO_HOME) / "bin/sumo")
    files = ["-n", str(NETWORK), "-r", str(ROUTES), "-a", ",".join(map(str, ADDITIONAL))]
    quiet = ["--no-step-log", "--no-warnings", "--xml-validation", "never"]
    command = [program, *files, "--step-length", str(SUMO_DT), *quiet, option]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return {name: float(number) for name, number in re.findall(r"(\w+):? (\d+(?:\.\d+)?)", text)}


def sumo(trips: dict[str, float]) -> Run:
    """By SUMO's own clock, which leaves out loading. Statistics slow it, so `trips` are from another run."""
    figures = sumo_figures("--verbose")
    seconds = figures["time"] / figures["factor"]
    arrived = int(figures["Inserted"] - figures["Running"])
    return Run(seconds, figures["time"], arrived, trips["Duration"])


def window_seconds(world: ecs.World, threads: int) -> float:
    world.threads, started = threads, time.perf_counter()
    world.step(traffic.DT, steps=WINDOW)
    return time.perf_counter() - started


def two_threads(blocks: int = BLOCKS, vehicles: int = VEHICLES) -> Result:
    """Twin worlds take turns."""
    alone = ecs.World()
    cars = traffic.Traffic(alone, traffic.grid_network(blocks, blocks), traffic.Demand(roaming=vehicles))
    alone.step(traffic.DT, steps=2 * WINDOW)
    shared = alone.clone()
    one, two, loop_one, loop_two = timing.each_run(
        lambda: (window_seconds(alone, 1), window_seconds(shared, 2), arithmetic_seconds(1), arithmetic_seconds(2))
    )
    if alone.digest() != shared.digest() or cars.summary()["collisions"]:
        raise AssertionError("the traffic differs between one thread and two, or has collided")
    gain, scale = loop_one.min() / loop_two.min(), 1e9 / (WINDOW * vehicles)
    note = f"{vehicles:,} vehicles; a compute-bound loop gains {gain:.2f} x"
    target = faster(round(min(1.8, 0.9 * gain), 2))
    return Result("Traffic on two threads", scale * two, "one thread", scale * one, "ns/update", target, note)


def bologna() -> Result:
    """Each at its default step. At SUMO's, which is twice as long, our trips are too slow to be the same work."""
    network = traffic.read_network(NETWORK, ADDITIONAL)
    demand = traffic.read_demand(network, [ROUTES], ADDITIONAL, seed=1)
    trips = sumo_figures("--duration-log.statistics")
    peer, runs = zip(*[(sumo(trips), ours(network, demand, traffic.DT)) for _ in range(timing.RUNS)], strict=True)
    assert runs[0].arrived == peer[0].arrived
    assert abs(runs[0].trip_time / peer[0].trip_time - 1) <= 0.25
    costs = [[1e6 * run.seconds / run.simulated for run in side] for side in (runs, peer)]
    note = f"mean trip {runs[0].trip_time:.0f} s against {peer[0].trip_time:.0f}"
    work = f"Bologna, steps of {traffic.DT:g} s"
    return Result(work, costs[0], "SUMO, 1 s", costs[1], "us a simulated second", faster(25), note)


def measure() -> Iterator[Result]:
    if numba.config.NUMBA_NUM_THREADS >= 2:
        yield two_threads()
    if NETWORK.exists():
        yield bologna()
