"""Composing transforms down a hierarchy."""

from ecs.elements.addresses import column_at, record_at
from ecs.jit.kernel import entry
from ecs.jit.primitives import copy_bytes, load_i32, load_i64, prefetch
from ecs.jit.transforms import compose_transforms
from ecs.relations.levels import RUN_BYTES, TRANSFORM_BYTES, Levels, Run

PARENTS_AHEAD = 32
RUNS_AHEAD = 8
BYTES_AHEAD = 1024


@entry
def compose_task(levels_address: int, task_in_level: int) -> int:
    levels = record_at(Levels, levels_address)
    task = levels.first_task + task_in_level
    runs = column_at(Run, levels.runs.address, levels.runs.size // RUN_BYTES)
    starts, parents, last = levels.task_starts.address, levels.parents.address, levels.parents.size // 8 - 1
    for number in range(load_i32(starts + 4 * task), load_i32(starts + 4 * task + 4)):
        run, ahead = runs[number], runs[min(number + RUNS_AHEAD, len(runs) - 1)]
        prefetch(ahead.local)
        prefetch(ahead.world)
        local, world = run.local, run.world
        for i in range(run.first, run.first + run.count):
            later = load_i64(parents + 8 * min(i + PARENTS_AHEAD, last))
            prefetch(later)
            prefetch(later + TRANSFORM_BYTES - 1)
            prefetch(local + BYTES_AHEAD)
            prefetch(world + BYTES_AHEAD)
            parent = load_i64(parents + 8 * i)
            if parent:
                compose_transforms(world, parent, local)
            else:
                copy_bytes(world, local, TRANSFORM_BYTES)
            local, world = local + TRANSFORM_BYTES, world + TRANSFORM_BYTES
    return 0
