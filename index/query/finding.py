"""A search with all that people have said of its word: transcripts, marks and named terms."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from zrstream.errors import UsageError
from zrstream.extent import Extent, touches
from zrstream.frames import DIMENSIONS
from zrstream.index.decisions import lines
from zrstream.index.query import marks, queries, typed
from zrstream.index.query.audience import Audience
from zrstream.index.query.candidates import Taken
from zrstream.index.query.names import Names
from zrstream.index.query.queries import Clip
from zrstream.index.query.search import MAX_GUESS, MAX_QUERY_S, Hit, Query, search, stored_query
from zrstream.index.query.spellings import Words
from zrstream.index.query.written import written
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.records import Line, Recording, printable
from zrstream.index.store.speech import rows_in
from zrstream.spelling.text import holds
from zrstream.timebase import FRAME_RATE

TYPICAL = 5  # places of a named term that serve as examples, where a speller finds the rest


class Spot(Protocol):
    """A place in a stored file, such as a hit or a clip."""

    @property
    def file(self) -> str: ...
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...
    @property
    def channel(self) -> str: ...


def find(
    audience: Audience,
    index: PatchIndex,
    text: str,
    query: Query | None,
    examples: Sequence[Spot],
    rejections: Sequence[Spot],
    limit: int,
) -> list[Hit]:
    """By a typed word, a spoken one, or both. A spoken one that has been marked is searched for as that word."""
    words, names = Words(audience), Names(audience)
    spoken = ([query] if query else []) + [_stored(audience, names, each) for each in examples]
    rejected = [_stored(audience, names, each) for each in rejections]
    if not text and spoken and not (text := _marked_as(words, spoken[0])):
        return search(audience, index, spoken[0], limit, spoken[1:], rejected)

    spellers, marked = words.spellers.passages(), marks.matching(words, text)
    rejected += [_query(audience, of, (mark.start, mark.end)) for of, mark in marked if mark.wrong]
    offered = [
        (_confirmed(of, mark), _query(audience, of, (mark.start, mark.end))) for of, mark in marked if not mark.wrong
    ]
    for clip in _named_places(audience, text, TYPICAL if spellers else limit, exactly=bool(spellers)):
        offered.append((Hit(clip.file, clip.start, clip.end, MAX_GUESS, clip.channel), _stored(audience, names, clip)))
    taken = Taken(rows for each in (*spoken, *rejected) for rows in each.own)
    known = [(hit, each) for hit, each in offered if each.own and taken.claim(each.own[0])]
    hits = typed.search_text(
        audience,
        index,
        text,
        limit,
        spellers=spellers,
        sentences=_sentences(audience, text),
        examples=[*spoken, *(each for _, each in known)],
        rejected=rejected,
    )
    origins = [each.origin for each in spoken if each.origin]
    return sorted([*origins, *(hit for hit, _ in known), *hits], key=lambda hit: -hit.score)[:limit]


def _query(audience: Audience, recording: Recording, extent: Extent) -> Query:
    return stored_query(audience.txn, recording, extent[0] / FRAME_RATE, extent[1] / FRAME_RATE)


def _stored(audience: Audience, names: Names, spot: Spot) -> Query:
    txn, extent = audience.txn, lines.extent_of(spot.start, spot.end)
    if spot.end - spot.start > MAX_QUERY_S:
        raise UsageError(f"a search takes at most {MAX_QUERY_S} s of audio")
    recordings = lines.heard_in(txn, names.find(spot.file), spot.channel)
    place = lines.place_in(txn, [each for each in recordings if not touches(*extent, audience.closed(each))], extent)
    if place is None or touches(place.start, place.end, audience.closed(txn.recordings[place.sound])):
        raise UsageError("that span is withdrawn or restricted, or starts after the end of the audio")
    return _query(audience, txn.recordings[place.sound], (place.start, place.end))


def _confirmed(of: Recording, mark: Line) -> Hit:
    return Hit(printable(of.name), mark.start / FRAME_RATE, mark.end / FRAME_RATE, 1.0, of.channel, confirmed=True)


def _marked_as(words: Words, query: Query) -> str:
    """The word that a person has said is at the query's place, and fills most of it."""
    for passage, start, end in query.own[:1]:
        for of, mark in (each for marked in words.marks.values() for each in marked if passage in each[0].passages):
            for there, first, last in rows_in(words.audience.txn, of, (mark.start, mark.end)):
                shared = min(end, last) - max(start, first)
                if there == passage and 2 * shared > max(end - start, last - first) and not mark.wrong:
                    return mark.text
    return ""


def _named_places(audience: Audience, text: str, limit: int, exactly: bool) -> list[Clip]:
    """The most typical places of the terms that have that name or, unless `exactly`, a name that holds it."""
    named = ((term, label.text) for term, label in audience.txn.placed["term"].items() if holds(label.text, text))
    numbers = [term for term, name in named if not exactly or holds(text, name)]
    return [clip for term in queries.terms(audience, numbers, limit=limit).values() for clip in term.clips]


def _sentences(audience: Audience, text: str) -> list[tuple[Query, str]]:
    """Every sentence, with its frames only if it holds the word."""
    found, silence = [], np.zeros((0, DIMENSIONS), np.int8)
    for of, line in written(audience, "sentences"):
        if holds(line.text, text):
            found.append((_query(audience, of, (line.start, line.end)), line.text))
        else:
            found.append((Query(silence, tuple(rows_in(audience.txn, of, (line.start, line.end)))), line.text))
    return found
