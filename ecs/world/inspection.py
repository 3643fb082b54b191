"""All that one entity has, for people to read."""

from collections.abc import Iterator, Mapping

import numpy as np

from ecs import display
from ecs.elements.column import handles
from ecs.elements.kinds import Element
from ecs.errors import counted
from ecs.grids.state import Grids
from ecs.messages.mail import Mail
from ecs.relations.index import Relations
from ecs.spaces.state import Spaces
from ecs.storage.storage import Storage

MESSAGES_SHOWN = 10


class Inspection(Mapping[type[Element], Element]):
    """Copies of an entity's elements, by class and in order of name."""

    def __init__(
        self,
        storage: Storage,
        word: np.ndarray,
        relations: Relations,
        mail: Mail | None,
        spaces: Spaces | None,
        grids: Grids | None,
    ) -> None:
        classes = storage.elements_of(word)
        self.entity = handles(word)[0]
        self._values = {cls: storage.value(word, cls) for cls in classes}
        self.disabled = {cls for cls in classes if storage.locate(word, storage.elements.number(cls), True)[1] <= 0}
        self.source_counts = relations.source_counts(word)  # For each relation that points at it.
        self.messages = list(mail.waiting_for(self.entity)) if mail else []  # Each with the processor yet to read it.
        self.spaces = spaces.holding(word) if spaces else []
        self.grids = grids.holding(word) if grids else []

    def __getitem__(self, cls: type[Element]) -> Element:
        return self._values[cls]

    def __iter__(self) -> Iterator[type[Element]]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def _rows(self) -> list[tuple[str, str]]:
        rows = [
            (repr(value).removesuffix("()"), cls._schema_.kind + ", disabled" * (cls in self.disabled))
            for cls, value in self.items()
        ]
        rows += [
            (f"{cls.__name__} of {counted(count, 'entity', 'entities')}", "points here")
            for cls, count in self.source_counts.items()
        ]
        rows += [(cls.__name__, "space") for cls in self.spaces] + [(cls.__name__, "grid") for cls in self.grids]
        rows += [(repr(message), f"message for {reader}") for reader, message in self.messages[:MESSAGES_SHOWN]]
        if len(self.messages) > MESSAGES_SHOWN:
            rows.append((f"and {len(self.messages) - MESSAGES_SHOWN:,} more", "messages"))
        return rows

    def __repr__(self) -> str:
        return "\n".join([str(self.entity), *(f"  {value}  [{kind}]" for value, kind in self._rows())])

    def _repr_html_(self) -> str:
        return display.panel(str(self.entity), display.table(("element", "kind"), self._rows(), "ll"))
