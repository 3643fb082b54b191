"""Files that are whole or absent, whenever the process ends."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the path given, which then takes the place of `path`.

    Its name is always the same, so that the next run clears up after a killed one.
    """
    partial = partial_of(path)
    try:
        yield partial
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    with suppress(OSError):  # Windows and some network drives cannot sync a folder.
        sync(path.parent, os.O_RDONLY)


def partial_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def sync(path: Path, mode: int = os.O_RDWR) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
