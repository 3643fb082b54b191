"""Returning resources to their defaults as each step begins."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ecs.elements.addresses import address_of, record_at
from ecs.elements.column import Column
from ecs.elements.fields import ArraySlot, i64
from ecs.elements.record import NO_DEFAULT
from ecs.elements.resource import Resource
from ecs.elements.state import State, Struct
from ecs.execution.parts import Part
from ecs.jit.kernel import entry
from ecs.jit.primitives import copy_bytes, fill_bytes, load_i64


class FieldReset(Struct):
    field: i64  # Its address.
    dimensions: i64  # Zero for a scalar. An array's address and shape are read each time, since they may change.
    item: i64  # The address of a scalar's default or of one item's, or zero if that is all zeros.
    item_bytes: i64
    array: i64  # The address of an array's default, which serves while the array is of that size.
    array_bytes: i64


class ResetList(State):
    fields: Column[FieldReset]


@entry
def reset_fields(address: int, steps_done: int) -> int:
    for each in record_at(ResetList, address).fields:
        target, size = load_i64(each.field) if each.dimensions else each.field, each.item_bytes
        for dimension in range(each.dimensions):
            size *= load_i64(each.field + 8 * (1 + dimension))
        if size == each.array_bytes:
            copy_bytes(target, each.array, size)
        elif not each.item:
            fill_bytes(target, 0, size)
        else:
            for offset in range(0, size, each.item_bytes):
                copy_bytes(target + offset, each.item, each.item_bytes)
    return 0


class Resets(Part):
    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.list = ResetList()
        self._held: list[Any] = []  # All that the list points into.

    def prepare(self) -> None:
        resources = [each for each in self.context.resources.by_key.values() if each._resets_]
        held: list[Any] = [resources]
        self.list.fields = [reset for each in resources for reset in _resets_of(each, held)]
        self._held = held


def _resets_of(resource: Resource, held: list[Any]) -> Iterator[FieldReset]:
    for name, field in resource._current.fields.items():
        slot, array = field.type, np.empty(0)
        if isinstance(slot, ArraySlot):
            dimensions, item = slot.dimensions, np.array(slot.of.zero())
            if field.default is not NO_DEFAULT:
                with suppress(TypeError, ValueError):  # The array has been replaced by one of another type.
                    array = np.array(slot.of.cast(np.array(field.default)), order="C")
        else:
            dimensions, item = 0, np.array(resource._schema_.defaults[name])
        held += item, array
        default = address_of(item) if any(item.tobytes()) else 0
        yield FieldReset(resource._address + field.offset, dimensions, default, item.nbytes, address_of(array), array.nbytes)
