"""Committing changes, with all that reacts to them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ecs.commands.flush import Flusher, Outcome
from ecs.commands.stream import BufferList, Recording
from ecs.jit.interrupts import HeldInterrupt
from ecs.schedule.binding import Context
from ecs.schedule.signals import Signals, due_time
from ecs.schedule.stage import StageRunner

SPARE_REACTIONS = 1000
WHILE_RUNNING = "while processors run; take a `commands: Commands` parameter and record the change there"


class Committer:
    def __init__(self, context: Context, signals: Signals, strict: bool) -> None:
        self._context, self._storage, self._signals = context, context.storage, signals
        self.flusher = Flusher(context.storage, strict)
        self.observers: list[StageRunner] = []
        self.recordings: list[Recording] = []  # Those not in use.
        self.dropped = self.flushes = 0
        self.stop = False

    def take_recording(self) -> Recording:
        return self.recordings.pop() if self.recordings else Recording()

    def commit(self, buffers: BufferList, size: int, objects: list[np.ndarray], direct: bool = False) -> None:
        """Play commands back between the observers of what they remove and of what they add."""
        if self.observers:
            self.react(partial(self._play, buffers, size, objects, direct))
        else:
            self._conclude(self._play(buffers, size, objects, direct, None).error)

    def _play(
        self, buffers: BufferList, size: int, objects: list[np.ndarray], direct: bool, reactions: Recording | None
    ) -> Outcome:
        losses = self.flusher.losses(buffers, size)
        if reactions is not None:
            self._observe("removed", losses, reactions)
        with HeldInterrupt():
            outcome = self.flusher.play(buffers, size, losses, objects, direct)
            self.flushes += 1
            self.stop |= outcome.stop
            self.dropped += outcome.dropped
            if outcome.signalled is not None and outcome.signals is not None:
                due = due_time(self._context.resources.time.elapsed, outcome.signals["delay"])
                self._signals.post(outcome.signalled, outcome.signals["name"], due)
        return outcome

    def react(self, change: Callable[[Recording], Outcome]) -> None:
        """Make a change, run the observers of what it added, and commit what observers record until none does."""
        error, recordings = None, [self.take_recording()]
        try:
            # A chain reaction can be as long as the world is large. One that is longer will never end.
            for _ in range(SPARE_REACTIONS + self._storage.tables.entity_count if self.observers else 1):
                outcome = change(reactions := recordings[-1])
                error = error or outcome.error
                self._observe("added", outcome.added, reactions)
                if not (size := reactions.size()):
                    break
                change = partial(self._play, reactions.sealed(), size, reactions.objects, False)
                self.give_back(recordings[:-1])
                recordings = [reactions, self.take_recording()]
            else:
                names = ", ".join(runner.processor.name for runner in self.observers)
                raise RecursionError(f"observers ({names}) keep setting each other off")
        finally:
            self.give_back(recordings)
        self._conclude(error)

    def _conclude(self, error: Exception | None) -> None:
        storage = self._storage
        if not storage.archetypes.until_freeing and not storage.locks and not storage.readers:
            with HeldInterrupt():
                if storage.archetypes.free_empty():
                    self.flusher.forget_archetypes()
                    storage.revision += 1
        storage.archetypes.warn_of_empty_chunks()
        if error:
            raise error

    def give_back(self, recordings: list[Recording]) -> None:
        for recording in recordings:
            recording.clear()
            self.recordings.append(recording)

    def _observe(self, event: str, batches: dict[int, np.ndarray], recording: Recording) -> None:
        for runner in self.observers if batches else ():
            cls = getattr(runner.processor, event)
            if cls and (entities := batches.get(self._storage.elements.number(cls))) is not None:
                self._storage.locks.append(WHILE_RUNNING)
                try:
                    runner.run(recording, self._context.resources.time.step, entities=entities)
                finally:
                    self._storage.locks.remove(WHILE_RUNNING)
