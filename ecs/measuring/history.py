"""Values kept at the end of steps: a resource's scalars, or every entity's fragment."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ecs.elements.addresses import column_at, record_at
from ecs.elements.column import Column
from ecs.elements.fields import ENTITY_FIELD, ArraySlot, BufferSlot, Number, i64
from ecs.elements.kinds import Element, Fragment, Tag, is_masked
from ecs.elements.record import Record, schema_of
from ecs.elements.resource import Epoch, Resource
from ecs.elements.schema import Field
from ecs.elements.state import State, Struct
from ecs.execution.hooks import DONE, NEEDS_PYTHON, Argument, Run, StepHook, hook_code
from ecs.execution.parts import LARGEST_COUNTER, Part, Section, Table
from ecs.jit.instructions.primitives import copy_bytes, free
from ecs.jit.kernel import entry, inlined
from ecs.storage.memory.blocks import Block, Blocks, append, contents, extend, reserve
from ecs.storage.rows import handles_address, locate_row, place_of
from ecs.storage.tables import ABSENT, HANDLE_BYTES, NO_CHUNK, Tables

COUNT = Number(np.int64)


class HistorySample(Struct):
    step: i64
    rows: i64


class HistoryStretch(Struct):
    """Bytes of a resource that are kept."""

    address: i64
    size: i64


class Logs(Struct):
    samples: Block
    handles: Block  # Empty for a resource.
    values: Block
    stretches: Block


class HistorySource(Struct):
    logs: i64
    every: i64
    element: i64  # ABSENT for a resource.
    size: i64
    is_column: bool  # Whether a chunk's values can be copied all at once.


class Recorder(State):
    epoch: i64
    sources: Column[HistorySource]


SAMPLE_BYTES, STRETCH_BYTES = HistorySample._schema_.dtype.itemsize, HistoryStretch._schema_.dtype.itemsize


@inlined
def _sample_entities(tables: Tables, source: HistorySource, logs: Logs) -> int:
    size, most = source.size, 0
    for number in range(tables.archetype_count):
        most += tables.archetypes[number].count * _may_have(tables, number, source.element)
    handles, values = reserve(logs.handles, most * HANDLE_BYTES), reserve(logs.values, most * size)
    rows = 0
    for number in range(tables.archetype_count):
        following = tables.archetypes[number].first if _may_have(tables, number, source.element) else NO_CHUNK
        while following != NO_CHUNK:
            chunk = tables.chunks[following]
            run = chunk.count if source.is_column else 1
            for row in range(0, chunk.count, max(run, 1)):
                stored = locate_row(tables, source.element, chunk, row, True)
                if stored:
                    owners = handles_address(tables, chunk) + row * HANDLE_BYTES
                    copy_bytes(handles + rows * HANDLE_BYTES, owners, run * HANDLE_BYTES)
                    copy_bytes(values + rows * size, stored, run * size)
                    rows += run
            following = chunk.next
    logs.handles.size += rows * HANDLE_BYTES
    logs.values.size += rows * size
    return rows


@inlined
def _may_have(tables: Tables, archetype: int, element: int) -> bool:
    return tables.elements[element].is_sparse or place_of(tables, archetype, element).offset != ABSENT


@entry
def take_samples(tables: Tables, run: Run, argument: Argument) -> int:
    """Room is made first, so that a sample is kept whole or not at all."""
    recorder, steps_done = record_at(Recorder, argument.state), run.step
    if recorder.epoch != run.epoch:  # A Python processor may have replaced a resource.
        return NEEDS_PYTHON
    for source in recorder.sources:
        if steps_done % source.every == 0:
            logs, rows = record_at(Logs, source.logs), 1
            sample = record_at(HistorySample, reserve(logs.samples, SAMPLE_BYTES))
            if source.element == ABSENT:
                target = extend(logs.values, source.size)
                for stretch in column_at(HistoryStretch, logs.stretches.address, logs.stretches.size // STRETCH_BYTES):
                    copy_bytes(target, stretch.address, stretch.size)
                    target += stretch.size
            else:
                rows = _sample_entities(tables, source, logs)
            sample.step, sample.rows = steps_done, rows
            logs.samples.size += SAMPLE_BYTES
    return DONE


def kept_fields(cls: Any) -> list[Field]:
    """Raises for a class that cannot be recorded."""
    schema, is_resource = schema_of(cls), issubclass(cls, Resource)
    if not issubclass(cls, Resource | Element):
        raise TypeError(f"{schema.name} is a {schema.kind}; a world records a resource or a fragment")
    fields = [field for field in schema.fields.values() if not isinstance(field.type, ArraySlot)]
    if schema.dtype.hasobject or any(isinstance(field.type, BufferSlot) for field in fields):
        raise TypeError(f"{schema.name} has no fixed size; have a processor copy what matters to a plain fragment")
    if is_resource and not fields:
        raise TypeError(f"{schema.name} has no scalars, and a resource's arrays are not recorded; copy them yourself")
    for name in schema.fields.keys() & {"step", *["entity"] * (not is_resource)}:
        if not isinstance(schema.fields[name].type, ArraySlot):
            raise TypeError(f"a history has a column {name!r} of its own; give {schema.name}.{name} another name")
    return fields


class History:
    """All that has been kept of one class."""

    def __init__(self, cls: type[Record]) -> None:
        self.cls, self.fields, self.of_entities = cls, kept_fields(cls), issubclass(cls, Element)
        self.dtype = np.dtype([(field.name, field.type.dtype) for field in self.fields])
        self.every: int | None = None
        self.blocks = Blocks(len(Logs._schema_.fields))
        self.logs = record_at(Logs, self.blocks.address)

    def source(self, context: Any) -> HistorySource:
        size, element = self.dtype.itemsize, ABSENT
        if self.of_entities:
            element = context.storage.elements.number(self.cls)
        else:
            resource = context.resources.get(self.cls, " to record")
            stretches = [(resource._address + field.offset, field.type.dtype.itemsize) for field in self.fields]
            self.logs.stretches.size = 0
            append(self.logs.stretches, np.array(stretches, np.int64))
        is_column = self.of_entities and issubclass(self.cls, Fragment | Tag) and not is_masked(self.cls)
        return HistorySource(self.blocks.address, self.every, element, size, is_column)

    def clear(self) -> None:
        for block in (self.logs.samples, self.logs.handles, self.logs.values):
            address, block.address, block.size, block.capacity = block.address, 0, 0, 0
            free(address)

    def samples(self) -> np.ndarray:
        return contents(self.logs.samples, HistorySample._schema_.dtype)

    def handles(self) -> np.ndarray:
        return contents(self.logs.handles, ENTITY_FIELD.dtype)

    def values(self) -> np.ndarray:
        return contents(self.logs.values, self.dtype) if self.fields else np.empty(0, self.dtype)


class Histories(Part, saved_as="histories"):
    memory_use = "histories"
    is_digested = False  # Watching a run does not change it.

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.by_key: dict[int, History] = {}
        self.recorder = Recorder()

    def record(self, cls: type[Record], every: int | None) -> None:
        if every is not None and not 1 <= operator.index(every) <= LARGEST_COUNTER:
            raise ValueError(f"every must be at least 1, or None to stop recording, not {every}")
        history = self.by_key.get(schema_of(cls).key) or History(cls)
        if not history.of_entities:
            self.context.resources.get(cls, " to record")
        history.every = every and operator.index(every)
        self.by_key[cls._schema_.key] = history
        Epoch.now += 1

    def of(self, cls: type[Record]) -> History:
        if (history := self.by_key.get(schema_of(cls).key)) is None:
            raise ValueError(f"{cls.__name__} has no history; call world.record({cls.__name__}) before the steps")
        return history

    def hooks(self) -> Iterator[StepHook]:
        if any(each.every for each in self.by_key.values()):
            yield StepHook(False, hook_code(take_samples), self.recorder._address, self._find_sources)

    def _find_sources(self) -> None:
        self.recorder["sources"] = [each.source(self.context) for each in self.by_key.values() if each.every]
        self.recorder.epoch = self.context.run.epoch

    @property
    def nbytes(self) -> int:
        return sum(each.blocks.nbytes for each in self.by_key.values())

    def sections(self) -> Iterator[Section]:
        for history in self.by_key.values():
            samples, values = history.samples(), history.values()
            tables = {name: Table(COUNT, samples[name]) for name in ("step", "rows")}
            tables["entities"] = Table(ENTITY_FIELD, history.handles())
            tables |= {f"values.{field.name}": Table(field.type, values[field.name]) for field in history.fields}
            yield Section("history", history.cls, {"every": history.every}, tables)

    def load(self, section: Section) -> None:
        try:
            history = History(section.record_class(Resource, Element))
        except TypeError as error:
            raise ValueError(str(error)) from None
        section.require(history.of_entities or self.context.resources.find(history.cls), "is of a missing resource")
        steps = section.table("step", COUNT)
        rows, handles = section.table("rows", COUNT, len(steps)), section.table("entities", ENTITY_FIELD)
        count = len(handles) if history.of_entities else len(steps)
        is_whole = (rows >= 0).all() and sum(rows.tolist()) == count and (history.of_entities or not len(handles))
        section.require(is_whole, "has samples that do not add up to its rows")
        values = np.empty(count, history.dtype)
        for field in history.fields:
            values[field.name] = section.table(f"values.{field.name}", field.type, count)
        append(history.logs.samples, np.stack([steps, rows], axis=1))
        append(history.logs.handles, handles)
        append(history.logs.values, values)
        history.every = section.integer("every", least=1) if section.has("every") else None
        self.by_key[history.cls._schema_.key] = history
        Epoch.now += 1
