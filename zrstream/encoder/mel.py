"""Log-mel spectra at 100 a second, as Whisper was trained on."""

from functools import cache

import numpy as np

from zrstream.arrays import Floats
from zrstream.audio.spectrum import Spectrum
from zrstream.timebase import SAMPLE_RATE

BANDS = 80
WINDOW_SAMPLES = 400
HOP_SAMPLES = 160
LEVEL = 0.05  # every window is scaled to this RMS
_HANN = np.hanning(WINDOW_SAMPLES + 1)[:-1].astype(np.float32)
# Slaney's scale: linear to 1 kHz, logarithmic above.
_STEP = np.log(6.4) / 27
_MELS = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / _STEP, BANDS + 2)
EDGES_HZ = np.where(_MELS < 15, _MELS * 200 / 3, 1000 * np.exp(_STEP * (_MELS - 15)))


@cache
def _spectrum() -> Spectrum:
    """Triangles of equal area."""
    edges, hertz = EDGES_HZ, np.fft.rfftfreq(WINDOW_SAMPLES, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(BANDS)]
    return Spectrum(_HANN, np.array(triangles, np.float32))


def log_mel(samples: Floats) -> Floats:
    """Steps × bands, in log10 of power, floored 80 dB under the peak."""
    starts = HOP_SAMPLES * np.arange(len(samples) // HOP_SAMPLES)
    levels: Floats = np.log10(np.maximum(_spectrum()(np.pad(samples, WINDOW_SAMPLES // 2, "reflect"), starts), 1e-10)).T
    return np.ascontiguousarray(np.maximum(levels, levels.max() - 8))


def levelled_mel(samples: Floats) -> Floats:
    """Steps × bands, on the scale that Whisper takes, whatever the level of the recording."""
    return log_mel(samples * np.float32(LEVEL / (samples.std() + 1e-9))) / np.float32(4) + np.float32(1)
