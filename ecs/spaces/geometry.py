"""Distances and ranks. A distance is worked out in f32, by the same steps for one entry as for sixteen."""

import math
from typing import Any

from ecs.jit.instructions.lanes import LANES, as_f32, bits_of, count_bits, from_bits, load_floats, rounded
from ecs.jit.kernel import inlined
from ecs.spaces.index import Axis, IndexStrip, SpaceIndex, X, Y, Z, column

HAS_Z, WRAPS, IS_VAST = 1, 2, 4  # The bits of a search's shape.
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
def _offsets(address: int, origin: float, axis: Axis, shape: int) -> Any:
    offsets = load_floats(address) - origin
    if shape & WRAPS:
        offsets = offsets - rounded(offsets * axis.inverse) * axis.period
    return offsets * SHRINK if shape & IS_VAST else offsets


@inlined
def squares(index: SpaceIndex, entry: int, search: Any, shape: int) -> Any:
    """The squared distances to sixteen entries. Where `shape` is a constant, its tests are compiled away."""
    dx = _offsets(column(index, X) + 4 * entry, search.x, index.x, shape)
    dy = _offsets(column(index, Y) + 4 * entry, search.y, index.y, shape)
    total = dx * dx + dy * dy
    if shape & HAS_Z:
        dz = _offsets(column(index, Z) + 4 * entry, search.z, index.z, shape)
        total = total + dz * dz
    return total


@inlined
def shape_of(index: SpaceIndex, is_vast: bool) -> int:
    return HAS_Z * index.has_z | WRAPS * index.wraps | IS_VAST * is_vast


@inlined
def reach_of(index: SpaceIndex, radius: float) -> float:
    """How far along an axis something within the radius can lie, with rounding."""
    return as_f32(radius * (1 + ROUNDING) + max(index.x.period, index.y.period, index.z.period) * ROUNDING + TINY)


@inlined
def _is_clear_along(axis: Axis, value: float, reach: float) -> bool:
    return (reach <= value) & (value < axis.period - reach) if axis.period else abs(value) < VAST


@inlined
def is_clear(index: SpaceIndex, x: float, y: float, z: float, reach: float) -> bool:
    """Whether a search from here is sound, and stays off every seam."""
    return _is_clear_along(index.x, x, reach) & _is_clear_along(index.y, y, reach) & _is_clear_along(index.z, z, reach)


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
        half = count >> 1  # LLVM would make a branch of a plain comparison, and half would be mispredicted.
        skipped += half * (count_bits(load_floats(floats + 4 * (skipped + half - LANES + 1)) < value) >> 4)
        count -= half
    last = floats + 4 * skipped
    below = load_floats(last) < value
    if count > LANES:
        below |= (load_floats(last + 4 * LANES) < value) << LANES
    return skipped + count_bits(below & first_lanes(count))


@inlined
def slice_of(edges: int, count: int, value: float) -> int:
    """The strip or slab that a coordinate lies in. One that is on an edge lies below it.

    Where there are many edges, they are followed by a copy of every 16th.
    """
    first = count_below(edges + 4 * count, (count - 1) >> 4, value) << 4 if count > LANES + 1 else 0
    return first + count_bits((load_floats(edges + 4 * first + 4) < value) & first_lanes(count - 1 - first))


@inlined
def post_of(index: SpaceIndex, strip: IndexStrip, x: float) -> int:
    """A block of the strip that `block_of` is at most sixteen after."""
    first, last = strip.start >> 4, max(strip.end - 1, strip.start) >> 4
    if last - first <= LANES:
        return first
    post = (first >> 4) + 1
    return max(first, (post - 1 + count_below(index.posts + 4 * post, (last >> 4) + 1 - post, x)) << 4)


@inlined
def block_of(index: SpaceIndex, strip: IndexStrip, x: float) -> int:
    """A block of sixteen entries that overlaps this strip, if any does. The strip's earlier ones lie below x."""
    return block_after(index, post_of(index, strip, x), max(strip.end - 1, strip.start) >> 4, x)


@inlined
def block_after(index: SpaceIndex, first: int, last: int, x: float) -> int:
    group = first & -LANES if last - first > LANES else first + 1  # A whole cache line, if that will do.
    below = (load_floats(index.fences + 4 * group) < x) >> (first + 1 - group)
    return first + count_bits(below & first_lanes(last - first))
