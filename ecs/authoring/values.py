"""From what a person wrote to the value of a field. Stricter than NumPy: `true` is no number, and 1 is no bool."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecs.authoring.places import blaming, inside, table_of, unknown, wrong
from ecs.elements.entity import Entity
from ecs.elements.fields import ENTITY_FIELD, NAME_FIELD, EnumField, FieldType, FixedArray, Number
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.kinds import Element
from ecs.elements.schema import Schema
from ecs.elements.vectors import Vector


def is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple | Vector) or (isinstance(value, np.ndarray) and value.ndim > 0)


def assign_fields(element: Element, fields: Mapping[str, Any], where: str) -> None:
    """Change the fields that a table names. A buffer has one, `items`, which is a list."""
    if not isinstance(element, Buffer):
        return assign(element._data, element._schema_, fields, where)
    of = element._item_
    for name, given in table_of(fields, where, ["items"], f"field of {type(element).__name__} called").items():
        if not is_sequence(given):
            raise wrong(inside(where, name), f"a list of {of.description}", given)
        element.items = np.broadcast_to(of.zero(), (len(given), *of.dtype.shape))
        for i, each in enumerate(given):
            assign(element._items[i, ...], of, each, f"{inside(where, name)}[{i}]")


def assign(target: np.ndarray, of: FieldType, value: Any, where: str) -> None:
    """Store one value. A table for a record changes only the fields that it names."""
    if isinstance(of, Schema) and isinstance(value, Mapping):
        for name, each in table_of(value, where, of.fields, f"field of {of.name} called").items():
            assign(target[name], of.fields[name].type, each, inside(where, name))
    elif isinstance(of, FixedArray):
        if not is_sequence(value):
            return assign(target, of.innermost, value, where)
        if len(value) != of.length:
            raise wrong(where, f"{of.length} items", value)
        for i, each in enumerate(value):
            assign(target[i, ...], of.of, each, f"{where}[{i}]")
    else:
        with blaming(where):
            target[...] = of.cast(_single(of, value, where))


def _single(of: FieldType, value: Any, where: str) -> Any:
    is_bool = isinstance(value, bool | np.bool_)
    is_number = isinstance(value, int | float | np.integer | np.floating) and not is_bool
    if isinstance(of, EnumField):
        if isinstance(value, str):
            return _member(of, value, where)
        expected, fits = f"one of {', '.join(of.cls.__members__)}", is_number
    elif isinstance(of, Number):
        expected, fits = ("true or false", is_bool) if of.dtype.kind == "b" else ("a number", is_number)
    elif isinstance(of, Schema):
        expected, fits = f"a table of the fields of {of.name}", isinstance(value, of.cls) and not value._data.ndim
    elif of is ENTITY_FIELD:
        expected, fits = "an Entity, which only Python can give", isinstance(value, Entity)
    else:
        expected, fits = "text", of is not NAME_FIELD or isinstance(value, str)
    if not fits:
        raise wrong(where, expected, value)
    return value


def _member(of: EnumField, name: str, where: str) -> Any:
    """Files are written in lower case and Python's members in upper, so case counts only where it must."""
    members = of.cls.__members__
    found = [name] if name in members else [each for each in members if each.casefold() == name.casefold()]
    if len(found) != 1:
        raise unknown(where, f"{of.cls.__name__} called", name, [each.lower() for each in members])
    return members[found[0]]
