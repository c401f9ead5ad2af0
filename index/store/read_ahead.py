"""Asking the system for many scattered pages at once. One by one, each would wait for the disk and bring a hundred."""

import mmap
from typing import Any, Self

import numpy as np
from numba import types

from zrstream.addresses import ADDRESS, Addresses
from zrstream.arrays import Ints, address_of
from zrstream.frames import ROW
from zrstream.groups import distinct
from zrstream.index.store.backend import Raw
from zrstream.index.store.transaction import Transaction
from zrstream.kernel import kernel
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans, end_of, passage_of, start_of
from zrstream.spread import ALONE, Spread, blocks

BLOCK = 1024  # ranges that one thread asks for at a time
LONGEST = 128 * 1024  # bytes; Linux may read no more for one request

_madvise: Any = types.ExternalFunction("madvise", types.int32(types.intp, types.intp, types.int32))


def request_values(values: list[Raw], spread: Spread = ALONE) -> None:
    starts = np.array([address_of(value) for value in values], np.int64)
    _request(starts, starts + np.array([len(value) for value in values], np.int64), spread)


class SpeechInPlace(Addresses):
    """Passages as `Table.peek` gives them, each looked up once. None may be written again while this is in use."""

    def __init__(self, txn: Transaction, spread: Spread = ALONE) -> None:
        super().__init__()
        self._txn, self._spread = txn, spread

    def around(self, spans: Spans, reach: int) -> Self:
        """With the passages of some spans, unless they are gone. The rows within `reach` of a span are on the way."""
        self.reach(int((passages := passage_of(spans)).max(initial=0)))
        new = distinct(passages[self.table[passages, ADDRESS] == 0]).tolist()
        self.update({n: rows for n, rows in zip(new, self._txn.speech.scattered(new), strict=True) if rows is not None})
        if self._txn.backend.is_lazy():
            first, count = self.table[passages].T
            starts, ends = first + np.clip([start_of(spans) - reach, end_of(spans) + reach], 0, count) * ROW.itemsize
            _request(starts[count > 0], ends[count > 0], self._spread)
        return self


def speech_around(txn: Transaction, spans: Spans, reach: int, spread: Spread = ALONE) -> dict[int, Posteriorgram]:
    return SpeechInPlace(txn, spread).around(spans, reach).arrays


def _request(starts: Ints, ends: Ints, spread: Spread) -> None:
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
