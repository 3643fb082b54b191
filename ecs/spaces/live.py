"""Keeping a space up to date while entities are visited one at a time.

A member that stays near where it was when the index was built keeps its entry, and searches reach further by the
greatest such drift. One that goes far leaves a hole, and takes a loose entry. When those run out, the index is rebuilt.
"""

import math

from ecs.elements.entity import Entity
from ecs.jit.instructions.lanes import as_f32, load_f32, store_f32
from ecs.jit.instructions.primitives import copy_bytes, fill_bytes, load_i32, store_i32
from ecs.jit.kernel import helper, inlined
from ecs.spaces.building import PLACING, first_field
from ecs.spaces.geometry import ROUNDING, folded, is_finite, shortest
from ecs.spaces.index import (
    INDEX,
    NOWHERE,
    SERIAL,
    Axis,
    SpaceIndex,
    X,
    Y,
    Z,
    arena_at,
    column,
    find_arena,
    slicing_at,
    strip_at,
)
from ecs.spaces.members import Members
from ecs.spaces.numbers import read_integer, read_number
from ecs.storage.rows import copy_value, is_alive, locate_row
from ecs.storage.tables import Tables


@helper
def note_homes(index: SpaceIndex) -> None:
    """After a build, record where each member's entry is, and where it stands."""
    indices = column(index, INDEX)
    for number in range(index.slicing_count):
        slicing = slicing_at(index, number)
        end = arena_at(index, slicing.arena).end
        fill_bytes(indices + 4 * end, 0, 4 * (slicing.loose_limit - end))
    for entry in range(index.entry_count):
        store_i32(index.entry_of + 4 * load_i32(indices + 4 * entry), entry)
    for axis in range(2 + index.has_z if index.slicing_count else 0):
        copy_bytes(index.homes + 4 * axis * index.capacity, column(index, (X, Y, Z)[axis]), 4 * index.entry_count)


@inlined
def _coordinate(axis: Axis, stored: int) -> float:
    is_f32 = axis.format.is_float and axis.format.size == 4
    return folded(load_f32(stored + axis.format.offset) if is_f32 else read_number(axis.format, stored), axis.period)


@inlined
def _drift(index: SpaceIndex, axis: Axis, number: int, entry: int, value: float) -> float:
    offset = as_f32(value - load_f32(index.homes + 4 * (number * index.capacity + entry)))
    return abs(shortest(offset, axis.period, axis.inverse) if axis.period else offset) * 1.0


@helper
def follow(tables: Tables, index: SpaceIndex, members: Members, entity: Entity) -> bool:
    """Copy an entity's present values, if it is a member. Gives False if the index has to be rebuilt."""
    if not is_alive(tables, entity):
        return True
    entry = load_i32(index.entry_of + 4 * entity.index)
    if entry >= index.entry_count or load_i32(column(index, INDEX) + 4 * entry) != entity.index:
        return True
    slot = tables.slots[entity.index]
    chunk, row, number = tables.chunks[slot.chunk], slot.row, 0
    if index.is_apart:
        number = find_arena(
            index, read_integer(index.arena_format, locate_row(tables, index.arena_element, chunk, row, False))
        )
        if number == NOWHERE:
            return False
    arena = arena_at(index, number)
    first = (
        arena.start if arena.slicing == NOWHERE else strip_at(index, slicing_at(index, arena.slicing).first_strip).start
    )
    stored = locate_row(tables, index.placing_element, chunk, row, False)
    x, y = _coordinate(index.x, stored), _coordinate(index.y, stored)
    z = _coordinate(index.z, stored) if index.has_z else as_f32(0)
    if not (first <= entry < arena.end and is_finite(x, y, z)):
        return False
    if entry < arena.start:
        slicing = slicing_at(index, arena.slicing)
        drift = max(_drift(index, index.x, 0, entry, x), _drift(index, index.y, 1, entry, y))
        drift = max(drift, _drift(index, index.z, 2, entry, z)) if index.has_z else drift
        if drift <= slicing.slack:
            slicing.drift = max(slicing.drift, drift * (1 + ROUNDING))
        elif arena.end == slicing.loose_limit:
            return False
        else:
            store_f32(column(index, Y) + 4 * entry, math.nan)  # No search finds it.
            entry = arena.end * 1
            arena.end += 1
            store_i32(index.entry_of + 4 * entity.index, entry)
            store_i32(column(index, INDEX) + 4 * entry, entity.index)
            store_i32(column(index, SERIAL) + 4 * entry, entity.serial)
    store_f32(column(index, X) + 4 * entry, x)
    store_f32(column(index, Y) + 4 * entry, y)
    if index.has_z:
        store_f32(column(index, Z) + 4 * entry, z)
    offset = first_field(index)
    for field in range(PLACING, len(members.carried) - index.is_apart):
        carried = members.carried[field]
        source = stored if field == PLACING else locate_row(tables, carried.element, chunk, row, False)
        copy_value(column(index, offset) + carried.size * entry, source, carried.size)
        offset += carried.size
    return True
