"""What a scenario asks of its people beyond walking out: waits, stages, gates, crossings and choice.

Each adds its elements, resources and processors only where the scenario uses it.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, Entity
from systems.crowd.behaviour import exit_choice as congestion
from systems.crowd.behaviour import journeys, steering, waiting
from systems.crowd.behaviour.wayfinding import Signposts, Wayfinder, points_of
from systems.crowd.building import gates, leaving
from systems.crowd.building.elements import Goal
from systems.crowd.building.site import Site
from systems.scenario import Scenario
from systems.scenario.people import Group

if TYPE_CHECKING:
    from systems.crowd.building.kerbs import Kerbs
    from systems.traffic.network.parts import Network


class Conduct:
    def __init__(self, scenario: Scenario, site: Site, wayfinder: Wayfinder, world: ecs.World, review: int) -> None:
        """`review` is the number of steps between reviews."""
        self._world, self._site, self._wayfinder, self._review_steps = world, site, wayfinder, review
        self._timetable = wayfinder.timetable
        made = gates.make_gates(scenario.exits, site.max_flows)
        self._gates = None if made is None else world.add_resource(made)
        self._journeys = journeys.Journeys(scenario, site, wayfinder, world) if scenario.stages else None
        self._waits = bool(scenario.stages or self._gates is not None or any(group.delay for group in scenario.groups))
        self._signposts = None
        if wayfinder.weighs_congestion:
            world.add_resource(congestion.make_crowding(site.plan.tile_count, review))
        if wayfinder.weighs_congestion or self._gates is not None:
            self._signposts = world.add_resource(Signposts(np.empty(0, np.int32), np.empty((0, 0), np.int32)))
        self._kerbs: Kerbs | None = None
        self._at_kerbs: list[ecs.Processor] = []
        self._post(0)

    def heed_crossings(self, network: "Network", origin: NDArray[np.float64]) -> None:
        """The world must already have its traffic."""
        from systems.crowd.building import kerbs  # Imported here, so that a crowd alone does not wait for traffic.

        self._kerbs = self._world.add_resource(kerbs.index_kerbs(self._site.plan, network, origin))
        self._at_kerbs = [kerbs.heed_kerbs]

    def take_waits_at_kerbs(self) -> bool:
        """Whether anyone has waited for their turn to cross since this was last asked."""
        if self._kerbs is None:
            return False
        waits, self._kerbs.waits = self._kerbs.waits, 0
        return bool(waits)

    @property
    def elements(self) -> list[Any]:
        """What every person needs."""
        return [
            *([waiting.Pause] if self._waits else []),
            *([journeys.Journey] if self._journeys else []),
            *([congestion.Choice] if self._wayfinder.weighs_congestion else []),
        ]

    def around(self, walking: list[ecs.Processor]) -> list[ecs.Processor]:
        """The processors that choose velocities, with what holds people still."""
        return [*([waiting.stand, *walking, waiting.stand_easy] if self._waits else walking), *self._at_kerbs]

    def after_moving(self) -> list[ecs.Processor]:
        return [
            *([leaving.leave] if self._gates is None else [gates.reach_gates, gates.pass_gates]),
            steering.steer,
            *([journeys.approach] if self._journeys else []),
            *(congestion.processors(self._review_steps) if self._wayfinder.weighs_congestion else []),
        ]

    def welcome(self, entities: Column[Entity], group: Group) -> None:
        """Start those who have just entered."""
        if self._journeys and group.journey:
            self._journeys.begin(entities, group.journey, self._wayfinder.exit_of(group))
        self._post_new_routes()

    def redirect(self, entities: Column[Entity], journey: Sequence[str], exit: int) -> None:
        world, wayfinder = self._world, self._wayfinder
        if self._gates is not None:
            gates.step_out_of_line(world, entities)
        if self._journeys:
            self._journeys.begin(entities, journey, exit)
        else:
            sizes, points = wayfinder.sizes_of(world.get(entities, Goal)["route"]), points_of(world, entities)
            wayfinder.send(world, entities, wayfinder.to_exit(exit, sizes, points, world.time.step), exit)
        self._post_new_routes()

    def next_step(self, step: int) -> float:
        """The first step after this one at which `tend` has something to do."""
        every = self._journeys.every if self._journeys else None
        tick = step - step % every + every if every else math.inf
        return min(tick, self._timetable.next_change(step)) if self._timetable.scheduled else tick

    def tend(self, step: int) -> None:
        if self._timetable.scheduled and self._timetable.next_change(step - 1) == step:
            self._post(step)
            gates.step_out_of_line(self._world, self._wayfinder.reroute(self._world, step))
        if self._journeys and step % self._journeys.every == 0:
            self._journeys.tend()

    def anyone_excused(self, step: int) -> bool:
        """Whether someone waits for a time that will come. Until it has, those behind them are not stuck either."""
        world = self._world
        if not self._waits:
            return False
        if self._gates is not None:
            exits = world.query(gates.AtGate).read(gates.AtGate)["exit"]
            if np.isfinite(self._timetable.steps_to_open(step)[exits]).any():
                return True
        delayed = waiting.is_delayed(world, world.query(waiting.Pause).read(waiting.Pause))
        return bool(delayed.any() or (self._journeys and self._journeys.anyone_staying()))

    def all_shut_in(self, step: int) -> bool:
        """Whether everyone heads for an exit that has closed for good, and the first are there.

        Such a crowd churns, so that someone always gets a little nearer.
        """
        if self._signposts is None or not self._world.query(gates.AtGate).count():
            return False
        exits = self._signposts.exit[np.unique(self._world.query(Goal).read(Goal)["route"])]
        return bool((exits >= 0).all() and np.isinf(self._timetable.steps_to_open(step)[exits]).all())

    def _post(self, step: int) -> None:
        if self._gates is not None:
            self._gates.is_open = self._timetable.steps_to_open(step) == 0
        if self._signposts is not None:
            self._wayfinder.update_signposts(self._signposts, step)

    def _post_new_routes(self) -> None:
        if self._signposts is not None and len(self._signposts.exit) != len(self._site.wishes):
            self._post(self._world.time.step)
