"""The archive's terms as a word list, the commonest first."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from zrstream.arrays import Ints
from zrstream.graph.occurrence import confidence
from zrstream.groups import distinct, slices
from zrstream.index.decisions import labels
from zrstream.index.query.audience import Asking
from zrstream.index.query.long_tables import Places, listed, marked, rows_of
from zrstream.index.query.spellings import Words
from zrstream.index.store.transaction import Transaction
from zrstream.span import Spans, passage_of

SPELT = 5000  # without a limit, rarer terms are listed without a guess, which takes milliseconds for each
SPELT_TOGETHER = 200  # terms in one transaction


def lexicon(asking: Asking, limit: int | None = None) -> Iterator[tuple[Any, ...]]:
    """Term, label, spelling, counts of places and recordings, its commonest topic, and its most typical place."""
    with asking() as audience:
        found = listed(Words(audience))
        found = found[~np.isin(found["term"], labels.hidden_terms(audience.txn))]
        places = Places.of(audience, found["span"])
        topics = _topics_at(audience.txn, found["span"], (places.starts + places.ends) // 2)
    rows = np.flatnonzero(places.heard)
    rows = rows[np.lexsort((-confidence(found[rows]), found["term"][rows]))]
    terms, firsts, counts = np.unique(found["term"][rows], return_index=True, return_counts=True)
    numbers = np.repeat(np.arange(len(terms)), counts)
    recordings = np.bincount(distinct(numbers << 32 | places.owners[rows]) >> 32, minlength=len(terms))
    usual = _commonest(numbers, topics[rows], len(terms))
    order = np.lexsort((terms, -recordings, -counts))[:limit]
    for first in range(0, len(order), SPELT_TOGETHER):
        part = order[first : first + SPELT_TOGETHER]
        with asking() as audience:
            words = Words(audience)
            names = {term: words.label(term) for term in terms[part].tolist()}
            spelt = words.spellers.lessons and first < (limit or SPELT)
            unnamed = (n for n in part.tolist() if spelt and not names[terms[n]])
            guesses = words.guess({int(terms[n]): found[rows[firsts[n] :][: counts[n]]] for n in unnamed})
        columns = (terms[part], counts[part], recordings[part], usual[part], *places.columns(rows[firsts[part]]))
        for term, count, heard_in, topic, *example in rows_of(columns):
            yield term, names[term], marked(guesses.get(term, "")), count, heard_in, topic or "", *example


def _topics_at(txn: Transaction, spans: Spans, times: Ints) -> Ints:
    """The main topic at each of some spans, which are in order; 0 where there is no clear one."""
    topics = np.zeros(len(spans), np.int64)
    for passage, part in slices(passage_of(spans)):
        if (mixtures := txn.mixtures.get(passage)) is not None:
            for start, end, topic in mixtures[["start", "end", "topic"]].tolist()[::-1]:
                topics[part][(start <= times[part]) & (times[part] < end)] = topic
    return topics


def _commonest(groups: Ints, values: Ints, count: int) -> Ints:
    """For each group, the commonest of its values above 0; the lowest in a tie."""
    pairs, sizes = np.unique((groups << 32 | values)[values > 0], return_counts=True)
    pairs = pairs[np.lexsort((pairs, -sizes))]
    own, firsts = np.unique(pairs >> 32, return_index=True)
    best = np.zeros(count, np.int64)
    best[own] = pairs[firsts] & 0xFFFFFFFF
    return best
