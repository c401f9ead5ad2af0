"""Where two fingerprints hold the same signal, however it was cut, joined or transcoded."""

import numpy as np

from zrstream.arrays import Ints
from zrstream.audio.fingerprint import Fingerprint, agreements
from zrstream.extent import touches
from zrstream.kernel import kernel
from zrstream.timebase import FRAME_RATE

Overlap = tuple[int, int, int]  # frames `start` to `end` of one sound are heard `offset` frames later in another

# A frame gains its agreement (0 by chance, 1 for the same signal) less BREAK_EVEN.
BREAK_EVEN, ONE_SIDED = 0.25, -0.15  # the second is for speech that only one side has
GIVE_UP = 6.0
# One speaker saying a phrase again gains up to about 13, and a copy about 25 a second. A short sound may gain less.
MIN_GAIN, MIN_SHORT_GAIN, SHORT_GAIN_A_FRAME = 20.0, 10.0, 0.25
KEY_GAP = 2  # frames between the two bytes of a key; neighbours have much in common
FEW_KEYS = 8 * FRAME_RATE  # with less speech than this, keys that differ in one bit are tried too
PROBE_FRAMES, PROBE_GAIN = 12, 2.0  # a first look on each side of an equal key
MARGIN = FRAME_RATE // 2  # the speech detector keeps a little more or less of each copy
BRIDGE = 10 * FRAME_RATE  # overlaps at one offset that lie this close are one, disturbed by noise
MAX_NEW_SHARE, MAX_NEW_FRAMES = 0.1, 20 * FRAME_RATE  # the speech of its own that a copy may have
SAME_FRAMES, SAME_AGREEMENT = 20, 0.3  # so a muted name makes another sound

_GAINS = (1 - np.bitwise_count(np.arange(256, dtype=np.uint8)) / 4 - BREAK_EVEN).astype(np.float32)
_FLIPS = np.append(0, 1 << np.arange(16))


class Finder:
    """Finds the parts of one sound in others, in about the time that it takes to read them."""

    def __init__(self, sound: Fingerprint) -> None:
        self._sound, self._speech = sound, int(np.count_nonzero(sound))
        self._times = np.flatnonzero((sound[:-KEY_GAP] > 0) & (sound[KEY_GAP:] > 0))
        keys = sound[self._times].astype(np.uint16) << 8 | sound[self._times + KEY_GAP]
        self._times = self._times[np.argsort(keys, kind="stable")]
        self._firsts = np.append(0, np.cumsum(np.bincount(keys, minlength=1 << 16)))

    def overlaps(self, other: Fingerprint) -> list[Overlap]:
        """With a margin, and in order of start."""
        least = min(self._speech, int(np.count_nonzero(other)))
        needed = min(MIN_GAIN, max(MIN_SHORT_GAIN, SHORT_GAIN_A_FRAME * least))
        flips = _FLIPS if least < FEW_KEYS else _FLIPS[:1]
        joined: list[Overlap] = []
        found = _search(_frozen(self._sound), self._firsts, self._times, _frozen(other), flips)
        for start, end, offset, gain in sorted(found, key=lambda row: -row[3]):
            # A cut within a frame shows at two offsets. A weak find counts beside a sure one.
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
    times = np.flatnonzero(sound)
    new = np.count_nonzero(~touches(times, times + 1, (overlap[:2] for overlap in overlaps)))
    return bool(overlaps and new <= min(MAX_NEW_SHARE * len(times), MAX_NEW_FRAMES))


def copy_offset(part: Fingerprint, whole: Fingerprint) -> int | None:
    """Where `part` starts in `whole`, if next to all its speech is heard there, as the same signal at one offset."""
    if np.array_equal(part, whole):
        return 0
    overlaps = Finder(part).overlaps(whole)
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


@kernel(inline="always")
def _gain(x: int, y: int) -> float:
    return _GAINS[x ^ y] if x and y else ONE_SIDED if x or y else 0.0


@kernel()
def _extend(a: Fingerprint, b: Fingerprint, time: int, offset: int, direction: int) -> tuple[float, int]:
    """The best gain from `time` on in one direction, and the first frame past it."""
    total, best, edge = 0.0, 0.0, time
    while 0 <= time < len(a) and 0 <= time + offset < len(b) and total > best - GIVE_UP:
        total += _gain(a[time], b[time + offset])
        time += direction
        if total > best:
            best, edge = total, time
    return best, edge


@kernel()
def _search(
    a: Fingerprint, firsts: Ints, times: Ints, b: Fingerprint, flips: Ints
) -> list[tuple[int, int, int, float]]:
    """Follow the diagonal through each pair of equal keys."""
    found = [(0, 0, 0, 0.0) for _ in range(0)]
    done = np.zeros(len(a) + len(b), np.int32)  # for each offset, the time in `a` up to which it has been followed
    for there in range(len(b) - KEY_GAP):
        for flip in flips:
            key = (np.int64(b[there]) << 8 | b[there + KEY_GAP]) ^ flip
            for n in range(firsts[key], firsts[key + 1]):
                here, offset = times[n], there - times[n]
                gain = 0.0
                if here >= done[offset + len(a)]:
                    stop = min(len(a), len(b) - offset, here + PROBE_FRAMES)
                    for time in range(max(0, -offset, here - PROBE_FRAMES), stop):
                        gain += _gain(a[time], b[time + offset])
                if gain >= PROBE_GAIN:
                    ahead, end = _extend(a, b, here, offset, 1)
                    behind, before = _extend(a, b, here - 1, offset, -1)
                    done[offset + len(a)] = end
                    if ahead + behind >= GIVE_UP:
                        found.append((before + 1, end, offset, ahead + behind))
    return found
