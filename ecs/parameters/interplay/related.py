"""`Related[R]`: the entities that point at any entity."""

from typing import Any, Generic, TypeVar

from ecs.commands.recording import words_of
from ecs.elements.addresses import record_at
from ecs.elements.column import handles
from ecs.elements.entity import Entity
from ecs.elements.fields import ENTITY_FIELD, i64
from ecs.elements.interplay.relation import Relation
from ecs.elements.state import Struct
from ecs.execution.context import Context
from ecs.execution.hooks import DONE, Argument, ArgumentPlan, Run, hook_code
from ecs.jit.inline_calls import specialised
from ecs.jit.kernel import entry, inlined
from ecs.jit.views import IterableView, View
from ecs.parameters.annotations import argument_of, is_subclass
from ecs.parameters.parameter import Host, Parameter
from ecs.parameters.source import SweepSource
from ecs.parameters.visit import ChunkVisit
from ecs.relations.links import Graph, nodes_of, sort_unsorted
from ecs.storage.rows import is_alive
from ecs.storage.tables import Tables

R = TypeVar("R", bound=Relation)
NOT_AN_ENTITY = "Related takes an Entity, as in related.of(entity)."


@inlined
def _living_index(graph: Graph, entity: Entity) -> int:
    """Zero, whose node is empty, for any entity that can have no link."""
    is_known = entity.index < graph.node_count and is_alive(record_at(Tables, graph.tables), entity)
    return entity.index if is_known else 0


@specialised
def _node_index(graph: Any, entity: Any) -> Any:
    if entity is not ENTITY_FIELD:
        raise TypeError(NOT_AN_ENTITY)
    return lambda graph, entity: _living_index(graph, entity)


class SourceCursor(Struct):
    current: i64
    following: i64


class Sources(IterableView):
    """The entities that point at one, in order of handle index."""

    _cursor_ = SourceCursor
    _graph: Graph
    _target: int

    def __len__(self) -> int:
        return nodes_of(self._graph)[self._target].source_count

    def _start_(self, cursor: SourceCursor, scratch: int) -> None:
        cursor.following = nodes_of(self._graph)[self._target].first_source

    def _advance_(self, cursor: SourceCursor) -> bool:
        cursor.current, cursor.following = cursor.following, nodes_of(self._graph)[cursor.following].next
        return cursor.current != 0

    def _handle(self, index: int) -> Entity:
        return Entity(index, record_at(Tables, self._graph.tables).slots[index].serial)

    def _item_(self, cursor: SourceCursor) -> Entity:
        return self._handle(cursor.current)

    def __getitem__(self, position: int) -> Entity:
        """It walks the list, from the end if the position is negative."""
        if not -len(self) <= position < len(self):
            raise IndexError("this entity has fewer sources than that; ask related.count(entity) first")
        nodes = nodes_of(self._graph)
        source = nodes[self._target].first_source
        for _ in range(abs(position)):
            source = nodes[source].previous if position < 0 else nodes[source].next
        return self._handle(source)

    def __contains__(self, entity: Entity) -> bool:
        return self._target != 0 and nodes_of(self._graph)[_node_index(self._graph, entity)].target == self._target


class Related(View, Generic[R]):
    """Who points at any entity by the relation `R`. It never filters the query. A dead or null handle has nobody."""

    _graph: Graph

    def of(self, entity: Entity) -> Sources:
        """Those entities, in order of handle index. The result has `len`, iteration, indexing and `in`."""
        return Sources(self._graph, _node_index(self._graph, entity))

    def count(self, entity: Entity) -> int:
        """How many they are."""
        return len(self.of(entity))


class PythonRelated:
    """It gives copies, so it stays safe if it is kept."""

    def __init__(self, context: Context, cls: type[Relation]) -> None:
        self._context, self._cls = context, cls

    def _is_alive(self, entity: Entity) -> bool:
        if not isinstance(entity, Entity):
            raise TypeError(NOT_AN_ENTITY)
        return self._context.storage.locate(words_of(entity))[1] > 0

    def of(self, entity: Entity) -> list[Entity]:
        return list(handles(self._context.relations.sources(entity, self._cls))) if self._is_alive(entity) else []

    def count(self, entity: Entity) -> int:
        nodes = self._context.relations.links_of(self._cls).nodes
        return int(nodes["source_count"][entity.index]) if self._is_alive(entity) else 0


@entry
def put_in_order(tables: Tables, run: Run, argument: Argument) -> int:
    sort_unsorted(record_at(Graph, argument.address))
    return DONE


class RelatedParameter(Parameter):
    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        if annotation is not Related and not argument_of(Related, annotation):
            return None
        if not is_subclass(relation := argument_of(Related, annotation), Relation) or relation is Relation:
            raise TypeError("Related takes a subclass of ecs.Relation, as in Related[ecs.ChildOf]")
        return cls(name, relation)

    @property
    def barrier(self) -> str:
        return f"takes Related[{self.cls.__name__}]"

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        return sweep.assign(name, f"{sweep.constant(Related)}({sweep.record(f'graph_{name}', Graph, address, True)})")

    def bind(self, host: Host) -> None:
        super().bind(host)
        self._links = host.context.relations.links_of(self.cls)

    def argument(self) -> ArgumentPlan:
        return ArgumentPlan(address=self._links.address, before=0 if self.host.in_python else hook_code(put_in_order))

    def value(self, visit: ChunkVisit) -> Any:
        return PythonRelated(self.host.context, self.cls)
