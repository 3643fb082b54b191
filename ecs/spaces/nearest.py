"""Finding the nearest entries. An entry's *rank* is the bits of its squared distance, and then its handle index."""

import math

from ecs.elements.addresses import local_copy, record_at
from ecs.jit.kernel import entry, inlined
from ecs.jit.lanes import LANES, as_f32, bits_of, from_bits, least_bits, load_f32, load_integers, lowest_bit
from ecs.jit.primitives import load_i32, load_i64, store_i32, store_i64
from ecs.spaces.geometry import (
    LARGEST_F32,
    ROUNDING,
    SHRINK,
    TINY,
    VAST,
    block_of,
    first_lanes,
    largest_square,
    slice_of,
    squares,
)
from ecs.spaces.index import INDEX, NOWHERE, SpaceIndex, arena_at, column, slicing_at, strip_at
from ecs.spaces.search import FOUND, SEARCH_BYTES, Search, begin

BATCH = (SEARCH_BYTES - FOUND) // 12  # Each has an entry, and after all those comes each one's rank.
RANKS = 4 * BATCH
ANY_INDEX = 2**31 - 1


@inlined
def _offer(
    index: SpaceIndex, asked: Search, out: int, start: int, chosen: int, found: int, worst: int
) -> tuple[int, int]:
    """Put those of sixteen entries that rank before `worst` into the list. Gives its new length, and the new `worst`."""
    near = squares(index, start, asked.x, asked.y, asked.z, asked.is_vast)
    chosen &= near <= from_bits(worst >> 32)
    if not chosen:
        return found, worst
    indices = load_integers(column(index, INDEX) + 4 * start)
    chosen &= ~(indices == asked.viewer.index)
    if asked.resume:
        last = from_bits(asked.resume >> 32)
        chosen &= (near > last) | (near == last) & (indices > (asked.resume & ANY_INDEX))
    while chosen:
        square = least_bits(near, chosen)
        tied = chosen & (near == from_bits(square))
        if tied & (tied - 1):
            tied &= indices == least_bits(indices, tied)
        number = start + lowest_bit(tied)
        rank = square << 32 | load_i32(column(index, INDEX) + 4 * number)
        if rank > worst:
            break
        found = min(found + 1, asked.wanted)
        place = found - 1
        while place and load_i64(out + RANKS + 8 * place - 8) > rank:
            store_i64(out + RANKS + 8 * place, load_i64(out + RANKS + 8 * place - 8))
            store_i32(out + 4 * place, load_i32(out + 4 * place - 4))
            place -= 1
        store_i64(out + RANKS + 8 * place, rank)
        store_i32(out + 4 * place, number)
        if found == asked.wanted:
            worst = load_i64(out + RANKS + 8 * found - 8)
        chosen &= ~tied & (near <= from_bits(worst >> 32))
    return found, worst


@inlined
def _widen(
    edges: int, count: int, period: float, middle: float, drift: float, low: int, high: int
) -> tuple[int, int, int, float]:
    """Add the nearer neighbour to the slices `low` to `high`, which may run past the seam.

    Gives the new range, the new slice, and the least square of an offset to it, which is infinite if none is left.
    """
    if period == 0:
        above = load_f32(edges + 4 * high + 4) * 1.0 if high + 1 < count else math.inf
        below = load_f32(edges + 4 * low) * 1.0 if low > 0 else -math.inf
    elif high - low + 1 >= count:
        above, below = math.inf, -math.inf
    else:
        turns, down = high + 1 >= count, low + count * (low < 0)
        up = high + 1 - count * turns
        above = (load_f32(edges + 4 * up) if up else 0.0) + period * 1.0 * turns
        below = (load_f32(edges + 4 * down) if down else 0.0) - period * 1.0 * (low < 0)
    rises = above - middle < middle - below
    gap = max(min(above - middle, middle - below) - drift - period * ROUNDING, 0.0)
    low, high = low - 1 + rises, high + rises
    added = high if rises else low
    return low, high, added + count * (added < 0) - count * (added >= count), gap * gap


