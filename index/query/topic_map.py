"""How topics relate, by the terms that they share, and how they have grown."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from zrstream.arrays import Doubles
from zrstream.index.query.audience import Audience
from zrstream.index.query.overview import day_of
from zrstream.index.query.timeline import timeline
from zrstream.timebase import FRAME_RATE

NEIGHBOURS = 2
MAX_CELLS = 5_000_000  # of terms × topics; a larger table is sampled


@dataclass(frozen=True)
class MappedTopic:
    """A topic on the map. Those that lie close share more terms."""

    topic: int
    x: float  # from -1 to 1
    y: float
    near: list[int]  # the topics most like it, the likest first
    minutes: dict[str, float]  # of speech, by the day that it was added; "" if that is not known


def topic_map(audience: Audience) -> list[MappedTopic]:
    if not (topics := [outline.id for outline in audience.outlines() if outline.recordings]):
        return []
    frames = defaultdict[int, Counter[str]](Counter)
    for recording in audience.recordings():
        for stretch in timeline(audience, recording):
            frames[stretch.topics[0][0]][day_of(recording.added)] += round(stretch.frames)
    likeness = _likeness(audience, topics)
    return [
        MappedTopic(
            topic,
            round(x, 3),
            round(y, 3),
            [topics[other] for other in np.argsort(-row)[:NEIGHBOURS] if row[other] > 0],
            {day: round(count / FRAME_RATE / 60, 2) for day, count in frames[topic].items()},
        )
        for topic, row, (x, y) in zip(topics, likeness, _flattened(likeness).tolist(), strict=True)
    ]


def _likeness(audience: Audience, topics: list[int]) -> Doubles:
    """Topics × topics: how far the cosine of their shares of each term exceeds what is usual for those two."""
    ids = audience.txn.arrays["topic_ids"].view("<i8").tolist()
    words = audience.txn.arrays["words"].view("<f2").reshape(-1, len(ids))
    shares = words[:: 1 + words.size // MAX_CELLS, [ids.index(topic) for topic in topics]].astype(np.float64)
    shares /= np.linalg.norm(shares, axis=0) + 1e-9
    cosines = shares.T @ shares * (others := 1 - np.eye(len(topics)))
    usual = cosines.sum(axis=1) / max(1, len(topics) - 1)  # a small, vague topic is somewhat like every other
    return (cosines - usual[:, None] - usual + usual.mean()).clip(min=0) * others


def _flattened(likeness: Doubles) -> Doubles:
    """Topics × 2, by classical scaling."""
    alike = np.sqrt(likeness / (likeness.max() + 1e-9)) + np.eye(len(likeness))
    centring = np.eye(len(alike)) - 1 / len(alike)
    axes = np.pad(np.linalg.eigh(centring @ alike @ centring)[1][:, ::-1], ((0, 0), (0, 1)))[:, :2]
    axes = axes * np.where(axes[0] < 0, -1, 1)  # the largest topic keeps its corner from one refresh to the next
    low, high = axes.min(axis=0), axes.max(axis=0)
    return (2 * axes - low - high) / (high - low + 1e-9)
