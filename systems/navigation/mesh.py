"""Navigation meshes: triangles that cover where the centre of a body can be, with one mesh for each size of body.

Half-edge `3t + k` leaves corner `k` of triangle `t`, anticlockwise. All of a plan's meshes share one set of arrays.
"""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import ecs
from ecs import f32, f64, i32, i64
from systems.geometry.openings import Opening
from systems.geometry.plan import list_starts
from systems.geometry.segments import side_of, straddles
from systems.geometry.shapes import polygons_of
from systems.geometry.tiles import Tiles
from systems.geometry.walls import Walls, wall_at, walls_near
from systems.jit import compiled, inlined

Point = tuple[float, float]
NONE = -1
# A mesh goes this far through the end of a stair.
THRESHOLD = 0.06
# Vertices are multiples of this, so float64 tells exactly whether three of them are in line.
_GRID = 2.0**-10
# Corners are cut off this many radii out, so that a right angle takes two vertices and a gentle bend one.
_MITRE = 1.02
_LARGEST_RADIUS = 100.0


class NavMeshes(ecs.Resource):
    sizes: NDArray[np.int32]
    """By mesh, the `size_of` its bodies."""
    points: NDArray[np.float64]
    """By vertex and axis."""
    beside: NDArray[np.int32]
    """By vertex, the ones before and after it along the boundary, which has the mesh on its left."""
    origins: NDArray[np.int32]
    twins: NDArray[np.int32]
    """By half-edge, its first vertex, and the half-edge across it or NONE."""
    parts: NDArray[np.int32]
    """By triangle. There is a way between two only if they are in the same part."""
    starts: NDArray[np.uint32]
    listed: NDArray[np.int32]
    """By mesh, row and column of a square grid, the triangles that touch the cell."""
    openings: NDArray[np.float64]
    """For each end of a stair: its middle, its outward unit vector, its half width and its toll."""
    opening_triangles: NDArray[np.int32]
    """By mesh and opening, the triangle that holds its middle, or NONE if it is too narrow."""
    onward: NDArray[np.float32]
    """By mesh, the length of the way out through one opening and, in the end, in through another."""
    left: f64 = 0.0
    bottom: f64 = 0.0
    cell: f64 = 1.0
    columns: i32 = 1
    rows: i32 = 1
    """Of the grid."""
    has_plan: bool = False
    fingerprint: i64 = 0
    """Of the plan that they were made from."""


def no_meshes(has_plan: bool) -> NavMeshes:
    whole = {name: np.empty(0, np.int32) for name in ("sizes", "origins", "twins", "parts", "listed")}
    return NavMeshes(
        has_plan=has_plan,
        points=np.empty((0, 2)),
        beside=np.empty((0, 2), np.int32),
        starts=np.zeros(1, np.uint32),
        openings=np.empty((0, 6)),
        opening_triangles=np.empty((0, 0), np.int32),
        onward=np.empty((0, 0, 0), np.float32),
        **whole,  # type: ignore[arg-type]
    )


def size_in_python(radius: f32) -> int:
    """A radius in centimetres, rounded up. The least is more than `move` keeps between a centre and a wall."""
    return int(f32(100) * min(radius, f32(_LARGEST_RADIUS)) + f32(0.99)) if radius > f32(0.03) else 3


size_of = inlined(size_in_python)


@inlined
def mesh_for(meshes: NavMeshes, size: int) -> int:
    for mesh in range(len(meshes.sizes)):
        if meshes.sizes[mesh] == size:
            return mesh
    return NONE


def add_mesh(meshes: NavMeshes, area: BaseGeometry, openings: Sequence[Opening], size: int) -> None:
    """Append the mesh for one size of body, but not its ways between stairs."""
    if not len(meshes.sizes):
        _lay_grid(meshes, area)
    rooms = _room_for(area, openings, size / 100)
    triangles, parts = shapely.get_parts(shapely.constrained_delaunay_triangles(rooms), return_index=True)
    corners = shapely.get_coordinates(shapely.orient_polygons(triangles)).reshape(-1, 4, 2)[:, :3].reshape(-1, 2)
    twins = _pair_edges(corners)
    origins, boundary, beside = _number_vertices(twins)
    cell, triangle = shapely.STRtree(triangles).query(_cells(meshes), predicate="intersects")
    order = np.lexsort((triangle, cell))
    first_vertex, first_triangle = len(meshes.points), len(meshes.parts)
    added = {
        "sizes": [size],
        "points": corners[boundary],
        "beside": beside + first_vertex,
        "origins": origins + first_vertex,
        "twins": np.where(twins == NONE, NONE, twins + 3 * first_triangle),
        "parts": parts,
        "starts": list_starts(cell, meshes.rows * meshes.columns)[1:] + meshes.starts[-1],
        "listed": triangle[order] + first_triangle,
    }
    for name, values in added.items():
        setattr(meshes, name, np.concatenate([getattr(meshes, name), values]))


def _room_for(area: BaseGeometry, openings: Sequence[Opening], radius: float) -> NDArray[np.object_]:
    if openings:
        area = shapely.union_all([area, *(opening.strip(-THRESHOLD, radius + THRESHOLD) for opening in openings)])
    # Snapping the result moves it by less than the step of the grid, so a gap that just fits stays open.
    room = area.simplify(_GRID).buffer(2 * _GRID - radius, join_style="mitre", mitre_limit=_MITRE)
    return polygons_of(shapely.set_precision(room, _GRID).simplify(0))


