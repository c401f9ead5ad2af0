"""The link graph in the store. A record holds the links of the intervals that start in five seconds of a passage."""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np

from zrstream.arrays import Ints, Mask
from zrstream.extent import Extent
from zrstream.graph.link import LINK, Links, regions_of
from zrstream.groups import distinct, is_in, taken
from zrstream.index.store.transaction import Transaction
from zrstream.span import Spans, passage_at, passage_of, run_of, spans_touch
from zrstream.spread import ALONE, Spread, blocks

KEY_SHIFT = 16  # a span less its length and the low byte of its start
KEYS_PER_PASSAGE = 256
BLOCK_LINKS = 20_000  # that one thread merges at a time
REMOVED_RECORDS = 2000  # at a time
REACH = 32 << 8  # as a difference of spans: a region's interval starts no further from it than this


def near(txn: Transaction, regions: Spans, spread: Spread = ALONE) -> Links:
    """The stored links of every interval that one of `regions` might join, and of its neighbours."""
    keys = distinct(np.concatenate([(regions - REACH).clip(0), regions + REACH]) >> KEY_SHIFT)
    return txn.links.joined(keys.tolist(), scattered=True, spread=spread)


def add(txn: Transaction, stored: Links, new: Links, spread: Spread = ALONE) -> None:
    """Add halves to the `stored` ones near them. A full interval drops its weakest link for a better one."""
    new = new[np.argsort(new["interval"], kind="stable")]
    edges = stored["interval"][BLOCK_LINKS::BLOCK_LINKS] >> KEY_SHIFT << KEY_SHIFT
    parts = [np.split(links, [bisect_left(links["interval"], edge) for edge in edges]) for links in (stored, new)]
    for records in spread(lambda part: _changed(*part), zip(*parts, strict=True)):
        for key, raw in records:
            txn.links.put_encoded(key, raw)


def _changed(stored: Links, new: Links) -> list[tuple[int, memoryview]]:
    """The records that gain a link. A common word's intervals are mostly full."""
    from zrstream.graph.merge import merge

    merged, is_new = merge(stored, new)
    return _records(merged, distinct(merged["interval"][is_new] >> KEY_SHIFT))


def _records(links: Links, keys: Ints) -> list[tuple[int, memoryview]]:
    """Those of some keys, out of sorted links."""
    own, raw = links["interval"] >> KEY_SHIFT, links.view(np.uint8).data
    starts, ends = ((np.searchsorted(own, at) * LINK.itemsize).tolist() for at in (keys, keys + 1))
    return [(key, raw[start:end]) for key, start, end in zip(keys.tolist(), starts, ends, strict=True)]


def links_of(txn: Transaction, first: int, stop: int, alive: Ints | None = None) -> Links:
    """The halves held by passages `first` to `stop`; with the sorted `alive`, only those whose far end is there."""
    links = _joined(txn.links.values(first * KEYS_PER_PASSAGE, stop * KEYS_PER_PASSAGE))
    if alive is None:
        return links
    links = taken(links, is_in(passage_of(links["other"]), alive))
    blanks = [run_of(passage, *blank) for passage, runs in txn.blanks.items() for blank in runs]
    return links[~_in_runs(links, blanks)] if blanks else links


def remove(txn: Transaction, runs: list[Extent]) -> None:
    """Take out the links that touch some runs of frames (see `run_of`), at both ends.

    A half that only the far end still held stays until it is displaced; readers skip it, as ids are never reused.
    """
    passages = distinct(np.array([passage_at(start) for start, _ in runs]))
    links = _joined(links_of(txn, passage, passage + 1) for passage in passages.tolist())
    links = links[_in_runs(links, runs)]
    for keys in blocks(distinct(np.concatenate([links["interval"], links["other"]]) >> KEY_SHIFT), REMOVED_RECORDS):
        held = txn.links.joined(keys.tolist(), scattered=True)
        gone = is_in(passage_of(held["interval"]), passages) | is_in(passage_of(held["other"]), passages)
        gone[gone] = _in_runs(held[gone], runs)
        kept = taken(held, ~gone)
        for key, raw in _records(kept, distinct(held["interval"][gone] >> KEY_SHIFT)):
            txn.links.put_encoded(key, raw) if len(raw) else txn.links.discard(key)


def _in_runs(links: Links, runs: list[Extent]) -> Mask:
    spans = np.stack([links["interval"], links["other"], *regions_of(links)])
    return np.logical_or.reduce(spans_touch(spans, runs))


def _joined(parts: Iterable[Links]) -> Links:
    return np.frombuffer(b"".join(parts), LINK)
