"""The walkable area in local coordinates, and the Python side of its tiles."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from systems.geometry.openings import SOLID_DEPTH, Opening
from systems.geometry.tiles import NODES, SIDE, cover
from systems.plans.units import Utm

# More than the largest tile, so that every tile has a neighbour in the table on each side.
MARGIN = 4.0
FINE_SPACING = 0.1
COARSE_SPACING = 0.2
# The fine lattice is used up to this many nodes, which is about 0.4 km² of open ground.
FINE_NODES = 40_000_000
# Finer than any drawing, coarser than the rounding in UTM coordinates: a shifted plan is the same plan.
_DECIMALS = 5


def lattice_for(area: BaseGeometry) -> tuple[float, int]:
    """The node spacing for an area and about how many nodes it takes, without making any."""
    for spacing in (FINE_SPACING, COARSE_SPACING):
        left, bottom, right, top = area.bounds
        tile = spacing * SIDE
        # Tiles overhang the boundary by about half their side.
        covered = min(area.area + area.length * tile / 2, (right - left + tile) * (top - bottom + tile))
        if (nodes := int(covered / spacing**2)) <= FINE_NODES:
            break
    return spacing, nodes


class LocalFrame:
    """Local coordinates start near the plan's corner, so that float32 is exact enough wherever that is."""

    def __init__(self, area: BaseGeometry, corner: tuple[float, float] = (0, 0), projection: Utm | None = None) -> None:
        """The area is put a margin from `corner`. With a projection, points may also be given in degrees."""
        self.origin = np.array(area.bounds[:2]) - MARGIN - corner
        self._project = projection.project if projection else lambda points: points

    def local_points(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.round(self._project(points) - self.origin, _DECIMALS)

    def local(self, shape: BaseGeometry) -> BaseGeometry:
        moved = shapely.transform(shape, lambda points: self._project(points) - self.origin)
        if shapely.get_dimensions(shape) == 2:
            # Mending takes minutes where there are many thousands of holes, so it is done only if needed.
            valid = moved if shapely.is_valid(moved) else shapely.make_valid(moved, method="structure")
            return shapely.set_precision(valid, 10.0**-_DECIMALS)  # Plain rounding could make a ring cross itself.
        return shapely.transform(shape, self.local_points)

    def placed(self, shape: BaseGeometry) -> BaseGeometry:
        """A local shape in the plan's own coordinates."""
        return shapely.transform(shape, lambda points: points + self.origin)


class Plan:
    """A walkable area with its tiles."""

    def __init__(self, area: BaseGeometry, spacing: float, openings: Sequence[Opening] = ()) -> None:
        self.area = area
        self.openings = openings
        """The ends of stairs, in pairs: opening `k` leads to opening `k ^ 1`."""
        self.spacing = spacing
        self.tile_size = spacing * SIDE
        behind = [opening.strip(-0.1, SOLID_DEPTH, -SOLID_DEPTH) for opening in openings]
        self.tiles = cover(shapely.union_all([area, *behind]) if behind else area, spacing)
        self._corners = np.column_stack([self.tiles.corners.column, self.tiles.corners.row]).astype(np.int64)
        self.origin = np.array([self.tiles.left, self.tiles.bottom], np.float64)
        """Where the lattice starts. It is (0, 0) for an area in local coordinates."""
        self.tile_origins = self.origin + self._corners * spacing
        self.tile_count = len(self._corners)
        x, y = self.tile_origins[1:].T
        self._tree = shapely.STRtree(shapely.box(x, y, x + self.tile_size, y + self.tile_size))

    def tiles_near(self, shapes: object, distance: float) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each pair of a shape's index and a tile within `distance` of it, in order of tile."""
        shape, tile = self._tree.query(np.atleast_1d(np.array(shapes)), predicate="dwithin", distance=distance)
        order = np.lexsort((shape, tile))
        return shape[order], tile[order] + 1

    def nodes_of(self, tiles: NDArray[np.int64]) -> NDArray[np.int64]:
        return (tiles[:, None] * NODES + np.arange(NODES)).ravel()

    def node_points(self, nodes: NDArray[np.int64]) -> NDArray[np.float64]:
        within = np.column_stack([nodes % SIDE, nodes // SIDE % SIDE])
        return self.origin + (self._corners[nodes // NODES] + within + 0.5) * self.spacing

    def nodes_at(self, points: NDArray[np.float64]) -> NDArray[np.int64]:
        """`tiles.node_at` for many points."""
        last = np.array(self.tiles.table.shape[::-1]) * SIDE - 1
        column, row = np.clip((points - self.origin) / self.spacing, 0, last).astype(np.int64).T
        return (
            self.tiles.table[row // SIDE, column // SIDE].astype(np.int64) * NODES + row % SIDE * SIDE + column % SIDE
        )


def list_starts(owners: NDArray[np.int64], count: int) -> NDArray[np.uint32]:
    """For items sorted by owner: those of owner `k` run from `starts[k]` to `starts[k + 1]`."""
    return np.append(0, np.cumsum(np.bincount(owners, minlength=count))).astype(np.uint32)
