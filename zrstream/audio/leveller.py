"""Raising a quiet speaker to the level of a loud one, as when the interviewer holds the recorder.

The detector, the energy gate and the encoder all judge a sound by what is around it. Sound with no such speaker is
left exactly as it is.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from scipy import ndimage

from zrstream.arrays import Floats
from zrstream.timebase import FRAME_RATE

SYLLABLE_FRAMES = 5
LOUD_FRAMES = FRAME_RATE // 2  # the loud level is one that is held this long in all, which a click is not
QUIET = 10 ** (-14 / 10)  # one speaker's phrases peak within 14 dB of that level
OTHER_SPEAKER = 10 ** (-19 / 10)  # but they may trail off, so nothing is raised unless some speech is this far under
SPEAKER_FRAMES = FRAME_RATE * 4 // 5  # for this long in all
FAINT = 10 ** (-42 / 10)  # what is under this is crosstalk, print-through or another room
MIN_FRAMES = FRAME_RATE * 6 // 10  # a shorter lull is a soft syllable
OVER_NOISE = 10 ** (8 / 10)
NOISE_QUANTILE = 0.05
SURE, MIN_SURE_FRAMES = 0.8, FRAME_RATE * 3 // 10  # breath and echo may pass for speech, but not surely or for long


def gains(power: Floats, detect: Callable[[slice, float], Floats]) -> Floats:
    """A factor for each frame. `detect` gives the probability of speech in some frames, given their peak power."""
    result = np.ones(len(power), np.float32)
    envelope, loud = _levels(power)
    least = max(FAINT * loud, OVER_NOISE * float(np.quantile(envelope, NOISE_QUANTILE)))
    peaks = [(lull, float(np.sort(envelope[lull])[-SYLLABLE_FRAMES])) for lull in lulls(power)]

    @cache
    def sure_frames(number: int) -> int:
        lull, peak = peaks[number]
        if len(audible := lull.start + np.flatnonzero(envelope[lull] > least)) < MIN_SURE_FRAMES:
            return 0
        heard = slice(max(lull.start, audible[0] - SYLLABLE_FRAMES), min(lull.stop, audible[-1] + SYLLABLE_FRAMES))
        sure = int(np.count_nonzero(detect(heard, peak) > SURE))
        return sure if sure >= MIN_SURE_FRAMES else 0

    if sum(sure_frames(n) for n, (_, peak) in enumerate(peaks) if peak < OTHER_SPEAKER * loud) >= SPEAKER_FRAMES:
        for number, (lull, peak) in enumerate(peaks):
            if sure_frames(number):
                result[lull] = np.sqrt(loud / peak)
    return result


def lulls(power: Floats) -> Iterator[slice]:
    """Long runs of frames well under the loud level, without the fading of the sound before or the rise of the next."""
    envelope, loud = _levels(power)
    for (run,) in ndimage.find_objects(ndimage.label(envelope < QUIET * loud)[0]):
        if run.stop - run.start > MIN_FRAMES:
            slopes = np.diff(envelope[run])
            start = run.start + (int((slopes > 0).argmax()) if run.start else 0)
            stop = run.stop - (int((slopes[::-1] < 0).argmax()) if run.stop < len(envelope) else 0)
            if stop - start >= MIN_FRAMES:
                yield slice(start, stop)


def _levels(power: Floats) -> tuple[Floats, float]:
    """The power around each frame, and the loud level."""
    envelope = ndimage.uniform_filter1d(power, SYLLABLE_FRAMES)
    return envelope, float(np.sort(envelope)[-LOUD_FRAMES:][0])
