"""Spelling the terms that people see. Each topic's telling terms are tried until enough are spelt surely."""

from collections.abc import Iterable

import numpy as np

from zrstream.arrays import Ints
from zrstream.groups import distinct, slices
from zrstream.index.query.audience import Audience
from zrstream.index.query.guessing import examples, in_context
from zrstream.index.query.spellers import Spellers
from zrstream.index.query.spellings import Keyword, distinct_keywords
from zrstream.index.query.word_list import topics_at
from zrstream.index.store.database import Store
from zrstream.index.store.records import Orthography, Spelling, SummaryClip
from zrstream.index.store.speech import occurrences_of, times_of
from zrstream.span import Spans, end_of, passage_of, start_of
from zrstream.spelling.naming import name
from zrstream.topics.summary import whole_words, wpmi

COMMONEST = 200  # terms that are kept spelt, beside those of the topics
CONFIDENCE = 0.42  # of a keyword: six of twelve places say a known word, or eight a new one
WANTED = 6  # keywords for each topic
POOL, ALL_POOLS = 60, 3000  # the most terms that are tried for a topic beyond its summary, and for all together
STEP = 10  # and at a time
BATCH = 100  # terms whose frames are read in one transaction

Spelt = dict[tuple[str, tuple[int, ...]], Spelling]  # by speller and spans


class Writing:
    """The spellings and keywords of one audience. `spelt` holds what has been spelt for the other."""

    def __init__(self, store: Store, public: bool, last: Orthography, spelt: Spelt) -> None:
        self._store, self._public, self._last, self._spelt = store, public, last, spelt
        self._new = Orthography(last.lessons)

    def run(self) -> Orthography:
        with self._store.read() as txn:
            audience = Audience(txn, self._public)
            shown = {topic.id: [clip.term for clip in topic.clips] for topic in audience.outlines()}
            commonest, pools = _ranked(audience, min(POOL, ALL_POOLS // max(1, len(shown))))
            first = [*commonest, *txn.placed["term"].keys(), *(term for terms in shown.values() for term in terms)]
            self._occurrences = occurrences_of(txn, [*first, *(term for pool in pools.values() for term in pool)])
        self._spell(first)
        for topic, terms in shown.items():
            pool = [term for term in pools.get(topic, []) if term not in terms]
            while len(clips := self._keywords(topic, terms)) < WANTED and pool:
                self._spell(pool[:STEP])
                terms, pool = terms + pool[:STEP], pool[STEP:]
            self._new.clips[topic] = [clip for n, clip in enumerate(clips) if n < WANTED or clip.term in shown[topic]]
        return self._new

    def _keywords(self, topic: int, terms: list[int]) -> list[SummaryClip]:
        """For each different word that is spelt surely, its most typical place in the topic that says it."""
        guesses, clips = {term: each for term in terms if (each := self._new.spellings.get(term))}, {}
        with self._store.read() as txn:
            audience = Audience(txn, self._public)
            for term, guess in guesses.items():
                places = (span for span in guess.agreeing if _open_topics_at(audience, np.array([span]))[0] == topic)
                if guess.confidence >= CONFIDENCE and (span := next(places, None)) is not None:
                    extent = whole_words(times_of(txn, passage_of(span)), start_of(span), end_of(span))
                    clips[term] = SummaryClip(passage_of(span), term, *extent)
        return [clips[each.term] for each in distinct_keywords([Keyword(n, guesses[n].text, True) for n in clips])]

    def _spell(self, wanted: Iterable[int]) -> None:
        """A term keeps its spelling while most of the places that it was heard in are still its own."""
        terms = [
            term for term in dict.fromkeys(wanted) if term in self._occurrences and term not in self._new.spellings
        ]
        for first in range(0, len(terms), BATCH):
            with self._store.read() as txn:
                spellers, jobs = Spellers(audience := Audience(txn, self._public)), []
                for term in terms[first : first + BATCH]:
                    digest, spans = examples(audience, spellers, self._occurrences[term])
                    old = self._last.spellings.get(term)
                    if digest and old and 2 * len({*spans} & {*old.spans}) > len(spans):
                        self._new.spellings[term] = old
                    elif digest:
                        heard = [in_context(audience, span) for span in spans]
                        jobs.append((term, (digest, tuple(spans)), spellers.load(digest), heard))
            for term, key, speller, heard in jobs:
                if key not in self._spelt:
                    found = name(speller, heard)
                    agreeing = [key[1][number] for number in found.places]
                    self._spelt[key] = Spelling(found.text, round(found.confidence, 3), list(key[1]), agreeing)
                self._new.spellings[term] = self._spelt[key]


def _open_topics_at(audience: Audience, spans: Spans) -> Ints:
    """The main topic at some spans of one passage; 0 where there is none, or the audience may not hear them."""
    passage = int(passage_of(spans[0]))
    return topics_at(audience.txn, passage, spans) * audience.hears(passage, spans)


def _ranked(audience: Audience, limit: int) -> tuple[list[int], dict[int, list[int]]]:
    """The commonest terms; and each topic's terms by weighted mutual information."""
    txn, pairs = audience.txn, [np.zeros(0, np.int64)]
    sizes = np.zeros(txn.header.next_term)
    for found in filter(len, txn.occurrences.values()):
        np.add.at(sizes, found["term"], 1)
        pairs.append(distinct(_open_topics_at(audience, found["span"]) << 32 | found["term"]))
    commonest = np.argsort(-sizes, kind="stable")[:COMMONEST].tolist()
    heard, counts = np.unique(np.concatenate(pairs), return_counts=True)  # in how many passages
    terms, shares, pools = heard & 0xFFFFFFFF, counts / max(1, int(counts.sum())), {}
    totals = np.bincount(terms, shares)
    for topic, part in slices(heard >> 32):
        merit = wpmi(shares[part], totals[terms[part]], shares[part].sum())
        merit[counts[part] < 2] = 0
        pools[topic] = terms[part][np.argsort(-merit, kind="stable")[: min(limit, (merit > 0).sum())]].tolist()
    return commonest, pools
