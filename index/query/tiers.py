"""A recording's topics and terms as tiers: spans in order that never overlap."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zrstream.errors import UsageError
from zrstream.extent import touches
from zrstream.graph.occurrence import Occurrences
from zrstream.index.decisions import labels
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.query.audience import Audience
from zrstream.index.query.hearing import sources_of
from zrstream.index.query.names import Names
from zrstream.index.query.queries import stretch_of
from zrstream.index.query.timeline import timeline
from zrstream.index.store.records import Recording, printable
from zrstream.span import pack
from zrstream.timebase import FRAME_RATE

Tier = list[tuple[float, float, str]]  # start, end and text

JOINED_S = 30  # stretches of one topic with less than this between them are one span


@dataclass(frozen=True)
class Annotation:
    media: Path
    seconds: float
    topics: Tier
    terms: Tier


def annotated(audience: Audience, names: list[str]) -> list[Recording]:
    """The recordings of the named files, or all."""
    found, finder = [], Names(audience)
    for file in map(finder.find, names):
        own = [each for each in recordings_of(audience.txn, file.digest) if each.passages and audience.knows(each)]
        if not own or file.withdrawn:
            raise UsageError(f"{printable(file.name)} has nothing to export: it is {file.state} ({file.reason})")
        found += own
    return found or audience.recordings()


def annotation(audience: Audience, recording: Recording, occurrences: Occurrences, spans: np.ndarray) -> Annotation:
    """`occurrences` are the archive's sure ones, in order of their `spans`."""
    txn, topics, closed = audience.txn, Tier(), audience.closed(recording)
    for stretch in map(stretch_of, timeline(audience, recording)):
        text = labels.of(txn, "topic", stretch.topic).text or f"topic {stretch.topic}"
        joined = topics and topics[-1][2] == text and stretch.start - topics[-1][1] < JOINED_S
        joined = joined and not touches(round(topics[-1][1] * FRAME_RATE), round(stretch.start * FRAME_RATE), closed)
        topics.append((topics.pop()[0] if joined else stretch.start, stretch.end, text))
    edges = np.searchsorted(spans, [[pack(each, 0, 0), pack(each + 1, 0, 0)] for each in recording.passages])
    terms = [span for start, stop in edges for span in _terms(audience, occurrences[start:stop])]
    sources = sources_of(txn, recording)
    return Annotation(
        sources[0][0] if sources else Path(txn.header.folder, recording.name), recording.seconds, topics, terms
    )


def _terms(audience: Audience, occurrences: Occurrences) -> Tier:
    """Of one passage. Where terms overlap, one with a label wins, and then the better fit."""
    options = []
    for _, rows, starts, ends in audience.locate(occurrences["span"]):
        for (_, term, fit, _), start, end in zip(
            occurrences[rows].tolist(), starts.tolist(), ends.tolist(), strict=True
        ):
            if not (label := labels.of(audience.txn, "term", term)).hidden:
                options.append((not label.text, -fit, start, end, label.text or f"term {term}"))
    taken, tier = set[int](), []
    for *_, start, end, text in sorted(options):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            tier.append((start / FRAME_RATE, end / FRAME_RATE, text))
    return sorted(tier)
