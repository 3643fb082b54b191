"""People who enter after the start, each as soon as there is room."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from systems.crowd.behaviour.placement import Points, overlaps
from systems.crowd.behaviour.population import Population

# Seconds between attempts to enter.
RETRY_INTERVAL = 0.1
# A source looks at this many of its spots for each person who is due, and a few more.
_SPOTS_TRIED = 4
_FEWEST_TRIED = 64
_RANDOM_STREAM = 1 << 33  # Past those of the groups and stages.

Ids = NDArray[np.int64]
Bodies = tuple[NDArray[np.floating], NDArray[np.floating]]
"""Centres and radii."""


class Source:
    """A group that arrives in order, each on any of the area's spots that is free."""

    def __init__(self, ids: Ids, due_steps: NDArray[np.float64], spots: Points, radius: float) -> None:
        self._ids, self._due_steps, self._spots, self._radius = ids, due_steps, spots, radius
        self.entered = 0

    @property
    def due_steps(self) -> NDArray[np.float64]:
        return self._due_steps[self.entered :]

    def admit(self, step: int, present: Bodies, random: np.random.Generator) -> tuple[Ids, Points]:
        due = int(np.searchsorted(self.due_steps, step, side="right"))
        tried = min(_FEWEST_TRIED + _SPOTS_TRIED * due, len(self._spots)) if due else 0
        spots = self._spots[random.choice(len(self._spots), tried, replace=False)]
        spots = np.delete(spots, overlaps(spots, np.full(tried, self._radius), *present)[0], axis=0)[:due]
        self.entered += len(spots)
        return self._ids[self.entered - len(spots) : self.entered], spots


class Arrivals:
    def __init__(self, population: Population, dt: float, seed: int) -> None:
        self._population, self._dt, self._seed = population, dt, seed
        self._retry_steps = max(round(RETRY_INTERVAL / dt), 1)
        people = population.people
        self._sources = []
        for group, spots in population.source_spots.items():
            if len(ids := np.flatnonzero(people["group"] == group)):
                self._sources.append(Source(ids, self._steps_of(ids), spots, float(people["radius"][ids].max())))
        own_point = ~np.isin(people["group"], list(population.source_spots))
        self.at_start = np.flatnonzero(own_point & (people["time"] == 0))
        """Those who are there from the start, whether or not they overlap."""
        self._waiting, self._due_steps = np.empty(0, np.int64), np.empty(0)
        self.expect(np.flatnonzero(own_point & (people["time"] > 0)))

    def __len__(self) -> int:
        return sum(map(len, self._queues()))

    def expect(self, ids: Ids) -> None:
        """Add people who each have a point and a time."""
        waiting = np.append(self._waiting, ids)
        self._waiting = waiting[np.argsort(self._population.people["time"][waiting], kind="stable")]
        self._due_steps = self._steps_of(self._waiting)

    def next_step(self, step: int) -> float:
        """The first step after this one at which somebody falls due, or tries again."""
        steps = [math.inf]
        for due_steps in self._queues():
            overdue = np.searchsorted(due_steps, step, side="right")
            steps += [*due_steps[overdue : overdue + 1]]
            if overdue:
                steps.append(step - step % self._retry_steps + self._retry_steps)
        return min(steps)

    def admit(self, step: int, present: Bodies) -> Ids:
        """Those who enter now: they are due and have room."""
        people = self._population.people
        ids = self._admit_to_points(step, present)
        random = np.random.default_rng([self._seed, _RANDOM_STREAM, step])
        for source in self._sources:
            bodies = np.vstack([present[0], people["point"][ids]]), np.append(present[1], people["radius"][ids])
            more, points = source.admit(step, bodies, random)
            people["point"][more] = points
            ids = np.append(ids, more)
        return ids

    def state(self) -> dict[str, Any]:
        return {"waiting": self._waiting, "entered": [source.entered for source in self._sources]}

    def restore(self, state: dict[str, Any]) -> None:
        self._waiting = np.empty(0, np.int64)
        self.expect(state["waiting"])
        for source, entered in zip(self._sources, state["entered"], strict=True):
            source.entered = entered

    def _queues(self) -> list[NDArray[np.float64]]:
        return [steps for steps in (self._due_steps, *(source.due_steps for source in self._sources)) if len(steps)]

    def _steps_of(self, ids: Ids) -> NDArray[np.float64]:
        return np.ceil(self._population.people["time"][ids] / self._dt - 1e-6)

    def _admit_to_points(self, step: int, present: Bodies) -> Ids:
        """Those who are due, and overlap nobody present and nobody due before them."""
        people = self._population.people
        due = self._waiting[: np.searchsorted(self._due_steps, step, side="right")]
        if not len(due):
            return due
        # Of a queue for one spot only the first can enter, which keeps a long backlog cheap.
        firsts = np.sort(np.unique(people["point"][due], axis=0, return_index=True)[1])
        points, sizes = people["point"][due[firsts]], people["radius"][due[firsts]]
        free = np.setdiff1d(np.arange(len(firsts)), overlaps(points, sizes, *present)[0])
        firsts, points, sizes = firsts[free], points[free], sizes[free]
        enters = np.ones(len(firsts), bool)
        for later, earlier in overlaps(points, sizes, points, sizes).T:
            enters[later] &= not (earlier < later and enters[earlier])
        self._waiting = np.delete(self._waiting, firsts[enters])
        self._due_steps = np.delete(self._due_steps, firsts[enters])
        return due[firsts[enters]]
