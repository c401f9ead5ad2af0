"""Self-attention over tiles, in int8. A head's keys and values each become a matrix that the tiles go through."""

import numpy as np

from zrstream.arrays import Floats
from zrstream.encoder.avx2 import ROWS
from zrstream.encoder.tile import BIAS, PEAK, STEP, SUM, TINY, Dense, Quads, apply, multiply
from zrstream.kernel import kernel
from zrstream.lanes import LANES, exp2, largest, load, maximum, nearest, reals, store, total, wholes

HEAD_WIDTH = 64
QUERY_SCALE = float(np.log2(np.e) / np.sqrt(HEAD_WIDTH))  # queries come times this, so that scores are powers of 2
IGNORED = -1e4  # the score of a lane past the last frame
FULL = float(np.log2(255))  # the best key's weight fills a byte


@kernel()
def attend(parts: Floats, frames: int, quads: Quads, scores: Floats, out: Floats) -> None:
    """`parts` is tiles × (queries, keys and values) × `LANES`. `quads` and `scores` are scratch space."""
    width, count = out.shape[1], len(parts) * LANES
    keys, values = _empty(count, HEAD_WIDTH), _empty(HEAD_WIDTH, count)
    for head in range(0, width, HEAD_WIDTH):
        _centre(parts, width + head, frames, values.terms[:, BIAS])  # a shift of all keys changes no weight
        _round_keys(parts, width + head, quads, scores, keys)
        keys.terms[:frames, BIAS], keys.terms[frames:, BIAS] = 0, IGNORED
        _centre(parts, 2 * width + head, frames, values.terms[:, BIAS])
        _round_values(parts, 2 * width + head, values)
        for n in range(len(parts)):
            apply(keys, parts[n, head : head + HEAD_WIDTH], quads, scores)
            _mix(values, scores[:count], quads, out[n, head : head + HEAD_WIDTH])


@kernel()
def _empty(outputs: int, inputs: int) -> Dense:
    return Dense(np.empty((outputs // ROWS, inputs // 4, ROWS), np.int32), np.zeros((outputs, 3), np.float32), False)


@kernel()
def _centre(parts: Floats, first: int, frames: int, means: Floats) -> None:
    """Take the mean over time out of a head's channels. Lanes past the last frame become 0."""
    tiles, height = parts.shape[:2]
    used = np.zeros(LANES, np.float32)
    used[: frames - (tiles - 1) * LANES] = 1
    for k in range(HEAD_WIDTH):
        last = (tiles - 1) * height + first + k
        sums = load(parts, last) * load(used, 0)
        for row in range(first + k, last, height):
            sums = sums + load(parts, row)
        mean = means[k] = total(sums) / frames
        for row in range(first + k, last, height):
            store(parts, row, load(parts, row) - mean)
        store(parts, last, (load(parts, last) - mean) * load(used, 0))


@kernel()
def _round_keys(parts: Floats, first: int, quads: Quads, terms: Floats, keys: Dense) -> None:
    for n in range(len(parts)):
        row, peak, sums = n * parts.shape[1] + first, reals(TINY), reals(0)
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
def _round_values(parts: Floats, first: int, values: Dense) -> None:
    (tiles, height), quads = parts.shape[:2], np.empty(values.quads.shape[1], np.int32)
    whole = quads.view(np.int8)
    for k in range(HEAD_WIDTH):
        peaks = reals(TINY)
        for n in range(tiles):
            x = load(parts, n * height + first + k)
            peaks = maximum(peaks, maximum(x, 0 - x))
        step = values.terms[k, STEP] = largest(peaks) / PEAK
        for n in range(tiles):
            store(whole, n, nearest(load(parts, n * height + first + k) * (1 / step)))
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
