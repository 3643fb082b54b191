"""Running one stage after another with no Python between them, which is most of a small world's step.

A stage's first run is Python's, which then hands it over as a `Leg`. The relay stops at any leg that needs Python
again, having changed nothing that a program can see.
"""

import numpy as np
from numpy.typing import NDArray

from ecs.commands.stream import Buffer
from ecs.elements.addresses import column_at, record_at
from ecs.elements.column import Column
from ecs.elements.fields import f64, i64
from ecs.elements.state import State, Struct
from ecs.jit.codes import guarded_call
from ecs.jit.kernel import inlined, kernel
from ecs.jit.primitives import nanoseconds
from ecs.kernels.driver import BUFFER_BYTES, Stage
from ecs.kernels.lookup import Index
from ecs.kernels.parameters import Time
from ecs.storage.scans import NO_ROOM, Selection
from ecs.storage.tables import Tables

# Waking a thread costs tens of microseconds. Fewer chunks than this go to threads only once they prove slow.
MANY_CHUNKS, SLOW_NANOSECONDS = 16, 100_000
# Fused calls are timed on a stage's first runs and then now and again. 17 shares no factor with a usual `every`.
FIRST_TIMED_RUNS, TIMED_EVERY = 8, 17
# Ctrl-C waits for Python.
LONGEST_NANOSECONDS = 5_000_000
NOT_HANDED_OVER = -1


class Copy(Struct):
    """Where a `Gather` goes, and the numbers of rows for which that array will do."""

    element: i64
    address: i64
    fewest_rows: i64
    most_rows: i64


class Leg(State):
    archetype_count: i64 = NOT_HANDED_OVER  # The leg holds while the world has this many.
    revision: i64  # Of storage, when its chunks were listed.
    runs: i64
    work: i64  # The nanoseconds that one thread would take.
    nanoseconds: i64
    stage: i64  # This and the next two are addresses.
    swept: i64
    listed: i64  # The selection to list and gather from. Zero for a once-a-step function with no query.
    needs_rows: i64
    may_spread: i64
    recorders: i64
    copies: Column[Copy]
    indexes: NDArray[np.int64]  # The address of each `Index`.


class Relay(State):
    """One phase. The words down to `has_threads` are set for each call."""

    position: i64
    buffer_count: i64
    spare_steps: i64  # Whole steps that it may complete, so long as none records a command.
    buffer_capacity: i64
    buffers: i64
    revision: i64
    has_threads: i64
    dt: f64
    time: i64  # This and all that follow are addresses.
    list_code: i64
    transfer_code: i64
    lane_code: i64
    catch_up_code: i64
    legs: NDArray[np.int64]


@inlined
def wants_threads(tasks: int, work: int) -> bool:
    return tasks >= MANY_CHUNKS or (tasks > 1 and work >= SLOW_NANOSECONDS)


@inlined
def is_timed(calls: int, runs: int) -> bool:
    return calls > 1 and (runs < FIRST_TIMED_RUNS or runs % TIMED_EVERY == 0)


@inlined
def _is_due(stage: Stage, step: int) -> bool:
    due = False
    for call in stage.calls:
        due |= call.every == 1 or step % call.every == 0
    return due


@inlined
def _is_ready(tables: Tables, relay: Relay, leg: Leg, stage: Stage) -> bool:
    """List its chunks again if need be, and tell whether all that Python made for it still fits."""
    if leg.archetype_count != tables.archetype_count:
        return False
    if leg.revision != relay.revision:
        if leg.listed:
            rows, _ = guarded_call(relay.list_code, tables, record_at(Selection, leg.listed), leg.needs_rows != 0)
            if rows == NO_ROOM:
                return False
            stage.query_rows = rows if leg.needs_rows else 0
        leg.revision = relay.revision
    tasks = record_at(Selection, leg.swept).task_count
    fits = relay.buffer_count + tasks * leg.recorders <= relay.buffer_capacity
    for index in leg.indexes:
        fits &= guarded_call(relay.catch_up_code, tables, record_at(Index, index), relay.revision)[0] == 0
    for copy in leg.copies:
        fits &= copy.fewest_rows <= stage.query_rows <= copy.most_rows
    return fits and not (relay.has_threads and leg.may_spread and wants_threads(tasks, leg.work))


@inlined
def _run_leg(tables: Tables, relay: Relay, leg: Leg, stage: Stage, step: int) -> int:
    """Gives its failure."""
    selection = record_at(Selection, leg.swept)
    stage.first_version = tables.version + 1
    tables.version += len(stage.calls)
    if not selection.task_count:
        return 0
    for copy in leg.copies:
        guarded_call(relay.transfer_code, tables, record_at(Selection, leg.listed), copy.element, copy.address, False)
    stage.step, stage.round, stage.lane_count, stage.ticket = step, 0, 1, 0
    stage.buffers = relay.buffers + BUFFER_BYTES * relay.buffer_count
    stage.is_timed = is_timed(len(stage.calls), leg.runs)
    relay.buffer_count += selection.task_count * leg.recorders
    leg.runs += 1
    started = nanoseconds()
    failure, _ = guarded_call(relay.lane_code, tables, stage, selection, np.int64(0))
    leg.work = nanoseconds() - started
    return failure


@kernel(error_model="numpy", nogil=True)
def run_relay(tables: Tables, relay: Relay) -> bool:
    """Run from `position`, and leave it at the first leg that was not completed. Gives whether that one failed."""
    time, started = record_at(Time, relay.time), nanoseconds()
    before = started
    while True:
        while relay.position < len(relay.legs):
            leg = record_at(Leg, relay.legs[relay.position])
            stage = record_at(Stage, leg.stage)
            if _is_due(stage, time.step):
                if not _is_ready(tables, relay, leg, stage):
                    return False
                if _run_leg(tables, relay, leg, stage, time.step):
                    return True
                now = nanoseconds()
                leg.nanoseconds += now - before
                before = now
            relay.position += 1
        recorded = 0
        for buffer in column_at(Buffer, relay.buffers, relay.buffer_count):
            recorded += buffer.size
        if recorded or not relay.spare_steps or nanoseconds() - started > LONGEST_NANOSECONDS:
            return False
        time.elapsed += relay.dt
        time.step += 1
        relay.spare_steps -= 1
        relay.position = relay.buffer_count = 0
