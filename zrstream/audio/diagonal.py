"""The inner loops of the search for overlaps: runs along which two fingerprints agree."""

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Ints, Times
from zrstream.audio.fingerprint import Fingerprint
from zrstream.kernel import kernel

# A frame gains its agreement (0 by chance, 1 for the same signal) less BREAK_EVEN.
BREAK_EVEN, ONE_SIDED = 0.25, -0.15  # the second is for speech that only one side has
GIVE_UP = 6.0
KEY_GAP = 2  # frames between the two bytes of a key; neighbours have much in common
CONTEXT_BITS = 17  # the most that may differ, of the 64 around an equal key; chance gives about 26
PROBE_FRAMES, PROBE_GAIN = 12, 2.0  # a second look, on each side of it
_GAINS = (1 - np.bitwise_count(np.arange(256, dtype=np.uint8)) / 4 - BREAK_EVEN).astype(np.float32)
_EVERY_OTHER, _PAIRS, _NIBBLES, _BYTES = (np.uint64(0x0101010101010101 * byte) for byte in (0x55, 0x33, 0x0F, 1))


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


def contexts_of(sound: Fingerprint) -> NDArray[np.uint64]:
    """For each frame, the eight bytes around its key as one number."""
    padded = np.pad(sound, (3, 8))
    return np.ndarray(len(sound), np.uint64, padded, strides=(1,)).copy()


@kernel(inline="always")
def _bit_count(x: np.uint64) -> np.uint64:
    x -= (x >> np.uint64(1)) & _EVERY_OTHER
    x = (x & _PAIRS) + ((x >> np.uint64(2)) & _PAIRS)
    return (((x + (x >> np.uint64(4))) & _NIBBLES) * _BYTES) >> np.uint64(56)


@kernel()
def follow_keys(
    joined: Fingerprint,
    edges: Ints,
    firsts: Times,
    times: Times,
    contexts: NDArray[np.uint64],
    b: Fingerprint,
    around: NDArray[np.uint64],
    flips: NDArray[np.uint16],
) -> list[tuple[int, int, int, int, float]]:
    """Follow the diagonal through each pair of equal keys: the sound, the start, the end, the offset and the gain."""
    found, done = [(0, 0, 0, 0, 0.0) for _ in range(0)], {0: 0}  # how far each diagonal has been followed
    for there in range(len(b) - KEY_GAP):
        for flip in flips:
            key = (np.int64(b[there]) << 8 | b[there + KEY_GAP]) ^ flip
            for n in range(firsts[key], firsts[key + 1]):
                if _bit_count(contexts[n] ^ around[there]) > CONTEXT_BITS:
                    continue
                sound = np.searchsorted(edges, times[n], "right") - 1
                a, here = joined[edges[sound] : edges[sound + 1]], times[n] - edges[sound]
                offset, gain = there - here, 0.0
                for time in range(
                    max(0, -offset, here - PROBE_FRAMES), min(len(a), len(b) - offset, here + PROBE_FRAMES)
                ):
                    gain += _gain(a[time], b[time + offset])
                if gain >= PROBE_GAIN and times[n] >= done.get(there - times[n], 0):
                    ahead, end = _extend(a, b, here, offset, 1)
                    behind, before = _extend(a, b, here - 1, offset, -1)
                    done[there - times[n]] = edges[sound] + end
                    if ahead + behind >= GIVE_UP:
                        found.append((sound, before + 1, end, offset, ahead + behind))
    return found