@inlined
def _horizon(worst: int, is_vast: bool) -> float:
    """A square of a distance that nothing can reach and still rank before `worst`."""
    return (from_bits(worst >> 32) * (1 + 4 * ROUNDING) + TINY * TINY) * (SHRINK**-2 if is_vast else 1.0)


@inlined
def _search_strips(index: SpaceIndex, asked: Search, out: int, number: int, found: int, worst: int) -> int:
    """Work outward from the point along z, y and x, for as long as something nearer could lie there."""
    slicing = local_copy(slicing_at(index, number))
    drift, x, y, z = slicing.drift, asked.x, asked.y, asked.z
    first = slice_of(slicing.y_edges, slicing.strip_count, y)
    slab = bottom = top = slice_of(slicing.z_edges, slicing.slab_count, z)
    z_gap = 0.0
    while z_gap < _horizon(worst, asked.is_vast):
        across = south = north = first
        y_gap = 0.0
        while z_gap + y_gap < _horizon(worst, asked.is_vast):
            strip = strip_at(index, slicing.first_strip + slab * slicing.strip_count + across)
            x_gap = max(max(strip.least_x * 1.0 - x, x * 1.0 - strip.most_x) - drift, 0.0) * (index.x.period == 0)
            if strip.start < strip.end and z_gap + y_gap + x_gap * x_gap < _horizon(worst, asked.is_vast):
                base = strip.start >> 4
                blocks = ((strip.end - 1) >> 4) + 1 - base
                block = west = east = block_of(index, strip, x) - base
                while True:
                    start = (base + block) * LANES
                    chosen = first_lanes(strip.end - start) & -(1 << max(strip.start - start, 0))
                    found, worst = _offer(index, asked, out, start, chosen, found, worst)
                    fences = index.fences + 4 * base
                    west, east, block, x_gap = _widen(fences, blocks, index.x.period, x, drift, west, east)
                    if z_gap + y_gap + x_gap >= _horizon(worst, asked.is_vast):
                        break
            south, north, across, y_gap = _widen(
                slicing.y_edges, slicing.strip_count, index.y.period, y, drift, south, north
            )
        if slicing.slab_count == 1:
            break
        bottom, top, slab, z_gap = _widen(slicing.z_edges, slicing.slab_count, index.z.period, z, drift, bottom, top)
    return found


@entry
def find_nearest(index_address: int, search_address: int) -> int:
    """List the next batch, nearest first, and give its length. An empty batch need not be the last."""
    index, search = record_at(SpaceIndex, index_address), record_at(Search, search_address)
    number = begin(index, search)
    if number == NOWHERE or search.radius < 0 or search.wanted <= 0:
        return 0
    remaining, search.wanted = search.wanted, min(search.wanted, BATCH)
    asked, arena, out = local_copy(search), arena_at(index, number), search_address + FOUND
    if asked.is_vast:
        limit = largest_square(as_f32(asked.radius * SHRINK))
    else:
        limit = min(largest_square(asked.radius), as_f32(LARGEST_F32))
    found, worst = 0, bits_of(limit) << 32 | ANY_INDEX
    for start in range(arena.start, arena.end, LANES):
        found, worst = _offer(index, asked, out, start, first_lanes(arena.end - start), found, worst)
    if arena.slicing != NOWHERE:
        found = _search_strips(index, asked, out, arena.slicing, found, worst)
    if found == asked.wanted:
        search.resume, search.is_done = load_i64(out + RANKS + 8 * found - 8), found == remaining
    elif asked.radius > VAST and not asked.is_vast and found < arena.count:
        search.resume = bits_of(LARGEST_F32 * SHRINK**2) << 32 | ANY_INDEX
        search.is_vast, search.is_done = True, False
    search.wanted = remaining - found
    return found
