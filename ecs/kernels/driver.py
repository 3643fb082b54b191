"""The one compiled loop that runs every processor: over chunks, and within a chunk over a stage's calls."""

import numpy as np
from numba import prange
from numpy.typing import NDArray

from ecs.commands.stream import Buffer
from ecs.elements.addresses import address_of, record_at
from ecs.elements.column import Column
from ecs.elements.fields import i64
from ecs.elements.schema import Array
from ecs.elements.state import State, Struct
from ecs.jit.codes import guarded_call, reraise
from ecs.jit.kernel import entry, helper, inlined, kernel
from ecs.jit.primitives import (
    fill_bytes,
    load_i64,
    load_u8,
    mix,
    nanoseconds,
    prefetch,
    prefetch_for_later,
    store_i64,
    store_u8,
    take_ticket,
)
from ecs.storage.rows import handles_address, place_of
from ecs.storage.scans import Selection, Term, fill_mask
from ecs.storage.tables import ABSENT, HANDLE_BYTES, Chunk, Tables

BUFFER_BYTES = Buffer._schema_.dtype.itemsize
TICKETS_PER_LANE = 16  # Enough to even out the load; few enough that neighbouring chunks stay on one thread.


class Frame(Struct):
    """What a chunk function is called with. One address for each of its parameters follows."""

    rows: i64
    start: i64
    stop: i64  # The rows that a per-entity function is to run on in this call.
    handles: i64
    matches: i64  # The address of one bool a row: whether it is in the query.
    chosen: i64  # Likewise: whether to run on it. Signals and observers choose fewer than match.
    first_row: i64
    matching_rows: i64
    query_rows: i64
    key: i64  # Of the random streams.
    commands: i64
    current_row: i64  # Kept up to date only in a debug world.
    is_open: i64
    nanoseconds: i64


FRAME_BYTES = Frame._schema_.dtype.itemsize


class Argument(Struct):
    element: i64 = ABSENT  # If there is one, its address in the chunk is passed, or zero where it is absent.
    address: i64
    step: i64  # Added to `address` for each task.
    written: i64 = ABSENT  # The element to stamp afterwards.


class Call(Struct):
    """One processor of a stage. Each pair of `first_` and `_count` is a range of one of the stage's arrays."""

    code: i64
    name_key: i64
    every: i64 = 1
    seen: i64  # The version of its last run.
    is_masked: i64
    buffer_set: i64 = ABSENT  # Its position among the calls that record commands.
    first_argument: i64
    argument_count: i64
    filter_count: i64  # The last of its arguments are its chunk filter's.
    first_term: i64
    term_count: i64
    first_watched: i64
    watched_count: i64


class Lane(Struct):
    """One thread's first failure, in (call, task) order."""

    failure: i64
    call: i64
    task: i64
    entity: i64


class Stage(State):
    """Calls that run one after another on each chunk."""

    calls: Column[Call]
    arguments: Column[Argument]
    terms: Column[Term]
    watched: NDArray[np.int64]
    columns: NDArray[np.int64]  # The elements to prefetch.
    applies: NDArray[np.uint8]  # By archetype, then call.
    pick_starts: NDArray[np.int64]  # By task, a range of `picks`. Empty unless only some rows are chosen.
    picks: NDArray[np.int64]
    task_of_chunk: NDArray[np.int32]  # Scratch for picking, and all zero between uses.
    lanes: Column[Lane]
    scratch: NDArray[np.uint8]  # For each lane and call: a frame, its addresses, and two masks.
    frame_bytes: i64
    strip_rows: i64  # Unless zero, all calls run on this many rows at a time, which then stay in the first-level cache.
    first_bytes: i64  # Of each column of the next chunk, to prefetch.
    mask_offset: i64
    mask_bytes: i64
    query_rows: i64
    seed: i64
    # From here to `is_timed`, all is set for each run.
    step: i64
    round: i64  # Of a listener, which runs again for each further signal to one entity.
    first_version: i64
    buffers: i64
    lane_count: i64
    is_timed: i64
    gap: Array[i64, 8]  # Keeps the ticket, which every thread writes, off the cache line of all they read.
    ticket: i64


