"""The spaces of one world."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from ecs.elements.addresses import address_of
from ecs.execution.context import Context
from ecs.execution.hooks import NEEDS_THREADS, Argument, ArgumentPlan, hook_code, share_code
from ecs.execution.parts import Part, Section
from ecs.jit.codes import code_address
from ecs.spaces.building import build_part
from ecs.spaces.declaration import Space, placing_of
from ecs.spaces.index import Axis, SpaceIndex, Z
from ecs.spaces.members import NEW_MEMBERS, Membership, is_member
from ecs.spaces.memory import allocate
from ecs.spaces.numbers import format_of
from ecs.spaces.settings import SpaceSettings, checked_settings
from ecs.spaces.upkeep import BEFORE_SWEEP, BEFORE_TURNS, BETWEEN_TURNS, follow_turn, refresh
from ecs.spaces.views import fields_marker

SPARE = 1 / 4  # Of the members, as room to grow.
SPARE_MEMBERS = 64


class SpaceState:
    """One index, with all that its addresses point to."""

    def __init__(self, context: Context, cls: type[Space], settings: SpaceSettings) -> None:
        self.cls, self._context, storage = cls, context, context.storage
        placing, sizes = placing_of(cls), [each._schema_.dtype.itemsize for each in cls._fields_.values()]
        self._membership = Membership(storage, cls, [cls._apart_] if cls._apart_ else [])
        self.fields = fields_marker(cast(Any, cls))
        first_field = Z + 4 * (len(placing) == 3)
        self.index = index = SpaceIndex()
        index.has_z, index.widest_field, index.entry_bytes = len(placing) == 3, max(4, *sizes), first_field + sum(sizes)
        index.placing_element = storage.elements.number(next(iter(cls._fields_.values())))
        index.tables, index.members = address_of(storage.tables), address_of(self._membership.members)
        if cls._apart_:
            index.is_apart, index.arena_element = True, storage.elements.number(cls._apart_)
            index.arena_format = format_of(0, cls._apart_._schema_.dtype[0])
        self._memory = np.empty(0, np.uint8)
        self.configure(settings)

    def configure(self, settings: SpaceSettings) -> None:
        placing = placing_of(self.cls)
        if len(settings.wrap) not in (0, len(placing)):
            raise ValueError(
                f"{self.cls.__name__} has {len(placing)} dimensions, but this world wraps a space of that name in "
                f"{len(settings.wrap)}. Call world.add_space for it again."
            )
        self.index.wraps, self.index.cell = bool(settings.wrap), settings.cell
        for name, (offset, number), period in zip("xyz", placing, settings.wrap or (0, 0, 0), strict=False):
            setattr(self.index, name, Axis(period, period and 1 / period, format_of(offset, number.dtype)))
        self._start_afresh()

    def argument(self, is_live: bool = False) -> ArgumentPlan:
        """For a processor's parameter. The first call for a live one makes room to follow entities."""
        index = self.index
        index.build_code = share_code(build_part)
        if is_live and not index.is_live:
            self._between_turns = Argument(address=address_of(index), state=BETWEEN_TURNS)
            index.run, index.between_turns = address_of(self._context.run), address_of(self._between_turns)
            index.refresh_code, index.follow_code = hook_code(refresh), code_address(follow_turn, int, int)
            index.is_live = True
            self._start_afresh()
        state = BEFORE_TURNS if is_live else BEFORE_SWEEP
        return ArgumentPlan(address=address_of(index), state=state, before=hook_code(refresh))

    def _start_afresh(self) -> None:
        self.index.room, self._membership.members.known = -1, NEW_MEMBERS

    def serve(self) -> None:
        """Do what `refresh` needs Python for."""
        if not self._membership.match():
            counts = self._membership.members.count, self._context.storage.tables.slot_count
            self._memory = allocate(self.index, *(each + int(each * SPARE) + SPARE_MEMBERS for each in counts))

    def refresh(self, is_live: bool = False) -> None:
        """From Python."""
        argument = Argument(*self.argument(is_live))
        while request := self._context.execute(refresh, argument):
            self._context.start_threads() if request == NEEDS_THREADS else self.serve()

    @property
    def nbytes(self) -> int:
        return self._memory.nbytes + self._membership.nbytes


class Spaces(Part, saved_as="spaces"):
    """Only the settings are saved. They go by a space's name, since a snapshot is loaded before its class is met."""

    memory_use = "spaces"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._settings: dict[str, SpaceSettings] = {}
        self._states: dict[type[Space], SpaceState] = {}
        self._taken: list[type[Space]] = []  # By processors.
        self._passing: dict[type[Space], tuple[int, SpaceState]] = {}

    def _new_state(self, cls: type[Space]) -> SpaceState:
        return SpaceState(self.context, cls, self._settings.get(cls.__name__, SpaceSettings()))

    def state(self, cls: type[Space]) -> SpaceState:
        if cls not in self._states:
            self._states[cls] = self._new_state(cls)
        return self._states[cls]

    def up_to_date(self, cls: type[Space]) -> SpaceState:
        """For `world.space`. A processor that calls that must not disturb the index that its parameter is using."""
        if not self.context.storage.locks:
            self._passing.clear()
            state = self.state(cls)
        else:
            if cls not in self._passing or self._passing[cls][0] != self.context.run.version:
                self._passing[cls] = self.context.run.version, self._new_state(cls)
            state = self._passing[cls][1]
        state.refresh()
        return state

    def configure(self, cls: type[Space], wrap: Any, cell: Any) -> None:
        dimensions = len(placing_of(cls))
        settings = checked_settings(cls.__name__, dimensions, wrap, cell)
        self.context.storage.require_between_steps("change a space")
        self._settings[cls.__name__] = settings
        self._passing.clear()
        for each, state in self._states.items():
            if each.__name__ == cls.__name__ and len(placing_of(each)) == dimensions:
                state.configure(settings)

    def follow_processors(self, parameters: Sequence[Any]) -> None:
        classes = dict.fromkeys(each.cls for each in parameters if isinstance(each.cls, type))
        self._taken = [cls for cls in classes if issubclass(cls, Space)]
        self._states = {cls: state for cls, state in self._states.items() if cls in self._taken}

    def holding(self, word: np.ndarray) -> list[type[Space]]:
        """Those that processors take, and that this entity is in."""
        storage = self.context.storage
        return [cls for cls in self._taken if is_member(storage, word, cls, [cls._apart_] if cls._apart_ else [])]

    @property
    def nbytes(self) -> int:
        return sum(state.nbytes for state in [*self._states.values(), *(each[1] for each in self._passing.values())])

    def sections(self) -> Iterator[Section]:
        for name, settings in self._settings.items():
            if settings != SpaceSettings():
                yield Section(name, settings={"wrap": list(settings.wrap), "cell": settings.cell})

    def load(self, section: Section) -> None:
        wrap, cell = [each or None for each in section.numbers("wrap")], section.number("cell")
        section.require(len(wrap) in (0, 2, 3), "wraps in neither two dimensions nor three")
        self._settings[section.name] = checked_settings(section.name, len(wrap), wrap or None, cell or None)
