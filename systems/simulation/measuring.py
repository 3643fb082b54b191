"""Measuring the people of a world as it steps."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import ecs
from ecs import Column, Commands, Mask, Write, f32
from systems.crowd.behaviour.delays import TICK_SLACK, Delay
from systems.crowd.behaviour.population import Population
from systems.crowd.behaviour.sources import Roster
from systems.crowd.building.elements import Crossing, Departure
from systems.crowd.building.flights import LEVEL_SPEED
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.walking.closest import ClosestPair
from systems.crowd.walking.elements import Facing, Heading, Intent, Person, Position, Velocity, Walker
from systems.geometry.levels import GAP
from systems.results.level_shapes import Shapes
from systems.results.measures.areas import AreaSamples
from systems.results.measures.crossings import FirstCrossings
from systems.results.measures.ledger import Ledger, measure_speeds
from systems.results.measures.maps import JAM_SPEED, Maps, make_maps, mapped_ground
from systems.results.measures.occupancy import Occupancy, index_spaces, make_occupancy
from systems.results.measures.traces import Traces
from systems.simulation.ending import Ending, PositionError, time_of, warn_of_another_step

# Simulated seconds between samples for areas, maps and paths.
SAMPLE_INTERVAL = 0.5
# Fewer events than this stay in the world, where they cost less than taking them out would.
EVENTS_A_BATCH = 512


def steps_per_sample(dt: float) -> int:
    return max(round(SAMPLE_INTERVAL / dt), 1)


class CrowdMeasures:
    """Makes a world sample its crowd as each step begins. Make it before adding anything else to `pre_update`.

    It holds only what is fixed by the scenario. All that is measured is in the world.
    """

    def __init__(self, world: ecs.World, population: Population) -> None:
        self.population, site_plan, plan = population, population.site_plan, population.site.plan
        self.rooms = site_plan.rooms or _starting_areas(population)
        """By name, in local coordinates."""
        self._ground = mapped_ground(plan, population.site.walls)
        level_of_tile = site_plan.level_at(plan.tile_origins + plan.tile_size / 2)
        is_stair = np.array([level.is_stair for level in site_plan.levels])
        self._spaces = index_spaces(plan, level_of_tile, is_stair, list(self.rooms.values()))
        every = steps_per_sample(dt := population.scenario.time_step)

        @ecs.processor(
            name="simulation.measure_crowd", phase="pre_update", group="jostle.measuring", every=every, compiled=False
        )
        def measure_crowd(world: ecs.World, commands: Commands) -> None:
            warn_of_another_step(world)
            self.sample(world)
            if (departures := world.query(Departure)).count() >= EVENTS_A_BATCH:
                commands.destroy(departures.entities())
            if (crossings := world.query(Crossing)).count() >= EVENTS_A_BATCH:
                world.resource(FirstCrossings).note(np.asarray(crossings.read(Crossing)))
                commands.destroy(crossings.entities())

        shapely.prepare(list(site_plan.areas.values()))
        for resource in (
            *(Ledger, Traces, make_maps(shapely.bounds(site_plan.area), every * dt)),
            FirstCrossings(lines=len(site_plan.lines) + len(site_plan.doors)),  # type: ignore[call-arg]
            AreaSamples(interval=every * dt),  # type: ignore[call-arg]
            make_occupancy(len(site_plan.levels) + len(self.rooms)),
        ):
            world.add_resource(resource)
        world.add_processors(measure_crowd, enrol_people)

    def sample(self, world: ecs.World) -> None:
        """Take the sample of this moment, if one is due and has not been taken."""
        maps, occupancy, site_plan = world.resource(Maps), world.resource(Occupancy), self.population.site_plan
        if world.time.step != (number := int(maps.samples)) * steps_per_sample(world.resource(Ending).dt):
            return
        (ids, points), ledger = whereabouts(world), _ledger_of_everyone(world)
        update_ledger(world, ledger)
        wanted, is_new = wanted_speeds(world, site_plan, ids, points)
        speeds, velocities = np.empty(len(ids), np.float32), pairs(world, Velocity)
        measure_speeds(ledger, ids, points, velocities, wanted > 0, f32(maps.interval), f32(GAP / 2), speeds)
        jammed = (speeds < JAM_SPEED * wanted) & ~is_new
        if world.query(Delay).count():  # The first step after a delay is slow with nobody in the way.
            slow = np.asarray(world.resource(Roster).people)[ids[jammed]]
            walked = time_of(world) - slow["entered"] - slow["delay"]
            jammed[jammed] = (slow["delay"] == 0) | (walked + TICK_SLACK >= 2 * world.resource(Ending).dt)
        np.asarray(ledger.entries)["jam_time"][ids[jammed]] += maps.interval
        densities = maps.sample(self._ground, points, jammed)
        occupancy.sample(self._spaces, self._ground.tiles, number, points, densities, jammed | (wanted == 0))
        if (closest := world.resource(ClosestPair).key) != occupancy.closest_key:
            occupancy.closest_key, occupancy.closest_time = closest, time_of(world)
        world.resource(Traces).sample(ids, points)
        if site_plan.areas:
            world.resource(AreaSamples).sample(site_plan.areas, points, speeds)


def _starting_areas(population: Population) -> Shapes:
    """They stand for the rooms of a scenario that names none. Groups that share one give it the first's name."""
    names: dict[tuple[Any, ...], str] = {}
    for group in population.scenario.groups:
        if group.area is not None and group.rate is None:
            names.setdefault((group.area, group.floor), group.name)
    return {name: population.site_plan.clipped(*place) for place, name in names.items()}


