"""Self-attention over tiles, in int8. A head's keys and values each become a matrix that the tiles go through.

A tile hears the frames of the tiles near it one by one. Of the others, it hears the mean of each four: a pool.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats
from zrstream.encoder.avx2 import ROWS
from zrstream.encoder.tile import BIAS, PEAK, STEP, SUM, TINY, Dense, Quads, apply, multiply
from zrstream.kernel import kernel
from zrstream.lanes import LANES, exp2, largest, load, maximum, nearest, reals, store, total, wholes

HEAD_WIDTH = 64
POOL = 4  # frames
POOLS = LANES // POOL  # in a tile
QUERY_SCALE = float(np.log2(np.e) / np.sqrt(HEAD_WIDTH))  # queries come times this, so that scores are powers of 2
IGNORED = -1e4  # the score of a lane past the last frame
FULL = float(np.log2(255))  # the best key's weight fills a byte


class Head(NamedTuple):
    keys: Dense
    values: Dense


@kernel()
def attend(parts: Floats, frames: int, reach: int, quads: Quads, scores: Floats, out: Floats) -> None:
    """`parts` is tiles × (queries, keys and values) × `LANES`. So many tiles on each side as it `reach`es are near.

    `quads` and `scores` are scratch space.
    """
    (tiles, width), near = out.shape[:2], min(2 * reach + 1, len(out))
    rows = np.zeros((tiles + -(-tiles // POOL) * (near < tiles), HEAD_WIDTH, LANES), np.float32)  # frames, then pools
    first_pool, count = tiles * LANES, near * LANES + (tiles - near) * POOLS
    every, heard = _head(len(rows) * LANES), _head(count)
    every.keys.terms[:, BIAS], every.keys.terms[:frames, BIAS] = IGNORED, 0
    every.keys.terms[first_pool : first_pool + -(-frames // POOL), BIAS] = np.log2(POOL)
    for head in range(0, width, HEAD_WIDTH):
        _centre(parts, width + head, frames, every.values.terms[:, BIAS], rows)  # a shift of all keys changes no weight
        _round_keys(rows, quads, scores, every.keys)
        _centre(parts, 2 * width + head, frames, every.values.terms[:, BIAS], rows)
        _round_values(rows, every.values)
        heard.values.terms[:] = every.values.terms
        _copy(every, first_pool + near * POOLS, count - near * LANES, heard, near * LANES)
        _copy(every, 0, near * LANES, heard, 0)
        for n in range(tiles):
            first = n - reach
            if 0 < first <= tiles - near:  # the near ones move on by a tile
                _copy(every, first_pool + (first - 1) * POOLS, POOLS, heard, (first - 1) * POOLS)
                _copy(every, first * LANES, near * LANES, heard, first * POOLS)
            apply(heard.keys, parts[n, head : head + HEAD_WIDTH], quads, scores)
            _mix(heard.values, scores[:count], quads, out[n, head : head + HEAD_WIDTH])


@kernel()
def _head(count: int) -> Head:
    return Head(_empty(count, HEAD_WIDTH), _empty(HEAD_WIDTH, count))


@kernel()
def _empty(outputs: int, inputs: int) -> Dense:
    return Dense(np.empty((outputs // ROWS, inputs // 4, ROWS), np.int32), np.zeros((outputs, 3), np.float32), False)


@kernel()
def _copy(source: Head, first: int, count: int, target: Head, at: int) -> None:
    """Some keys and their values. The numbers are multiples of `ROWS`."""
    size = HEAD_WIDTH // 4
    _move(source.keys.quads, first * size, count * size, target.keys.quads, at * size)
    _move(source.keys.terms, first * 3, count * 3, target.keys.terms, at * 3)
    size = ROWS // 4
    for block in range(HEAD_WIDTH // ROWS):
        _move(source.values.quads[block], first * size, count * size, target.values.quads[block], at * size)


@kernel(inline="always")
def _move(source: NDArray[Any], first: int, count: int, target: NDArray[Any], at: int) -> None:
    taken, given = source.ravel()[first:], target.ravel()[at:]
    for n in range(count):
        given[n] = taken[n]


@kernel()
def _centre(parts: Floats, first: int, frames: int, means: Floats, rows: Floats) -> None:
    """A head's channels less their `means` over time, and their pools if `rows` has room. Past the last frame, 0."""
    tiles, height = parts.shape[:2]
    used = np.zeros(LANES, np.float32)
    used[: frames - (tiles - 1) * LANES] = 1
    for k in range(HEAD_WIDTH):
        last = load(parts, (tiles - 1) * height + first + k)
        sums = last * load(used, 0)
        for n in range(tiles - 1):
            sums = sums + load(parts, n * height + first + k)
        mean = means[k] = total(sums) / frames
        for n in range(tiles - 1):
            store(rows, n * HEAD_WIDTH + k, load(parts, n * height + first + k) - mean)
        store(rows, (tiles - 1) * HEAD_WIDTH + k, (last - mean) * load(used, 0))
    if len(rows) > tiles:
        _pool(rows[:tiles], rows[tiles:])


