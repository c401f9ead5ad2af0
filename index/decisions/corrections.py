"""Merging, splitting and assigning: corrections that every later fit of the topics obeys."""

import time

from zrstream.errors import UsageError
from zrstream.extent import ENDLESS, Extent
from zrstream.index.decisions import anchors, labels, lines
from zrstream.index.decisions.membership import Membership
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.store.records import Correction, CorrectionKind, File, Place, printable
from zrstream.index.store.speech import rows_in
from zrstream.index.store.transaction import Transaction


def topic_places(txn: Transaction, numbers: list[int]) -> list[list[Place]]:
    """The stretches of each of these different topics."""
    topics, current = Membership.of_topics(txn), [labels.successor(txn, "topic", number) for number in numbers]
    for number, now in zip(numbers, current, strict=True):
        if now not in topics.sizes:
            raise UsageError(f"there is no topic {number}; `zrstream query` lists them")
    if len(set(current)) < len(current):
        raise UsageError(f"topics {' and '.join(map(str, numbers))} are one topic already")
    return [topics.places[number] for number in current]


def file_places(txn: Transaction, file: File, stretch: Extent | None) -> list[Place]:
    """Where the speech of a file, or of a stretch of it, is stored."""
    places = []
    for recording in recordings_of(txn, file.digest):
        start, end = stretch or (0, ENDLESS)
        if recording.original and recording.offset is not None:
            start, end = start + recording.offset, min(end, recording.frames) + recording.offset
            recording = txn.recordings[recording.original]
        places += [Place(recording.id, max(0, start), end)] * any(rows_in(txn, recording, (start, end)))
    if not places:
        raise UsageError(
            f"{printable(file.name)} has no indexed speech{' there' if stretch else ''}: it is {file.state}"
        )
    return places


def add(txn: Transaction, kind: CorrectionKind, first: list[Place], second: list[Place]) -> int:
    number = txn.next_decision()
    txn.corrections[number] = Correction(number, kind, time.time(), first, second)
    _count(txn, kind, 1)
    return number


def _count(txn: Transaction, kind: CorrectionKind, sign: int) -> None:
    """A number of topics that was asked for follows merges and splits, so that the other topics stay as they are."""
    header = txn.header
    header.topics = header.topics and max(1, header.topics + sign * {"merge": -1, "split": 1, "assign": 0}[kind])
    header.corrections += 1
    header.revision += 1


def latest(txn: Transaction, kind: CorrectionKind, places: list[Place]) -> int:
    """The last correction of a kind that concerns some places."""
    concerned = Membership((place, 0) for place in places)
    for correction in reversed(list(txn.corrections.values())):
        own = correction.first + correction.second * (kind != "assign")
        if correction.kind == kind and concerned.shared(anchors.resolved(txn, own)):
            return correction.id
    raise UsageError(f"there is no {kind} of that to undo; `zrstream export decisions` lists the corrections")


def undo(txn: Transaction, number: int) -> None:
    """Take back a correction, a label, a transcript or a mark."""
    known = 0 < number <= (txn.counters.get("decisions") or 0)
    if not (known and (number in txn.corrections or number in txn.labels)):
        if known and lines.undo(txn, number):
            return
        raise UsageError(f"there is no decision {number} to take back; `zrstream export decisions` lists them")
    txn.header.unswept = True
    if (label := txn.labels.get(number)) is None:
        _count(txn, txn.corrections[number].kind, -1)
        txn.corrections.discard(number)
        return
    txn.labels.discard(number)
    if labels.of(txn, label.kind, label.number).label == number:
        txn.placed[label.kind].discard(label.number)
    txn.header.revision += label.hidden
