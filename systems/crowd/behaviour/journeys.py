"""Stages on the way to an exit: waypoints, waiting areas and queues.

`approach` does what cannot wait a step: it stops people at their place in a queue or an area. `Journeys.tend`
makes the decisions, ten times a second.
"""

import enum
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import ecs
from ecs import Column, Entity, Time, Write, f32, f64, i32, i64
from systems.batches import batch_of
from systems.crowd.behaviour.placement import spots_in
from systems.crowd.behaviour.steering import steer
from systems.crowd.behaviour.waiting import TICK_SLACK, Pause, is_delayed
from systems.crowd.behaviour.wayfinding import Indices, Wayfinder, points_of
from systems.crowd.building.elements import Goal
from systems.crowd.building.site import Site
from systems.crowd.walking.elements import Heading, Impatience, Position, Walker
from systems.geometry.exits import NO_EXIT
from systems.geometry.tiles import Tiles, node_at
from systems.geometry.walls import clearances
from systems.jit import compiled
from systems.navigation.routes import Routes
from systems.scenario import Scenario
from systems.scenario.distributions import draw
from systems.scenario.people import Group, Stage

INTERVAL = 0.1
NO_STAGE = -1
# People a square metre. A waiting area with no `capacity` holds this many, and the rest queue.
STANDING_ROOM = 3.0
# Metres along the route: from the stage to the head of its queue, from each person in it to the next, and from its
# tail to where a newcomer takes their turn.
QUEUE_HEAD = 0.6
QUEUE_SPACING = 0.5
QUEUE_REACH = 1.0
# A queue longer than this spreads sideways.
SINGLE_FILE = 10
# Someone this near their spot is on it. One who is this many seconds late for it stays where they are.
SPOT_RADIUS = 0.2
SPOT_PATIENCE = 3.0
# So does one whose impatience has risen this far, before it makes them squeeze into others.
HEMMED_IN = 0.4
_FEWEST_SPOTS = 10
_SPOTS_PER_PERSON = 3
_RANDOM_STREAM = 1 << 32  # Past those of the groups.


class State(enum.IntEnum):
    DONE = 0
    NEARING = 1
    """They have yet to join the stage's queue."""
    QUEUEING = 2
    ENTERING = 3
    ARRIVED = 4
    STAYING = 5


class Journey(ecs.Fragment):
    state: State = State.DONE
    leg: i32 = 0
    """Their place in `Itineraries.stages`."""
    exit: i32 = 0
    """Their goal after the last stage."""
    distance: f32 = math.inf
    stop: f32 = QUEUE_HEAD
    """The distance from the stage at which they stand until they are let in."""
    ticket: i64 = 0
    time: f64 = 0.0
    """When they arrived; and once they are staying, when they go on."""
    spot: i32 = -1
    spot_x: f32 = 0.0
    spot_y: f32 = 0.0
    settle_by: f64 = 0.0
    vacating: i32 = NO_STAGE
    """The stage that they are walking out of, and still take room in."""


class Itineraries(ecs.Resource):
    stages: NDArray[np.int32]
    """Journeys end to end, each closed by `NO_STAGE`. The first is empty."""


@ecs.processor(after=[steer])
@compiled
def approach(
    journey: Write[Journey],
    pause: Write[Pause],
    heading: Write[Heading],
    position: Position,
    impatience: Impatience,
    goal: Goal,
    tiles: Tiles,
    routes: Routes,
    time: Time,
) -> None:
    pause.held = False
    if journey.state == State.DONE:
        return
    journey.distance = routes.distance[goal.route, node_at(tiles, position.x, position.y)]
    if journey.state == State.NEARING or journey.state == State.QUEUEING:
        pause.held = journey.distance <= journey.stop
    elif journey.distance > 0:
        return
    elif journey.state == State.ENTERING:
        journey.state, journey.time = State.ARRIVED, time.elapsed + time.dt
    elif journey.state == State.STAYING:
        dx, dy = journey.spot_x - position.x, journey.spot_y - position.y
        gap = math.sqrt(dx * dx + dy * dy)
        if gap < SPOT_RADIUS or time.elapsed >= journey.settle_by or impatience.level > HEMMED_IN:
            pause.held, journey.settle_by = True, 0.0
        else:
            heading.x, heading.y = dx / gap, dy / gap