@kernel()
def _pool(frames: Floats, pools: Floats) -> None:
    for n in range(len(frames)):
        for k in range(HEAD_WIDTH):
            own, means = frames[n, k], pools[n // POOL, k, n % POOL * POOLS :]
            for pool in range(POOLS):
                first = POOL * pool
                means[pool] = (own[first] + own[first + 1] + own[first + 2] + own[first + 3]) * np.float32(1 / POOL)


@kernel()
def _round_keys(parts: Floats, quads: Quads, terms: Floats, keys: Dense) -> None:
    for n in range(len(parts)):
        row, peak, sums = n * HEAD_WIDTH, reals(TINY), reals(0)
        for k in range(HEAD_WIDTH):
            x = load(parts, row + k)
            peak, sums = maximum(peak, maximum(x, 0 - x)), sums + x
        scale = PEAK / peak
        for k in range(HEAD_WIDTH // 4):
            quad = wholes(0)
            for byte in range(4):
                quad = quad | (nearest(load(parts, row + 4 * k + byte) * scale) & 0xFF) << 8 * byte
            store(quads, k, quad)
        store(terms, STEP, peak / PEAK)
        store(terms, SUM, sums)
        for lane in range(LANES):
            key = n * LANES + lane
            keys.terms[key, STEP], keys.terms[key, SUM] = terms[STEP, lane], terms[SUM, lane]
        for block in range(LANES // ROWS):
            for k in range(HEAD_WIDTH // 4):
                for lane in range(ROWS):
                    keys.quads[n * (LANES // ROWS) + block, k, lane] = quads[k, block * ROWS + lane]


@kernel()
def _round_values(parts: Floats, values: Dense) -> None:
    tiles, quads = len(parts), np.empty(values.quads.shape[1], np.int32)
    whole = quads.view(np.int8)
    for k in range(HEAD_WIDTH):
        peaks = reals(TINY)
        for n in range(tiles):
            x = load(parts, n * HEAD_WIDTH + k)
            peaks = maximum(peaks, maximum(x, 0 - x))
        step = values.terms[k, STEP] = largest(peaks) / PEAK
        for n in range(tiles):
            store(whole, n, nearest(load(parts, n * HEAD_WIDTH + k) * (1 / step)))
        for n in range(len(quads)):
            values.quads[k // ROWS, n, k % ROWS] = quads[n]


@kernel()
def _mix(values: Dense, scores: Floats, quads: Quads, out: Floats) -> None:
    """Softmax, and the weighted values. Weights too small for a byte go to the mean value, which is the bias."""
    best, sums = load(scores, 0), reals(0)
    for k in range(0, len(scores), 2):
        best = maximum(best, maximum(load(scores, k), load(scores, k + 1)))
    shift = FULL - best
    for k in range(len(scores) // 4):
        quad = wholes(0)
        for byte in range(4):
            weight = exp2(load(scores, 4 * k + byte) + shift)
            quad, sums = quad | nearest(weight) << 8 * byte, sums + weight
        store(quads, k, quad)
    multiply(values, quads, 1 / sums, reals(0), out)