TICKET_OFFSET = Stage._schema_.fields["ticket"].offset


@inlined
def random_key(stage: Stage, name_key: int) -> int:
    return mix(mix(mix(stage.seed, stage.step), stage.round), name_key)


@inlined
def _has_changed(tables: Tables, stage: Stage, call: Call, chunk: Chunk) -> bool:
    changed = chunk.stamp > call.seen
    for i in range(call.first_watched, call.first_watched + call.watched_count):
        place = place_of(tables, chunk.archetype, stage.watched[i])
        if place.offset != ABSENT or tables.elements[stage.watched[i]].is_sparse:
            changed |= load_i64(chunk.address + place.version) > call.seen
    return changed


@helper
def _choose_rows(tables: Tables, stage: Stage, call: Call, chunk: Chunk, task: int, frame: Frame) -> int:
    frame.matches = frame.chosen = address_of(frame) + stage.mask_offset
    count = fill_mask(tables, stage.terms[call.first_term : call.first_term + call.term_count], chunk, frame.matches)
    if len(stage.pick_starts):
        frame.chosen, count = frame.matches + stage.mask_bytes, 0
        fill_bytes(frame.chosen, 0, chunk.count)
        for i in range(stage.pick_starts[task], stage.pick_starts[task + 1]):
            match = load_u8(frame.matches + stage.picks[i])
            store_u8(frame.chosen + stage.picks[i], match)
            count += match
    return count


@inlined
def _open(tables: Tables, stage: Stage, selection: Selection, number: int, task: int, frame: Frame) -> bool:
    """Fill in the frame for one call on one chunk, or give False if it does not run there."""
    call, listed = stage.calls[number], selection.tasks[task]
    chunk = tables.chunks[listed.chunk]
    if not stage.applies[chunk.archetype * len(stage.calls) + number] or (call.every > 1 and stage.step % call.every):
        return False
    if call.watched_count and not _has_changed(tables, stage, call, chunk):
        return False
    if call.is_masked and not _choose_rows(tables, stage, call, chunk, task, frame):
        return False
    frame.rows, frame.handles, frame.current_row = chunk.count, handles_address(tables, chunk), ABSENT
    frame.start, frame.stop = 0, chunk.count
    frame.first_row, frame.matching_rows, frame.query_rows = listed.first_row, listed.rows, stage.query_rows
    frame.key = random_key(stage, call.name_key)
    if call.buffer_set != ABSENT:
        frame.commands = stage.buffers + BUFFER_BYTES * (call.buffer_set * selection.task_count + task)
        first_handle = load_i64(frame.handles) if chunk.count else 0
        record_at(Buffer, frame.commands).nonce = mix(frame.key, first_handle) & 0xFFFFFFFF
    for i in range(call.argument_count):
        argument = stage.arguments[call.first_argument + i]
        address = argument.address + task * argument.step
        if argument.element != ABSENT:
            place = place_of(tables, chunk.archetype, argument.element)
            address = 0 if place.offset == ABSENT else place.shared if place.shared else chunk.address + place.offset
        store_i64(address_of(frame) + FRAME_BYTES + 8 * i, address)
    return True


@inlined
def _stamp(tables: Tables, stage: Stage, number: int, chunk: Chunk, passed_filter: bool) -> None:
    call = stage.calls[number]
    end = call.first_argument + call.argument_count
    for i in range(call.first_argument if passed_filter else end - call.filter_count, end):
        element = stage.arguments[i].written
        if element != ABSENT:
            place = place_of(tables, chunk.archetype, element)
            if place.offset != ABSENT or tables.elements[element].is_sparse:
                store_i64(chunk.address + place.version, stage.first_version + number)


@inlined
def _frame_of(stage: Stage, lane: int, number: int) -> Frame:
    return record_at(Frame, address_of(stage.scratch) + (lane * len(stage.calls) + number) * stage.frame_bytes)


