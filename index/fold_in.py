"""Topics for passages that the last refresh did not see."""

import numpy as np
from numpy.typing import NDArray

from zrstream.bag import count, weigh
from zrstream.groups import Ints, slices
from zrstream.index import graph
from zrstream.index.store import MIXTURE, View
from zrstream.interval import terms_among
from zrstream.link import MIN_STRENGTH, strength_of
from zrstream.plsa import fold_in
from zrstream.span import Spans, passage_of

VOCABULARY = np.dtype([("term", "<i4"), ("weight", "<f4")])
MIN_WEIGHT = 0.01


def fold_in_passages(view: View, passages: list[int]) -> None:
    """Each interval stands for the term at the far end of its strongest link; EM then fits only the mixture."""
    if (snapshot := view.snapshot) is None or not snapshot.topics:
        return
    ids = view.arrays["topic_ids"].view("<i8")
    for passage in passages:
        links = graph.links_of(view, passage, passage + 1)
        links = links[strength_of(links) > MIN_STRENGTH]
        links = links[np.lexsort((-strength_of(links), links["interval"]))]
        terms = terms_at(view, links["other"])
        terms = terms[terms >= 0][np.unique(links["interval"][terms >= 0], return_index=True)[1]]
        if (mixture := _mixture(view, terms, len(ids))) is not None:
            view.mixtures[passage] = packed(ids, mixture)


def _mixture(view: View, terms: Ints, topics: int) -> NDArray[np.float64] | None:
    known, table = view.arrays.peek("vocabulary"), view.arrays.peek("words")
    assert known is not None and table is not None
    vocabulary, words = known.view(VOCABULARY), table.view("<f2").reshape(-1, topics)
    rows = np.searchsorted(vocabulary["term"], terms.astype(np.int32)).clip(max=len(vocabulary) - 1)
    rows, columns = np.unique(rows[vocabulary["term"][rows] == terms], return_inverse=True)
    if not len(rows):
        return None
    bag = weigh(count(np.zeros_like(columns), columns, (1, len(rows))), vocabulary["weight"][rows])
    return fold_in(bag, words[rows].astype(np.float64))[0]


def terms_at(view: View, spans: Spans) -> Ints:
    """The published term at each span, or -1."""
    terms = np.full(len(spans), -1)
    order = np.argsort(spans, kind="stable")
    for passage, part in slices(passage_of(spans[order])):
        if (occurrences := view.occurrences.peek(passage)) is not None:
            terms[order[part]] = terms_among(spans[order[part]], occurrences)
    return terms


def packed(ids: Ints, mixture: NDArray[np.float64]) -> NDArray[np.void]:
    """A mixture as the store keeps it: heaviest first, without the negligible topics."""
    order = np.argsort(-mixture, kind="stable")[: max(1, int((mixture >= MIN_WEIGHT).sum()))]
    rows = np.empty(len(order), MIXTURE)
    rows["topic"], rows["weight"] = ids[order], mixture[order] / mixture[order].sum()
    return rows
