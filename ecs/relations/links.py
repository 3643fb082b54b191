"""The derived direction of one relation type: for each entity, a linked list of those that point at it.

Entities are named by the index of their slot. Only living ones are linked, so no serial is needed, and a move between
chunks changes nothing here.
"""

from ecs.elements.addresses import column_at, record_at
from ecs.elements.column import Column
from ecs.elements.fields import i32, i64
from ecs.elements.state import Struct
from ecs.jit.instructions.primitives import fill_bytes, load_i32, store_i32
from ecs.jit.kernel import entry, helper, inlined
from ecs.storage.memory.blocks import Block, resize

SHORT_LIST = 16  # One this long is kept in order as it grows. A longer one is sorted when it is next read.
LAST_UNSORTED = -1
DIGIT_BITS = 8
DIGITS = 2**DIGIT_BITS


class LinkNode(Struct):
    """One entity, as a source and as a target. Zero stands for nobody."""

    target: i32
    next: i32
    previous: i32  # That of a list's first is its last.
    first_source: i32
    source_count: i32
    next_unsorted: i32  # Not zero if its sources may be out of order.


NODE_BYTES = LinkNode._schema_.dtype.itemsize


class Graph(Struct):
    tables: i64
    nodes: i64
    node_count: i64
    remove_code: i64
    cascades: i64
    is_acyclic: i64
    revision: i64  # Rises with each change.
    first_unsorted: i64 = LAST_UNSORTED
    scratch: Block


@inlined
def nodes_of(graph: Graph) -> Column[LinkNode]:
    return column_at(LinkNode, graph.nodes, graph.node_count)


@helper
def _link(graph: Graph, source: int, target: int) -> None:
    nodes = nodes_of(graph)
    node, owner = nodes[source], nodes[target]
    first = owner.first_source
    owner.source_count += 1
    if not first or source < first:
        node.next, node.previous, owner.first_source = first, nodes[first].previous if first else source, source
        if first:
            nodes[first].previous = source
        return
    before = nodes[first].previous
    if owner.source_count <= SHORT_LIST:
        while before > source:
            before = nodes[before].previous
    elif before > source and not owner.next_unsorted:
        owner.next_unsorted, graph.first_unsorted = graph.first_unsorted, target
    after = nodes[before].next
    node.next, node.previous = after, before
    nodes[before].next = source
    nodes[after if after else first].previous = source


@inlined
def _unlink(nodes: Column[LinkNode], source: int) -> None:
    node = nodes[source]
    owner = nodes[node.target]
    owner.source_count -= 1
    if owner.first_source == source:
        owner.first_source = node.next
    else:
        nodes[node.previous].next = node.next
    if owner.first_source:
        nodes[node.next if node.next else owner.first_source].previous = node.previous


@inlined
def retarget(graph: Graph, source: int, target: int) -> None:
    nodes = nodes_of(graph)
    if nodes[source].target:
        _unlink(nodes, source)
    if target:
        _link(graph, source, target)
    nodes[source].target = target
    graph.revision += 1


@helper
def would_close_a_cycle(graph: Graph, source: int, target: int) -> bool:
    """Whether `target` is `source` or is below it, in a graph that has no cycle.

    It climbs from `target` for no more steps than `source` has descendants, which it counts as it goes. So it costs the
    lesser of that depth and that size, and a long chain can be built from either end.
    """
    nodes, above, below = nodes_of(graph), target, source
    while above and above != source:
        above = nodes[above].target
        if nodes[below].first_source:
            below = nodes[below].first_source
            continue
        while below != source and not nodes[below].next:
            below = nodes[below].target
        if below == source:
            return False
        below = nodes[below].next
    return above == source


@helper
def sort_sources(graph: Graph, target: int) -> None:
    """Put one list in order of index, by a radix sort."""
    nodes = nodes_of(graph)
    count = nodes[target].source_count
    if count < 2:
        return
    starts = resize(graph.scratch, 4 * (DIGITS + 2 * count))
    items, spare = starts + 4 * DIGITS, starts + 4 * (DIGITS + count)
    source, largest, shift = nodes[target].first_source, 0, 0
    for i in range(count):
        store_i32(items + 4 * i, source)
        source, largest = nodes[source].next, max(largest, source)
    while largest >> shift:
        fill_bytes(starts, 0, 4 * DIGITS)
        for i in range(count):
            tally = starts + 4 * (load_i32(items + 4 * i) >> shift & DIGITS - 1)
            store_i32(tally, load_i32(tally) + 1)
        total = 0
        for tally in range(starts, starts + 4 * DIGITS, 4):
            total += load_i32(tally)
            store_i32(tally, total)
        for i in range(count - 1, -1, -1):
            tally = starts + 4 * (load_i32(items + 4 * i) >> shift & DIGITS - 1)
            store_i32(tally, load_i32(tally) - 1)
            store_i32(spare + 4 * load_i32(tally), load_i32(items + 4 * i))
        items, spare, shift = spare, items, shift + DIGIT_BITS
    nodes[target].first_source = load_i32(items)
    for i in range(count):
        node = nodes[load_i32(items + 4 * i)]
        node.previous = load_i32(items + 4 * (i - 1 if i else count - 1))
        node.next = load_i32(items + 4 * (i + 1)) if i + 1 < count else 0


@helper
def sort_unsorted(graph: Graph) -> None:
    """Afterwards every list is in order, and any number of threads may read them."""
    while graph.first_unsorted != LAST_UNSORTED:
        sort_sources(graph, graph.first_unsorted)
        node = nodes_of(graph)[graph.first_unsorted]
        graph.first_unsorted, node.next_unsorted = node.next_unsorted, 0


@entry
def list_sources(graph_address: int, target: int, out: int) -> None:
    """Write the indices of a target's sources, in order, as i32."""
    graph = record_at(Graph, graph_address)
    sort_unsorted(graph)
    source = nodes_of(graph)[target].first_source
    while source:
        store_i32(out, source)
        source, out = nodes_of(graph)[source].next, out + 4


@entry
def link_all(graph_address: int, sources: int, targets: int, count: int) -> int:
    """Link handles of living entities, pair by pair. Gives how many, which is short of `count` only at a cycle."""
    graph = record_at(Graph, graph_address)
    for i in range(count):
        source, target = load_i32(sources + 8 * i), load_i32(targets + 8 * i)
        if graph.is_acyclic and would_close_a_cycle(graph, source, target):
            return i
        retarget(graph, source, target)
    return count
