"""Where two fingerprints hold the same signal, however it was cut, joined or transcoded."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zrstream.audio.diagonal import KEY_GAP, contexts_of, follow_keys
from zrstream.audio.fingerprint import Fingerprint, agreements
from zrstream.extent import merged
from zrstream.timebase import FRAME_RATE

Overlap = tuple[int, int, int]  # frames `start` to `end` of one sound are heard `offset` frames later in another

# One speaker saying a phrase again gains up to about 13, and a copy about 25 a second. A short sound may gain less.
MIN_GAIN, MIN_SHORT_GAIN, SHORT_GAIN_A_FRAME = 20.0, 10.0, 0.25
FEW_KEYS = 8 * FRAME_RATE  # with less speech than this, keys that differ in one bit are tried too
MARGIN = FRAME_RATE // 2  # the speech detector keeps a little more or less of each copy
BRIDGE = 10 * FRAME_RATE  # overlaps at one offset that lie this close are one, disturbed by noise
MAX_NEW_SHARE, MAX_NEW_FRAMES = 0.1, 20 * FRAME_RATE  # the speech of its own that a copy may have
SAME_FRAMES, SAME_AGREEMENT = 20, 0.3  # so a muted name makes another sound

_FLIPS = np.append(0, 1 << np.arange(16)).astype(np.uint16)


class Finder:
    """Finds the parts of some sounds in others, in about the time that it takes to read those."""

    def __init__(self, *sounds: Fingerprint) -> None:
        self._speech = [int(np.count_nonzero(sound)) for sound in sounds]
        self._edges = np.cumsum([0, *map(len, sounds)])
        self._joined = _frozen(np.concatenate([np.zeros(0, np.uint8), *sounds]))
        keys, times = [np.zeros(0, np.uint16)], [np.zeros(0, np.int32)]
        for sound, speech, edge in zip(sounds, self._speech, self._edges, strict=False):
            own = np.flatnonzero((sound[:-KEY_GAP] > 0) & (sound[KEY_GAP:] > 0))
            for flip in _flips(speech):
                keys.append((sound[own].astype(np.uint16) << 8 | sound[own + KEY_GAP]) ^ flip)
                times.append((own + edge).astype(np.int32))
        self._times = np.concatenate(times)[np.argsort(every := np.concatenate(keys), kind="stable")]
        self._firsts = np.append(0, np.cumsum(np.bincount(every, minlength=1 << 16))).astype(np.int32)
        self._contexts = contexts_of(self._joined)[self._times]

    def overlaps(self, other: Fingerprint) -> dict[int, list[Overlap]]:
        """By the index of each sound that has any: with a margin, and in order of start."""
        speech, found = int(np.count_nonzero(other)), defaultdict(list)
        table = self._joined, self._edges, self._firsts, self._times, self._contexts
        for sound, *run in follow_keys(*table, other := _frozen(other), contexts_of(other), _flips(speech)):
            found[sound].append(run)
        joined = {sound: _joined(runs, min(speech, self._speech[sound])) for sound, runs in found.items()}
        return {sound: overlaps for sound, overlaps in joined.items() if overlaps}


def _flips(speech: int) -> NDArray[np.uint16]:
    return _FLIPS if speech < FEW_KEYS else _FLIPS[:1]


def _joined(runs: list[list[Any]], speech: int) -> list[Overlap]:
    """A cut within a frame shows at two offsets. A weak run counts beside a sure one."""
    needed, joined = min(MIN_GAIN, max(MIN_SHORT_GAIN, SHORT_GAIN_A_FRAME * speech)), list[Overlap]()
    for start, end, offset, gain in sorted(runs, key=lambda run: -run[3]):
        near = [o for o in joined if abs(o[2] - offset) <= 1 and o[0] - BRIDGE < end and start < o[1] + BRIDGE]
        if near or gain >= needed:
            joined = [overlap for overlap in joined if overlap not in near]
            edges = [start - MARGIN, end + MARGIN, *(edge for overlap in near for edge in overlap[:2])]
            joined.append((min(edges), max(edges), near[0][2] if near else offset))
    return sorted(joined)


def reversed_overlaps(overlaps: list[Overlap]) -> list[Overlap]:
    """The same, seen from the other sound."""
    return sorted((start + offset, end + offset, -offset) for start, end, offset in overlaps)


def is_covered(sound: Fingerprint, overlaps: list[Overlap]) -> bool:
    """Whether next to all of its speech lies in the overlaps."""
    speech = np.count_nonzero(sound)
    new = speech - sum(np.count_nonzero(sound[max(0, start) : end]) for start, end in merged(o[:2] for o in overlaps))
    return bool(overlaps and new <= min(MAX_NEW_SHARE * speech, MAX_NEW_FRAMES))


def copy_offset(part: Fingerprint, whole: Fingerprint) -> int | None:
    """Where `part` starts in `whole`, if next to all its speech is heard there, as the same signal at one offset."""
    if np.array_equal(part, whole):
        return 0
    overlaps = Finder(part).overlaps(whole).get(0, [])
    offset = max(overlaps, key=lambda overlap: overlap[1] - overlap[0], default=(0, 0, 0))[2]
    return offset if is_covered(part, [overlap for overlap in overlaps if abs(overlap[2] - offset) <= 1]) else None


def is_same(a: Fingerprint, b: Fingerprint) -> bool:
    """Whether each holds all the speech of the other, at the same times."""
    size = max(len(a), len(b))
    a, b = np.pad(a, (0, size - len(a))), np.pad(b, (0, size - len(b)))
    if not len(times := np.flatnonzero(a | b)):
        return False
    window = np.ones(min(SAME_FRAMES, len(times)))
    agreement = agreements(a, b, times, 0) * (a[times] > 0)
    return bool(np.convolve(agreement, window / len(window), "valid").min() >= SAME_AGREEMENT)


def _frozen(sound: Fingerprint) -> Fingerprint:
    """Read-only, as stored ones are, so that the kernel is compiled once."""
    (view := sound.view()).flags.writeable = False
    return view
