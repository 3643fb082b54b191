"""Loading the engine's own kernels ahead of time, for a program that times its steps."""

from typing import Any

from ecs.commands import playback
from ecs.commands.stream import BufferList, empty_buffers
from ecs.execution import executor, sweeping
from ecs.jit import threads
from ecs.jit.codes import load_kernel
from ecs.relations import rewriting
from ecs.schedule.scheduler import Scheduler
from ecs.storage import moves, scans, sorting

# Only their types matter.
STEPS, BUFFERS, REWRITING = executor.Steps(), BufferList(), rewriting.Rewriting()


def load_kernels(scheduler: Scheduler) -> None:
    """Those that the world's processors can come to need, beside those that preparing them has loaded."""
    context, state = scheduler.context, scheduler.committer.flusher.state
    storage, tables, selection = context.storage, context.storage.tables, context.storage.scratch_selection
    wanted: list[tuple[Any, ...]] = [
        (scans.list_tasks, tables, selection, True),
        (moves.plan_merges, tables, storage.moves, 0),
        (scans.transfer, tables, selection, 0, 0, True),
        (executor.run_steps, tables, context.run, STEPS),
    ]
    if threads.usable(context.threads) > 1:
        context.start_threads()
    for runner in scheduler.runners():
        if runner.bindings[0].in_python:
            wanted.append((sweeping.open_task, tables, runner.stage, selection, 0))
            wanted.append((sweeping.stamp_chunk, tables, runner.stage, 0, True))
    if any(each.processor.records_commands for each in scheduler.bindings.values()):
        wanted.append((playback.plan_commands, tables, storage.moves, state, BUFFERS))
        wanted.append((empty_buffers, BUFFERS))
        wanted.append((playback.write_waiting, tables, state))
        wanted.append((moves.apply_moves, tables, storage.moves))
        wanted.append((sorting.permute, tables, selection, 0, 0))
        if context.relations.are_used():
            wanted.append((rewriting.rewrite_commands, tables, REWRITING, state, BUFFERS, BUFFERS))
            wanted.append((rewriting.leaves_links_alone, tables, REWRITING, state, BUFFERS))
            wanted.append((rewriting.restore_links, REWRITING))
    for kernel, *arguments in wanted:
        load_kernel(kernel, *arguments)
