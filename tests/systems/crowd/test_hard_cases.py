"""What must hold in every model, beside the cases in `validation.cases`."""

import numpy as np
import pytest
from shapely import box

import ecs
from ecs import Random, Write
from systems import crowd
from systems.crowd.walking.models.registry import BUILT_IN
from validation.venues import bottleneck, run, scenario, simulate, standing_at, time_to_empty, trespassers, watch


@pytest.mark.parametrize("seed", range(3))
def test_no_arch_lasts_at_the_narrowest_door(seed):
    assert time_to_empty(bottleneck(0.45, 60, seed=seed, stall_time=10)) < 130


@pytest.mark.parametrize("model", BUILT_IN)
def test_a_walker_goes_round_someone_who_stands_dead_ahead(model):
    pair = standing_at((2, 3), (8, 3))
    simulation = simulate(scenario(box(0, 0, 20, 6), [box(19, 0, 20, 6)], pair, model=model, max_time=25))
    simulation.world.set(simulation.entities(1), crowd.Walker(desired_speed=0))
    assert simulation.run().summary["exited"] == 1
    assert simulation.positions() == pytest.approx(np.array([(8, 3)]))


@pytest.mark.parametrize("model", BUILT_IN)
@pytest.mark.parametrize("y", [0.4, 2, 3.6], ids=["by the right wall", "in the open", "by the left wall"])
def test_a_faster_walker_overtakes(model, y):
    fast, slow = standing_at((2, y)), standing_at((5, y), speed=0.9)
    times = run(scenario(box(0, 0, 40, 4), [box(39, 0, 40, 4)], fast, slow, model=model)).people["exit_time"]
    assert times[0] < times[1] - 3


@pytest.mark.parametrize("model", BUILT_IN)
def test_a_crowd_gets_through_people_who_are_waiting(model):
    waiting, passing = {"count": 15, "area": box(10, 0, 15, 3), "delay": 500}, {"count": 30, "area": box(0, 0, 8, 3)}
    result = run(scenario(box(0, 0, 30, 3), [box(29, 0, 30, 3)], waiting, passing, model=model, max_time=100))
    assert np.isfinite(result.people["exit_time"]).tolist() == [False] * 15 + [True] * 30


@ecs.processor(after=[crowd.walk], before=[crowd.move])
def run_amok(velocity: Write[crowd.Velocity], random: Random) -> None:
    velocity.x, velocity.y = 30 * random.normal(), 30 * random.normal() + 20
    if random.uniform() < 0.01:
        velocity.x = np.nan


@pytest.mark.parametrize("model", BUILT_IN)
def test_no_velocity_crosses_a_thin_wall(model):
    plan, group = box(0, 0, 14, 10) - box(0, 6, 12.8, 6.05), {"count": 200, "area": box(0, 0, 14, 6)}
    simulation = simulate(scenario(plan, [box(0, 6.1, 1, 10)], group, model=model, dt=0.1))
    simulation.world.add_processors(run_amok)
    paths = watch(simulation, seconds=20)
    assert np.median([np.abs(np.diff(path, axis=0)).max() for path in paths.values()]) > 0.5, "they do run amok"
    assert trespassers(plan, paths) == 0
