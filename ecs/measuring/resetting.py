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
from ecs.execution.hooks import DONE, NEEDS_PYTHON, Argument, Run, StepHook, hook_code
from ecs.execution.parts import Part
from ecs.jit.instructions.primitives import copy_bytes, fill_bytes, load_i64
from ecs.jit.kernel import entry
from ecs.storage.tables import Tables


class FieldReset(Struct):
    field: i64  # Its address.
    dimensions: i64  # Zero for a scalar. An array's address and shape are read each time, since they may change.
    item: i64  # The address of a scalar's default or of one item's, or zero if that is all zeros.
    item_bytes: i64
    array: i64  # The address of an array's default, which serves while the array is of that size.
    array_bytes: i64


class ResetList(State):
    epoch: i64
    fields: Column[FieldReset]


@entry
def reset_fields(tables: Tables, run: Run, argument: Argument) -> int:
    resets = record_at(ResetList, argument.state)
    if resets.epoch != run.epoch:  # A Python processor may have replaced a resource, or changed an array's type.
        return NEEDS_PYTHON
    for each in resets.fields:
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
    return DONE


class Resets(Part):
    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.list = ResetList()
        self._held: list[Any] = []  # All that the list points into.

    def hooks(self) -> Iterator[StepHook]:
        yield StepHook(True, hook_code(reset_fields), self.list._address, self._list_fields)

    def _list_fields(self) -> None:
        resources = [each for each in self.context.resources.by_key.values() if each._resets_]
        held: list[Any] = [resources]
        self.list["fields"] = [reset for each in resources for reset in _resets_of(each, held)]
        self._held, self.list.epoch = held, self.context.run.epoch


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
        yield FieldReset(
            resource._address + field.offset, dimensions, default, item.nbytes, address_of(array), array.nbytes
        )
