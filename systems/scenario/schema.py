"""A scenario's top-level keys, and the checks between its tables. docs/reference/scenarios.md describes each key."""

import math
import os
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, StrictBool, TypeAdapter, ValidationError, model_validator

from systems.scenario import limits, providers
from systems.scenario.errors import ScenarioError, at, excerpt, suggestion
from systems.scenario.keys.doors import Door, Zones
from systems.scenario.keys.ground import Floor, Geometry
from systems.scenario.keys.measures import Area, Line, Output, Room
from systems.scenario.keys.people import DEFAULT_MODEL, Exit, Group, Speed, Stage
from systems.scenario.keys.roads import VEHICLE_STEP, Roads
from systems.scenario.keys.vertical import Lift, Stair
from systems.scenario.storeys import unroll
from systems.scenario.sweep import Sweep
from systems.scenario.tables import Integer, Number, ScenarioTable, with_paths
from systems.scenario.text import read_text

__all__ = ["Area", "Exit", "Floor", "Geometry", "Group", "Line", "Output", "Scenario", "Speed", "Stage", "Stair"]

_PLACED = ("exits", "doors", "zones", "groups", "stages", "lines", "areas", "rooms")


class Scenario(ScenarioTable):
    """People on a plan, vehicles on roads, or both. The keywords are the keys of a scenario file.

    Raises `ScenarioError` for a bad key. Shapes and files are checked when a `Simulation` is made.
    """

    format: Literal[1] = 1
    seed: Annotated[Integer, Field(ge=0, lt=2**63)] = 0
    max_time: Annotated[Number, Field(gt=0, le=limits.TIME)] = 3600.0
    dt: Annotated[Number, Field(ge=0.001, le=limits.VEHICLE_DT)] | None = None
    stall_time: Annotated[Number, Field(ge=1)] = 60.0
    keep_to: Literal["right", "left"] = "right"
    squeeze_past: StrictBool = True
    geometry: Geometry | None = None
    floors: list[Floor] = Field(default_factory=list)
    stairs: list[Stair] = Field(default_factory=list)
    lifts: list[Lift] = Field(default_factory=list)
    exits: list[Exit] = Field(default_factory=list)
    doors: list[Door] = Field(default_factory=list)
    zones: Zones = Field(default_factory=list)
    groups: list[Group] = Field(default_factory=list)
    stages: list[Stage] = Field(default_factory=list)
    lines: list[Line] = Field(default_factory=list)
    areas: list[Area] = Field(default_factory=list)
    rooms: list[Room] = Field(default_factory=list)
    roads: Roads | None = None
    output: Output = Output()
    sweep: Sweep = Field(default_factory=dict)
    _file: Path | None = PrivateAttr(default=None)

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise ScenarioError(_describe(error, keys)) from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a TOML file. The paths in it are relative to its folder."""
        with at(path):
            try:
                keys = tomllib.loads(read_text(Path(path)))
            except ScenarioError:
                raise
            except (ValueError, RecursionError) as error:
                raise ScenarioError(f"is not valid TOML: {error}") from None
            scenario = cls(**keys)
        scenario._file = Path(path)
        return scenario

    def replace(self, **keys: Any) -> Self:
        """A checked copy with other values for some top-level keys."""
        scenario = type(self)(**{**dict(self), **keys})
        scenario._file = self._file
        return scenario

    def _with_default_model(self, model: str) -> Self:
        """As it is run by a run or study that began when `model` was the default."""
        return self._with_model(model, DEFAULT_MODEL)

    def _as_hashed(self, default_model: str) -> Self:
        """As such a run hashed it. A default is left out of a hash, so that model gives way to today's."""
        return self._with_model(DEFAULT_MODEL, default_model)

    def _with_model(self, new: str, in_place_of: str) -> Self:
        if new == in_place_of:
            return self
        groups = [each.model_copy(update={"model": new}) if each.model == in_place_of else each for each in self.groups]
        return self.replace(groups=groups)

    def _unrolled(self) -> Self:
        """This scenario with no `repeat`: it has a table for each storey, and for each thing on one."""
        return self.replace(**unroll(dict(self))) if self._repeats else self

    @property
    def _repeats(self) -> bool:
        return any(floor.repeat for floor in self.floors)

    def __repr__(self) -> str:
        keys = ("floors", "stairs", "lifts", *_PLACED)
        tables = (f"{len(listed)} {key}" for key in keys if (listed := getattr(self, key)))
        parts = [text[:-1] if text.startswith("1 ") else text for text in tables]
        counts = ", ".join([*parts, f"roads {self.roads.network.name!r}"] if self.roads else parts)
        return f"<Scenario{f' {self._file.name!r}' if self._file else ''}: {counts}>"

    def _repr_png_(self) -> bytes | None:
        try:
            return providers.draw_png(self) if providers.draw_png else None
        except ScenarioError:
            return None

    @property
    def file(self) -> Path | None:
        """The file that this was loaded from."""
        return self._file

    def resolve(self, path: Path) -> Path:
        """Where a file that this scenario names is."""
        return path if self._file is None else self._file.parent / path

    def input_files(self) -> list[Path]:
        """The file that this was loaded from, and those that it names."""
        named: list[Path] = []
        with_paths(self, named.append)
        return [*map(self.resolve, named), *filter(None, [self._file])]

    @property
    def time_step(self) -> float:
        """`dt`; by default the model's own step, shortened if frames would fall between steps."""
        # A model that is not known yet is reported when a simulation is made.
        known = [providers.model_steps[group.model] for group in self.groups if group.model in providers.model_steps]
        step = self.dt or min(known, default=providers.DEFAULT_STEP if self.groups else VEHICLE_STEP)
        if self.dt is not None or not self.frame_rate:
            return step
        frame = 1 / self.frame_rate
        return round(frame / math.ceil(frame / step - 1e-9), 15)

    @property
    def frame_rate(self) -> float:
        """`output.fps`. With vehicles alone, its default is a frame about every half second."""
        if self.groups or "fps" in self.output.model_fields_set:
            return self.output.fps
        return 1 / (self.dt * max(round(VEHICLE_STEP / self.dt), 1) if self.dt else VEHICLE_STEP)

    @property
    def steps_per_frame(self) -> int:
        """0 when no trajectories are written."""
        return round(1 / self.frame_rate / self.time_step) if self.frame_rate else 0

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        for_people = [key for key in ("geometry", "floors", "stairs", "lifts", *_PLACED) if getattr(self, key)]
        if self.roads and not for_people:
            return self
        if not for_people:
            raise ValueError(
                "has neither people nor vehicles; it needs [geometry], [[exits]] and [[groups]], or [roads]"
            )
        for key in ("exits", "groups"):
            if not getattr(self, key):
                cause = "needs at least one entry" if key in self.model_fields_set else "is missing"
                hint = f"; with {for_people[0]!r} a scenario is for people too" if self.roads else ""
                raise ValueError(f"{key}: {cause}{hint}")
        if self.dt and self.dt > limits.DT:
            raise ValueError(f"dt: must be less than or equal to {limits.DT:g} where there are people, not {self.dt:g}")
        return self

    @model_validator(mode="after")
    def _check_floors(self) -> Self:
        if self.geometry is None and not self.floors and not self.roads:
            raise ValueError("geometry: is missing; a scenario needs [geometry], [[floors]] or [roads]")
        if self.floors and self.roads:
            raise ValueError("[[floors]] together with [roads] is not supported; give the street level as [geometry]")
        if self.geometry is not None and self.floors:
            raise ValueError("has both [geometry] and [[floors]]; keep one")
        levels: list[Floor | Stair | Lift] = [*self.floors, *self.stairs, *self.lifts]
        for name, uses in Counter(each.name for each in levels).items():
            if uses > 1:
                raise ValueError(f"the name {name!r} is used for {uses} floors, stairs or lifts")
        for lift in () if self._repeats else self.lifts:
            stops = Counter(stop.floor for stop in lift.stops)
            if len(stops) < 2 or max(stops.values()) > 1:
                raise ValueError(f"lifts.{lift.name}.stops: needs two floors or more, and one stop on each")
        return self

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self._repeats:
            self._unrolled()  # That has the storeys' names, and is checked as it is made.
            return self
        for key in _PLACED:
            for name, uses in Counter(table.name for table in getattr(self, key)).items():
                if uses > 1:
                    raise ValueError(f"{key}: the name {name!r} is used {uses} times")
        known = {key: dict.fromkeys(t.name for t in getattr(self, f"{key}s")) for key in ("exit", "stage", "floor")}
        for place, kind, name in self._references():
            if name is None and kind == "floor" and len(self.floors) > 1:
                raise ValueError(f"{place}: is missing; expected one of {', '.join(list(known[kind])[:20])}")
            if name is not None and name not in known[kind]:
                advice = suggestion(name, known[kind]) if known[kind] else f"the scenario has no [[{kind}s]]"
                raise ValueError(f"{place}: there is no {kind} {name!r}; {advice}")
        return self

    def _references(self) -> Iterator[tuple[str, str, str | None]]:
        """Each use of a name: where it is, what it should name, and the name."""
        for stair in self.stairs:
            yield f"stairs.{stair.name}.lower.floor", "floor", stair.lower.floor
            yield f"stairs.{stair.name}.upper.floor", "floor", stair.upper.floor
        for lift in self.lifts:
            for stop in lift.stops:
                yield f"lifts.{lift.name}.stops.floor", "floor", stop.floor
        for key in _PLACED:
            for table in getattr(self, key):
                yield f"{key}.{table.name}.floor", "floor", table.floor
        for group in self.groups:
            yield f"groups.{group.name}.exit", "exit", group.exit
            for exit in group.exit_preference or ():
                yield f"groups.{group.name}.exit_preference", "exit", exit
            for stage in group.stages:
                yield f"groups.{group.name}.journey", "stage", stage

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if (people := sum((group.count or 0) * (group.times or 1) for group in self.groups)) > limits.PEOPLE:
            raise ValueError(f"groups: {people:,} people in all; the limit is {limits.PEOPLE:,}")
        fps = self.frame_rate
        if fps and not math.isclose(self.steps_per_frame * self.time_step * fps, 1, rel_tol=1e-6):
            raise ValueError(
                f"output.fps: a frame every {1 / fps:g} s is not a whole number of steps of {self.time_step:g} s; "
                "change 'fps', or leave 'dt' out"
            )
        return self


