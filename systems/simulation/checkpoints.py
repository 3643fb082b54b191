"""Saving a run as it goes, and taking it up again."""

import hashlib
import json
import math
import time
import typing
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import ecs
from systems.crowd.walking import migration
from systems.results.files.checkpoint import CheckpointError, read_state, read_world, write_checkpoint
from systems.results.files.lock import Lock
from systems.scenario import Scenario

DEFAULT_INTERVAL = 60.0
# A resource's array of this many bytes is left out while it is as the scenario made it. Routes can take a gigabyte.
_LARGE = 1024
_LOCK = ".checkpoint.lock"


class Checkpoints:
    """The checkpoint at `path`, which is written every `interval` seconds of wall-clock time."""

    def __init__(self, path: Path, scenario: Scenario, plugins: Sequence[Path], interval: float | None) -> None:
        if interval is not None and not 0 <= interval < math.inf:
            raise ValueError(f"the seconds between checkpoints must be 0 or more, not {interval}")
        self._path, self._interval = path, interval
        self._inputs = _inputs(scenario, plugins)
        self._saved: dict[str, Any] = {}
        self._saved_resources: list[ecs.Resource] = []
        self._as_made: dict[tuple[type[ecs.Resource], str], bytes] = {}
        self._lock = Lock(path.with_name(_LOCK))
        self._last = time.monotonic()

    def read(self) -> dict[str, Any]:
        """The state that was given to `write`, if it belongs to this scenario."""
        self.lock()
        saved = read_state(self._path)
        if saved.get("version") != version("jostle"):
            message = f"{self._path} is from Jostle {saved.get('version')}, and this is {version('jostle')}, "
            warnings.warn(message + "so the rest of the run may differ from an unbroken one", stacklevel=1)
        if changed := [
            key for key in self._inputs | saved["inputs"] if self._inputs.get(key) != saved["inputs"].get(key)
        ]:
            was = f" (it was {saved['inputs']['seed']})" if changed == ["seed"] else ""
            raise CheckpointError(
                f"{self._path} is from another run, which differs in its {', '.join(changed)}{was}; "
                "undo the change, or start again with --overwrite"
            )
        self._saved = saved
        if self._interval is None:
            self._interval = saved["interval"]
        return saved.pop("state")

    def read_world(self, threads: int | None) -> ecs.World:
        from systems.crowd.behaviour import migration as _  # noqa: F401

        world = read_world(self._path, _subclasses(ecs.Record), threads)
        migration.migrate(world)
        self._saved_resources = _resources(world)
        return world

    def attach(self, world: ecs.World) -> None:
        """Note the resources as the scenario made them. On resuming, then give them their saved values."""
        self._as_made = {(type(owner), name): _digest(array) for owner, name, array in _large_arrays(world)}
        for saved in self._saved_resources:
            live = world.resource(type(saved))
            for name in _fields(type(saved)) if live is not saved else ():
                if [type(saved).__name__, name] not in self._saved["left_out"]:
                    _assign(live, name, getattr(saved, name))
        self._saved_resources = []

    def require_processors(self, world: ecs.World) -> None:
        present = world.schedule().order
        saved = self._saved.get("processors", ())
        if saved:
            from systems.crowd.behaviour.migration import DROPPED_PROCESSORS

            present = [*present, "index_neighbours", *DROPPED_PROCESSORS]
        if missing := [name for name in saved if name not in present]:
            raise CheckpointError(
                f"{self._path} is from a run with the processor {', '.join(map(repr, missing))}; "
                "add it to simulation.world again before the first step"
            )

    @property
    def _seconds(self) -> float:
        return DEFAULT_INTERVAL if self._interval is None else self._interval

    def due(self) -> bool:
        return time.monotonic() - self._last >= self._seconds

    def write(self, state: dict[str, Any], world: ecs.World) -> None:
        with self._without_what_is_as_made(world) as left_out:
            about = {"version": version("jostle"), "inputs": self._inputs, "interval": self._seconds}
            about |= {"processors": world.schedule().order, "left_out": left_out}
            write_checkpoint(self._path, {**about, "state": state}, world)
        self._last = time.monotonic()

    @contextmanager
    def _without_what_is_as_made(self, world: ecs.World) -> Iterator[list[list[str]]]:
        same = [
            (owner, name, array)
            for owner, name, array in _large_arrays(world)
            if (type(owner), name) in self._as_made and self._as_made[type(owner), name] == _digest(array)
        ]
        try:
            for owner, name, array in same:
                setattr(owner, name, array[:0])
            yield [[type(owner).__name__, name] for owner, name, _ in same]
        finally:
            for owner, name, array in same:
                setattr(owner, name, array)

    def lock(self) -> None:
        """Keep other processes from this folder, until `unlock` or the end of this one."""
        if not self._lock.acquire():
            raise CheckpointError(f"{self._path.parent} is in use by a run that is still going")

    def unlock(self) -> None:
        self._lock.release()

    def __del__(self) -> None:
        with suppress(AttributeError):
            self.unlock()


