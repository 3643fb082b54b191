"""A post at each end of a door that does not reach a wall.

Routes keep clear of walls but know a door only as a line. Without a post they would graze its end, or lead through a
gap beside it that no body fits, and whoever followed them would be held at the door for ever.
"""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

# An end this near a wall or another door meets it.
_MEETING = 0.1
_HALF_POST = 0.02
# Nobody gets through less than this.
_PASSABLE = 0.25


def free_ends(lines: Sequence[BaseGeometry], area: BaseGeometry) -> NDArray[np.object_]:
    """Those that are on open ground, as points."""
    ends = shapely.get_parts(shapely.boundary(shapely.line_merge(np.array(lines, object))))
    return np.asarray(ends[shapely.contains(area, ends) & ~shapely.dwithin(area.boundary, ends, _MEETING)])


def posts_at(ends: NDArray[np.object_]) -> BaseGeometry:
    return shapely.union_all(shapely.buffer(ends, _HALF_POST, cap_style="square"))


def open_ends(ends: NDArray[np.object_], lines: Sequence[BaseGeometry], area: BaseGeometry) -> NDArray[np.object_]:
    """The free ends that people can walk round. `lines` are all the doors, including those that they belong to."""
    met = shapely.STRtree(lines).query(ends, "dwithin", _PASSABLE)[0]
    is_alone = np.bincount(met, minlength=len(ends)) < 2
    return np.asarray(ends[is_alone & ~shapely.dwithin(area.boundary, ends, _PASSABLE)])
