"""Units learned without labels, and each frame's posterior over them."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Times
from zrstream.frames import DIMENSIONS, KEPT, ROW, Frames, as_floats
from zrstream.kernel import kernel
from zrstream.kmeans import spherical_means

Posteriorgram = NDArray[np.void]  # one ROW per frame of speech

UNITS = 256  # the most that a ROW can name
SHARPNESS = 8.0
# A frame's mean cosine to its nearest unit is about 0.65 in the language that the units were learned from, and 0.53 in
# another. There, the posteriors of alike frames overlap a tenth less. So roots grow by a share of the shortfall.
AMPLE_FIT, MAX_SHORTFALL, MADE_UP = 0.615, 0.1, 0.6
TRAINING_FRAMES = 60_000


class Units(Protocol):
    @classmethod
    def learn(cls, frames: Frames, times: Times) -> Self: ...

    def logits(self, frames: Frames, times: Times) -> Floats:
        """Frames × units: the log of each posterior, give or take a constant for each frame."""

    def gain(self, logits: Floats) -> float:
        """The factor for the roots of some speech, which makes up for units that suit it badly."""

    def packed(self) -> NDArray[np.uint8]: ...

    @classmethod
    def unpack(cls, raw: NDArray[np.uint8]) -> Self: ...


@dataclass(frozen=True)
class Centroids:
    """Units for frames that an encoder has already heard in context: each is one direction."""

    directions: Floats  # UNITS × DIMENSIONS, each of length 1

    @classmethod
    def learn(cls, frames: Frames, times: Times, seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        return cls(spherical_means(as_floats(frames[rng.permutation(len(frames))[:TRAINING_FRAMES]]), UNITS, rng))

    def logits(self, frames: Frames, times: Times) -> Floats:
        return as_floats(frames) @ (self.directions * np.float32(SHARPNESS)).T

    def gain(self, logits: Floats) -> float:
        fits = (best := logits.max(axis=1))[best > 0] / SHARPNESS  # withdrawn frames have none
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
        _keep_likeliest(logits := units.logits(frames, times), units.gain(logits), rows["unit"], rows["root"])
    rows.flags.writeable = False  # as stored ones are, so that each kernel is compiled once
    return rows


@kernel()
def _keep_likeliest(logits: Floats, gain: float, units: NDArray[np.uint8], roots: NDArray[np.uint8]) -> None:
    best = np.empty(KEPT, np.float32)
    for t in range(len(logits)):
        best[:], floor = -np.inf, np.float32(np.inf if t else -np.inf)
        for k in range(KEPT if t else 0):  # the last frame's units set a bar that few others reach
            floor = min(floor, logits[t, units[t - 1, k]])
        for unit in range(logits.shape[1]):
            if logits[t, unit] < floor:
                continue
            k = KEPT
            while k and logits[t, unit] > best[k - 1]:
                k -= 1
                if k + 1 < KEPT:
                    best[k + 1], units[t, k + 1] = best[k], units[t, k]
            if k < KEPT:
                best[k], units[t, k] = logits[t, unit], unit
        total = 0.0
        for k in range(KEPT):
            best[k] = np.exp(best[k])
            total += best[k]
        for k in range(KEPT):
            roots[t, k] = min(int(255 * gain * np.sqrt(best[k] / total) + 0.5), 255)
