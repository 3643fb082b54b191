"""Reading any entity's element by its handle."""

import operator
from typing import Any, Generic, TypeVar

import numpy as np
from numba import types
from numpy.typing import NDArray

from ecs.commands.recording import words_of
from ecs.elements.addresses import address_of, record_at
from ecs.elements.entity import Entity
from ecs.elements.fields import i64
from ecs.elements.kinds import Element, Fragment, is_masked
from ecs.elements.resource import read_only
from ecs.elements.schema import Schema
from ecs.elements.state import State
from ecs.errors import DeadEntityError, MissingElementError
from ecs.jit.copies import call_helper
from ecs.jit.kernel import entry, inlined
from ecs.jit.native import (
    I64,
    POINTER,
    Typed,
    native,
    native_method,
    pointer_model,
    refusal,
)
from ecs.jit.primitives import load_i32, prefetch
from ecs.jit.values.types import ENTITY, Described, RefType
from ecs.storage.rows import DEAD, PREFETCH_AHEAD, SLOT_BYTES, locate, place_of
from ecs.storage.storage import Storage
from ecs.storage.tables import ABSENT, NO_CHUNK, Slot, Tables, grow

T = TypeVar("T")


class Lookup(Generic[T]):
    """Read access to any entity's `T`. A disabled element is absent."""

    def __init__(self, storage: Storage, cls: type[Element]) -> None:
        self._storage, self._cls, self._element = storage, cls, storage.elements.number(cls)

    def has(self, entity: Entity) -> bool:
        """False for a dead or null handle too."""
        return self._storage.locate(words_of(entity), self._element, enabled_only=True)[1] > 0

    def __getitem__(self, entity: Entity) -> T:
        """Raises `DeadEntityError` or `MissingElementError` if there is none."""
        words = words_of(entity)
        found, least = self._storage.locate(words, self._element, enabled_only=True)
        if least <= 0:
            raise self._storage.complaint(words, found, self._element)
        return self._cls._schema_.item(read_only(self._storage.read(words, self._cls).reshape(())))


class Index(State):
    """What a compiled `Lookup` points at."""

    slots: i64  # An address, which `catch_up` takes from the tables before each run.
    slot_count: i64
    columns: NDArray[np.int64]  # By chunk: the address of the column, or zero. Empty unless it is a plain fragment.
    tables: i64
    element: i64
    revision: i64 = -1


def has_plain_column(cls: type[Element]) -> bool:
    return issubclass(cls, Fragment) and not is_masked(cls)


def make_index(storage: Storage, cls: type[Element]) -> Index:
    columns = np.zeros(int(has_plain_column(cls)), np.int64)
    return Index(columns=columns, tables=storage.tables._address, element=storage.elements.number(cls))


def refresh_index(index: Index, storage: Storage) -> None:
    while length := catch_up(storage.tables, index, storage.revision):
        grow(index, "columns", length, slack=0)


@entry
def catch_up(tables: Tables, index: Index, revision: int) -> int:
    """Gives the length that `columns` must have first, or zero once it is done."""
    index.slots, index.slot_count = address_of(tables.slots), tables.slot_count
    if index.revision != revision and len(index.columns):
        if len(index.columns) < len(tables.chunks):
            return len(tables.chunks)
        for number in range(1, len(tables.chunks)):
            chunk = tables.chunks[number]
            offset = place_of(tables, chunk.archetype, index.element).offset
            index.columns[number] = 0 if offset == ABSENT else chunk.address + offset
    index.revision = revision
    return 0


@inlined
def _slot(index: Index, number: Any) -> Slot:
    return record_at(Slot, index.slots + SLOT_BYTES * np.int64(number))


@inlined
def _find_in_column(index: Index, entity: Entity, size: int) -> int:
    if entity.index >= index.slot_count:
        return DEAD
    slot = _slot(index, entity.index)
    if slot.serial != entity.serial or slot.chunk == NO_CHUNK:
        return DEAD
    column = index.columns[np.uint32(slot.chunk)]
    return column + slot.row * size if column else 0


@inlined
def look_ahead(index: Index, size: int, handles: int, step: int, row: int, rows: int) -> None:
    """Start the two dependent cache misses of the look-ups that later rows will probably make."""
    if row + 2 * PREFETCH_AHEAD < rows:
        prefetch(index.slots + SLOT_BYTES * load_i32(handles + step * (row + 2 * PREFETCH_AHEAD)))
        near = np.uint32(load_i32(handles + step * (row + PREFETCH_AHEAD)))
        slot = _slot(index, near if near < index.slot_count else np.uint32(0))
        prefetch(index.columns[np.uint32(slot.chunk)] + slot.row * size)


@inlined
def find_anywhere(index: Index, entity: Entity, enabled_only: bool) -> int:
    return locate(record_at(Tables, index.tables), index.element, entity, enabled_only)


@pointer_model
class LookupType(Described):
    def __init__(self, schema: Schema) -> None:
        super().__init__(schema, "Lookup[{}]")


def _find(lookup: LookupType, entity: Any) -> Any:
    if entity != ENTITY:
        raise refusal(f"a Lookup takes an Entity, not {entity}. To read by Row, use Gather.")

    def emit(context: Any, builder: Any, index: Any, word: Any) -> Any:
        arguments = (RefType(Index._schema_, writable=False), index), (ENTITY, word)
        if has_plain_column(lookup.of.cls):
            return call_helper(
                context, builder, _find_in_column, *arguments, (types.int64, I64(lookup.of.dtype.itemsize))
            )
        return call_helper(
            context, builder, find_anywhere, *arguments, (types.boolean, context.get_constant(types.boolean, True))
        )

    return emit


@native_method(LookupType, "has")
def _has(lookup: LookupType, entity: Any) -> Typed:
    find = _find(lookup, entity)
    return types.boolean, lambda context, builder, *values: builder.icmp_signed(
        ">", find(context, builder, *values), I64(0)
    )


@native(operator.getitem, LookupType, types.Any)
def _item(lookup: LookupType, entity: Any) -> Typed:
    find, name = _find(lookup, entity), lookup.of.name
    failures = (
        (DEAD, DeadEntityError, f"Lookup[{name}] was given a dead or null handle; ask lookup.has(entity) first"),
        (0, MissingElementError, f"Lookup[{name}] was given an entity with no {name}; ask lookup.has(entity) first"),
    )

    def emit(context: Any, builder: Any, index: Any, word: Any) -> Any:
        address = find(context, builder, index, word)
        for code, error, message in failures:
            with builder.if_then(builder.icmp_signed("==", address, I64(code)), likely=False):
                context.call_conv.return_user_exc(builder, error, (message,))
        return builder.inttoptr(address, POINTER)

    return RefType(lookup.of, writable=False), emit