class _Stop:
    """A stage made ready."""

    def __init__(self, stage: Stage, groups: list[Group], site: Site, random: np.random.Generator) -> None:
        self.stage, self.area = stage, site.stage_areas[stage.name]
        shapely.prepare(self.area)
        self.is_waypoint = stage.wait is None and stage.until is None
        room = math.inf if self.is_waypoint else max(int(STANDING_ROOM * self.area.area), 1)
        self.capacity = stage.capacity or room
        self._gathering = sum(group.count or 0 for group in groups if stage.until and stage.name in group.journey)
        """How many are known to end up here together."""
        self.spots = np.empty((0, 2))
        if not self.is_waypoint:
            inner = self.area.buffer(-SPOT_RADIUS)
            self.spots = spots_in(
                site.plan,
                inner if inner.area else self.area,
                SPOT_RADIUS,
                lambda points: clearances(site.plan, site.walls, points) >= 1.5 * SPOT_RADIUS,
                random,
            )
            if not len(self.spots):
                self.spots = shapely.get_coordinates(self.area.representative_point())

    def pick_spot(self, point: NDArray[np.float64], taken: Indices, expected: int, random: np.random.Generator) -> int:
        """A free spot for someone who came in at `point`. The first of a crowd go furthest, to leave a way in."""
        free = np.setdiff1d(np.arange(len(self.spots)), taken)
        if not len(free):
            return int(random.integers(len(self.spots)))
        nearest = free[np.argsort(np.hypot(*(self.spots[free] - point).T), kind="stable")]
        to_come = max(min(max(expected, self._gathering), self.capacity) - len(taken), 1)
        depth = min(_FEWEST_SPOTS + _SPOTS_PER_PERSON * to_come, len(free))
        return int(nearest[int(depth * random.uniform(0.75, 1))])


