"""Everyone in a scenario: where and when they start, and how they are brought into the world."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import ecs
from systems.batches import batch_of
from systems.crowd.behaviour.configs import GroupConfig
from systems.crowd.behaviour.exit_choice import MOST_CHANGES, Choice
from systems.crowd.behaviour.groups import Request, local_starts, refuse, require_few_enough
from systems.crowd.behaviour.placement import Points, lattice, overlaps, scatter, spots_in
from systems.crowd.behaviour.waiting import Pause
from systems.crowd.behaviour.wayfinding import Wayfinder
from systems.crowd.building.elements import Goal, Previous
from systems.crowd.building.site import Site
from systems.crowd.building.site_plan import SitePlan
from systems.crowd.walking import elements
from systems.geometry.exits import NODE_REACH
from systems.geometry.walls import clearances
from systems.scenario import ScenarioError
from systems.scenario.distributions import draw
from systems.scenario.errors import at
from systems.scenario.positions import Starts

PERSON = np.dtype(
    [
        ("group", np.int32),
        ("time", np.float64),
        ("point", np.float64, 2),
        ("way", np.float32, 2),  # From a point that no route reaches to one that a route does; otherwise 0.
        ("desired_speed", np.float32),
        ("radius", np.float32),
        ("delay", np.float32),
    ]
)
# Nearer than this, rounding to float32 could put a point on the other side of a wall.
_ON_A_WALL = 1e-3
_AREA_SAMPLES = 100_000
# Where someone pressed against a wall looks for open ground.
_PROBES = np.array([(r * math.cos(a), r * math.sin(a)) for r in (0.25, 0.5) for a in np.arange(16) * math.tau / 16])

People = NDArray[np.void]


class Population:
    """`people` has a `PERSON` record for each id: in the order of the groups, and then as they were added."""

    def __init__(self, requests: list[Request], drawing: SitePlan, site: Site, wayfinder: Wayfinder, seed: int) -> None:
        self._drawing, self._site, self._wayfinder, self._seed = drawing, site, wayfinder, seed
        self.configs = [request.config for request in requests]
        self.unreachable_area: dict[str, float] = {}
        self.source_spots: dict[int, Points] = {}
        """By group, for those with a `rate`: where people may appear."""
        made: dict[int, People] = {}
        present = np.empty(0, PERSON)
        # Given points go first, so that those placed at random keep clear of them.
        for index in sorted(range(len(requests)), key=lambda index: not isinstance(requests[index].where, Starts)):
            with at(requests[index].place):
                made[index] = self._make(index, requests[index], present, np.random.default_rng([seed, index]))
            if index not in self.source_spots:
                present = np.concatenate([present, made[index][made[index]["time"] == 0]])
        self.people = np.concatenate([made[index] for index in range(len(requests))])
        self.planned = len(self.people)

    def add(self, index: int, starts: Starts, floor: str | None) -> NDArray[np.int64]:
        """More people of a group. Returns their ids."""
        first, config = len(self.people), self.configs[index]
        require_few_enough(first + len(starts.points))
        random = np.random.default_rng([self._seed, index, 2, first])
        points = local_starts(starts, self._drawing, config.group.floor if floor is None else floor)
        people = self._at_points(index, starts, points, config.radii(len(points), random), random)
        self.people = np.concatenate([self.people, people])
        return np.arange(first, len(self.people))

    def spawn(self, world: ecs.World, index: int, ids: NDArray[np.int64], extras: list[Any]) -> ecs.Column[ecs.Entity]:
        """Bring these people of one group into the world, with the elements that the scenario's features need."""
        people, config, wayfinder = self.people[ids], self.configs[index], self._wayfinder
        points, ways, exit = people["point"], people["way"], wayfinder.exit_of(config.group)
        routes = wayfinder.to_exit(exit, config.sizes(people["radius"]), points + ways, world.time.step)
        lengths = np.hypot(*ways.T)[:, None]
        headings = np.where(lengths > 0, ways / np.maximum(lengths, 1e-9), self._site.headings(routes, points))
        (x, y), (heading_x, heading_y) = points.T, headings.T
        bundle: list[Any] = [
            *extras,
            batch_of(elements.Person, id=ids, group=index),
            batch_of(elements.Position, x=x, y=y),
            batch_of(elements.Heading, x=heading_x, y=heading_y),
            batch_of(elements.Facing, x=heading_x, y=heading_y),
            batch_of(Goal, route=routes, exit=exit),
        ]
        overrides: dict[Any, dict[str, Any]] = {
            elements.Walker: {"desired_speed": people["desired_speed"], "radius": people["radius"]},
            Previous: {"x": x, "y": y},
            Pause: {"until": world.time.elapsed + people["delay"].astype(np.float64)},
            Choice: {"changes_left": MOST_CHANGES * (config.group.exit_choice == "quickest")},
        }
        overrides = {cls: fields for cls, fields in overrides.items() if cls is elements.Walker or cls in extras}
        return config.spawner.spawn(world, len(ids), *bundle, overrides=overrides)

    def _make(self, index: int, request: Request, present: People, random: np.random.Generator) -> People:
        group, where, radii = request.config.group, request.where, request.radii
        if isinstance(where, Starts):
            points = self._drawing.level(group.floor).frame.local_points(where.points)
            return self._at_points(index, where, points, radii, random)
        radius = float(radii.max()) if len(radii) else request.config.widest
        usable = self._survey(request, where, radius, random)
        if group.rate is None:
            return self._draw(index, self._fill(where, len(radii), radius, usable, present, random), radii, random)
        spots = self.source_spots[index] = spots_in(self._site.plan, where, radius, usable, random)
        if not len(spots):
            raise ScenarioError(f"its area has no room for a body {2 * radius:g} m wide, clear of walls")
        people = self._draw(index, np.broadcast_to(spots[0], (len(radii), 2)), radii, random)
        people["time"] = (group.start or 0) + np.arange(len(radii)) / group.rate
        return people

    def _draw(self, index: int, points: Points, radii: NDArray[np.float64], random: np.random.Generator) -> People:
        config, people = self.configs[index], np.zeros(len(points), PERSON)
        speed, delay = config.group.speed, config.group.delay
        people["group"], people["point"], people["radius"] = index, points, radii
        people["desired_speed"] = draw(speed, len(points), random) if speed else config.walker.desired_speed
        people["delay"] = draw(delay, len(points), random) if delay else 0
        return people

    def _at_points(
        self, index: int, starts: Starts, points: Points, radii: NDArray[np.float64], random: np.random.Generator
    ) -> People:
        people, config = self._draw(index, points, radii, random), self.configs[index]
        people["time"], sizes, lost = starts.times, config.sizes(radii), np.zeros(len(points), bool)
        refuse(starts, clearances(self._site.plan, self._site.walls, points) < _ON_A_WALL, "is on a wall")
        for size in np.unique(sizes).tolist():
            people["way"][sizes == size], lost[sizes == size] = self._ways_out(config, size, points[sizes == size])
        refuse(starts, lost, f"has no way {'through its journey and ' if config.group.journey else ''}out")
        return people

    def _can_reach(self, config: GroupConfig, size: float, points: Points) -> NDArray[np.bool_]:
        return self._wayfinder.can_reach(points, size, config.group.journey, self._wayfinder.exit_of(config.group))

    def _survey(
        self, request: Request, area: BaseGeometry, radius: float, random: np.random.Generator
    ) -> Callable[[Points], NDArray[np.bool_]]:
        """Note how much of an area is cut off, and give the test of whether someone can start at a point."""
        site, config, size = self._site, request.config, float(request.sizes[-1])

        def roomy(points: Points) -> NDArray[np.bool_]:
            return clearances(site.plan, site.walls, points) >= max(radius, NODE_REACH * site.plan.spacing)

        samples = lattice(site.plan, area, max(math.sqrt(area.area / _AREA_SAMPLES), site.plan.spacing), 0, random)
        samples = samples[roomy(samples)]
        cut_off = 1 - self._can_reach(config, size, samples).mean() if len(samples) else 0.0
        if cut_off == 1 and len(request.radii):
            group = config.group
            goal = "an exit" if group.exit is None else f"the exit {group.exit!r}"
            for stage in group.journey:
                if not np.isfinite(self._wayfinder.distances(samples, size, [stage])).any():
                    goal = f"the stage {stage!r}"
            raise ScenarioError(f"no place in its area has a way to {goal} for a body {2 * size:g} m wide")
        self.unreachable_area[config.group.name] = round(float(cut_off) * area.area, 1)
        return lambda points: roomy(points) & self._can_reach(config, size, points)

    def _fill(
        self,
        area: BaseGeometry,
        count: int,
        radius: float,
        usable: Callable[[Points], NDArray[np.bool_]],
        present: People,
        random: np.random.Generator,
    ) -> Points:
        def free(points: Points) -> NDArray[np.bool_]:
            good = usable(points)
            good[overlaps(points, np.full(len(points), radius), present["point"], present["radius"])[0]] = False
            return good

        points = scatter(self._site.plan, area, count, radius, free, random)
        if len(points) < count:
            raise ScenarioError(
                f"there is room for about {len(points):,} of its {count:,} people, clear of walls and of other "
                "groups and with a way out; lower 'count' or widen 'area'"
            )
        return points

    def _ways_out(self, config: GroupConfig, size: float, points: Points) -> tuple[Points, NDArray[np.bool_]]:
        """For people who may stand closer to a wall than any route goes: the step to one, and who has none."""
        plan, walls = self._site.plan, self._site.walls

        def on_a_route(points: Points) -> NDArray[np.bool_]:
            # The nearest node of someone right by a thin wall may be on its other side.
            return self._can_reach(config, size, points) & (
                clearances(plan, walls, points) >= NODE_REACH * plan.spacing
            )

        ways, lost = np.zeros_like(points), ~on_a_route(points)
        for probe in _PROBES if lost.any() else ():
            who = np.flatnonzero(lost)
            who = who[on_a_route(points[who] + probe)]
            steps = shapely.linestrings(np.stack([points[who], points[who] + probe], axis=1))
            who = who[shapely.covers(plan.area, steps)]
            ways[who], lost[who] = probe, False
        return ways, lost
