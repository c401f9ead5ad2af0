"""Topics for passages that the last refresh did not see."""

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Doubles, Ints, Mask
from zrstream.graph.interval import terms_among
from zrstream.graph.link import MIN_STRENGTH, strength_of
from zrstream.groups import rank_in_group, slices
from zrstream.index.store import link_graph
from zrstream.index.store.backend import at_random
from zrstream.index.store.transaction import MIXTURE, Transaction
from zrstream.span import Spans, passage_of
from zrstream.topics.bag import count, weigh
from zrstream.topics.plsa import fold_in

VOCABULARY = np.dtype([("term", "<i4"), ("weight", "<f4")])
MIN_WEIGHT = 0.01
CONSULTED = 250  # passages, those that it has most links to


def fold_in_passages(txn: Transaction, passages: list[int]) -> None:
    """Each interval stands for the term at the far end of its strongest link; EM then fits only the mixture."""
    if (snapshot := txn.snapshot) is None or not snapshot.topics:
        return
    ids = txn.arrays["topic_ids"].view("<i8")
    for passage in passages:
        links = link_graph.links_of(txn, passage, passage + 1)
        links = links[(strength_of(links) > MIN_STRENGTH) & (passage_of(links["other"]) < snapshot.horizon)]
        places = links["other"][rank_in_group(links["interval"], strength_of(links)) == 0]
        others, which, counts = np.unique(passage_of(places), return_inverse=True, return_counts=True)
        with at_random(txn.backend):
            terms = terms_at(txn, places[rank_in_group(0 * others, counts)[which] < CONSULTED])
            mixture = _mixture(txn, terms[terms >= 0], len(ids))
        if mixture is not None:
            store_whole(txn, ids, mixture, passage)


def _mixture(txn: Transaction, terms: Ints, topics: int) -> NDArray[np.float64] | None:
    known, table = txn.arrays.peek("vocabulary"), txn.arrays.peek("words")
    assert known is not None and table is not None
    vocabulary, words = known.view(VOCABULARY), table.view("<f2").reshape(-1, topics)
    rows = np.searchsorted(vocabulary["term"], terms.astype(np.int32)).clip(max=len(vocabulary) - 1)
    rows, columns = np.unique(rows[vocabulary["term"][rows] == terms], return_inverse=True)
    if not len(rows):
        return None
    bag = weigh(count(np.zeros_like(columns), columns, (1, len(rows))), vocabulary["weight"][rows])
    return fold_in(bag, words[rows].astype(np.float64))[0]


def terms_at(txn: Transaction, spans: Spans) -> Ints:
    """The published term at each span, or -1."""
    terms = np.full(len(spans), -1)
    order = np.argsort(spans, kind="stable")
    parts = dict(slices(passage_of(spans[order])))
    for part, occurrences in zip(parts.values(), txn.occurrences.scattered(parts, whole=True), strict=True):
        if occurrences is not None:
            terms[order[part]] = terms_among(spans[order[part]], occurrences)
    return terms


def store_mixtures(txn: Transaction, ids: Ints, mixtures: Doubles, pieces: Ints, assigned: Mask | None = None) -> None:
    """Each row of `pieces` is a passage, a first row, frames, a start and an end, in order; and has its mixture.

    The store keeps the heaviest topic first and none that is negligible. An `assigned` piece has only one.
    """
    assigned = np.zeros(len(pieces), bool) if assigned is None else assigned
    kept = (mixtures >= MIN_WEIGHT) & ~assigned[:, None]
    kept[np.arange(len(pieces)), mixtures.argmax(axis=1)] = mixtures.any(axis=1)
    piece, column = np.nonzero(kept)
    column = column[np.lexsort((-mixtures[piece, column], piece))]
    weights, rows = mixtures[piece, column], np.empty(len(piece), MIXTURE)
    passages, rows["first"], rows["frames"], rows["start"], rows["end"] = pieces[piece].T
    rows["topic"], rows["assigned"] = ids[column], assigned[piece]
    rows["weight"] = weights / np.bincount(piece, weights)[piece]
    for passage, part in slices(passages):
        txn.mixtures[passage] = rows[part]


def store_whole(txn: Transaction, ids: Ints, mixture: Doubles, passage: int) -> None:
    info = txn.passages[passage]
    store_mixtures(txn, ids, mixture[None], np.array([[passage, 0, info.frames, info.start, info.end]]))
