"""What the worlds of a study recorded, as one table."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from systems.results.files.tables import Table
from systems.scenario.errors import excerpt, suggestion
from systems.studies.errors import StudyError
from systems.studies.records.table import RunTable, as_arrays
from systems.studies.records.worlds import Histories

_ADVICE = "call world.record(T) in the function, and return the world"


def history(table: RunTable, name: str | None) -> Table:
    """Of one class, or for None of all the resources side by side."""
    names = sorted({each for histories in table.histories for each in histories})
    if name is not None and name not in names:
        raise StudyError(f"no run recorded {excerpt(name)}; {suggestion(name, names) if names else _ADVICE}")
    runs = [_of_resources(each) if name is None else _named(name, each.get(name, {})) for each in table.histories]
    if not any(runs):
        advice = f"name one of {', '.join(names)}" if names else _ADVICE
        raise StudyError(f"no run recorded a resource; {advice}")
    lengths = [len(run["step"]) if run else 0 for run in runs]
    keys = as_arrays({key: table.cells[key] for key in ("seed", *table.header.sweep)})
    columns = {key: np.repeat(column, lengths) for key, column in keys.items()}
    for column in dict.fromkeys(column for run in runs for column in run):
        is_text = any(run[column].dtype == object for run in runs if column in run)
        pieces = [
            run[column] if column in run else _blank(length, is_text)
            for run, length in zip(runs, lengths, strict=True)
            if length
        ]
        columns[f"result.{column}" if column in keys else column] = np.concatenate(pieces)
    return columns


def has_resources(table: RunTable) -> bool:
    return any(_is_of_a_resource(each) for histories in table.histories for each in histories.values())


def _is_of_a_resource(recorded: Table) -> bool:
    return "entity.index" not in recorded


def _named(name: str, recorded: Table) -> Table:
    shared = ("step", "entity.index", "entity.serial")
    return {column if column in shared else f"{name}.{column}": values for column, values in recorded.items()}


def _of_resources(histories: Histories) -> Table:
    """A row for each step at which any was recorded."""
    tables = [_named(name, each) for name, each in histories.items() if _is_of_a_resource(each)]
    if not tables:
        return {}
    steps = reduce(np.union1d, [each["step"] for each in tables])
    joined = {"step": steps}
    for each in tables:
        for column, values in each.items():
            if len(values) == len(steps):
                joined.setdefault(column, values)
            elif column != "step":
                joined[column] = _blank(len(steps), values.dtype == object)
                joined[column][np.searchsorted(steps, each["step"])] = values
    return joined


def _blank(length: int, is_text: bool) -> NDArray[Any]:
    return np.full(length, "", object) if is_text else np.full(length, np.nan)
