"""Local dynamic time warping: grow an alignment from a seed for as long as the frames stay alike."""

import numpy as np
from numpy.typing import NDArray

from zrstream.kernel import kernel
from zrstream.matching.dotplot import similarity
from zrstream.matching.posteriorgram import Posteriorgram

REACH = 40  # frames on each side of the seed
BAND = 8
BREAK_EVEN = 0.46  # a pair of frames this alike neither adds to an alignment nor takes from it
WARP_COST = 0.1
GIVE_UP = 0.7  # a path this far under the best is dropped
NEVER = -1e9


@kernel()
def scratch() -> NDArray[np.float32]:
    return np.empty((2, REACH + 3, REACH + 3), np.float32)


@kernel(inline="always")
def unbroken(rows: Posteriorgram, first: int, direction: int) -> int:
    """How many frames, up to `REACH`, follow one another in time from `first` on."""
    count = min(REACH, len(rows) - first if direction > 0 else first + 1)
    while count > 0 and rows[first + direction * (count - 1)]["time"] - rows[first]["time"] != direction * (count - 1):
        count -= 1
    return count


@kernel()
def extend(
    a: Posteriorgram, i: int, b: Posteriorgram, j: int, direction: int, space: NDArray[np.float32]
) -> tuple[float, int, int]:
    """The best gain from (i, j) on in one direction, and the frames of each side that it takes.

    With s = similarity - BREAK_EVEN, and slopes from 1/2 to 2:
    G[p, q] = max(G[p-1, q-1] + s[p, q],
                  G[p-1, q-2] + 3/4 (s[p, q-1] + s[p, q]) - WARP_COST,
                  G[p-2, q-1] + 3/4 (s[p-1, q] + s[p, q]) - WARP_COST)
    """
    s, gain = space[0], space[1]  # gain[p + 1, q + 1] is G[p, q]
    s[0], gain[:2] = NEVER, NEVER
    gain[1, 1] = 0
    best, best_p, best_q = 0.0, 0, 0
    columns = unbroken(b, j, direction)
    low = high = earlier_low = earlier_high = 0
    for p in range(1, unbroken(a, i, direction) + 1):
        s[p], gain[p + 1] = NEVER, NEVER
        first, last = max(1, min(low, earlier_low + 1), p - BAND), min(columns, max(high, earlier_high) + 2, p + BAND)
        earlier_low, earlier_high, low, high = low, high, REACH, 0
        for q in range(first, last + 1):
            here = s[p, q] = similarity(a, i + direction * (p - 1), b, j + direction * (q - 1)) - BREAK_EVEN
            warped = max(gain[p, q - 1] + 0.75 * s[p, q - 1], gain[p - 1, q] + 0.75 * s[p - 1, q])
            total = gain[p + 1, q + 1] = max(gain[p, q] + here, warped + 0.75 * here - WARP_COST)
            if total > best:
                best, best_p, best_q = total, p, q
            if total > best - GIVE_UP:
                low, high = min(low, q), q
        if not high:
            break
    return best, best_p, best_q


@kernel()
def align(plot: NDArray[np.float32]) -> tuple[float, NDArray[np.int64]]:
    """Fit every row of a dotplot to some run of its columns: the mean similarity, and each row's column.

    G[p, q] = plot[p, q] + max(G[p-1, q-1], G[p-1, q-2] - WARP_COST, G[p-2, q-1] + plot[p-1, q] - WARP_COST)
    """
    rows, columns = plot.shape
    gain, steps = np.full((rows, columns), NEVER), np.zeros((rows, columns), np.int8)
    gain[0] = plot[0]
    for p in range(1, rows):
        for q in range(1, columns):
            best, step = gain[p - 1, q - 1], 1
            if q > 1 and gain[p - 1, q - 2] - WARP_COST > best:
                best, step = gain[p - 1, q - 2] - WARP_COST, 2
            if p > 1 and gain[p - 2, q - 1] + plot[p - 1, q] - WARP_COST > best:
                best, step = gain[p - 2, q - 1] + plot[p - 1, q] - WARP_COST, 0
            gain[p, q], steps[p, q] = best + plot[p, q], step
    path = np.zeros(rows, np.int64)
    p, q = rows - 1, 0
    for column in range(columns):  # with `np.argmax`, numba would import SciPy for every search
        q = column if gain[p, column] > gain[p, q] else q
    total = gain[p, q]
    while p >= 0 and total > NEVER / 2:
        path[p] = q
        if p and steps[p, q] == 0:
            path[p - 1] = q
            p, q = p - 2, q - 1
        else:
            p, q = p - 1, q - steps[p, q]
    return max(total / rows, -1.0), path
