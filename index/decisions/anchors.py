"""Where a decision's places are now. A sound that has no speech in the store is followed by its fingerprint."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from zrstream.extent import Extent, merged
from zrstream.index.store.ledger import sounds_of
from zrstream.index.store.records import Place, Relation
from zrstream.index.store.transaction import Transaction
from zrstream.spread import ALONE, Spread
from zrstream.timebase import FRAME_RATE

if TYPE_CHECKING:
    from zrstream.audio.fingerprint import Fingerprint
    from zrstream.audio.overlap import Overlap

BATCH_FRAMES = 20 * 3600 * FRAME_RATE  # of sounds that are looked for in one pass
SUBSTANTIAL_FRAMES = 30 * FRAME_RATE  # of speech; less may be a jingle, unless it is half of what holds it


def new_sound(txn: Transaction, digest: str, channel: str, fingerprint: Fingerprint) -> str:
    """Store the fingerprint of something just read, under an id that no recording has yet."""
    sound = import_sound(txn, f"{digest}:{channel}" if channel else digest, fingerprint)
    while sound in txn.recordings:
        sound = import_sound(txn, sound + "+", fingerprint)
    return sound


def import_sound(txn: Transaction, sound: str, fingerprint: Fingerprint) -> str:
    """Store a fingerprint under its id or, if another sound has that, under a longer one. An empty one is unknown."""
    while (known := txn.fingerprints.get(sound)) is not None and len(known):
        if not len(fingerprint) or np.array_equal(known, fingerprint):
            return sound
        sound += "+"
    txn.fingerprints[sound] = fingerprint
    return sound


class Survey:
    """Remembers its comparisons, so that the slow ones can be made before a write transaction."""

    def __init__(self, spread: Spread = ALONE) -> None:
        self._spread = spread
        self._found: dict[str, dict[str, Relation]] = {}
        self._seen: dict[str, frozenset[str]] = {}  # the recordings that each sound was compared with

    def follow(self, txn: Transaction, sounds: Iterable[str]) -> None:
        """Keep track of where sounds are heard: in every recording now, and through `introduce` in later ones."""
        if not (new := [sound for sound in dict.fromkeys(sounds) if sound not in txn.relations]):
            return
        recordings, groups = frozenset(txn.recordings.keys()), defaultdict(list)
        for sound in new:
            groups[self._seen.get(sound, frozenset())].append(sound)
        for seen, group in groups.items():
            unseen = sorted(recordings - seen)
            for sound, recording, prints, theirs, overlaps in _overlaps(txn, group, unseen, self._spread):
                self._found.setdefault(sound, {})[recording] = _relation(prints, theirs, overlaps)
        for sound in new:
            txn.relations[sound], self._seen[sound] = self._found.get(sound, {}), recordings


def follow(txn: Transaction, sounds: Iterable[str]) -> None:
    Survey().follow(txn, sounds)


def compared(txn: Transaction, sound: str, others: list[str]) -> dict[str, Relation]:
    """What each of some sounds, which need be no recordings, shares with one."""
    return {other: _relation(own, theirs, shared) for _, other, own, theirs, shared in _overlaps(txn, [sound], others)}


def introduce(txn: Transaction, recording: str) -> None:
    """Compare a new recording with every sound that is followed."""
    from zrstream.audio.overlap import reversed_overlaps

    for _, sound, own, theirs, overlaps in _overlaps(txn, [recording], txn.relations.keys()):
        txn.relations[sound] |= {recording: _relation(theirs, own, reversed_overlaps(overlaps))}


def _overlaps(
    txn: Transaction, few: list[str], many: list[str], spread: Spread = ALONE
) -> Iterator[tuple[str, str, Fingerprint, Fingerprint, list[Overlap]]]:
    """Each pair that shares speech, their fingerprints, and where. The few are indexed, and the many read.

    A very short sound is found only where it is equal.
    """
    from zrstream.audio.overlap import Finder

    waiting = iter(few if many else [])
    while batch := _batch(txn, waiting):
        ids, prints = list(batch), list(batch.values())
        finder, by_length = Finder(*prints), defaultdict(list)
        for n in (n for n, own in enumerate(prints) if own.any()):
            by_length[len(prints[n])].append(n)
        unread = iter(many)
        while others := _batch(txn, unread):
            for (other, theirs), found in zip(others.items(), spread(finder.overlaps, others.values()), strict=True):
                equal = (n for n in by_length.get(len(theirs), []) if np.array_equal(prints[n], theirs))
                for n, overlaps in ({n: [(0, len(theirs), 0)] for n in equal} | found).items():
                    yield ids[n], other, prints[n], theirs, overlaps


def _batch(txn: Transaction, sounds: Iterator[str]) -> dict[str, Fingerprint]:
    batch, frames = {}, 0
    while frames < BATCH_FRAMES and (sound := next(sounds, None)) is not None:
        batch[sound] = txn.fingerprints[sound]
        frames += len(batch[sound])
    return batch


def _relation(sound: Fingerprint, recording: Fingerprint, overlaps: list[Overlap]) -> Relation:
    from zrstream.audio.overlap import is_covered, is_same, reversed_overlaps

    within, holds = is_covered(recording, reversed_overlaps(overlaps)), is_covered(sound, overlaps)
    substantial = np.count_nonzero(sound) >= min(SUBSTANTIAL_FRAMES, int(np.count_nonzero(recording)) // 2)
    return Relation(overlaps, within, holds, bool(substantial), within and holds and is_same(sound, recording))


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
        if has_speech(txn, place.sound):
            found.append(place)
            continue
        for recording, relation in (txn.relations.get(place.sound) or {}).items():
            if has_speech(txn, recording):
                found += [Place(recording, *extent) for extent in projected(place, relation)]
    return found


def has_speech(txn: Transaction, sound: str) -> bool:
    return (recording := txn.recordings.get(sound)) is not None and bool(recording.passages)


def anchored(txn: Transaction) -> set[str]:
    """The sounds that labels, corrections, transcripts and marks refer to."""
    places = [place for label in txn.labels.values() for place in label.places]
    places += [place for correction in txn.corrections.values() for place in correction.first + correction.second]
    return {place.sound for place in places}.union(*(table.keys() for table in txn.lines.values()))


def keep_only_needed(txn: Transaction) -> None:
    """Follow the sounds that decisions need followed, and drop the fingerprints that nothing refers to."""
    followed = {sound for consent in txn.consents.values() for sound in sounds_of(consent)}
    followed |= {sound for sound in anchored(txn) if not has_speech(txn, sound)}
    for sound in set(txn.relations.keys()) - followed:
        txn.relations.discard(sound)
    for sound in set(txn.fingerprints.keys()).difference(followed, txn.recordings.keys()):
        txn.fingerprints.discard(sound)
    follow(txn, sorted(followed))
