"""Preparing the searches that a sweep is about to make.

Rows are in no spatial order, so each search would wait for a chain of loads from memory. But an entity nearly always
searches from its own position, as far as the last one did. So the windows of entries that the next rows will have to
test are worked out together, and fetched ahead. A forecast changes no result: a search that it does not fit goes the
usual way.
"""

from ecs.elements.addresses import local_copy, record_at
from ecs.elements.fields import f32, i16, i32, i64
from ecs.elements.state import Struct
from ecs.jit.instructions.lanes import LANES, as_f32, count_bits, load_f32, load_floats, seldom
from ecs.jit.instructions.primitives import prefetch, prefetch_for_later
from ecs.jit.kernel import helper, inlined
from ecs.spaces.geometry import VAST, block_after, first_lanes, is_clear, largest_square, post_of, reach_of, slice_of
from ecs.spaces.index import INDEX, SpaceIndex, X, Y, Z, column, slicing_at, strip_at
from ecs.spaces.searches.search import Search
from ecs.storage.rows import is_alive, place_of
from ecs.storage.tables import ABSENT, Tables

ROWS, WINDOWS = 64, 320
MOST_SLICES = 4  # Along an axis. A search that reaches more gains little.
AHEAD = 10  # Windows. About one memory latency's worth of work.


class UsedColumn(Struct):
    """One that the processor is thought to read from its items."""

    address: i64
    size: i64


class Forecast(Struct):
    """It lasts for one chunk, on one thread. Its `Expected` rows follow it, and then their windows."""

    used: UsedColumn
    also_used: UsedColumn
    credit: i64  # Below zero, forecasts have not been paying their way, and no more are made.
    chunk: i64
    first_row: i64
    count: i64
    next: i64  # The row that is most likely to ask next, counted from the first.
    radius: f32
    limit: f32  # The `largest_square` of that.
    widest: f32  # Of the searches since it was made.


class Expected(Struct):
    x: f32
    y: f32
    z: f32
    first: i16  # Its windows. It has none if it could not be prepared.
    end: i16


class ForecastWindow(Struct):
    start: i32  # At first, its strip and its row. Then the whole of that strip.
    end: i32
    block: i32  # These two serve only to narrow it.
    x: f32


HEADER_BYTES, EXPECTED_BYTES, WINDOW_BYTES = (
    128,
    Expected._schema_.dtype.itemsize,
    ForecastWindow._schema_.dtype.itemsize,
)
FORECAST_BYTES = HEADER_BYTES + EXPECTED_BYTES * (ROWS + 1) + WINDOW_BYTES * (WINDOWS + MOST_SLICES**2 + AHEAD)


@inlined
def start_forecast(address: int, index: SpaceIndex, used: tuple[int, int], also_used: tuple[int, int]) -> int:
    """Each used column is given by its offset and the size of its items."""
    forecast = record_at(Forecast, address)
    forecast.used.address, forecast.used.size = column(index, used[0]), used[1]
    forecast.also_used.address, forecast.also_used.size = column(index, also_used[0]), also_used[1]
    forecast.credit, forecast.chunk, forecast.first_row, forecast.count, forecast.next = ROWS, 0, 0, 0, 0
    forecast.radius = forecast.widest = 0
    return address


@inlined
def expected_at(forecast: int, number: int) -> Expected:
    return record_at(Expected, forecast + HEADER_BYTES + EXPECTED_BYTES * number)


@inlined
def window_at(forecast: int, number: int) -> ForecastWindow:
    return record_at(ForecastWindow, forecast + HEADER_BYTES + EXPECTED_BYTES * (ROWS + 1) + WINDOW_BYTES * number)


@inlined
def second_block(start: int, end: int) -> int:
    """Blocks are taken two at a time, to save a branch. If one would do, it is taken twice, to save a fetch."""
    return start + (LANES & (start + LANES - end) >> 63)


