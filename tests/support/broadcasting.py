"""Files of several tracks, with pictures and with gaps, and what is in them."""

import io
from dataclasses import dataclass, field

import av
import numpy as np
from making import RATE, speech

PICTURES_A_SECOND = 25


@dataclass
class Track:
    samples: np.ndarray  # or samples × channels
    codec: str
    start_s: float = 0
    gap: tuple = (np.inf, 0)  # where the sound drops out, and for how many seconds
    rate: int = 48_000
    options: dict = field(default_factory=dict)


def tracks(kind, *sounds, picture_s=0, **options):
    with av.open(buffer := io.BytesIO(), "w", format=kind, options=options) as container:
        if picture_s:
            video = container.add_stream(
                "flv" if kind == "flv" else "mpeg2video", PICTURES_A_SECOND, width=32, height=32
            )
        streams = [container.add_stream(s.codec, s.rate, s.options, layout=_layout(s)) for s in sounds]
        packets = []
        for number in range(round(picture_s * PICTURES_A_SECOND)):
            picture = av.VideoFrame.from_ndarray(
                np.random.default_rng(number).integers(256, size=(48, 32), dtype="u1"), "yuv420p"
            )
            picture.pts = number
            packets += video.encode(picture)
        packets += video.encode(None) if picture_s else []
        for stream, sound in zip(streams, sounds, strict=True):
            packets += _packets(stream, sound)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return buffer.getvalue()


def _layout(sound):
    return "mono" if sound.samples.ndim == 1 else {2: "stereo", 6: "5.1"}[sound.samples.shape[1]]


def _packets(stream, sound):
    for start in range(0, len(sound.samples), RATE // 25):
        samples = sound.samples[start : start + RATE // 25].astype("f4").reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(samples, format="flt", layout=_layout(sound))
        frame.sample_rate, frame.pts = RATE, start
        yield from _moved(stream.encode(frame), sound)
    yield from _moved(stream.encode(None), sound)


def _moved(packets, sound):
    for packet in packets:
        late_s = sound.start_s + sound.gap[1] * (packet.pts * packet.time_base >= sound.gap[0])
        packet.pts = packet.dts = packet.pts + round(late_s / packet.time_base)
        yield packet


def said(number, seconds=12):
    """The start of one of the examples, which are synthetic voices."""
    return speech(number)[: seconds * RATE]


def hiss(decibels, seconds=12, seed=0):
    return np.random.default_rng(seed).normal(0, 10 ** (decibels / 20), seconds * RATE)


def hum(seconds=12):
    return np.sin(2 * np.pi * 50.1 * np.arange(seconds * RATE) / RATE)


def timecode(seconds=12):
    """Biphase marks at 2,000 bits a second, as linear timecode is."""
    bits = np.random.default_rng(0).integers(2, size=seconds * 2000)
    return np.repeat(np.column_stack([np.ones_like(bits), bits]).cumsum() % 2 - 0.5, RATE // 4000)


def melody(seconds=30):
    t, steps = np.arange(RATE // 4) / RATE, np.random.default_rng(0).choice([0, 2, 4, 7, 9, 12], 4 * seconds)
    notes = [sum(np.sin(2 * np.pi * k * 220 * 2 ** (step / 12) * t) / k for k in range(1, 8)) for step in steps]
    return (np.exp(-6 * t) * notes).ravel() / 4


def in_room(samples, seed):
    """As a microphone hears it where the echo is as strong as the voice."""
    from scipy.signal import fftconvolve

    echo = np.random.default_rng(seed).normal(size=RATE // 2) * np.geomspace(1, 1e-3, RATE // 2)
    return (samples + fftconvolve(samples, echo / np.linalg.norm(echo))[: len(samples)]) / 2
