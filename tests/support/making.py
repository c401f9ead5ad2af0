"""Audio files and arrays for tests."""

import io
import shutil
import struct
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import av
import numpy as np

from zrstream.audio.decoder import Decoder
from zrstream.frames import DIMENSIONS, quantise
from zrstream.graph.template import Speech
from zrstream.matching.posteriorgram import Centroids, posteriorgram

EXAMPLES = Path(__file__).parents[2] / "examples"
FEW = range(1, 14)  # tapes with enough speech for topics, and for units to be learned a third time
RATE = 16_000


def example(number):
    return EXAMPLES / f"tape{number:02}.opus"


def drop(folder, *numbers):
    for number in numbers:
        shutil.copy(example(number), folder)


def decode(data):
    with Decoder(io.BytesIO(data)) as decoder:
        return np.concatenate([np.zeros(0, np.float32), *decoder.blocks()]), decoder


@cache
def speech(number):
    return decode(example(number).read_bytes())[0]


def wav(samples, rate=RATE, declared=None, extra=b""):
    """16-bit WAV of samples, or of samples × channels."""
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    data = (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()
    size = len(data) if declared is None else declared
    fmt = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, channels, rate, rate * channels * 2, channels * 2, 16)
    return (
        b"RIFF"
        + struct.pack("<I", size + 36 + len(extra))
        + b"WAVE"
        + fmt
        + extra
        + b"data"
        + struct.pack("<I", size)
        + data
    )


def media(samples, kind, codec, rate=RATE, layout="mono", video=False, delay_s=0):
    """A file in any container that FFmpeg writes. With `samples=None` it has only video."""
    with av.open(buffer := io.BytesIO(), "w", format=kind) as container:
        if video:
            pictures = container.add_stream("mpeg4", rate=1, width=32, height=32)
        if samples is not None:
            sound = container.add_stream(codec, rate=rate, layout=layout, bit_rate=64_000)
            frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = RATE, round(delay_s * RATE)
        if video:
            for _ in range(3):
                container.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")))
            container.mux(pictures.encode(None))
        if samples is not None:
            container.mux([*sound.encode(frame), *sound.encode(None)])
    return buffer.getvalue()


def mp3(samples, rate=44_100):
    return media(samples, "mp3", "libmp3lame", rate)


def offset_s(part, whole):
    """Where `part` is heard in `whole`."""
    from scipy.signal import correlate

    return correlate(whole, part, "valid").argmax() / RATE


def babble(rng, count):
    """Vectors that change as fast as speech does."""
    noise = rng.normal(size=(count + 3, DIMENSIONS)).astype(np.float32)
    return (noise[3:] + noise[2:-1] + noise[1:-2] + noise[:-3]) / 2


@cache
def units():
    return Centroids.learn(quantise(babble(np.random.default_rng(0), 3000)), np.arange(3000))


def rows(vectors, times=None):
    return posteriorgram(quantise(vectors), np.arange(len(vectors)) if times is None else times, units())


def archive_of(passages):
    """Passages of frames, numbered from 0, each in a voice of its own."""
    sizes, fetch = np.array([len(passage) for passage in passages]), passages.__getitem__
    return Speech(np.arange(len(sizes)), sizes, np.eye(len(sizes), dtype="f4"), fetch, lambda _: nullcontext(fetch))
