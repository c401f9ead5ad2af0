"""Whether channels carry the same sound: whether their bands rise and fall together, two seconds at a time.

The waveforms would not tell, as those of two microphones in one room have little in common.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, permutations

import numpy as np
import scipy.fft
from scipy import ndimage

from zrstream.arrays import Floats, Ints, Mask, Samples
from zrstream.audio.leveller import lulls
from zrstream.audio.speech import SILENCE
from zrstream.frames import unit_length
from zrstream.timebase import FRAME_RATE, FRAME_SAMPLES, SAMPLE_RATE

STRETCH_FRAMES = 2 * FRAME_RATE
ALIKE = 0.45  # unrelated speech gives 0 ± 0.15, and a near and a far microphone about 0.7
UNLIKE, OWN_RUN = 0.25, 3  # two far microphones in a hall seldom stay under this for so many stretches
FAINTLY_ALIKE, LISTENING = 0.15, 0.02  # enough in a channel that is at this share of its highest power
MAX_LAG_FRAMES = FRAME_RATE // 2  # a radio link, a codec or a second playback head delays a channel by less
SMOOTH_FRAMES, CHANGE_FRAMES = 3, 4  # about the length of a speech sound
DEPTH = 10**-2.5  # of a band's peak in the stretch: what is fainter would be lost in another channel's noise
MIN_SWING = 4.0  # speech varies in power by far more; hiss, hum, tone and timecode by less
NOISE_QUANTILE = 0.1
LOUDER = 4.0  # in power, for one channel to be plainly the nearer to a voice
LEAK_FRAMES = FRAME_RATE // 2  # a repeat is told from a channel's own speech to within this
LEAK_ALIKE = 0.8  # so short a time needs more proof
CROSSTALK = 10**-2.0  # of its source's power, at most; a phrase that trails off is louder
_WINDOW = (np.hanning(FRAME_SAMPLES) / np.sqrt(FRAME_SAMPLES)).astype(np.float32)
_EDGES = np.rint(np.geomspace(200, 4000, 9) * FRAME_SAMPLES / SAMPLE_RATE).astype(int)


class Likeness:
    """Of channels × samples."""

    def __init__(self, channels: Sequence[Samples] | Samples) -> None:
        self.frames = len(channels[0]) // FRAME_SAMPLES
        self.stretches = -(-self.frames // STRETCH_FRAMES)
        bands, powers = zip(
            *(_band_powers(channel[: self.frames * FRAME_SAMPLES]) for channel in channels), strict=True
        )
        self._bands = ndimage.uniform_filter1d(np.array(bands), SMOOTH_FRAMES, axis=-1).clip(min=0) + SILENCE
        self._envelopes = self._bands.sum(axis=1)
        self.powers: Floats = self.by_stretch(np.array(powers)).mean(axis=-1)  # channels × stretches
        self.noise: Floats = np.quantile(powers, NOISE_QUANTILE, axis=1)  # channels
        envelopes = self.by_stretch(self._envelopes)
        self.lively: Mask = envelopes.max(axis=-1) > MIN_SWING * envelopes.min(axis=-1)  # channels × stretches

    def by_stretch(self, values: Floats) -> Floats:
        """With its last axis, of frames, split into stretches × `STRETCH_FRAMES`."""
        pads = [(0, 0)] * (values.ndim - 1) + [(0, self.stretches * STRETCH_FRAMES - self.frames)]
        return np.pad(values, pads, "edge").reshape(*values.shape[:-1], self.stretches, STRETCH_FRAMES)

    @cached_property
    def pairs(self) -> tuple[Floats, Ints]:
        """Correlations (channels × channels × stretches), and the frames by which the second channel is late."""
        count = len(self._bands)
        alike, lags = np.zeros((count, count, self.stretches), np.float32), np.zeros((count, count), int)
        changes = {n: _changes(bands, STRETCH_FRAMES) for n, bands in enumerate(self._bands) if self.lively[n].any()}
        for a, b in combinations(changes, 2):
            lags[a, b] = lag = _lag(changes[a].sum(axis=0), changes[b].sum(axis=0))
            first, second = (self.by_stretch(x).swapaxes(0, 1) for x in (changes[a], np.roll(changes[b], -lag, axis=1)))
            alike[a, b] = np.vecdot(*(unit_length(x.reshape(self.stretches, -1)) for x in (first, second)))
        return alike + alike.swapaxes(0, 1) + np.eye(count, dtype=np.float32)[..., None], lags - lags.T

    def heard_in(self, channel: int) -> Mask:
        """Channels × stretches: where each holds this one's sound, if only faintly while its own speaker listens."""
        listening = self.powers < LISTENING * self.powers.max(axis=1, keepdims=True)
        return self.pairs[0][channel] > np.where(listening, FAINTLY_ALIKE, ALIKE)

    def own(self, channel: int, spoken: Mask) -> Ints:
        """How many of a channel's stretches of speech each channel lacks. One here and there may be chance."""
        lacking, alike = ~self.heard_in(channel)[:, spoken], self.pairs[0][channel][:, spoken]
        if not spoken.any():
            return lacking.sum(axis=1)
        throughout = (lacking.mean(axis=1) > 1 / 2) & (alike.mean(axis=1) < UNLIKE)
        runs = ndimage.binary_opening(lacking & (alike < UNLIKE), np.ones((1, OWN_RUN)))
        return np.where(throughout[:, None], lacking, runs).sum(axis=1)

    def leaks(self, into: int, source: int) -> Mask:
        """The frames in which one channel holds nothing but another's sound. Of two equals, the first keeps it."""
        lag = self.pairs[1][into, source]
        own, other = self._finer_changes[into], np.roll(self._finer_changes[source], -lag, axis=1)
        products = np.array([(own * other).sum(axis=0), (own * own).sum(axis=0), (other * other).sum(axis=0)])
        levels = np.array([self._envelopes[into], np.roll(self._envelopes[source], -lag)])
        measures = np.concatenate([products, levels])

        def repeats(totals: Floats, correlation: float, margin: float) -> Mask:
            cross, first, second, level, source_level = totals
            return (cross > correlation * np.sqrt(np.abs(first * second))) & (level < margin * source_level)

        nearby = ndimage.uniform_filter1d(measures, LEAK_FRAMES, axis=1)
        leaking = ndimage.binary_opening(
            repeats(nearby, LEAK_ALIKE, LOUDER if source < into else 1 / LOUDER), np.ones(LEAK_FRAMES)
        )
        for lull in lulls(levels[0]):  # where crosstalk would be taken for a quiet speaker
            leaking[lull] |= repeats(measures[:, lull].sum(axis=1), ALIKE, CROSSTALK)
        return leaking

    @cached_property
    def _finer_changes(self) -> list[Floats]:
        return [_changes(bands, LEAK_FRAMES // 2) for bands in self._bands]


def without_leaks(sounds: list[Samples]) -> list[Samples]:
    """Sounds that are heard apart, each silent where it only repeats another: crosstalk, or a shared announcement."""
    if len(sounds) < 2 or len(sounds[0]) < FRAME_SAMPLES:
        return sounds
    likeness = Likeness(sounds)
    muted = np.zeros((len(sounds), likeness.frames + 1), bool)
    for into, source in permutations(range(len(sounds)), 2):
        muted[into, :-1] |= likeness.leaks(into, source) & ~muted[source, :-1]
    return [sound * np.repeat(~mute, FRAME_SAMPLES)[: len(sound)] for sound, mute in zip(sounds, muted, strict=True)]


def _changes(bands: Floats, reach: int) -> Floats:
    """Of the level in each band (bands × frames), down to `DEPTH` under its peak in so many frames around."""
    levels = np.log(bands + DEPTH * ndimage.maximum_filter1d(bands, reach, axis=1))
    changes = np.zeros_like(levels)
    changes[:, CHANGE_FRAMES:] = levels[:, CHANGE_FRAMES:] - levels[:, :-CHANGE_FRAMES]
    return changes


def _band_powers(samples: Samples) -> tuple[Floats, Floats]:
    """Bands × frames, and each frame's whole power less any offset."""
    frames = samples.reshape(-1, FRAME_SAMPLES)
    spectra = scipy.fft.rfft(frames * _WINDOW, overwrite_x=True)[:, : _EDGES[-1]]
    bands = np.add.reduceat(spectra.real**2 + spectra.imag**2, _EDGES[:-1], axis=1)
    powers = np.vecdot(frames, frames) / FRAME_SAMPLES - frames.mean(axis=1) ** 2
    return bands.T, powers.clip(min=0)


def _lag(first: Floats, second: Floats) -> int:
    return int(np.correlate(np.pad(second, MAX_LAG_FRAMES), first).argmax()) - MAX_LAG_FRAMES
