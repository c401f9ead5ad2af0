"""The archive's terms as a word list, the commonest first."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from zrstream.arrays import Ints
from zrstream.graph.occurrence import confidence
from zrstream.groups import distinct, slices, taken
from zrstream.index.decisions import labels
from zrstream.index.query.audience import Asking, Audience
from zrstream.index.query.guessing import guesses
from zrstream.index.query.long_tables import Places, listed, rows_of
from zrstream.index.query.spellings import Words, as_guess
from zrstream.index.store.transaction import Transaction, main_rows
from zrstream.span import Spans, passage_of, start_of

SPELT = 5000  # without a limit, rarer terms are listed without a guess


def lexicon(asking: Asking, limit: int | None = None) -> Iterator[tuple[Any, ...]]:
    """Term, label, spelling, counts of places and recordings, its commonest topic, and its most typical place."""
    with asking() as audience:
        found = listed(words := Words(audience))
        found = taken(found, ~np.isin(found["term"], labels.hidden_terms(audience.txn)))
        owners, topics = _homes(audience, found["span"])
        rows = np.flatnonzero(owners >= 0)
        rows = rows[np.lexsort((-confidence(found)[rows], found["term"][rows]))]
        terms, firsts, counts = np.unique(found["term"][rows], return_index=True, return_counts=True)
        examples = Places.of(audience, found["span"][rows[firsts]])
        known = [*words.spellers.orthography.spellings, *(term for terms in words.named.values() for term in terms)]
        texts, can_spell = {term: words.texts(term) for term in known}, bool(words.spellers.lessons)
    numbers = np.repeat(np.arange(len(terms)), counts)
    recordings = np.bincount(distinct(numbers << 32 | owners[rows]) >> 32, minlength=len(terms))
    usual = _commonest(numbers, topics[rows], len(terms))
    order = np.lexsort((terms, -recordings, -counts))[:limit]
    unspelt = (n for n in order[: limit or SPELT].tolist() if can_spell and terms[n] not in texts)
    guessed = guesses(asking, {int(terms[n]): found[rows[firsts[n] :][: counts[n]]] for n in unspelt})
    columns = (terms[order], counts[order], recordings[order], usual[order], *examples.columns(order))
    for term, count, heard_in, topic, *example in rows_of(columns):
        label, spelling = texts.get(term) or ("", guessed.get(term, ""))
        yield term, label, as_guess(spelling), count, heard_in, topic or "", *example


def _homes(audience: Audience, spans: Spans) -> tuple[Ints, Ints]:
    """For sorted spans: a number for the recording, or -1 where it may not be heard; and the main topic."""
    owners, topics = np.full(len(spans), -1), np.zeros(len(spans), np.int64)
    for passage, part in slices(passage_of(spans)):
        if recording := audience.recording_of(passage):
            owners[part] = np.where(audience.hears(passage, spans[part]), recording.passages[0], -1)
            topics[part] = topics_at(audience.txn, passage, spans[part])
    return owners, topics


def topics_at(txn: Transaction, passage: int, spans: Spans) -> Ints:
    """The main topic at some spans of one passage; 0 where there is no clear one."""
    if (mixtures := txn.mixtures.get(passage)) is None:
        return np.zeros(len(spans), np.int64)
    main, starts = mixtures[main_rows(mixtures)], start_of(spans)
    own = main[np.searchsorted(main["first"], starts, "right") - 1]
    return np.where((own["first"] <= starts) & (starts < own["first"] + own["frames"]), own["topic"], 0).astype(
        np.int64
    )


def _commonest(groups: Ints, values: Ints, count: int) -> Ints:
    """For each group, the commonest of its values above 0; the lowest in a tie."""
    pairs, sizes = np.unique((groups << 32 | values)[values > 0], return_counts=True)
    pairs = pairs[np.lexsort((pairs, -sizes))]
    own, firsts = np.unique(pairs >> 32, return_index=True)
    best = np.zeros(count, np.int64)
    best[own] = pairs[firsts] & 0xFFFFFFFF
    return best
