"""Where a decision's places are now. A sound that has no speech in the store is followed by its fingerprint."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from zrstream.extent import Extent, merged
from zrstream.index.store.ledger import sounds_of
from zrstream.index.store.records import Place, Relation
from zrstream.index.store.transaction import Transaction
from zrstream.timebase import FRAME_RATE

if TYPE_CHECKING:
    from zrstream.audio.fingerprint import Fingerprint

SUBSTANTIAL_FRAMES = 30 * FRAME_RATE  # of speech; less may be a jingle, unless it is half of what holds it


def new_sound(txn: Transaction, digest: str, channel: str, fingerprint: "Fingerprint") -> str:
    """Store the fingerprint of something just read, under an id that no recording has yet."""
    sound = import_sound(txn, f"{digest}:{channel}" if channel else digest, fingerprint)
    while sound in txn.recordings:
        sound = import_sound(txn, sound + "+", fingerprint)
    return sound


def import_sound(txn: Transaction, sound: str, fingerprint: "Fingerprint") -> str:
    """Store a fingerprint under its id or, if another sound has that, under a longer one. An empty one is unknown."""
    while (known := txn.fingerprints.get(sound)) is not None and len(known):
        if not len(fingerprint) or np.array_equal(known, fingerprint):
            return sound
        sound += "+"
    txn.fingerprints[sound] = fingerprint
    return sound


def follow(txn: Transaction, sounds: Iterable[str]) -> None:
    """Keep track of where these sounds are heard: in every recording now, and through `introduce` in later ones."""
    if new := [sound for sound in dict.fromkeys(sounds) if sound not in txn.relations]:
        recordings = txn.recordings.keys()
        for sound in new:
            txn.relations[sound] = dict(_compare(txn, sound, recordings, False))


def introduce(txn: Transaction, recording: str) -> None:
    """Compare a new recording with every sound that is followed."""
    for sound, relation in _compare(txn, recording, txn.relations.keys(), True):
        txn.relations[sound] = txn.relations[sound] | {recording: relation}


def _compare(txn: Transaction, one: str, others: list[str], is_recording: bool) -> Iterator[tuple[str, Relation]]:
    """The relations between one sound and many recordings, or between one recording and many sounds."""
    from zrstream.audio import overlap

    if not others:
        return
    finder = overlap.Finder(own := txn.fingerprints[one])
    for other in others:
        theirs = txn.fingerprints[other]
        if not (
            overlaps := [(0, len(own), 0)] if np.array_equal(own, theirs) and own.any() else finder.overlaps(theirs)
        ):
            continue
        sides = [(own, overlaps), (theirs, overlap.reversed_overlaps(overlaps))]
        (sound, in_sound), (recording, in_recording) = sides[::-1] if is_recording else sides
        within, holds = overlap.is_covered(recording, in_recording), overlap.is_covered(sound, in_sound)
        substantial = np.count_nonzero(sound) >= min(SUBSTANTIAL_FRAMES, int(np.count_nonzero(recording)) // 2)
        same = within and holds and overlap.is_same(sound, recording)
        yield other, Relation(in_sound, within, holds, bool(substantial), same)


def projected(place: Place, relation: Relation) -> list[Extent]:
    """The place on the timeline of a related recording."""
    return merged(
        (max(0, max(start, place.start) + offset), min(end, place.end) + offset)
        for start, end, offset in relation.overlaps
    )


def resolved(txn: Transaction, places: Iterable[Place]) -> list[Place]:
    """The places in recordings whose speech is stored. Those that are heard in none are left out."""
    found = []
    for place in places:
        if _has_speech(txn, place.sound):
            found.append(place)
            continue
        for recording, relation in (txn.relations.get(place.sound) or {}).items():
            if _has_speech(txn, recording):
                found += [Place(recording, *extent) for extent in projected(place, relation)]
    return found


def _has_speech(txn: Transaction, sound: str) -> bool:
    return (recording := txn.recordings.get(sound)) is not None and bool(recording.passages)


def anchored(txn: Transaction) -> set[str]:
    """The sounds that labels and corrections refer to."""
    places = [place for label in txn.labels.values() for place in label.places]
    places += [place for correction in txn.corrections.values() for place in correction.first + correction.second]
    return {place.sound for place in places}


def keep_only_needed(txn: Transaction) -> None:
    """Follow the sounds that decisions need followed, and drop the fingerprints that nothing refers to."""
    followed = {sound for consent in txn.consents.values() for sound in sounds_of(consent)}
    followed |= {sound for sound in anchored(txn) if not _has_speech(txn, sound)}
    for sound in set(txn.relations.keys()) - followed:
        txn.relations.discard(sound)
    for sound in set(txn.fingerprints.keys()).difference(followed, txn.recordings.keys()):
        txn.fingerprints.discard(sound)
    follow(txn, sorted(followed))
