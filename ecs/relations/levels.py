"""The order in which world transforms are worked out, kept until a parent or the place of a transform changes.

An entity's level is one more than its parent's, unless the parent is an earlier row of the same chunk: then the two
are done in one pass over that chunk. The tasks of one level depend only on earlier levels.
"""

from ecs.elements.addresses import address_of, column_at, record_at
from ecs.elements.column import Column
from ecs.elements.fields import i32, i64
from ecs.elements.schema import Array
from ecs.elements.state import Struct
from ecs.elements.transform import Transform
from ecs.jit.instructions.primitives import fill_bytes, load_i32, prefetch, store_i32, store_i64
from ecs.jit.kernel import helper, inlined
from ecs.relations.links import NODE_BYTES, Graph, nodes_of
from ecs.storage.memory.blocks import Block, extend, resize
from ecs.storage.rows import PREFETCH_AHEAD, handles_address, place_of, prefetch_slot
from ecs.storage.tables import ABSENT, HANDLE_BYTES, Tables

TRANSFORM_BYTES = Transform._schema_.dtype.itemsize
TASKS_IN_STEP = 4
PREFETCH_MARGIN = 12  # `runs` and `parents` have room for this many more items, which only a prefetch uses.
TASK_ROWS = 1024  # A task ends at the first change of chunk after this many.


class LevelRun(Struct):
    """Entities whose transforms lie side by side."""

    local: i64
    world: i64
    first: i32  # A position in `Levels.parents`.
    count: i32


class TreeWalk(Struct):
    """How far a task has got. All but `left` are addresses."""

    next_run: i64
    last_run_end: i64
    parent: i64  # Where the address of the next entity's parent is.
    local: i64
    world: i64
    left: i64  # The entities that remain in the present run.


class NodePlacement(Struct):
    world: i64
    level: i32
    build: i32  # It is out of date unless this is `Levels.build`.


class WatchedChunk(Struct):
    """A row cannot arrive or leave without changing one of these."""

    number: i64
    count: i64
    stamp: i64


RUN_BYTES, PLACEMENT_BYTES, WATCHED_BYTES = (
    each._schema_.dtype.itemsize for each in (LevelRun, NodePlacement, WatchedChunk)
)


class HierarchyLevels(Struct):
    graph: i64
    local_element: i64
    world_element: i64
    identity: Transform  # Also for an entity that has no transform of its own.
    graph_revision: i64 = -1
    build: i64
    task_code: i64
    first_task: i64  # Of the level that is being worked out.
    end_task: i64
    walks: Array[TreeWalk, TASKS_IN_STEP]  # Each thread works on copies of these.
    watched: Block
    level_starts: Block  # Positions in `task_starts`, as i32, and then its end.
    task_starts: Block  # Positions in `runs`, likewise.
    runs: Block
    parents: Block  # The address of each parent's world transform. That of a root is `identity`.
    ancestors: Block  # World transforms of ancestors that lack the fragment.
    # Only while building.
    placements: Block  # By slot.
    members: Block  # Slots that have the fragment, in the order of storage.
    others: Block  # Slots of those ancestors.
    order: Block


