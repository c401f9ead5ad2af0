"""Topics for passages that the last refresh did not see."""

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Doubles, Ints
from zrstream.graph.interval import terms_among
from zrstream.graph.link import MIN_STRENGTH, strength_of
from zrstream.groups import rank_in_group, slices
from zrstream.index.store import link_graph
from zrstream.index.store.records import Place
from zrstream.index.store.transaction import MIXTURE, Transaction
from zrstream.span import Spans, passage_of
from zrstream.topics.bag import count, weigh
from zrstream.topics.plsa import fold_in

VOCABULARY = np.dtype([("term", "<i4"), ("weight", "<f4")])
MIN_WEIGHT = 0.01


def fold_in_passages(txn: Transaction, passages: list[int]) -> None:
    """Each interval stands for the term at the far end of its strongest link; EM then fits only the mixture."""
    if (snapshot := txn.snapshot) is None or not snapshot.topics:
        return
    ids = txn.arrays["topic_ids"].view("<i8")
    for passage in passages:
        links = link_graph.links_of(txn, passage, passage + 1)
        links = links[(strength_of(links) > MIN_STRENGTH) & (passage_of(links["other"]) < snapshot.horizon)]
        terms = terms_at(txn, links["other"][rank_in_group(links["interval"], strength_of(links)) == 0])
        if (mixture := _mixture(txn, terms[terms >= 0], len(ids))) is not None:
            info = txn.passages[passage]
            txn.mixtures[passage] = packed(ids, mixture, 0, info.frames, Place(info.recording, info.start, info.end))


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
    for passage, part in slices(passage_of(spans[order])):
        if (occurrences := txn.occurrences.peek(passage)) is not None:
            terms[order[part]] = terms_among(spans[order[part]], occurrences)
    return terms


def packed(
    ids: Ints, mixture: Doubles, first: int, frames: int, place: Place, assigned: bool = False
) -> NDArray[np.void]:
    """A stretch's mixture as the store keeps it: heaviest first, without the negligible topics."""
    order = np.argsort(-mixture, kind="stable")[: 1 if assigned else max(1, int((mixture >= MIN_WEIGHT).sum()))]
    rows = np.array([(first, frames, place.start, place.end, 0, 0, assigned)] * len(order), MIXTURE)
    rows["topic"], rows["weight"] = ids[order], mixture[order] / mixture[order].sum()
    return rows
