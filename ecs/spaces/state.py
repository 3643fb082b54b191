"""One space in one world."""

import numpy as np

from ecs.elements.addresses import address_of, array_at
from ecs.elements.entity import HANDLE
from ecs.jit.codes import code_address
from ecs.spaces.building import points_column
from ecs.spaces.declaration import Space, placing_of
from ecs.spaces.index import Axis, SpaceIndex, Z
from ecs.spaces.members import NEW_MEMBERS, Membership, run_at, run_column
from ecs.spaces.memory import allocate
from ecs.spaces.nearest import find_nearest
from ecs.spaces.numbers import format_of
from ecs.spaces.settings import SpaceSettings
from ecs.spaces.upkeep import NEEDS_ROOM, refresh
from ecs.spaces.within import find_within
from ecs.storage.storage import Storage

SPARE = 1 / 4  # Of the members, as room to grow.


class SpaceState:
    def __init__(self, storage: Storage, cls: type[Space], settings: SpaceSettings) -> None:
        self.cls, self._storage = cls, storage
        self.membership = Membership(storage, cls, [cls._apart_] if cls._apart_ else [])
        sizes = [each._schema_.dtype.itemsize for each in cls._fields_.values()]
        has_z = len(placing_of(cls)) == 3
        self.index = SpaceIndex(
            has_z=has_z,
            widest_field=max(4, *sizes),
            entry_bytes=Z + 4 * has_z + sum(sizes),
            placing_element=storage.elements.number(next(iter(cls._fields_.values()))),
            tables=address_of(storage.tables),
            members=address_of(self.membership.members),
            within_code=code_address(find_within, int, int),
            nearest_code=code_address(find_nearest, int, int),
        )
        self.index.fetched_offset, self.index.fetched_size = Z + 4 * has_z + sizes[0], sum(sizes[1:2])
        self.index.can_forecast = not cls._apart_ and all(number.dtype == np.float32 for _, number in placing_of(cls))
        if cls._apart_:
            self.index.is_apart, self.index.arena_element = True, storage.elements.number(cls._apart_)
            self.index.arena_format = format_of(0, cls._apart_._schema_.dtype[0])
        self.configure(settings)

    def configure(self, settings: SpaceSettings) -> None:
        self.index.wraps, self.index.cell = bool(settings.wrap), settings.cell
        for name, (offset, number), period in zip(
            "xyz", placing_of(self.cls), settings.wrap or (0, 0, 0), strict=False
        ):
            setattr(self.index, name, Axis(period, period and 1 / period, format_of(offset, number.dtype)))
        self._allocate(0)

    def make_live(self) -> None:
        if not self.index.is_live:
            self.index.is_live = True
            self._allocate(0)

    def _allocate(self, members: int) -> None:
        slots = self._storage.tables.slot_count
        self._memory = allocate(self.index, members + int(members * SPARE), slots + int(slots * SPARE))
        self.membership.members.known = NEW_MEMBERS

    def help(self, need: int) -> None:
        """Do what `refresh` has asked for, after which it can be called again."""
        members = self.membership.members
        if need == NEEDS_ROOM:
            return self._allocate(members.count)
        runs = range(members.run_count)
        handles = np.concatenate([array_at(run_column(members, n, 0), run_at(members, n).count, HANDLE) for n in runs])
        axes = range(2 + self.index.has_z)
        points = [array_at(points_column(self.index, axis), len(handles), np.dtype(np.float32)) for axis in axes]
        first = np.isfinite(points).all(axis=0).argmin()
        where = ", ".join(str(each[first]) for each in points)
        raise ValueError(f"{handles[first]} of the space {self.cls.__name__} is at ({where}), which is not finite")

    def refresh(self) -> None:
        self.membership.match()
        while need := refresh(address_of(self.index)):
            self.help(need)

    @property
    def nbytes(self) -> int:
        return self._memory.nbytes + self.membership.nbytes
