"""Short spans of a recording, to hear or to search with."""

import io
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np

from zrstream.arrays import Samples
from zrstream.audio.decoder import Decoder
from zrstream.errors import UsageError
from zrstream.timebase import SAMPLE_RATE

CONTEXT_S = 0.15
FADE_S = 0.06
LEVEL, PEAK = 0.1, 0.95
CODECS = {
    ".wav": ("wav", "pcm_s16le"),
    ".flac": ("flac", "flac"),
    ".mp3": ("mp3", "libmp3lame"),
    ".opus": ("opus", "libopus"),
}


def read_spans(
    path: Path, spans: Sequence[tuple[float, float]], length_s: float | None = None, channel: str = ""
) -> list[Samples]:
    """The samples of each span. Seeks if the file's index agrees with its known length, and else reads through."""
    with open(path, "rb") as file, Decoder(file) as decoder:
        if length_s is not None and abs(decoder.declared_s - length_s) < 0.2 and min(spans)[0] > 2:
            found = [excerpt for span in spans if (excerpt := decoder.excerpt(*span)) is not None]
            if len(found) == len(spans):
                return found
    edges = [(round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)) for start, end in spans]
    parts: list[list[Samples]] = [[np.zeros(0, np.float32)] for _ in spans]
    with open(path, "rb") as file, Decoder(file) as decoder:
        position = 0
        for block in decoder.blocks():
            for part, (start, end) in zip(parts, edges, strict=True):
                part.append(block[max(0, start - position) : max(0, end - position)].copy())
            if (position := position + len(block)) >= max(end for _, end in edges):
                break
    return [np.concatenate(part) for part in parts]


def with_context(start_s: float, end_s: float) -> tuple[float, float]:
    return max(0.0, start_s - CONTEXT_S), end_s + CONTEXT_S


def polish(samples: Samples) -> Samples:
    """Even loudness and soft edges."""
    if not len(samples):
        return samples
    samples = samples - samples.mean()
    gain = min(LEVEL / (samples.std() + 1e-9), PEAK / (np.abs(samples).max() + 1e-9))
    from_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1]) / (FADE_S * SAMPLE_RATE)
    return (samples * gain * np.sin(from_edge.clip(max=1) * np.pi / 2) ** 2).astype(np.float32)


def encode(samples: Samples, suffix: str, bit_rate: int = 48_000) -> bytes:
    """The bytes of an audio file of the kind that `suffix` names."""
    if suffix.lower() not in CODECS:
        raise UsageError(f"cannot write {suffix or 'a file with no extension'}: use one of {', '.join(CODECS)}")
    kind, codec = CODECS[suffix.lower()]
    with av.open(buffer := io.BytesIO(), "w", format=kind) as container:
        stream = container.add_stream(codec, rate=SAMPLE_RATE, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()
