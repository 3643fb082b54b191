"""Safe entry to Numba's thread pool."""

import os
import sys
import threading
from functools import cache

import numba

AVAILABLE: int = numba.config.NUMBA_NUM_THREADS

_workqueue = threading.Lock()
_forked_after_openmp = False


@cache
def launch() -> str:
    """Start the pool, and name its threading layer."""
    # OpenMP's default is to spin between regions, which burns a core between steps. A user's setting wins.
    if "OMP_WAIT_POLICY" not in os.environ and "GOMP_SPINCOUNT" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "passive"
    numba.get_num_threads()
    return str(numba.threading_layer())


def _after_fork() -> None:
    global _forked_after_openmp, _workqueue
    _workqueue = threading.Lock()
    try:
        _forked_after_openmp = sys.platform == "linux" and numba.threading_layer() == "omp"
    except ValueError:  # The parent never started the pool.
        _forked_after_openmp = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def lost_to_fork() -> bool:
    """GNU OpenMP kills a forked child that enters it, even for one thread."""
    return _forked_after_openmp


def usable(wanted: int | None) -> int:
    """How many threads a world may use now. `None` follows `numba.set_num_threads`."""
    if wanted == 1 or AVAILABLE == 1 or _forked_after_openmp:
        return 1
    launch()
    return int(numba.get_num_threads()) if wanted is None else min(wanted, AVAILABLE)


class ThreadPool:
    """A block in which `prange` uses `count` threads."""

    def __init__(self, count: int) -> None:
        self._count = count
        # The workqueue layer aborts the process if two Python threads enter it.
        self._lock = _workqueue if launch() == "workqueue" else None

    def __enter__(self) -> None:
        if self._lock:
            self._lock.acquire()
        self._before = numba.get_num_threads()
        if self._before != self._count:
            numba.set_num_threads(self._count)

    def __exit__(self, *exception: object) -> None:
        if self._before != self._count:
            numba.set_num_threads(self._before)
        if self._lock:
            self._lock.release()
