"""Units learned without labels, and each frame's posterior over them."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints, Times
from zrstream.frames import DIMENSIONS, KEPT, ROW, Frames, as_floats
from zrstream.highest import highest
from zrstream.kmeans import spherical_means
from zrstream.spread import ALONE, Spread

Posteriorgram = NDArray[np.void]  # one ROW per frame of speech

UNITS = 256  # the most that a ROW can name
SHARPNESS, MAX_LOGIT = 8.0, 16.0
# A frame's mean cosine to its nearest unit is about 0.65 in the language that the units were learned from, and 0.53 in
# another. There, the posteriors of alike frames overlap a tenth less. So roots grow by a share of the shortfall.
AMPLE_FIT, MAX_SHORTFALL, MADE_UP = 0.615, 0.1, 0.6
TRAINING_FRAMES = 60_000


class Units(Protocol):
    @classmethod
    def learn(cls, frames: Frames, times: Times, spread: Spread = ALONE) -> Self: ...

    def logits(self, frames: Frames, times: Times) -> Floats:
        """Frames × units: the log of each posterior, give or take a constant for each frame; within ±`MAX_LOGIT`."""

    def gain(self, best: Floats) -> float:
        """A factor for the roots of some speech that the units suit badly, given each frame's `best` logit."""

    def packed(self) -> NDArray[np.uint8]: ...

    @classmethod
    def unpack(cls, raw: NDArray[np.uint8]) -> Self: ...


@dataclass(frozen=True)
class Centroids:
    """Units for frames that an encoder has already heard in context: each is one direction."""

    directions: Floats  # UNITS × DIMENSIONS, each of length 1

    @classmethod
    def learn(cls, frames: Frames, times: Times, spread: Spread = ALONE, seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        sample = as_floats(frames[rng.permutation(len(frames))[:TRAINING_FRAMES]])
        return cls(spherical_means(sample, UNITS, rng, spread=spread))

    def logits(self, frames: Frames, times: Times) -> Floats:
        return ((self.directions * np.float32(SHARPNESS)) @ as_floats(frames).T).T

    def gain(self, best: Floats) -> float:
        fits = best[best > 0] / SHARPNESS  # withdrawn frames have none
        return 1 + MADE_UP * float(np.clip(AMPLE_FIT - fits.mean(), 0, MAX_SHORTFALL)) if len(fits) else 1.0

    def packed(self) -> NDArray[np.uint8]:
        return self.directions.astype("<f4").view("u1").ravel()

    @classmethod
    def unpack(cls, raw: NDArray[np.uint8]) -> Self:
        return cls(raw.view("<f4").reshape(UNITS, DIMENSIONS))


def posteriorgram(frames: Frames, times: Times, units: Units | None) -> Posteriorgram:
    """Softmax over each frame's `KEPT` likeliest units. With roots, a dot product is the Bhattacharyya overlap.

    Without units, the rows hold only the frames and their times.
    """
    rows = np.zeros(len(frames), ROW)
    rows["frame"], rows["time"] = frames, times
    if units is not None:
        rows["unit"], rows["root"] = _likeliest(units, frames, times)
    rows.flags.writeable = False  # as stored ones are, so that each kernel is compiled once
    return rows


def _likeliest(units: Units, frames: Frames, times: Times) -> tuple[Ints, Floats]:
    """Frames × `KEPT`: the units, and the roots of their posteriors from 0 to 255."""
    table = units.logits(frames, times).T
    kept, logits = highest([table], table.shape, KEPT, MAX_LOGIT)
    weights = np.exp(logits)
    roots = np.sqrt(weights / weights.sum(axis=1, keepdims=True)) * np.float32(255 * units.gain(logits[:, 0]))
    return kept, np.rint(roots).clip(max=255)
