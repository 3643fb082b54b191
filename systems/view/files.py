"""Writing a file whole, and never over another unless asked."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from systems.results.files.atomic import replacing


def new_file(path: str | os.PathLike[str], overwrite: bool) -> AbstractContextManager[Path]:
    """Gives a draft to write, which takes the name `path` only if all goes well."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent} for {path.name}")
    if path.exists() and not overwrite:
        raise FileExistsError(
            f"{path} already exists; choose another name, or replace it with --overwrite (overwrite=True in Python)"
        )
    return replacing(path)
