"""The shortest path across a mesh, at any angle.

It is A* over the corners that a path can turn at. What a corner sees is found only as it is needed, by following cones
of sight from triangle to triangle, as Polyanya does (Cui, Harabor and Grastien, 2017). A cone is bounded by rays
through vertices, so each test of a side is exact.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs import i64
from systems.jit import compiled, inlined
from systems.navigation.heap import ITEM_BITS, key_of, pop, push
from systems.navigation.mesh import NONE, NavMeshes, Point, along, between, cross, distance, dot, point_of

_FIRST_ROOM = 1024
# What a node is, if it is no vertex.
_CONE, _START, _GOAL = -1, -2, -3
_FIELDS = [
    ("vertex", np.int32),
    ("parent", np.int32),  # The node that it is seen from.
    ("edge", np.int64),  # The half-edge that a cone enters by. Of a corner, one that leaves it.
    ("cost", np.float64),  # The length of the path to a corner.
    # A cone's two bounds, as directions. A corner has its position in the first pair.
    *((name, np.float64) for name in ("x", "y", "left_x", "left_y")),
]
_NODE = np.dtype((np.record, _FIELDS))  # So that the fields are attributes in plain Python too.


@compiled
def shortest_path(
    meshes: NavMeshes, start_triangle: int, start: Point, goal_triangle: int, goal: Point
) -> tuple[NDArray[np.float64], float]:
    """The ends and the corners of a path between two points that `locate` gave, and its length. It may be empty."""
    room = _FIRST_ROOM
    if start_triangle == NONE or goal_triangle == NONE or meshes.parts[start_triangle] != meshes.parts[goal_triangle]:
        return np.empty((0, 2)), math.inf
    while True:
        nodes = np.empty(room, _NODE)
        last = _search(meshes, nodes, start_triangle, start, goal_triangle, goal)
        if last == NONE:
            return np.empty((0, 2)), math.inf
        if last < room:
            return _trace(nodes, last), nodes[last].cost
        room *= 16


@inlined
def _trace(nodes: Any, last: int) -> NDArray[np.float64]:
    count, index = 0, last
    while index != NONE:
        count, index = count + 1, i64(nodes[index].parent)
    points, index = np.empty((count, 2)), last
    while count:
        count -= 1
        points[count, 0], points[count, 1] = nodes[index].x, nodes[index].y
        index = i64(nodes[index].parent)
    return points


@inlined
def _next(edge: int) -> int:
    return edge - 2 if edge % 3 == 2 else edge + 1


@inlined
def _previous(edge: int) -> int:
    return edge + 2 if edge % 3 == 0 else edge - 1


@inlined
def _origin(meshes: NavMeshes, edge: int) -> Point:
    return point_of(meshes, meshes.origins[edge])


@compiled
def _search(meshes: NavMeshes, nodes: Any, start_triangle: int, start: Point, goal_triangle: int, goal: Point) -> int:
    """The goal's node. It is NONE if there is no way, and the number of nodes if they are too few."""
    # Each vertex's last node. It is never cleared, which would cost as much as a short search: see `_offer`.
    latest = np.empty(len(meshes.points), np.int32)
    heap, count, queued = np.empty(len(nodes), np.int64), 1, 1
    _set_corner(nodes[0], _START, NONE, 3 * start_triangle, 0.0, start)
    heap[0] = 0
    while queued:
        index = pop(heap, queued) & ITEM_BITS
        queued -= 1
        node = nodes[index]
        if node.vertex == _GOAL:
            return index
        if node.vertex >= 0 and latest[node.vertex] != index:
            continue  # A shorter way to it has been found since.
        root = i64(node.parent) if node.vertex == _CONE else index
        at, edge = (nodes[root].x, nodes[root].y), node.edge
        right, left = (node.x, node.y), (node.left_x, node.left_y)
        ahead, side, to_goal = (0.0, 0.0), 0, between(at, goal)
        if node.vertex >= 0:
            ahead = between((nodes[node.parent].x, nodes[node.parent].y), at)
            side = _wall_side(meshes, node.vertex, ahead)
        # Each round looks across one triangle, and gives up to two cones and two corners.
        while edge != NONE:
            if count + 4 > len(nodes):
                return len(nodes)
            is_open = node.vertex != _CONE or (cross(right, to_goal) >= 0 and cross(left, to_goal) <= 0)
            if edge // 3 == goal_triangle and is_open:
                _set_corner(nodes[count], _GOAL, root, NONE, nodes[root].cost + distance(at, goal), goal)
                push(heap, queued, key_of(nodes[count].cost, count))
                count, queued = count + 1, queued + 1
                break
            near, far = _next(edge), _previous(edge)
            to_far, middle = between(at, _origin(meshes, far)), right
            right_exit = left_exit = right_corner = left_corner = NONE
            if node.vertex == _CONE:
                to_right, to_left = cross(right, to_far), cross(left, to_far)
                if to_right < 0 or to_left > 0:  # It passes the far vertex on one side.
                    edge = i64(meshes.twins[far if to_right < 0 else near])
                    continue
                right_exit, left_exit = near if to_right > 0 else NONE, far if to_left < 0 else NONE
                middle, left_corner, edge = to_far, far, NONE
            elif node.vertex == _START:
                right, middle, right_exit, right_corner = (
                    between(at, _origin(meshes, edge)),
                    between(at, _origin(meshes, near)),
                    edge,
                    edge,
                )
                edge = NONE if edge % 3 == 2 else near
            else:
                # Only what the corner hides from its parent is new. That lies between straight ahead and the wall.
                right, middle = between(at, _origin(meshes, near)), to_far
                right_turn, left_turn = side * cross(ahead, right), side * cross(ahead, middle)
                if (left_turn if side > 0 else right_turn) > 0:
                    right_exit = near
                    right, right_corner = (right, near) if right_turn >= 0 else (ahead, NONE)
                    middle, left_corner = (middle, far) if left_turn >= 0 else (ahead, NONE)
                edge = i64(meshes.twins[far if side > 0 else edge])
                edge = edge if side > 0 or edge == NONE else _next(edge)
            for half in range(2):
                exit, corner = (left_exit, left_corner) if half else (right_exit, right_corner)
                if exit != NONE and meshes.twins[exit] != NONE:
                    low, high = (middle, left) if half else (right, middle)
                    cone = nodes[count]
                    cone.vertex, cone.parent, cone.edge = _CONE, root, meshes.twins[exit]
                    cone.x, cone.y, cone.left_x, cone.left_y = low[0], low[1], high[0], high[1]
                    rest = _least_through(at, low, high, _origin(meshes, exit), _origin(meshes, _next(exit)), goal)
                    push(heap, queued, key_of(nodes[root].cost + rest, count))
                    count, queued = count + 1, queued + 1
                if corner != NONE and _offer(meshes, nodes, latest, count, root, corner):
                    push(heap, queued, key_of(nodes[count].cost + distance(_origin(meshes, corner), goal), count))
                    count, queued = count + 1, queued + 1
    return NONE


