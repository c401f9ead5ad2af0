"""The posteriorgram dotplot, and the filter that finds a diagonal in it (Dredze et al. 2010, after Jansen)."""

import numpy as np
from numpy.typing import NDArray

from zrstream.frames import SCALE
from zrstream.kernel import kernel
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.matching.products import FRAME_WEIGHT, row_product

COSINE_SHARE = FRAME_WEIGHT / (FRAME_WEIGHT + 1)  # the rest of a similarity is the overlap of the two posteriors
UNIT = np.float32((1 - COSINE_SHARE) / SCALE**2)
THRESHOLD = 0.45
REACH = 8  # rows on each side of a candidate
DIAGONALS = 2  # on each side of it
FILTER_LENGTH, FILTER_COUNT = 5, 3  # a dot survives where 3 of the 5 along its diagonal are set
MIN_PEAK = 7.0


@kernel(inline="always")
def similarity(a: Posteriorgram, i: int, b: Posteriorgram, j: int) -> np.float32:
    """Of frame i of `a` and frame j of `b`. At most about 1."""
    return np.float32(row_product(a, i, b, j)) * UNIT


def dotplot(a: Posteriorgram, b: Posteriorgram) -> NDArray[np.float32]:
    """The similarity of every frame of `a` to every frame of `b`."""
    plot = np.empty((len(a), len(b)), np.float32)
    _fill(a, b, plot)
    return plot


@kernel()
def _fill(a: Posteriorgram, b: Posteriorgram, plot: NDArray[np.float32]) -> None:
    for i in range(len(a)):
        for j in range(len(b)):
            plot[i, j] = similarity(a, i, b, j)


@kernel()
def find_diagonal(a: Posteriorgram, i: int, b: Posteriorgram, j: int, sums: NDArray[np.int64]) -> tuple[int, float]:
    """The offset from (i, j) of the strongest diagonal nearby, and its peak. `sums` is scratch space."""
    sums[:] = 0
    for offset in range(-DIAGONALS, DIAGONALS + 1):
        column = j + offset
        recent = count = 0  # the last FILTER_LENGTH dots as bits, and how many are set
        for step in range(max(-REACH, -i, -column), min(REACH, len(a) - i, len(b) - column)):
            dot = int(similarity(a, i + step, b, column + step) > THRESHOLD)  # 1. threshold
            count += dot - (recent >> (FILTER_LENGTH - 1) & 1)
            recent = recent << 1 | dot
            sums[offset + DIAGONALS + 1] += count >= FILTER_COUNT  # 2. percentile filter; 4. sum
    best, peak = 0, -1.0
    for offset in range(-DIAGONALS, DIAGONALS + 1):
        k = offset + DIAGONALS + 1
        smeared = 0.5 * sums[k] + 0.25 * (sums[k - 1] + sums[k + 1])  # 3. smearing commutes with the sum
        if smeared > peak:  # 5. peak
            best, peak = offset, smeared
    return best, peak
