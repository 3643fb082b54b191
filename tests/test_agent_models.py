"""The examples in examples/agent_models draw their pictures, and do what their peers do."""

import ast
import importlib
import inspect
import warnings
from pathlib import Path

import gymnasium
import matplotlib.pyplot as plt
import numpy as np
import pytest
from gymnasium.utils import env_checker

import ecs
from benchmarks.agents import comparison
from benchmarks.agents.arenas import check_same_game
from examples.agent_models import arenas, schelling

FOLDER = Path(__file__).parents[1] / "examples" / "agent_models"
MESAS_LINES = {"wolf_sheep": 118, "flocking": 94, "schelling": 33}


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(name):
        """Only the part under `__main__`, beside the imported module, so that its processors are compiled once."""
        monkeypatch.chdir(tmp_path)
        plt.close("all")
        module = importlib.import_module(f"examples.agent_models.{name}")
        *_, main = ast.parse(inspect.getsource(module)).body
        names = vars(module) | {"__name__": "__main__"}
        exec(compile(ast.Module([main], []), module.__file__, "exec"), names)
        plt.close("all")
        assert plt.imread(tmp_path / f"{name}.png").std() > 0.05
        return names

    return run


def test_every_example_is_tested():
    assert {path.stem for path in FOLDER.glob("*.py")} == {*MESAS_LINES, "arenas", "battle"}


@pytest.mark.parametrize("name", MESAS_LINES)
def test_a_model_is_no_longer_than_mesas(name):
    source = (FOLDER / f"{name}.py").read_text(encoding="utf-8")
    lines = source.splitlines()[ast.parse(source).body[0].end_lineno :]  # After the docstring.
    assert 20 < sum(line.strip()[:1] not in ("", "#") for line in lines) <= MESAS_LINES[name]


@pytest.mark.parametrize("name", MESAS_LINES)
def test_a_model_draws_and_its_outcomes_agree_with_mesas_over_30_seeds(name, run):
    run(name)
    assert comparison.disagreements(name) == []


def test_the_comparison_notices_a_rule_that_is_a_little_off():
    def make_world(seed):
        world = schelling.make_world(seed)
        world.resource(schelling.Rules).wanted = 7
        return world

    assert comparison.disagreements("schelling", make_world)


def test_the_arenas_play_as_mpe2_does():
    assert check_same_game(6) > 10


class OneArena(gymnasium.Env):
    """`check_env` takes no vector environment."""

    def __init__(self):
        self.arenas = arenas.Arenas(1)
        self.action_space, self.observation_space = (
            self.arenas.single_action_space,
            self.arenas.single_observation_space,
        )

    def reset(self, *, seed=None, options=None):
        observations, info = self.arenas.reset(seed=seed, options=options)
        self.np_random = self.arenas.np_random
        return observations[0], info

    def step(self, action):
        observations, rewards, terminated, truncated, info = self.arenas.step([action])
        return observations[0], rewards[0], bool(terminated[0]), bool(truncated[0]), {"rewards": info["rewards"][0]}


def test_the_arenas_pass_gymnasiums_checks():
    every = arenas.Arenas()
    single = gymnasium.envs.registration.EnvSpec("OneArena-v0", OneArena, disable_env_checker=True).make().unwrapped
    every.spec = single.spec  # Without one, determinism is not checked.
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*infinity")  # Positions have no bounds, as in mpe2.
        env_checker.check_env(single)
        for check in ("reset_return_type", "reset_seed_determinism", "reset_options", "seed_deprecation"):
            getattr(env_checker, f"check_{check}")(every)


def test_gymnasiums_wrapper_sees_whole_episodes_and_the_resets_between():
    every = gymnasium.wrappers.vector.RecordEpisodeStatistics(arenas.Arenas(8))
    every.reset(seed=1)
    for _ in range(2):
        steps = [every.step(every.action_space.sample()) for _ in range(arenas.EPISODE)]
        assert all(observations in every.observation_space for observations, *_ in steps)
        assert [truncated.all() for *_, truncated, _ in steps] == [False] * 24 + [True]
        assert steps[-1][4]["episode"]["r"] == pytest.approx(sum(step[1] for step in steps))
        observations, rewards, *_ = every.step(every.action_space.sample())
        assert not rewards.any() and not observations[:, :, :2].any()
    with pytest.raises(ValueError, match="from 0 to 4"):
        every.step(np.full((8, 3), 5))


def test_a_policy_by_hand_beats_chance(run):
    returns = run("arenas")["returns"]
    assert returns["By hand"].mean() > 0.6 * returns["At random"].mean()


def test_quicker_guns_win_the_battle_and_turrets_ride_and_die_with_their_tanks(run):
    names = run("battle")
    world, history = names["world"], names["history"]
    assert history["red"][0] == history["blue"][0] == 10_000
    assert 2 * history["blue"][-1] < history["red"][-1] < 9000
    tanks, turrets = world.query(names["Tank"]), world.query(names["Turret"]).entities()
    assert tanks.count() == len(turrets) == history["red"][-1] + history["blue"][-1]
    parents = world.get(turrets, ecs.ChildOf).target
    gaps = world.get(turrets, ecs.WorldTransform).position - world.get(parents, ecs.WorldTransform).position
    assert np.allclose(np.linalg.norm(gaps, axis=1), np.hypot(0.5, 1.5), atol=1e-3)
    assert world.get(parents, names["Path"]).lengths.max() > 4
