"""The kernels that rewrite commands so that playback need know nothing of relations.

`rewrite_commands` acts them out one at a time on the links and on the entity index. It leaves out each that would
dangle or close a cycle, and follows each destroy with the removes and destroys that it sets off. It takes and frees
slots just as playback will, so it knows the handles of entities that are yet to be made. Every change is journalled.
"""

import numpy as np
from numpy.typing import NDArray

from ecs.commands.playback import DONE, NEEDS_ELEMENT, UNKNOWN, Playback, command_length, follow, like_spawns, resolve
from ecs.commands.stream import (
    ADD_DEFAULT,
    ADD_REQUIRED,
    COMMAND_BYTES,
    DESTROY,
    OPERATION_MASK,
    REMOVE,
    SET,
    SORT,
    SPAWN,
    BufferList,
    Command,
)
from ecs.elements.addresses import column_at, record_at, word_of
from ecs.elements.entity import Entity
from ecs.elements.fields import i32, i64
from ecs.elements.state import State, Struct
from ecs.jit.instructions.primitives import copy_bytes, load_i64
from ecs.jit.kernel import entry, helper, inlined
from ecs.relations.links import Graph, nodes_of, retarget, sort_sources, would_close_a_cycle
from ecs.storage.chunks import release_slot, take_slot
from ecs.storage.memory.blocks import Block, extend
from ecs.storage.rows import is_alive
from ecs.storage.tables import INDEX, MOVING, Slot, Tables


class OldSlot(Struct):
    index: i32
    slot: Slot


class OldLink(Struct):
    graph: i64
    source: i32
    target: i32


OLD_SLOT_BYTES, OLD_LINK_BYTES = OldSlot._schema_.dtype.itemsize, OldLink._schema_.dtype.itemsize


class Rewriting(State):
    graphs: NDArray[np.int64]  # Their addresses, in an order that does not depend on the world's history.
    graph_of_element: NDArray[np.int64]  # Zero for an element that is no relation.
    output: Block
    old_slots: Block
    old_links: Block
    # The counters of the entity index, as they were.
    slot_count: i64
    free_slot: i64
    free_slot_count: i64
    entity_count: i64
    size: i64  # Of all the commands, as rewritten.
    dropped: i64
    # The first that was dropped.
    dropped_command: Command
    dropped_target: Entity
    dropped_as_cycle: i64


@inlined
def _entity(word: int) -> Entity:
    return Entity(word & INDEX, word >> 32 & INDEX)


@inlined
def _wide(index: int) -> int:
    """As an i64, so that each helper is compiled for one type of index."""
    return index & INDEX


@inlined
def _note_slot(tables: Tables, state: Rewriting, index: int) -> None:
    old = record_at(OldSlot, extend(state.old_slots, OLD_SLOT_BYTES))
    old.index, old.slot = index, tables.slots[index]


@helper
def _point(state: Rewriting, graph_address: int, source: int, target: int) -> None:
    graph = record_at(Graph, graph_address)
    if nodes_of(graph)[source].target != target:
        old = record_at(OldLink, extend(state.old_links, OLD_LINK_BYTES))
        old.graph, old.source, old.target = graph_address, source, nodes_of(graph)[source].target
        retarget(graph, source, target)


@helper
def _kill(tables: Tables, state: Rewriting, index: int) -> bool:
    """Free a slot and cut the links that leave it. Tells whether any still arrive."""
    _note_slot(tables, state, index)
    release_slot(tables, index)
    is_a_target = False
    for address in state.graphs:
        _point(state, address, index, 0)
        is_a_target |= nodes_of(record_at(Graph, address))[index].first_source != 0
    return is_a_target


@helper
def _cascade(tables: Tables, state: Rewriting) -> None:
    """Append all that the output's last command, a destroy, sets off. The output itself is the queue of the dead."""
    position = state.output.size - COMMAND_BYTES
    while position < state.output.size:
        cause = record_at(Command, state.output.address + position)
        dead, was_destroyed = _wide(cause.entity.index), cause.code == DESTROY
        position += COMMAND_BYTES
        for address in state.graphs[: len(state.graphs) if was_destroyed else 0]:
            graph = record_at(Graph, address)
            node = nodes_of(graph)[dead]
            if node.next_unsorted:
                sort_sources(graph, dead)
            while node.first_source:
                source = _wide(node.first_source)
                effect = record_at(Command, extend(state.output, COMMAND_BYTES))
                effect.entity = Entity(source, tables.slots[source].serial)
                effect.code = DESTROY if graph.cascades else graph.remove_code
                if graph.cascades:
                    _kill(tables, state, source)
                else:
                    _point(state, address, source, 0)


@helper
def _relate(tables: Tables, state: Rewriting, address: int, code: int, source: Entity, target: Entity) -> bool:
    """Act out an add or a set on a living entity. False if the command has to be dropped."""
    graph, operation = record_at(Graph, address), code & OPERATION_MASK
    has_one = nodes_of(graph)[source.index].target != 0
    if (operation == SET and not has_one) or (operation == ADD_DEFAULT and has_one):
        return True  # Playback drops the first, and the second changes nothing.
    is_a_cycle = False
    if is_alive(tables, target):
        is_a_cycle = graph.is_acyclic != 0 and would_close_a_cycle(graph, _wide(source.index), _wide(target.index))
        if not is_a_cycle:
            _point(state, address, _wide(source.index), _wide(target.index))
            return True
    if not state.dropped:
        state.dropped_command, state.dropped_target, state.dropped_as_cycle = Command(source, code), target, is_a_cycle
    state.dropped += 1
    return False


