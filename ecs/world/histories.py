"""A history as one flat structured array."""

import numpy as np

from ecs.measuring.history import History
from ecs.world.tables import flatten


def history_table(history: History, clear: bool) -> np.ndarray:
    samples, values = history.samples(), history.values()
    columns = {"step": np.repeat(samples["step"], samples["rows"])}
    if history.of_entities:
        columns["entity"] = history.handles()
    for field in history.fields:
        columns.update(flatten(field.name, field.type, values[field.name]))
    table = np.empty(len(columns["step"]), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        table[name] = column
    if clear:
        history.clear()
    return table
