"""Saving a run as it goes, and taking it up again."""

import hashlib
import json
import math
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ecs
from systems.results.files.checkpoint import CheckpointError, read_state, read_world, write_checkpoint
from systems.results.files.lock import Lock
from systems.scenario import Scenario
from systems.scenario.keys.people import DEFAULT_MODEL, FORMER_MODEL
from systems.simulation.restoring import AsMade, known_classes

DEFAULT_INTERVAL = 60.0
_LOCK = ".checkpoint.lock"


class Checkpoints:
    """The checkpoint at `path`, which is written every `interval` seconds of wall-clock time."""

    def __init__(self, path: Path, scenario: Scenario, plugins: Sequence[Path], interval: float | None) -> None:
        if interval is not None and not 0 <= interval < math.inf:
            raise ValueError(f"the seconds between checkpoints must be 0 or more, not {interval}")
        self._path, self._interval = path, interval
        self._scenario, self._plugins, self._inputs = scenario, plugins, _inputs(scenario, plugins)
        self.default_model = DEFAULT_MODEL
        """The one that the run began with."""
        self.began_in_release = False
        """Whether version 0.1 began the run, and so read its files."""
        self._saved: dict[str, Any] = {}
        self._lock = Lock(path.with_name(_LOCK))
        self._last = time.monotonic()

    def read(self) -> dict[str, Any]:
        """All but the world, if it belongs to this scenario. Its `state` is what `write` was given."""
        self.lock()
        saved = read_state(self._path)
        if saved.get("version") != version("jostle"):
            message = f"{self._path} is from Jostle {saved.get('version')}, and this is {version('jostle')}, "
            warnings.warn(message + "so the rest of the run may differ from an unbroken one", stacklevel=1)
        self.default_model = saved.get("default_model", FORMER_MODEL)
        self.began_in_release = saved.get("began_in_release", saved.get("format") == 1)
        if (hashed := self._scenario._as_hashed(self.default_model)) is not self._scenario:
            self._inputs = _inputs(hashed, self._plugins)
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
        return saved

    def read_world(self, threads: int | None) -> ecs.World:
        return read_world(self._path, known_classes(), threads)

    def attach(self, as_made: AsMade, our_processors: Sequence[str]) -> None:
        """Neither is saved, since the scenario makes them again."""
        self._as_made, self._our_processors = as_made, our_processors

    def require_processors(self, world: ecs.World) -> None:
        present = set(world.schedule().order)
        if self._saved.get("format") == 1:
            from systems.simulation.migration import OUR_PROCESSORS

            present |= OUR_PROCESSORS
        if missing := [name for name in self._saved.get("processors", ()) if name not in present]:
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
        about = {"version": version("jostle"), "inputs": self._inputs, "interval": self._seconds, "state": state}
        about["default_model"], about["began_in_release"] = self.default_model, self.began_in_release
        added = [name for name in world.schedule().order if name not in self._our_processors]
        with self._as_made.left_out_of(world) as left_out:
            write_checkpoint(self._path, {**about, "processors": added, "left_out": left_out}, world)
        self._last = time.monotonic()

    def lock(self) -> None:
        """Keep other processes from this folder, until `unlock` or the end of this one."""
        if not self._lock.acquire():
            raise CheckpointError(f"{self._path.parent} is in use by another run that is still going")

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
