"""Runs whose function returns a world: stepping it, and reading its results."""

import enum
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import ecs
from systems.records import field_names
from systems.results.files.tables import Table
from systems.scenario.errors import excerpt

MOST_RECORDED = 10_000_000
Histories = dict[str, Table]


class Stepping(NamedTuple):
    """What a study does with each world."""

    steps: int | None = None
    dt: float = 1.0
    measure: Callable[[ecs.World], object] | None = None


class WorldResult(NamedTuple):
    values: Mapping[str, Any]
    histories: Histories


def finish(returned: object, stepping: Stepping) -> object:
    """A `WorldResult` for a world. Anything else is given back as it is."""
    if not isinstance(returned, ecs.World):
        if stepping != Stepping():
            raise TypeError(f"with steps= or measure=, a run must return its ecs.World, not {excerpt(returned)}")
        return returned
    if stepping.steps is None and not returned.time.step:
        raise ValueError("the run returned a world that has taken no step; give the study steps=")
    if stepping.steps:
        returned.step(stepping.dt, steps=stepping.steps)
    measured = stepping.measure(returned) if stepping.measure else {}
    if not isinstance(measured, Mapping | int | float | np.number | np.bool_):
        raise TypeError(f"measure= must return a number or a dictionary, not {excerpt(measured)}")
    values = dict(measured) if isinstance(measured, Mapping) else {"value": measured}
    own = [each for each in returned.resources() if type(each).__module__.partition(".")[0] not in ("ecs", "systems")]
    found = [
        cell for name, each in zip(_names([*map(type, own)]), own, strict=True) for cell in _scalars(name, each)
    ] + [("entities", len(returned)), ("steps", returned.time.step)]
    return WorldResult(values | {name: cell for name, cell in found if name not in values}, _histories(returned))


def _names(classes: list[Any]) -> list[str]:
    uses = Counter(cls.__name__ for cls in classes)
    return [cls.__name__ if uses[cls.__name__] == 1 else f"{cls.__module__}.{cls.__name__}" for cls in classes]


def _scalars(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Named as a history's columns are. A resource's own arrays are left out."""
    if isinstance(value, ecs.Record):
        for field in field_names(type(value)):
            if not (isinstance(value, ecs.Resource) and isinstance(value[field], np.ndarray)):
                yield from _scalars(f"{name}.{field}", value[field])
    elif isinstance(value, np.ndarray | ecs.Vec2 | ecs.Vec3 | ecs.Quat):
        for index in range(len(value)):
            yield from _scalars(f"{name}[{index}]", value[index])
    elif isinstance(value, ecs.Entity):
        yield from ((f"{name}.index", value.index), (f"{name}.serial", value.serial))
    else:
        yield name, value.name if isinstance(value, enum.Enum) else value


def _histories(world: ecs.World) -> Histories:
    classes = world.recorded()
    tables = {name: world.history(cls) for name, cls in zip(_names(classes), classes, strict=True)}
    histories = {name: dict(_columns("", table)) for name, table in tables.items() if len(table)}
    if (count := sum(len(column) for table in histories.values() for column in table.values())) > MOST_RECORDED:
        raise ValueError(
            f"a run recorded {count:,} values, and the limit is {MOST_RECORDED:,}; give world.record a larger every="
        )
    return histories


def _columns(name: str, values: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """With the types that they have when they are read back from a journal."""
    if values.dtype.names:
        for field in values.dtype.names:
            yield from _columns(f"{name}.{field}".lstrip("."), np.asarray(values)[field])
    elif values.dtype.kind in "iu":
        yield name, values.astype(np.int64 if values.max() < 2**63 else np.float64)
    else:
        yield name, values.astype({"f": np.float64, "b": np.bool_}.get(values.dtype.kind, object))
