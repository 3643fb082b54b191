"""A buffer as a parameter: this entity's as `Path`, or any entity's as `Lookup[Path]`."""

import typing
from collections.abc import Callable
from typing import Any

from ecs.elements.addresses import word_of
from ecs.elements.column import Column
from ecs.elements.entity import Entity
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.record import schema_of
from ecs.jit.values.markers import FieldMarker, refuse_to_compile
from ecs.parameters.annotations import Marker, argument_of, is_subclass, marked
from ecs.parameters.elements import StoredParameter
from ecs.parameters.entity_index import Index, find_anywhere
from ecs.parameters.lookup import Lookup, LookupParameter, PythonLookup, note_write
from ecs.parameters.parameter import Grain, Parameter
from ecs.parameters.source import SweepSource
from ecs.parameters.visit import ChunkVisit
from ecs.storage.buffers.compiled import BufferView
from ecs.storage.buffers.live import live_buffer

NOT_WHOLE = "a Lookup cannot replace a whole buffer. Use its clear and append, or commands.set."


def _members(sweep: SweepSource, cls: type[Buffer], writable: bool) -> str:
    """What makes a `BufferView`, apart from the slot."""
    return f"{sweep.marker(cls._schema_, writable)}, {sweep.marker(cls._item_)}, {cls._slot_().inline}"


class BufferParameter(StoredParameter):
    grain = Grain.ENTITY

    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        column = marked(Marker.GATHER, annotation) or annotation
        if is_subclass(item := argument_of(Column, column), Buffer):
            buffer = typing.cast(type, item).__name__
            raise TypeError(
                f"{buffer} is a buffer, so it has no column to take or gather. Take `{buffer}` in a function that is "
                f"called for each entity, or reach any entity's with Lookup[{buffer}]"
            )
        return cls(name, schema_of(annotation).cls) if is_subclass(annotation, Buffer) else None

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        if self.is_found_by_handle:
            index = sweep.record(f"index_{name}", Index, address)
            sweep.each_row.append(f"{name} = {sweep.constant(find_anywhere)}({index}, handles[row], True)")
            slot = present = name
        else:
            slot, present = f"{address} + {self.cls._schema_.dtype.itemsize} * i", address
        view = f"{sweep.constant(BufferView)}({_members(sweep, self.cls, self.writable)}, {slot})"
        return self.if_present(view, present)

    def supplier(self, visit: ChunkVisit) -> Callable[[], Any]:
        if not visit.chunk.has(self.cls):
            return lambda: None
        storage, present = self.host.context.storage, visit.chunk.present(self.cls)

        def supply() -> Buffer | None:
            is_there = present[visit.row] or not self.optional  # An observer of its removal sees a disabled one.
            return live_buffer(storage, self.cls, word_of(visit.entity), self.writable) if is_there else None

        return supply


class BufferLookup(Lookup[Any]):
    _item: FieldMarker
    _inline: int

    def __getitem__(self, entity: Entity) -> Any:
        return BufferView(self._of, self._item, self._inline, self._address(entity))

    def __setitem__(self, entity: Entity, value: Any) -> None:
        refuse_to_compile(NOT_WHOLE)


class WritingBufferLookup(BufferLookup):
    def __getitem__(self, entity: Entity) -> Any:
        slot = self._address(entity)
        note_write(self._index, entity)
        return BufferView(self._of, self._item, self._inline, slot)


class PythonBufferLookup(PythonLookup):
    def __getitem__(self, entity: Entity) -> Buffer:
        writable = self._reach(entity) is not None
        return live_buffer(self._storage, typing.cast(type[Buffer], self._cls), word_of(entity), writable)

    def __setitem__(self, entity: Entity, value: Any) -> None:
        raise TypeError(NOT_WHOLE)


class BufferLookupParameter(LookupParameter):
    @classmethod
    def read(cls, name: str, annotation: Any) -> Parameter | None:
        return super().read(name, annotation) if is_subclass(argument_of(Lookup, annotation), Buffer) else None

    def source(self, sweep: SweepSource, address: str, name: str) -> str:
        view = sweep.constant(WritingBufferLookup if self.writable else BufferLookup)
        index = self.index_source(sweep, address, name)
        return sweep.assign(name, f"{view}({index}, {_members(sweep, self.cls, self.writable)})")

    def value(self, visit: ChunkVisit) -> Any:
        touched = visit.touched if self.writable else None
        return PythonBufferLookup(self.host.context.storage, self.cls, touched, self.index.version)
