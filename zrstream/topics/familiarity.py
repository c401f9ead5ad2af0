"""A stretch is more like some voices than others, whatever they speak of. That is taken out of its ties."""

import numpy as np
from scipy.spatial.distance import cdist

from zrstream.arrays import Floats, Mask

# A voice is known by the anchors nearest to it. They fade at REACH times the distance to the one of that RANK.
NEIGHBOURS, RANK, REACH = 96, 8, 1.3
FADED = 40.0  # nats; smaller weights would only slow the products
OVERSTATEMENT, MAX_SLOPE = 1.2, 2.0  # errors in the voices make the measured slope too small
MAX_SHIFT = 0.15  # of the usual likeness, so that a subject that only one person talks about survives
EVENING = 0.6  # how far the spread of ties is made the same for all voices


class Familiarity:
    """Fitted on the likeness among anchors, and their voices."""

    def __init__(self, alike: Floats, voices: Floats) -> None:
        counted = ~np.eye(len(alike), dtype=bool)
        self._voices, self._usual = voices, _row_means(alike, counted)
        self._near = self._neighbours(voices, counted)
        self._excess = self._centred(alike, counted)
        expected = self._by_voice(self._excess, self._excess, self._near, counted)
        slope = float((expected * self._excess).sum() / ((expected**2).sum() + 1e-9))
        self._slope = min(max(OVERSTATEMENT * slope, 0.0), MAX_SLOPE)
        self._squares = (self._excess - self._shift(expected)) ** 2

    def removed(self, alike: Floats, voices: Floats, counted: Mask) -> Floats:
        """The likeness of any stretches to the anchors, around 1. It is 0 where not `counted`: to themselves."""
        excess, near = self._centred(alike, counted), self._neighbours(voices, counted)
        excess -= self._shift(self._by_voice(excess, self._excess, near, counted))
        spread = self._by_voice(excess**2, self._squares, near, counted) / (self._squares.mean() + 1e-9)
        return np.multiply(1 + excess / np.sqrt(1 - EVENING + EVENING * spread), counted)

    def _centred(self, alike: Floats, counted: Mask) -> Floats:
        return (alike - _row_means(alike, counted)[:, None] - self._usual + self._usual.mean()) * counted

    def _shift(self, expected: Floats) -> Floats:
        return (self._slope * expected).clip(-MAX_SHIFT, MAX_SHIFT)

    def _neighbours(self, voices: Floats, counted: Mask) -> Floats:
        """How much each anchor stands for each of the voices."""
        distances = np.where(counted, cdist(voices, self._voices), 1e3)
        nearest = np.sort(distances, axis=1)[:, :NEIGHBOURS]
        reach = REACH * nearest[:, : min(RANK + 1, len(self._voices) - 1)].max(axis=1, keepdims=True, initial=1e-6)
        weights = np.exp(-np.square(np.square(distances / reach)).clip(max=FADED), dtype=np.float32)
        return weights * (counted & (distances <= nearest[:, -1:]))

    def _by_voice(self, values: Floats, among_anchors: Floats, near: Floats, counted: Mask) -> Floats:
        """For each pair, the mean of the values between each side and the other's voice, the pair's own left out."""
        own = self._near.T[counted.argmin(axis=1)] * ~counted.all(axis=1, keepdims=True)
        outward = values @ self._near.T / (self._near.sum(axis=1) - own + 1e-6)
        inward = near @ among_anchors / (near.sum(axis=1)[:, None] - near + 1e-6)
        return (outward + inward) / 2 * counted


def _row_means(values: Floats, counted: Mask) -> Floats:
    return (values * counted).sum(axis=1) / counted.sum(axis=1, dtype=np.float32).clip(1)
