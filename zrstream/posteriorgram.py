"""Units learned without labels, and each frame's posterior over them."""

import numba
import numpy as np
from numpy.typing import NDArray

from zrstream.frames import KEPT, ROW, Frames, as_floats, unit_length
from zrstream.groups import sum_by_group

Units = NDArray[np.float32]  # units × dimensions, each of length 1
Posteriorgram = NDArray[np.void]  # one ROW per frame of speech

UNITS = 256
SHARPNESS = 8.0
TRAINING_FRAMES = 60_000


def learn_units(frames: Frames, seed: int = 0, iterations: int = 10) -> Units:
    """Spherical k-means on a sample of the frames."""
    rng = np.random.default_rng(seed)
    sample = as_floats(frames[rng.permutation(len(frames))[:TRAINING_FRAMES]])
    units = rng.normal(size=(UNITS, sample.shape[1])).astype(np.float32)
    units[: len(sample)] = sample[:UNITS]
    units = unit_length(units)
    for _ in range(iterations):
        nearest = np.concatenate([(part @ units.T).argmax(axis=1) for part in np.array_split(sample, 16)])
        units = unit_length(units + sum_by_group(nearest, sample, UNITS))
    return units


def posteriorgram(frames: Frames, times: NDArray[np.int32], units: Units) -> Posteriorgram:
    """Softmax over each frame's `KEPT` nearest units. With roots, a dot product is the Bhattacharyya overlap."""
    rows = np.zeros(len(frames), ROW)
    rows["frame"], rows["time"] = frames, times
    _keep_likeliest(as_floats(frames) @ units.T, rows["unit"], rows["root"])
    rows.flags.writeable = False  # as stored ones are, so that each kernel is compiled once
    return rows


@numba.njit(cache=True, nogil=True)
def _keep_likeliest(cosines: NDArray[np.float32], units: NDArray[np.uint8], roots: NDArray[np.uint8]) -> None:
    best = np.empty(KEPT, np.float32)
    for t in range(len(cosines)):
        best[:] = -2
        for unit in range(cosines.shape[1]):
            k = KEPT
            while k and cosines[t, unit] > best[k - 1]:
                k -= 1
                if k + 1 < KEPT:
                    best[k + 1], units[t, k + 1] = best[k], units[t, k]
            if k < KEPT:
                best[k], units[t, k] = cosines[t, unit], unit
        total = 0.0
        for k in range(KEPT):
            best[k] = np.exp(SHARPNESS * best[k])
            total += best[k]
        for k in range(KEPT):
            roots[t, k] = int(255 * np.sqrt(best[k] / total) + 0.5)
