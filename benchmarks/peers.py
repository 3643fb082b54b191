"""Installing the engines that Jostle is measured beside."""

import ctypes
import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

OUT = Path(__file__).parent / "out"
DISTRIBUTIONS = {"sumo": "eclipse-sumo"}
NARROW_HANDLES = 2**20 - 1  # The entities that EnTT's default 32-bit handle can name.
EVERYONE, TAGGED, WITH_HEALTH, TARGETS = range(4)


def require_package(name: str) -> None:
    if importlib.util.find_spec(name) is None:
        has_pip = importlib.util.find_spec("pip") is not None
        installer = (
            [sys.executable, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "-p", sys.executable]
        )
        subprocess.run([*installer, "--quiet", DISTRIBUTIONS.get(name, name)], check=True)
        importlib.invalidate_caches()


def _entt_headers() -> Path:
    prefix = OUT / "entt"
    if not (prefix / "include" / "entt").is_dir():
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if conda is None:
            raise SystemExit("EnTT comes from conda-forge: install micromamba, mamba or conda, and run this again.")
        command = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
        subprocess.run([*command, "--channel", "conda-forge", "entt"], check=True, stdout=subprocess.DEVNULL)
    return prefix / "include"


@cache
def _library(name: str, wide: bool) -> ctypes.CDLL:
    source, built = Path(__file__).with_name(f"{name}.cpp"), OUT / f"{name}{'_wide' * wide}.so"
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        flags = ["-O3", "-march=native", "-DNDEBUG", "-std=c++20", "-shared", "-fPIC", *["-DWIDE_HANDLES"] * wide]
        flags += ["-fvisibility-inlines-hidden", "-fno-semantic-interposition"]  # As quick as in a program.
        subprocess.run([os.environ.get("CXX", "c++"), *flags, f"-I{_entt_headers()}", source, "-o", built], check=True)
    library = ctypes.CDLL(str(built))
    library.make.restype = ctypes.c_void_p
    if hasattr(library, "total"):
        library.total.restype = ctypes.c_double
    return library


class Entt:
    """A registry. Its methods are the functions of one of the C++ files here."""

    def __init__(self, most_entities: int, source: str = "entt_peer") -> None:
        self._library = _library(source, most_entities > NARROW_HANDLES)
        self._world = ctypes.c_void_p(self._library.make())

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: float) -> Any:
            typed = (ctypes.c_float(each) if isinstance(each, float) else ctypes.c_int64(each) for each in arguments)
            return getattr(self._library, name)(self._world, *typed)

        return call

    def __del__(self) -> None:
        self.drop()
