"""What a chunk holds: one entity's element, a whole column, or the chunk's one value."""

from collections.abc import Callable
from typing import Any

from ecs.elements.column import Column, view
from ecs.elements.interplay.relation import guarded
from ecs.elements.kinds import ChunkFragment, ConstSharedFragment, Element, Fragment, Tag, is_masked, is_shared
from ecs.elements.record import schema_of
from ecs.elements.resource import read_only
from ecs.execution.hooks import ArgumentPlan, Run
from ecs.jit.instructions.primitives import keep_alive
from ecs.jit.values.types import RefType
from ecs.parameters.annotations import argument_of, is_subclass
from ecs.parameters.entity_index import Index, find_anywhere, grow_index, index_argument, make_index, stage_sparse
from ecs.parameters.parameter import Declaration, Grain, Host, Parameter
from ecs.parameters.resource import refuse_shared_write
from ecs.parameters.source import SweepSource
from ecs.parameters.visit import ChunkVisit
from ecs.storage.tables import ABSENT


class StoredParameter(Parameter):
    is_direct = can_be_written = can_be_optional = True

    @property
    def is_found_by_handle(self) -> bool:
        """Whether each row has to be looked up, because no column tells where its value is or if it has one."""
        return bool(self.cls._sparse_ or (self.optional and self.cls._enableable_))

    def check(self, processor: Declaration) -> None:
        if self.cls._objects_ and processor.compiled:
            raise TypeError(f"{self.name!r} receives Python objects, which needs compiled=False.")

    @property
    def required(self) -> tuple[Any, ...]:
        return () if self.optional else (self.cls,)

    @property
    def streamed(self) -> tuple[Any, ...]:
        return () if self.cls._sparse_ else (self.cls,)

    def if_present(self, expression: str, address: str) -> str:
        return f"({expression} if {address} else None)" if self.optional else expression

    def bind(self, host: Host) -> None:
        super().bind(host)
        storage = host.context.storage
        self.element = storage.elements.number(self.cls)
        needs_index = self.is_found_by_handle and not host.in_python
        self._index: Any = make_index(storage, self.cls) if needs_index else None

    def argument(self) -> ArgumentPlan:
        written = self.element if self.writable and not is_shared(self.cls) else ABSENT
        if self._index:
            return index_argument(self._index)._replace(written=written)
        return ArgumentPlan(element=ABSENT if self.is_found_by_handle else self.element, written=written)

    def serve(self, run: Run) -> None:
        grow_index(self._index, self.host.context.storage)


class RecordParameter(StoredParameter):
    """One entity's fragment or tag."""

    grain = Grain.ENTITY

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name, schema_of(annotation).cls) if is_subclass(annotation, (Fragment, Tag)) else None

    def beside_columns(self) -> Parameter:
        """A plain tag is then a fact about the chunk."""
        if not issubclass(self.cls, Tag) or is_masked(self.cls):
            return self
        return SingleParameter(self.name, self.cls)._with(writable=self.writable, optional=self.optional)

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        if not self.is_found_by_handle:
            return self.if_present(f"{sweep.column(name, self.cls._schema_, address, self.writable)}[row]", address)
        index = sweep.record(f"index_{name}", Index, address)
        sweep.each_row.append(f"{name} = {sweep.constant(find_anywhere)}({index}, handles[row], {self.optional})")
        return self.if_present(f"cast({sweep.constant(RefType(self.cls._schema_, self.writable))}, {name})", name)

    def supplier(self, visit: ChunkVisit) -> Callable[[], Any]:
        if not visit.chunk.has(self.cls):
            return lambda: None
        record = visit.chunk.records(self.cls, self.writable)
        if not self.optional:
            return lambda: record(visit.row)
        present = visit.chunk.present(self.cls)
        return lambda: record(visit.row) if present[visit.row] else None


class ColumnParameter(StoredParameter):
    grain = Grain.CHUNK

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        if not (item := argument_of(Column, annotation)):
            return None
        if not issubclass(schema_of(item).cls, Fragment):
            raise TypeError(f"{item.__name__} has no column; take it as it is, or name a tag in all_of")
        return cls(name, item)

    def check(self, processor: Declaration) -> None:
        super().check(processor)
        if self.optional and is_masked(self.cls):
            raise TypeError(f"some rows of a chunk can lack {self.cls.__name__}, so its column cannot be optional.")

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        schema = self.cls._schema_
        if not self.is_found_by_handle:
            return self.if_present(sweep.column(name, schema, address, self.writable), address)
        index, size = sweep.record(f"index_{name}", Index, address), schema.dtype.itemsize
        staged = sweep.assign(f"staged_{name}", f"np.zeros(rows * {size}, np.uint8)")
        staging = f"{sweep.constant(stage_sparse)}({index}, frame.handles, rows, {size}, {staged}"
        sweep.before.append(f"{staging}, False)")
        sweep.after.append(f"{staging}, True)" if self.writable else f"{sweep.constant(keep_alive)}({staged})")
        return sweep.column(name, schema, f"address_of({staged})", self.writable)

    def value(self, visit: ChunkVisit) -> Any:
        if not visit.chunk.has(self.cls):
            return None
        if not visit.chunk.keeps_apart(self.cls):
            return visit.chunk.column(self.cls, self.writable)
        values, write_back = visit.chunk.staged(self.cls)
        if self.writable:
            visit.at_end.callback(write_back)
        return guarded(view(self.cls._schema_, values if self.writable else read_only(values)))


class SingleParameter(StoredParameter):
    """A chunk's one value of a chunk fragment, a shared fragment or a tag."""

    usual_grain = Grain.CHUNK

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return cls(name, schema_of(annotation).cls) if is_subclass(annotation, Element) else None

    def check(self, processor: Declaration) -> None:
        if self.writable and issubclass(self.cls, ConstSharedFragment):
            raise TypeError(f"{self.cls.__name__} is never written; make it a SharedFragment, or use commands.set")
        if is_shared(self.cls):
            refuse_shared_write(self, processor)

    @property
    def streamed(self) -> tuple[Any, ...]:
        return ()

    @property
    def barrier(self) -> str | None:
        return f"writes {self.cls.__name__}, which chunks share" if self.writable and is_shared(self.cls) else None

    @property
    def suits_a_filter(self) -> bool:
        return not self.writable or issubclass(self.cls, ChunkFragment)

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        is_fixed = not self.writable and not self.optional
        return self.if_present(sweep.record(name, self.cls, address, self.writable, copy=is_fixed), address)

    def value(self, visit: ChunkVisit) -> Any:
        return visit.chunk.single(self.cls, self.writable) if visit.chunk.has(self.cls) else None
