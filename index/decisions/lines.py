"""Transcripts and marked words. Each line is anchored to the sound and the time that it was written for."""

import math
import time
from collections.abc import Callable, Iterable

from zrstream.errors import UsageError
from zrstream.extent import ENDLESS, Extent, touches
from zrstream.index.decisions import placing
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.store.records import LINE_KINDS, File, Line, LineKind, Place, Recording, printable
from zrstream.index.store.speech import rows_in
from zrstream.index.store.transaction import Transaction
from zrstream.timebase import FRAME_RATE

MAX_SENTENCE_CHARACTERS = 20_000
CHANGES = "sentences"  # the counter of changes to them


def extent_of(start_s: float, end_s: float | None) -> Extent:
    """The whole frames inside, so that withdrawing a sentence by its times spares its neighbours."""
    if not 0 <= start_s < (end_s := ENDLESS / FRAME_RATE if end_s is None else min(end_s, ENDLESS / FRAME_RATE)):
        raise UsageError("the start must be from 0 and before the end")
    start = math.ceil(round(start_s * FRAME_RATE, 6))
    return start, max(start + 1, math.floor(round(end_s * FRAME_RATE, 6)))


def original_of(txn: Transaction, recording: Recording) -> tuple[Recording, int]:
    """The recording that has the speech of this one, and where this one starts in it."""
    if recording.original and recording.offset is not None:
        return txn.recordings[recording.original], recording.offset
    return recording, 0


def heard_in(txn: Transaction, file: File, channel: str) -> list[Recording]:
    """The recordings of a file, or of one channel of it, whose speech is stored."""
    own = [] if file.withdrawn else recordings_of(txn, file.digest)
    if not (found := [each for each in own if original_of(txn, each)[0].passages]):
        raise UsageError(f"{printable(file.name)} has no indexed speech: it is {file.state}")
    if channel and channel not in (channels := [each.channel for each in found]):
        raise UsageError(f"{printable(file.name)} has no {channel}; it has {', '.join(channels) or 'one sound'}")
    return [each for each in found if channel in ("", each.channel)]


def place_in(txn: Transaction, recordings: list[Recording], extent: Extent) -> Place | None:
    """On the channel with most speech there. None if that is past the end, or withdrawn."""
    options = []
    for recording in (each for each in recordings if extent[0] < each.frames):
        original, offset = original_of(txn, recording)
        there = max(0, extent[0] + offset), min(extent[1], recording.frames) + offset
        if there[0] >= there[1] or (original.withdrawn and touches(*there, original.withdrawn)):
            return None
        speech = sum(end - start for _, start, end in rows_in(txn, original, there)) if recordings[1:] else 0
        options.append((speech, Place(original.id, *there)))
    return max(options, key=lambda option: option[0])[1] if options else None


def add(txn: Transaction, kind: LineKind, place: Place, text: str, wrong: bool = False) -> int:
    """One sentence or mark, as a decision of its own. Returns its id."""
    line = Line(txn.next_decision(), time.time(), place.start, place.end, text, wrong, alone=True)
    if kind == "marks":
        line = placing.placed_mark(txn, place.sound, line)
    save(txn, kind, place.sound, [*(txn.lines[kind].get(place.sound) or []), line])
    return line.id


def undo(txn: Transaction, number: int) -> bool:
    """False if no line has that id."""
    return remove(txn, lambda _, lines: [line.id == number for line in lines])


def remove(txn: Transaction, chosen: Callable[[str, list[Line]], Iterable[bool]]) -> bool:
    """Delete the sentences and marks that are `chosen` from those of each sound. False if none is."""
    losers = set[int]()
    for kind in LINE_KINDS:
        for sound, old in list(txn.lines[kind].items()):
            if len(new := [line for line, goes in zip(old, chosen(sound, old), strict=True) if not goes]) < len(old):
                save(txn, kind, sound, new)
                losers |= {line.id for line in old}
    drop_empty_transcripts(txn, losers)
    return bool(losers)


def drop_empty_transcripts(txn: Transaction, numbers: set[int]) -> None:
    for each in [each for each in (txn.transcripts.values() if numbers else ()) if each.id in numbers]:
        if not any(line.id == each.id for sound in each.sounds for line in txn.lines["sentences"].get(sound) or []):
            txn.transcripts.discard(each.source)


def save(txn: Transaction, kind: LineKind, sound: str, lines: list[Line]) -> None:
    if lines:
        txn.lines[kind][sound] = lines
    else:
        txn.lines[kind].discard(sound)
        txn.header.unswept |= sound not in txn.recordings
    if kind == "sentences":
        txn.count(CHANGES)
