"""One growing log for each task of a sweep, so that no two threads append to one."""

import weakref

from ecs.elements.addresses import record_at
from ecs.jit.kernel import helper, inlined
from ecs.jit.primitives import fill_bytes, free
from ecs.storage.blocks import BLOCK_BYTES, Block, contents, resize, trim


@helper
def clear_logs(logs: Block, task_count: int) -> None:
    """`logs` holds a `Block` for each task. Afterwards it has enough, and all are empty."""
    had, needed = logs.size, task_count * BLOCK_BYTES
    if had < needed:
        fill_bytes(resize(logs, needed) + had, 0, needed - had)
    for address in range(logs.address, logs.address + had, BLOCK_BYTES):
        log = record_at(Block, address)
        trim(log, log.size)
        log.size = 0


@inlined
def log_of(logs: Block, task: int) -> Block:
    return record_at(Block, logs.address + task * BLOCK_BYTES)


@inlined
def logged_bytes(logs: Block) -> int:
    size = 0
    for task in range(logs.size // BLOCK_BYTES):
        size += log_of(logs, task).size
    return size


def free_with(owner: object, logs: Block) -> None:
    weakref.finalize(owner, _free, logs)


def _free(logs: Block) -> None:
    for address in [*contents(logs, Block._schema_.dtype)["address"].tolist(), logs.address]:
        free(address)


def bytes_held(logs: Block) -> int:
    return logs.capacity + int(contents(logs, Block._schema_.dtype)["capacity"].sum())
