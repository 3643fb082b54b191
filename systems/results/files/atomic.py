"""Writing files so that each is whole or absent, and so that none takes the place of an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the path given, which then takes the place of `path`.

    Its name is always the same, so that the next run clears up after a killed one.
    """
    partial = partial_of(path)
    partial.unlink(missing_ok=True)  # It could be a link to another file.
    try:
        yield partial
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    with suppress(OSError):  # Windows and some network drives cannot sync a folder.
        sync(path.parent, os.O_RDONLY)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_figure(path: Path, figure: Any) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower())


def new_file(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> AbstractContextManager[Path]:
    """As `replacing`, for a file that a user has named."""
    require_writable(path, overwrite, inputs)
    return replacing(path)


def require_writable(path: Path, overwrite: bool, inputs: Iterable[Path]) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent} for {path.name}")
    protect_inputs(inputs, [path], "choose another name")
    if path.exists() and not overwrite:
        raise FileExistsError(
            f"{path} already exists; choose another name, or replace it with --overwrite (overwrite=True in Python)"
        )


def protect_inputs(inputs: Iterable[Path], outputs: Iterable[Path], cure: str) -> None:
    """Raises `FileExistsError` if an input is an output, or is inside one, by whatever link or spelling."""
    taken = {_identity(each): output for output in outputs for each in (output, partial_of(output))}
    taken.pop(None, None)
    for given in inputs if taken else ():
        for place in (given, *given.absolute().parents, *Path(os.path.realpath(given)).parents):
            if output := taken.get(_identity(place)):
                raise FileExistsError(f"{given} is an input, and the output {output} would replace it; {cure}")


def _identity(path: Path) -> object:
    """The same for all the names of one file, and None where there is no file."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    # Some network drives do not number their files.
    return (found.st_dev, found.st_ino) if found.st_ino else os.path.realpath(path).casefold()


def partial_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def sync(path: Path, mode: int = os.O_RDWR) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