@inlined
def watched_chunks(levels: HierarchyLevels) -> Column[WatchedChunk]:
    return column_at(WatchedChunk, levels.watched.address, levels.watched.size // WATCHED_BYTES)


@inlined
def _offset(tables: Tables, chunk: int, element: int) -> int:
    return place_of(tables, tables.chunks[chunk].archetype, element).offset


@helper
def _watch(tables: Tables, levels: HierarchyLevels) -> bool:
    """Note the state of every chunk with a transform of either kind, and tell whether it is as last noted."""
    old_size, is_same = levels.watched.size, True
    levels.watched.size = 0
    for number in range(len(tables.chunks)):
        chunk = tables.chunks[number]
        if not chunk.count:
            continue
        if max(_offset(tables, number, levels.local_element), _offset(tables, number, levels.world_element)) != ABSENT:
            noted = record_at(WatchedChunk, extend(levels.watched, WATCHED_BYTES))
            is_same &= (noted.number == number) & (noted.count == chunk.count) & (noted.stamp == chunk.stamp)
            noted.number, noted.count, noted.stamp = number, chunk.count, chunk.stamp
    return is_same and levels.watched.size == old_size


@inlined
def _parent(graph: Graph, index: int) -> int:
    return nodes_of(graph)[index].target if index < graph.node_count else 0


@inlined
def _look_ahead(
    tables: Tables, graph: Graph, placements: Column[NodePlacement], indices: int, step: int, position: int, count: int
) -> None:
    """Start loading what later entities of a list need: first their own entries, and then their parents'."""
    far = load_i32(indices + step * min(position + 2 * PREFETCH_AHEAD, count - 1))
    near = _parent(graph, load_i32(indices + step * min(position + PREFETCH_AHEAD, count - 1)))
    prefetch(graph.nodes + far * NODE_BYTES)
    for index in (far, near):
        prefetch_slot(tables, index)
        prefetch(address_of(placements) + index * PLACEMENT_BYTES)


@inlined
def _append(block: Block, value: int) -> None:
    store_i32(extend(block, 4), value)


@inlined
def _place(tables: Tables, levels: HierarchyLevels, placements: Column[NodePlacement], start: int) -> int:
    """Give a level to an entity and to those of its ancestors that have none, and return the entity's."""
    graph, stack, index = record_at(Graph, levels.graph), levels.order, start
    stack.size = 0
    while index and placements[index].build != levels.build:
        _append(stack, index)
        index = _parent(graph, index)
    for at in range(stack.address + stack.size - 4, stack.address - 4, -4):
        parent, index = index, load_i32(at)
        slot, above = tables.slots[index], tables.slots[parent]
        is_member = _offset(tables, slot.chunk, levels.world_element) != ABSENT
        follows = is_member and above.chunk == slot.chunk and above.row < slot.row
        placements[index].level = placements[parent].level + (0 if follows else 1) if parent else 0
        placements[index].build = levels.build
        if not is_member:
            _append(levels.others, index)
    return placements[start].level


@helper
def _sort_by_level(tables: Tables, levels: HierarchyLevels, placements: Column[NodePlacement]) -> None:
    """Leave in `order` the members and their ancestors: by level, and within one as they are stored."""
    members, others, deepest = levels.members, levels.others, 0
    members.size = others.size = 0
    for watched in watched_chunks(levels):
        handles = handles_address(tables, tables.chunks[watched.number])
        for row in range(watched.count if _offset(tables, watched.number, levels.world_element) != ABSENT else 0):
            index = load_i32(handles + HANDLE_BYTES * row)
            _look_ahead(tables, record_at(Graph, levels.graph), placements, handles, HANDLE_BYTES, row, watched.count)
            deepest = max(deepest, _place(tables, levels, placements, index))
            _append(members, index)
    for at in range(others.address, others.address + others.size, 4):
        _append(members, load_i32(at))
    ends, order = resize(levels.level_starts, 4 * (deepest + 1)), resize(levels.order, members.size)
    fill_bytes(ends, 0, 4 * (deepest + 1))
    for at in range(members.address, members.address + members.size, 4):
        end = ends + 4 * placements[load_i32(at)].level
        store_i32(end, load_i32(end) + 1)
    for end in range(ends + 4, ends + 4 * (deepest + 1), 4):
        store_i32(end, load_i32(end) + load_i32(end - 4))
    for at in range(members.address + members.size - 4, members.address - 4, -4):
        end = ends + 4 * placements[load_i32(at)].level
        store_i32(end, load_i32(end) - 1)
        store_i32(order + 4 * load_i32(end), load_i32(at))


@helper
def _list_runs(tables: Tables, levels: HierarchyLevels, placements: Column[NodePlacement]) -> None:
    graph, count, runs = record_at(Graph, levels.graph), levels.order.size // 4, levels.runs
    parents = resize(levels.parents, 8 * (count + PREFETCH_MARGIN))
    spare = resize(levels.ancestors, levels.others.size // 4 * TRANSFORM_BYTES)
    runs.size = levels.task_starts.size = levels.level_starts.size = 0
    level, chunk, task_start, next_local, next_world = -1, 0, 0, 0, 0
    for i in range(count):
        index = load_i32(levels.order.address + 4 * i)
        _look_ahead(tables, graph, placements, levels.order.address, 4, i, count)
        slot, placement = tables.slots[index], placements[index]
        row = tables.chunks[slot.chunk].address + slot.row * TRANSFORM_BYTES
        offset = _offset(tables, slot.chunk, levels.local_element)
        local = address_of(levels.identity) if offset == ABSENT else row + offset
        offset = _offset(tables, slot.chunk, levels.world_element)
        placement.world = spare if offset == ABSENT else row + offset
        spare += TRANSFORM_BYTES if offset == ABSENT else 0
        store_i64(parents + 8 * i, placements[_parent(graph, index)].world)
        if placement.level != level:
            _append(levels.level_starts, levels.task_starts.size // 4)
        if placement.level != level or (slot.chunk != chunk and i - task_start >= TASK_ROWS):
            _append(levels.task_starts, runs.size // RUN_BYTES)
            task_start, next_local = i, 0
        if local != next_local or placement.world != next_world:
            run = record_at(LevelRun, extend(runs, RUN_BYTES))
            run.local, run.world, run.first, run.count = local, placement.world, i, 0
        record_at(LevelRun, runs.address + runs.size - RUN_BYTES).count += 1
        level, chunk = placement.level, slot.chunk
        next_local, next_world = local + TRANSFORM_BYTES, placement.world + TRANSFORM_BYTES
    _append(levels.level_starts, levels.task_starts.size // 4)
    _append(levels.task_starts, runs.size // RUN_BYTES)
    extend(runs, PREFETCH_MARGIN * RUN_BYTES)


@helper
def refresh(tables: Tables, levels: HierarchyLevels) -> None:
    """Build the lists again if they are out of date."""
    revision, noted = record_at(Graph, levels.graph).revision, levels.graph_revision
    levels.graph_revision = -1  # Until all is done, in case memory runs out.
    if not _watch(tables, levels) or revision != noted:
        levels.build = (levels.build + 1) % 2**31 or 1
        cleared = levels.placements.size if levels.build > 1 else 0
        address = resize(levels.placements, tables.slot_count * PLACEMENT_BYTES)
        fill_bytes(address + cleared, 0, levels.placements.size - cleared)
        placements = column_at(NodePlacement, address, tables.slot_count)
        placements[0].world = address_of(levels.identity)
        _sort_by_level(tables, levels, placements)
        _list_runs(tables, levels, placements)
    levels.graph_revision = revision


@helper
def stamp_world_transforms(tables: Tables, levels: HierarchyLevels, version: int) -> None:
    for watched in watched_chunks(levels):
        chunk = tables.chunks[watched.number]
        place = place_of(tables, chunk.archetype, levels.world_element)
        if place.offset != ABSENT:
            store_i64(chunk.address + place.version, version)
