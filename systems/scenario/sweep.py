"""The `[sweep]` table: lists of values by dotted key."""

import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, PlainValidator

from systems.scenario.errors import ScenarioError, at, excerpt

MOST_VARIANTS = 1000
_DEEPEST = 16
_LARGEST = {int: 2**63, float: math.inf}
_DATA = (str, int, float, list, tuple, dict, set, frozenset, type(None), np.ndarray, BaseModel, PurePath)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")

Values = dict[str, Any]


def read_sweep(table: object) -> dict[str, list[Any]]:
    """Raises `ScenarioError` unless each key has a list of different values."""
    if not isinstance(table, Mapping):
        raise ScenarioError(f'must be a table of lists, such as "groups.NAME.count" = [50, 100], not {excerpt(table)}')
    sweep: dict[str, list[Any]] = {}
    for key, values in _dotted(table):
        with at(key):
            if key in sweep:
                raise ScenarioError("is given twice")
            if key == "seed":
                raise ScenarioError("cannot be swept; every variant is run with the seeds that --seed and --runs give")
            sweep[key] = _read_values(values)
    if (variants := math.prod(map(len, sweep.values()))) > MOST_VARIANTS:
        raise ScenarioError(f"its values combine into {variants:,} variants; the limit is {MOST_VARIANTS:,}")
    return sweep


Sweep = Annotated[dict[str, list[Any]], PlainValidator(read_sweep)]


def _dotted(table: Mapping[Any, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted key that has no quotes as nested tables."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value and len(above) < _DEEPEST:
            yield from _dotted(value, (*above, str(key)))
        else:
            yield ".".join((*above, str(key))), value


def _read_values(values: Any) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping | set | frozenset)
    if not is_list or getattr(values, "ndim", 1) == 0:
        raise ScenarioError(f"must be a list of values in square brackets, not {excerpt(values)}")
    listed = [
        each.item() if isinstance(each, np.generic) else each for each in itertools.islice(values, MOST_VARIANTS + 1)
    ]
    if not 0 < len(listed) <= MOST_VARIANTS:
        raise ScenarioError(f"needs from 1 to {MOST_VARIANTS:,} values, not {'more' if listed else 0}")
    seen = set()
    for cell in cells(listed):
        if cell in seen:
            raise ScenarioError(f"lists {excerpt(cell)} twice")
        seen.add(cell)
    return listed


def combinations(sweep: Mapping[str, list[Any]]) -> list[Values]:
    """The last key changes fastest. With no keys there is one, which is empty."""
    return [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]


def cells(values: Sequence[Any]) -> list[int | float | str]:
    """One key's values, as a table shows them. Objects that would look alike, such as lambdas, are numbered."""
    found = [shown(value) for value in values]
    uses = Counter(found)
    return [
        f"{cell} #{number}" if uses[cell] > 1 and not isinstance(value, _DATA) else cell
        for number, (value, cell) in enumerate(zip(values, found, strict=True), 1)
    ]


def shown(value: Any) -> int | float | str:
    """A value as one cell of a table: a finite number or text as it is, and anything else as JSON."""
    if isinstance(value, str) or (type(value) in (int, float) and abs(value) < _LARGEST[type(value)]):
        return value
    if isinstance(value, bool | int | float | list | tuple | dict | None):
        return json.dumps(value, ensure_ascii=False, default=_plain, skipkeys=True)
    return plain if isinstance(plain := _plain(value), str) else shown(plain)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, PurePath):
        return value.as_posix()
    # An object's address and a set's order differ from process to process, which would stop a study from resuming.
    if isinstance(value, set | frozenset):
        return sorted(value, key=lambda each: str(shown(each)))
    return getattr(value, "__name__", None) or _ADDRESS.sub("", str(value))


def describe(values: Values) -> str:
    return ", ".join(f"{key} = {excerpt(shown(value))}" for key, value in values.items())
