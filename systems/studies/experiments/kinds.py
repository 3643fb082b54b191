"""What a study runs: the variants of a scenario, or a function. Pickling one takes along all that it needs."""

import inspect
import os
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np

from systems.crowd import Scenario, ScenarioError, Simulation
from systems.crowd.building.route_cache import Store
from systems.crowd.walking.models.registry import Model, adopt, own_models
from systems.scenario.errors import at
from systems.scenario.keys.people import DEFAULT_MODEL
from systems.scenario.sweep import Sweep, combinations, describe
from systems.scenario.variants import variant
from systems.simulation.plugins import Plugins
from systems.studies.experiments.fingerprints import fingerprint, input_files
from systems.studies.experiments.packing import FOLDER, pack, unpack
from systems.studies.experiments.plugin_files import parcel, unpack_plugins
from systems.studies.experiments.scenario_files import keys_with_contents, without_folders
from systems.studies.records.worlds import Stepping, finish

# Python's and NumPy's generators are one to a process, and so is a class however often it is unpickled.
_one_at_a_time = threading.Lock()


class ScenarioExperiment:
    def __init__(self, title: str, sweep: Sweep, variants: list[Scenario], plugins: Plugins) -> None:
        self.title, self.sweep, self._variants, self._plugins = title, sweep, variants, plugins
        self._default_model = DEFAULT_MODEL

    @classmethod
    def of(cls, scenario: Scenario, plugins: Plugins) -> "ScenarioExperiment":
        with at(scenario.file):
            variants = [variant(scenario, each) for each in combinations(scenario.sweep)]
        return cls(scenario.file.name if scenario.file else "Crowd simulation", scenario.sweep, variants, plugins)

    def keep_default_model(self, name: str) -> None:
        """Go on with the model that was the default when the study began."""
        self._default_model = name
        self._variants = [each._with_default_model(name) for each in self._variants]

    def check(self, seed: int) -> None:
        """Raise `ScenarioError` for whatever can be known to be wrong before anything runs."""
        store = Store()
        for values, scenario in zip(combinations(self.sweep), self._variants, strict=True):
            try:
                with store.reusing():
                    Simulation(scenario, seed=seed, threads=1, plugins=self._plugins)
            except ScenarioError as error:
                raise ScenarioError(f"{error} (with {describe(values)})" if values else str(error)) from None

    def inputs(self) -> dict[str, str]:
        """A fingerprint of each part that results depend on, by the name that a user knows it by."""
        digest = cache(lambda path: fingerprint(path.read_bytes()))
        keys = [keys_with_contents(each._as_hashed(self._default_model), digest) for each in self._variants]
        inputs = {key: fingerprint([each.get(key) for each in keys]) for key in sorted(set().union(*keys) - {"seed"})}
        code = [*map(parcel, self._plugins.sources), *self._models()]
        return inputs | {"plug-ins": fingerprint([each[1:2] if isinstance(each, tuple) else each for each in code])}

    def files(self) -> list[Path]:
        return [*{path: None for each in self._variants for path in each.input_files()}, *self._plugins.files]

    def run(self, index: int, seed: int, threads: int) -> object:
        scenario = self._variants[index]
        try:
            return Simulation(scenario, seed=seed, threads=threads, plugins=self._plugins).run()
        except ScenarioError as error:
            raise ScenarioError(without_folders(str(error), scenario)) from None

    def _models(self) -> list[Model]:
        """Those in use that no plug-in's file defines."""
        used = {group.model for scenario in self._variants for group in scenario.groups}
        files = [each.name for each in self._plugins.files]
        return [
            model
            for model in own_models()
            if model.name in used
            and not ((code := model.processor.python_function).__module__ != "__main__" and _file_name(code) in files)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        parcels = [parcel(source) for source in self._plugins.sources]
        return _arrive, (self.title, self._variants, parcels, self._models(), FOLDER)


def _arrive(
    title: str, variants: list[Scenario], parcels: list[Any], models: list[Model], folder: Path
) -> ScenarioExperiment:
    adopt(models)
    return ScenarioExperiment(title, {}, variants, unpack_plugins(parcels, folder))


def _file_name(function: Any) -> str:
    return Path(function.__code__.co_filename).name


class FunctionExperiment:
    """`load` gives the function. On a worker it is a fresh copy each time, so no run sees what another changed."""

    def __init__(self, title: str, sweep: Sweep, load: Callable[[], Any], is_copy: bool = False) -> None:
        self.title, self.sweep, self._load, self._is_copy = title, sweep, load, is_copy

    @classmethod
    def of(cls, function: Callable[..., object], sweep: Sweep, stepping: Stepping) -> "FunctionExperiment":
        name = getattr(function.func if isinstance(function, partial) else function, "__name__", "function")
        values = combinations(sweep)
        return cls(name.strip("<>"), sweep, lambda: (function, values, [], stepping))

    def check(self, seed: int) -> None:
        function, values, *_ = self._load()
        if taken := [key for key in self.sweep if key in ("status", "error")]:
            raise ScenarioError(f"sweep: {taken[0]!r} is the name of a column that every study has; choose another")
        try:
            inspect.signature(function).bind(seed, **values[0])
        except ValueError:
            pass  # A function written in C may have no signature.
        except TypeError as error:
            call = ", ".join(["seed", *(f"{key}=..." for key in values[0])])
            raise ScenarioError(f"each run calls {self.title}({call}), which does not fit it: {error}") from None

    def inputs(self) -> dict[str, str]:
        function, values, _, stepping = self._load()
        inputs = {"function": fingerprint([function, _models_beside(function)]), "sweep": fingerprint(values)}
        given = {name: value for name, value in stepping._asdict().items() if value != getattr(Stepping(), name)}
        return inputs | {name: fingerprint(value) for name, value in given.items()}

    def files(self) -> list[Path]:
        return input_files(self._load()[:2])

    def run(self, index: int, seed: int, threads: int) -> object:
        with _one_at_a_time if self._is_copy else nullcontext():
            function, values, models, stepping = self._load()
            adopt(models)
            random.seed(seed)
            np.random.seed(seed % 2**32)
            with _at_most(threads):
                return finish(function(seed, **values[index]), stepping)

    def __reduce__(self) -> tuple[Any, ...]:
        function, values, _, stepping = self._load()
        packed = pack((function, values, _models_beside(function), stepping), self.title)
        return FunctionExperiment, (self.title, {}, partial(unpack, packed, FOLDER), True)


Experiment = ScenarioExperiment | FunctionExperiment


def _models_beside(function: Any) -> list[Model]:
    """A scenario finds a model by name, so a function can use one that it never refers to."""
    home = getattr(function.func if isinstance(function, partial) else function, "__globals__", None)
    return [model for model in own_models() if model.processor.python_function.__globals__ is home]


@contextmanager
def _at_most(threads: int) -> Iterator[None]:
    """A world that is not given `threads` follows Numba's count, which each Python thread has to itself."""
    if "GOMP_SPINCOUNT" not in os.environ:  # Asking for the count starts the pool, before the engine can see to this.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    before = numba.get_num_threads()
    numba.set_num_threads(min(threads, before))
    try:
        yield
    finally:
        numba.set_num_threads(before)
