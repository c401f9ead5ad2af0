"""The tables that run to millions of rows, as blocks of coded columns: the links, and the places of terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints, Mask
from zrstream.graph.link import Links, regions_of, sureness
from zrstream.graph.occurrence import Occurrences, sure
from zrstream.groups import distinct, slices
from zrstream.index.query.audience import Asking, Audience
from zrstream.index.query.spellings import Words, as_guess
from zrstream.index.store import link_graph
from zrstream.index.store.records import Recording, printable
from zrstream.index.store.speech import all_occurrences
from zrstream.span import Spans
from zrstream.timebase import FRAME_RATE

CHUNK_PASSAGES = 50
BLOCK_ROWS = 100_000
SCORE_STEPS = 10_000


@dataclass(frozen=True)
class Column:
    """Few values fill many rows, so each is written out once."""

    values: Sequence[Any]
    codes: Ints  # for each row, the index of its value

    @classmethod
    def of(cls, numbers: NDArray[np.integer], per_unit: int = 0) -> Self:
        """Of whole numbers or, with `per_unit`, of so many to the unit."""
        values = distinct(numbers)
        codes = np.zeros(int(values[-1] - values[0]) + 1 if len(values) else 0, np.int64)
        codes[values - values[:1]] = np.arange(len(values))
        return cls((values / per_unit if per_unit else values).tolist(), codes[numbers - values[:1]])

    def tolist(self) -> list[Any]:
        return np.array(self.values, object)[self.codes].tolist()


Block = list[Column]


def rows_of(block: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """Of columns, or of plain arrays."""
    return zip(*(column.tolist() for column in block), strict=True)


@dataclass(frozen=True)
class Places:
    """Where spans are, in frames of their recordings."""

    recordings: list[Recording]
    owners: Ints  # an index of those, or -1 where the audience may not hear it
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, audience: Audience, spans: Spans) -> Self:
        known: dict[str, tuple[int, Recording]] = {}
        owners, starts, ends = np.full((3, len(spans)), -1)
        for recording, rows, first, last in audience.locate(spans, _read_ahead(audience, spans)):
            owners[rows] = known.setdefault(recording.id, (len(known), recording))[0]
            starts[rows], ends[rows] = first, last
        return cls([recording for _, recording in known.values()], owners, starts, ends)

    @property
    def heard(self) -> Mask:
        return self.owners >= 0

    def columns(self, rows: Any) -> Block:
        """File, start, end and channel of some that are heard."""
        return [
            Column([printable(each.name) for each in self.recordings], self.owners[rows]),
            Column.of(self.starts[rows], FRAME_RATE),
            Column.of(self.ends[rows], FRAME_RATE),
            Column([each.channel for each in self.recordings], self.owners[rows]),
        ]


def _read_ahead(audience: Audience, spans: Spans) -> dict[int, NDArray[np.void]] | None:
    """Of a large store, only the pages that the spans lie on are read."""
    if not audience.txn.backend.pages:
        return None
    from zrstream.index.store.read_ahead import speech_around  # it needs numba, which is slow to import

    return speech_around(audience.txn, spans, 0)


def listed(words: Words) -> Occurrences:
    """The places of every term as `query --term` gives them, in order of span. Namesakes have their first's id."""
    found = sure(all_occurrences(words.audience.txn))
    named = np.isin(found["term"], [term for terms in words.named.values() for term in terms])
    if not named.any():
        return found
    ordered = found[named][np.argsort(found["term"][named], kind="stable")]
    own = {term: ordered[part] for term, part in slices(ordered["term"])}
    groups = filter(None, ([term for term in terms if term in own] for terms in words.named.values()))
    found = np.concatenate(
        [found[~named], *(words.places(terms[0], [own[term] for term in terms]) for terms in groups)]
    )
    return found[np.argsort(found["span"], kind="stable")]


def terms(asking: Asking) -> Iterator[Block]:
    with asking() as audience:
        found = listed(words := Words(audience))
        places = Places.of(audience, found["span"])
        texts = {term: words.texts(term) for term in distinct(found["term"]).tolist()}
    order = np.flatnonzero(places.heard)
    order = order[np.argsort(found["term"][order], kind="stable")]
    for rows in (order[first : first + BLOCK_ROWS] for first in range(0, len(order), BLOCK_ROWS)):
        ids, (*place, channel) = Column.of(found["term"][rows]), places.columns(rows)
        labels, spellings = zip(*map(texts.__getitem__, ids.values), strict=True)
        yield [ids, *place, Column(labels, ids.codes), channel, Column(list(map(as_guess, spellings)), ids.codes)]


def links(asking: Asking) -> Iterator[Block]:
    for chunk in _link_chunks(asking):
        with asking() as audience:
            far, near = (Places.of(audience, spans) for spans in regions_of(chunk))
        rows = near.heard & far.heard
        (*a, channel_a), (*b, channel_b) = near.columns(rows), far.columns(rows)
        yield [*a, *b, _scores(chunk[rows]), channel_a, channel_b]


def graph(asking: Asking) -> Iterator[tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]]:
    """In parts: intervals (id, file, start, end, channel, term or -1), and links (two ids and a score)."""
    from zrstream.index.refresh.fold_in import terms_at

    for chunk in _link_chunks(asking):
        ids = distinct(np.concatenate([chunk["interval"], chunk["other"]]))
        with asking() as audience:
            places, numbers = Places.of(audience, ids), terms_at(audience.txn, ids)
        rows = places.heard
        nodes = (ids[rows], *places.columns(rows), numbers[rows])
        chunk = chunk[rows[np.searchsorted(ids, chunk["interval"])] & rows[np.searchsorted(ids, chunk["other"])]]
        edges = (chunk["interval"], chunk["other"], _scores(chunk))
        yield list(rows_of(nodes)), list(rows_of(edges))


def _scores(chunk: Links) -> Column:
    return Column.of(np.rint(sureness(chunk).astype(float) * SCORE_STEPS).astype(np.int64), SCORE_STEPS)


def _link_chunks(asking: Asking) -> Iterator[Links]:
    """Each link once: the half that its later end holds."""
    with asking() as audience:
        alive = np.array(audience.txn.passages.keys(), np.int64)
    for start in range(0, len(alive), CHUNK_PASSAGES):
        with asking() as audience:
            halves = link_graph.links_of(
                audience.txn, alive[start], alive[start : start + CHUNK_PASSAGES][-1] + 1, alive
            )
        yield halves[halves["interval"] > halves["other"]]
