"""Helpers for arrays of Shapely geometries."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

Shapes = NDArray[np.object_]

# SUMO rounds to centimetres, so pieces that should touch may be this far apart.
_CRACK = 0.06


def welded(shapes: Any) -> BaseGeometry:
    """Their union, with hairline cracks closed."""
    grown = shapely.union_all(shapely.buffer(np.asarray(shapes, object), _CRACK, join_style="mitre", mitre_limit=2))
    return shapely.simplify(grown.buffer(-_CRACK, join_style="mitre", mitre_limit=2), 0.002)


def corners(centres: NDArray[Any], angles: NDArray[Any], lengths: Any, widths: Any) -> NDArray[np.float64]:
    """Of oriented rectangles: by rectangle, corner and axis."""
    along = np.column_stack([np.cos(angles), np.sin(angles)])
    ahead, aside = along * np.reshape(lengths, (-1, 1)) / 2, along[:, ::-1] * (-1, 1) * np.reshape(widths, (-1, 1)) / 2
    return centres[:, None] + np.stack([ahead + aside, aside - ahead, -ahead - aside, ahead - aside], axis=1)


def points_of(lines: Shapes) -> list[NDArray[np.float64]]:
    """An array for each line or ring."""
    return np.split(shapely.get_coordinates(lines), np.cumsum(shapely.get_num_coordinates(lines)))[:-1]


def polygons_of(shapes: Any) -> Shapes:
    parts = shapely.get_parts(np.asarray(shapes, object))
    return np.asarray(parts[shapely.area(parts) > 0])
