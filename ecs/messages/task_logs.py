"""One growing log for each task of a sweep, so that no two threads append to one."""

import weakref
from contextlib import ExitStack
from typing import Any, NoReturn

from ecs.elements.addresses import address_of, record_at
from ecs.elements.fields import i64
from ecs.elements.state import Struct
from ecs.execution.hooks import DONE, Argument, ArgumentPlan, Run, hook_code
from ecs.jit.instructions.primitives import fill_bytes, free
from ecs.jit.kernel import entry, inlined
from ecs.storage.memory.blocks import BLOCK_BYTES, Block, contents, resize, trim
from ecs.storage.tables import Tables


class Logging(Struct):
    logs: Block  # It holds a `Block` for each task.
    destination: i64  # The address of what they are for.


@entry
def start_logs(tables: Tables, run: Run, argument: Argument) -> int:
    """A hook that gives each task an empty log."""
    logs = record_at(Logging, argument.state).logs
    had, needed = logs.size, run.task_count * BLOCK_BYTES
    if had < needed:
        fill_bytes(resize(logs, needed) + had, 0, needed - had)
    for address in range(logs.address, logs.address + had, BLOCK_BYTES):
        log = record_at(Block, address)
        trim(log, log.size)
        log.size = 0
    return DONE


@inlined
def log_of(logs: Block, task: int) -> Block:
    return record_at(Block, logs.address + task * BLOCK_BYTES)


@inlined
def logged_bytes(logs: Block) -> int:
    size = 0
    for task in range(logs.size // BLOCK_BYTES):
        size += log_of(logs, task).size
    return size


class TaskLogs:
    """Owns the logs of one parameter."""

    def __init__(self) -> None:
        self._state = Logging()
        self.logs = self._state.logs
        weakref.finalize(self, _free, self.logs)

    def argument(self, destination: int, after: Any) -> ArgumentPlan:
        self._state.destination, address = destination, address_of(self._state)
        return ArgumentPlan(address=address, state=address, before=hook_code(start_logs), after=hook_code(after))

    def lend(self, task: int, until: ExitStack) -> Block:
        """A log for a Python processor, which may keep it for longer than its memory lasts."""
        log = log_of(self.logs, task)
        until.callback(setattr, log, "_data", _Expired())
        return log

    @property
    def nbytes(self) -> int:
        return self.logs.capacity + int(contents(self.logs, Block._schema_.dtype)["capacity"].sum())


class _Expired:
    def __getitem__(self, name: str) -> NoReturn:
        raise RuntimeError("a Send or a Deposit can be used only while its processor runs")


def _free(logs: Block) -> None:
    for address in [*contents(logs, Block._schema_.dtype)["address"].tolist(), logs.address]:
        free(address)
