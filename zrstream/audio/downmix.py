"""Mixing channels to one, without letting their speech cancel."""

import numpy as np

from zrstream.arrays import Floats, Mask, Samples
from zrstream.audio.channels import Block
from zrstream.timebase import SAMPLE_RATE

STEP_SAMPLES = SAMPLE_RATE // 10  # whole cycles of hum, at 50 Hz and at 60
STEPS = 10  # polarity is judged afresh each second, as spliced tapes change it
BACKGROUND_SHARE = 0.05  # the quietest steps, which hold only what is always there
MIN_CORRELATION = 0.3  # under this, neither polarity loses much, and the last one stays
ONE_WAVEFORM = 0.6  # two microphones some way apart correlate less, and cannot cancel each other
MIN_EXCESS = 0.02  # of the background's power: hum wavers by less
MIN_POWER = 1e-4  # of the loudest second's: under it is a pause, which says nothing of the speech's polarity
RUMBLE_SAMPLES = 32  # means of so many hold what is under about 200 Hz
_RUMBLE = np.full(RUMBLE_SAMPLES, RUMBLE_SAMPLES**-0.5, np.float32)


def downmix(block: Block) -> Samples:
    channels = block.samples
    if len(channels) < 2:
        return channels[0] if len(channels) else np.zeros(channels.shape[1], np.float32)
    weights = polarities(channels) / np.float32(len(channels))
    if (weights == weights[0]).all():
        return weights[0] @ channels
    seconds = np.split(channels, np.arange(1, len(weights)) * STEPS * STEP_SAMPLES, axis=1)
    return np.concatenate([weight @ second for weight, second in zip(weights, seconds, strict=True)])


def polarities(channels: Samples) -> Floats:
    """Seconds × channels: the sign at which each channel adds to the loudest."""
    count = channels.shape[1] // STEP_SAMPLES
    signs = np.ones(len(channels), np.float32)
    if count < 2:
        return _signs(channels @ channels.T, signs)[None]
    steps = channels[:, : count * STEP_SAMPLES].reshape(len(channels), count, STEP_SAMPLES).swapaxes(0, 1)
    products, starts = _products(steps), np.arange(0, count, STEPS)
    # Where two channels hold one waveform, only it may decide: a shared offset, hum or rumble would cancel it.
    above = products - _products(steps.reshape(count, len(channels), -1, RUMBLE_SAMPLES) @ _RUMBLE)
    background = above[np.einsum("sii->s", above).argsort()[: 1 + int(BACKGROUND_SHARE * count)]].mean(axis=0)
    seconds = np.add.reduceat(above - background, starts)
    powers = np.einsum("sii->s", seconds)
    seconds[powers <= max(MIN_POWER * powers.max(), MIN_EXCESS * STEPS * background.trace())] = 0
    overall = np.abs(seconds).sum(axis=0)
    if np.count_nonzero(_related(overall, ONE_WAVEFORM)) > 1:
        signs = _signs(seconds.sum(axis=0), signs)
    else:
        seconds = np.add.reduceat(products, starts)
    return np.array([signs := _signs(second, signs) for second in seconds])


def _products(steps: Samples) -> Floats:
    """Steps × channels × channels."""
    return np.vecdot(steps[:, :, None], steps[:, None])


def _signs(covariance: Floats, previous: Floats) -> Floats:
    loudest = int(covariance.diagonal().argmax())
    return np.where(_related(covariance, MIN_CORRELATION), np.sign(covariance[loudest]) * previous[loudest], previous)


def _related(covariance: Floats, correlation: float) -> Mask:
    """The channels that correlate so well with the loudest, in either polarity."""
    amplitudes = np.sqrt(covariance.diagonal().clip(min=0))
    return np.abs(covariance[amplitudes.argmax()]) > correlation * amplitudes * amplitudes.max()
