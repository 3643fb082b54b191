"""Running steps: the executor does, and this meets its requests."""

import math
import struct
from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from ecs.commands import playback
from ecs.commands.playback import Playback
from ecs.commands.stream import BufferList, CommandLog
from ecs.elements.addresses import address_of, word_number, words_view
from ecs.execution import executor
from ecs.execution.context import Context
from ecs.execution.executor import BEGIN_PHASE, END_PHASE, END_STEP, HOOK, STAGE, TICK, Steps
from ecs.execution.flushing import FlushKernels
from ecs.execution.hooks import NEEDS_THREADS, Argument, ArgumentPlan, Run, StepHook
from ecs.execution.stages import StageTables
from ecs.jit.codes import code_address
from ecs.jit.interrupts import HeldInterrupt
from ecs.relations.rewriting import Rewriting, leaves_links_alone
from ecs.schedule.committer import WHILE_RUNNING, Committer
from ecs.schedule.signals import Signals
from ecs.schedule.stage import StageRunner
from ecs.storage.moves import MoveList, apply_moves
from ecs.storage.tables import Tables

ENTRY_FIELDS = struct.Struct("4q2d")
POSITION_WORD, PHASE_COUNT_WORD = word_number(Steps, "position"), word_number(Steps, "phase_count")
FLUSH_TIME_WORD = word_number(Steps, "flush_nanoseconds")
FLUSH_WORD = word_number(Steps, "flush")
PLAN_CODE_WORD, REWRITING_WORD = (FLUSH_WORD + word_number(FlushKernels, name) for name in ("plan_code", "rewriting"))
CLOCK = struct.Struct("=fdq")  # The fields of `Time`.
SKIPPED_AT_ONCE = 2**16
MERGE_BUDGET = 4096  # Rows a step: about 50 microseconds of copying.