def _lay_grid(meshes: NavMeshes, area: BaseGeometry) -> None:
    """With about a cell for each vertex."""
    meshes.left, meshes.bottom, right, top = np.add(area.bounds, (-1, -1, 1, 1))
    width, height = right - meshes.left, top - meshes.bottom
    meshes.cell = max(1.0, math.sqrt(width * height / shapely.get_num_coordinates(area)))
    meshes.columns, meshes.rows = math.ceil(width / meshes.cell), math.ceil(height / meshes.cell)


def _cells(meshes: NavMeshes) -> NDArray[np.object_]:
    row, column = np.divmod(np.arange(meshes.rows * meshes.columns), meshes.columns)
    x, y = meshes.left + column * meshes.cell, meshes.bottom + row * meshes.cell
    return np.asarray(shapely.box(x, y, x + meshes.cell, y + meshes.cell))


def _turned(edges: NDArray[np.int64], turns: int) -> NDArray[np.int64]:
    """The half-edges that many further round their triangles."""
    return edges - edges % 3 + (edges + turns) % 3


def _pair_edges(corners: NDArray[np.float64]) -> NDArray[np.int64]:
    start = np.unique(corners[:, 0] + 1j * corners[:, 1], return_inverse=True)[1]
    end = start[_turned(np.arange(len(start)), 1)]
    keys, reversed_keys = start * len(start) + end, end * len(start) + start
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, reversed_keys, sorter=order) % max(len(keys), 1)]
    return np.where(keys[found] == reversed_keys, found, NONE)


def _number_vertices(twins: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """A vertex for each half-edge of the boundary, so that rings which touch at a point do not share one.

    Gives each half-edge's vertex, each vertex's half-edge, and its neighbours along the boundary.
    """
    edges, boundary = np.arange(len(twins)), np.flatnonzero(twins == NONE)
    clockwise = np.where(twins == NONE, edges, _turned(twins, 1))
    for _ in range(len(twins).bit_length()):
        clockwise = clockwise[clockwise]
    origins = np.searchsorted(boundary, clockwise)
    after = origins[_turned(boundary, 1)]
    return origins, boundary, np.column_stack([np.argsort(after), after])


@inlined
def cross(a: Point, b: Point) -> float:
    """Positive if `b` points to the left of `a`."""
    return a[0] * b[1] - a[1] * b[0]


@inlined
def dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1]


@inlined
def between(start: Point, end: Point) -> Point:
    return end[0] - start[0], end[1] - start[1]


@inlined
def along(start: Point, way: Point, times: float) -> Point:
    return start[0] + times * way[0], start[1] + times * way[1]


@inlined
def distance(start: Point, end: Point) -> float:
    way = between(start, end)
    return math.sqrt(dot(way, way))


@inlined
def point_of(meshes: NavMeshes, vertex: int) -> Point:
    return meshes.points[vertex, 0], meshes.points[vertex, 1]


@compiled
def is_walled_off(tiles: Tiles, walls: Walls, start: Point, end: Point) -> bool:
    """Whether a wall near `start` lies between the points. One that only touches either of them does not."""
    x, y, end_x, end_y = f32(start[0]), f32(start[1]), f32(end[0]), f32(end[1])
    first, last = walls_near(tiles, walls, x, y)
    for entry in range(first, last):
        wall = wall_at(walls, entry)
        here, there = side_of(wall, x, y), side_of(wall, end_x, end_y)
        is_clear_of_ends = min(here * here, there * there) * wall.inverse_square_length > _GRID * _GRID
        if here * there < 0 and is_clear_of_ends and straddles(wall, x, y, end_x - x, end_y - y):
            return True
    return False


@compiled
def locate(
    meshes: NavMeshes, mesh: int, tiles: Tiles, walls: Walls, point: Point, reach: float, part: int
) -> tuple[int, Point]:
    """The nearest point in a mesh, within `reach` and behind no wall, and its triangle or NONE.

    It is strictly inside that triangle. Unless `part` is NONE, only that part is searched.
    """
    found, nearest = NONE, point
    column, row = (point[0] - meshes.left) / meshes.cell, (point[1] - meshes.bottom) / meshes.cell
    if not (-1 < column < meshes.columns + 1 and -1 < row < meshes.rows + 1):
        return found, nearest
    spread, width = reach / meshes.cell, meshes.columns
    for line in range(max(int(row - spread), 0), min(int(row + spread) + 1, meshes.rows)):
        cell = (mesh * meshes.rows + line) * width
        first, last = min(max(int(column - spread), 0), width), min(max(int(column + spread) + 1, 0), width)
        for entry in range(meshes.starts[cell + first], meshes.starts[cell + last]):
            triangle = i64(meshes.listed[entry])
            if part == NONE or part == meshes.parts[triangle]:
                near = _nearest_in(meshes, triangle, point)
                gap = distance(point, near)
                if gap < reach and not (
                    is_walled_off(tiles, walls, near, point) or is_walled_off(tiles, walls, point, near)
                ):
                    found, nearest, reach = triangle, near, gap
    return found, nearest


@compiled
def _nearest_in(meshes: NavMeshes, triangle: int, point: Point) -> Point:
    """It is moved a hair towards the middle, off the triangle's edges."""
    nearest, middle, least, is_inside = point, (0.0, 0.0), math.inf, True
    for corner in range(3):
        start = point_of(meshes, meshes.origins[3 * triangle + corner])
        edge = between(start, point_of(meshes, meshes.origins[3 * triangle + (corner + 1) % 3]))
        offset, middle = between(start, point), along(middle, start, 1 / 3)
        is_inside &= cross(edge, offset) >= 0
        near = along(start, edge, min(max(dot(offset, edge) / dot(edge, edge), 0.0), 1.0))
        if distance(near, point) < least:
            nearest, least = near, distance(near, point)
    nearest = point if is_inside else nearest
    return along(nearest, between(nearest, middle), _GRID / max(distance(nearest, middle), _GRID))
