"""Columns as CSV that a spreadsheet can open safely."""

import csv
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from numpy.typing import NDArray

from systems.results.files.atomic import replacing

Table = dict[str, NDArray[Any]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_ROWS_A_BATCH = 50_000


def as_text(name: str) -> str:
    """The apostrophe tells a spreadsheet that this is text and not a formula to run."""
    return f"'{name}" if name.lstrip(" ").startswith(_FORMULA_STARTS) else name


def write_csv(path: Path, table: Mapping[str, NDArray[Any] | list[Any]]) -> None:
    """NaN and None are empty cells. The file is whole or absent."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerow(map(as_text, table))
        _write_rows(file, table)


def append_csv(path: Path, table: Mapping[str, NDArray[Any] | list[Any]]) -> None:
    """Add rows to a file that `write_csv` made."""
    with path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
        _write_rows(file, table)


def _write_rows(file: IO[str], table: Mapping[str, NDArray[Any] | list[Any]]) -> None:
    for first in range(0, len(next(iter(table.values()))), _ROWS_A_BATCH):
        columns = (_cells(column[first : first + _ROWS_A_BATCH]) for column in table.values())
        csv.writer(file).writerows(zip(*columns, strict=True))


def _cells(column: NDArray[Any] | list[Any]) -> Iterable[object]:
    if not isinstance(column, list) and column.dtype != object:
        return (value if value == value else "" for value in column.tolist())
    # A spreadsheet would also take -inf for a formula.
    return (as_text(str(cell)) if isinstance(cell, str) or cell == -math.inf else cell for cell in column)
