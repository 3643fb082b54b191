"""Fields whose integers stand for something: names, enum members and bools.

Compiled code can store any integer in one, and a world that has done so must still be saved. So a file lists those
integers as its strays, and a value that is neither known nor listed is a fault.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ecs.elements.fields import NAME_FIELD, EnumField, FieldType, FixedArray
from ecs.elements.name import name_of, stable_hash
from ecs.elements.schema import Schema
from ecs.snapshots.container import Writer
from ecs.snapshots.manifest import ManifestNode

ENCODING = ("utf-8", "surrogatepass")  # A str from a file name can hold a lone surrogate.


def _unlisted(of: FieldType, values: np.ndarray, path: str) -> Iterator[tuple[str, FieldType, np.ndarray]]:
    """For each such field inside `values`, its integers that the type itself gives no meaning."""
    if isinstance(of, Schema):
        for name, field in of.fields.items():
            yield from _unlisted(field.type, values[name], f"{path}.{name}")
    elif isinstance(of, FixedArray):
        yield from _unlisted(of.innermost, values, path)
    elif of is NAME_FIELD:
        yield path, of, np.unique(values[values != 0])
    elif isinstance(of, EnumField):
        yield path, of, np.unique(values[~np.isin(values, list(of.cls))])
    elif of.dtype.kind == "b":
        raw = values.view(np.uint8)
        yield path, of, np.unique(raw[raw > 1])


class SymbolWriter:
    def __init__(self) -> None:
        self._texts: set[str] = set()
        self._strays: set[int] = set()

    def note(self, of: FieldType, values: np.ndarray) -> None:
        for _, leaf, integers in _unlisted(of, values, ""):
            if leaf is NAME_FIELD:
                self._note_names(integers.tolist())
            else:
                self._strays.update(integers.tolist())

    def _note_names(self, identifiers: list[int]) -> None:
        for identifier in identifiers:
            try:
                self._texts.add(name_of(identifier))
            except ValueError:
                self._strays.add(identifier)

    def write(self, writer: Writer) -> dict[str, Any]:
        texts = sorted(text.encode(*ENCODING) for text in self._texts)
        return {
            "name_sizes": writer.block(np.array([len(text) for text in texts], "<u4")),
            "names": writer.block(np.frombuffer(b"".join(texts), np.uint8)),
            "strays": writer.block(np.array(sorted(self._strays), "<i8")),
        }


class SymbolReader:
    def __init__(self, saved: ManifestNode) -> None:
        ends = np.cumsum(saved["name_sizes"].array("<u4"), dtype=np.int64).tolist()
        data = saved["names"].array(np.uint8, ends[-1] if ends else 0).tobytes()
        try:
            self.texts = [data[start:end].decode(*ENCODING) for start, end in pairwise([0, *ends])]
        except UnicodeDecodeError:
            raise saved["names"].fault("is not UTF-8") from None
        self._strays = saved["strays"].array("<i8")
        self._identifiers = np.concatenate([np.array(list(map(stable_hash, self.texts)), np.int64), self._strays])

    def values(self, saved: ManifestNode, of: FieldType, count: int | None, name: str) -> np.ndarray:
        """A block of values of this type."""
        values = saved.array(of.dtype, count)
        self.check(saved, of, values, name)
        return values

    def check(self, saved: ManifestNode, of: FieldType, values: np.ndarray, name: str) -> None:
        for path, leaf, integers in _unlisted(of, values, name):
            for integer in integers[~np.isin(integers, self._identifiers if leaf is NAME_FIELD else self._strays)]:
                raise saved.fault(f"gives {path} the value {integer}, which is no {leaf.description}")
