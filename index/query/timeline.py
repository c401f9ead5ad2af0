"""The topics of a recording, stretch by stretch."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from zrstream.extent import ENDLESS, Extent, without
from zrstream.index.query.audience import Audience
from zrstream.index.store.records import Recording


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


def stretches_of(audience: Audience, passage: int) -> Iterator[Mixed]:
    """What the audience may hear of a passage's stretches."""
    if (recording := audience.recording_of(passage)) is None or (rows := audience.txn.mixtures.get(passage)) is None:
        return
    closed = audience.closed(recording)
    for (_, frames, start, end), group in groupby(rows.tolist(), lambda row: row[:4]):
        topics = list(group)
        stretch = Mixed(recording, start, end, frames, [row[4:6] for row in topics], topics[0][6])
        yield from stretch.outside(closed) if closed else [stretch]


def timeline(audience: Audience, recording: Recording) -> list[Mixed]:
    """On the recording's own clock, also if it is an excerpt of another."""
    if not recording.original:
        return [stretch for passage in recording.passages for stretch in stretches_of(audience, passage)]
    if (offset := recording.offset) is None:
        return []
    shifted = (
        replace(stretch, recording=recording, start=stretch.start - offset, end=stretch.end - offset)
        for stretch in timeline(audience, audience.txn.recordings[recording.original])
    )
    holes = [(-ENDLESS, 0), (recording.frames, ENDLESS), *audience.closed(recording)]
    return [part for stretch in shifted for part in stretch.outside(holes)]


def shares(stretches: list[Mixed]) -> list[tuple[int, float]]:
    """The topics and their shares of the speech, the largest first."""
    speech: dict[int, float] = defaultdict(float)
    for stretch in stretches:
        for number, weight in stretch.topics:
            speech[number] += weight * stretch.frames
    total = sum(speech.values())
    return [(number, round(speech[number] / total, 4)) for number in sorted(speech, key=lambda n: -speech[n])]
