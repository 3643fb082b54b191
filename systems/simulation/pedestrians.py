"""The people of a simulation: their ground and routes, their processors, and what is done for them between steps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ecs
from systems.crowd.behaviour import steering
from systems.crowd.behaviour.arrivals import Arrivals, Bodies
from systems.crowd.behaviour.groups import read_groups
from systems.crowd.behaviour.population import Population
from systems.crowd.behaviour.wayfinding import Wayfinder, points_of
from systems.crowd.building import leaving, stairs
from systems.crowd.building.carriageway import SharedRoads
from systems.crowd.building.elements import Goal, Previous
from systems.crowd.building.site import Site
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.walking.elements import Activity, Person, Place, Position, Walker, Workload
from systems.crowd.walking.movement import move
from systems.crowd.walking.setup import add_walking
from systems.geometry.exits import ANY_EXIT
from systems.scenario import Scenario
from systems.scenario.errors import ScenarioError, excerpt, suggestion
from systems.scenario.positions import Starts
from systems.simulation.conduct import Conduct
from systems.simulation.measuring import SAMPLE_INTERVAL, Measurements

# At a review, events are collected, stalls are looked for and exits are chosen.
SAMPLES_PER_REVIEW = 4


class Pedestrians:
    """Making one reads and routes. It then needs `furnish` and `report_to`, in that order."""

    ending = "left"

    def __init__(self, scenario: Scenario, catalog: ecs.Catalog, roads: SharedRoads | None) -> None:
        self._scenario, self._dt, self._roads = scenario, scenario.time_step, roads
        # The quick checks come first, so that bad input is refused before any routing.
        self.drawing = SitePlan(scenario, roads=roads)
        requests = read_groups(scenario, self.drawing, catalog)
        sizes = [request.sizes for request in requests]
        self.site = Site(self.drawing, max(float(own[-1]) for own in sizes))
        self._wayfinder = Wayfinder(scenario, self.site, sizes)
        self._population = Population(requests, self.drawing, self.site, self._wayfinder, scenario.seed)
        self._arrivals = Arrivals(self._population, self._dt, scenario.seed)
        self._review_steps = SAMPLES_PER_REVIEW * round(SAMPLE_INTERVAL / self._dt)
        self._last_gain, self._next_arrival = 0.0, 0.0
        self.stalled = False

    def __len__(self) -> int:
        """Everyone, whether they have left, are present or are yet to come."""
        return len(self._population.people)

    @property
    def finished(self) -> bool:
        return not self._remaining()

    def done(self) -> int:
        return len(self) - self._remaining()

    def furnish(self, world: ecs.World) -> None:
        self._world, drawing = world, self.drawing
        self._walkers = world.query(Person, Position, Walker)
        for resource in (*self.site.resources, Activity()):
            world.add_resource(resource)
        self._conduct = conduct = Conduct(self._scenario, self.site, self._wayfinder, world, self._review_steps)
        if self._roads and self._roads.network.crossings:
            conduct.heed_crossings(self._roads.network, drawing.frame.origin)
        self._extras = [*conduct.elements, *([Previous] if drawing.lines else [])]
        self._extras += stairs.FRAGMENTS if drawing.flights else []
        add_walking(world, (self.site.plan, self.site.walls), model=[group.model for group in self._scenario.groups])
        world.add_processors(
            conduct.around([]),
            [leaving.count_crossings] if drawing.lines else [],
            stairs.processors(counting=bool(drawing.lines)) if drawing.flights else [],
            conduct.after_moving(),
            ecs.processor(every=self._review_steps, after=[move])(steering.review),
        )

    def report_to(self, measured: Measurements, resumed: bool) -> None:
        """Unless the run is resumed, those who are there from the start now enter."""
        self._measured = measured
        if not resumed:
            people = self._population.people
            measured.expect(people["group"], people["point"], people["time"])
            self._enter(self._arrivals.at_start)
            self._admit()

    def warm_up(self) -> None:
        """The keys are all equal as yet; this keeps compiling out of `step_seconds`."""
        self._world.sort(Place)

    def next_step(self, step: int) -> float:
        """The first step after this one at which `tend` has something to do."""
        self._next_arrival = self._arrivals.next_step(step)
        review = step - step % self._review_steps + self._review_steps
        return min(self._next_arrival, review, self._conduct.next_step(step))

    def tend(self, step: int) -> None:
        """What changes the world between steps. It goes by the step alone, so pauses never alter a run."""
        self._conduct.tend(step)
        if step == self._next_arrival:
            self._admit()
        if step % self._review_steps == 0:
            self._measured.note_events(destroy=True)
            self._watch_for_stall(step)

    def add(self, group: str, positions: ArrayLike, floor: str | None) -> NDArray[np.int64]:
        index = _find("group", group, self._scenario.groups)
        if floor is not None:
            _find("floor", floor, self._scenario.floors)
        points = _as_points(positions)
        starts = Starts(points=points, times=np.full(len(points), self._time), lines=np.zeros(len(points), np.int64))
        ids = self._population.add(index, starts, floor)
        people = self._population.people[ids]
        self._measured.expect(people["group"], people["point"], people["time"])
        self._arrivals.expect(ids)
        self._admit()
        self._start_afresh()
        return ids

    def remove(self, entities: ecs.Column[ecs.Entity]) -> None:
        self._measured.ledger.remove(self._world.get(entities, Person)["id"], self._time)
        self._world.destroy(entities)
        self._start_afresh()

    def redirect(self, entities: ecs.Column[ecs.Entity], exit: str | None, journey: Sequence[str]) -> None:
        goal = ANY_EXIT if exit is None else _find("exit", exit, self._scenario.exits)
        for stage in journey:
            _find("stage", stage, self._scenario.stages)
        points = points_of(self._world, entities)
        sizes = self._wayfinder.sizes_of(self._world.get(entities, Goal)["route"])
        for size in np.unique(sizes).tolist():
            lost = self._wayfinder.is_cut_off(points[sizes == size], size, journey, goal)
            if lost.any():
                person = self._world.get(entities[sizes == size][lost], Person)["id"][0]
                places = [*map(repr, journey), "an exit" if exit is None else repr(exit)]
                raise ScenarioError(f"person {person} has no way to {' and '.join(places)}")
        self._conduct.redirect(entities, journey, goal)
        self._start_afresh()

    def points_by_id(self) -> NDArray[np.float64]:
        return self._bodies()[0][np.argsort(self._walkers.read(Person)["id"])].astype(np.float64)

    def figures(self) -> dict[str, Any]:
        """For the summary."""
        return {
            "agent_steps": int(self._world.resource(Workload).agent_steps),
            "unreachable_area": self._population.unreachable_area,
            "exit_choice": "quickest" if self._wayfinder.weighs_congestion else "nearest",
        }

    def state(self) -> dict[str, Any]:
        """All that changes after set-up and is not in the world."""
        return {
            "added": self._population.people[self._population.planned :],
            "arrivals": self._arrivals.state(),
            "wishes": [[to if isinstance(to, str) else list(to), size] for to, size in self.site.wishes],
            "last_gain": self._last_gain,
            "stalled": self.stalled,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._population.people = np.concatenate([self._population.people, state["added"]])
        self._arrivals.restore(state["arrivals"])
        self.site.routes_for([(to if isinstance(to, str) else tuple(to), size) for to, size in state["wishes"]])
        self._last_gain, self.stalled = state["last_gain"], state["stalled"]

    @property
    def _time(self) -> float:
        return round(self._world.time.step * self._dt, 9)

    def _remaining(self) -> int:
        return self._walkers.count() + len(self._arrivals)

    def _admit(self) -> None:
        if len(self._arrivals):
            self._enter(self._arrivals.admit(self._world.time.step, self._bodies()))

    def _enter(self, ids: NDArray[np.int64]) -> None:
        people = self._population.people
        groups = people["group"][ids]
        for group in np.unique(groups).tolist():
            entities = self._population.spawn(self._world, group, ids[groups == group], self._extras)
            self._conduct.welcome(entities, self._scenario.groups[group])
        if len(ids):
            self._measured.ledger.enter(ids, self._time, people["point"][ids])

    def _watch_for_stall(self, step: int) -> None:
        activity, at_kerbs = self._world.resource(Activity), self._conduct.take_waits_at_kerbs()
        gaining = activity.gaining and not self._conduct.all_shut_in(step)
        if gaining or not activity.trying or at_kerbs or self._conduct.anyone_excused(step):
            self._last_gain = self._time
        activity.gaining = activity.trying = 0
        self.stalled = self._time - self._last_gain >= self._scenario.stall_time

    def _start_afresh(self) -> None:
        """A change from outside may end a stall."""
        self.stalled, self._last_gain = False, self._time

    def _bodies(self) -> Bodies:
        points = np.asarray(self._walkers.read(Position)).view(np.float32).reshape(-1, 2)
        return points, self._walkers.read(Walker)["radius"]


def _find(kind: str, name: str, tables: Sequence[Any]) -> int:
    names = [table.name for table in tables]
    if name not in names:
        advice = suggestion(str(name), names) if names else f"the scenario has no {kind}s"
        raise ScenarioError(f"there is no {kind} {excerpt(name)}; {advice}")
    return names.index(name)


def _as_points(positions: ArrayLike) -> NDArray[np.float64]:
    try:
        points = np.array(positions, np.float64, ndmin=2)
    except (TypeError, ValueError):
        points = np.full((1, 2), np.nan)
    if points.size and (points.shape[1:] != (2,) or not np.isfinite(points).all()):
        raise ScenarioError(f"positions must be pairs of x and y, not {excerpt(positions)}")
    return points.reshape(-1, 2)
