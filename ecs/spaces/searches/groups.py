"""Many searches at once, for `within_each`.

One search is a chain of steps, each of which waits for the last. Taking each step for a whole group of searches lets
the processor overlap them.
"""

from ecs.elements.addresses import local_copy, record_at
from ecs.elements.entity import Entity
from ecs.elements.fields import f32, f64, i32, i64
from ecs.elements.state import Struct
from ecs.jit.codes import call_by_address
from ecs.jit.instructions.lanes import LANES, as_f32, count_bits, list_lanes, load_f32, load_floats, load_integers
from ecs.jit.instructions.primitives import fill_bytes, load_u8
from ecs.jit.kernel import entry, inlined
from ecs.spaces.geometry import (
    ROUNDING,
    TINY,
    VAST,
    block_after,
    count_below,
    first_lanes,
    largest_square,
    post_of,
    squares,
)
from ecs.spaces.index import INDEX, NOWHERE, Slicing, SpaceIndex, X, arena_at, column, slicing_at, strip_at
from ecs.spaces.searches.forecast import MOST_SLICES
from ecs.spaces.searches.search import BATCH, FOUND, Search

GROUP_SIZE = 32
MOST_FOUND = 2 * BATCH


class GroupedSearch(Struct):
    given_x: f64
    given_y: f64
    given_z: f64
    x: f32  # The same, folded into a wrapped space.
    y: f32
    z: f32
    radius: f32
    limit: f32  # The `largest_square` of that.
    reach: f32
    strip: i32  # The first that it reaches, and how many. It has none if it is out of the ordinary.
    strips: i32
    viewer: Entity


class StripRange(Struct):
    """The entries of one strip that one search has to test."""

    search: i32
    strip: i32  # Later, a block near its start.
    start: i32
    end: i32
    near: i64  # The mask of those found among its first 32.


class SearchGroup(Struct):
    next: i64  # The first search that is not finished.
    count: i64
    is_resuming: bool  # Whether that one has given some of its entries.
    wraps: bool


# The memory holds a `Search`, the entries found, the search that found each as a byte, and then the rest.
SEARCH_BYTES, RANGE_BYTES = (each._schema_.dtype.itemsize for each in (GroupedSearch, StripRange))
FINDERS = FOUND + 4 * (MOST_FOUND + 2 * LANES)
GROUP = FINDERS + MOST_FOUND + 4 * LANES
SEARCHES = GROUP + 64
RANGES = SEARCHES + SEARCH_BYTES * GROUP_SIZE
GROUP_BYTES = RANGES + RANGE_BYTES * MOST_SLICES * GROUP_SIZE


@inlined
def search_at(memory: int, number: int) -> GroupedSearch:
    return record_at(GroupedSearch, memory + SEARCHES + SEARCH_BYTES * number)


@inlined
def _range_at(memory: int, number: int) -> StripRange:
    return record_at(StripRange, memory + RANGES + RANGE_BYTES * number)


@inlined
def _find_strips(slicing: Slicing, memory: int, first: int, end: int) -> None:
    """As `slice_of` does, in two steps."""
    edges, count = slicing.y_edges, slicing.strip_count
    for number in range(first, end if count > LANES + 1 else first):
        search = search_at(memory, number)
        search.strip = count_below(edges + 4 * count, (count - 1) >> 4, as_f32(search.y - search.reach)) << 4
    for number in range(first, end):
        search = search_at(memory, number)
        strip, top = search.strip * 1, as_f32(search.y + search.reach)
        these, valid = load_floats(edges + 4 * strip + 4), first_lanes(count - 1 - strip)
        passed = count_bits((these < as_f32(search.y - search.reach)) & valid)
        reached = count_bits(((these < top) | (load_floats(edges + 4 * (strip + LANES) + 4) < top) << LANES) & valid)
        search.strip, search.strips = strip + passed, search.strips * (reached - passed + 1)


@inlined
def _find_starts(index: SpaceIndex, memory: int, ranges: int) -> None:
    """As `block_of` does, in two steps."""
    for number in range(ranges):
        part = _range_at(memory, number)
        search, whole = search_at(memory, part.search), strip_at(index, part.strip)
        part.strip, part.start, part.end = (
            post_of(index, whole, as_f32(search.x - search.reach)),
            whole.start,
            whole.end,
        )
    for number in range(ranges):
        part = _range_at(memory, number)
        search, last = search_at(memory, part.search), max(part.end - 1, part.start) >> 4
        part.start = max(block_after(index, part.strip * 1, last, as_f32(search.x - search.reach)) * LANES, part.start)


