"""The topics of a recording, stretch by stretch."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from zrstream.extent import ENDLESS, Extent, touches, without
from zrstream.index.query.audience import Audience
from zrstream.index.store.records import Recording
from zrstream.timebase import FRAME_RATE

MAX_PAUSE_FRAMES = 15 * FRAME_RATE  # inside a stretch; a longer gap may hold speech with no clear topic


@dataclass(frozen=True)
class Mixed:
    """A stretch and its mixture."""

    recording: Recording
    start: int
    end: int
    frames: float  # of speech
    topics: list[tuple[int, float]]  # with their weights, the heaviest first
    assigned: bool  # a person gave the topic

    def outside(self, holes: list[Extent]) -> "list[Mixed]":
        density = self.frames / (self.end - self.start)
        parts = without([(self.start, self.end)], holes)
        return [replace(self, start=start, end=end, frames=density * (end - start)) for start, end in parts]


def stretches_of(audience: Audience, passage: int, main_only: bool = False) -> Iterator[Mixed]:
    """What the audience may hear of a passage's stretches."""
    if (recording := audience.recording_of(passage)) is None or (rows := audience.txn.mixtures.get(passage)) is None:
        return
    closed = audience.closed(recording)
    if main_only:
        rows = rows[rows["first"].searchsorted(rows["first"]) == np.arange(len(rows))]
    for (_, frames, start, end), group in groupby(rows.tolist(), lambda row: row[:4]):
        topics = list(group)
        stretch = Mixed(recording, start, end, frames, [row[4:6] for row in topics], topics[0][6])
        yield from stretch.outside(closed) if closed else [stretch]


def timeline(audience: Audience, recording: Recording) -> list[Mixed]:
    """On the recording's own clock, also if it is an excerpt of another."""
    if not recording.original:
        stretches = [stretch for passage in recording.passages for stretch in stretches_of(audience, passage)]
        return _joined(stretches, audience.closed(recording))
    if (offset := recording.offset) is None:
        return []
    shifted = (
        replace(stretch, recording=recording, start=stretch.start - offset, end=stretch.end - offset)
        for stretch in timeline(audience, audience.txn.recordings[recording.original])
    )
    holes = [(-ENDLESS, 0), (recording.frames, ENDLESS), *audience.closed(recording)]
    return [part for stretch in shifted for part in stretch.outside(holes)]


def _joined(stretches: list[Mixed], closed: list[Extent]) -> list[Mixed]:
    """Neighbours with one main topic become one stretch, unless a person gave only one of them."""
    runs: list[list[Mixed]] = []
    for before, stretch in zip([None, *stretches], stretches, strict=False):
        if (
            before is None
            or (before.topics[0][0], before.assigned) != (stretch.topics[0][0], stretch.assigned)
            or stretch.start - before.end > MAX_PAUSE_FRAMES
            or (closed and touches(before.end - 1, stretch.start + 1, closed))
        ):
            runs.append([])
        runs[-1].append(stretch)
    return [
        replace(run[0], end=run[-1].end, frames=sum(each.frames for each in run), topics=shares(run))
        if run[1:]
        else run[0]
        for run in runs
    ]


def shares(stretches: list[Mixed]) -> list[tuple[int, float]]:
    """The topics and their shares of the speech, the largest first."""
    speech: dict[int, float] = defaultdict(float)
    for stretch in stretches:
        for number, weight in stretch.topics:
            speech[number] += weight * stretch.frames
    total = sum(speech.values())
    return [(number, round(speech[number] / total, 4)) for number in sorted(speech, key=lambda n: -speech[n])]
