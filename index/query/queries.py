"""Questions that the published snapshot answers at once. Nothing slow to import is needed here."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zrstream.errors import UsageError
from zrstream.extent import touches
from zrstream.graph.occurrence import Occurrences, sure
from zrstream.index.decisions import labels
from zrstream.index.ingest.file_states import is_whole, recordings_of
from zrstream.index.query.audience import Audience
from zrstream.index.query.names import Names
from zrstream.index.query.spellings import Keyword, Words
from zrstream.index.query.timeline import Mixed, shares, timeline
from zrstream.index.store.records import Recording, SummaryClip, printable
from zrstream.index.store.speech import extents_of, occurrences_of
from zrstream.index.store.transaction import Transaction
from zrstream.timebase import FRAME_RATE

MIN_SPEECH_S = 240
OPTIONAL = {"channel", "assigned", "collection", "broad", "spelling", "namesakes", "confirmed", "keyword_clips"}


@dataclass(frozen=True)
class Clip:
    """Where a term is said, in seconds on the file's own timeline."""

    file: str
    start: float
    end: float
    term: int
    label: str = ""
    channel: str = ""  # where the file has several that are heard alone
    spelling: str = field(default="", compare=False)  # a guess, where there is no label


@dataclass(frozen=True)
class Topic:
    id: int
    label: str
    share: float  # of the archive's speech
    recordings: int
    files: list[str]  # the main ones
    rests_on: str  # "one recording", "one voice" or ""
    clips: list[Clip]
    collection: int | None = None  # None until a store of format 1 is refreshed
    broad: int | None = None  # the broad topic that it is a subtopic of, in a large collection
    keywords: list[Keyword] = field(default_factory=list)
    keyword_clips: list[Clip] = field(default_factory=list)  # where each of them is said


@dataclass(frozen=True)
class Term:
    id: int
    label: str
    hidden: bool
    clips: list[Clip]  # the most typical first
    spelling: str = ""  # a guess, where there is no label
    namesakes: list[int] = field(default_factory=list)  # the other terms of this word, whose places are among its own


@dataclass(frozen=True)
class Stretch:
    """A part of a recording, and its main topic."""

    start: float
    end: float
    topic: int
    weight: float
    assigned: bool = False  # a person gave the topic
    channel: str = ""


def topics(audience: Audience) -> list[Topic]:
    """The largest first. Speech that was closed, and sounds that were hidden, since the refresh are left out."""
    txn, found, words = audience.txn, [], Words(audience)
    hidden, snapshot = labels.hidden_terms(txn), txn.snapshot
    above = {(each.kind, topic): each.id for each in (snapshot.groups if snapshot else []) for topic in each.topics}

    def heard(clips: list[SummaryClip]) -> list[Clip]:
        return [
            _clip(of, clip.start, clip.end, clip.term, *words.texts(clip.term))
            for clip in clips
            if (of := audience.recording_of(clip.passage)) and audience.allows(of, clip.start, clip.end)
            if clip.term not in hidden and not _sounds_hidden(txn, clip, hidden)
        ]

    for topic in audience.outlines():
        main = filter(None, map(txn.recordings.get, topic.main))
        files = [printable(recording.name) for recording in main if recording.passages and audience.knows(recording)]
        clips, guessed = heard(topic.clips), heard(words.spellers.orthography.clips.get(topic.id, []))
        count, text = topic.recordings - len(topic.main) + len(files), labels.of(txn, "topic", topic.id).text
        if count:
            groups = above.get(("collection", topic.id)), above.get(("broad", topic.id))
            share, files = round(topic.share, 4), list(dict.fromkeys(files))
            keywords = words.keywords(
                places := {c.term: c for c in (*(clip for clip in clips if clip.label), *guessed)}
            )
            spelt = keywords, [places[each.term] for each in keywords]
            found.append(Topic(topic.id, text, share, count, files, topic.rests_on, clips, *groups, *spelt))
    return found


def _clip(of: Recording, start: int, end: int, term: int, label: str, spelling: str) -> Clip:
    return Clip(printable(of.name), start / FRAME_RATE, end / FRAME_RATE, term, label, of.channel, spelling)


def _sounds_hidden(txn: Transaction, clip: SummaryClip, hidden: list[int]) -> bool:
    """Whether a clip holds the middle of an occurrence of a hidden term."""
    if not hidden or (found := txn.occurrences.get(clip.passage)) is None:
        return False
    if not len(spans := found["span"][np.isin(found["term"], hidden)]):
        return False
    middles = np.add(*extents_of(txn, clip.passage, spans)) // 2
    return bool(touches(middles, middles + 1, [(clip.start, clip.end)]).any())


