"""One writer at a time in a folder of results."""

import threading
import weakref
from pathlib import Path

import filelock

_holders: "weakref.WeakValueDictionary[Path, Lock]" = weakref.WeakValueDictionary()


class Lock:
    """It lasts until `release`, or until this process ends in any way.

    A notebook keeps a run that was abandoned, and must still be able to resume it. So a lock that `yields` gives way,
    for good, to a later one of the same thread.
    """

    def __init__(self, path: Path, yields: bool = True) -> None:
        self._path = path.parent.resolve() / path.name
        self._file = filelock.FileLock(self._path, blocking=False, thread_local=False)
        self._yields, self._has_yielded, self._thread = yields, False, threading.current_thread()

    def acquire(self) -> bool:
        """False if another has it, or has taken it over."""
        self._thread = threading.current_thread()
        if self._has_yielded or self._file.is_locked or not self._path.parent.is_dir():
            return not self._has_yielded
        holder = _holders.get(self._path)
        if holder and holder._file.is_locked and holder._yields and holder._thread is self._thread:
            holder._has_yielded = True
            holder.release()
        try:
            self._file.acquire()
        except filelock.Timeout:
            return False
        except (NotImplementedError, OSError):
            pass  # Some network drives have no locks.
        _holders[self._path] = self
        return True

    def release(self) -> None:
        self._file.release(force=True)
