"""Writing the chunk function: the loop that calls a user's function on one chunk.

For `def move(position: Write[Position], time: Time)` it is, in outline:

    def move(frame):
        rows = frame.rows
        a0 = cast(Write[Column[Position]], address 0, rows)
        a1 = local_copy(cast(Time, address 1))
        for row in range(frame.start, frame.stop):
            function(a0[row], a1)
        return 1

In a random order, the whole body is inside one loop over the turns, each of which names a frame and a row.
"""

from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from ecs.elements.addresses import address_of, column_at, local_copy, record_at, word_of
from ecs.elements.entity import Entity
from ecs.elements.fields import ENTITY_FIELD
from ecs.elements.schema import Schema
from ecs.execution.stages import FRAME_BYTES, CallFrame, Turn
from ecs.jit.casts import cast, discard
from ecs.jit.instructions.primitives import load_i64, load_u8, prefetch
from ecs.jit.values.markers import FieldMarker
from ecs.jit.values.types import ColumnType, RefType

LARGEST_LOCAL_COPY = 512
TURNS_AHEAD = 4  # At tens of nanoseconds a turn, about one memory latency.
TOOLS = (address_of, cast, column_at, discard, local_copy, record_at, word_of, Entity, CallFrame, Turn)


class SweepSource:
    """Parameters add lines, which can use `frame`, `rows`, `handles` and `np`, and per entity `row` and `dense`."""

    def __init__(self, processor: Any, schemas: Mapping[type, Schema], debug: bool, has_prange: bool) -> None:
        self.processor, self._schemas, self._debug, self.has_prange = processor, schemas, debug, has_prange
        self.per_entity: bool = processor.grain.value == "entity"
        self.entity = "handles[row]" if self.per_entity else "Entity()"
        self.before = ["rows = frame.rows"]  # Once for each chunk, but in a random order for each entity.
        self.each_row: list[str] = []
        self.after: list[str] = []
        # In a random order, each of these lines runs for each `touched` entity, which the call may have changed.
        self.on_touched: list[str] = []
        self.touch_logs: list[str] = []  # Each is a `Block` of handles.
        self._names: dict[str, Any] = {tool.__name__: tool for tool in TOOLS} | {"np": np}
        self._names.update(load_i64=load_i64, load_u8=load_u8)

    def constant(self, value: Any) -> str:
        """A name for a helper, a class, a view or any other global."""
        name = f"T{len(self._names)}"
        self._names[name] = value
        return name

    def schema(self, cls: Any) -> Any:
        """For a resource, it has the types of the present arrays."""
        return self._schemas.get(cls) or cls._schema_

    def marker(self, of: Any, writable: bool = False) -> str:
        return self.constant(FieldMarker(of, writable))

    def assign(self, name: str, expression: str) -> str:
        self.before.append(f"{name} = {expression}")
        return name

    def record(self, name: str, cls: Any, address: str, writable: bool = False, copy: bool = False) -> str:
        """With `copy`, a small one is kept in registers for the chunk."""
        value = f"cast({self.constant(RefType(self.schema(cls), writable))}, {address})"
        return self.assign(name, f"local_copy({value})" if copy and is_small(cls) else value)

    def column(self, name: str, of: Any, address: str, writable: bool = False, rows: str = "rows") -> str:
        return self.assign(name, f"cast({self.constant(ColumnType(of, writable))}, {address}, {rows})")

    def write(self, function: Any, chunk_filter: Any) -> FunctionType:
        processor, count = self.processor, len(self.processor.parameters)
        self._names.update(function=function, chunk_filter=chunk_filter)
        if chunk_filter:
            tests = [self._pass(each, count + i) for i, each in enumerate(processor.filter_parameters)]
            self.before += [f"if not chunk_filter({', '.join(tests)}):", "    return 0"]
        self.column("handles", ENTITY_FIELD, "frame.handles")
        call = f"discard(function({', '.join(self._pass(each, i) for i, each in enumerate(processor.parameters))}))"
        if processor.order == "random":
            body = self._turns(call)
        else:
            body = ["frame = first", *self.before, *(self._loop(call) if self.per_entity else [call]), *self.after]
        text = "\n".join(["def sweep(first):", *indent([*body, "return 1"])])
        exec(compile(text, "<jostle>", "exec"), self._names)
        sweep: FunctionType = self._names["sweep"]
        sweep.__name__ = sweep.__qualname__ = processor.python_function.__name__.strip("<>")
        return sweep

    def _pass(self, parameter: Any, number: int) -> str:
        address = self.assign(f"p{number}", f"load_i64(address_of(frame) + {FRAME_BYTES + 8 * number})")
        return str(parameter.source(self, address, f"a{number}"))

    def _one_entity(self, call: str) -> list[str]:
        return [*["first.current_entity = word_of(handles[row])"] * self._debug, *self.each_row, call]

    def _loop(self, call: str) -> list[str]:
        lines = self._one_entity(call)
        if self.processor.is_masked:
            lines = ["if load_u8(chosen + i):", *indent(lines), "dense += load_u8(matches + i)"]
        else:
            lines.append("dense += 1")
        # An unsigned index needs no test for a negative one, which would stop the loop from being vectorised.
        start = "dense, matches, chosen = frame.first_row, frame.matches, frame.chosen"
        return [start, "for i in range(frame.start, frame.stop):", *indent(["row = np.uint64(i)", *lines])]

    def _turns(self, call: str) -> list[str]:
        lines = [f"turn, ahead = turns[number], turns[min(number + {TURNS_AHEAD}, len(turns) - 1)]"]
        lines += [f"{self.constant(prefetch)}(record_at(CallFrame, ahead.frame).handles + 8 * ahead.row)"]
        lines += [f"{self.constant(prefetch)}({address})" for address in self._rows_ahead()]
        lines += ["frame = record_at(CallFrame, turn.frame)", "i, dense = np.int64(turn.row), np.int64(turn.dense_row)"]
        lines += ["row = np.uint64(i)", *self.before, *(f"{log}.size = 0" for log in self.touch_logs)]
        lines += [*self._one_entity(call), *self.after]
        if self.on_touched:
            lines += ["touched = handles[row]", *self.on_touched]
            for log in self.touch_logs:
                lines += [
                    f"for touched in column_at(Entity, {log}.address, {log}.size // 8):",
                    *indent(self.on_touched),
                ]
        return ["turns = column_at(Turn, first.visits, first.stop)", "for number in range(len(turns)):", *indent(lines)]

    def _rows_ahead(self) -> Iterator[str]:
        """Where the entity of a later turn keeps its fragments. In a random order, the hardware cannot guess that."""
        for number, parameter in enumerate(self.processor.parameters):
            for cls in parameter.streamed if parameter.is_direct else ():
                if cls._has_column_ and not parameter.is_found_by_handle:
                    column = f"load_i64(ahead.frame + {FRAME_BYTES + 8 * number})"
                    yield f"{column} + {cls._schema_.dtype.itemsize} * ahead.row"


def is_small(cls: Any) -> bool:
    return bool(cls._schema_.dtype.itemsize <= LARGEST_LOCAL_COPY)


def indent(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
