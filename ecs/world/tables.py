"""A query's entities as flat, named columns, for pandas and Arrow."""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ecs.elements.fields import ENTITY_FIELD, NAME_FIELD, EnumField, FieldType, FixedArray, Number
from ecs.elements.schema import Schema


def table_library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f'this needs {name}; in Jostle\'s folder, run: pip install ".[tables]"') from error


def flatten(name: str, of: FieldType, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """One column for each number, named as it is reached in code. Names and enum members become their text."""
    if isinstance(of, Schema):
        for field in of.fields.values():
            yield from flatten(f"{name}.{field.name}", field.type, values[field.name])
    elif isinstance(of, FixedArray):
        for index in range(of.length):
            yield from flatten(f"{name}[{index}]", of.of, values[:, index])
    elif of is ENTITY_FIELD:
        yield from ((f"{name}.{part}", values[part].copy()) for part in ("index", "serial"))
    elif of is NAME_FIELD or isinstance(of, EnumField):
        distinct, positions = np.unique(values, return_inverse=True)
        items = (of.item(each) for each in distinct)
        yield name, np.array([str(getattr(item, "name", item)) for item in items], object)[positions]
    else:
        yield name, values.copy()


def listed(batch: Any, rows: int | None) -> np.ndarray:
    """One list for each entity of a batch of buffers. A record or a handle in it is a dict."""
    parts = {name.lstrip("."): values.tolist() for name, values in flatten("", batch._item_, batch._items)}
    if "" in parts:
        items = parts[""]
    elif isinstance(batch._item_, FixedArray) and isinstance(batch._item_.innermost, Number):
        items = batch._items.tolist()
    else:
        items = [dict(zip(parts, values, strict=True)) for values in zip(*parts.values(), strict=True)]
    lengths = batch.lengths[:rows]
    lists = (items[end - length : end] for end, length in zip(np.cumsum(lengths), lengths, strict=True))
    return np.fromiter(lists, object, len(lengths))
