"""A hash of what a run depends on that is the same in every process, which a pickle's bytes are not.

The engine's hash of code cannot serve: it changes with the compiler, and sees only what Numba can compile.
"""

import dis
import hashlib
import re
from operator import itemgetter
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, get_args

import numpy as np

import ecs
from systems.scenario import Scenario
from systems.studies.experiments.packing import OURS, is_users
from systems.studies.experiments.scenario_files import keys_with_contents

_PLAIN = (type(None), bool, int, float, complex, str)
OF_JOSTLE = "+"
"""It starts a fingerprint that takes in Jostle's own classes, and so changes when those are rearranged."""


def fingerprint(value: object) -> str:
    """It covers users' functions and classes, with the globals that they use, but not comments or line numbers."""
    hasher = _Hasher()
    hasher.add(value)
    return OF_JOSTLE * hasher.met_jostle + hasher.digest.hexdigest()


def input_files(value: object) -> list[Path]:
    """The files of the scenarios that a function holds or refers to."""
    hasher = _Hasher()
    hasher.add(value)
    return hasher.files


class _Hasher:
    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self.files: list[Path] = []
        self.met_jostle = False
        self._open: set[int] = set()
        self._definitions: dict[int, object] = {}

    def add(self, value: Any) -> None:
        if type(value) in _PLAIN:
            self.digest.update(f"{value!a};".encode())
        elif isinstance(value, bytes | bytearray):
            self.digest.update(hashlib.sha256(value).digest())
        elif id(value) in self._open or id(value) in self._definitions:
            self.add(getattr(value, "__name__", "..."))
        else:
            if isinstance(value, type | FunctionType):
                self.met_jostle |= str(value.__module__).partition(".")[0] in OURS
            if isinstance(value, type | FunctionType | ModuleType):
                self._definitions[id(value)] = value
            elif isinstance(value, Scenario):
                self.files += value.input_files()
            self._open.add(id(value))
            self.digest.update(b"(")
            for part in _parts(value):
                self.add(part)
            self.digest.update(b")")
            self._open.remove(id(value))


def _parts(value: Any) -> Any:
    if type(value) in (list, tuple):
        return value
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, set | frozenset):
        found = sorted(map(fingerprint, value))
        return found + [ecs.Record] * any(each.startswith(OF_JOSTLE) for each in found)  # It passes the mark on.
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, Scenario):
        return [keys_with_contents(value, Path.read_bytes)]
    if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
        return value.py_func, value.targetoptions
    if isinstance(value, ModuleType):
        return _members(value) if is_users(value.__name__) else [value.__name__]
    if isinstance(value, type | FunctionType) and not is_users(value.__module__):
        return value.__module__, value.__qualname__
    if isinstance(value, FunctionType):
        used = {name: value.__globals__[name] for name in _globals_of(value.__code__) if name in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, value.__annotations__, used, cells
    if isinstance(value, type):
        defaults = value() if issubclass(value, ecs.Record) else None
        annotations = vars(value).get("__annotations__")
        return value.__name__, value.__bases__, annotations, defaults, _members(value), *_declaration(value)
    if isinstance(value, staticmethod | classmethod | property):
        return [value.fget if isinstance(value, property) else value.__func__]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # Packing it will say what is wrong.
        return [getattr(value, "__name__", type(value).__name__)]
    return [reduced] if isinstance(reduced, str) else [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def _members(holder: object) -> list[tuple[str, Any]]:
    """Python keeps its own notes, such as line numbers and caches, under names with underscores at both ends."""
    members = vars(holder).items()
    return [(name, each) for name, each in members if name[0] + name[-1] != "__" or isinstance(each, FunctionType)]


def _declaration(cls: type) -> list[Any]:
    """A buffer's type of item, and class keywords such as `requires=`, which the engine keeps as `_requires_`."""
    if not any(base.__module__.partition(".")[0] == "ecs" for base in cls.__mro__):
        return []
    items = [item for base in vars(cls).get("__orig_bases__", ()) for item in get_args(base)]
    notes = [(name, each) for name, each in vars(cls).items() if re.fullmatch("_[^_].*[^_]_", name)]
    given = [(name, each) for name, each in notes if type(each) in (int, str) or each is True or _is_types(each)]
    return [*items, *sorted(given, key=itemgetter(0))]


def _is_types(value: object) -> bool:
    return isinstance(value, tuple) and bool(value) and all(isinstance(each, type) for each in value)


def _globals_of(code: CodeType) -> list[str]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _globals_of(constant))
    own = (each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    return sorted({*own, *inner})
