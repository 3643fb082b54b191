"""4,096 arenas in one world, as a Gymnasium vector environment. Draws arenas.png.

In each, three players must cover three landmarks without colliding. The physics, observations and rewards are those
of simple_spread in the Multi-Agent Particle Environments. It needs `pip install gymnasium`.
"""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from gymnasium.spaces import Box, MultiDiscrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

import ecs
from ecs import Array, Entity, Lookup, Time, Vec2, Write, f32, i32

PLAYERS, EPISODE, DT = 3, 25, 0.1
THRUST, DAMPING = 5.0, 0.25
TOUCH, STIFFNESS, SOFTNESS = 0.3, 100.0, 0.001
# An observation is pairs: velocity, position, each landmark, each other player, and two that stay zero.
FIRST_LANDMARK, FIRST_MATE, PAIRS = 2, 5, 9


class Position(ecs.Fragment):
    value: Vec2


class Motion(ecs.Fragment):
    velocity: Vec2
    push: Vec2  # From the players that it touches.


class Arena(ecs.Fragment):
    mates: Array[Entity, PLAYERS - 1]


class Landmarks(ecs.Fragment):
    at: Array[Vec2, PLAYERS]


class Action(ecs.Fragment):
    number: i32  # Stay, left, right, down or up.


class Observation(ecs.Fragment):
    pairs: Array[Vec2, PAIRS]


class Reward(ecs.Fragment):
    value: f32


class Player(ecs.Tag, requires=[Position, Motion, Arena, Landmarks, Action, Observation, Reward]):
    pass


@ecs.processor
def move(at: Write[Position], motion: Write[Motion], action: Action, time: Time) -> None:
    way = Vec2(int(action.number == 2) - int(action.number == 1), int(action.number == 4) - int(action.number == 3))
    at.value += motion.velocity * time.dt
    motion.velocity = motion.velocity * (1 - DAMPING) + (way * THRUST + motion.push) * time.dt


@ecs.processor
def look(
    motion: Write[Motion],
    seen: Write[Observation],
    reward: Write[Reward],
    at: Position,
    arena: Arena,
    landmarks: Landmarks,
    positions: Lookup[Position],
) -> None:
    first, second = positions[arena.mates[0]].value - at.value, positions[arena.mates[1]].value - at.value
    seen.pairs[0], seen.pairs[1] = motion.velocity, at.value
    seen.pairs[FIRST_MATE], seen.pairs[FIRST_MATE + 1] = first, second
    motion.push, collisions, uncovered = Vec2(), 0, 0.0
    for offset in (first, second):
        if offset.dot(offset) < (TOUCH + 20 * SOFTNESS) ** 2:  # Further off, the force is lost in rounding.
            depth = (TOUCH - offset.length()) / SOFTNESS
            overlap = SOFTNESS * (depth if depth > 20 else math.log1p(math.exp(depth)))
            motion.push -= offset.normalized() * (STIFFNESS * overlap)
            collisions += depth > 0
    for number in range(PLAYERS):
        seen.pairs[FIRST_LANDMARK + number] = offset = landmarks.at[number] - at.value
        from_first, from_second = offset - first, offset - second
        uncovered += math.sqrt(min(offset.dot(offset), from_first.dot(from_first), from_second.dot(from_second)))
    reward.value = -(uncovered + collisions) / 2


