"""Columns as CSV that a spreadsheet can open safely."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Table = dict[str, NDArray[Any]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_ROWS_A_BATCH = 50_000


def as_text(name: str) -> str:
    """The apostrophe tells a spreadsheet that this is text and not a formula to run."""
    return f"'{name}" if name.lstrip(" ").startswith(_FORMULA_STARTS) else name


def write_csv(path: Path, table: Table, append: bool = False) -> None:
    with path.open("a" if append else "w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        if not append:
            rows.writerow(table)
        for first in range(0, len(next(iter(table.values()))), _ROWS_A_BATCH):
            columns = (_cells(column[first : first + _ROWS_A_BATCH]) for column in table.values())
            rows.writerows(zip(*columns, strict=True))


def _cells(column: NDArray[Any]) -> Iterable[object]:
    if column.dtype != object:
        return (value if value == value else "" for value in column.tolist())
    return map({name: as_text(name) for name in set(column)}.get, column)
