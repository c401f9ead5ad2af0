"""The stored speech around many scattered places, which the system is asked for all at once."""

from typing import Self

import numpy as np

from zrstream.addresses import ADDRESS, Addresses
from zrstream.frames import ROW
from zrstream.groups import distinct
from zrstream.index.store.advice import request
from zrstream.index.store.transaction import Transaction
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans, end_of, passage_of, start_of
from zrstream.spread import ALONE, Spread


class SpeechInPlace(Addresses):
    """Passages as `Table.peek` gives them, each looked up once. None may be written again while this is in use."""

    def __init__(self, txn: Transaction, spread: Spread = ALONE) -> None:
        super().__init__()
        self._txn, self._spread = txn, spread

    def around(self, spans: Spans, reach: int) -> Self:
        """With the passages of some spans, unless they are gone. The rows within `reach` of a span are on the way."""
        self.reach(int((passages := passage_of(spans)).max(initial=0)))
        new = distinct(passages[self.table[passages, ADDRESS] == 0]).tolist()
        found = self._txn.speech.scattered(new, spread=self._spread)
        self.update({n: rows for n, rows in zip(new, found, strict=True) if rows is not None})
        if self._txn.backend.pages:
            first, count = self.table[passages].T
            starts, ends = first + np.clip([start_of(spans) - reach, end_of(spans) + reach], 0, count) * ROW.itemsize
            request(starts[count > 0], ends[count > 0], self._spread)
        return self


def speech_around(txn: Transaction, spans: Spans, reach: int, spread: Spread = ALONE) -> dict[int, Posteriorgram]:
    return SpeechInPlace(txn, spread).around(spans, reach).arrays
