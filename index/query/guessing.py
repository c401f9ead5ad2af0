"""Which places a term's spelling is guessed from, and the guesses at many terms at once."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np

from zrstream.arrays import Times
from zrstream.extent import Extent, merged
from zrstream.graph.occurrence import Occurrences, confidence
from zrstream.index.query.audience import Asking, Audience
from zrstream.index.query.spellers import Spellers
from zrstream.span import end_of, passage_of, start_of
from zrstream.spelling.naming import Draft, Place, agreed, word_shares

if TYPE_CHECKING:
    from zrstream.spelling.speller import Speller

HEARD = 12  # occurrences that a term is spelt from
TRIED = 200  # and that are looked through for so many open ones
CONTEXT_FRAMES = 50
TERMS_AT_ONCE, PASSAGES_AT_ONCE = 200, 20  # in one transaction


def examples(audience: Audience, spellers: Spellers, occurrences: Occurrences) -> tuple[str, list[int]]:
    """The digest of a term's speller, if it has one, and the spans of its most typical open places."""
    if not spellers.lessons:
        return "", []
    best = occurrences["span"][np.argsort(-confidence(occurrences), kind="stable")[:TRIED]]
    places: dict[int, str] = {}
    for first in range(0, len(best), HEARD):
        for recording, rows, starts, ends in audience.locate(best[first : first + HEARD]):
            for row, start, end in zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True):
                places[first + row] = spellers.digest_at(recording, (start, end))
        if len(places) >= HEARD:
            break
    digest = Counter(places.values()).most_common(1)[0][0] if places else ""
    return digest, [int(best[row]) for row in sorted(places) if places[row] == digest][:HEARD]


def in_context(audience: Audience, span: int) -> Place:
    """The frames of an open span with the open speech around it, and where it is in them."""
    rows = audience.txn.speech.peek(passage_of(span))
    assert rows is not None
    first, last = _context(audience, rows["time"], span)
    return rows["frame"][first:last].copy(), start_of(span) - first, end_of(span) - first


def _context(audience: Audience, times: Times, span: int) -> Extent:
    first, last = max(0, start_of(span) - CONTEXT_FRAMES), min(len(times), end_of(span) + CONTEXT_FRAMES)
    recording = audience.recording_of(passage_of(span))
    is_open = recording and (
        not audience.closed(recording) or audience.allows(recording, times[first], times[last - 1])
    )
    return (first, last) if is_open else (start_of(span), end_of(span))


def guesses(asking: Asking, occurrences: Mapping[int, Occurrences]) -> dict[int, str]:
    """For those of some terms that have a speller. Speech that their places share is drafted once."""
    chosen: dict[int, tuple[Speller, list[int]]] = {}
    for terms in batched(occurrences, TERMS_AT_ONCE, strict=False):
        with asking() as audience:
            spellers = Spellers(audience)
            found = ((term, *examples(audience, spellers, occurrences[term])) for term in terms)
            chosen |= {term: (spellers.load(digest), spans) for term, digest, spans in found if digest}
    wanted = defaultdict["tuple[Speller, int]", list[int]](list)
    for speller, spans in chosen.values():
        for span in spans:
            wanted[speller, passage_of(span)].append(span)
    drafts: dict[int, Draft] = {}
    for keys in batched(list(wanted), PASSAGES_AT_ONCE, strict=False):
        with asking() as audience:
            drafts |= (each for key in keys for each in _drafts(audience, *key, wanted[key]))
    return {
        term: agreed([(drafts[n], start_of(n), end_of(n)) for n in spans if n in drafts], word_shares(speller)).text
        for term, (speller, spans) in chosen.items()
    }


def _drafts(audience: Audience, speller: Speller, passage: int, spans: list[int]) -> Iterator[tuple[int, Draft]]:
    """The words at each of some spans of one passage that is still open, in rows of the passage."""
    if not (spans := [spans[n] for _, own, *_ in audience.locate(np.array(spans)) for n in own.tolist()]):
        return
    rows = audience.txn.speech[passage]
    words = [
        (word, first + start, first + end)
        for first, last in merged(_context(audience, rows["time"], span) for span in spans)
        for word, start, end in speller.draft(rows["frame"][first:last])
    ]
    starts, ends = [start for _, start, _ in words], [end for *_, end in words]
    for span in spans:
        yield span, words[bisect_right(ends, start_of(span)) : bisect_left(starts, end_of(span))]
