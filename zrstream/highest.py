"""The few highest scores in each column of a table, for `LANES` columns at once; and so the nearest centres."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints
from zrstream.kernel import kernel
from zrstream.lanes import LANES, aligned, higher, load, load_at, lower, nearest, store
from zrstream.spread import ALONE, Spread, blocks

KEY_BITS = 30  # a key holds a rounded score, and under it the row
BLOCK_CENTRES, BLOCK_POINTS = 256, 512  # of one product, which then stays in the cache


def nearest_centres(points: Floats, centres: Floats, count: int = 1, spread: Spread = ALONE) -> Ints:
    """Points × `count`, by cosine, the nearest first. All have length 1."""

    def of(part: Floats) -> Ints:
        cosines = (centres[first : first + BLOCK_CENTRES] @ part.T for first in range(0, len(centres), BLOCK_CENTRES))
        return highest(cosines, (len(centres), len(part)), count, 1.0)[0]

    return np.concatenate(spread(of, blocks(points, BLOCK_POINTS)))


def highest(parts: Iterable[Floats], shape: tuple[int, ...], count: int, limit: float) -> tuple[Ints, Floats]:
    """Columns × `count`, the highest first: the rows, and their scores to one part in 2²⁹ / rows of `limit`.

    The table of that `shape` comes in `parts`, from the top down. No score is past ±`limit`.
    """
    (rows, columns), first = shape, 0
    bits, keys = (rows - 1).bit_length(), aligned((-(-columns // LANES), count, LANES), np.int32)
    keys[:], scale = np.iinfo(np.int32).min, np.float32((1 << KEY_BITS - bits) / limit)
    for part in parts:
        _admit(np.ascontiguousarray(part), first, scale, bits, keys)
        first += len(part)
    found = keys.transpose(0, 2, 1).reshape(-1, count)[:columns]
    return (found & (1 << bits) - 1).astype(np.int64), (found >> bits).astype(np.float32) / scale


@kernel()
def _admit(scores: Floats, first: int, scale: np.float32, bits: int, keys: NDArray[np.int32]) -> None:
    """Each key sinks through those that are held, and the lowest falls out."""
    count = keys.shape[1]
    for tile in range(len(keys)):
        table, column = scores, tile * LANES
        if column + LANES > scores.shape[1]:
            table = np.zeros((len(scores), LANES), np.float32)
            for row in range(len(scores)):
                for lane in range(scores.shape[1] - column):
                    table[row, lane] = scores[row, column + lane]
            column = 0
        for row in range(len(table)):
            key = nearest(load_at(table, row * table.shape[1] + column) * scale) << bits | first + row
            for place in range(tile * count, (tile + 1) * count):
                held = load(keys, place)
                store(keys, place, higher(held, key))
                key = lower(held, key)
