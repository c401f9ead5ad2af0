"""An acoustic model with nothing trained in it: mel cepstra (MFCC), their slopes and their curvatures."""

from functools import cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy import ndimage

from zrstream.arrays import Floats
from zrstream.encoder.acoustic import Encoding
from zrstream.encoder.mel import EDGES_HZ, log_mel
from zrstream.frames import DIMENSIONS

BANDS, LOW_HZ, HIGH_HZ = 32, 100, 7000
COEFFICIENTS = 13
FLOOR = 1e-3  # of a band's mean power
DERIVATIVES = ((1.5, 1.0), (2.0, 1.0), (2.4, 0.6))  # for each order, the width in 10 ms steps, and the weight
VOICE_ORDERS, VOICE_SCALE = np.arange(3, 40), 1 / 15


class CepstralModel:
    def encode(self, samples: Floats) -> Encoding:
        levels = log_mel(samples / (samples.std() + 1e-9))
        return Encoding(phonetic(band_powers(levels)), voice(levels))


def band_powers(levels: Floats, warp: float = 1.0) -> Floats:
    """Steps × `BANDS`, from a log-mel spectrum whose frequencies are taken as `warp` times too high."""
    return np.float32(10) ** levels @ _triangles(warp)


def phonetic(powers: Floats) -> Floats:
    """Each band is taken relative to its mean in the window, which removes the channel and part of the voice."""
    loudness = powers.sum(axis=1)
    heard = loudness >= 1e-5 * loudness.max()  # not the silence that pads a lone word
    cepstra = scipy.fft.dct(np.log(powers / powers[heard].mean(axis=0) + FLOOR), norm="ortho")[:, :COEFFICIENTS]
    vectors = np.zeros((len(powers), DIMENSIONS), np.float32)
    for order, (width, weight) in enumerate(DERIVATIVES):
        part = ndimage.gaussian_filter1d(cepstra, width, axis=0, order=order)
        part = (part - part[heard].mean(axis=0)) / np.sqrt(part[heard].std(axis=0) + 1e-4)
        vectors[:, order * COEFFICIENTS : (order + 1) * COEFFICIENTS] = weight * part / (part[heard].std() + 1e-9)
    return vectors[::2]


def voice(levels: Floats) -> Floats:
    """The finer ripple of the spectrum. Its broad tilt says more of the microphone than of the speaker."""
    return scipy.fft.dct(levels[::2], norm="ortho")[:, VOICE_ORDERS] * VOICE_SCALE * np.sqrt(VOICE_ORDERS, dtype="f4")


@cache
def _triangles(warp: float) -> Floats:
    edges, hertz = warp * band_edges(), EDGES_HZ[1:-1]
    weights = np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) * np.gradient(hertz) for i in range(BANDS)]).T
    return (weights / weights.sum(axis=0)).astype(np.float32)


def band_edges() -> NDArray[np.float64]:
    """In hertz. Band n rises from edge n and falls to edge n + 2."""
    return np.geomspace(LOW_HZ + 700, HIGH_HZ + 700, BANDS + 2) - 700
