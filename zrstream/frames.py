"""The stored form of speech: unit vectors of 64 dimensions as int8, 50 a second."""

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.int8]  # frames × DIMENSIONS

DIMENSIONS = 64
SCALE = 256.0
KEPT = 8
# A stored frame, its time, and its likeliest units; `root` is 255 × the square root of each one's posterior.
ROW = np.dtype([("frame", "i1", DIMENSIONS), ("unit", "u1", KEPT), ("root", "u1", KEPT), ("time", "<i4")])


def unit_length(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))


def quantise(vectors: NDArray[np.float32]) -> Frames:
    return np.rint(unit_length(vectors) * SCALE).clip(-127, 127).astype(np.int8)


def as_floats(frames: Frames) -> NDArray[np.float32]:
    return np.multiply(frames, np.float32(1 / SCALE), dtype=np.float32)


def blanked(rows: NDArray[np.void], runs: list[tuple[int, int]]) -> NDArray[np.void]:
    """With zeros, which match nothing, in some runs of rows. Their times stay, so that no span shifts."""
    rows = rows.copy()
    for start, end in runs:
        for field in ("frame", "unit", "root"):
            rows[field][start:end] = 0
    rows.flags.writeable = False
    return rows
