"""Storage as whole arrays in sweep order, with no Python for an entity or a chunk."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ecs.elements.addresses import address_of
from ecs.elements.interplay.buffer import Buffer
from ecs.elements.kinds import ChunkFragment, stored_bytes
from ecs.jit.instructions.primitives import copy_bytes, load_i64, store_i32
from ecs.jit.kernel import entry
from ecs.schedule.signals import PENDING, Signals
from ecs.snapshots.container import bytes_of
from ecs.storage.archetypes import SharedValue
from ecs.storage.layout import WORD
from ecs.storage.scans import Selection
from ecs.storage.storage import Storage
from ecs.storage.tables import ABSENT, HANDLE_BYTES, Tables


@entry
def _copy_runs(addresses: int, sizes: int, count: int, dense: int, into_storage: bool) -> None:
    for i in range(count):
        stored, size = load_i64(addresses + 8 * i), load_i64(sizes + 8 * i)
        copy_bytes(stored if into_storage else dense, dense if into_storage else stored, size)
        dense += size


@entry
def _list_free_slots(tables: Tables, out: int) -> None:
    index = tables.free_slot
    for i in range(tables.free_slot_count):
        store_i32(out + 4 * i, index)
        index = tables.slots[index].row


class Runs:
    """A run of bytes in each of some chunks, which together make one array."""

    def __init__(self, addresses: np.ndarray, sizes: np.ndarray | int) -> None:
        self._addresses, self._sizes = addresses.astype(np.int64), np.full(len(addresses), sizes, np.int64)

    def _copy(self, dense: np.ndarray, into_storage: bool) -> None:
        if dense.nbytes != self._sizes.sum():
            raise AssertionError(f"{dense.nbytes} bytes do not fit runs of {self._sizes.sum()}")
        runs = address_of(self._addresses), address_of(self._sizes), len(self._sizes)
        _copy_runs(*runs, address_of(dense), into_storage)

    def read(self, dtype: DTypeLike) -> np.ndarray:
        dense = np.empty(int(self._sizes.sum()) // max(np.dtype(dtype).itemsize, 1), dtype)
        self._copy(dense, False)
        return dense

    def write(self, values: np.ndarray) -> None:
        self._copy(bytes_of(values), True)


@dataclass(frozen=True)
class Chunks:
    """Chunks that are in use, in sweep order."""

    storage: Storage
    numbers: np.ndarray

    @classmethod
    def all_of(cls, storage: Storage) -> "Chunks":
        selection = Selection()
        storage.select(selection, list(range(len(storage.archetypes.known))), counted=False)
        return cls(storage, selection._stored("tasks")["chunk"][: selection.task_count])

    def field(self, name: str) -> np.ndarray:
        return self.storage.tables._stored("chunks")[name][self.numbers].astype(np.int64)

    def _place(self, element: int, name: str) -> np.ndarray:
        tables = self.storage.tables
        return tables._stored("places")[name][self.field("archetype") * tables.places_per_archetype + element]

    def having(self, element: int) -> "Chunks":
        return Chunks(self.storage, self.numbers[self._place(element, "offset") != ABSENT])

    def handles(self) -> Runs:
        offsets = self.storage.tables._stored("archetypes")["header_bytes"][self.field("archetype")]
        return Runs(self.field("address") + offsets, HANDLE_BYTES * self.field("count"))

    def values(self, element: int) -> Runs:
        cls = self.storage.elements.classes[element]
        counts = 1 if issubclass(cls, ChunkFragment) else self.field("count")
        return Runs(self.field("address") + self._place(element, "offset"), stored_bytes(cls) * counts)

    def buffers(self, element: int) -> Buffer:
        """Every row's, as a batch. The bytes in a chunk hold addresses and spare room, so they are no state."""
        cls: Any = self.storage.elements.classes[element]
        return self.storage.read_buffers(self.handles().read(np.int64), cls)

    def versions(self, element: int | None = None) -> Runs:
        """For None, the version that stands for every element without a column."""
        return Runs(self.field("address") + (0 if element is None else self._place(element, "version")), WORD)

    def _masks(self, element: int) -> tuple[Runs, np.ndarray]:
        """The bytes of the enable masks, and which of their bits belong to rows."""
        rows = self.field("count")
        is_row = np.repeat(np.tile([True, False], len(rows)), np.column_stack([rows, -rows % 8]).reshape(-1))
        return Runs(self.field("address") + self._place(element, "mask"), (rows + 7) // 8), is_row

    def read_enabled(self, element: int) -> np.ndarray:
        """One bit a row, packed with no gap between chunks."""
        runs, is_row = self._masks(element)
        return np.packbits(np.unpackbits(runs.read(np.uint8), bitorder="little")[is_row], bitorder="little")

    def write_enabled(self, element: int, packed: np.ndarray) -> None:
        runs, is_row = self._masks(element)
        bits = np.zeros(len(is_row), np.uint8)
        bits[is_row] = np.unpackbits(packed, count=int(is_row.sum()), bitorder="little")
        runs.write(np.packbits(bits, bitorder="little"))


def serials(storage: Storage) -> np.ndarray:
    """Of every slot that has been used, from slot 1."""
    return storage.tables._stored("slots")["serial"][1 : storage.tables.slot_count]


def free_slots(storage: Storage) -> np.ndarray:
    """In the order in which they will be taken."""
    indices = np.empty(storage.tables.free_slot_count, "<u4")
    _list_free_slots(storage.tables, address_of(indices))
    return indices


def sparse_members(storage: Storage, element: int) -> tuple[np.ndarray, np.ndarray]:
    """The slots that have a sparse element, in rising order, and their values if it has any bytes."""
    sparse, cls = storage.elements.sparse_sets[element], storage.elements.classes[element]
    owners, size = np.flatnonzero(sparse.positions).astype("<u4"), stored_bytes(cls)
    if not size:
        return owners, np.empty(0, np.uint8)
    return owners, np.ndarray(len(sparse.owners), f"V{size}", sparse.values)[sparse.positions[owners] - 1].view(
        cls._schema_.dtype
    )


def shared_values(storage: Storage) -> dict[int, list[SharedValue]]:
    by_element: dict[int, list[SharedValue]] = {}
    for (element, _), value in storage.archetypes.shared_values.items():
        by_element.setdefault(element, []).append(value)
    return by_element


def pending_signals(signals: Signals) -> np.ndarray:
    """In one order, however they were posted. Listeners cannot tell the difference."""
    pending = np.concatenate([np.empty(0, PENDING), *signals.runs])
    return pending[np.lexsort((pending["name"], pending["entity"], pending["due"]))]


def inboxes(signals: Signals) -> dict[str, np.ndarray]:
    return {name: np.sort(np.concatenate(signals.inboxes[name])) for name in sorted(signals.inboxes)}
