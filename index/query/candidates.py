"""The places that may say what a template says: FAISS proposes them, and DTW fits the template to each."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from zrstream.arrays import Ints, Times
from zrstream.frames import Frames
from zrstream.index.ingest.frontend import units_of
from zrstream.index.query.audience import Audience
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.read_ahead import speech_around
from zrstream.index.store.records import Recording
from zrstream.matching.dotplot import dotplot
from zrstream.matching.dtw import align
from zrstream.matching.patch import PATCH_FRAMES
from zrstream.matching.posteriorgram import posteriorgram
from zrstream.span import pack, passage_of, start_of
from zrstream.timebase import FRAME_RATE

NEIGHBOURS, PROBES = 120, 48
PLACES, PLACES_A_HIT = 400, 3  # fewer of the first for a template of more than a second
MAX_FITTED_FRAMES = 300_000  # bounds the memory and the time of a long template
LEAST_FIT = 0.25
PHRASE_FRAMES, PAUSE_FRAMES = 2 * FRAME_RATE, FRAME_RATE // 2  # what is shorter than a phrase holds no such pause
EDGE_FRAMES = 2  # two places may share so many

Rows = tuple[int, int, int]  # a passage, a first row, and the row past the last


@dataclass(frozen=True)
class Fit:
    score: float  # the mean similarity along the alignment
    recording: Recording
    rows: Rows
    frames: Frames  # one for each frame of the template


class Taken:
    """Places of which none is said twice."""

    def __init__(self, places: Iterable[Rows] = ()) -> None:
        self._runs: dict[int, list[tuple[int, int]]] = {}
        for rows in places:
            self.add(rows)

    def add(self, rows: Rows) -> None:
        self._runs.setdefault(rows[0], []).append(rows[1:])

    def __contains__(self, rows: Rows) -> bool:
        passage, start, end = rows
        return any(start < b - EDGE_FRAMES and a + EDGE_FRAMES < end for a, b in self._runs.get(passage, ()))

    def claim(self, rows: Rows) -> bool:
        """Take a place, if it is free."""
        if free := rows not in self:
            self.add(rows)
        return free


def likely_places(index: PatchIndex, frames: Frames, neighbours: int, slack: int) -> Ints:
    """Where the patches of a query say that it starts, most votes first, as empty spans at frame // slack."""
    length = len(frames)
    lead = max(2, (PATCH_FRAMES - length + 3) // 2)
    padded = posteriorgram(np.pad(frames, ((lead, lead), (0, 0))), np.arange(length + 2 * lead, dtype=np.int32), None)
    centres, candidates = index.search(index.ask(padded, 1 + length // 60, PROBES), neighbours)
    starts = (start_of(candidates) - centres + lead).clip(0)
    places, votes = np.unique(pack(passage_of(candidates), starts // slack, starts // slack), return_counts=True)
    return places[np.argsort(-votes, kind="stable")]


def fits_of(audience: Audience, index: PatchIndex, template: Frames, limit: int, told: Iterable[Rows]) -> list[Fit]:
    """The best alignments of a whole template, at the places that most of its patches point to, but for those told."""
    length, slack, fits = len(template), 8 + len(template) // 4, []
    rows = posteriorgram(template, np.arange(length, dtype=np.int32), units_of(audience.txn))
    places = likely_places(index, template, max(NEIGHBOURS, 2 * limit), slack)
    wanted = max(PLACES * FRAME_RATE // max(length, FRAME_RATE), PLACES_A_HIT * limit)
    places, width = places[: min(wanted, MAX_FITTED_FRAMES // length)], length + 3 * slack
    passages, firsts = passage_of(places), ((start_of(places) - 1) * slack).clip(0)
    speech = speech_around(audience.txn, pack(passages, firsts + width // 2, firsts + width // 2), width // 2 + 1)
    for passage, first in zip(passages.tolist(), firsts.tolist(), strict=True):
        if recording := audience.recording_of(passage):
            window = speech[passage][first : first + width]
            score, path = align(dotplot(rows, window))
            start, end = int(path[0]), int(path[-1]) + 1
            times = window["time"][start:end]
            paused = length < PHRASE_FRAMES and times[-1] - times[0] - len(times) >= PAUSE_FRAMES
            if score >= LEAST_FIT and not paused and may_hear(audience, recording, times):
                fits.append(Fit(score, recording, (passage, first + start, first + end), window["frame"][path]))
    taken = Taken(told)
    return [fit for fit in sorted(fits, key=lambda fit: -fit.score) if taken.claim(fit.rows)]


def may_hear(audience: Audience, recording: Recording, times: Times) -> bool:
    return not audience.closed(recording) or bool(audience.allows(recording, times[0], times[-1] + 1))
