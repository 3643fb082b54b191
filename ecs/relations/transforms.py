"""Composing transforms down a hierarchy.

Within one task an entity may have to wait for its parent, but the tasks of a level are independent. So four are walked
in step, which fills the vector registers and keeps more memory in flight.
"""

from ecs.elements.addresses import local_copy, record_at
from ecs.jit.instructions.primitives import load_i32, load_i64, prefetch
from ecs.jit.instructions.transforms import compose_transforms
from ecs.jit.kernel import entry, inlined
from ecs.relations.levels import (
    PREFETCH_MARGIN,
    RUN_BYTES,
    TASKS_IN_STEP,
    TRANSFORM_BYTES,
    HierarchyLevels,
    LevelRun,
    TreeWalk,
)

BYTES_AHEAD = 512


@inlined
def _begin(levels: HierarchyLevels, walk: TreeWalk, task: int) -> None:
    """Past the end of the level, it has nothing to do."""
    first = load_i32(levels.task_starts.address + 4 * min(task, levels.end_task))
    end = load_i32(levels.task_starts.address + 4 * min(task + 1, levels.end_task))
    walk.next_run, walk.last_run_end = levels.runs.address + first * RUN_BYTES, levels.runs.address + end * RUN_BYTES
    walk.left = 0


@inlined
def _left(levels: HierarchyLevels, walk: TreeWalk) -> int:
    """Go on to the next run if this one is done. Zero at the end of the task."""
    if not walk.left and walk.next_run < walk.last_run_end:
        run, later = (
            record_at(LevelRun, walk.next_run),
            record_at(LevelRun, walk.next_run + PREFETCH_MARGIN * RUN_BYTES),
        )
        _prefetch_transform(later.local)
        _prefetch_transform(later.world)
        walk.parent, walk.local, walk.world = levels.parents.address + 8 * run.first, run.local, run.world
        walk.left, walk.next_run = run.count, walk.next_run + RUN_BYTES
    return walk.left


@inlined
def _prefetch_transform(address: int) -> None:
    prefetch(address)
    prefetch(address + TRANSFORM_BYTES - 1)


@inlined
def _take(walk: TreeWalk) -> tuple[int, int, int]:
    world, parent, local = walk.world, load_i64(walk.parent), walk.local
    _prefetch_transform(load_i64(walk.parent + 8 * PREFETCH_MARGIN))
    if walk.left * TRANSFORM_BYTES > BYTES_AHEAD:
        prefetch(local + BYTES_AHEAD)
        prefetch(world + BYTES_AHEAD)
    walk.world, walk.local = world + TRANSFORM_BYTES, local + TRANSFORM_BYTES
    walk.parent, walk.left = walk.parent + 8, walk.left - 1
    return world, parent, local


@inlined
def _finish(levels: HierarchyLevels, walk: TreeWalk) -> None:
    while _left(levels, walk):
        world, parent, local = _take(walk)
        compose_transforms(world, parent, local)


@entry
def compose_tasks(levels_address: int, group: int) -> int:
    """Do one group of the present level's tasks."""
    levels = record_at(HierarchyLevels, levels_address)
    task = levels.first_task + TASKS_IN_STEP * group
    walks = levels.walks
    a, b, c, d = local_copy(walks[0]), local_copy(walks[1]), local_copy(walks[2]), local_copy(walks[3])
    _begin(levels, a, task)
    _begin(levels, b, task + 1)
    _begin(levels, c, task + 2)
    _begin(levels, d, task + 3)
    while _left(levels, d) and _left(levels, c) and _left(levels, b) and _left(levels, a):
        for _ in range(min(a.left, b.left, c.left, d.left)):
            w, x, y, z = _take(a), _take(b), _take(c), _take(d)
            compose_transforms(w[0], w[1], w[2], x[0], x[1], x[2], y[0], y[1], y[2], z[0], z[1], z[2])
    _finish(levels, a)
    _finish(levels, b)
    _finish(levels, c)
    _finish(levels, d)
    return 0
