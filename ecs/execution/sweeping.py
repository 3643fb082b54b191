"""The one compiled loop that runs every processor: over chunks, and within a chunk over a stage's calls."""

from ecs.commands.stream import CommandBuffer
from ecs.elements.addresses import address_of, record_at
from ecs.execution.stages import FRAME_BYTES, Call, CallFrame, StageTables, ThreadLane
from ecs.jit.codes import guarded_call, reraise
from ecs.jit.instructions.primitives import (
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
from ecs.jit.kernel import entry, helper, inlined
from ecs.storage.rows import handles_address, place_of
from ecs.storage.scans import Selection, fill_mask
from ecs.storage.tables import ABSENT, ChunkEntry, Tables

BUFFER_BYTES = CommandBuffer._schema_.dtype.itemsize
TICKETS_PER_LANE = 16  # Enough to even out the load; few enough that neighbouring chunks stay on one thread.


TICKET_OFFSET = StageTables._schema_.fields["ticket"].offset


@inlined
def random_key(stage: StageTables, name_key: int) -> int:
    return mix(mix(mix(stage.seed, stage.step), stage.round), name_key)


@inlined
def _has_changed(tables: Tables, stage: StageTables, call: Call, chunk: ChunkEntry) -> bool:
    changed = chunk.stamp > call.seen
    for i in range(call.first_watched, call.first_watched + call.watched_count):
        place = place_of(tables, chunk.archetype, stage.watched[i])
        if place.offset != ABSENT or tables.elements[stage.watched[i]].is_sparse:
            changed |= load_i64(chunk.address + place.version) > call.seen
    return changed


@helper
def _choose_rows(tables: Tables, stage: StageTables, call: Call, chunk: ChunkEntry, task: int, frame: CallFrame) -> int:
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
def open_frame(
    tables: Tables, stage: StageTables, selection: Selection, number: int, task: int, frame: CallFrame
) -> bool:
    """Fill in the frame for one call on one chunk, or give False if it does not run there."""
    call, listed = stage.calls[number], selection.tasks[task]
    chunk = tables.chunks[listed.chunk]
    if not stage.applies[chunk.archetype * len(stage.calls) + number] or (call.every > 1 and stage.step % call.every):
        return False
    if call.watched_count and not _has_changed(tables, stage, call, chunk):
        return False
    if call.is_masked and not _choose_rows(tables, stage, call, chunk, task, frame):
        return False
    frame.rows, frame.handles, frame.current_entity = chunk.count, handles_address(tables, chunk), 0
    frame.start, frame.stop, frame.task = 0, chunk.count, 0 if stage.shuffle_code else task
    frame.first_row, frame.matching_rows, frame.query_rows = listed.first_row, listed.rows, stage.listed_rows
    if not call.has_matched and stage.listed_rows:
        call.has_matched = 1
    frame.key = random_key(stage, call.name_key)
    if call.buffer_set != ABSENT:
        frame.commands = stage.buffers + BUFFER_BYTES * (call.buffer_set * selection.task_count + frame.task)
        first_handle = load_i64(frame.handles) if chunk.count else 0
        record_at(CommandBuffer, frame.commands).nonce = mix(frame.key, first_handle) & 0xFFFFFFFF
    for i in range(call.argument_count):
        argument = stage.arguments[call.first_argument + i]
        address = argument.address + frame.task * argument.step
        if argument.element != ABSENT:
            place = place_of(tables, chunk.archetype, argument.element)
            address = 0 if place.offset == ABSENT else place.shared if place.shared else chunk.address + place.offset
        store_i64(address_of(frame) + FRAME_BYTES + 8 * i, address)
    return True


@inlined
def stamp(tables: Tables, stage: StageTables, number: int, chunk: ChunkEntry, passed_filter: bool) -> None:
    call = stage.calls[number]
    end = call.first_argument + call.argument_count
    for i in range(call.first_argument if passed_filter else end - call.filter_count, end):
        element = stage.arguments[i].written
        if element != ABSENT:
            place = place_of(tables, chunk.archetype, element)
            if place.offset != ABSENT or tables.elements[element].is_sparse:
                store_i64(chunk.address + place.version, stage.first_version + number)


@inlined
def _frame_of(stage: StageTables, lane: int, number: int) -> CallFrame:
    return record_at(CallFrame, address_of(stage.scratch) + (lane * len(stage.calls) + number) * stage.frame_bytes)


@inlined
def invoke(stage: StageTables, number: int, task: int, lane: ThreadLane, frame: CallFrame) -> bool:
    """Run a call on the frame's rows. Gives False if its chunk filter refused."""
    if lane.failure and number >= lane.call:  # A lane's tasks and rows only rise, so this could not come first.
        return False
    started = nanoseconds() if stage.is_timed else 0
    passed_filter, failure = guarded_call(stage.calls[number].code, frame)
    if stage.is_timed:
        frame.nanoseconds += nanoseconds() - started
    if failure:
        lane.failure, lane.call, lane.task = failure, number, task
        lane.entity = frame.current_entity
    return passed_filter != 0 or failure != 0


@helper
def _prefetch_rows(tables: Tables, stage: StageTables, chunk: ChunkEntry, start: int, stop: int) -> None:
    for element in stage.columns:
        offset, size = place_of(tables, chunk.archetype, element).offset, tables.elements[element].stride
        address = chunk.address + offset + start * size
        while offset != ABSENT and address < chunk.address + offset + min(stop, chunk.count) * size:
            prefetch(address)
            address += 64


@inlined
def _prefetch_start(tables: Tables, stage: StageTables, chunk: ChunkEntry) -> None:
    """The hardware takes some misses to notice each new column."""
    prefetch(chunk.address)
    for element in stage.columns:
        offset, size = place_of(tables, chunk.archetype, element).offset, tables.elements[element].stride
        for line in range(0, 0 if offset == ABSENT else min(chunk.count * size, stage.first_bytes), 64):
            prefetch_for_later(chunk.address + offset + line)


@inlined
def _run_task(tables: Tables, stage: StageTables, selection: Selection, task: int, lane: int) -> None:
    chunk, calls, strip = tables.chunks[selection.tasks[task].chunk], len(stage.calls), stage.strip_rows
    for number in range(calls):
        frame = _frame_of(stage, lane, number)
        frame.is_open = open_frame(tables, stage, selection, number, task, frame)
        if frame.is_open:
            stamp(tables, stage, number, chunk, strip != 0 or invoke(stage, number, task, stage.lanes[lane], frame))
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
                invoke(stage, number, task, stage.lanes[lane], frame)
        start += strip


@entry
def run_lane(address: int, number: int) -> int:
    """Run one thread's share, and give its failure. Its first tasks are its own, so that every thread works."""
    stage = record_at(StageTables, address)
    tables, selection, lane = record_at(Tables, stage.tables), record_at(Selection, stage.swept), stage.lanes[number]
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


@entry
def raise_failure(failure: int) -> None:
    reraise(failure)


@entry
def open_task(tables: Tables, stage: StageTables, selection: Selection, task: int) -> bool:
    """For a Python processor, which is alone in its stage."""
    return open_frame(tables, stage, selection, 0, task, _frame_of(stage, 0, 0))


@entry
def stamp_chunk(tables: Tables, stage: StageTables, chunk: int, passed_filter: bool) -> None:
    stamp(tables, stage, 0, tables.chunks[chunk], passed_filter)
