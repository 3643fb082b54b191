"""The parts of a world, in a file. A part's state is sections of small settings and typed tables."""

from typing import Any

import numpy as np

from ecs.elements.fields import ENTITY_FIELD, FieldType
from ecs.errors import SnapshotError
from ecs.execution.parts import Part, Section
from ecs.snapshots.classes import Classes, sort_key
from ecs.snapshots.descriptions import difference
from ecs.snapshots.manifest import ManifestNode
from ecs.snapshots.symbols import SymbolReader

MAX_ROWS = 2**40  # Rows with no bytes cost a file nothing.


def sections_by_part(context: Any, for_digest: bool = False) -> dict[str, list[Section]]:
    """In an order that does not depend on how they came to be. A part that holds nothing is left out."""
    parts = [part for part in context.parts.values() if part.saved_as and (part.is_digested or not for_digest)]
    found = {part.saved_as: list(part.sections()) for part in parts}
    return {
        name: sorted(found[name], key=lambda each: (each.name, sort_key(each.cls) if each.cls else ()))
        for name in sorted(found)
        if found[name]
    }


def have_lived(handles: np.ndarray, serials: np.ndarray) -> np.ndarray:
    index, serial = handles["index"], handles["serial"]
    return (serial > 0) & (serial <= serials[np.where(index < len(serials), index, 0)])


class SavedSection(Section):
    """A section of a file. Only its part knows the type of each table, so a table is checked as it is taken."""

    def __init__(self, saved: ManifestNode, classes: Classes, symbols: SymbolReader, serials: np.ndarray) -> None:
        settings = {name: each.value for name, each in saved["settings"].entries().items()}
        super().__init__(saved["name"].text(), classes.needed(saved["class"]) if "class" in saved else None, settings)
        self.saved, self._symbols, self._serials = saved, symbols, serials
        self._taken: dict[str, np.ndarray] = {}

    def _values(self, name: str, of: FieldType) -> np.ndarray:
        table = self.saved["tables"][name]
        if found := difference(table["type"], of, name):
            raise table.fault(f"has another type: {found}")
        if name not in self._taken:
            rows = table["rows"].integer(0, MAX_ROWS)
            self._taken[name] = self._symbols.values(table["values"], of, rows, name)
        return self._taken[name]

    def handles(self, name: str, count: int | None = None) -> np.ndarray:
        handles = self.table(name, ENTITY_FIELD, count)
        is_known = have_lived(handles, self._serials) | (handles.view("<i8") == 0)
        self.require(is_known.all(), f"has in {name!r} an entity that never was")
        return handles


SavedParts = dict[type[Part], list[SavedSection]]


def parse_parts(saved: ManifestNode, classes: Classes, symbols: SymbolReader, serials: np.ndarray) -> SavedParts:
    parts = {}
    for name, listed in saved.entries().items():
        if name not in Part.by_saved_name:
            raise SnapshotError(f"it holds {name!r:.60}, which this version of Jostle does not know")
        parts[Part.by_saved_name[name]] = [SavedSection(each, classes, symbols, serials) for each in listed.items()]
    return parts


def refuse_repeats(parts: SavedParts) -> None:
    for sections in parts.values():
        seen: dict[tuple[str, Any], Section] = {}
        for each in sections:
            each.saved.require(seen.setdefault((each.name, each.cls), each) is each, "repeats an earlier section")


def load_parts(parts: SavedParts, context: Any) -> None:
    for cls, sections in parts.items():
        for section in sections:
            try:
                context.part(cls).load(section)
            except SnapshotError:
                raise
            except ValueError as error:
                raise section.saved.fault(str(error)) from None
