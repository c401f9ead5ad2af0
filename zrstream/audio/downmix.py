"""Mixing channels to one, without letting their speech cancel."""

import numpy as np

from zrstream.arrays import Floats, Samples
from zrstream.audio.channels import Block
from zrstream.timebase import SAMPLE_RATE

STEP_SAMPLES = SAMPLE_RATE // 10  # whole cycles of hum, at 50 Hz and at 60
STEPS = 10  # polarity is judged afresh each second, as spliced tapes change it
BACKGROUND_SHARE = 0.05  # the quietest steps, which hold only what is always there
MIN_CORRELATION = 0.3
MIN_EXCESS = 0.02  # of the background's power: hum wavers by less
MIN_POWER = 1e-4  # of the loudest second's: under it is a pause, which says nothing of the speech's polarity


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
    """Seconds × channels: the sign at which each channel adds to the loudest. A shared offset or hum has no say."""
    count = channels.shape[1] // STEP_SAMPLES
    signs = np.ones(len(channels), np.float32)
    if count < 2:
        return _signs(channels @ channels.T, signs)[None]
    steps = channels[:, : count * STEP_SAMPLES].reshape(len(channels), count, STEP_SAMPLES).swapaxes(0, 1)
    products = np.vecdot(steps[:, :, None], steps[:, None])
    quietest = np.einsum("sii->s", products).argsort()[: 1 + int(BACKGROUND_SHARE * count)]
    background = products[quietest].mean(axis=0)
    seconds = np.add.reduceat(products - background, np.arange(0, count, STEPS))
    powers = np.einsum("sii->s", seconds)
    telling = powers > max(MIN_POWER * powers.max(), MIN_EXCESS * STEPS * background.trace())
    signs = _signs(seconds.sum(axis=0), signs)
    return np.array([signs := _signs(s, signs) if tells else signs for s, tells in zip(seconds, telling, strict=True)])


def _signs(covariance: Floats, previous: Floats) -> Floats:
    amplitudes = np.sqrt(covariance.diagonal().clip(min=0))
    loudest = int(amplitudes.argmax())
    related = np.abs(covariance[loudest]) > MIN_CORRELATION * amplitudes * amplitudes[loudest]
    return np.where(related, np.sign(covariance[loudest]) * previous[loudest], previous)
