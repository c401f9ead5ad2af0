"""What was written for speech, or learned from it, is withdrawn and restricted with it."""

from functools import partial
from typing import Literal

import numpy as np

from zrstream.arrays import Mask
from zrstream.extent import Extent, merged, touches, without
from zrstream.index.decisions import lines
from zrstream.index.decisions.anchors import has_speech
from zrstream.index.store.records import Consent, ConsentKind, Lesson, Line, Orthography
from zrstream.index.store.transaction import Transaction
from zrstream.span import passage_of

CURATOR, PUBLIC = "curator", "public"  # the keys of the two orthographies


def covered(txn: Transaction, sound: str, kind: ConsentKind, consents: list[Consent]) -> list[Extent]:
    """What is withdrawn, or restricted, of a sound that may be gone: there, or wherever it is still heard."""
    extents, field = list[Extent](), "withdrawn" if kind == "withdrawal" else "restricted"
    if (own := txn.recordings.get(sound)) is not None:
        return list(getattr(own, field))
    for each, relation in (txn.relations.get(sound) or {}).items():
        for low, high in getattr(txn.recordings.get(each), field, []):
            extents += [(max(start, low - shift), min(end, high - shift)) for start, end, shift in relation.overlaps]
    for consent in (each for each in consents if each.kind == kind and sound not in each.admitted):
        extents += [(place.start, place.end) for place in consent.places if place.sound == sound]
    return merged(extents)


def are_withdrawn(txn: Transaction, sound: str, own: list[Line], consents: list[Consent]) -> Mask:
    return _touching(own, covered(txn, sound, "withdrawal", consents))


def _touching(own: list[Line], extents: list[Extent]) -> Mask:
    starts, ends = np.array([(line.start, line.end) for line in own]).T
    return touches(starts, ends, extents)


def withdraw_replaced(txn: Transaction, sound: str, extents: list[Extent], whole: bool) -> None:
    """Delete the lines on extents of a sound that is gone; if it goes `whole`, also those that no recording has."""
    related = (relation for each, relation in (txn.relations.get(sound) or {}).items() if has_speech(txn, each))
    heard = merged((start, end) for relation in related for start, end, _ in relation.overlaps)

    def chosen(each: str, own: list[Line]) -> Mask:
        return (each == sound) & (_touching(own, extents) | (whole & ~_touching(own, heard)))

    txn.header.unpurged |= lines.remove(txn, chosen)


def withdraw(txn: Transaction, recordings: set[str]) -> None:
    """Delete the lines on withdrawn speech, the spellers that knew it, and the spellings heard in `recordings`."""
    consents = list(txn.consents.values())
    removed = [lines.remove(txn, partial(are_withdrawn, txn, consents=consents))]
    removed += [_unlearn(txn, key, recordings, "withdrawn") for key in txn.orthographies.keys()]  # noqa: SIM118
    txn.header.unpurged |= any(removed)


def restrict(txn: Transaction, recordings: set[str]) -> None:
    """Others lose the spellers that knew restricted speech, and the spellings heard in `recordings`."""
    if PUBLIC in txn.orthographies:
        _unlearn(txn, PUBLIC, recordings, "restricted")


def _unlearn(txn: Transaction, key: str, recordings: set[str], field: Literal["withdrawn", "restricted"]) -> bool:
    """Whether a speller went. A recording that is gone may live on in one that is closed."""

    def knows_closed(lesson: Lesson) -> bool:
        now = ((txn.recordings.get(each), closed) for each, closed in lesson.closed.items())
        return any(recording is None or without(getattr(recording, field), closed) for recording, closed in now)

    old = txn.orthographies[key]
    lessons = {number: lesson for number, lesson in old.lessons.items() if not knows_closed(lesson)}
    save(txn, key, _unheard(txn, old, recordings) if lessons == old.lessons else Orthography(lessons))
    return lessons != old.lessons


def _unheard(txn: Transaction, old: Orthography, recordings: set[str]) -> Orthography:
    clear = {passage for passage, info in txn.passages.items() if info.recording not in recordings}
    kept = {term: each for term, each in old.spellings.items() if clear.issuperset(map(passage_of, each.spans))}
    return Orthography(old.lessons, kept, old.clips)


def save(txn: Transaction, key: str, orthography: Orthography) -> None:
    """Store an audience's orthography, and drop the spellers that no audience has."""
    if orthography.lessons:
        txn.orthographies[key] = orthography
    else:
        txn.orthographies.discard(key)
    needed = {lesson.speller for each in txn.orthographies.values() for lesson in each.lessons.values()}
    for digest in set(txn.spellers.keys()) - needed:
        txn.spellers.discard(digest)
