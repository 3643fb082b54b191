"""Writing the chunk function: the loop that calls a user's function on one chunk.

For `def move(position: Write[Position], time: Time)` it is, in outline:

    def move(frame):
        rows = frame.rows
        a0 = cast(Write[Column[Position]], address 0, rows)
        a1 = local_copy(cast(Time, address 1))
        for row in range(frame.start, frame.stop):
            function(a0[row], a1)
        return 1
"""

from collections.abc import Iterator, Mapping
from itertools import islice
from types import FunctionType
from typing import Any

import numpy as np
from numba import types

from ecs.commands.compiled import COMMANDS
from ecs.elements.addresses import address_of, local_copy, word_of
from ecs.elements.fields import ENTITY_FIELD
from ecs.elements.schema import Schema
from ecs.jit.primitives import copy_bytes, keep_alive, load_i64, load_u8
from ecs.jit.values.types import ColumnType, RefType
from ecs.kernels.casts import cast, discard, stage_sparse
from ecs.kernels.driver import FRAME_BYTES
from ecs.kernels.lookup import Index, LookupType, find_anywhere, has_plain_column, look_ahead
from ecs.kernels.per_row import OwnRowsType, own_rows
from ecs.kernels.processor import Processor
from ecs.kernels.random import RANDOM, RANDOM_SOURCE, start_stream
from ecs.kernels.signature import Grain, Parameter, Role

LARGEST_LOCAL_COPY = 512
MOST_PREFETCHED_FIELDS = 2  # With more handles at hand, which ones will be looked up is too much of a guess.
TOOLS = (address_of, cast, copy_bytes, discard, keep_alive, local_copy, own_rows, start_stream, word_of)
MASK = types.Array(types.boolean, 1, "C", readonly=True)


