"""When freed memory goes back to the system. Only glibc needs telling."""

import ctypes
import gc
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
KEPT_BYTES, KEPT_ARRAY_BYTES = 64 << 20, 32 << 20


def keep_while_busy() -> None:
    """Or the arrays of each block are given back, and have their pages cleared again for the next."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, KEPT_ARRAY_BYTES)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)


def give_back() -> None:
    """Or every freed page that lies under one in use is kept, and a process grows with each larger task."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
