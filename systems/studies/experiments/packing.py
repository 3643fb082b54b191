"""Users' code and scenarios as bytes, for a process that has only what is installed."""

import io
import marshal
import pickle
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

import ecs
from systems.scenario import Scenario
from systems.scenario.tables import with_paths
from systems.studies.errors import StudyError
from systems.studies.experiments.scenario_files import write_file

FOLDER: Any = object()
"""In what is packed, it stands for the folder that `unpack` is given."""
OURS = ("ecs", "systems")


@cache
def _installed_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [Path(folder).resolve() for folder in folders]


@cache
def _is_users_file(file: str) -> bool:
    path = Path(file).resolve()
    packaged = {"site-packages", "dist-packages"} & set(path.parts)
    return path.suffix == ".py" and not packaged and not any(map(path.is_relative_to, _installed_folders()))


def is_users(name: str | None) -> bool:
    """Whether a module is one that a worker cannot be expected to have: a notebook, a script or a file beside it."""
    if name is None or name == "__main__" or name not in sys.modules:
        return True
    file = getattr(sys.modules[name], "__file__", None)
    return name.partition(".")[0] not in OURS and isinstance(file, str) and _is_users_file(file)


def pack(value: object, what: str) -> bytes:
    """Whatever it uses from users' modules goes with it, as do the files of its scenarios. The rest goes by name."""
    pickler = _Pickler(data := io.BytesIO())
    try:
        pickler.dump(value)
    except OSError as error:
        raise StudyError(f"{what} cannot be sent to the workers: {error}") from None
    except (pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise StudyError(
            f"{what} cannot be sent to the workers: {error}. Make worlds, open files and locks inside the function"
        ) from None
    finally:
        for module in pickler.by_value:
            cloudpickle.unregister_pickle_by_value(module)
    return data.getvalue()


def unpack(packed: bytes, folder: Path) -> Any:
    """Only for bytes from the process that runs the study, since it runs their code. Files go to `folder`."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, _: object) -> Path:
            return folder

    return Unpickler(io.BytesIO(packed)).load()


class _File(NamedTuple):
    """It is unpacked as the path of a copy."""

    name: str
    content: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return write_file, (FOLDER, *self)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.by_value: list[ModuleType] = []
        self._file = cache(lambda path: _File(path.name, path.read_bytes()))

    def persistent_id(self, value: object) -> str | None:
        return "folder" if value is FOLDER else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Scenario):
            return with_paths(value, lambda path: self._file(value.resolve(path))).__reduce_ex__(4)
        if isinstance(value, ecs.Processor) and not is_users(module := value.python_function.__module__):
            # `after=[crowd.walk]` must mean the worker's own `walk`, not a copy.
            name = value.python_function.__name__
            if getattr(sys.modules[module], name, None) is value:
                return getattr, (sys.modules[module], name)
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which errors need.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, FunctionType | type | ModuleType):
            self._send_by_value(value.__name__ if isinstance(value, ModuleType) else value.__module__)
        return super().reducer_override(value)

    def _send_by_value(self, name: str) -> None:
        if name in sys.modules and is_users(name) and name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            self.by_value.append(sys.modules[name])
