"""The sentences and marked words that an audience may read, where their speech now is."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from zrstream.extent import Extent, touches
from zrstream.index.decisions import anchors, unlearning
from zrstream.index.query.audience import Audience
from zrstream.index.store.records import Line, LineKind, Recording, Relation
from zrstream.index.store.transaction import Transaction
from zrstream.spelling.text import words_of

STILL_HEARD = 0.9  # of a line's speech, for it to stand in an edited recording

Written = list[tuple[Recording, Line]]


def word_key(text: str) -> str:
    """The same for a word in any letter case and Unicode form. Tone marks tell words apart."""
    return " ".join(words_of(text))


def core_of(start: int, end: int) -> Extent:
    """The middle half of a word: what touches that is the same word, and not a neighbour."""
    return start + (end - start) // 4, end - (end - start) // 4


def written(audience: Audience, kind: LineKind, only: Recording | None = None) -> Written:
    """By recording and time. A line that lies under a later one is left out."""
    txn, found = audience.txn, defaultdict[str, list[Line]](list)
    for sound in txn.lines[kind].keys():  # noqa: SIM118
        if only is None or sound == only.id or sound in txn.relations:
            for each, own in _placed(audience, sound, kind):
                found[each] += own
    result: Written = []
    for each in sorted(found) if only is None else [only.id]:
        closed, own = audience.closed(recording := txn.recordings[each]), _uppermost(found[each], kind)
        result += [(recording, line) for line in own if not (closed and touches(line.start, line.end, closed))]
    return result


def _placed(audience: Audience, sound: str, kind: LineKind) -> Iterator[tuple[str, list[Line]]]:
    """A sound's lines, on the timeline of each recording that has their speech."""
    txn, own = audience.txn, audience.txn.lines[kind][sound]
    if anchors.has_speech(txn, sound):
        yield sound, own
        return
    if audience.public:  # what was restricted may have been cut from the recordings
        closed = unlearning.covered(txn, sound, "restriction", list(txn.consents.values()))
        own = [line for line in own if not touches(line.start, line.end, closed)]
    for each, relation in (txn.relations.get(sound) or {}).items():
        if anchors.has_speech(txn, each):
            yield each, list(_moved(txn, sound, own, relation))


def _moved(txn: Transaction, sound: str, own: list[Line], relation: Relation) -> Iterator[Line]:
    speech = np.concatenate([[0], np.cumsum(txn.fingerprints[sound] > 0)])

    def heard(start: int, end: int) -> int:
        return max(0, int(speech[min(end, len(speech) - 1)] - speech[min(start, len(speech) - 1)]))

    for line in own:
        parts = [(heard(max(start, line.start), min(end, line.end)), shift) for start, end, shift in relation.overlaps]
        shift = max(parts, default=(0, 0))[1]
        if sum(frames for frames, other in parts if abs(other - shift) <= 1) > STILL_HEARD * heard(
            line.start, line.end
        ):
            yield replace(line, start=max(0, line.start + shift), end=line.end + shift)


def _uppermost(own: list[Line], kind: LineKind) -> list[Line]:
    """A later sentence hides those of another decision that it half covers; a mark, those of the same word."""
    own = sorted(own, key=lambda line: (line.start, line.end, line.text))
    if len({line.id for line in own}) < 2:
        return own
    starts, ends, ids, times = np.array([(line.start, line.end, line.id, line.time) for line in own]).T
    keys = np.array([word_key(line.text) if kind == "marks" else "" for line in own])

    def is_hidden(n: int) -> bool:
        later = (ids != ids[n]) & ((times > times[n]) | ((times == times[n]) & (ids > ids[n]))) & (keys == keys[n])
        shared = np.minimum(ends[later], ends[n]) - np.maximum(starts[later], starts[n])
        return bool(2 * shared.clip(0).sum() >= ends[n] - starts[n])

    return [line for n, line in enumerate(own) if not is_hidden(n)]
