"""The experiments that the models are compared with, and how each is simulated.

The figures are from the Pedestrian Dynamics Data Archive of Forschungszentrum Jülich (doi:10.34735/ped.da).
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from shapely import box

from systems import crowd
from systems.crowd.walking.models.registry import DEFAULT_MODEL
from validation.venues import bottleneck, run, scenario, simulate, standing_at

# The measured starting points leave nothing to chance, so each seed but the first moves them by up to this much.
JITTER = 0.01


class Opening(NamedTuple):
    name: str
    """Of its scenario, and of its files in data/experiments."""
    title: str
    flow: float


class Corridor(NamedTuple):
    width: float
    density: float
    ways: int
    speed: float


OPENINGS = (
    Opening("gate", "75 people at a 0.5 m gate", 1.16),
    Opening("wide-door", "348 people at a 3 m opening", 7.17),
)
CORRIDORS = (
    Corridor(1.8, 0.50, 1, 1.34),
    Corridor(1.8, 1.14, 1, 1.20),
    Corridor(1.8, 1.68, 1, 0.96),
    Corridor(1.8, 3.06, 1, 0.34),
    Corridor(4.0, 1.00, 2, 1.03),
)
# People a metre a second that a door should pass in everyday use.
DOOR_FLOWS = (1.3, 2.1)


def opening_scenario(
    shared: Path,
    opening: Opening,
    seed: int,
    model: str = DEFAULT_MODEL,
    behaviour: str = "hurried",
    dt: float | None = None,
) -> crowd.Scenario:
    """Seed 1 is the scenario file as it stands."""
    original = crowd.Scenario.load(shared / "scenarios" / f"{opening.name}.toml")
    starts = np.loadtxt(shared / "data" / "experiments" / f"{opening.name}-starts.csv", delimiter=",", skiprows=1)
    if seed != 1:
        starts[:, :2] += np.random.default_rng(seed).uniform(-JITTER, JITTER, (len(starts), 2))
    (group,) = original.groups
    group_keys = standing_at(*starts.tolist(), name=group.name, behaviour=behaviour, model=model)
    return original.replace(groups=[group_keys], seed=seed, dt=dt)


def measured_crossings(shared: Path, opening: Opening) -> NDArray[np.float64]:
    return np.sort(np.loadtxt(shared / "data" / "experiments" / f"{opening.name}-crossings.csv", skiprows=1))


def flow_of(venue: crowd.Scenario) -> float:
    """People a second across its one line. NaN if the run does not finish."""
    summary = run(venue).summary
    (counted,) = summary["lines"].values()
    return float(counted["flow"] if summary["status"] == "finished" else np.nan)


def opening_flow(
    shared: Path,
    opening: Opening,
    seed: int = 1,
    model: str = DEFAULT_MODEL,
    behaviour: str = "hurried",
    dt: float | None = None,
) -> float:
    return flow_of(opening_scenario(shared, opening, seed, model, behaviour, dt))


def door_flow(
    width: float, seed: int = 0, model: str = DEFAULT_MODEL, behaviour: str = "normal", dt: float | None = None
) -> float:
    """People a metre a second from a room of 12 by 10 m."""
    count = min(round(150 * width), 300)
    return flow_of(bottleneck(width, count, behaviour, model=model, seed=seed, dt=dt, stall_time=20)) / width


def corridor_speed(
    width: float,
    density: float,
    ways: int = 1,
    seed: int = 0,
    model: str = DEFAULT_MODEL,
    behaviour: str = "normal",
    dt: float | None = None,
) -> float:
    """Fill 120 m evenly, and average the speed along it from 8 s to 20 s over those between 45 m and 75 m."""
    hall = box(0, 0, 120, width)
    count = int(hall.area * density / ways)
    groups = [{"count": count, "area": hall, "exit": str(way), "behaviour": behaviour} for way in range(ways)]
    exits = [box(149, 0, 150, width), box(-30, 0, -29, width)]
    return speed_along(scenario(box(-30, 0, 150, width), exits, *groups, model=model, seed=seed, dt=dt))


def speed_along(venue: crowd.Scenario) -> float:
    """The first group walks east and any second one west."""
    simulation = simulate(venue)
    people, speeds = simulation.world.query(crowd.Person, crowd.Position, crowd.Velocity), []
    simulation.advance(8)
    while simulation.time < 20:
        simulation.advance(0.25)
        x = people.read(crowd.Position)["x"] + simulation.origin[0]
        along = people.read(crowd.Velocity)["x"] * (1 - 2 * people.read(crowd.Person)["group"])
        speeds.append(along[(x > 45) & (x < 75)])
    return float(np.concatenate(speeds).mean())
