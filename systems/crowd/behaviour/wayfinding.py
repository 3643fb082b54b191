"""Which route each person follows.

Someone who is free to choose picks among *options*, each of which is one route to a set of exits. Usually every
exit is an option of its own. Where nobody weighs congestion, or the plan is too large for a route to each, all the
exits that never close are one option.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

import ecs
from ecs import Column, Entity
from systems.batches import batch_of
from systems.crowd.behaviour.placement import Points
from systems.crowd.building.elements import Goal, Progress
from systems.crowd.building.site import Site
from systems.crowd.building.timetable import Timetable
from systems.crowd.walking.elements import Heading, Position
from systems.geometry.exits import ANY_EXIT, NO_EXIT
from systems.scenario import Scenario
from systems.scenario.people import Group

# The most nodes, over all exits and body sizes, for which each exit gets its own route: 360 MB.
CHOICE_NODES = 60_000_000
NO_ROUTE = -1
# Added to the distance of a closed exit, and again for each step until it opens. It exceeds any walk.
_CLOSED = 1e6

Target = tuple[int, ...] | str
Sizes = NDArray[np.float64]
Indices = NDArray[np.integer]


class Signposts(ecs.Resource):
    """By route."""

    exit: NDArray[np.int32]
    """The one exit that it leads to, or else `NO_EXIT`."""
    alternatives: NDArray[np.int32]
    """By option too: the route to it for a body of the same size, or `NO_ROUTE` while it is closed."""


class Wayfinder:
    def __init__(self, scenario: Scenario, site: Site, sizes: list[Sizes]) -> None:
        """`sizes` holds the distinct route sizes of each group. All the routes that they need are found now."""
        self._site = site
        self._exit_names = [exit.name for exit in scenario.exits]
        self.timetable = Timetable(scenario.exits, scenario.time_step)
        free = [(group, own) for group, own in zip(scenario.groups, sizes, strict=True) if group.exit is None]
        exits, scheduled = range(len(scenario.exits)), self.timetable.scheduled
        nodes = site.nodes * len(exits) * len({size for _, own in free for size in own})
        wanted = len(exits) > 1 and any(group.exit_choice == "quickest" for group, _ in free)
        self.weighs_congestion = wanted and nodes <= CHOICE_NODES
        alone = exits if self.weighs_congestion else scheduled
        together = tuple(exit for exit in exits if exit not in alone)
        self._options = [*((exit,) for exit in alone), *([together] if together else [])]
        site.routes_for(
            [
                (target, float(size))
                for group, own in zip(scenario.groups, sizes, strict=True)
                for size in own
                for target in (*group.journey, *self._ends(self.exit_of(group)))
            ]
        )

    def exit_of(self, group: Group) -> int:
        return ANY_EXIT if group.exit is None else self._exit_names.index(group.exit)

    def can_reach(self, points: Points, size: float, journey: Iterable[str], exit: int) -> NDArray[np.bool_]:
        """Whether a body of this size can get from each point to every stage, and out."""
        reached = np.isfinite(self.distances(points, size, self._ends(exit))).any(axis=0)
        return np.asarray(reached & np.isfinite(self.distances(points, size, journey)).all(axis=0))

    def is_cut_off(self, points: Points, size: float, journey: Iterable[str], exit: int) -> NDArray[np.bool_]:
        """Like `can_reach`, for people on the move. One who is in a nook may be off every route for a moment."""
        routes = [route for route, (_, each) in enumerate(self._site.wishes) if each == size]
        placed = np.isfinite(self._site.routes.distance[np.array(routes)[:, None], self._site.plan.nodes_at(points)])
        return placed.any(axis=0) & ~self.can_reach(points, size, journey, exit)

    def to_stage(self, stage: str, sizes: Sizes) -> NDArray[np.int32]:
        distinct, inverse = np.unique(sizes, return_inverse=True)
        return np.array(self._site.routes_for([(stage, float(size)) for size in distinct]), np.int32)[inverse]

    def to_exit(self, exit: int, sizes: Sizes, points: Points, step: int) -> NDArray[np.int32]:
        """The route to an exit. For `ANY_EXIT` it is to the nearest that is open, or else the first to open."""
        routes, ends = np.empty(len(points), np.int32), self._ends(exit)
        for size in np.unique(sizes).tolist():
            who, best = sizes == size, np.zeros(1, int)
            if len(ends) > 1:
                best = (self.distances(points[who], size, ends) + self._penalties(step)[:, None]).argmin(axis=0)
            routes[who] = np.take(self._routes(ends, size), best)
        return routes

    def sizes_of(self, routes: Indices) -> Sizes:
        return np.array([size for _, size in self._site.wishes])[routes]

    def send(self, world: ecs.World, entities: Column[Entity], routes: Indices, exit: int) -> None:
        """Put people on other routes, starting with the next step."""
        world.set(entities, batch_of(Goal, route=routes, exit=exit))
        world.set(entities, batch_of(Progress, nearest=np.full(len(routes), np.inf)))
        new, old = self._site.headings(routes, points_of(world, entities)), world.get(entities, Heading)
        known = new.any(axis=1)
        x, y = np.where(known, new[:, 0], old["x"]), np.where(known, new[:, 1], old["y"])
        world.set(entities, batch_of(Heading, x=x, y=y))

    def reroute(self, world: ecs.World, step: int) -> Column[Entity]:
        """Exits have just opened or closed. Returns those who go elsewhere for it."""
        query = world.query(Goal, Position)
        goals = query.read(Goal)
        free = goals["exit"] == ANY_EXIT
        entities, old = query.entities()[free], goals["route"][free]
        points, sizes, new = points_of(world, entities), self.sizes_of(old), old.copy()
        penalties = self._penalties(step)
        opened = (penalties == 0) & (self._penalties(step - 1) > 0)
        for size in np.unique(sizes).tolist():
            who, routes = np.flatnonzero(sizes == size), np.array(self._routes(self._options, size))
            own = routes[:, None] == old[who]
            # Whoever has an open exit keeps it, unless one that has just opened is nearer.
            eligible = own | opened[:, None] | (penalties @ own > 0)
            costs = np.where(eligible, self.distances(points[who], size, self._options) + penalties[:, None], np.inf)
            new[who] = np.where(np.isfinite(costs).any(axis=0), routes[costs.argmin(axis=0)], old[who])
        moved = new != old
        self.send(world, entities[moved], new[moved], ANY_EXIT)
        return entities[moved]

    def update_signposts(self, signposts: Signposts, step: int) -> None:
        """Call it when an exit opens or closes, and when routes are added."""
        wishes = self._site.wishes
        known = {wish: route for route, wish in enumerate(wishes)}
        alternatives = np.array([[known.get((to, size), NO_ROUTE) for to in self._options] for _, size in wishes])
        signposts.alternatives = np.where(self._penalties(step) == 0, alternatives, NO_ROUTE)
        signposts.exit = np.array([to[0] if isinstance(to, tuple) and len(to) == 1 else NO_EXIT for to, _ in wishes])

    def _ends(self, exit: int) -> list[Target]:
        return list(self._options) if exit == ANY_EXIT else [(exit,)]

    def _routes(self, targets: Iterable[Target], size: float) -> list[int]:
        return self._site.routes_for([(target, size) for target in targets])

    def distances(self, points: Points, size: float, targets: Iterable[Target]) -> NDArray[np.float32]:
        """By target and point."""
        routes = np.array(self._routes(targets, size), int)
        return self._site.routes.distance[routes[:, None], self._site.plan.nodes_at(points)]

    def _penalties(self, step: int) -> NDArray[np.float64]:
        steps = self.timetable.steps_to_open(step)[[option[0] for option in self._options]]
        return _CLOSED * np.minimum(steps, 1e9)


def points_of(world: ecs.World, entities: Column[Entity]) -> Points:
    position = world.get(entities, Position)
    return np.column_stack([position["x"], position["y"]]).astype(np.float64)
