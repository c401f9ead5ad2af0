"""What is said, sentence by sentence: as a person wrote it, or else as a speller guesses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from zrstream.arrays import Times
from zrstream.extent import ENDLESS, Extent, touches
from zrstream.frames import DIMENSIONS, Frames
from zrstream.index.decisions.lines import extent_of, heard_in, original_of
from zrstream.index.query.audience import Audience
from zrstream.index.query.names import Names
from zrstream.index.query.spellers import Spellers
from zrstream.index.query.written import written
from zrstream.index.store.records import Recording, printable
from zrstream.index.store.speech import rows_in
from zrstream.index.store.transaction import Transaction
from zrstream.timebase import FRAME_RATE

PAUSE_FRAMES = 20  # a longer silence ends an utterance
MIN_FRAMES = 15  # less is what a transcript's times left over
MAX_FRAMES = 12 * FRAME_RATE  # a longer utterance is cut at its longest pause


@dataclass(frozen=True)
class Sentence:
    file: str
    start: float
    end: float
    text: str  # empty in a draft, where there is no speller
    guessed: bool = False
    channel: str = ""
    id: int = 0  # the decision, for a sentence that was typed in alone


def frames_in(txn: Transaction, recording: Recording, extent: Extent) -> Frames:
    parts = [txn.speech[passage]["frame"][start:end] for passage, start, end in rows_in(txn, recording, extent)]
    return np.concatenate([np.zeros((0, DIMENSIONS), np.int8), *parts])


class Script:
    """The sentences of files that are named."""

    def __init__(self, audience: Audience) -> None:
        self._audience, self._names, self._spellers = audience, Names(audience), Spellers(audience)

    def of(self, name: str, start_s: float, end_s: float | None, channel: str) -> list[Sentence]:
        audience, extent = self._audience, extent_of(start_s, end_s)
        recordings = heard_in(audience.txn, self._names.find(name), channel)
        found = (each for one in recordings for each in sentences(audience, one, extent, self._spellers))
        return sorted(found, key=lambda each: each.start)

    def at(self, name: str, start_s: float, end_s: float, channel: str) -> Sentence:
        """The one that holds most of a word. Where there is none, the place itself stands in, with no text."""
        around, alone = self.of(name, start_s, end_s, channel), Sentence(name, start_s, end_s, "", True, channel)
        return max(around, key=lambda each: min(each.end, end_s) - max(each.start, start_s), default=alone)


def sentences(
    audience: Audience,
    recording: Recording,
    extent: Extent = (0, ENDLESS),
    spellers: Spellers | None = None,
    blank: bool = True,
) -> list[Sentence]:
    """Those that touch an extent, in order. Unless `blank`, only those that have a text."""
    txn, name, spellers = audience.txn, printable(recording.name), spellers or Spellers(audience)
    original, offset = original_of(txn, recording)
    outside = [(-ENDLESS, 0), (recording.frames, ENDLESS)] * (original is not recording)
    own = [(start + offset, end + offset) for start, end in (*audience.closed(recording), *outside)]
    lines = [line for _, line in written(audience, "sentences", original)]
    lines = [line for line in lines if not (own and touches(line.start, line.end, own))]
    low, high = extent[0] + offset, extent[1] + offset

    def sentence(start: int, end: int, text: str, guessed: bool, number: int = 0) -> Sentence:
        times = (start - offset) / FRAME_RATE, (end - offset) / FRAME_RATE
        return Sentence(name, *times, text, guessed, recording.channel, number)

    wanted = [line for line in lines if line.start < high and low < line.end]
    found = [sentence(line.start, line.end, line.text, False, line.id * line.alone) for line in wanted]
    holes = [*own, *audience.closed(original), *((line.start, line.end) for line in lines)]
    for passage, *_ in list(rows_in(txn, original, (low, high))) if blank or spellers.lessons else ():
        rows = txn.speech[passage]
        for first, last in utterances(rows["time"], holes):
            start, end = int(rows["time"][first]), int(rows["time"][last - 1]) + 1
            if start < high and low < end:
                digest = spellers.digest_at(original, (start, end))
                words = spellers.load(digest).draft(rows["frame"][first:last]) if digest else []
                found.append(sentence(start, end, " ".join(word for word, *_ in words), True))
    return sorted((each for each in found if blank or each.text), key=lambda each: each.start)


def utterances(times: Times, holes: list[Extent]) -> Iterator[Extent]:
    """The runs of rows between pauses, none of which is in or across a hole."""
    rows = np.flatnonzero(~touches(times, times + 1, holes))
    before, after = times[rows[:-1]], times[rows[1:]]
    cuts = np.flatnonzero((after - before > PAUSE_FRAMES) | touches(before, after, holes)) + 1
    for run in np.split(rows, cuts):
        if len(run) >= MIN_FRAMES:
            yield from _shortened(times, int(run[0]), int(run[-1]) + 1)


def _shortened(times: Times, first: int, last: int) -> Iterator[Extent]:
    if last - first <= MAX_FRAMES:
        yield first, last
        return
    options = np.arange(first + MAX_FRAMES // 6, last - MAX_FRAMES // 6)
    nearness = -np.abs(options - (first + last) / 2) / (last - first)  # to the middle; it only settles ties
    cut = int(options[np.argmax(times[options] - times[options - 1] + nearness)])
    yield from _shortened(times, first, cut)
    yield from _shortened(times, cut, last)
