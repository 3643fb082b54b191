"""One process at a time in a folder of results."""

import sys
from pathlib import Path
from typing import IO


class Lock:
    """It lasts until `release`, or until this process ends in any way."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: IO[bytes] | None = None

    def acquire(self) -> bool:
        """False if another process has it."""
        if self._file is not None or sys.platform == "win32" or not self._path.parent.is_dir():
            return True
        import fcntl

        file = self._path.open("ab")
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            file.close()
            return False
        except OSError:
            pass  # Some network drives have no locks.
        self._file = file
        return True

    def release(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None
