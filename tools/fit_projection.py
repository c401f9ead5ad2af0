"""Fit a projection on synthetic speech: python tools/fit_projection.py OUT.npz

Random words in seven languages are each read by several voices, through random rooms and channels. The readings
are aligned, and a linear discriminant keeps the directions of the encoder in which they agree. None of the voices
is in a benchmark corpus. `fit_voice.py` then makes an acoustic model of it.
"""

import itertools
import json
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numba
import numpy as np
import scipy.linalg
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from scipy import ndimage, signal
from voices import speak

from zrstream.arrays import Floats
from zrstream.audio.speech import WINDOW_FRAMES
from zrstream.encoder.acoustic import weights_digest
from zrstream.encoder.whisper import WIDTH, Encoder, read_weights
from zrstream.frames import DIMENSIONS, unit_length
from zrstream.timebase import FRAME_SAMPLES, SAMPLE_RATE

TEXTS = 300
LANGUAGES = ["en-us", "cs", "en-us", "it", "sw", "fi", "cs", "es", "id", "it"]
FESTIVAL = {
    "cs": ["czech_ph", "czech_dita", "czech_machac", "czech_krb"],
    "it": ["lp_diphone", "pc_diphone"],
    "fi": ["suo_fi_lj_diphone", "hy_fi_mv_diphone"],
    "en-us": ["ked_diphone"],
}
ESPEAK = ["m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "klatt3"]
ONSETS = ["", "", "mb", "nd", "ng", "st", *"bdfgklmnprstvjmnlstk"]
LOUD_LAYERS, LOUD_NEURONS = (2, 3), 16


def readings(chooser: random.Random) -> Iterator[list[Floats]]:
    """Each random text, in two to five voices."""
    tokens = json.loads(Path(hf_hub_download("openai/whisper-tiny", "vocab.json")).read_text(encoding="utf-8"))
    english = [token[1:] for token in tokens if re.fullmatch("Ġ[a-z]{2,}", token)]
    for number, language in zip(range(TEXTS), itertools.cycle(LANGUAGES)):
        if language == "en-us":
            words = [english[int(chooser.random() ** 3 * 9000)] for _ in range(22)]
        else:
            lengths = chooser.choices([1, 2, 2, 3], k=20)
            words = ["".join(chooser.choice(ONSETS) + chooser.choice("aaeiou") for _ in range(n)) for n in lengths]
        recorded = [f"festival:{name}" for name in FESTIVAL.get(language, [])]
        voices = [f"espeak:{chooser.choice(ESPEAK)}", *chooser.sample(recorded, min(3, len(recorded)))]
        if number % 3 == 0 or not recorded:
            voices.append("piper:cori")
        yield [speak(" ".join(words) + ".", voice, language) for voice in voices]


def distort(samples: Floats, rng: np.random.Generator) -> Floats:
    """The same words from another vocal tract, in another room, over another channel; whole frames."""
    sounding = np.flatnonzero(np.abs(samples) > 0.02 * np.abs(samples).max())
    x = signal.resample_poly(samples[sounding[0] : sounding[-1]], 100, int(rng.integers(84, 119)))
    room = rng.normal(size=4000) * np.exp(-np.arange(4000) / rng.uniform(100, 900)) * rng.uniform(0, 0.04)
    room[0] = 1
    colour = signal.firwin2(65, np.linspace(0, 1, 12), 10 ** (rng.uniform(-8, 8, 12) / 20))
    x = signal.fftconvolve(x, signal.fftconvolve(room, colour))[32 : 32 + len(x)]
    noise = signal.lfilter([1], [1, -rng.uniform(0, 0.98)], rng.normal(size=len(x)))
    x += noise * x.std() / noise.std() * 10 ** (-rng.uniform(10, 40) / 20)
    if rng.random() < 0.4:
        band = [rng.uniform(100, 300), rng.uniform(3300, 5500)]
        x = signal.sosfilt(signal.butter(6, band, "band", fs=SAMPLE_RATE, output="sos"), x)
    return x[: len(x) // FRAME_SAMPLES * FRAME_SAMPLES].astype(np.float32)


def windows(samples: Floats, rng: np.random.Generator) -> list[Floats]:
    """Cut at a random place, so that the same word falls at another position in each reading."""
    cuts = range(int(rng.integers(100, WINDOW_FRAMES + 1)), len(samples) // FRAME_SAMPLES - 30, WINDOW_FRAMES - 30)
    return [part[: WINDOW_FRAMES * FRAME_SAMPLES] for part in np.split(samples, [cut * FRAME_SAMPLES for cut in cuts])]


@numba.njit
def align(distances: Floats) -> NDArray[np.int64]:
    """The cheapest path from corner to corner, as pairs of indices."""
    i, j = distances.shape
    cost = np.full((i + 1, j + 1), 1e9)
    cost[0, 0] = 0
    for a in range(i):
        for b in range(j):
            cost[a + 1, b + 1] = distances[a, b] + min(cost[a, b] + distances[a, b], cost[a + 1, b], cost[a, b + 1])
    path = []
    while i and j:
        path.append((i - 1, j - 1))
        step = np.argmin(np.array([cost[i - 1, j - 1] + distances[i - 1, j - 1], cost[i - 1, j], cost[i, j - 1]]))
        i, j = i - (step != 2), j - (step != 1)
    return np.array(path)


def discriminant(groups: list[list[Floats]], matrix: Floats) -> Floats:
    """Align each group's readings under `matrix`, and return the projection in which they agree best."""
    total, within = np.zeros((2, WIDTH, WIDTH))
    for group in groups:
        for a, b in itertools.combinations(group, 2):
            distances = 1 - unit_length(a @ matrix) @ unit_length(b @ matrix).T
            i, j = align(distances).T
            sure = ndimage.uniform_filter1d(distances[i, j], 15) < 0.7
            x, y = a[i[sure]], b[j[sure]]
            total += x.T @ x + y.T @ y
            within += (x - y).T @ (x - y)
    ratios, vectors = scipy.linalg.eigh(total, within + 0.25 * np.trace(within) / WIDTH * np.eye(WIDTH))
    best = (vectors * np.abs(ratios) ** -0.35)[:, : -DIMENSIONS - 1 : -1]
    return (best / np.linalg.norm(best, axis=0).mean()).astype(np.float32)


def overall_mean(encoder: Encoder, heard: list[list[list[Floats]]]) -> Floats:
    """The state that stands in for a recording's own mean until there is enough of it."""
    return np.concatenate([encoder(part)[0] for group in heard for reading in group for part in reading]).mean(axis=0)


def main(output: str) -> None:
    rng = np.random.default_rng(0)
    weights = read_weights(Path(hf_hub_download("openai/whisper-tiny", "model.safetensors")))
    heard = [[windows(distort(samples, rng), rng) for samples in group] for group in readings(random.Random(0))]

    exact = Encoder(weights, None)
    peaks = np.mean([[np.abs(x).max(axis=0) for x in exact(group[-1][0])[2:]] for group in heard[:40]], axis=0)
    loud = {layer: np.sort(np.argsort(-peaks[layer])[:LOUD_NEURONS]) for layer in LOUD_LAYERS}
    encoder = Encoder(weights, loud)

    states, voices = [], []
    sums, counts = np.zeros((WINDOW_FRAMES, WIDTH)), np.zeros(WINDOW_FRAMES)
    for group in heard:
        states.append([])
        for reading in group:
            last, early = zip(*map(encoder, reading), strict=True)
            voices.append(np.concatenate(early).mean(axis=0))
            mean = np.concatenate(last).mean(axis=0)
            states[-1].append([part - mean for part in last])
            for part in states[-1][-1]:
                sums[: len(part)] += part
                counts[: len(part)] += 1
    # The start of a window has a mark of its own. Further in, the position code varies slowly.
    means = sums / np.maximum(counts, 1)[:, None]
    smooth = ndimage.gaussian_filter1d(sums, 2, axis=0) / (ndimage.gaussian_filter1d(counts, 2)[:, None] + 20)
    means[25:] = smooth[25:]

    def centred(parts: list[Floats]) -> Floats:
        x = np.concatenate([part - means[: len(part)] for part in parts]).astype(np.float32)
        return x - ndimage.uniform_filter1d(x, 41, axis=0)

    groups = [[centred(reading) for reading in group] for group in states]
    sample = np.concatenate([group[-1] for group in groups])
    variances, axes = np.linalg.eigh(sample.T @ sample)
    matrix = discriminant(groups, discriminant(groups, axes[:, -DIMENSIONS:] / np.sqrt(variances[-DIMENSIONS:])))
    means += overall_mean(encoder, heard[:20])
    np.savez(
        output,
        matrix=matrix,
        position_means=(means @ matrix).astype(np.float32),
        voice_scale=np.float32(1 / np.sqrt(np.var(voices, axis=0).sum())),
        loud_layers=np.array(LOUD_LAYERS),
        loud=np.array(list(loud.values())),
        weights_digest=weights_digest(weights),
    )


if __name__ == "__main__":
    main(sys.argv[1])
