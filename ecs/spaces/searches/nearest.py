"""Finding the nearest entries. An entry's *rank* is the bits of its squared distance, and then its handle index."""

import math

from ecs.elements.addresses import local_copy, record_at
from ecs.jit.instructions.lanes import (
    LANES,
    as_f32,
    bits_of,
    from_bits,
    least_bits,
    load_f32,
    load_integers,
    lowest_bit,
)
from ecs.jit.instructions.primitives import load_i32, load_i64, store_i32, store_i64
from ecs.jit.kernel import entry, helper, inlined
from ecs.spaces.geometry import (
    HAS_Z,
    LARGEST_F32,
    ROUNDING,
    SHRINK,
    TINY,
    VAST,
    block_of,
    first_lanes,
    largest_square,
    shape_of,
    slice_of,
    squares,
)
from ecs.spaces.index import INDEX, NOWHERE, SpaceIndex, arena_at, column, slicing_at, strip_at
from ecs.spaces.searches.forecast import AHEAD, Forecast, fetch, foreseen_windows, limit_within, second_block, window_at
from ecs.spaces.searches.search import FOUND, SEARCH_BYTES, Search, begin

BATCH = (SEARCH_BYTES - FOUND) // 12  # Each has an entry, and after all those comes each one's rank.
RANKS = 4 * BATCH
ANY_INDEX, LAST_RANK = 2**31 - 1, 2**63 - 1
LIKELY_HEIGHTS = 0.5  # The nearest is almost always within this many heights of a strip.


@helper
def _offer(
    index: SpaceIndex, asked: Search, out: int, start: int, chosen: int, found: int, worst: int
) -> tuple[int, int]:
    """List those of sixteen entries that rank before `worst`. Gives the list's new length, and the new `worst`."""
    near = squares(index, start, asked, shape_of(index, asked.is_vast))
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


@helper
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


@inlined
def _best_block(index: SpaceIndex, asked: Search, first: int, last: int) -> tuple[int, int, bool]:
    """The block that holds the nearest, the bits of its square, and whether another block holds one as near."""
    best, second, shape = LAST_RANK, LAST_RANK, HAS_Z * index.has_z
    for number in range(first, last):
        fetch(index, asked.forecast, number + AHEAD)
        start, end = window_at(asked.forecast, number).start * 1, window_at(asked.forecast, number).end
        while start < end:
            chosen = first_lanes(end - start)
            for block, lanes in ((start, chosen), (second_block(start, end), chosen >> LANES)):
                others = lanes & ~(load_integers(column(index, INDEX) + 4 * block) == asked.viewer.index)
                rank = least_bits(squares(index, block, asked, shape), others) << 32 | block
                best, second = min(best, rank), min(second, max(best, rank))
            start += 2 * LANES
    return best & ANY_INDEX, best >> 32, best >> 32 == second >> 32


@inlined
def _search_windows(index: SpaceIndex, search: Search, out: int) -> int:
    """Try a forecast, with a radius that usually holds enough. Gives how many were found, or NOWHERE to try further."""
    if not (search.forecast and index.slicing_count and 0 < search.wanted <= LANES):
        return NOWHERE
    likely = LIKELY_HEIGHTS * slicing_at(index, 0).slack * math.sqrt(0.7 + 0.3 * search.wanted)
    first, last = foreseen_windows(index, search, min(search.radius, as_f32(likely)))
    if first == last:
        return NOWHERE
    forecast, found = record_at(Forecast, search.forecast), 0
    worst = bits_of(limit_within(search.forecast, search.radius)) << 32 | ANY_INDEX
    start, square, is_tied = _best_block(local_copy(index), local_copy(search), first, last)
    if search.wanted == 1 and not is_tied and square <= worst >> 32:
        nearest = squares(index, start, search, HAS_Z * index.has_z) == from_bits(square)
        nearest &= ~(load_integers(column(index, INDEX) + 4 * start) == search.viewer.index)
        if not nearest & (nearest - 1):
            store_i32(out, start + lowest_bit(nearest))
            found = 1
    for number in range(first, last if not found and square <= worst >> 32 else first):
        window = window_at(search.forecast, number)
        for start in range(window.start, window.end, LANES):
            found, worst = _offer(index, search, out, start, first_lanes(window.end - start), found, worst)
    if found < search.wanted and search.radius > forecast.radius:
        return NOWHERE
    forecast.credit += 1
    search.is_done = True
    return found


@entry
def find_nearest(index_address: int, search_address: int) -> int:
    """List the next batch, nearest first, and give its length. An empty batch need not be the last."""
    index, search = record_at(SpaceIndex, index_address), record_at(Search, search_address)
    out = search_address + FOUND
    found = _search_windows(index, search, out)
    if found != NOWHERE:
        return found
    number = begin(index, search)
    if number == NOWHERE or search.radius < 0 or search.wanted <= 0:
        return 0
    remaining, search.wanted = search.wanted, min(search.wanted, BATCH)
    asked, arena = local_copy(search), arena_at(index, number)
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
