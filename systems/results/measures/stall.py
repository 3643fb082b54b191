"""Where a stalled crowd is stuck."""

import numpy as np
import shapely
from numpy.typing import NDArray

# People in squares of this side that touch are one knot. It is doubled until there are few enough squares.
_SQUARE = 1.5
_MOST_SQUARES = 5000
# A user's processor may put someone so far off that a square there would round to a point.
_FURTHEST = 1e6


def largest_knot(points: NDArray[np.float32]) -> NDArray[np.intp]:
    """The rows of the largest set of people who stand together."""
    side, points = _SQUARE, points.clip(-_FURTHEST, _FURTHEST)
    while True:
        squares, square_of = np.unique(np.floor(points / side), axis=0, return_inverse=True)
        if len(squares) <= _MOST_SQUARES:
            break
        side *= 2
    x, y = squares.T.astype(np.float64)
    knots = shapely.get_parts(shapely.union_all(shapely.box(x - 0.625, y - 0.625, x + 0.625, y + 0.625)))
    knot, square = shapely.STRtree(shapely.points(x, y)).query(knots, predicate="contains")
    knot_of = knot[np.argsort(square)][square_of.ravel()]
    return np.flatnonzero(knot_of == np.bincount(knot_of).argmax())
