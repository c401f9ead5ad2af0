"""Asking the system for many pages of a mapped file at once, so that the disk reads them side by side."""

import mmap
from typing import Any

import numpy as np
from numba import types

from zrstream.arrays import Ints
from zrstream.kernel import kernel
from zrstream.spread import ALONE, Spread, blocks

BLOCK = 1024  # ranges that one thread asks for at a time
LONGEST = 128 * 1024  # bytes; Linux may read no more for one request

_madvise: Any = types.ExternalFunction("madvise", types.int32(types.intp, types.intp, types.int32))


def request(starts: Ints, ends: Ints, spread: Spread = ALONE) -> None:
    """Start reading some ranges of addresses, and return without waiting for them."""
    ranges = np.column_stack([starts & -mmap.PAGESIZE, ends])[np.argsort(starts)]
    spread(lambda part: _advise(part, mmap.MADV_WILLNEED), blocks(ranges, BLOCK))


@kernel()
def _advise(ranges: Ints, advice: int) -> None:
    first = last = 0
    for start, end in ranges:
        if start > last or end - first > LONGEST:
            _madvise(first, last - first, advice)
            first = start
        last = max(last, end)
    _madvise(first, last - first, advice)
