"""Between the stored speech of passages and the recordings' timelines."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zrstream.extent import Extent
from zrstream.graph.occurrence import OCCURRENCE, Occurrences
from zrstream.groups import slices
from zrstream.index.store.records import Recording
from zrstream.index.store.transaction import Transaction
from zrstream.span import end_of, start_of


def times_of(txn: Transaction, passage: int) -> NDArray[np.int32]:
    """Valid only until the transaction writes or ends."""
    rows = txn.speech.peek(passage)
    return (txn.speech[passage] if rows is None else rows)["time"]


def extents_of(txn: Transaction, passage: int, spans: Any) -> tuple[Any, Any]:
    return extents_in(times_of(txn, passage), spans)


def extents_in(times: NDArray[np.int32], spans: Any) -> tuple[Any, Any]:
    """The start and end on the timeline of a span, or of an array of spans, of one passage."""
    return times[start_of(spans)], times[end_of(spans) - 1] + 1


def rows_in(txn: Transaction, recording: Recording, extent: Extent) -> Iterator[tuple[int, int, int]]:
    """The speech in an extent: each passage that has some, with its first row and the one past its last."""
    for passage in recording.passages:
        if (info := txn.passages[passage]).start < extent[1] and extent[0] < info.end:
            start, end = np.searchsorted(times_of(txn, passage), extent).tolist()
            if start < end:
                yield passage, start, end


def all_occurrences(txn: Transaction) -> Occurrences:
    return txn.occurrences.joined(txn.passages.keys(), scattered=True)


def occurrences_of(txn: Transaction, terms: list[int]) -> dict[int, Occurrences]:
    """Of those of the terms that have any, the best fit first."""
    wanted = np.zeros(txn.header.next_term, bool)
    wanted[[term for term in terms if 0 < term < len(wanted)]] = True
    parts = (part[wanted[part["term"]]].data for part in (txn.occurrences.values() if wanted.any() else ()))
    found = np.frombuffer(b"".join(parts), OCCURRENCE)
    found = found[np.lexsort((found["span"], -found["fit"], found["term"]))]
    return {term: found[part] for term, part in slices(found["term"])}
