"""What a snapshot holds, once it has been checked. A parser for any format gives this."""

from dataclasses import dataclass

import numpy as np

from ecs.elements.kinds import Element
from ecs.elements.resource import Resource
from ecs.snapshots.container import FilePath
from ecs.snapshots.sections import SavedParts


@dataclass
class SavedElement:
    """Each array runs over the archetypes that have the element, in order. One that it does not need is None."""

    cls: type[Element]
    values: np.ndarray | None = None
    versions: np.ndarray | None = None
    enabled: np.ndarray | None = None
    owners: np.ndarray | None = None
    keys: np.ndarray | None = None
    lengths: np.ndarray | None = None  # Of buffers, whose `values` are their items end to end.


@dataclass
class SavedArchetype:
    classes: frozenset[type[Element]]
    groups: dict[type[Element], int]  # Positions in each shared fragment's `keys`.
    chunk_count: int


@dataclass
class SavedEntities:
    serials: np.ndarray  # By slot, with the null handle's.
    free_slots: np.ndarray
    row_slots: np.ndarray
    chunk_rows: np.ndarray
    chunk_versions: np.ndarray
    columnless_versions: np.ndarray


@dataclass
class Contents:
    path: FilePath
    chunk_bytes: int
    max_rows: int | None
    seed: int
    phases: list[str]
    clock: np.ndarray
    dropped: int
    version: int
    seen: dict[str, int]
    entities: SavedEntities
    archetypes: list[SavedArchetype]
    elements: list[SavedElement]
    resources: list[Resource]
    signals: tuple[np.ndarray, np.ndarray, np.ndarray]  # Entities, names and due times.
    inboxes: dict[str, np.ndarray]
    names: list[str]
    parts: SavedParts
    archetypes_until_freeing: int
