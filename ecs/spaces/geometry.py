"""Distances and ranks. A distance is worked out in f32, by the same steps for one entry as for sixteen."""

import math
from typing import Any

from ecs.jit.kernel import inlined
from ecs.jit.lanes import LANES, as_f32, bits_of, count_bits, from_bits, load_f32, load_floats, rounded
from ecs.spaces.index import Axis, SpaceIndex, Strip, X, Y, Z, column

LARGEST_F32 = 3.4028234663852886e38
VAST = 1e19  # The square of a longer distance overflows an f32, so offsets are first multiplied by SHRINK.
SHRINK = 2.0**-66
ROUNDING = 1e-6  # A bound on the relative error of a distance.
TINY = 1e-18  # The square of a shorter distance may be rounded to nothing.


@inlined
def is_finite(x: float, y: float, z: float) -> bool:
    return (abs(x) <= LARGEST_F32) & (abs(y) <= LARGEST_F32) & (abs(z) <= LARGEST_F32)


@inlined
def folded(value: float, period: float) -> float:
    """A coordinate as an f32, brought into the first period if its axis wraps."""
    if period > 0 and not 0 <= as_f32(value) < period and abs(value) <= LARGEST_F32:
        inside = as_f32(value * 1.0 % period)
        return inside if inside < period else as_f32(0)
    return as_f32(value)


@inlined
def shortest(offset: float, period: float, inverse: float) -> float:
    return as_f32(offset - as_f32(rounded(as_f32(offset * inverse)) * period))


@inlined
def _offsets(address: int, origin: float, axis: Axis, wraps: bool, is_vast: bool) -> Any:
    offsets = load_floats(address) - origin
    if wraps:
        offsets = offsets - rounded(offsets * axis.inverse) * axis.period
    return offsets * SHRINK if is_vast else offsets


@inlined
def squares(index: SpaceIndex, entry: int, x: float, y: float, z: float, is_vast: bool) -> Any:
    """The squared distances to sixteen entries."""
    dx = _offsets(column(index, X) + 4 * entry, x, index.x, index.wraps, is_vast)
    dy = _offsets(column(index, Y) + 4 * entry, y, index.y, index.wraps, is_vast)
    total = dx * dx + dy * dy
    if index.has_z:
        dz = _offsets(column(index, Z) + 4 * entry, z, index.z, index.wraps, is_vast)
        total = total + dz * dz
    return total


@inlined
def largest_square(radius: float) -> float:
    """The largest f32 whose square root, as an f32, is no more than this f32."""
    if radius > LARGEST_F32:
        return as_f32(math.inf)
    halfway = 0.5 * (radius * 1.0 + from_bits(bits_of(abs(radius)) + 1))
    square = as_f32(halfway * halfway)
    return from_bits(bits_of(square) - (1 if square > halfway * halfway else 0))


@inlined
def first_lanes(count: int) -> int:
    """The mask of that many lanes, of at most 32."""
    return (1 << min(count, 2 * LANES)) - 1


@inlined
def count_below(floats: int, count: int, value: float) -> int:
    """How many of these sorted f32s are less than `value`. It reads up to 32 places past their end."""
    skipped = 0
    while count > 2 * LANES:
        half = count >> 1
        skipped += half * (load_f32(floats + 4 * (skipped + half)) < value)
        count -= half
    last = floats + 4 * skipped
    below = (load_floats(last) < value) | (load_floats(last + 4 * LANES) < value) << LANES
    return skipped + count_bits(below & first_lanes(count))


@inlined
def slice_of(edges: int, count: int, value: float) -> int:
    """The strip or slab that a coordinate lies in. One that is on an edge lies below it."""
    return count_below(edges + 4, count - 1, value) if count > 1 else 0


@inlined
def block_of(index: SpaceIndex, strip: Strip, x: float) -> int:
    """A block of sixteen entries that overlaps this strip, which is not empty. The strip's earlier ones lie below x."""
    first, last = strip.start >> 4, (strip.end - 1) >> 4
    if last - first > LANES:
        post = (first >> 4) + 1
        first = max(first, (post - 1 + count_below(index.posts + 4 * post, (last >> 4) + 1 - post, x)) << 4)
    group = first & -LANES if last - first > LANES else first + 1  # A whole cache line, if that will do.
    below = (load_floats(index.fences + 4 * group) < x) >> (first + 1 - group)
    return first + count_bits(below & first_lanes(last - first))
