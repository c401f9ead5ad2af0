"""The sentences and marked words that an audience may read, where their speech now is."""

from bisect import bisect_left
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
            for each, own in placed(audience, sound, kind):
                found[each] += own
    for each in _open_copies(txn) if audience.public and found else ():
        found.pop(each, None)
    result: Written = []
    for each in sorted(found) if only is None else [only.id]:
        closed, own = audience.closed(recording := txn.recordings[each]), _uppermost(found[each], kind)
        result += [(recording, line) for line in own if not (closed and touches(line.start, line.end, closed))]
    return result


def _open_copies(txn: Transaction) -> set[str]:
    """Copies that were let in without their restricted master. They share its lines, which may say what was muted."""
    restrictions = (each for each in txn.consents.values() if each.kind == "restriction" and each.admitted)
    related = (txn.relations.get(place.sound) or {} for each in restrictions for place in each.places)
    return {each for relations in related for each, relation in relations.items() if relation.within and relation.holds}


def placed(audience: Audience, sound: str, kind: LineKind) -> Iterator[tuple[str, list[Line]]]:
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
    starts, longest = [line.start for line in own], max(line.end - line.start for line in own)

    def is_hidden(line: Line) -> bool:
        near = own[bisect_left(starts, line.start - longest) : bisect_left(starts, line.end)]
        later = [each for each in near if each.id != line.id and (each.time, each.id) > (line.time, line.id)]
        over = [each for each in later if kind == "sentences" or word_key(each.text) == word_key(line.text)]
        shared = sum(max(0, min(each.end, line.end) - max(each.start, line.start)) for each in over)
        return 2 * shared >= line.end - line.start

    return [line for line in own if not is_hidden(line)]
