"""A byte per frame that recognises copies of a signal and cannot be turned back into speech.

Each bit says whether the tilt between two neighbouring bands rises or falls, after Haitsma and Kalker (2002).
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from zrstream.audio.spectrum import Spectrum
from zrstream.timebase import FRAME_SAMPLES, SAMPLE_RATE

Fingerprint = NDArray[np.uint8]  # one byte per frame of the timeline; 0 where there is no speech

WINDOW_SAMPLES = 1024
_HANN = np.hanning(WINDOW_SAMPLES).astype(np.float32)
_EDGES = np.rint(np.geomspace(300, 3400, 10) * WINDOW_SAMPLES / SAMPLE_RATE).astype(int)


@cache
def _spectrum() -> Spectrum:
    bins = np.arange(_EDGES[-1])
    return Spectrum(_HANN, ((_EDGES[:-1, None] <= bins) & (bins < _EDGES[1:, None])).astype(np.float32))


def fingerprint(samples: NDArray[np.float32]) -> Fingerprint:
    padded = np.pad(samples, (WINDOW_SAMPLES + FRAME_SAMPLES) // 2)
    powers = _spectrum()(padded, np.arange(0, len(padded) - WINDOW_SAMPLES + 1, FRAME_SAMPLES))
    tilts = np.diff(np.log(powers.T + 1e-12), axis=1)
    return np.packbits(tilts[2:] > tilts[:-2], axis=1).ravel()


def agreements(a: Fingerprint, b: Fingerprint, times: NDArray[np.integer], offset: int) -> NDArray[np.float64]:
    """Of `a` at each of `times` with `b` `offset` frames later."""
    there = times + offset
    others = np.where((there >= 0) & (there < len(b)), b[there.clip(0, len(b) - 1)], 0)
    return np.where(others > 0, 1 - np.bitwise_count(a[times] ^ others) / 4, 0)


def best_place(part: Fingerprint, whole: Fingerprint) -> tuple[float, int]:
    """The highest agreement of a second or so of prints with any stretch of `whole`, and where that starts.

    A short part agrees well somewhere by chance, so it is drawn towards 0.
    """
    places = len(whole) - len(part) + 1
    if places < 1 or len(part) < 6:
        return 0.0, 0
    differences = np.zeros(places, np.uint16)
    for n, byte in enumerate(part):
        differences += np.bitwise_count(whole[n : n + places] ^ byte)
    return 1 - (float(differences.min()) + 8) / (4 * len(part) + 8), int(differences.argmin())
