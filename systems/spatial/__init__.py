"""A neighbour grid that you rebuild yourself. `ecs.Space` does the same with no set-up, and the systems use that."""

from systems.spatial.grid import Neighbour, NeighbourGrid, make_grid, neighbours, rebuild

__all__ = ["Neighbour", "NeighbourGrid", "make_grid", "neighbours", "rebuild"]
