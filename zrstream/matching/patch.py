"""Patches: a third of a second of frames as one short vector, for the first pass of the search."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats
from zrstream.frames import DIMENSIONS, unit_length
from zrstream.matching.posteriorgram import Posteriorgram

SLICES, SLICE_FRAMES = 4, 4
PATCH_FRAMES = SLICES * SLICE_FRAMES
STEP_FRAMES = 3
PATCH_DIMENSIONS = 96


def patch_centres(times: NDArray[np.int32], step: int = STEP_FRAMES) -> NDArray[np.int64]:
    """Every `step`-th frame whose patch, give or take a frame at each end, lies in unbroken speech."""
    half = PATCH_FRAMES // 2
    centres = np.arange(half, len(times) - half + 1, step)
    return centres[times[centres + half - 2] - times[centres - half + 1] == PATCH_FRAMES - 3]


def patches(rows: Posteriorgram, centres: NDArray[np.int64], basis: Floats) -> Floats:
    """Centres × `PATCH_DIMENSIONS`, each of length 1."""
    return unit_length(_slices(rows, centres) @ basis)


def learn_basis(passages: Iterable[Posteriorgram]) -> Floats:
    """The principal axes of the patches, half whitened."""
    scatter = np.zeros((SLICES * DIMENSIONS, SLICES * DIMENSIONS))
    for rows in passages:
        sample = _slices(rows, patch_centres(rows["time"]))
        scatter += sample.T @ sample
    variances, axes = np.linalg.eigh(scatter / max(np.trace(scatter), 1) + 2e-4 * np.eye(len(scatter)))
    return (axes * variances**-0.25)[:, -PATCH_DIMENSIONS:].astype(np.float32)


def _slices(rows: Posteriorgram, centres: NDArray[np.int64]) -> Floats:
    frames = rows["frame"].astype(np.int16)
    count = max(0, len(frames) - SLICE_FRAMES + 1)
    sums = sum((frames[i : i + count] for i in range(1, SLICE_FRAMES)), frames[:count])
    starts = centres[:, None] + SLICE_FRAMES * np.arange(-SLICES // 2, SLICES // 2)
    return sums[starts].reshape(len(centres), SLICES * DIMENSIONS).astype(np.float32)
