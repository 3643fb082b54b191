"""The files that a scenario names, which go with it to a worker."""

import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from systems.scenario import Scenario
from systems.scenario.tables import with_paths


def keys_with_contents(scenario: Scenario, contents: Callable[[Path], object]) -> dict[str, Any]:
    """The keys that are not at their defaults, with what `contents` gives in place of each file's path."""
    return with_paths(scenario.model_dump(exclude_defaults=True), lambda path: contents(scenario.resolve(path)))


def without_folders(message: str, scenario: Scenario) -> str:
    """A worker keeps the files in a folder of its own, which must not show in the results."""
    for path in scenario.input_files():
        message = message.replace(str(path), path.name)
    return message


def write_file(folder: Path, name: str, content: bytes) -> Path:
    """Under its own name, whose ending may tell its format. Threads may write the same one at once."""
    path = folder / hashlib.sha256(content).hexdigest()[:32] / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        (partial := path.with_name(f"{threading.get_ident()}.partial")).write_bytes(content)
        os.replace(partial, path)
    return path
