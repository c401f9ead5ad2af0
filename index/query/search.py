"""Where else a word or phrase is said, from spoken examples of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zrstream.errors import UsageError
from zrstream.frames import DIMENSIONS, Frames
from zrstream.index.query.audience import Audience
from zrstream.index.query.candidates import Rows, fits_of
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.records import Recording, printable
from zrstream.index.store.speech import rows_in, times_of
from zrstream.index.store.transaction import Transaction
from zrstream.matching.ranking import blended, likeness, template_of, warped
from zrstream.timebase import FRAME_RATE

MIN_QUERY_FRAMES = 8
MAX_QUERY_S = 30
MAX_EXAMPLES = 200
ROUNDS = 2
MIN_SCORE = 0.0
MAX_GUESS = 0.99  # 1 is kept for what is known


@dataclass(frozen=True)
class Hit:
    file: str
    start: float
    end: float
    score: float  # from 0 to 1; higher is surer
    channel: str = ""
    confirmed: bool = False  # a transcript or a person says that the word is here


@dataclass(frozen=True)
class Query:
    frames: Frames
    own: tuple[Rows, ...] = ()  # where it is in the store
    origin: Hit | None = None  # that place as the first hit, for a clip that was cut from it


def stored_query(txn: Transaction, recording: Recording, start_s: float, end_s: float) -> Query:
    own = tuple(rows_in(txn, recording, (round(start_s * FRAME_RATE), round(end_s * FRAME_RATE))))
    frames = [txn.speech[passage]["frame"][start:end] for passage, start, end in own]
    return Query(np.concatenate([np.zeros((0, DIMENSIONS), np.int8), *frames]), own)


def search(
    audience: Audience,
    index: PatchIndex,
    query: Query,
    limit: int,
    others: Sequence[Query] = (),
    rejected: Sequence[Query] = (),
) -> list[Hit]:
    """Search, average the examples with their best hits, and search again. No example or rejection is a hit."""
    if not (right := usable([query, *others])):
        raise UsageError("there is no speech in that span, or too little to search for")
    index.sync(audience.txn)
    template, told = template_of(right), [rows for each in (query, *others, *rejected) for rows in each.own]
    hits = []
    for _ in range(ROUNDS):
        if not (fits := fits_of(audience, index, template, limit, told)):
            break
        places, examples = np.stack([fit.frames for fit in fits]), warped(right, template)
        scores = likeness(places, examples, warped(usable(rejected), template))
        template = blended(examples, places, scores)
        best = [n for n in np.argsort(-scores, kind="stable")[:limit] if scores[n] > MIN_SCORE]
        hits = [guess(audience.txn, fits[n].recording, fits[n].rows, scores[n]) for n in best]
    return [query.origin, *hits][:limit] if query.origin else hits


def usable(queries: Sequence[Query]) -> list[Frames]:
    """The frames of those that are neither too short nor too long."""
    fair = (each.frames for each in queries if MIN_QUERY_FRAMES <= len(each.frames) <= MAX_QUERY_S * FRAME_RATE)
    return list(fair)[:MAX_EXAMPLES]


def guess(txn: Transaction, recording: Recording, rows: Rows, score: float) -> Hit:
    passage, start, end = rows
    first, last = times_of(txn, passage)[[start, end - 1]].tolist()
    sureness = round(min(float(score), MAX_GUESS), 4)
    return Hit(printable(recording.name), first / FRAME_RATE, (last + 1) / FRAME_RATE, sureness, recording.channel)
