"""Reading a manifest that cannot be trusted. Each value is checked as it is taken, and a fault names its place."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ecs.errors import SnapshotError

MAX_COUNTER = 2**62  # For steps and versions, which must be able to go on rising in an i64.


@dataclass
class SnapshotBody:
    data: memoryview
    unclaimed: int  # So that a small file cannot describe a huge world by naming one block many times.


class ManifestNode:
    def __init__(self, value: Any, body: SnapshotBody, place: str = "") -> None:
        self.value, self._body, self._place = value, body, place

    def fault(self, problem: str) -> SnapshotError:
        return SnapshotError(f"it is inconsistent: {self._place.lstrip('.') or 'the manifest'} {problem}")

    def require(self, holds: Any, problem: str) -> None:
        if not holds:
            raise self.fault(problem)

    def _as(self, kind: type, name: str) -> Any:
        if type(self.value) is not kind:
            raise self.fault(f"is not {name}")
        return self.value

    def __contains__(self, key: str) -> bool:
        return type(self.value) is dict and key in self.value

    def __getitem__(self, key: str) -> "ManifestNode":
        if key not in self._as(dict, "a table"):
            raise self.fault(f"has no {key!r}")
        return ManifestNode(self.value[key], self._body, f"{self._place}.{key:.60}")

    def entries(self) -> dict[str, "ManifestNode"]:
        return {key: self[key] for key in self._as(dict, "a table")}

    def items(self, count: int | None = None) -> list["ManifestNode"]:
        values = self._as(list, "a list")
        self.require(count in (None, len(values)), f"does not have {count} items")
        return [ManifestNode(value, self._body, f"{self._place}[{i}]") for i, value in enumerate(values)]

    def text(self) -> str:
        return self._as(str, "text")

    def integer(self, least: int = 0, most: float = MAX_COUNTER) -> int:
        if not least <= self._as(int, "a whole number") <= most:
            raise self.fault(f"is not from {least:,} to {most:,}")
        return self.value

    def array(self, dtype: DTypeLike, count: int | None = None) -> np.ndarray:
        """The block that this refers to, as a read-only view."""
        dtype, body = np.dtype(dtype), self._body
        offset, size = (each.integer() for each in self.items(2))
        body.unclaimed -= size
        self.require(offset + size <= len(body.data) and body.unclaimed >= 0, "claims bytes that the body lacks")
        count = size // max(dtype.itemsize, 1) if count is None else count
        self.require(size == count * dtype.itemsize, f"has {size:,} bytes, not {count:,} items of {dtype.itemsize}")
        return np.ndarray(count, dtype, body.data[offset : offset + size])

    def numbers(self, dtype: DTypeLike, least: int, most: int, count: int | None = None) -> np.ndarray:
        values = self.array(dtype, count)
        in_range = not len(values) or least <= values.min() <= values.max() <= most
        self.require(in_range, f"has a number that is not from {least:,} to {most:,}")
        return values