class Journeys:
    def __init__(self, scenario: Scenario, site: Site, wayfinder: Wayfinder, world: ecs.World) -> None:
        self._world, self._wayfinder, self._seed = world, wayfinder, scenario.seed
        self._names = [stage.name for stage in scenario.stages]
        random = np.random.default_rng([scenario.seed, _RANDOM_STREAM])
        self._stops = [_Stop(stage, scenario.groups, site, random) for stage in scenario.stages]
        self._itineraries = world.add_resource(Itineraries(np.array([NO_STAGE])))
        self._travellers = world.query(Journey)
        self.every = max(round(INTERVAL / scenario.time_step), 1)
        self._dt = scenario.time_step

    def begin(self, entities: Column[Entity], stages: Sequence[str], exit: int) -> None:
        """Send people on a journey, from wherever they are in another."""
        journeys = batch_of(Journey, leg=np.full(len(entities), self._first_leg(stages)), exit=exit)
        self._set_out(entities, journeys, np.arange(len(entities)))
        self._world.set(entities, journeys)

    def tend(self) -> None:
        journeys: Any = self._travellers.read(Journey)
        active = (journeys["state"] != State.DONE) | (journeys["vacating"] != NO_STAGE)
        if not active.any():
            return
        entities, values = self._travellers.entities()[active], journeys[active]
        journeys = np.asarray(values)
        stages = self._itineraries.stages[journeys["leg"]]
        for stage in np.unique(stages[journeys["state"] == State.ARRIVED]):
            self._receive(self._stops[stage], entities, journeys, stages == stage)
        self._send_on(entities, journeys)
        self._vacate(entities, journeys)
        stages, state = self._itineraries.stages[journeys["leg"]], journeys["state"]
        for stage in np.unique(stages[(state == State.NEARING) | (state == State.QUEUEING)]):
            self._queue(stage, entities, journeys, stages == stage)
        self._world.set(entities, values)

    def anyone_staying(self) -> bool:
        return bool((self._travellers.read(Journey)["state"] == State.STAYING).any())

    def _first_leg(self, stages: Sequence[str]) -> int:
        known, wanted = self._itineraries.stages, np.array([*map(self._names.index, stages), NO_STAGE])
        for leg in np.flatnonzero(known == wanted[0]):
            if np.array_equal(known[leg : leg + len(wanted)], wanted):
                return int(leg)
        self._itineraries.stages = np.append(known, wanted)
        return len(known)

    def _receive(self, stop: _Stop, entities: Column[Entity], journeys: Any, here: NDArray[np.bool_]) -> None:
        """Give those who have just arrived a time to go on, and a spot to wait on."""
        random = np.random.default_rng([self._seed, _RANDOM_STREAM, self._world.time.step, int(here.argmax())])
        rows, stage = np.flatnonzero(here & (journeys["state"] == State.ARRIVED)), stop.stage
        waits = draw(stage.wait, len(rows), random) if stage.wait else 0.0
        journeys["time"][rows] = np.maximum(journeys["time"][rows] + waits, stage.until or 0.0)
        journeys["state"][rows] = State.STAYING
        rows = rows[journeys["time"][rows] > self._now] if len(stop.spots) else rows[:0]
        speeds = np.maximum(self._world.get(entities[rows], Walker)["desired_speed"], 0.1)
        for row, point, speed in zip(rows, points_of(self._world, entities[rows]), speeds, strict=True):
            spot = stop.pick_spot(point, journeys["spot"][here & (journeys["spot"] >= 0)], int(here.sum()), random)
            journeys["spot"][row], (journeys["spot_x"][row], journeys["spot_y"][row]) = spot, stop.spots[spot]
            journeys["settle_by"][row] = self._now + math.dist(point, stop.spots[spot]) / speed + SPOT_PATIENCE

    def _send_on(self, entities: Column[Entity], journeys: Any) -> None:
        rows = np.flatnonzero((journeys["state"] == State.STAYING) & (journeys["time"] <= self._now + TICK_SLACK))
        if len(rows):
            journeys["vacating"][rows] = self._itineraries.stages[journeys["leg"][rows]]
            journeys["leg"][rows] += 1
            self._set_out(entities, journeys, rows)

    def _set_out(self, entities: Column[Entity], journeys: Any, rows: Indices) -> None:
        """Route these people to the stage of their leg, or to their exit if there is none."""
        world, wayfinder = self._world, self._wayfinder
        journeys["spot"][rows], journeys["distance"][rows], journeys["stop"][rows] = -1, np.inf, QUEUE_HEAD
        pauses = world.get(entities[rows], Pause)
        pauses["held"] = False
        world.set(entities[rows], pauses)
        targets = np.column_stack([self._itineraries.stages[journeys["leg"][rows]], journeys["exit"][rows]])
        for stage, exit in np.unique(targets, axis=0).tolist():
            some = rows[(targets == (stage, exit)).all(axis=1)]
            who = entities[some]
            sizes = wayfinder.sizes_of(world.get(who, Goal)["route"])
            if stage == NO_STAGE:
                journeys["state"][some] = State.DONE
                wayfinder.send(world, who, wayfinder.to_exit(exit, sizes, points_of(world, who), world.time.step), exit)
            else:
                journeys["state"][some] = State.ENTERING if self._stops[stage].capacity == math.inf else State.NEARING
                wayfinder.send(world, who, wayfinder.to_stage(self._names[stage], sizes), NO_EXIT)

    def _vacate(self, entities: Column[Entity], journeys: Any) -> None:
        """Someone who has to wait again before they are out gives up their place too, or two queues could lock."""
        vacating = journeys["vacating"]
        vacating[(journeys["state"] == State.QUEUEING) | (journeys["state"] == State.STAYING)] = NO_STAGE
        for stage in np.unique(vacating[vacating != NO_STAGE]):
            rows = np.flatnonzero(vacating == stage)
            inside = shapely.contains_xy(self._stops[stage].area, points_of(self._world, entities[rows]))
            vacating[rows[~inside]] = NO_STAGE

    def _queue(self, stage: int, entities: Column[Entity], journeys: Any, here: NDArray[np.bool_]) -> None:
        """Give a ticket to those who have reached the queue's tail, let in the first, and move up the rest."""
        state, tickets, distance = journeys["state"], journeys["ticket"], journeys["distance"]
        queue = np.flatnonzero(here & (state == State.QUEUEING))
        new = np.flatnonzero(here & (state == State.NEARING) & (distance <= _stop_for(len(queue)) + QUEUE_REACH))
        if len(new):
            new = new[~is_delayed(self._world, self._world.get(entities[new], Pause))]
            new = new[np.argsort(distance[new], kind="stable")]
            tickets[new], state[new] = tickets[queue].max(initial=0) + 1 + np.arange(len(new)), State.QUEUEING
        queue = np.append(queue[np.argsort(tickets[queue])], new)
        inside = np.count_nonzero(here & (state >= State.ENTERING)) + np.count_nonzero(journeys["vacating"] == stage)
        room = int(max(self._stops[stage].capacity - inside, 0))
        state[queue[:room]] = State.ENTERING
        journeys["stop"][queue[room:]] = _stop_for(np.arange(len(queue[room:])))

    @property
    def _now(self) -> float:
        return self._world.time.step * self._dt


def _stop_for(rank: Any) -> Any:
    """How far from the stage the person with this many ahead of them stands."""
    return QUEUE_HEAD + QUEUE_SPACING * np.minimum(rank, np.sqrt(SINGLE_FILE * rank))
