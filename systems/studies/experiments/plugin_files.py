"""Plug-ins as source text, which a worker writes out and loads as `--plugin` would."""

import importlib
import sys
from collections.abc import Iterable
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import ecs
from systems.simulation.plugins import Plugins, load_plugins
from systems.studies.experiments.packing import is_users

_PARTS = (ecs.Trait, ecs.Processor, ecs.Resource)
_written_to: list[Path] = []
_prefers_originals = False


class PluginFiles(NamedTuple):
    """A module's source, with that of the modules beside it that it imports."""

    name: str
    """A file among `files`, or a dotted name for a module of a package."""
    files: dict[str, bytes]
    home: str
    """The folder that `files` were read from."""


class Installed(NamedTuple):
    """A plug-in that is installed as a library is, and so must be on the workers."""

    name: str
    source: bytes


def parcel(source: Any) -> Any:
    """One of `Plugins.sources`, in the form in which it travels."""
    if not isinstance(source, ModuleType):
        return source
    file = Path(getattr(source, "__file__", None) or "")
    if source.__name__ == "__main__" or not file.is_file():
        # A notebook has no file, and to load a script would run it again.
        return {name: part for name, part in vars(source).items() if _is_part(part, source)}
    if not is_users(source.__name__):
        return Installed(source.__name__, file.read_bytes())
    depth = len(source.__package__.split(".")) if source.__package__ else 0
    root = file.parents[depth]
    finder = ModuleFinder(path=[str(root)], excludes=["ecs", "systems"])
    if depth:
        finder.import_hook(source.__name__)
    else:
        finder.run_script(str(file))
    found = sorted({Path(name) for module in finder.modules.values() if (name := vars(module)["__file__"])})
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in found}
    return PluginFiles(source.__name__ if depth else file.name, files, str(root.absolute()))


def _is_part(value: object, module: ModuleType) -> bool:
    return isinstance(value, _PARTS) or (
        isinstance(value, type) and issubclass(value, ecs.Record) and value.__module__ == module.__name__
    )


def prefer_originals() -> None:
    """For a process on the study's own machine, where a plug-in can then open the files beside it."""
    global _prefers_originals
    _prefers_originals = True


def unpack_plugins(parcels: Iterable[Any], folder: Path) -> Plugins:
    _forget_earlier_studies()
    _written_to.append(folder)
    return load_plugins([_unpack(each, folder / f"plugin-{index}") for index, each in enumerate(parcels)])


def _unpack(parcel: Any, folder: Path) -> Any:
    if isinstance(parcel, Installed):
        return importlib.import_module(parcel.name)
    if isinstance(parcel, dict):
        vars(module := ModuleType("__main__")).update(parcel)
        return module
    if not isinstance(parcel, PluginFiles):
        return parcel
    if _prefers_originals and _is_unchanged(parcel):
        folder = Path(parcel.home)
    else:
        for name, content in parcel.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    if parcel.name in parcel.files:
        return folder / parcel.name
    sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(parcel.name)
    finally:
        sys.path.remove(str(folder))


def _is_unchanged(parcel: PluginFiles) -> bool:
    """A worker that starts in the middle of a study must not take up an edit."""
    try:
        return all(Path(parcel.home, name).read_bytes() == content for name, content in parcel.files.items())
    except OSError:
        return False


def _forget_earlier_studies() -> None:
    """A cluster's worker outlives a study, and the next may bring an edited module of the same name."""
    for folder in _written_to:
        for name, module in list(sys.modules.items()):
            if Path(getattr(module, "__dict__", {}).get("__file__") or "").is_relative_to(folder):
                del sys.modules[name]
    _written_to.clear()