def topic(audience: Audience, number: int) -> Topic:
    """A topic, or the successor of one that has ended."""
    current = labels.successor(audience.txn, "topic", number)
    for found in topics(audience):
        if found.id == current:
            return found
    raise UsageError(f"there is no topic {number}; `zrstream query` lists them")


def terms(audience: Audience, numbers: list[int], doubtful: bool = False, limit: int | None = None) -> dict[int, Term]:
    """Terms, or their successors, by the ids given; not those with no place that the audience may hear."""
    current = {number: labels.successor(audience.txn, "term", number) for number in numbers}
    found, words = {}, Words(audience)
    every = occurrences_of(audience.txn, [term for number in current.values() for term in words.namesakes(number)])
    heard = {term for term, occurrences in every.items() if clips_of(audience, occurrences, "", 1)}
    for number in heard.intersection(current.values()):
        others = [term for term in words.namesakes(number) if term != number and term in heard]
        places = words.places(number, [every[term] if doubtful else sure(every[term]) for term in (number, *others)])
        (label, spelling), hidden = words.texts(number), labels.of(audience.txn, "term", number).hidden
        found[number] = Term(
            number, label, hidden, clips_of(audience, places, label, limit, spelling), spelling, others
        )
    return {number: found[now] for number, now in current.items() if now in found}


def clips_of(
    audience: Audience, occurrences: Occurrences, label: str, limit: int | None, spelling: str = ""
) -> list[Clip]:
    """The first `limit` that may be heard. Only about so many are looked up."""
    clips: dict[int, Clip] = {}
    for first in range(0, len(occurrences), step := limit or len(occurrences) + 1):
        for of, rows, starts, ends in audience.locate(occurrences["span"][first : first + step]):
            for n, start, end in zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True):
                clips[first + n] = _clip(of, start, end, int(occurrences["term"][0]), label, spelling)
        if limit and len(clips) >= limit:
            break
    return [clips[n] for n in sorted(clips)[:limit]]


def stretch_of(mixed: Mixed, rank: int = 0) -> Stretch:
    number, weight = mixed.topics[rank]
    start, end = mixed.start / FRAME_RATE, mixed.end / FRAME_RATE
    return Stretch(start, end, number, round(weight, 4), mixed.assigned, mixed.recording.channel)


def fields_of(result: object) -> dict[str, Any]:
    """A result as JSON has it: its optional fields only where they say something."""
    return {key: value for key, value in vars(result).items() if value or key not in OPTIONAL}


def file_details(audience: Audience, name: str) -> dict[str, Any]:
    """A file's state and the reason for it, and the topics of its audio."""
    txn, file = audience.txn, Names(audience).find(name)
    recordings = [] if file.withdrawn else recordings_of(txn, file.digest)
    stretches = sorted((each for one in recordings for each in timeline(audience, one)), key=lambda each: each.start)
    details = {"file": printable(file.name), "state": file.state, "reason": file.reason}
    restricted = [extent for recording in recordings for extent in recording.restricted]
    if not audience.public and (file.restricted or restricted):
        details["restricted"] = "all" if file.restricted or is_whole(restricted) else "part"
    return details | {
        "seconds": round(txn.contents[file.digest].seconds, 2) if file.digest else 0.0,
        "topics": [{"id": number, "weight": weight} for number, weight in shares(stretches)],
        "timeline": [fields_of(stretch_of(stretch)) for stretch in stretches],
    }


def why_waiting(txn: Transaction) -> str:
    """Empty unless there is speech that has no units yet."""
    if txn.header.units_stage or not txn.header.speech_frames:
        return ""
    minutes = max(0.1, (MIN_SPEECH_S - txn.header.speech_frames / FRAME_RATE) / 60)
    return f"files are waiting for enough speech to learn units from; add {minutes:.1f} more minutes"


def why_no_topics(txn: Transaction) -> str:
    speech_s, snapshot = txn.header.speech_frames / FRAME_RATE, txn.snapshot
    if speech_s < MIN_SPEECH_S:
        return (
            f"Too little audio for topics: {speech_s / 60:.1f} minutes of speech so far. "
            f"They need {MIN_SPEECH_S / 60:.0f}, so add {(MIN_SPEECH_S - speech_s) / 60:.1f} more."
        )
    if snapshot is None or snapshot.revision != txn.header.revision:
        return "No topics yet: the next refresh by `zrstream watch` or `zrstream index` will find them."
    return "No topics yet: too few words recur between passages. Add more recordings."