class StepRunner:
    def __init__(self, context: Context, committer: Committer, signals: Signals) -> None:
        self._context, self._storage, self._committer, self._signals = context, context.storage, committer, signals
        self._steps = Steps(time=context.resources.time._address)
        self._words = words_view(self._steps)
        self._clock = context.resources.time._data.reshape(1).view(np.uint8).data
        self.listeners: dict[str, list[int]] = {}
        self.upkeep = {"commands": 0.0, "merging chunks": 0.0}
        self.steps_profiled = 0
        self._planned: object = None
        self._has_flushed = False
        self._inboxes_before: tuple[int, dict[str, list[np.ndarray]]] = 0, {}  # Of the phase with that count.

    def plan(self, phases: Sequence[Sequence[StageRunner]], hooks: Sequence[StepHook]) -> None:
        if (phases, hooks) == self._planned:
            return
        self._hook_arguments = np.array(
            [tuple(ArgumentPlan(state=hook.state, before=hook.code)) for hook in hooks], Argument._schema_.dtype
        )

        def hooked(at_start: bool) -> Iterable[tuple[int, int, Any]]:
            first, size = address_of(self._hook_arguments), self._hook_arguments.itemsize
            return ((HOOK, first + i * size, hook) for i, hook in enumerate(hooks) if hook.at_start == at_start)

        program = [*hooked(at_start=True)]
        for runners in phases or [()]:  # With no processor, signals that are due are still used up.
            program += [(BEGIN_PHASE, 0, None), *((STAGE, each.stage._address, each) for each in runners)]
            program += [(END_PHASE, 0, None)]
        program += [(TICK, 0, None), *hooked(at_start=False), (END_STEP, 0, None)]
        instructions, operands, self._owners = zip(*program, strict=True)
        self._steps.instructions, self._steps.operands = np.array(instructions), np.array(operands)
        self._steps.stage_code = code_address(executor.run_stage, Tables, Run, StageTables)
        self._watching = [runner for runners in phases for runner in runners if runner.watching]
        self._planned = phases, hooks

    def run(self, dt: float, steps: int, interrupt: HeldInterrupt) -> None:
        last_dt, _, first = CLOCK.unpack_from(self._clock)
        committer, step, self._newest_kept = self._committer, first, math.inf
        committer.stop, self._words[POSITION_WORD] = False, 0
        for runner in self._watching:
            runner.recall_versions()
        log = committer.take_log()
        try:
            while step < first + steps and not committer.stop:
                self._run_to_the_end_of_a_step(log, dt, first + steps, interrupt)
                step = CLOCK.unpack_from(self._clock)[2]
                if self._storage.may_merge:
                    self._merge_chunks()
                if interrupt.is_pending:
                    interrupt.deliver()
        finally:
            if self._has_flushed:
                self._finish_flushing(log)
            committer.give_back([log])
            for runner in self._watching:
                runner.keep_versions(self._newest_kept)
            _, elapsed, step = CLOCK.unpack_from(self._clock)
            if step == first:  # The executor has written the `dt` of a step that did not happen.
                CLOCK.pack_into(self._clock, 0, last_dt, elapsed, step)
            self.steps_profiled += step - first
            self._context.rest_threads()

    def skip(self, dt: float, steps: int) -> None:
        last_dt, elapsed, step = CLOCK.unpack_from(self._clock)
        for done in range(0, steps, SKIPPED_AT_ONCE):  # One addition a step, so that it rounds as stepping does.
            elapsed = np.cumsum(np.append(elapsed, np.full(min(steps - done, SKIPPED_AT_ONCE), dt)))[-1]
        CLOCK.pack_into(self._clock, 0, dt if steps else last_dt, elapsed, step + steps)

    def _run_to_the_end_of_a_step(self, log: CommandLog, dt: float, last_step: int, interrupt: HeldInterrupt) -> None:
        while self._run_to_a_flush(log, dt, last_step, interrupt):
            flushes, started = self._committer.flushes, perf_counter()
            try:
                self._committer.commit(log.sealed(), log.size(), log.objects)
            except BaseException:
                if flushes == self._committer.flushes:
                    self._forget_the_phase()
                raise
            log.clear()
            self._has_flushed = True
            self.upkeep["commands"] += perf_counter() - started

    def _link_flush(self) -> None:
        """Python may have met a relation or made slots since the executor last ran, and the links must cover both."""
        rewriting = self._committer.relations.rewriting_address
        if self._words[PLAN_CODE_WORD] and self._words[REWRITING_WORD] == rewriting:
            return
        self._steps.flush = FlushKernels(
            plan_code=code_address(playback.plan_commands, Tables, MoveList, Playback, BufferList),
            move_code=code_address(apply_moves, Tables, MoveList),
            write_code=code_address(playback.write_waiting, Tables, Playback),
            links_code=code_address(leaves_links_alone, Tables, Rewriting, Playback, BufferList) if rewriting else 0,
            playback=self._committer.flusher.state._address,
            moves=self._storage.moves._address,
            rewriting=rewriting,
        )

    def _run_to_a_flush(self, log: CommandLog, dt: float, last_step: int, interrupt: HeldInterrupt) -> bool:
        """Gives False if it came to the end of a step first."""
        storage, signals, words, committer = self._storage, self._signals, self._words, self._committer
        storage.locks.append(WHILE_RUNNING)
        try:
            while True:
                must_pause = committer.stop or interrupt.is_pending
                if self._has_flushed:  # Not before, so that a world which records nothing compiles none of it.
                    self._link_flush()
                # A second Ctrl-C may get through at once, and must not find a flush half done.
                may_flush = self._has_flushed and not interrupt.is_pending and committer.is_plain()
                buffers, due = log.list._address if may_flush else 0, signals.first_due()
                ENTRY_FIELDS.pack_into(words, 0, last_step, bool(signals.inboxes), must_pause, buffers, dt, due)
                request = self._context.execute(executor.run_steps, self._steps, log)
                if not request or request == executor.FLUSH:
                    return bool(request)
                self._serve(request, self._owners[words[POSITION_WORD]], log)
        except BaseException:
            position = words[POSITION_WORD]
            if isinstance(owner := self._owners[position], StageRunner):
                owner.abandon()
            if isinstance(owner, StageRunner) or log.size():
                self._forget_the_phase()
            raise
        finally:
            storage.locks.remove(WHILE_RUNNING)

    def _serve(self, request: int, owner: Any, log: CommandLog) -> None:
        if request == executor.DELIVER_SIGNALS:
            self._signals.deliver(self._context.resources.time.elapsed, self.listeners)
        elif request == executor.SIGNALLED:
            if self._inboxes_before[0] != self._words[PHASE_COUNT_WORD]:
                self._inboxes_before = self._words[PHASE_COUNT_WORD], self._signals.inboxes.copy()
            for number, entities in enumerate(self._signals.rounds(owner.processor.name)):
                owner.run(log, CLOCK.unpack_from(self._clock)[2], number, entities=entities)
            self._words[POSITION_WORD] += 1
        elif isinstance(owner, StageRunner):
            owner.serve(request, log)
        elif request == NEEDS_THREADS:
            self._context.start_threads()
        else:
            owner.serve()

    def _forget_the_phase(self) -> None:
        """Its commands are lost, so the changes and signals that caused them must be seen again."""
        self._newest_kept = self._steps.phase_version
        if self._inboxes_before[0] == self._words[PHASE_COUNT_WORD]:
            self._signals.inboxes = self._inboxes_before[1]

    def _finish_flushing(self, log: CommandLog) -> None:
        self.upkeep["commands"] += 1e-9 * self._words[FLUSH_TIME_WORD]
        self._words[FLUSH_TIME_WORD] = 0
        if self._committer.flusher.is_under_way:  # A signal's handler raised just as the executor handed one over.
            self._committer.commit(log.sealed(), log.size(), log.objects)

    def _merge_chunks(self) -> None:
        started = perf_counter()
        with HeldInterrupt():
            self._storage.merge_chunks(MERGE_BUDGET)
        self.upkeep["merging chunks"] += perf_counter() - started
