"""Where else a word or phrase is said, from spoken examples of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from zrstream.errors import UsageError
from zrstream.frames import DIMENSIONS, Frames
from zrstream.index.query.audience import Audience
from zrstream.index.query.candidates import Fit, Rows, Taken, fits_of
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.records import Recording, printable
from zrstream.index.store.speech import rows_in, times_of
from zrstream.index.store.transaction import Transaction
from zrstream.matching.ranking import blended, likeness, sureness, template_of, warped
from zrstream.timebase import FRAME_RATE

MIN_QUERY_FRAMES = 8
MAX_QUERY_S = 30
MAX_EXAMPLES = 200
ROUNDS = 3
LISTED_FIT = 0.45  # a place that fits the last template less well is no hit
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
    examples, wrong, ranked = warped(right, template), warped(usable(rejected), template), []
    for _ in range(ROUNDS):
        if not (fits := fits_of(audience, index, template, limit, told)):
            break
        places = np.stack([fit.frames for fit in fits])
        scores = likeness(places, examples, wrong)
        template = blended(examples, places, scores)
        ranked = [(fit, score) for fit, score in zip(fits, scores.tolist(), strict=True) if fit.score >= LISTED_FIT]
    hits = guesses(audience.txn, ranked, told, limit)
    return [query.origin, *hits][:limit] if query.origin else hits


def usable(queries: Sequence[Query]) -> list[Frames]:
    """The frames of those that are neither too short nor too long."""
    fair = (each.frames for each in queries if MIN_QUERY_FRAMES <= len(each.frames) <= MAX_QUERY_S * FRAME_RATE)
    return list(fair)[:MAX_EXAMPLES]


def guesses(txn: Transaction, ranked: list[tuple[Fit, float]], told: list[Rows], limit: int) -> list[Hit]:
    """The best of some places, each with its `likeness`, that overlap neither each other nor those told."""
    taken = Taken(told)
    free = ((fit, score) for fit, score in sorted(ranked, key=lambda pair: -pair[1]) if taken.claim(fit.rows))
    return [
        hit_at(txn, fit.recording, fit.rows, round(MAX_GUESS * sureness(score), 4))
        for fit, score in islice(free, limit)
    ]


def hit_at(txn: Transaction, recording: Recording, rows: Rows, score: float) -> Hit:
    passage, start, end = rows
    first, last = times_of(txn, passage)[[start, end - 1]].tolist()
    return Hit(printable(recording.name), first / FRAME_RATE, (last + 1) / FRAME_RATE, score, recording.channel)