@inlined
def _invoke(stage: Stage, number: int, task: int, lane: Lane, frame: Frame) -> bool:
    """Run a call on the frame's rows. Gives False if its chunk filter refused."""
    if lane.failure and number >= lane.call:  # A lane's tasks and rows only rise, so this could not come first.
        return False
    started = nanoseconds() if stage.is_timed else 0
    passed_filter, failure = guarded_call(stage.calls[number].code, frame)
    if stage.is_timed:
        frame.nanoseconds += nanoseconds() - started
    if failure:
        lane.failure, lane.call, lane.task = failure, number, task
        lane.entity = 0 if frame.current_row == ABSENT else load_i64(frame.handles + HANDLE_BYTES * frame.current_row)
    return passed_filter != 0 or failure != 0


@helper
def _prefetch_rows(tables: Tables, stage: Stage, chunk: Chunk, start: int, stop: int) -> None:
    for element in stage.columns:
        offset, size = place_of(tables, chunk.archetype, element).offset, tables.elements[element].stride
        address = chunk.address + offset + start * size
        while offset != ABSENT and address < chunk.address + offset + min(stop, chunk.count) * size:
            prefetch(address)
            address += 64


@inlined
def _prefetch_start(tables: Tables, stage: Stage, chunk: Chunk) -> None:
    """The hardware takes some misses to notice each new column."""
    prefetch(chunk.address)
    for element in stage.columns:
        offset, size = place_of(tables, chunk.archetype, element).offset, tables.elements[element].stride
        for line in range(0, 0 if offset == ABSENT else min(chunk.count * size, stage.first_bytes), 64):
            prefetch_for_later(chunk.address + offset + line)


@inlined
def _run_task(tables: Tables, stage: Stage, selection: Selection, task: int, lane: int) -> None:
    chunk, calls, strip = tables.chunks[selection.tasks[task].chunk], len(stage.calls), stage.strip_rows
    for number in range(calls):
        frame = _frame_of(stage, lane, number)
        frame.is_open = _open(tables, stage, selection, number, task, frame)
        if frame.is_open:
            _stamp(tables, stage, number, chunk, strip != 0 or _invoke(stage, number, task, stage.lanes[lane], frame))
    start, share = 0, strip // calls + 1
    while strip and start < chunk.count:
        for number in range(calls):
            frame = _frame_of(stage, lane, number)
            if frame.is_open:
                # Each call fetches a share of the next strip, so that memory is never idle while the others compute.
                _prefetch_rows(
                    tables, stage, chunk, start + strip + number * share, start + strip + (number + 1) * share
                )
                frame.start, frame.stop = start, min(start + strip, chunk.count)
                _invoke(stage, number, task, stage.lanes[lane], frame)
        start += strip


@kernel(error_model="numpy", nogil=True)
def run_lane(tables: Tables, stage: Stage, selection: Selection, number: int) -> int:
    """Run one thread's share, and give its failure. Its first tasks are its own, so that every thread works."""
    lane = stage.lanes[number]
    lane.failure = 0
    count = selection.task_count
    batch = max(1, count // (stage.lane_count * TICKETS_PER_LANE))
    first = number * batch
    while first < count:
        for task in range(first, min(first + batch, count)):
            if task + 1 < count and not stage.calls[0].watched_count:
                _prefetch_start(tables, stage, tables.chunks[selection.tasks[task + 1].chunk])
            _run_task(tables, stage, selection, task, number)
        first = batch * (stage.lane_count + take_ticket(address_of(stage) + TICKET_OFFSET, 1))
    return lane.failure


@kernel(error_model="numpy", nogil=True, parallel=True)
def run_lanes(code: int, tables: Tables, stage: Stage, selection: Selection) -> None:
    """`code` is the address of `run_lane`, which is thus compiled only once."""
    for number in prange(stage.lane_count):
        guarded_call(code, tables, stage, selection, np.int64(number))


@entry
def raise_failure(failure: int) -> None:
    reraise(failure)


@entry
def open_task(tables: Tables, stage: Stage, selection: Selection, task: int) -> bool:
    """For a Python processor, which is alone in its stage."""
    return _open(tables, stage, selection, 0, task, _frame_of(stage, 0, 0))


@entry
def stamp_chunk(tables: Tables, stage: Stage, chunk: int, passed_filter: bool) -> None:
    _stamp(tables, stage, 0, tables.chunks[chunk], passed_filter)
