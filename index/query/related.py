"""The recordings most like one recording or a part of it, and the words that they share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from zrstream.errors import UsageError
from zrstream.extent import ENDLESS, Extent
from zrstream.graph.occurrence import Occurrences, confidence
from zrstream.groups import mean_by_group, taken
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.query.audience import GUARD_FRAMES, Asking, Audience
from zrstream.index.query.names import Names
from zrstream.index.query.queries import Clip, clips_of
from zrstream.index.query.spellings import Words
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.store.records import Recording, printable
from zrstream.index.store.speech import rows_in
from zrstream.span import pack, row_of, run_of, spans_touch
from zrstream.timebase import FRAME_RATE
from zrstream.topics.bag import Sparse, bags_of_terms, count, weigh
from zrstream.topics.related import POOL, Related

SHARED_WORDS, TRIED_TERMS = 5, 30


@dataclass(frozen=True)
class SharedWord:
    here: Clip
    there: Clip


@dataclass(frozen=True)
class Relative:
    file: str
    score: float  # standard deviations above an ordinary pair of recordings
    words: list[SharedWord]  # the weightiest first
    channel: str = ""


class _Recordings:
    """A weighted bag for each recording, of the speech that an audience may hear."""

    def __init__(self, audience: Audience) -> None:
        inventory, txn = Inventory.of(audience.txn), audience.txn
        known = sorted(audience.recordings(), key=lambda recording: recording.passages[0])
        closed = [
            run_of(*rows)
            for recording in txn.recordings.values()
            for start, end in audience.closed(recording)
            for rows in rows_in(txn, recording, (start - GUARD_FRAMES, end + GUARD_FRAMES))
        ]
        heard = inventory.evidence()[0]
        self.heard: Occurrences = taken(heard, ~spans_touch(heard["span"], closed)) if closed else heard
        self.recordings: list[Recording] = []
        if len(known) < 2 or not len(self.heard):
            return
        starts = pack(np.array([recording.passages[0] for recording in known]), 0, 0)
        passages = np.searchsorted(inventory.passages, [passage for each in known for passage in each.passages])
        owners, frames = row_of(starts, pack(inventory.passages[passages], 0, 0)), inventory.sizes[passages]
        sizes = np.bincount(owners, frames).astype(np.int64)
        voices = mean_by_group(owners, inventory.voices[passages], frames)
        self.bags = bags_of_terms(self.heard, starts, sizes)
        usable = np.flatnonzero(np.diff((matrix := self.bags.weighted()).indptr))
        self.recordings, self.matrix, self.voices = [known[row] for row in usable], matrix[usable], voices[usable]
        self.collections = self.bags.collections[usable]

    def said_in(self, audience: Audience, recording: Recording, extent: Extent = (0, ENDLESS)) -> Occurrences:
        runs = [run_of(*rows) for rows in rows_in(audience.txn, recording, extent)]
        low, high = pack(np.array([recording.passages[0], recording.passages[-1] + 1]), 0, 0)
        own = self.heard[slice(*np.searchsorted(self.heard["span"], [low, high]))]
        return own[spans_touch(own["span"], runs)] if runs else own[:0]

    def bag_of(self, occurrences: Occurrences) -> Sparse:
        columns = np.searchsorted(self.bags.terms, occurrences["term"])
        return weigh(count(np.zeros_like(columns), columns, (1, len(self.bags.terms))), self.bags.weights)


def related(audience: Audience, name: str, start_s: float, end_s: float | None, limit: int) -> list[Relative]:
    """Of a file with several sounds, the one that says most in the span is taken."""
    _check(limit)
    if not 0 <= start_s < (ENDLESS if end_s is None else end_s) <= ENDLESS:
        raise UsageError("the start must be from 0 and before the end")
    file, archive = Names(audience).find(name), _Recordings(audience)
    rows, options = {recording.id: row for row, recording in enumerate(archive.recordings)}, []
    for each in filter(audience.knows, [] if file.withdrawn else recordings_of(audience.txn, file.digest)):
        if (row := rows.get(each.original or each.id)) is not None and not (each.original and audience.closed(each)):
            last = each.frames if end_s is None else min(each.frames, round(end_s * FRAME_RATE))
            extent = round(start_s * FRAME_RATE) + (each.offset or 0), last + (each.offset or 0)
            options.append((archive.said_in(audience, archive.recordings[row], extent), row))
    said, row = max(options, key=lambda option: len(option[0]), default=(archive.heard[:0], 0))
    if not len(said) or not (bag := archive.bag_of(said)).nnz:
        raise UsageError(f"the last refresh found no words there that {printable(file.name)} shares with others")
    matrix = Sparse(scipy.sparse.vstack([archive.matrix[:row], bag, archive.matrix[row + 1 :]]))
    found, written = [], Words(audience)
    ranked = Related(matrix, archive.voices, archive.collections).ranked(row)
    for other, score in zip(*(part[:limit] for part in ranked), strict=True):
        shared, recording = Sparse(bag.multiply(matrix[[other]])), archive.recordings[other]
        terms = archive.bags.terms[shared.indices[np.argsort(-shared.data, kind="stable")[:TRIED_TERMS]]]
        words = _words(written, terms.tolist(), said, archive.said_in(audience, recording))
        found.append(Relative(printable(recording.name), round(float(score), 3), words, recording.channel))
    return found


def every_related(asking: Asking, limit: int) -> Iterator[tuple[str, str, float, str, str]]:
    _check(limit)
    with asking() as audience:
        archive = _Recordings(audience)
    return _pairs(archive, limit) if archive.recordings else iter(())


def _pairs(archive: _Recordings, limit: int) -> Iterator[tuple[str, str, float, str, str]]:
    ranking = Related(archive.matrix, archive.voices, archive.collections, many=True)
    for row, one in sorted(enumerate(archive.recordings), key=lambda pair: (pair[1].name, pair[1].channel)):
        for number, score in zip(*(part[:limit].tolist() for part in ranking.ranked(row)), strict=True):
            other = archive.recordings[number]
            yield printable(one.name), printable(other.name), round(score, 3), one.channel, other.channel


def _check(limit: int) -> None:
    if limit < 1:
        raise UsageError(f"the limit must be 1 or more; at most {POOL - 1} are listed for a recording")


def _words(written: Words, terms: list[int], here: Occurrences, there: Occurrences) -> list[SharedWord]:
    """The surest saying of each term on each side. Several terms may cover one word, which is then given once."""
    words: list[SharedWord] = []
    for term in terms:
        (label, spelling), sides = written.texts(term), [one[one["term"] == term] for one in (here, there)]
        ranked = (one[np.argsort(-confidence(one))] for one in sides)
        clips = [clip for one in ranked for clip in clips_of(written.audience, one, label, 1, spelling)]
        if len(clips) == 2 and not any(w.here.start < clips[0].end and clips[0].start < w.here.end for w in words):
            words.append(SharedWord(*clips))
    return words[:SHARED_WORDS]
