"""Questions that the published snapshot answers at once. Nothing slow to import is needed here."""

import shutil
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from zrstream.errors import UsageError
from zrstream.index.decisions import labels
from zrstream.index.ingest import file_states
from zrstream.index.store.database import Store, Transaction
from zrstream.index.store.disk import has_writer, writer_notes
from zrstream.index.store.records import STATES, Recording, printable
from zrstream.span import end_of, start_of
from zrstream.timebase import FRAME_RATE

MIN_SPEECH_S = 240


@dataclass(frozen=True)
class Clip:
    """Where a term is said, in seconds on the file's own timeline."""

    file: str
    start: float
    end: float
    term: int
    label: str = ""


@dataclass(frozen=True)
class Topic:
    id: int
    label: str
    share: float  # of the archive's speech
    recordings: int
    files: list[str]  # the main ones
    rests_on: str  # "one recording", "one voice" or ""
    clips: list[Clip]


@dataclass(frozen=True)
class Term:
    id: int
    label: str
    hidden: bool
    clips: list[Clip]  # the most typical first


@dataclass(frozen=True)
class Stretch:
    """A passage on a recording's timeline, and one of its topics."""

    start: float
    end: float
    topic: int
    weight: float


def topics(txn: Transaction) -> list[Topic]:
    """The largest first. Recordings that were withdrawn and terms that were hidden since the refresh are left out."""
    found = []
    for topic in snapshot.topics if (snapshot := txn.snapshot) else []:
        main = [txn.recordings.get(digest) for digest in topic["main"]]
        files = [file_states.name_of(recording) for recording in main if recording and recording.state == "indexed"]
        clips = [
            Clip(name, clip["start"] / FRAME_RATE, clip["end"] / FRAME_RATE, clip["term"], label.text)
            for clip in topic["clips"]
            if (name := passage_name(txn, clip["passage"]))
            and not (label := labels.of(txn, "term", clip["term"])).hidden
        ]
        count, text = topic["recordings"] - len(main) + len(files), labels.of(txn, "topic", topic["id"]).text
        if count:
            found.append(Topic(topic["id"], text, round(topic["share"], 4), count, files, topic["rests_on"], clips))
    return found


def topic(txn: Transaction, number: int) -> Topic:
    """A topic, or the successor of one that has ended."""
    current = labels.successor(txn, "topic", number)
    for found in topics(txn):
        if found.id == current:
            return found
    raise UsageError(f"there is no topic {number}; `zrstream query` lists them")


def terms(txn: Transaction, numbers: list[int], limit: int | None = None) -> list[Term]:
    """Terms, or their successors, each with up to `limit` clips. One pass over the archive serves them all."""
    numbers = [labels.successor(txn, "term", number) for number in numbers]
    places = defaultdict(list)
    for passage, occurrences in txn.occurrences.items():
        wanted = occurrences["term"] == numbers[0] if len(numbers) == 1 else np.isin(occurrences["term"], numbers)
        for span, term, fit, _ in occurrences[wanted].tolist():
            places[term].append((-fit, passage, span))
    found = []
    for number in numbers:
        label, clips = labels.of(txn, "term", number), []
        for _, passage, span in sorted(places[number])[:limit]:
            start, end = seconds_of(txn, passage, span)
            clips.append(Clip(passage_name(txn, passage), float(start), float(end), number, label.text))
        found.append(Term(number, label.text, label.hidden, clips))
    return found


def term(txn: Transaction, number: int) -> Term:
    if not 0 < number < txn.header.next_term or not (found := terms(txn, [number])[0]).clips:
        raise UsageError(f"there is no term {number}; `zrstream export terms` lists them")
    return found


def seconds_of(txn: Transaction, passage: int, spans: Any) -> tuple[Any, Any]:
    """The start and end on the file's timeline of a span, or of an array of spans, of one passage."""
    rows = txn.speech.peek(passage)
    assert rows is not None
    return rows["time"][start_of(spans)] / FRAME_RATE, (rows["time"][end_of(spans) - 1] + 1) / FRAME_RATE


def passage_name(txn: Transaction, passage: int) -> str:
    """The name of a passage's file; empty if the passage is gone."""
    info = txn.passages.get(passage)
    return file_states.name_of(txn.recordings[info.digest]) if info else ""


def timeline(txn: Transaction, recording: Recording, every_topic: bool = False) -> list[Stretch]:
    """Each passage's main topic, or all of its topics."""
    stretches = []
    for passage in recording.passages:
        info, mixture = txn.passages[passage], txn.mixtures.get(passage)
        for number, weight in [] if mixture is None else mixture.tolist()[: None if every_topic else 1]:
            stretches.append(Stretch(info.start / FRAME_RATE, info.end / FRAME_RATE, number, round(weight, 4)))
    return stretches


def recording_topics(txn: Transaction, recording: Recording) -> list[tuple[int, float]]:
    """A recording's topics and their shares of its speech, the largest first."""
    speech: dict[int, float] = defaultdict(float)
    for passage in recording.passages:
        mixture, frames = txn.mixtures.get(passage), txn.passages[passage].frames
        for number, weight in [] if mixture is None else mixture.tolist():
            speech[number] += weight * frames
    total = sum(speech.values())
    return [(number, round(speech[number] / total, 4)) for number in sorted(speech, key=lambda n: -speech[n])]


def indexed(txn: Transaction) -> list[Recording]:
    """The recordings that count, in order of name."""
    return sorted((r for r in txn.recordings.values() if r.state == "indexed"), key=lambda r: r.names[0])


def file_details(txn: Transaction, name: str) -> dict[str, Any]:
    """A file's state and the reason for it, and the topics of its audio."""
    file = file_states.find_file(txn, name)
    details: dict[str, Any] = {"file": printable(file.name), "state": file.state, "reason": file.reason}
    details |= {"seconds": 0.0, "topics": [], "timeline": []}
    if recording := txn.recordings.get(file.digest):
        details["seconds"] = round(recording.seconds, 2)
        recording = file_states.original_of(txn, recording)
        details["topics"] = [{"id": n, "weight": weight} for n, weight in recording_topics(txn, recording)]
        details["timeline"] = [vars(stretch) for stretch in timeline(txn, recording)]
    return details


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


def status(store: Store) -> dict[str, Any]:
    with store.read() as txn:
        header, snapshot, waiting = txn.header, txn.snapshot, why_waiting(txn)
    running, backlog = has_writer(store.path), header.states.get("queued", 0)
    return {
        "store": printable(str(store.path)),
        "folder": printable(header.folder),
        "model": header.model,
        "running": running,
        "paused": writer_notes(store.path).get("paused", "") if running else "",
        "files": {state: header.states.get(state, 0) for state in STATES},
        "hours": round(max(header.seconds, 0) / 3600, 3),
        "speech_hours": round(header.speech_frames / FRAME_RATE / 3600, 3),
        "waiting": waiting,
        "backlog": backlog,
        "backlog_bytes": header.queued_bytes,
        "times_real_time": round(header.times_real_time, 1),
        "eta_s": round(header.queued_bytes / header.bytes_per_second)
        if header.bytes_per_second and not waiting
        else None,
        "topics": len(snapshot.topics) if snapshot else 0,
        "refreshed": snapshot.time if snapshot else None,
        "topics_age_s": round(time.time() - snapshot.time) if snapshot else None,
        "topics_stale": (snapshot.revision if snapshot else 0) != header.revision,
        "disk_bytes": sum(path.stat().st_size for path in store.path.glob("[!.]*")),
        "disk_free_bytes": shutil.disk_usage(store.path).free,
    }
