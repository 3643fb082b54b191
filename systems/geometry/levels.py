"""Floors and stairs, laid side by side in one plane so that nothing else needs to know of them."""

import math
from collections.abc import Sequence

from shapely.geometry.base import BaseGeometry

from systems.geometry.plan import MARGIN, LocalFrame
from systems.plans import Sheet
from systems.scenario import ScenarioError, limits

# Further than anyone sees.
GAP = 12.0


class PlanLevel:
    """A floor or a stair. It is moved into the plane, and never turned."""

    def __init__(self, name: str, sheet: Sheet, corner: tuple[float, float], is_stair: bool) -> None:
        self.name = name
        self.sheet = sheet
        self.is_stair = is_stair
        self.walkable = sheet.walkable
        """In its own coordinates."""
        self.frame = LocalFrame(sheet.walkable, corner, sheet.projection)
        self.area = self.frame.local(sheet.walkable)
        self.crs = sheet.projection.crs if sheet.projection else None
        """What its own coordinates are in, if it was projected from degrees."""


def lay_out(areas: Sequence[BaseGeometry]) -> list[tuple[float, float]]:
    """A corner for each area, in rows that make about a square. Whole margins keep each on the lattice alike."""
    bounds = [area.bounds for area in areas]
    sizes = [(_padded(right - left), _padded(top - bottom)) for left, bottom, right, top in bounds]
    row_width = math.sqrt(sum(width * height for width, height in sizes))
    corners, x, y, top = [], 0.0, 0.0, 0.0
    for width, height in sizes:
        if x and x + width > row_width:
            x, y = 0.0, top
        corners.append((x, y))
        x, top = x + width, max(top, y + height)
    if len(areas) > 1 and (side := max(top, row_width)) > limits.PLAN_WIDTH + 2 * GAP:
        raise ScenarioError(
            f"floors: side by side they are {side:,.0f} m across; the limit is {limits.PLAN_WIDTH:,.0f} m"
        )
    return corners


def _padded(length: float) -> float:
    return MARGIN * math.ceil(round(length + GAP, 3) / MARGIN)