class Writer:
    """Each `_role` method sets a parameter up, and gives the expression that is passed for it."""

    def __init__(self, processor: Processor, schemas: Mapping[type, Schema], debug: bool, has_prange: bool) -> None:
        self._processor, self._schemas, self._debug = processor, schemas, debug
        self._has_prange = has_prange
        self._per_entity = processor.grain is Grain.ENTITY
        self._names: dict[str, Any] = {tool.__name__: tool for tool in TOOLS}
        self._names.update(
            load_i64=load_i64,
            load_u8=load_u8,
            find_anywhere=find_anywhere,
            look_ahead=look_ahead,
            stage_sparse=stage_sparse,
            np=np,
        )
        self._before = ["rows = frame.rows"]
        self._each_row: list[str] = []
        self._after: list[str] = []

    def write(self, function: Any, chunk_filter: Any) -> FunctionType:
        processor, count = self._processor, len(self._processor.parameters)
        self._names.update(function=function, chunk_filter=chunk_filter)
        if chunk_filter:
            tests = [self._pass(each, count + i) for i, each in enumerate(processor.filter_parameters)]
            self._before += [f"if not chunk_filter({', '.join(tests)}):", "    return 0"]
        self._before.append(f"handles = cast({self._constant(ColumnType(ENTITY_FIELD, False))}, frame.handles, rows)")
        call = f"discard(function({', '.join(self._pass(each, i) for i, each in enumerate(processor.parameters))}))"
        body = [*self._before, *(self._loop(call) if self._per_entity else [call]), *self._after, "return 1"]
        exec(compile("def sweep(frame):\n    " + "\n    ".join(body), "<jostle>", "exec"), self._names)
        sweep: FunctionType = self._names["sweep"]
        sweep.__name__ = sweep.__qualname__ = processor.python_function.__name__.strip("<>")
        return sweep

    def _loop(self, call: str) -> list[str]:
        lines = [*(["frame.current_row = row"] if self._debug else []), *self._each_row, call]
        if self._processor.is_masked:
            lines = ["if load_u8(chosen + i):", *indent(lines), "dense += load_u8(matches + i)"]
        else:
            lines.append("dense += 1")
        # An unsigned index needs no test for a negative one, which would stop the loop from being vectorised.
        start = "dense, matches, chosen = frame.first_row, frame.matches, frame.chosen"
        return [start, "for i in range(frame.start, frame.stop):", *indent(["row = np.uint64(i)", *lines])]

    def _constant(self, value: Any) -> str:
        name = f"T{len(self._names)}"
        self._names[name] = value
        return name

    def _pass(self, parameter: Parameter, number: int) -> str:
        address, name = f"p{number}", f"a{number}"
        self._before.append(f"{address} = load_i64(address_of(frame) + {FRAME_BYTES + 8 * number})")
        write = self._by_handle if parameter.is_found_by_handle else getattr(self, f"_{parameter.role.name.lower()}")
        passed: str = write(parameter, address, name)
        return (
            f"({passed} if {address} else None)" if parameter.optional and not parameter.is_found_by_handle else passed
        )

    def _schema(self, parameter: Parameter) -> Any:
        return self._schemas.get(parameter.cls) or parameter.cls._schema_

    def _bind(self, name: str, numba_type: Any, *arguments: str, copy: bool = False) -> str:
        value = f"cast({self._constant(numba_type)}, {', '.join(arguments)})"
        small = copy and numba_type.of.dtype.itemsize <= LARGEST_LOCAL_COPY
        self._before.append(f"{name} = local_copy({value})" if small else f"{name} = {value}")
        return name

    def _column(self, parameter: Parameter, address: str, name: str) -> str:
        return self._bind(name, ColumnType(self._schema(parameter), parameter.writable), address, "rows")

    def _record(self, parameter: Parameter, address: str, name: str) -> str:
        return f"{self._column(parameter, address, name)}[row]"

    def _by_handle(self, parameter: Parameter, address: str, name: str) -> str:
        schema = self._schema(parameter)
        index = self._bind(f"index_{name}", RefType(Index._schema_, False), address)
        if parameter.role is Role.COLUMN:
            staging = f"stage_sparse({index}, frame.handles, rows, {schema.dtype.itemsize}, staged_{name}"
            self._before += [
                f"staged_{name} = np.zeros(rows * {schema.dtype.itemsize}, np.uint8)",
                f"{staging}, False)",
            ]
            self._after.append(f"{staging}, True)" if parameter.writable else f"keep_alive(staged_{name})")
            return self._column(parameter, f"address_of(staged_{name})", name)
        self._each_row.append(f"{name} = find_anywhere({index}, handles[row], {parameter.optional})")
        record = f"cast({self._constant(RefType(schema, parameter.writable))}, {name})"
        return f"({record} if {name} else None)" if parameter.optional else record

    def _single(self, parameter: Parameter, address: str, name: str) -> str:
        is_fixed = not parameter.writable and not parameter.optional
        return self._bind(name, RefType(self._schema(parameter), parameter.writable), address, copy=is_fixed)

    _resource = _single

    def _reduction(self, parameter: Parameter, address: str, name: str) -> str:
        schema = self._schema(parameter)
        self._bind(name, RefType(schema, True), address, copy=True)
        if schema.dtype.itemsize <= LARGEST_LOCAL_COPY:
            self._after.append(f"copy_bytes({address}, address_of({name}), {schema.dtype.itemsize})")
        return name

    def _lookup(self, parameter: Parameter, address: str, name: str) -> str:
        index = self._bind(f"index_{name}", RefType(Index._schema_, False), address, copy=True)
        targets = list(islice(self._handle_fields(), MOST_PREFETCHED_FIELDS + 1))
        if has_plain_column(parameter.cls) and len(targets) <= MOST_PREFETCHED_FIELDS:
            size = self._schema(parameter).dtype.itemsize
            self._each_row += [f"look_ahead({index}, {size}, {at}, {step}, i, rows)" for at, step in targets]
        return self._bind(name, LookupType(self._schema(parameter)), f"address_of({index})")

    def _handle_fields(self) -> Iterator[tuple[str, int]]:
        """The address in the first row, and the step, of each Entity field that a per-entity function is given."""
        for number, each in enumerate(self._processor.parameters):
            if each.role is Role.RECORD and not each.optional and not each.is_found_by_handle:
                schema = self._schema(each)
                offsets = (offset for offset, leaf in schema.leaves() if leaf is ENTITY_FIELD)
                yield from ((f"p{number} + {offset}", schema.dtype.itemsize) for offset in offsets)

    def _gather(self, parameter: Parameter, address: str, name: str) -> str:
        of = self._schema(parameter) if parameter.cls else ENTITY_FIELD
        return self._bind(name, ColumnType(of, False), address, "frame.query_rows")

    def _per_row(self, parameter: Parameter, address: str, name: str) -> str:
        schema = self._schema(parameter)
        self._bind(name, RefType(schema, False), address, copy=True)
        rows = "dense, np.int64(1)" if self._per_entity else "frame.first_row, frame.matching_rows"
        return f"own_rows({self._constant(OwnRowsType(schema, not self._per_entity))}, {name}, {rows})"

    def _random(self, parameter: Parameter, address: str, name: str) -> str:
        self._before.append("key = frame.key")
        kind = self._constant(RANDOM_SOURCE if self._processor.grain is Grain.CHUNK or self._has_prange else RANDOM)
        return f"start_stream({kind}, key, {'word_of(handles[row])' if self._per_entity else 0})"

    def _mask(self, parameter: Parameter, address: str, name: str) -> str:
        return self._bind(name, MASK, "frame.chosen", "rows")

    def _commands(self, parameter: Parameter, address: str, name: str) -> str:
        return self._bind(name, COMMANDS, "frame.commands")

    def _row(self, parameter: Parameter, address: str, name: str) -> str:
        return "dense" if self._per_entity else "frame.first_row"

    def _entity(self, parameter: Parameter, address: str, name: str) -> str:
        return "handles[row]"

    def _handles(self, parameter: Parameter, address: str, name: str) -> str:
        return "handles"


def indent(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]
