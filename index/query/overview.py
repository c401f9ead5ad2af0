"""The archive from above: its collections and broad topics, what is new, and who seems to speak."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from zrstream.encoder.identity import SOU
from zrstream.errors import UsageError
from zrstream.extent import without
from zrstream.index.decisions import labels
from zrstream.index.query.audience import Audience
from zrstream.index.query.timeline import timeline
from zrstream.index.store.records import GroupKind, Recording, printable
from zrstream.timebase import FRAME_RATE

MIN_VOICE_FRAMES = 20 * FRAME_RATE  # less speech says too little of a voice
MAX_VOICE_PASSAGES = 20_000  # every pair is compared


@dataclass(frozen=True)
class TopicGroup:
    """A collection, or a broad topic."""

    id: int
    label: str
    share: float  # of the archive's speech
    topics: list[int]  # the largest first


@dataclass(frozen=True)
class Growth:
    topic: int
    label: str
    new: bool  # it has no speech from before the date
    growth: float | None  # its speech since the date, against that before; None if it is new
    minutes: float  # of speech since
    files: list[str]  # the recordings since, those with most on it first


def groups(audience: Audience, kind: GroupKind) -> list[TopicGroup]:
    """The largest first."""
    snapshot, members = audience.txn.snapshot, defaultdict(list)
    above = {
        topic: each.id for each in (snapshot.groups if snapshot else []) if each.kind == kind for topic in each.topics
    }
    for topic in audience.outlines():
        if topic.recordings and topic.id in above:
            members[above[topic.id]].append(topic)
    found = [
        TopicGroup(
            number, labels.of(audience.txn, kind, number).text, round(sum(t.share for t in own), 4), [t.id for t in own]
        )
        for number, own in members.items()
    ]
    return sorted(found, key=lambda group: -group.share)


def group(audience: Audience, kind: GroupKind, number: int) -> TopicGroup:
    """One of them, or the successor of one that has ended."""
    current = labels.successor(audience.txn, kind, number)
    if (found := next((each for each in groups(audience, kind) if each.id == current), None)) is None:
        raise UsageError(f"there is no {kind}{' topic' * (kind == 'broad')} {number}; `zrstream query` lists them")
    return found


def day_of(added: float) -> str:
    """In local time; empty if it is not known."""
    return date.fromtimestamp(added).isoformat() if added else ""


def growth(audience: Audience, since: date) -> list[Growth]:
    """The topics that have speech from recordings added on or after a day: new ones first, then by growth."""
    before, recent = Counter[int](), defaultdict[int, Counter[str]](Counter)
    for recording in audience.recordings():
        for stretch in timeline(audience, recording):
            if day_of(recording.added) >= since.isoformat():
                recent[stretch.topics[0][0]][printable(recording.name)] += round(stretch.frames)
            else:
                before[stretch.topics[0][0]] += round(stretch.frames)
    found = [
        Growth(
            topic,
            labels.of(audience.txn, "topic", topic).text,
            not before[topic],
            round(files.total() / before[topic], 4) if before[topic] else None,
            round(files.total() / FRAME_RATE / 60, 1),
            [name for name, _ in files.most_common()],
        )
        for topic, files in recent.items()
    ]
    return sorted(found, key=lambda each: (not each.new, -(each.growth or each.minutes)))


def voices(audience: Audience) -> list[tuple[Any, ...]]:
    """Voice, file, start, end and channel. Voices are numbered by size, and only those in two recordings are listed."""
    from zrstream.topics.voices import voice_groups

    txn = audience.txn
    if txn.header.model == SOU:
        raise UsageError("the front end `sou` cannot tell voices apart surely enough")
    heard = [(of, passage, txn.passages[passage]) for of in audience.recordings() for passage in of.passages]
    heard = [each for each in heard if each[2].frames >= MIN_VOICE_FRAMES]
    if len(heard) > MAX_VOICE_PASSAGES:
        raise UsageError(f"voices are grouped in archives of up to {MAX_VOICE_PASSAGES:,} passages, about 1,000 hours")
    members: dict[int, list[tuple[Recording, int, int]]] = defaultdict(list)
    for number, (of, _, info) in zip(
        voice_groups(np.array([txn.voices[each[1]] for each in heard])), heard, strict=True
    ):
        members[number] += [(of, *part) for part in without([(info.start, info.end)], audience.closed(of))]
    shared = [parts for parts in members.values() if len({of.id for of, *_ in parts}) > 1]
    return [
        (number, printable(of.name), start / FRAME_RATE, end / FRAME_RATE, of.channel)
        for number, parts in enumerate(sorted(shared, key=len, reverse=True), 1)
        for of, start, end in parts
    ]
