"""From frames of any rate and layout to mono 16 kHz, without letting channels cancel."""

import av
import numpy as np

from zrstream.arrays import Samples
from zrstream.errors import AudioError
from zrstream.timebase import SAMPLE_RATE

MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 1_000, 768_000


class Downmix:
    """Consecutive frames of one rate, layout and sample format, on their way to mono 16 kHz."""

    def __init__(self, frame: av.AudioFrame) -> None:
        if frame.layout.nb_channels > MAX_CHANNELS:
            raise AudioError(f"{frame.layout.nb_channels} channels; the limit is {MAX_CHANNELS}")
        if not MIN_RATE <= frame.sample_rate <= MAX_RATE:
            raise AudioError(f"sample rate {frame.sample_rate} Hz; the limits are {MIN_RATE} and {MAX_RATE} Hz")
        self._shape = self._shape_of(frame)
        self._pending = av.AudioFifo()
        self._resampler = av.AudioResampler("flt", frame.layout, SAMPLE_RATE, threads=1)
        self._signs = np.ones(frame.layout.nb_channels, np.float32)

    @staticmethod
    def _shape_of(frame: av.AudioFrame) -> tuple[int, int, str]:
        return frame.sample_rate, frame.layout.nb_channels, frame.format.name

    def accepts(self, frame: av.AudioFrame) -> bool:
        return self._shape_of(frame) == self._shape

    def add(self, frame: av.AudioFrame) -> float:
        """Queue a frame; returns the seconds now queued."""
        frame.pts = None
        self._pending.write(frame)
        return self._pending.samples / self._shape[0]

    def take(self, last: bool = False) -> Samples:
        queued = self._pending.read()
        frames = self._resampler.resample(queued) if queued is not None else []
        if last:
            frames += self._resampler.resample(None)
        interleaved = np.concatenate([np.zeros(0, np.float32), *(frame.to_ndarray().ravel() for frame in frames)])
        channels = np.nan_to_num(interleaved, posinf=0, neginf=0).clip(-1e5, 1e5).reshape(-1, len(self._signs))
        self._signs = channel_signs(channels, self._signs)
        return channels @ self._signs / np.float32(len(self._signs))


def channel_signs(channels: Samples, previous: Samples) -> Samples:
    """The polarity at which each channel (samples × channels) adds to the loudest, and does not cancel it."""
    covariance = channels.T @ channels
    power = np.diag(covariance)
    loudest = int(power.argmax())
    related = np.abs(covariance[loudest]) > 0.3 * np.sqrt(power) * np.sqrt(power[loudest])
    return np.where(related, np.sign(covariance[loudest]) * previous[loudest], previous).astype(np.float32)
