"""Where else a word or phrase is said."""

from dataclasses import dataclass

import numpy as np

from zrstream.arrays import Ints
from zrstream.errors import UsageError
from zrstream.frames import DIMENSIONS, Frames, as_floats, quantise
from zrstream.index.ingest.frontend import units_of
from zrstream.index.query.audience import Audience
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.records import Recording, printable
from zrstream.index.store.speech import rows_in
from zrstream.index.store.transaction import Transaction
from zrstream.matching.dotplot import dotplot
from zrstream.matching.dtw import align
from zrstream.matching.patch import PATCH_FRAMES
from zrstream.matching.posteriorgram import Posteriorgram, posteriorgram
from zrstream.span import pack, passage_of, start_of
from zrstream.timebase import FRAME_RATE

MIN_QUERY_FRAMES = 8
MAX_QUERY_S = 30
NEIGHBOURS, PROBES = 120, 48
PLACES = 400
FEEDBACK_HITS, FEEDBACK_ROUNDS, FEEDBACK_SCORE = 4, 2, 0.5
MIN_SCORE = 0.45


@dataclass(frozen=True)
class Hit:
    file: str
    start: float
    end: float
    score: float  # the mean similarity along the alignment; higher is surer
    channel: str = ""


@dataclass(frozen=True)
class Query:
    frames: Frames
    own: tuple[tuple[int, int, int], ...] = ()  # where it is in the store: passage, start, end
    origin: Hit | None = None  # that place as the first hit, for a clip that was cut from it


@dataclass(frozen=True)
class _Fit:
    score: float
    recording: Recording
    passage: int
    path: Ints  # the passage's frame for each frame of the query
    rows: Posteriorgram  # those frames


def stored_query(txn: Transaction, recording: Recording, start_s: float, end_s: float) -> Query:
    own = tuple(rows_in(txn, recording, (round(start_s * FRAME_RATE), round(end_s * FRAME_RATE))))
    frames = [txn.speech[passage]["frame"][start:end] for passage, start, end in own]
    return Query(np.concatenate([np.zeros((0, DIMENSIONS), np.int8), *frames]), own)


def search(audience: Audience, index: PatchIndex, query: Query, limit: int) -> list[Hit]:
    """Search, average the query with its best hits so that less of its own voice is left, and search again."""
    if len(query.frames) < MIN_QUERY_FRAMES:
        raise UsageError("there is no speech in that span, or too little to search for")
    index.sync(audience.txn)
    fits = _fits(audience, index, query.frames, query, limit)
    for _ in range(FEEDBACK_ROUNDS):
        best = [fit.rows["frame"] for fit in fits[:FEEDBACK_HITS] if fit.score > FEEDBACK_SCORE]
        if best:
            blend = as_floats(query.frames) + as_floats(np.stack(best)).sum(axis=0) / FEEDBACK_HITS
            fits = _fits(audience, index, quantise(blend), query, limit)
    hits = [query.origin] if query.origin else []
    for fit in fits[: limit - len(hits)]:
        first, last = fit.rows["time"][[0, -1]].tolist()
        start, end = first / FRAME_RATE, (last + 1) / FRAME_RATE
        hits.append(Hit(printable(fit.recording.name), start, end, round(fit.score, 4), fit.recording.channel))
    return hits


def likely_places(index: PatchIndex, frames: Frames, neighbours: int, slack: int) -> Ints:
    """Where the patches of a query say that it starts, most votes first, as empty spans at frame // slack."""
    length = len(frames)
    lead = max(2, (PATCH_FRAMES - length + 3) // 2)
    padded = posteriorgram(np.pad(frames, ((lead, lead), (0, 0))), np.arange(length + 2 * lead, dtype=np.int32), None)
    centres, candidates = index.search(*index.patches(padded, 1 + length // 60), neighbours, PROBES)
    starts = (start_of(candidates) - centres + lead).clip(0)
    places, votes = np.unique(pack(passage_of(candidates), starts // slack, starts // slack), return_counts=True)
    return places[np.argsort(-votes, kind="stable")]


def _fits(audience: Audience, index: PatchIndex, frames: Frames, query: Query, limit: int) -> list[_Fit]:
    """The best alignments of the whole query, at the places that most of its patches point to."""
    length, slack, fits = len(frames), 8 + len(frames) // 4, []
    rows = posteriorgram(frames, np.arange(length, dtype=np.int32), units_of(audience.txn))
    places = likely_places(index, frames, max(NEIGHBOURS, 2 * limit), slack)
    for place in places[: max(PLACES * 50 // max(length, 50), 3 * limit)].tolist():
        passage, first = passage_of(place), max(0, (start_of(place) - 1) * slack)
        if (recording := audience.recording_of(passage)) and (others := audience.txn.speech.peek(passage)) is not None:
            score, path = align(dotplot(rows, others[first : first + length + 3 * slack]))
            times = others["time"][path + first]
            broken = np.diff(times).max() > FRAME_RATE // 2 and length < 2 * FRAME_RATE
            if score >= MIN_SCORE and not broken and audience.allows(recording, times[0], times[-1] + 1):
                fits.append(_Fit(score, recording, passage, path + first, others[path + first]))
    taken, distinct = list(query.own), []
    for fit in sorted(fits, key=lambda fit: -fit.score):
        start, end = int(fit.path[0]), int(fit.path[-1]) + 1
        if not any(fit.passage == other and start < b - 2 and a + 2 < end for other, a, b in taken):
            taken.append((fit.passage, start, end))
            distinct.append(fit)
    return distinct