class Arenas(VectorEnv):
    """An arena's reward is the sum of its players', which are in `info["rewards"]`."""

    def __init__(self, num_envs: int = 4096) -> None:
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_action_space = MultiDiscrete([5] * PLAYERS)
        self.single_observation_space = Box(-np.inf, np.inf, (PLAYERS, 2 * PAIRS), np.float32)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.world, self.steps = ecs.World(), EPISODE
        self.world.spawn(num_envs * PLAYERS, Player)
        # Nobody comes or goes, so the order of this query never changes.
        self.players = self.world.query(Position, Motion, Arena, Landmarks, Action, Observation, Reward)
        seats = np.asarray(self.players.entities()).reshape(num_envs, PLAYERS)
        self.players.write(Arena, Arena(seats[:, [[1, 2], [0, 2], [0, 1]]].reshape(-1, PLAYERS - 1)))
        self.world.add_processors(move, look)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        """`options` may give "players" and "landmarks", each of shape (arenas, 3, 2). Otherwise they are random."""
        super().reset(seed=seed)
        drawn = self.np_random.uniform(-1, 1, (2, self.num_envs, PLAYERS, 2))
        places = {"players": drawn[0], "landmarks": drawn[1]} | (options or {})
        self.players.write(Position, Position(np.reshape(places["players"], (-1, 2))))
        self.players.write(Motion, Motion())
        self.players.write(Landmarks, Landmarks(np.repeat(places["landmarks"], PLAYERS, axis=0)))
        self.steps = 0
        return self._advance(dt=0.0), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        actions, everywhere = np.asarray(actions), np.ones(self.num_envs, bool)
        if actions.shape != self.action_space.shape or actions.min() < 0 or actions.max() > 4:
            raise ValueError(f"actions are numbers from 0 to 4, in an array of shape {self.action_space.shape}")
        if self.steps == EPISODE:
            observations, rewards = self.reset()[0], np.zeros((self.num_envs, PLAYERS), np.float32)
        else:
            self.players.write(Action, Action(actions.ravel()))
            self.steps += 1
            observations, rewards = self._advance(DT), self.players.read(Reward).value.reshape(-1, PLAYERS)
        info = {"rewards": rewards, "_rewards": everywhere}
        return observations, rewards @ np.ones(PLAYERS), ~everywhere, everywhere & (self.steps == EPISODE), info

    def _advance(self, dt: float) -> np.ndarray:
        self.world.step(dt)
        return self.players.read(Observation).pairs.reshape(self.observation_space.shape)


def head_for_own_landmark(observations: np.ndarray) -> np.ndarray:
    """A policy by hand: thrust along the axis on which the player would stop furthest from its landmark."""
    pairs, seats = observations.reshape(-1, PLAYERS, PAIRS, 2), np.arange(PLAYERS)
    x, y = np.moveaxis(pairs[:, seats, FIRST_LANDMARK + seats] - pairs[:, :, 0] * DT / DAMPING, -1, 0)
    return np.where(np.maximum(abs(x), abs(y)) < 0.1, 0, np.where(abs(x) > abs(y), 1 + (x > 0), 3 + (y > 0)))


if __name__ == "__main__":
    arenas, returns = Arenas(), {}
    arenas.action_space.seed(1)
    figure, (pitch, chart) = plt.subplots(1, 2, figsize=(11, 4.3), width_ratios=(1, 1.6), layout="constrained")
    for name, policy in {"At random": lambda _: arenas.action_space.sample(), "By hand": head_for_own_landmark}.items():
        seen, returns[name] = [arenas.reset(seed=1)[0]], np.zeros(arenas.num_envs)
        for _ in range(EPISODE):
            observations, rewards, *_ = arenas.step(policy(seen[-1]))
            seen.append(observations)
            returns[name] += rewards
        chart.hist(returns[name], np.linspace(-160, 0, 81), alpha=0.7, label=name)

    first = np.array([each[0] for each in seen]).reshape(-1, PLAYERS, PAIRS, 2)
    pitch.plot(first[:, :, 1, 0], first[:, :, 1, 1], ".-")
    pitch.scatter(*(first[0, 0, 1] + first[0, 0, FIRST_LANDMARK:FIRST_MATE]).T, 500, "0.8")
    pitch.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect=1, title="The first arena, by hand")
    chart.set(xlabel="Return of an episode", ylabel="Arenas", title="Two policies in 4,096 arenas")
    chart.legend()
    figure.savefig("arenas.png")
