"""A user's own code: traits, models, processors and resources. Only the caller names it, never a scenario file."""

import contextlib
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from copy import copy
from pathlib import Path
from types import ModuleType
from typing import Any

import ecs
from systems.scenario.errors import ScenarioError, at, excerpt

Plugin = str | os.PathLike[str] | ModuleType | ecs.Trait | ecs.Processor | ecs.Resource


class Plugins:
    """What some plug-ins bring. `load_plugins` makes one."""

    def __init__(self, sources: list[Any]) -> None:
        self.sources = sources
        modules = [source for source in sources if isinstance(source, ModuleType)]
        self.files = [Path(file) for module in modules if (file := getattr(module, "__file__", None))]
        self.catalog = ecs.Catalog(*(source for source in sources if isinstance(source, ModuleType | ecs.Trait)))
        self._parts = {id(part): (part, _name_of(source)) for source in sources for part in _parts_of(source)}

    def install(self, world: ecs.World) -> None:
        """Add the resources and processors, and compile them so that a mistake shows before anything is written."""
        for part, source in self._parts.values():
            if not isinstance(part, ecs.Processor):
                with _blamed(source):
                    world.add_resource(copy(part))
        processors = [(part, source) for part, source in self._parts.values() if isinstance(part, ecs.Processor)]
        for processor, source in processors:
            with _blamed(source):
                world.add_processors(processor)
        if processors:
            with _blamed(", ".join(dict.fromkeys(source for _, source in processors))):
                world.step(0.0, steps=0)


def load_plugins(plugins: Plugins | Plugin | Iterable[Plugin] = ()) -> Plugins:
    """Run these Python files and import these modules. Raises `ScenarioError` for one that fails."""
    if isinstance(plugins, Plugins):
        return plugins
    listed: Any = [plugins] if isinstance(plugins, str) or not isinstance(plugins, Iterable) else plugins
    return Plugins([_load(plugin) for plugin in listed])


def _load(plugin: object) -> Any:
    if not isinstance(plugin, str | os.PathLike):
        if not isinstance(plugin, ModuleType | ecs.Trait | ecs.Processor | ecs.Resource):
            kinds = "a file, a module, a trait, a processor or a resource"
            raise ScenarioError(f"a plug-in must be {kinds}, not {excerpt(plugin)}")
        return plugin
    name = os.fspath(plugin)
    is_module = isinstance(plugin, str) and not name.endswith(".py") and all(map(str.isidentifier, name.split(".")))
    with at(f"plug-in {name}"):
        if not is_module and not os.path.isfile(name):
            raise ScenarioError("there is no such file")
        if not is_module and not name.endswith(".py"):
            raise ScenarioError("is not a Python file; its name must end in .py")
        try:
            return _import(name) if is_module else _execute(Path(name).resolve())
        except (Exception, SystemExit) as error:
            raise ScenarioError(_describe(error, name)) from None


def _import(name: str) -> ModuleType:
    with _importing_from(Path.cwd()):
        return importlib.import_module(name)


def _execute(file: Path) -> ModuleType:
    """A file that the program has already imported is not run again, since that would make its classes twice."""
    if getattr(known := sys.modules.get(file.stem), "__file__", None) == str(file) and known:
        return known
    # A name of its own, so that a file called `random.py` hides nothing.
    specification = importlib.util.spec_from_file_location(f"jostle_plugin_{file.stem}", file)
    assert specification and specification.loader
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    with _importing_from(file.parent):
        specification.loader.exec_module(module)
    return module


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(str(folder))]


def _describe(error: BaseException, name: str) -> str:
    """One line in place of a traceback: the error, and the line of the plug-in that led to it."""
    if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
        return "there is no such module; the name of a file must end in .py"
    if isinstance(error, SyntaxError):
        return f"line {error.lineno} of {Path(error.filename or name).name}: {type(error).__name__}: {error.msg}"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    return f"{f'line {lines[0]}: ' if lines else ''}{type(error).__name__}: {error}"


def _parts_of(source: object) -> list[Any]:
    """A module's public processors and resources, less the crowd's own, which it may import to order against."""
    if not isinstance(source, ModuleType):
        return [source] if isinstance(source, ecs.Processor | ecs.Resource) else []
    public = [value for name, value in vars(source).items() if not name.startswith("_")]
    processors = [
        value
        for value in public
        if isinstance(value, ecs.Processor) and not value.python_function.__module__.startswith("systems.")
    ]
    resources = [value for value in public if isinstance(value, ecs.Resource)]
    return [*(cls() for cls in public if _is_unmade_resource(cls, source, resources)), *resources, *processors]


def _is_unmade_resource(cls: object, module: ModuleType, made: list[ecs.Resource]) -> bool:
    is_own = isinstance(cls, type) and issubclass(cls, ecs.Resource) and cls.__module__ == module.__name__
    return is_own and all(type(each) is not cls for each in made)


def _name_of(source: object) -> str:
    return getattr(source, "__file__", None) or getattr(source, "name", None) or type(source).__name__


@contextlib.contextmanager
def _blamed(source: str) -> Iterator[None]:
    try:
        yield
    except (ecs.CompileError, ecs.ScheduleError, ecs.MissingElementError) as error:
        raise ScenarioError(f"plug-in {source}: {error}") from None
