"""From frames of any rate and sample format to 16 kHz, channel by channel."""

import av
import numpy as np

from zrstream.arrays import Samples
from zrstream.errors import AudioError
from zrstream.timebase import SAMPLE_RATE

MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 1_000, 768_000
PIECE_S, PIECE_SAMPLES = 4, 1 << 20  # the most that is resampled at a time
MAX_SAMPLE = 1e5  # floating-point files may hold anything; squares of this still fit


class Resampler:
    """This frame, and those after it that have its rate, layout and sample format."""

    def __init__(self, frame: av.AudioFrame) -> None:
        check_channels(frame.layout.nb_channels)
        if not MIN_RATE <= frame.sample_rate <= MAX_RATE:
            raise AudioError(f"sample rate {frame.sample_rate} Hz; the limits are {MIN_RATE} and {MAX_RATE} Hz")
        self._channels, self._pending = frame.layout.nb_channels, av.AudioFifo()
        self._piece = min(PIECE_S * frame.sample_rate, PIECE_SAMPLES // self._channels)
        self._resampler = av.AudioResampler("flt", frame.layout, SAMPLE_RATE, threads=1)
        self.add(frame)

    def add(self, frame: av.AudioFrame) -> bool:
        """Queue a frame, unless it has another rate, layout or sample format."""
        frame.pts = None
        try:
            self._pending.write(frame)
        except ValueError:
            return False
        return True

    @property
    def is_full(self) -> bool:
        return self._pending.samples >= self._piece

    def take(self, last: bool = False) -> Samples:
        """Channels × samples."""
        queued = self._pending.read()
        frames = self._resampler.resample(queued) if queued is not None else []
        if last:
            frames += self._resampler.resample(None)
        interleaved = np.concatenate([np.zeros(0, np.float32), *(frame.to_ndarray().ravel() for frame in frames)])
        if not np.abs(interleaved).max(initial=0) <= MAX_SAMPLE:
            interleaved = np.nan_to_num(interleaved, posinf=0, neginf=0).clip(-MAX_SAMPLE, MAX_SAMPLE)
        return interleaved.astype(np.float32, copy=False).reshape(-1, self._channels).T


def check_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise AudioError(f"{count} channels; the limit is {MAX_CHANNELS}")
