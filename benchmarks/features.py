"""Alternatives to the `sou` front end, put in its place inside the real pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import scipy.fft
import scipy.linalg
from numpy.typing import NDArray
from sklearn.mixture import GaussianMixture

from zrstream.arrays import Floats
from zrstream.audio.clip import read_spans
from zrstream.encoder import cepstra
from zrstream.encoder.acoustic import AcousticModel, Encoding
from zrstream.encoder.analysis import Analyser
from zrstream.encoder.mel import HOP_SAMPLES, log_mel
from zrstream.frames import KEPT
from zrstream.index import Archive
from zrstream.timebase import SAMPLE_RATE

POLES_PER_SECOND = 40
WARPS = (0.82, 0.88, 0.94, 1.0, 1.06, 1.13, 1.2)
USUAL_OVERLAP = 0.7  # so that a similarity near the thresholds is about the cosine


class Fdlp:
    """Cepstra of band envelopes from frequency-domain linear prediction: an all-pole model of each band's DCT."""

    def encode(self, samples: Floats) -> Encoding:
        samples = samples / (samples.std() + 1e-9)
        spectrum, steps = scipy.fft.dct(samples, norm="ortho"), len(samples) // HOP_SAMPLES
        edges = (cepstra.band_edges() * 2 * len(samples) / SAMPLE_RATE).astype(int)
        poles, envelopes = max(4, POLES_PER_SECOND * len(samples) // SAMPLE_RATE), []
        for low, high in zip(edges, edges[2:], strict=False):
            band = spectrum[low:high] * np.sqrt(np.hanning(high - low))
            size = 2 * scipy.fft.next_fast_len(len(band) + poles, real=True)
            lags = scipy.fft.irfft(np.abs(scipy.fft.rfft(band, size)) ** 2)[: poles + 1]
            lags[0] *= 1 + 1e-6
            inverse = np.append(1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]))
            envelope = inverse @ lags / np.abs(scipy.fft.rfft(inverse, 8 * steps)[:-1]) ** 2
            envelopes.append(np.convolve(envelope.reshape(steps, 4).mean(axis=1), [0.25, 0.5, 0.25], "same"))
        return Encoding(cepstra.phonetic(np.array(envelopes, np.float32).T), cepstra.voice(log_mel(samples)))


class Warped:
    """Cepstra after vocal tract length normalisation."""

    def __init__(self, warp: float) -> None:
        self._warp = warp

    def encode(self, samples: Floats) -> Encoding:
        levels = log_mel(samples / (samples.std() + 1e-9))
        return Encoding(cepstra.phonetic(cepstra.band_powers(levels, self._warp)), cepstra.voice(levels))


def likeliest_warps(paths: list[Path]) -> dict[Path, float]:
    """For each recording, the warp under which its first 30 s best fit a Gaussian mixture of all of them."""
    options = []
    for path in paths:
        levels = log_mel(read_spans(path, [(0, 30)])[0])
        loud = levels.max(axis=1) > np.median(levels.max(axis=1))
        parts = [cepstra.phonetic(cepstra.band_powers(levels[loud], warp)) for warp in WARPS]
        options.append([part[:, : cepstra.COEFFICIENTS] for part in parts])
    chosen = [WARPS.index(1.0)] * len(paths)
    for _ in range(2):
        sample = np.concatenate([parts[n][::4] for parts, n in zip(options, chosen, strict=True)])
        mixture = GaussianMixture(32, covariance_type="diag", tol=0.01, random_state=0).fit(sample)
        chosen = [np.argmax([mixture.score(x) + np.linalg.slogdet(np.cov(x.T))[1] / 2 for x in xs]) for xs in options]
    return {path: WARPS[n] for path, n in zip(paths, chosen, strict=True)}


@contextmanager
def acoustic_dotplot() -> Iterator[None]:
    """Every frame gets the same posterior, so that similarity follows the cosine of the frames alone."""

    def constant(*_: object) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        return np.arange(KEPT), np.eye(KEPT)[0] * round(255 * USUAL_OVERLAP**0.5)

    with patch("zrstream.matching.posteriorgram._likeliest", constant):
        yield


def recordings(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def index_with(store: Path, folder: Path, models: dict[Path, AcousticModel]) -> None:
    with Archive(store, folder, frontend="sou") as archive:
        analysers = {model: Analyser(model) for model in set(models.values())}
        for path, model in models.items():
            with patch("zrstream.index.ingest.reading.loaded", return_value=analysers[model]):
                archive.add(path)