def _inputs(scenario: Scenario, plugins: Sequence[Path]) -> dict[str, Any]:
    """A hash of each key, with the contents of the files that it names in place of their paths.

    `max_time` is left out, so that a run that reached it can be given more.
    """

    def digest(value: object) -> str:
        text = json.dumps(value, sort_keys=True, default=lambda path: _file_digest(scenario.resolve(path)))
        return hashlib.sha256(text.encode()).hexdigest()

    keys = scenario.model_dump(exclude={"max_time", "seed"}, exclude_defaults=True)
    inputs = {key: digest(value) for key, value in keys.items()}
    if scenario.roads:  # The default frame rate, and so the step, is not always that of `Output`.
        inputs["dt"] = digest([scenario.time_step, scenario.frame_rate])
    return {**inputs, "seed": scenario.seed, "plug-ins": [_file_digest(path) for path in plugins]}


def _file_digest(path: Path) -> str | None:
    """None for a file that cannot be read, which its own reader reports better."""
    if not path.is_file():
        return None
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _subclasses(base: Any) -> list[Any]:
    """Every class with fields of its own kind that has been defined, by the crowd, a plug-in or the user."""
    found = [each for child in base.__subclasses__() for each in (child, *_subclasses(child))]
    return [each for each in found if not each.__module__.startswith("ecs.")]


def _resources(world: ecs.World) -> list[ecs.Resource]:
    found = {}
    for kind in _subclasses(ecs.Resource):
        with suppress(ecs.MissingElementError, TypeError):  # A TypeError is from an abstract class.
            resource = world.resource(kind)
            found[id(resource)] = resource
    return list(found.values())


def _fields(kind: type[ecs.Resource]) -> list[str]:
    own = (base for base in kind.__mro__ if base not in ecs.Resource.__mro__)
    annotations = {name: of for base in own for name, of in base.__annotations__.items()}
    return [name for name, of in annotations.items() if typing.get_origin(of) is not typing.ClassVar]


def _large_arrays(world: ecs.World) -> Iterator[tuple[ecs.Resource, str, np.ndarray]]:
    for resource in _resources(world):
        for name in _fields(type(resource)):
            value = getattr(resource, name)
            if isinstance(value, np.ndarray) and value.nbytes >= _LARGE:
                yield resource, name, value


def _digest(array: np.ndarray) -> bytes:
    return str(array.shape).encode() + hashlib.sha256(np.asarray(array).reshape(-1).view(np.uint8).data).digest()


def _assign(resource: ecs.Resource, name: str, value: Any) -> None:
    """In place if it can be, since whoever made the resource may still hold its arrays."""
    old = getattr(resource, name)
    if isinstance(old, np.ndarray) and (old.shape, old.dtype) == (value.shape, value.dtype):
        np.asarray(old)[...] = value
    else:
        setattr(resource, name, value)
