"""Routes through the ends of stairs. Marching stops at an opening, and starts again from the one that it leads to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from systems.geometry.plan import Plan
from systems.navigation.marching import UNIT, FlowField, march_on

# In node spacings. Marching cannot step over a band this deep, at any slant.
_BAND = 1.5
_FENCE = 2.5
# Whoever is at an opening goes through it, at 45° at the most, however sharply the route turns beyond.
_LEAST_OUTWARD = 0.7
_LEAST_GAIN = 1e-2


class _StairLink(NamedTuple):
    band: NDArray[np.int64]
    """The last nodes before an opening."""
    beyond: NDArray[np.int64]
    lengths: NDArray[np.float64]
    """For each of them, a node past the far opening and the cost of getting there."""
    fence: NDArray[np.int64]
    """The nodes behind the opening, which stand in for its missing wall."""
    before: NDArray[np.int64]
    """For each of those, the node of the band in front of it."""


class StairLinks:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._links = [_link(plan, index) for index in range(len(plan.openings))]

    def fence(self, cost: NDArray[np.uint16]) -> None:
        for link in self._links:
            cost[link.fence] = 0

    def march_through(self, cost: NDArray[np.uint16], field: FlowField) -> None:
        """Carry a field, marched from its goal as far as it goes, on to every level that it can reach."""
        while seeds := [nodes for link in self._links if len(nodes := _relax(link, cost, field))]:
            march_on(self._plan.tiles, cost, np.unique(np.concatenate(seeds)), field)
        for index, link in enumerate(self._links):
            self._point_through(index, cost, field)
            field.distance[link.fence], field.direction[link.fence] = (values[link.before] for values in field)

    def _point_through(self, index: int, cost: NDArray[np.uint16], field: FlowField) -> None:
        link, near, far = self._links[index], self._plan.openings[index], self._plan.openings[index ^ 1]
        through = field.distance[link.beyond] + link.lengths
        taken = (cost[link.band] > 0) & (through < field.distance[link.band] + self._plan.spacing)
        way = -(field.direction[link.beyond[taken]] / UNIT) @ far.axes.T
        way[:, 1] = way[:, 1].clip(min=_LEAST_OUTWARD)
        field.direction[link.band[taken]] = np.round(UNIT * (way / np.hypot(*way.T)[:, None]) @ near.axes)


def _link(plan: Plan, index: int) -> _StairLink:
    near, far, spacing = plan.openings[index], plan.openings[index ^ 1], plan.spacing
    nodes = plan.nodes_of(plan.tiles_near(near.line, _FENCE * spacing)[1])
    across, out = near.offsets(plan.node_points(nodes)).T
    within = np.abs(across) <= near.half_width
    band, fence = within & (out > -_BAND * spacing) & (out <= 0), within & (out > 0) & (out < _FENCE * spacing)
    beyond = plan.nodes_at(far.points(np.column_stack([-across[band], np.full(band.sum(), -2.5 * spacing)])))
    lengths = near.toll - out[band] - far.offsets(plan.node_points(beyond))[:, 1]
    before = plan.nodes_at(near.points(np.column_stack([across[fence], np.full(fence.sum(), -_BAND / 2 * spacing)])))
    return _StairLink(nodes[band], beyond, lengths, nodes[fence], before)


def _relax(link: _StairLink, cost: NDArray[np.uint16], field: FlowField) -> NDArray[np.int64]:
    """Lower the nodes from which the way through the opening is cheaper, and return them."""
    through = field.distance[link.beyond] + link.lengths
    better = (cost[link.band] > 0) & (through < field.distance[link.band] - _LEAST_GAIN)
    field.distance[link.band[better]] = through[better]
    return link.band[better]