@inlined
def _set_corner(node: Any, vertex: int, parent: int, edge: int, cost: float, point: Point) -> None:
    node.vertex, node.parent, node.edge, node.cost, node.x, node.y = vertex, parent, edge, cost, point[0], point[1]
    node.left_x = node.left_y = 0.0


@inlined
def _wall_side(meshes: NavMeshes, vertex: int, ahead: Point) -> int:
    """1 if a ray grazes a vertex with the wall on its left, -1 if on its right, and 0 if no path would turn there."""
    at = point_of(meshes, vertex)
    before, after = (
        between(at, point_of(meshes, meshes.beside[vertex, 0])),
        between(at, point_of(meshes, meshes.beside[vertex, 1])),
    )
    one, other = cross(ahead, before), cross(ahead, after)
    if cross(before, after) <= 0 or one * other < 0:
        return 0
    return 1 if one + other > 0 else -1


@inlined
def _offer(meshes: NavMeshes, nodes: Any, latest: NDArray[np.int32], count: int, root: int, edge: int) -> bool:
    """Make node `count` the corner that `edge` leaves, if a path could turn there and none has got there sooner."""
    vertex, point, at = i64(meshes.origins[edge]), _origin(meshes, edge), (nodes[root].x, nodes[root].y)
    if not _wall_side(meshes, vertex, between(at, point)):
        return False
    cost, known = nodes[root].cost + distance(at, point), latest[vertex]
    # Whatever `latest` held at first cannot name a node of this vertex, since making one overwrites it.
    if 0 <= known < count and nodes[known].vertex == vertex and nodes[known].cost <= cost + 1e-9:
        return False
    latest[vertex] = count
    _set_corner(nodes[count], vertex, root, edge, cost, point)
    return True


@inlined
def _least_through(at: Point, right: Point, left: Point, first: Point, last: Point, goal: Point) -> float:
    """The length of the way from `at` to the goal through what a cone sees of an edge, were there no walls."""
    edge = between(first, last)
    behind = cross(edge, between(first, goal))
    if behind > 0:  # A way that comes back through the edge is as long as one to the goal's mirror image.
        goal = along(goal, (edge[1], -edge[0]), 2 * behind / dot(edge, edge))
    to_goal = between(at, goal)
    is_right = cross(right, to_goal) < 0
    bound = right if is_right else left
    if not (is_right or cross(left, to_goal) > 0) or cross(bound, edge) <= 0:
        return distance(at, goal)
    turn = along(at, bound, cross(between(at, first), edge) / cross(bound, edge))
    return distance(at, turn) + distance(turn, goal)
