"""Keeping a plan's routing, and other slow set-up, from one run of a study to the next.

Everything is kept under a key made of all that it depends on, and each run numbers its own routes. So a run is the
same to the bit whatever ran before it.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from typing import Any, TypeVar

import numpy as np
from shapely.geometry.base import BaseGeometry

from systems.geometry.openings import Opening
from systems.geometry.plan import Plan
from systems.geometry.walls import Walls, index_walls
from systems.navigation.marching import FlowField
from systems.navigation.routes import RouteFinder, SharedGoal

T = TypeVar("T")
Costly = Sequence[tuple[BaseGeometry, float]]

# Beyond this, what the last run did not use is dropped, oldest first.
KEPT_BYTES = 512 * 2**20
_GUESSED_BYTES = 32 * 2**20


class Store:
    """What some runs have made. Threads may share one."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def reusing(self) -> Iterator[None]:
        """A `Simulation` made in this block takes from the store, and adds to it."""
        used: set[Hashable] = set()
        token = _current.set((self, used))
        try:
            yield
        finally:
            _current.reset(token)
            with self._lock:
                excess = sum(size for _, size in self._kept.values()) - KEPT_BYTES
                for key in [key for key in self._kept if key not in used]:
                    if excess > 0:
                        excess -= self._kept.pop(key)[1]

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key not in self._kept:
                return None
            self._kept.move_to_end(key)
            return self._kept[key][0]

    def put(self, key: Hashable, value: object, size: int) -> None:
        with self._lock:
            self._kept[key] = value, size


_current: ContextVar[tuple[Store, set[Hashable]] | None] = ContextVar("store", default=None)


def remembered(key: Hashable, make: Callable[[], T], size: int = _GUESSED_BYTES) -> T:
    """What `make` gives, or in a study what it gave before for this key. The value must never be changed."""
    if (current := _current.get()) is None:
        return make()
    store, used = current
    used.add(key)
    if (value := store.get(key)) is None:
        store.put(key, value := make(), size)
    return value


def survey(
    area: BaseGeometry, spacing: float, openings: Sequence[Opening], costly: Costly = ()
) -> tuple[Plan, Walls, RouteFinder]:
    """A plan, its walls, and a router with no routes as yet."""

    def make() -> tuple[Plan, Walls]:
        plan = Plan(area, spacing, openings)
        return plan, index_walls(plan)

    if _current.get() is None:
        plan, walls = make()
        return plan, walls, RouteFinder(plan, walls, costly)
    ends = [(*each.middle.tolist(), *each.outward.tolist(), each.half_width, each.toll) for each in openings]
    key = (_digest(area), spacing, *ends)
    # A world may write to its resources, and a prepared shape is not safe on two threads.
    plan, walls = map(copy, remembered(key, make))  # type: ignore[assignment]
    plan.area, plan.tiles = area, copy(plan.tiles)
    return plan, walls, _RememberingFinder(plan, walls, costly, key)


class _RememberingFinder(RouteFinder):
    def __init__(self, plan: Plan, walls: Walls, costly: Costly, key: Hashable) -> None:
        super().__init__(plan, walls, costly)
        self._key = (key, *((_digest(area), factor) for area, factor in costly))

    def add(self, goals: Sequence[SharedGoal]) -> None:
        if (current := _current.get()) is None:
            return super().add(goals)
        store, used = current
        keys = [(self._key, _digest(area), radius) for area, radius in goals]
        used.update(keys)
        fields = [store.get(key) for key in keys]
        routes, old = self.routes, len(self.routes.distance)
        if new := [index for index, field in enumerate(fields) if field is None]:
            super().add([goals[index] for index in new])
        for route, index in enumerate(new, old):
            field = fields[index] = FlowField(np.array(routes.distance[route]), np.array(routes.direction[route]))
            store.put(keys[index], field, field.distance.nbytes + field.direction.nbytes)
        if len(new) < len(goals):
            routes.distance = np.stack([*routes.distance[:old], *(field.distance for field in fields)])
            routes.direction = np.stack([*routes.direction[:old], *(field.direction for field in fields)])


def _digest(shape: BaseGeometry) -> bytes:
    return hashlib.sha256(shape.wkb).digest()
