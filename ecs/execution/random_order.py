"""Visiting a processor's matches one at a time, in a fresh uniform permutation."""

from ecs.elements.addresses import address_of, record_at
from ecs.execution.stages import CallFrame, StageTables, Turn
from ecs.execution.sweeping import invoke, open_frame, random_key, stamp
from ecs.jit.instructions.primitives import load_u8, mix
from ecs.jit.kernel import entry
from ecs.storage.scans import Selection
from ecs.storage.tables import Tables

ORDER_STREAM = 1 << 32  # A null handle's word, so no entity draws from the same stream.


@entry
def visit_in_random_order(address: int, unused: int) -> int:
    """List the turns, and take them too unless Python is to. Gives the failure."""
    stage = record_at(StageTables, address)
    tables, selection, call = record_at(Tables, stage.tables), record_at(Selection, stage.swept), stage.calls[0]
    stream, count = mix(random_key(stage, call.name_key), ORDER_STREAM), 0
    for task in range(selection.task_count):
        frame = record_at(CallFrame, address_of(stage.scratch) + task * stage.frame_bytes)
        if not open_frame(tables, stage, selection, 0, task, frame):
            continue
        stamp(tables, stage, 0, tables.chunks[selection.tasks[task].chunk], True)
        dense = frame.first_row
        for row in range(frame.rows):
            if not call.is_masked or load_u8(frame.chosen + row):
                other = (mix(stream, count) & (2**63 - 1)) % (count + 1)  # Fisher and Yates, from the inside out.
                stage.turns[count] = stage.turns[other]
                stage.turns[other] = Turn(address_of(frame), row, dense)
                count += 1
            dense += load_u8(frame.matches + row) if call.is_masked else 1
    stage.turn_count, lane = count, stage.lanes[0]
    lane.failure = 0
    if count and not stage.in_python:
        first = record_at(CallFrame, stage.turns[0].frame)
        first.visits, first.start, first.stop = address_of(stage.turns), 0, count
        invoke(stage, 0, 0, lane, first)
    return lane.failure
