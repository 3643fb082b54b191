"""Which archetypes, chunks and rows a query matches. Processors and `world.query` share this."""

from collections.abc import Iterable

import numpy as np

from ecs.elements.addresses import address_of
from ecs.elements.kinds import Element, is_masked, stored_bytes
from ecs.storage.scans import ALL, ANY, NONE, Selection, Term, transfer
from ecs.storage.storage import Storage
from ecs.storage.tables import HANDLES, INDEX

Types = Iterable[type[Element]]


class Matcher:
    """Archetypes are matched once each. Rows are looked at only for sparse and enableable elements."""

    def __init__(
        self,
        storage: Storage,
        all_of: Types,
        any_of: Types = (),
        none_of: Types = (),
        even_disabled: type[Element] | None = None,
    ) -> None:
        self._storage = storage
        wanted, either, unwanted = ({storage.elements.number(c): c for c in each} for each in (all_of, any_of, none_of))
        self._wanted = {number for number, cls in wanted.items() if not cls._sparse_}
        self._either = set() if any(cls._sparse_ for cls in either.values()) else set(either)
        self._unwanted = {number for number, cls in unwanted.items() if not is_masked(cls)}
        terms = [
            (number, ALL)
            for number, cls in wanted.items()
            if is_masked(cls) and not (cls is even_disabled and cls._enableable_)
        ]
        terms += [(number, NONE) for number, cls in unwanted.items() if is_masked(cls)]
        terms += [(number, ANY) for number in either] if any(map(is_masked, either.values())) else []
        self.is_masked = bool(terms)
        self.selection = Selection(terms=np.array(terms, Term._schema_.dtype))
        self._archetypes: list[int] = []
        self._archetypes_seen = self._freeings_seen = 0
        self._listed: tuple[int, bool] | None = None
        self._rows = 0

    def archetypes(self) -> list[int]:
        known, freeings = self._storage.archetypes.known, self._storage.archetypes.freeings
        if freeings != self._freeings_seen:
            self._archetypes, self._archetypes_seen, self._freeings_seen, self._listed = [], 0, freeings, None
        for archetype in known[self._archetypes_seen :] if len(known) > self._archetypes_seen else ():
            has = archetype.elements
            if self._wanted <= has and self._unwanted.isdisjoint(has) and (not self._either or self._either & has):
                self._archetypes.append(archetype.number)
                self._listed = None  # Steps list chunks from `selection.archetypes`, so that must have it too.
        self._archetypes_seen = len(known)
        return self._archetypes

    def count(self) -> int:
        """The matching rows. Afterwards `selection` lists the chunks, each with its first row's position."""
        self.refresh(counted=True)
        return self._rows

    def refresh(self, counted: bool) -> None:
        revision = self._storage.revision
        if self._listed not in ((revision, True), (revision, counted)):
            self._rows = self._storage.select(self.selection, self.archetypes(), counted)
            self._listed = revision, counted or not self.is_masked

    def tasks(self) -> np.ndarray:
        self.refresh(counted=True)
        return self.selection._stored("tasks")[: self.selection.task_count]

    def read(self, cls: type[Element] | None) -> np.ndarray:
        """The values of an element that every matching row has, or for None the handles as i64."""
        count = self.count()
        if cls is not None and cls._objects_:
            return self._storage.elements.objects(cls)[self.read(None) & INDEX]
        out = np.empty(count, np.int64 if cls is None else cls._schema_.dtype)
        if cls is None or stored_bytes(cls):
            element = HANDLES if cls is None else self._storage.elements.number(cls)
            transfer(self._storage.tables, self.selection, element, address_of(out), False)
        return out

    def write(self, cls: type[Element], values: np.ndarray) -> None:
        self.refresh(counted=True)
        if cls._objects_:
            self._storage.elements.objects(cls)[self.read(None) & INDEX] = values
        self._storage.advance_version()
        transfer(self._storage.tables, self.selection, self._storage.elements.number(cls), address_of(values), True)
