"""Random rooms, microphones and noises, to teach a model what it should not hear."""

import numpy as np
from scipy import signal

from zrstream.arrays import Samples
from zrstream.timebase import SAMPLE_RATE


def in_a_room(speech: Samples, others: list[Samples], rng: np.random.Generator) -> Samples:
    """`speech` at another tape speed, with an echo, a noise and a microphone. `others` may be heard far off."""
    heard = _echoed(np.resize(signal.resample_poly(speech, 100, rng.integers(94, 107)), len(speech)), rng)
    noise = _noise(len(heard), others, rng)
    heard = heard + noise * (heard.std() / (noise.std() + 1e-9) * 10 ** (-rng.triangular(3, 6, 35) / 20))
    colour = signal.firwin2(65, np.linspace(0, 1, 12), 10 ** (rng.normal(size=12) * rng.uniform(0, 5) / 20))
    heard = signal.oaconvolve(heard, colour, "same")
    top_hz = rng.uniform(3200, 4000) if rng.random() < 0.4 else rng.uniform(4000, 7900)  # often a telephone's
    band = signal.butter(int(rng.integers(3, 8)), [rng.uniform(40, 320), top_hz], "band", fs=SAMPLE_RATE, output="sos")
    return np.asarray(signal.sosfilt(band, heard), np.float32)


def _echoed(speech: Samples, rng: np.random.Generator) -> Samples:
    decay_s, direct_db = rng.uniform(0.1, 0.9), rng.triangular(-3, 2, 25)
    response = rng.normal(size=int(decay_s * SAMPLE_RATE))
    response *= np.geomspace(1, 1e-3, len(response))
    response = signal.lfilter([1], [1, -rng.uniform(0, 0.6)], response)  # walls take the highs first
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] += 1
    return np.asarray(signal.oaconvolve(speech, response)[: len(speech)], np.float32)


def _noise(length: int, others: list[Samples], rng: np.random.Generator) -> Samples:
    hiss = signal.lfilter([1], [1, -rng.uniform(0, 0.98)], rng.normal(size=length))
    hiss /= hiss.std()
    match rng.integers(3):
        case 0:
            noise = hiss
        case 1:  # the mains, or a motor
            period = round(SAMPLE_RATE / rng.choice([50, 60, 100, 120]))
            harmonics = np.arange(1, period // 2) ** -rng.uniform(0.7, 1.5)
            cycle = np.fft.irfft(np.append(0, harmonics * np.exp(1j * rng.normal(size=len(harmonics)))), period)
            noise = np.resize(cycle / cycle.std(), length) + rng.uniform(0.05, 0.5) * hiss
        case _:
            talkers = [others[n] for n in rng.integers(len(others), size=rng.integers(3, 9))]
            noise = np.sum([np.resize(talk / (talk.std() + 1e-9), length) for talk in talkers], axis=0)
    return np.asarray(noise, np.float32)
