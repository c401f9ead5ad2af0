"""Files as a person browses them: found by any part of a name, and a page at a time."""

import re
import unicodedata
from dataclasses import dataclass, field

from zrstream.errors import UsageError
from zrstream.extent import Extent
from zrstream.index.decisions import labels
from zrstream.index.ingest.file_states import WHOLE, recordings_of
from zrstream.index.query.audience import Audience
from zrstream.index.query.names import Names
from zrstream.index.query.overview import day_of
from zrstream.index.query.timeline import stretches_of, timeline
from zrstream.index.store.records import File, Recording, printable
from zrstream.timebase import FRAME_RATE

_ACCENTS = re.compile("[\u0300-\u036f]")  # not all marks: those of Indic scripts are vowels


@dataclass(frozen=True)
class Entry:
    """A file, or one of its channels that is heard alone."""

    file: str
    state: str
    reason: str
    channel: str = ""
    seconds: float = 0.0
    added: str = ""  # the day
    audible: bool = False
    stretches: list[tuple[float, float, int]] = field(default_factory=list)  # start, end and main topic
    closed: list[tuple[float, float]] = field(default_factory=list)  # what the audience may not hear
    restricted: list[tuple[float, float]] = field(default_factory=list)  # for the curator: what others may not


def recording_named(audience: Audience, name: str, channel: str) -> Recording:
    """Only the store is asked. To those who may not know it, a recording is as one that was never there."""
    for file in Names(audience).matches(name)[:1]:
        for recording in [] if file.withdrawn else recordings_of(audience.txn, file.digest):
            if recording.channel == channel and audience.knows(recording):
                return recording
    raise UsageError("the archive has no such recording")


def entries(audience: Audience, file: File) -> list[Entry]:
    """One for each sound of a file that the audience may hear; else one that only gives the file's state."""
    name, sounds = printable(file.name), [] if file.withdrawn else recordings_of(audience.txn, file.digest)
    return [
        Entry(
            name,
            file.state,
            file.reason,
            of.channel,
            round(of.seconds, 2),
            day_of(of.added),
            True,
            [(each.start / FRAME_RATE, each.end / FRAME_RATE, each.topics[0][0]) for each in timeline(audience, of)],
            _seconds(audience.closed(of), of),
            [] if audience.public else _seconds(WHOLE if of.restricted_name else of.restricted, of),
        )
        for of in filter(audience.knows, sounds)
    ] or [Entry(name, file.state, file.reason)]


def _seconds(extents: list[Extent], recording: Recording) -> list[tuple[float, float]]:
    return [(max(0, start) / FRAME_RATE, round(min(end / FRAME_RATE, recording.seconds), 2)) for start, end in extents]


def shelf(audience: Audience, text: str, topic: int | None, newest: bool, part: slice) -> tuple[int, list[Entry]]:
    """How many files have the text in their name and speech on the topic, and the entries of some of them."""
    txn, text = audience.txn, _folded(text.strip())
    among = txn.files.values() if topic is None else (txn.files[name] for name in _names_on(audience, topic))
    files = [file for file in among if text in _folded(printable(file.name)) and audience.knows_file(file)]
    files.sort(key=lambda file: printable(file.name))
    if newest:
        files.sort(key=lambda file: [day_of(of.added) for of in recordings_of(txn, file.digest)[:1]], reverse=True)
    return len(files), [entry for file in files[part] for entry in entries(audience, file)]


def _names_on(audience: Audience, topic: int) -> set[str]:
    """Of the recordings that have a stretch on a topic, or on its successor."""
    topic = labels.successor(audience.txn, "topic", topic)
    passages = (passage for passage, rows in audience.txn.mixtures.items() if topic in rows["topic"].tolist())
    stretches = (each for passage in passages for each in stretches_of(audience, passage))
    return {each.recording.name for each in stretches if each.topics[0][0] == topic}


def _folded(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFD", text.lower()))
