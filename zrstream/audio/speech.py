"""Speech detection, and the packing of speech into windows for an acoustic model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from zrstream.arrays import Floats, Mask
from zrstream.audio import leveller
from zrstream.audio.silero import CHUNK_SAMPLES
from zrstream.kernel import kernel
from zrstream.timebase import FRAME_RATE, FRAME_SAMPLES

WINDOW_FRAMES = 10 * FRAME_RATE
MARGIN_FRAMES = 4  # heard by the model on each side of speech, and not kept
MIN_PAUSE_FRAMES = 7
MIN_RUN_FRAMES = 13
GATE_DB = 28.0  # under the loudest frame nearby: breath and room noise match each other all too well
LEVEL = 0.1
SILENCE = 1e-10
MAX_STEP = 2.0  # blocks are levelled apart, and no window spans two whose gains differ by more


@dataclass(frozen=True)
class Window:
    """Up to `WINDOW_FRAMES` of sound with the long pauses cut out."""

    samples: Floats  # frames × FRAME_SAMPLES
    times: NDArray[np.int32]  # frames; each one's number on the recording's timeline
    speech: Mask  # frames; false in the margins

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, part: slice | Mask) -> Window:
        return Window(self.samples[part], self.times[part], self.speech[part])

    def __add__(self, other: Window) -> Window:
        return Window(
            np.concatenate([self.samples, other.samples]),
            np.concatenate([self.times, other.times]),
            np.concatenate([self.speech, other.speech]),
        )


class Windows:
    """Takes consecutive blocks of samples, and gives their speech, cut at pauses where it can be."""

    def __init__(self, judge: Callable[[Floats], Mask], gains: Callable[[Floats], Floats] | None = None) -> None:
        self._judge, self._gains = judge, gains
        self._held = Window(np.zeros((0, FRAME_SAMPLES), np.float32), np.zeros(0, np.int32), np.zeros(0, bool))
        self._first, self._gain = 0, 1.0

    def add(self, block: Floats) -> Iterator[Window]:
        if not len(frames := as_frames(block)):
            return
        gains = self._gains(frames) if self._gains else np.ones(len(frames), np.float32)
        raised = np.flatnonzero(gains != 1)
        frames[raised] *= gains[raised, None]
        speech = self._judge(frames)
        if speech.any():
            first_gain, last_gain = gains[speech][[0, -1]]
            if not 1 / MAX_STEP < first_gain / self._gain < MAX_STEP:
                yield from self.finish()
            self._gain = last_gain
        heard = ndimage.maximum_filter1d(speech, 2 * MARGIN_FRAMES + 1)
        self._held += Window(frames, np.arange(self._first, self._first + len(frames), dtype=np.int32), speech)[heard]
        self._first += len(frames)
        while len(held := self._held) > WINDOW_FRAMES:
            cut = _best_cut(held)
            self._held = held[cut:]
            yield held[:cut]

    def finish(self) -> Iterator[Window]:
        held, self._held = self._held, self._held[:0]
        if held.speech.any():
            yield held


def as_frames(samples: Floats) -> Floats:
    """A copy as frames × FRAME_SAMPLES, less any offset."""
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    return frames - frames.mean() if len(frames) else frames


def in_silence(window: Window) -> Window:
    """A short window with silence around it. The encoder was trained on such, and mishears a bare word."""
    room = WINDOW_FRAMES // 2 - len(window)
    if room <= 0:
        return window
    pads = (room // 8, room - room // 8)
    return Window(np.pad(window.samples, (pads, (0, 0))), np.pad(window.times, pads), np.pad(window.speech, pads))


def speech_mask(detector: Callable[[Floats], Floats], frames: Floats) -> Mask:
    """Which frames (frames × FRAME_SAMPLES) the detector and the energy gate both take for speech."""
    power = _power(frames)
    if len(frames) < MIN_RUN_FRAMES or power.max() < SILENCE:
        return np.zeros(len(frames), bool)
    # The detector misses quiet recordings, so it hears each stretch at about one level.
    envelope = ndimage.uniform_filter1d(ndimage.maximum_filter1d(power, 8 * FRAME_RATE), 4 * FRAME_RATE)
    gain = LEVEL / np.sqrt(np.maximum(envelope, max(SILENCE, 1e-4 * envelope.max())))
    probability = _probability(detector, frames * gain[:, None])
    voiced = ndimage.binary_propagation(probability > 0.5, mask=probability > 0.3)
    voiced = ndimage.maximum_filter1d(voiced, 5, origin=-2)  # the detector is late at onsets
    mask = _bridged(voiced & _gate(power))
    return ndimage.maximum_filter1d(ndimage.minimum_filter1d(mask, MIN_RUN_FRAMES), MIN_RUN_FRAMES)


def sound_mask(frames: Floats) -> Mask:
    """The energy gate alone, for a word that is too short for the detector to judge."""
    return _bridged(_gate(_power(frames)))


def speech_gains(detector: Callable[[Floats], Floats], frames: Floats) -> Floats:
    """The factor for each frame that brings quiet speakers up to the loudest."""

    def detect(lull: slice, peak: float) -> Floats:
        return _probability(detector, frames[lull] * np.float32(LEVEL / np.sqrt(peak)))

    power = _power(frames)
    return leveller.gains(power, detect) if power.max() > SILENCE else np.ones(len(frames), np.float32)


def _probability(detector: Callable[[Floats], Floats], frames: Floats) -> Floats:
    return detector(frames.ravel())[(np.arange(len(frames)) * FRAME_SAMPLES + FRAME_SAMPLES // 2) // CHUNK_SAMPLES]


def _gate(power: Floats) -> Mask:
    return power > np.maximum(ndimage.maximum_filter1d(power, 2 * FRAME_RATE) * 10 ** (-GATE_DB / 10), SILENCE / 1e3)


def _bridged(mask: Mask) -> Mask:
    return ndimage.minimum_filter1d(ndimage.maximum_filter1d(mask, MIN_PAUSE_FRAMES), MIN_PAUSE_FRAMES)


@kernel(fastmath={"reassoc"})
def _power(frames: Floats) -> Floats:
    """Power after pre-emphasis, so that rumble does not count and consonants do."""
    powers = np.empty(len(frames), np.float32)
    for n, frame in enumerate(frames):
        total = np.float32(0)
        for t in range(FRAME_SAMPLES - 1):
            total += (frame[t + 1] - np.float32(0.7) * frame[t]) ** 2
        powers[n] = total / FRAME_SAMPLES
    return powers


def _best_cut(held: Window) -> int:
    """The last pause in the second half of a window, or else its quietest moment."""
    low = WINDOW_FRAMES // 2
    pauses = np.flatnonzero(~held.speech[low:WINDOW_FRAMES])
    if len(pauses):
        return low + int(pauses[-1]) + 1 - min(MARGIN_FRAMES, len(pauses))
    return low + int(ndimage.uniform_filter1d(_power(held.samples[low:WINDOW_FRAMES]), 3).argmin())