@inlined
def fetch(index: SpaceIndex, address: int, number: int) -> None:
    """A window's entries. The second-level cache can wait for many more lines at once than the first."""
    forecast, window = record_at(Forecast, address), window_at(address, number)
    start, end = window.start * 1, window.end
    while True:
        for entry in (start, second_block(start, end)):
            for offset in (X, Y, INDEX):
                prefetch_for_later(column(index, offset) + 4 * entry)
            if index.has_z:
                prefetch_for_later(column(index, Z) + 4 * entry)
            for used in (forecast.used, forecast.also_used):
                if used.size:
                    prefetch_for_later(used.address + used.size * entry)
                if used.size > 4:
                    prefetch_for_later(used.address + used.size * (entry + LANES // 2))
        start += 2 * LANES
        if start >= end:
            break


@inlined
def _reached(edges: int, count: int, value: float, reach: float) -> tuple[int, int]:
    """The first slice, and how many, up to seventeen."""
    first = slice_of(edges, count, as_f32(value - reach))
    later = load_floats(edges + 4 * first + 4) < as_f32(value + reach)
    return first, 1 + count_bits(later & first_lanes(count - 1 - first))


@helper
def _prepare(index: SpaceIndex, address: int, stored: int, stride: int, rows: int) -> None:
    """Flat loops, in which no turn waits for the one before."""
    index, forecast, slicing = local_copy(index), record_at(Forecast, address), local_copy(slicing_at(index, 0))
    reach, row, windows = reach_of(index, forecast.radius), 0, 0
    while row < rows and windows <= WINDOWS:
        x, y = load_f32(stored + index.x.format.offset), load_f32(stored + index.y.format.offset)
        z = load_f32(stored + index.z.format.offset) if index.has_z else as_f32(0)
        expected = expected_at(address, row)
        expected.x, expected.y, expected.z, expected.first = x, y, z, windows
        strip, strips = _reached(slicing.y_edges, slicing.strip_count, y, reach)
        slab, slabs = _reached(slicing.z_edges, slicing.slab_count, z, reach) if index.has_z else (0, 1)
        is_simple = is_clear(index, x, y, z, reach) & (max(strips, slabs) <= MOST_SLICES)
        for layer in range(slab, slab + slabs * is_simple):
            for step in range(MOST_SLICES):
                window = window_at(address, windows + step)
                window.start, window.end = layer * slicing.strip_count + strip + step, row
            windows += strips
        expected.end = windows
        row, stored = row + 1, stored + stride
    for number in range(windows):
        window = window_at(address, number)
        whole, window.x = strip_at(index, window.start), expected_at(address, window.end).x
        window.block, window.start, window.end = post_of(index, whole, as_f32(window.x - reach)), whole.start, whole.end
        prefetch(index.fences + 4 * window.block)
    for number in range(windows):
        window = window_at(address, number)
        high, last = as_f32(window.x + reach), max(window.end - 1, window.start) >> 4
        block = block_after(index, window.block * 1, last, as_f32(window.x - reach))
        window.start = max(block * LANES, window.start)
        block += load_f32(index.fences + 4 * block + 4) <= high
        while (block < last) & (load_f32(index.fences + 4 * block + 4) <= high):
            block += 1
        window.end = min(LANES * block + LANES, window.end)
    for number in range(min(AHEAD, windows)):
        fetch(index, address, number)
    for number in range(windows, windows + AHEAD):
        window_at(address, number).start = window_at(address, number).end = 0
    forecast.count, forecast.limit = row, largest_square(forecast.radius)


@helper
def _find_row(index: SpaceIndex, search: Search) -> bool:
    """Make the viewer's row the next, with a new forecast if it has to."""
    tables, forecast = record_at(Tables, index.tables), record_at(Forecast, search.forecast)
    if not is_alive(tables, search.viewer):
        return False
    slot = tables.slots[search.viewer.index]
    if slot.chunk != forecast.chunk or not 0 <= slot.row - forecast.first_row < forecast.count:
        chunk, element = tables.chunks[slot.chunk], index.placing_element
        offset, stride = place_of(tables, chunk.archetype, element).offset, tables.elements[element].stride
        forecast.credit = -1 if offset == ABSENT else min(forecast.credit, 2 * ROWS) - ROWS // 2
        if forecast.credit < 0:
            return False
        forecast.chunk, forecast.first_row, forecast.radius, forecast.widest = slot.chunk, slot.row, forecast.widest, 0
        rows = min(ROWS, chunk.count - slot.row)
        _prepare(index, search.forecast, chunk.address + offset + stride * slot.row, stride, rows)
    forecast.next = slot.row - forecast.first_row
    return True


@inlined
def limit_within(address: int, radius: float) -> float:
    """The largest square that is within both this radius and the forecast's."""
    forecast = record_at(Forecast, address)
    return largest_square(radius) if seldom(radius < forecast.radius) else forecast.limit


@inlined
def _is_next(address: int, search: Search) -> bool:
    forecast = record_at(Forecast, address)
    expected, x, y = expected_at(address, forecast.next), as_f32(search.given_x), as_f32(search.given_y)
    is_there = (expected.x == x) & (expected.y == y) & (expected.z == as_f32(search.given_z))
    return is_there & (forecast.next < forecast.count)


@inlined
def foreseen_windows(index: SpaceIndex, search: Search, radius: float) -> tuple[int, int]:
    """The range of windows that hold everything within the forecast's radius, or an empty one."""
    if not (search.forecast and index.slicing_count):
        return 0, 0
    address, forecast = search.forecast, record_at(Forecast, search.forecast)
    if search.resume or forecast.credit < 0 or not 0 <= radius < VAST:
        return 0, 0
    forecast.widest = max(forecast.widest, radius)
    if not (_is_next(address, search) or (_find_row(index, search) and _is_next(address, search))):
        return 0, 0
    expected = expected_at(address, forecast.next)
    forecast.next += 1
    search.x, search.y, search.z, search.wraps = expected.x, expected.y, expected.z, False
    return expected.first * 1, expected.end * 1
