"""Making a scenario's people and building part of a world, and changing them from Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ecs
from ecs import Column, Entity
from systems.batches import batch_of
from systems.crowd.behaviour.delays import add_delays
from systems.crowd.behaviour.detours import add_detours
from systems.crowd.behaviour.journeys import StagesAhead, StageVisit, add_journeys
from systems.crowd.behaviour.parties import Party, add_parties
from systems.crowd.behaviour.population import Population, points_of
from systems.crowd.behaviour.queue_lines import add_queue_lines
from systems.crowd.behaviour.sources import Roster, add_sources, admit, elements_of, is_there_at_first
from systems.crowd.behaviour.stage_choice import add_stage_choice
from systems.crowd.behaviour.stages import journey_steps
from systems.crowd.behaviour.steering import add_steering, add_zone_watch, steer
from systems.crowd.building.counting import add_counting_lines
from systems.crowd.building.doors import add_barriers
from systems.crowd.building.elements import Goal, Progress
from systems.crowd.building.exits import Turnstile, add_exits
from systems.crowd.building.vertical.climbing import add_stair_speeds
from systems.crowd.building.vertical.lifts import add_lifts
from systems.crowd.building.vertical.stairs import add_stairs
from systems.crowd.building.zones import add_slow_ground
from systems.crowd.routing.giving_up import add_giving_up
from systems.crowd.routing.route_choice import add_route_choice
from systems.crowd.walking.elements import Heading, Person, Position
from systems.crowd.walking.setup import add_walking
from systems.geometry.exits import ANY_EXIT, NO_EXIT
from systems.scenario.errors import ScenarioError, excerpt, suggestion
from systems.scenario.positions import Starts
from systems.states.queues import InQueue


def add_crowd(world: ecs.World, population: Population) -> None:
    """Add the features that a scenario uses, but no people. If it has roads, the world must have their traffic."""
    scenario, site_plan, site = population.scenario, population.site_plan, population.site
    groups, dt, wayfinder = scenario.groups, scenario.time_step, population.wayfinder
    add_walking(
        world,
        (site.plan, site.walls),
        model=[group.model for group in groups],
        keep_to=scenario.keep_to,
        squeeze_past=scenario.squeeze_past,
    )
    if any(group.delay for group in groups):
        add_delays(world)
    if site_plan.roads and site_plan.roads.network.crossings:
        from systems.crowd.building.streets.kerbs import (
            add_kerbs,  # Here, so that a crowd alone does not wait for traffic.
        )

        add_kerbs(world, site.plan, site_plan.roads.network, site_plan.frame.origin)
    if counted := [*site_plan.lines.values(), *site_plan.doors.values()]:
        add_counting_lines(world, site.plan, counted)
    if site_plan.flights:
        add_stairs(world, site.plan, site_plan)
    if any(group.stair_speed for group in groups):
        add_stair_speeds(world, [group.stair_speed for group in groups], scenario.seed)
    if site_plan.lifts:
        add_lifts(world, site.plan, site_plan, dt)
    add_exits(world, site, wayfinder.timetable)
    if site_plan.barriers:
        add_barriers(world, site.plan, site_plan.barriers, dt)
    if site_plan.slow_ground:
        add_slow_ground(world, site.plan, site_plan.slow_ground, dt)
    add_steering(world, site.routes, wayfinder.table)
    if wayfinder.ways is not None:
        add_route_choice(world, wayfinder.ways, dt, steer, wayfinder.preferences)
        if site_plan.lifts and site_plan.flights:
            add_giving_up(world)
    if any(zone.open for zone in site_plan.slow_ground):
        add_zone_watch(world, wayfinder, dt)
    add_detours(world, has_queues=_has_queues(world, population))
    if scenario.stages:
        _add_stages(world, population)
    if any(group.party for group in groups):
        add_parties(world, dt)
    add_sources(world, population.roster, population.configs)


def _add_stages(world: ecs.World, population: Population) -> None:
    scenario, site = population.scenario, population.site
    groups = list(zip(scenario.groups, population.counts, strict=True))
    gatherings = [sum(n for group, n in groups if s.until and s.name in group.journey) for s in scenario.stages]
    serving = add_journeys(world, site, scenario, gatherings)
    if site.queues:
        add_queue_lines(world, [queue.line for queue in site.queues], serving)
    if len(journey_steps(scenario)) > len(scenario.stages):
        add_stage_choice(world, scenario.time_step)


def start_crowd(world: ecs.World, population: Population) -> None:
    """Spawn those who are there from the start, whether or not they overlap."""
    roster = world.resource(Roster)
    people, starters = roster.people, np.flatnonzero(is_there_at_first(roster))
    points, ways = points_of(people)[starters], np.column_stack([people["way_x"], people["way_y"]])[starters]
    lengths, headings = np.hypot(*ways.T)[:, None], population.site.headings(people["route"][starters], points)
    headings = np.where(lengths > 0, ways / np.maximum(lengths, 1e-9), headings)
    people["way_x"][starters], people["way_y"][starters], people["entered"][starters] = *headings.T, 0
    for group, config in enumerate(population.configs):
        if len(ids := starters[people["group"][starters] == group]):
            world.spawn(len(ids), *elements_of(roster, ids, config))
    admit(world)


def add_people(
    world: ecs.World, population: Population, group: str, positions: ArrayLike, floor: str | None = None
) -> NDArray[np.int64]:
    """Add a person of a group at each (x, y), and return their ids. Each enters as soon as there is room."""
    index, roster = _find("group", group, population.scenario.groups), world.resource(Roster)
    if floor is not None:
        _find("floor", floor, population.scenario.floors)
    points, first = as_points(positions), len(roster.people)
    starts = Starts(points=points, times=np.full(len(points), _now(world)), lines=np.zeros(len(points), np.int64))
    people: Any = np.concatenate([np.asarray(roster.people), population.more(index, starts, floor, first)])
    roster.people = people
    admit(world)
    return np.arange(first, len(roster.people))


def remove_people(world: ecs.World, entities: Column[Entity]) -> None:
    """Take people out of the run. They do not count as having left by an exit."""
    world.resource(Roster).people["removed"][world.get(entities, Person)["id"]] = _now(world)
    world.destroy(entities)


def redirect_people(
    world: ecs.World, population: Population, entities: Column[Entity], exit: str | None, journey: Sequence[str]
) -> None:
    """Give people a new journey and exit, in place of what is left of theirs. With no `exit` they choose one."""
    scenario, site, wayfinder = population.scenario, population.site, population.wayfinder
    goal = ANY_EXIT if exit is None else _find("exit", exit, scenario.exits)
    stages = np.array([_find("stage", stage, scenario.stages) for stage in journey], np.int32)
    points, routes = points_of(world.get(entities, Position)), world.get(entities, Goal)["route"].copy()
    kinds, bodies = wayfinder.table.size_of_route[routes], sorted(set(site.bodies))
    for kind in np.unique(kinds):
        who, (size, stairs) = kinds == kind, bodies[kind]
        if (lost := wayfinder.is_cut_off(points[who], bodies[kind], site.stops(journey), goal)).any():
            person = world.get(entities[who][lost], Person)["id"][0]
            places = [*map(repr, journey), "an exit" if exit is None else repr(exit)]
            raise ScenarioError(f"person {person} has no way to {' and '.join(places)}")
        routes[who] = wayfinder.first_routes(
            points[who], np.full(who.sum(), size), journey, goal, world.time.step, stairs
        )
    headings = site.headings(routes, points)
    turned = headings.any(axis=1)  # Someone in a nook that no route reaches keeps the heading that they had.
    world.set(entities[turned], batch_of(Heading, x=headings[turned, 0], y=headings[turned, 1]))
    world.set(entities, batch_of(Goal, route=routes, exit=NO_EXIT if journey else goal))
    world.set(entities, Progress())
    if _has_queues(world, population):
        world.remove(entities, InQueue)
    if any(group.party for group in scenario.groups):
        world.remove(entities, Party)
    if scenario.stages:
        world.add(entities, StagesAhead(stages))
        world.set(entities, StageVisit(goal))


def _has_queues(world: ecs.World, population: Population) -> bool:
    return bool(population.scenario.stages or population.scenario.lifts or world.query(Turnstile).count())


def _now(world: ecs.World) -> float:
    return round(world.time.step * float(world.resource(Roster).dt), 9)


def _find(kind: str, name: str, tables: Sequence[Any]) -> int:
    names = [table.name for table in tables]
    if name not in names:
        advice = suggestion(str(name), names) if names else f"the scenario has no {kind}s"
        raise ScenarioError(f"there is no {kind} {excerpt(name)}; {advice}")
    return names.index(name)


def as_points(positions: ArrayLike) -> NDArray[np.float64]:
    try:
        points = np.array(positions, np.float64, ndmin=2)
    except (TypeError, ValueError):
        points = np.full((1, 2), np.nan)
    if points.size and (points.shape[1:] != (2,) or not np.isfinite(points).all()):
        raise ScenarioError(f"positions must be pairs of x and y, not {excerpt(positions)}")
    return points.reshape(-1, 2)