@inlined
def _list_ranges(index: SpaceIndex, memory: int, first: int, end: int) -> tuple[int, int]:
    """For the searches up to the first that is out of the ordinary. Gives that one, and the number of ranges."""
    arena, count = local_copy(arena_at(index, 0)), 0
    for number in range(first, end):
        search = search_at(memory, number)
        x, y, radius = as_f32(search.given_x), as_f32(search.given_y), search.radius
        search.x, search.y, search.reach = x, y, as_f32(radius * (1 + ROUNDING) + TINY)
        search.limit, search.strip = largest_square(radius), 0
        search.strips = (abs(x) < VAST) & (abs(y) < VAST) & (radius >= 0) & (radius < VAST)
    if arena.slicing != NOWHERE:
        _find_strips(local_copy(slicing_at(index, 0)), memory, first, end)
    for number in range(first, end):
        strip, strips = search_at(memory, number).strip, search_at(memory, number).strips
        if not 0 < strips <= MOST_SLICES:
            end = number
            break
        for step in range(MOST_SLICES):
            part = _range_at(memory, count + step)
            part.search, part.strip, part.start, part.end = number, strip + step, arena.start, arena.end
        count += strips
    _find_starts(index, memory, count if arena.slicing != NOWHERE else 0)
    return end, count


@inlined
def _near(index: SpaceIndex, search: GroupedSearch, start: int, end: int) -> int:
    """The mask of those among the next 32 entries that a search finds."""
    found = 0
    for first in (0, LANES):
        is_own = load_integers(column(index, INDEX) + 4 * (start + first)) == search.viewer.index
        found |= ((squares(index, start + first, search, 0) <= search.limit) & ~is_own) << first
    return found & first_lanes(end - start)


@inlined
def _find_together(index: SpaceIndex, memory: int, group: SearchGroup) -> int:
    """In a flat space of one arena, with no seam. It takes as many whole searches as it has room for."""
    end, ranges = _list_ranges(index, memory, group.next, group.count)
    out, found, is_sorted = memory + FOUND, 0, arena_at(index, 0).slicing != NOWHERE
    for number in range(ranges):
        part = _range_at(memory, number)
        part.near = _near(index, search_at(memory, part.search), part.start * 1, part.end)
    for number in range(ranges):
        part = local_copy(_range_at(memory, number))
        search, start, near = search_at(memory, part.search), part.start * 1, part.near
        while True:
            is_past = is_sorted & (
                load_f32(column(index, X) + 4 * (start + 2 * LANES)) > as_f32(search.x + search.reach)
            )
            fill_bytes(memory + FINDERS + found, part.search, 2 * LANES)
            list_lanes(out + 4 * found, start, near & 0xFFFF)
            list_lanes(out + 4 * (found + count_bits(near & 0xFFFF)), start + LANES, near >> LANES)
            start, found = start + 2 * LANES, found + count_bits(near)
            if is_past | (start >= part.end) | (found > MOST_FOUND):
                break
            near = _near(index, search, start, part.end)
        if found > MOST_FOUND:
            while found and load_u8(memory + FINDERS + found - 1) == part.search:
                found -= 1
            end = part.search * 1
            break
    group.next, group.wraps = end, False
    return found


@entry
def find_within_each(index_address: int, memory: int) -> int:
    """List the next batch, and give its length. It may be empty, though more are to come."""
    index, group = record_at(SpaceIndex, index_address), record_at(SearchGroup, memory + GROUP)
    number = group.next * 1
    if not (group.is_resuming or index.wraps or index.has_z or index.is_apart or index.is_live):
        found = _find_together(local_copy(index), memory, group)
        if group.next > number:
            return found
    asked, search = search_at(memory, number), record_at(Search, memory)
    if not group.is_resuming:
        search.given_x, search.given_y, search.given_z = asked.given_x, asked.given_y, asked.given_z
        search.radius, search.wanted, search.viewer, search.forecast = asked.radius, 1, asked.viewer, 0
        search.resume, search.has_arena, search.is_vast = 0, False, False
    found = call_by_address(index.unforeseen_code, index_address, memory)
    fill_bytes(memory + FINDERS, number, found)
    asked.x, asked.y, asked.z, group.wraps = search.x, search.y, search.z, search.wraps
    group.next, group.is_resuming = number + search.is_done, not search.is_done
    return found
