"""From a file of any format to its contents. Whatever storage will rely on is checked here."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from ecs.elements.entity import HANDLE
from ecs.elements.fields import NAME_FIELD
from ecs.elements.record import Record
from ecs.errors import SnapshotError
from ecs.snapshots.classes import Classes, refuse_twins
from ecs.snapshots.container import FilePath, read_container
from ecs.snapshots.contents import Contents, SavedEntities
from ecs.snapshots.manifest import MAX_COUNTER, ManifestNode, SnapshotBody
from ecs.snapshots.parsing_elements import ElementParser
from ecs.snapshots.parsing_resources import parse_resource
from ecs.snapshots.sections import have_lived, parse_parts, refuse_repeats
from ecs.snapshots.symbols import SymbolReader
from ecs.storage.archetypes import MANY_EMPTY
from ecs.storage.layout import MAX_CHUNK_BYTES, MIN_CHUNK_BYTES
from ecs.storage.tables import LAST_SERIAL, MAX_ENTITIES

CLOCK = np.dtype([("dt", "<f4"), ("elapsed", "<f8"), ("step", "<i8")])
ADDED_IN_FORMAT_2 = {"parts": {}, "archetypes_until_freeing": MANY_EMPTY}  # With what each is for an older file.


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except SnapshotError as error:
        raise SnapshotError(f"cannot load {path}: {error}") from None


def read_snapshot(path: FilePath, elements: Iterable[type[Record]]) -> Contents:
    classes = Classes(elements)
    with naming(path):
        version, manifest, body = read_container(path)
        root = ManifestNode(manifest, SnapshotBody(body, len(body)))
        if version == 1:  # The checksum does not cover the format's number.
            root.require(root.entries().keys().isdisjoint(ADDED_IN_FORMAT_2), "is of a later format than its file")
            manifest.update(ADDED_IN_FORMAT_2)
        return _parse(root, classes, path)


def _parse(root: ManifestNode, classes: Classes, path: FilePath) -> Contents:
    chunk_bytes = root["chunk_bytes"].integer(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES)
    max_rows = None if root["max_rows"].value is None else root["max_rows"].integer(1, math.inf)
    phases = [each.text() for each in root["phases"].items()]
    root["phases"].require(len(set(phases)) == len(phases), "names a phase twice")
    version, symbols = root["version"].integer(), SymbolReader(root["symbols"])
    entities = _entities(root, version)
    parser = ElementParser(root, entities, classes, symbols)
    resources = [(each, classes.needed(each)) for each in root["resources"].items()]
    parts = parse_parts(root["parts"], classes, symbols, entities.serials)
    classes.require_all()
    refuse_twins(resources)
    refuse_repeats(parts)
    return Contents(
        path=path,
        chunk_bytes=chunk_bytes,
        max_rows=max_rows,
        seed=root["seed"].integer(-(2**63), 2**63 - 1),
        phases=phases,
        clock=_clock(root["clock"]),
        dropped=root["dropped"].integer(),
        version=version,
        seen={name: each.integer(0, version) for name, each in root["seen"].entries().items()},
        entities=entities,
        elements=parser.elements(version),
        archetypes=parser.archetypes(chunk_bytes, max_rows),
        resources=[parse_resource(saved, cls, classes, symbols) for saved, cls in resources],
        signals=_signals(root["signals"], entities, symbols),
        inboxes={name: _signalled(each, entities) for name, each in root["inboxes"].entries().items()},
        names=symbols.texts,
        parts=parts,
        archetypes_until_freeing=root["archetypes_until_freeing"].integer(),
    )


def _clock(saved: ManifestNode) -> np.ndarray:
    clock = saved.array(CLOCK, 1).reshape(())
    dt, elapsed, step = clock.item()
    saved.require(dt >= 0 and elapsed >= 0 and 0 <= step <= MAX_COUNTER, "holds a time that no world reaches")
    return clock


def _entities(root: ManifestNode, version: int) -> SavedEntities:
    serials = root["serials"].numbers("<u4", 1, LAST_SERIAL)
    root["serials"].require(len(serials) < MAX_ENTITIES, f"has {MAX_ENTITIES:,} slots or more")
    rows = root["chunk_rows"].numbers("<u4", 1, MAX_CHUNK_BYTES).astype(np.int64)
    entities = SavedEntities(
        serials=np.concatenate([np.zeros(1, np.uint32), serials]),
        free_slots=root["free_slots"].numbers("<u4", 1, len(serials)),
        row_slots=root["row_slots"].numbers("<u4", 1, len(serials), int(rows.sum())),
        chunk_rows=rows,
        chunk_versions=root["chunk_versions"].numbers("<i8", 0, version, len(rows)),
        columnless_versions=root["columnless_versions"].numbers("<i8", 0, version, len(rows)),
    )
    _check_slots(root, entities)
    return entities


def _check_slots(root: ManifestNode, entities: SavedEntities) -> None:
    """Each slot is exactly one of alive, free and retired."""
    free, alive = entities.free_slots, entities.row_slots
    is_listed = np.zeros(len(entities.serials), bool)
    is_listed[alive] = True
    root["row_slots"].require(np.count_nonzero(is_listed) == len(alive), "puts an entity in two rows")
    is_listed[free] = True
    root["free_slots"].require(np.count_nonzero(is_listed) == len(alive) + len(free), "has a living or repeated slot")
    is_spent = entities.serials == LAST_SERIAL
    root["free_slots"].require(not is_spent[free].any(), "has a slot whose serials are used up")
    root["serials"].require((is_listed | is_spent)[1:].all(), "has a slot that is neither alive, free nor retired")


def _signalled(saved: ManifestNode, entities: SavedEntities) -> np.ndarray:
    """An entity can die after it is signalled, but it has lived."""
    handles = saved.array(HANDLE)
    saved.require(have_lived(handles, entities.serials).all(), "signals an entity that never was")
    return handles.view("<i8")


def _signals(
    saved: ManifestNode, entities: SavedEntities, symbols: SymbolReader
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    words = _signalled(saved["entities"], entities)
    due = saved["due"].array("<f8", len(words))
    saved["due"].require((due >= 0).all(), "holds a time that no world reaches")
    return words, symbols.values(saved["names"], NAME_FIELD, len(words), "a signal's name"), due