@helper
def _keep(state: Rewriting, start: int, end: int) -> None:
    copy_bytes(extend(state.output, end - start), start, end - start)


@entry
def rewrite_commands(tables: Tables, state: Rewriting, playback: Playback, given: BufferList, made: BufferList) -> int:
    """Go on from where `playback` stands. `made` shares with `given` each buffer that needs no change.

    The caller has reserved a slot for every spawn. If this raises, the caller calls `restore_slots`.
    """
    state.output.size = state.dropped = state.old_slots.size = state.old_links.size = 0
    state.slot_count, state.entity_count = tables.slot_count, tables.entity_count
    state.free_slot, state.free_slot_count = tables.free_slot, tables.free_slot_count
    born_count = playback.born_count
    for number in range(given.count):
        made.buffers[number] = given.buffers[number]
    for number in range(playback.buffer, given.count):
        buffer, output_start = given.buffers[number], state.output.size
        at, end, unwritten, is_dropping = buffer.address, buffer.address + buffer.size, buffer.address, False
        if number == playback.buffer:
            at += playback.position
        else:
            playback.born_count = 0
        while at < end:
            code = record_at(Command, at).code
            operation, key = code & OPERATION_MASK, code & ~OPERATION_MASK
            element = follow(playback, key) if operation <= SORT else 0
            if element == UNKNOWN:
                playback.wanted_key, playback.born_count = key, born_count
                restore_slots(tables, state)
                return NEEDS_ELEMENT
            after = at + command_length(tables, at, element)
            graph = state.graph_of_element[element] if operation <= REMOVE else 0
            is_dropping &= operation == ADD_REQUIRED  # What a dropped relation requires goes with it.
            if operation == SPAWN:
                length, spawns_end = like_spawns(tables, playback, at, end)  # Their adds hold no relation.
                after = max(after, spawns_end)
                for _ in range((after - at) // length if length else 1):
                    _note_slot(tables, state, tables.free_slot if tables.free_slot else tables.slot_count)
                    born = take_slot(tables)
                    tables.slots[born.index].chunk = MOVING
                    playback.born[playback.born_count] = word_of(born)
                    playback.born_count += 1
            elif graph or operation == DESTROY:
                entity = _entity(resolve(playback, buffer, load_i64(at)))
                if not is_alive(tables, entity):
                    pass
                elif operation == REMOVE:
                    _point(state, graph, _wide(entity.index), 0)
                elif graph:
                    target = _entity(resolve(playback, buffer, load_i64(at + COMMAND_BYTES)))
                    is_dropping = not _relate(tables, state, graph, code, entity, target)
                elif _kill(tables, state, _wide(entity.index)):
                    _keep(state, unwritten, after)
                    record_at(Command, state.output.address + state.output.size - COMMAND_BYTES).entity = entity
                    _cascade(tables, state)
                    unwritten = after
            if is_dropping:
                _keep(state, unwritten, at)
                unwritten = after
            at = after
        if unwritten != buffer.address:
            _keep(state, unwritten, end)
            made.buffers[number].address, made.buffers[number].size = 0, state.output.size - output_start
    state.size, at = 0, state.output.address
    for buffer in made.buffers[: made.count]:  # The output no longer moves.
        state.size += buffer.size
        if not buffer.address:
            buffer.address, at = at, at + buffer.size
    playback.born_count = born_count
    restore_slots(tables, state)
    return DONE


@entry
def leaves_links_alone(tables: Tables, state: Rewriting, playback: Playback, given: BufferList) -> int:
    """1 if these commands need no rewriting: none names a relation, or destroys either end of one.

    It only reads, and stops at the first that does. `rewrite_commands` would have to journal and undo every spawn and
    destroy to say the same.
    """
    for buffer in given.buffers[: given.count]:
        at, end = buffer.address, buffer.address + buffer.size
        while at < end:
            command = record_at(Command, at)
            operation = command.code & OPERATION_MASK
            element = follow(playback, command.code & ~OPERATION_MASK) if operation <= SORT else 0
            if element == UNKNOWN or (operation <= REMOVE and state.graph_of_element[element]):
                return 0
            if operation == DESTROY and is_alive(tables, command.entity):
                for address in state.graphs:
                    node = nodes_of(record_at(Graph, address))[command.entity.index]
                    if node.target or node.first_source:
                        return 0
            after = at + command_length(tables, at, element)
            at = max(after, like_spawns(tables, playback, at, end)[1]) if operation == SPAWN else after
    return 1


@entry
def restore_slots(tables: Tables, state: Rewriting) -> None:
    journal = column_at(OldSlot, state.old_slots.address, state.old_slots.size // OLD_SLOT_BYTES)
    for i in range(len(journal) - 1, -1, -1):
        tables.slots[journal[i].index] = journal[i].slot
    tables.slot_count, tables.entity_count = state.slot_count, state.entity_count
    tables.free_slot, tables.free_slot_count = state.free_slot, state.free_slot_count
    state.old_slots.size = 0


@entry
def restore_links(state: Rewriting) -> None:
    journal = column_at(OldLink, state.old_links.address, state.old_links.size // OLD_LINK_BYTES)
    for i in range(len(journal) - 1, -1, -1):
        retarget(record_at(Graph, journal[i].graph), _wide(journal[i].source), _wide(journal[i].target))
    state.old_links.size = 0
