"""One distance field for each pair of a goal and a body size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import ecs
from systems.geometry.exits import NODE_REACH
from systems.geometry.plan import Plan
from systems.geometry.tiles import CELLS, NODES
from systems.geometry.walls import REACH, Walls, clearances
from systems.navigation.links import StairLinks
from systems.navigation.marching import OPEN_COST, UNIT, FlowField, march

# Ground within this distance of touching a wall costs more, rising to WALL_COST times as much. The
# shortest way would lead everyone over the same point of each corner.
WALL_COMFORT = 0.25
WALL_COST = 1.5
# A node's cost has 16 bits.
GREATEST_FACTOR = 500
_TILES_A_BATCH = 4096
_COMPASS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])


class Routes(ecs.Resource):
    """The `FlowField` of each route."""

    distance: NDArray[np.float32]
    direction: NDArray[np.int8]


class SharedGoal(NamedTuple):
    area: BaseGeometry
    radius: float


class _NearWalls(NamedTuple):
    """The nodes that have a wall within reach, in order, and how far it is."""

    nodes: NDArray[np.int64]
    clearance: NDArray[np.float32]


class RouteFinder:
    """Finds routes on one plan, when they are first wanted."""

    def __init__(self, plan: Plan, walls: Walls, costly: Sequence[tuple[BaseGeometry, float]] = ()) -> None:
        """Inside each `costly` area, a route's cost is multiplied by its factor. Of several, the greatest counts."""
        if not all(1 <= factor <= GREATEST_FACTOR for _, factor in costly):
            raise ValueError(f"the factor of a costly area must be from 1 to {GREATEST_FACTOR}")
        self.nodes = plan.tile_count * NODES
        self.routes = Routes(
            distance=np.empty((0, self.nodes), np.float32), direction=np.empty((0, self.nodes, 2), np.int8)
        )
        self._plan, self._walls = plan, walls
        self._links = StairLinks(plan)
        self._costly = _costly_nodes(plan, costly)

    def add(self, goals: Sequence[SharedGoal]) -> None:
        """Append a route for each goal to `routes`."""
        old = len(self.routes.distance)
        distance = np.empty((old + len(goals), self.nodes), np.float32)
        direction = np.zeros((*distance.shape, 2), np.int8)
        distance[:old], direction[:old] = self.routes.distance, self.routes.direction
        near = _near_walls(self._plan, self._walls)
        for route, goal in enumerate(goals, old):
            self._find(goal, near, FlowField(distance[route], direction[route]))
        self.routes.distance, self.routes.direction = distance, direction

    def _find(self, goal: SharedGoal, near: _NearWalls, field: FlowField) -> None:
        plan = self._plan
        # Two adjacent nodes that both have this much room cannot have a wall between them.
        room = max(goal.radius, NODE_REACH * plan.spacing)
        cost = _costs(self.nodes, near, room)
        nodes, factors = self._costly
        cost[nodes] = np.round(cost[nodes] * factors)
        self._links.fence(cost)
        # So far inside the goal that whoever is nearest to a seed is inside too.
        seeds = _nodes_within(plan, goal.area.buffer(-NODE_REACH * plan.spacing).intersection(plan.area))
        march(plan.tiles, cost, seeds[cost[seeds] > 0], field)
        self._links.march_through(cost, field)
        _lead_off_walls(plan, self._walls, near.nodes[near.clearance < room], room, field)


def find_routes(plan: Plan, walls: Walls, goals: Sequence[SharedGoal]) -> Routes:
    router = RouteFinder(plan, walls)
    router.add(goals)
    return router.routes


def _near_walls(plan: Plan, walls: Walls) -> _NearWalls:
    tiles = np.flatnonzero(np.diff(walls.starts[::CELLS]))
    found = []
    for first in range(0, len(tiles), _TILES_A_BATCH):
        nodes = plan.nodes_of(tiles[first : first + _TILES_A_BATCH])
        clearance = clearances(plan, walls, plan.node_points(nodes))
        found.append((nodes[clearance < 0.99 * REACH], clearance[clearance < 0.99 * REACH]))
    return _NearWalls(*map(np.concatenate, zip(*found, strict=True)))


def _costs(nodes: int, near: _NearWalls, room: float) -> NDArray[np.uint16]:
    """Nodes inside walls are not told apart: the nodes with no room fence them off."""
    cost = np.full(nodes, OPEN_COST, np.uint16)
    cost[:NODES] = 0
    closeness = np.clip(1 - (near.clearance - room) / WALL_COMFORT, 0, 1)
    cost[near.nodes] = np.where(near.clearance < room, 0, OPEN_COST * (1 + (WALL_COST - 1) * closeness**2))
    return cost


def _costly_nodes(
    plan: Plan, costly: Sequence[tuple[BaseGeometry, float]]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each node in any of the areas, and its greatest factor."""
    costly = sorted(costly, key=lambda pair: -pair[1])
    inside = [_nodes_within(plan, area) for area, _ in costly]
    nodes, first = np.unique(np.concatenate([np.empty(0, np.int64), *inside]), return_index=True)
    return nodes, np.repeat([float(factor) for _, factor in costly], list(map(len, inside)))[first]


def _nodes_within(plan: Plan, area: BaseGeometry) -> NDArray[np.int64]:
    nodes = plan.nodes_of(plan.tiles_near(area, 0)[1])
    shapely.prepare(area)
    return nodes[shapely.contains_xy(area, plan.node_points(nodes))]


def _lead_off_walls(plan: Plan, walls: Walls, tight: NDArray[np.int64], room: float, field: FlowField) -> None:
    """Point each node that is too near a wall at the route beside it. No route leads through such a node."""
    for first in range(0, len(tight), _TILES_A_BATCH * CELLS):
        nodes = tight[first : first + _TILES_A_BATCH * CELLS]
        points = plan.node_points(nodes)
        refuges, has_room = _climb(plan, walls, points, room)
        nodes, offset, refuge = nodes[has_room], (refuges - points)[has_room], plan.nodes_at(refuges[has_room])
        field.distance[nodes] = field.distance[refuge] + np.hypot(*offset.T)
        way = offset + field.direction[refuge] * (2 * plan.spacing / UNIT)
        way *= (UNIT * np.isfinite(field.distance[nodes]) / np.maximum(np.hypot(*way.T), 1e-9))[:, None]
        field.direction[nodes] = np.round(way)


def _climb(
    plan: Plan, walls: Walls, points: NDArray[np.float64], room: float
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Step from node to node away from the walls. Returns where each ended, and whether it has room there."""
    points, steps = points.copy(), _COMPASS * plan.spacing
    clearance = clearances(plan, walls, points)
    climbing = np.arange(len(points))
    while len(climbing):
        options = points[climbing, None] + steps
        gained = clearances(plan, walls, options.reshape(-1, 2)).reshape(-1, len(steps))
        # A step longer than the room at its two ends might pass through a wall.
        gained[gained + clearance[climbing, None] <= np.hypot(*steps.T) + 1e-3] = 0
        best = gained.argmax(axis=1)
        better = gained.max(axis=1) > clearance[climbing] + 1e-3
        climbing = climbing[better]
        points[climbing], clearance[climbing] = options[better, best[better]], gained[better, best[better]]
        climbing = climbing[clearance[climbing] < room]
    return points, clearance >= room