@ecs.observer(name="simulation.enrol_people", added=Person, compiled=False)
def enrol_people(
    people: Write[Column[Person]], positions: Column[Position] | None, mask: Mask, world: ecs.World
) -> None:
    """Note who has entered. Anyone whom the `Roster` did not let in is added to it, with the next id."""
    roster, ledger, rows = world.resource(Roster), _ledger_of_everyone(world), np.flatnonzero(mask)
    ids, firsts = np.unique(people["id"][rows], return_index=True)
    let_in = (ids >= 0) & (ids < len(roster.people))
    let_in[let_in] = ~np.isnan(roster.people["entered"][ids[let_in]]) & ~ledger.entries["spawned"][ids[let_in]]
    if let_in.sum() < len(rows):
        others, now = np.delete(rows, firsts[let_in]), time_of(world)
        people["id"][others] = len(roster.people) + np.arange(len(others))
        people["group"][others] = people["group"][others].clip(0, len(roster.groups) - 1)
        new = np.zeros(len(others), roster.people.dtype)
        new["group"], new["due"], new["entered"], new["removed"] = people["group"][others], now, now, np.nan
        new["x"], new["y"] = (np.nan, np.nan) if positions is None else (positions["x"][others], positions["y"][others])
        roster.people = np.append(np.asarray(roster.people), new)  # type: ignore[assignment]
    _ledger_of_everyone(world).entries["spawned"][people["id"][rows]] = True


def _ledger_of_everyone(world: ecs.World) -> Ledger:
    ledger, everyone = world.resource(Ledger), len(world.resource(Roster).people)
    if (known := len(ledger.entries)) < everyone:
        ledger.extend(everyone)
        world.resource(Traces).expect(known, everyone - known)
    return ledger


def update_ledger(world: ecs.World, ledger: Ledger) -> None:
    """Note who has left, and who has been destroyed without leaving."""
    roster, present = world.resource(Roster), world.query(Person, Walker)
    if (departures := world.query(Departure)).count():
        ledger.note_departures(np.asarray(departures.read(Departure)))
    if ledger.gone + present.count() + roster.to_come != len(roster.people):
        ledger.note_removals(present.read(Person)["id"], roster.people["removed"], time_of(world))


def whereabouts(world: ecs.World) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The ids and local points of those present, in the order of their rows. Raises `PositionError`."""
    ids, points = np.asarray(world.query(Person, Walker).read(Person))["id"].copy(), pairs(world, Position)
    if not np.isfinite(points).all():
        raise PositionError(ids[~np.isfinite(points).all(axis=1)].min())
    return ids, points


def require_numbers(world: ecs.World) -> None:
    """Raises `PositionError` for someone whose position, or the way that they are going, is not finite."""
    ids, _ = whereabouts(world)
    for fragment in (Heading, Velocity, Facing):
        if len(spoilt := ids[~np.isfinite(pairs(world, fragment)).all(axis=1)]):
            raise PositionError(spoilt.min(), fragment.__name__.lower())


def pairs(world: ecs.World, fragment: type[Position | Velocity | Heading | Facing]) -> NDArray[np.float32]:
    return np.asarray(world.query(Person, Walker).read(fragment)).view(np.float32).reshape(-1, 2)


def wanted_speeds(
    world: ecs.World, site_plan: SitePlan, ids: NDArray[np.int32], points: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Each one's in the step that has just ended, and who has yet to take a step.

    Those who wait at an exit want to go on. Those who stand on purpose have no heading, and want no speed.
    """
    people = world.query(Person, Walker)
    intents, is_new = np.asarray(people.read(Intent)), np.zeros(len(ids), bool)
    speeds = intents["speed"].copy()
    if len(still := np.flatnonzero(speeds == 0)):
        arrivals = np.asarray(world.resource(Roster).people)
        is_new[still] = arrivals["entered"][ids[still]] >= time_of(world)
        has_heading = (intents["heading_x"][still] != 0) | (intents["heading_y"][still] != 0)
        eager = still[has_heading | (is_new[still] & (arrivals["delay"][ids[still]] == 0))]
        speeds[eager] = people.read(Walker)["desired_speed"][eager]
    if site_plan.flights:  # There the crowd lowers `Intent.speed` itself, so that does not say what they want.
        shares, belts = np.zeros((2, len(site_plan.levels)), np.float32)
        for flight in site_plan.flights:
            shares[flight.level] = min(flight.up_speed, flight.down_speed) / LEVEL_SPEED
            belts[flight.level] = flight.belt_speed or 0
        levels = site_plan.level_at(points)
        if len(on := np.flatnonzero((shares[levels] > 0) & (speeds > 0))):
            walking = people.read(Walker)["desired_speed"][on] * shares[levels[on]]
            speeds[on] = np.where(belts[levels[on]], belts[levels[on]], walking)
    return speeds, is_new
