"""The people of a simulation, and the watch for a stall."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ecs
from ecs import Sum, Write, f32
from systems.crowd.behaviour import setup
from systems.crowd.behaviour.population import Population, points_of
from systems.crowd.behaviour.sources import Roster
from systems.crowd.building.carriageway import SharedRoads
from systems.crowd.building.elements import Goal, Progress, Waiting
from systems.crowd.walking.elements import Activity, Person, Place, Position, Walker, Workload
from systems.geometry.tiles import Tiles, node_at
from systems.jit import compiled
from systems.navigation.routes import Routes
from systems.scenario import Scenario
from systems.simulation.measuring import SAMPLE_INTERVAL, Measurements

# At a review, events are collected and stalls are looked for.
SAMPLES_PER_REVIEW = 4
# Less than about a body's width is a jam packing tighter, not progress. The slowest need only a second's walk.
LEAST_GAIN = 0.3
LEAST_GAIN_OF_THE_SLOWEST = 0.04


@compiled
def review(
    progress: Write[Progress],
    position: Position,
    goal: Goal,
    walker: Walker,
    tiles: Tiles,
    routes: Routes,
    activity: Sum[Activity],
) -> None:
    """Note who is getting anywhere. It need not run at every step."""
    distance = routes.distance[goal.route, node_at(tiles, position.x, position.y)]
    activity.trying += walker.desired_speed > 0
    least = max(min(walker.desired_speed, f32(LEAST_GAIN)), f32(LEAST_GAIN_OF_THE_SLOWEST))
    if math.isfinite(distance) and distance < progress.nearest - least:
        progress.nearest = distance
        activity.gaining += 1


class Pedestrians:
    """Making one reads and routes. It then needs `furnish` and `report_to`, in that order."""

    ending = "left"

    def __init__(self, scenario: Scenario, catalog: ecs.Catalog, roads: SharedRoads | None) -> None:
        self._scenario, self._dt = scenario, scenario.time_step
        self._population = Population(scenario, catalog, roads)
        self.drawing, self.site = self._population.site_plan, self._population.site
        self._review_steps = SAMPLES_PER_REVIEW * round(SAMPLE_INTERVAL / self._dt)
        self._last_gain, self._released_state = 0.0, None
        self.stalled = False

    def __len__(self) -> int:
        """Everyone, whether they have left, are present or are yet to come."""
        return len(self._population.roster.people)

    @property
    def finished(self) -> bool:
        return not self._remaining()

    def done(self) -> int:
        return len(self) - self._remaining()

    def furnish(self, world: ecs.World) -> None:
        self._world, self._walkers = world, world.query(Person, Position, Walker)
        world.add_resource(Activity)
        setup.add_crowd(world, self._population)
        world.add_processors(ecs.processor(every=self._review_steps, after="steering")(review))

    def report_to(self, measured: Measurements, resumed: bool) -> None:
        """Unless the run is resumed, those who are there from the start now enter."""
        self._measured = measured
        if not resumed:
            setup.start_crowd(self._world, self._population)
        elif self._released_state:
            from systems.crowd.behaviour.migration import migrate

            migrate(self._world, self._population, self._released_state, measured.ledger.state()["entries"])
        measured.read_roster()

    def warm_up(self) -> None:
        """The keys are all equal as yet; this keeps compiling out of `step_seconds`."""
        self._world.sort(Place)

    def next_step(self, step: int) -> float:
        """The first step after this one at which `tend` has something to do."""
        return step - step % self._review_steps + self._review_steps

    def tend(self, step: int) -> None:
        if step % self._review_steps == 0:
            self._measured.note_events(destroy=True)
            self._watch_for_stall()

    def add(self, group: str, positions: ArrayLike, floor: str | None) -> NDArray[np.int64]:
        ids = setup.add_people(self._world, self._population, group, positions, floor)
        self._start_afresh()
        return ids

    def remove(self, entities: ecs.Column[ecs.Entity]) -> None:
        self._measured.read_roster()
        self._measured.ledger.remove(self._world.get(entities, Person)["id"], self._time)
        setup.remove_people(self._world, entities)
        self._start_afresh()

    def redirect(self, entities: ecs.Column[ecs.Entity], exit: str | None, journey: Sequence[str]) -> None:
        setup.redirect_people(self._world, self._population, entities, exit, journey)
        self._start_afresh()

    def points_by_id(self) -> NDArray[np.float64]:
        return points_of(self._walkers.read(Position))[np.argsort(self._walkers.read(Person)["id"])]

    def figures(self) -> dict[str, Any]:
        """For the summary."""
        return {
            "agent_steps": int(self._world.resource(Workload).agent_steps),
            "unreachable_area": self._population.unreachable_area,
            "exit_choice": "quickest" if self._population.weighs_congestion else "nearest",
        }

    def state(self) -> dict[str, Any]:
        return {"last_gain": self._last_gain, "stalled": self.stalled}

    def restore(self, state: dict[str, Any]) -> None:
        self._released_state = state if "wishes" in state else None
        self._last_gain, self.stalled = state["last_gain"], state["stalled"]

    @property
    def _time(self) -> float:
        return round(self._world.time.step * self._dt, 9)

    def _remaining(self) -> int:
        return self._walkers.count() + int(self._world.resource(Roster).to_come)

    def _watch_for_stall(self) -> None:
        activity, waiting = self._world.resource(Activity), self._world.resource(Waiting)
        shut_in = waiting.at_closed_exit and not waiting.with_way_out
        if (activity.gaining and not shut_in) or not activity.trying or waiting.on_purpose:
            self._last_gain = self._time
        activity.gaining = activity.trying = 0
        self.stalled = self._time - self._last_gain >= self._scenario.stall_time

    def _start_afresh(self) -> None:
        """A change from outside may end a stall."""
        self.stalled, self._last_gain = False, self._time
