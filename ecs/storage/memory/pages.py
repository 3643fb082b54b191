"""Large zeroed arrays on huge pages.

Reaching an entity by its handle is a random access to the entity index and another to a chunk. On 4 KB pages
most of its cost is the page-table walk. NumPy asks for huge pages too, but does not get them for memory that
the C allocator has used before.
"""

import contextlib
import mmap

import numpy as np

HUGE_PAGE = 2**21


def zeros(count: int, dtype: np.dtype | type) -> np.ndarray:
    size = count * np.dtype(dtype).itemsize
    if size < HUGE_PAGE or not hasattr(mmap, "MADV_HUGEPAGE"):
        return np.zeros(count, dtype)
    pages = mmap.mmap(-1, size + HUGE_PAGE, flags=mmap.MAP_PRIVATE)  # Pages that are never touched cost nothing.
    with contextlib.suppress(OSError):  # The kernel may be built without them.
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype, count, -np.frombuffer(pages, np.uint8).ctypes.data % HUGE_PAGE)