def checked_tables(key: str, tables: object) -> list[Any]:
    """The tables of one top-level key, such as `doors`, checked as they are in a scenario."""
    kind: Any = GenericAlias(dict, (str, Scenario.model_fields[key].rebuild_annotation()))
    try:
        return list(TypeAdapter(kind).validate_python({key: tables})[key])
    except ValidationError as error:
        raise ScenarioError(_describe(error, {key: tables})) from None


def _describe(error: ValidationError, keys: dict[str, Any]) -> str:
    """The first of pydantic's errors, in the scenario's own terms."""
    first = error.errors()[0]
    if first["type"] == "value_error":
        cause = str(first["ctx"]["error"])
    elif first["type"] == "missing":
        cause = "is missing"
    elif first["type"] == "list_type" and len(first["loc"]) > 1:
        cause = f"must be a list in square brackets, not {excerpt(first['input'])}"
    elif first["type"] == "list_type":
        cause = f"must be a list of tables, each headed [[{first['loc'][-1]}]]"
    elif first["type"] == "string_too_short":
        cause = "is empty"
    elif first["type"] == "too_short":
        cause = "needs at least one entry"
    elif first["type"] == "model_type":
        cause = f"must be a table, not {excerpt(first['input'])}"
    elif first["type"] == "path_type":
        cause = f"must be a file's path, not {excerpt(first['input'])}"
    else:
        cause = f"{first['msg'].replace('Input should', 'must')}, not {excerpt(first['input'])}"
    place = _dotted(first["loc"], keys)
    return f"{place}: {cause}" if place else cause


def _dotted(location: tuple[int | str, ...], value: Any) -> str:
    """A path such as `groups.visitors.count`, with tables called by name where they have one."""
    parts = []
    for part in location:
        if isinstance(part, int):
            value = value[part] if isinstance(value, list | tuple) else None
            name = value.get("name") if isinstance(value, dict) else None
            parts.append(name[:60] if name and isinstance(name, str) else f"#{part + 1}")
        elif isinstance(value, dict):
            value = value.get(part)
            parts.append(part)
    return ".".join(parts)
