"""The topics of a recording, stretch by stretch."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from zrstream.extent import ENDLESS, Extent, touches, without
from zrstream.groups import slices
from zrstream.index.query.audience import Audience
from zrstream.index.store.records import Recording
from zrstream.index.store.transaction import MIXTURE, main_rows
from zrstream.timebase import FRAME_RATE

MAX_PAUSE_FRAMES = 15 * FRAME_RATE  # inside a stretch; a longer gap may hold speech with no clear topic
MAIN = np.dtype([("recording", int), ("passage", int), ("topic", int), ("weight", float), ("frames", float)])


@dataclass(frozen=True)
class Mixed:
    """A stretch and its mixture."""

    recording: Recording
    start: int
    end: int
    frames: float  # of speech
    topics: list[tuple[int, float]]  # with their weights, the heaviest first
    assigned: bool  # a person gave the topic

    def outside(self, holes: list[Extent]) -> list[Mixed]:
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


def main_topics(audience: Audience) -> tuple[list[Recording], NDArray[np.void]]:
    """The recordings, and a `MAIN` for each stretch of the archive that the audience may hear any of."""
    recordings = sorted(audience.recordings(), key=lambda recording: recording.passages[0])
    owners = [(n, passage) for n, recording in enumerate(recordings) for passage in recording.passages]
    parts = audience.txn.mixtures.each(passage for _, passage in owners)
    rows = np.frombuffer(b"".join(parts), MIXTURE)
    places = np.repeat(np.array(owners, np.int64).reshape(-1, 2), [len(part) // MIXTURE.itemsize for part in parts], 0)
    main = main_rows(rows, places[:, 1])
    found, rows = np.empty(main.sum(), MAIN), rows[main]
    found["recording"], found["passage"] = places[main].T
    found["topic"], found["weight"], found["frames"] = rows["topic"], rows["weight"], rows["frames"]
    for n, part in slices(found["recording"]):
        if closed := audience.closed(recordings[n]):
            extents = rows[["start", "end"]][part].tolist()
            found["frames"][part] *= [sum(b - a for a, b in without([e], closed)) / (e[1] - e[0]) for e in extents]
    return recordings, found[found["frames"] > 0]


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
