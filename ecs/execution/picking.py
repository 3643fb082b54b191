"""Choosing the rows that a listener or an observer runs on."""

from ecs.elements.addresses import column_at
from ecs.elements.entity import Entity
from ecs.execution.stages import StageTables
from ecs.jit.kernel import entry, inlined
from ecs.storage.scans import Selection
from ecs.storage.tables import NO_CHUNK, Tables


@inlined
def _task_of(tables: Tables, stage: StageTables, entity: Entity) -> int:
    """Counted from 1. Zero for an entity that is dead, or is in none of the query's chunks."""
    if entity.index >= tables.slot_count:
        return 0
    slot = tables.slots[entity.index]
    return 0 if slot.serial != entity.serial or slot.chunk == NO_CHUNK else stage.task_of_chunk[slot.chunk]


@entry
def pick_rows(
    tables: Tables, stage: StageTables, selection: Selection, picked: Selection, handles: int, count: int
) -> int:
    """List in `picked` the chunks that hold these entities, and their rows in `stage`, by a counting sort."""
    entities, starts, tasks = column_at(Entity, handles, count), stage.pick_starts, selection.task_count
    starts[0] = starts[1] = 0
    for task in range(tasks):
        stage.task_of_chunk[selection.tasks[task].chunk] = task + 1
        starts[task + 2] = 0
    for entity in entities:
        starts[_task_of(tables, stage, entity) + 1] += 1
    kept = total = starts[1] = 0
    for task in range(tasks):
        listed, rows = selection.tasks[task], starts[task + 2]
        stage.task_of_chunk[listed.chunk] = kept + 1 if rows else 0
        if rows:
            picked.tasks[kept] = listed
            starts[kept + 1] = total  # Filling moves it on to where the next task starts.
            kept, total = kept + 1, total + rows
    for entity in entities:
        place = _task_of(tables, stage, entity)
        if place:
            stage.picks[starts[place]] = tables.slots[entity.index].row
            starts[place] += 1
    for task in range(kept):
        stage.task_of_chunk[picked.tasks[task].chunk] = 0
    picked.task_count = kept
    return kept
