"""The steps of a transformer on a tile: channels × `LANES` frames, small enough to stay in the cache.

Each frame has a lane of its own, so it is normalised and rounded to bytes by its own range.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats
from zrstream.encoder.avx2 import LOAD, ROWS, RUN, loads, products_in_runs, products_singly
from zrstream.kernel import kernel
from zrstream.lanes import (
    LANES,
    Lanes,
    as_real,
    dot4,
    has,
    load,
    maximum,
    minimum,
    nearest,
    plus_product,
    polynomial,
    reals,
    sqrt,
    store,
    wholes,
)

Quads = NDArray[np.int32]  # each holds the bytes of four neighbouring inputs

VNNI = has("avx512vnni")
# Whether tiles are the fastest way here. On the processors in between, onnxruntime has wider instructions than AVX2's.
SUITED = VNNI or (has("avx2") and not has("avx512bw") and not has("avxvnni"))
PEAK = 127 if VNNI else LOAD // 2 - 1  # weights up to this need no look at their `loads`
STEP, SUM, BIAS = range(3)
TINY = 1e-12
# For |x| up to the limit, the normal distribution function is 1/2 + x times this polynomial of x², to 1e-4.
GELU_LIMIT, GELU = (
    4.0,
    (2.6426149e-08, -1.8035375e-06, 5.2460992e-05, -0.00086274566, 0.0090389385, -0.065243952, 0.39844658),
)


class Dense(NamedTuple):
    """A matrix in int8, and its bias. It has a multiple of `ROWS` outputs."""

    quads: Quads  # outputs / ROWS × inputs / 4 × ROWS
    terms: Floats  # outputs × 3: the `STEP` of its bytes, the `SUM` of its weights, and its `BIAS`
    in_runs: bool  # its `loads` are within `LOAD` even over a `RUN`


def rounded(matrix: Floats, bias: Floats, finely: bool = False) -> Dense:
    """From outputs × inputs. AVX2 is faster with steps about twice as coarse, and takes those unless told `finely`."""
    run = 1 if finely or VNNI else RUN
    step = np.abs(matrix).max(axis=1) / np.float32(127) + np.float32(TINY)
    if not VNNI:  # each of the weights in a sum may be rounded up by a half
        step = np.maximum(step, loads(matrix, run) / np.float32(LOAD - run))
    whole = np.rint(matrix / step[:, None]).astype(np.int8, order="C")
    quads = whole.view(np.int32).reshape(len(whole) // ROWS, ROWS, -1).transpose(0, 2, 1).copy()
    return Dense(quads, np.column_stack([step, whole.sum(axis=1) * step, bias]).astype(np.float32), run > 1)


@kernel()
def apply(dense: Dense, tile: Floats, quads: Quads, out: Floats) -> None:
    """`out` becomes the matrix times the tile, plus the bias. `quads` is scratch space."""
    low = high = load(tile, 0)
    for k in range(0, len(tile), 2):
        a, b = load(tile, k), load(tile, k + 1)
        low, high = minimum(low, minimum(a, b)), maximum(high, maximum(a, b))
    step = (high - low) / 255 + TINY
    scale = 1 / step
    for k in range(len(tile) // 4):
        quad = wholes(0)
        for byte in range(4):
            quad = quad | nearest((load(tile, 4 * k + byte) - low) * scale) << 8 * byte
        store(quads, k, quad)
    multiply(dense, quads, step, low, out)


@kernel(inline="always")
def _multiply_vnni(dense: Dense, quads: Quads, step: Lanes, low: Lanes, out: Floats) -> None:
    weights, terms, _ = dense
    for block in range(len(weights)):
        a = b = c = d = e = f = g = h = wholes(0)
        for k in range(weights.shape[1]):
            x, w = load(quads, k), weights[block, k]
            a, b, c, d = dot4(a, x, w[0]), dot4(b, x, w[1]), dot4(c, x, w[2]), dot4(d, x, w[3])
            e, f, g, h = dot4(e, x, w[4]), dot4(f, x, w[5]), dot4(g, x, w[6]), dot4(h, x, w[7])
        sums = a, b, c, d, e, f, g, h
        for row in range(ROWS):
            store(out, block * ROWS + row, _scaled(sums[row], terms, block * ROWS + row, step, low))


@kernel(inline="always")
def _multiply_avx2(dense: Dense, quads: Quads, step: Lanes, low: Lanes, out: Floats) -> None:
    weights, terms, in_runs = dense
    sums = np.empty((ROWS, LANES), np.int32)
    for block in range(len(weights)):
        if in_runs:
            products_in_runs(weights[block], quads, sums)
        else:
            products_singly(weights[block], quads, sums)
        for row in range(ROWS):
            store(out, block * ROWS + row, _scaled(load(sums, row), terms, block * ROWS + row, step, low))


@kernel(inline="always")
def _scaled(sums: Lanes, terms: Floats, n: int, step: Lanes, low: Lanes) -> Lanes:
    return plus_product(plus_product(terms[n, BIAS], low, terms[n, SUM]), as_real(sums), step * terms[n, STEP])


# As `apply`, for a tile whose values are `low` + `step` × the bytes of `quads`.
multiply = _multiply_vnni if VNNI else _multiply_avx2


@kernel()
def normalise(tile: Floats, affine: Floats, out: Floats) -> None:
    """Layer normalisation. `affine` holds a row of weights and a row of biases."""
    mean = square = reals(0)
    for k in range(len(tile)):
        x = load(tile, k)
        mean, square = mean + x, square + x * x
    mean = mean / len(tile)
    scale = 1 / sqrt(maximum(square / len(tile) - mean * mean, 0) + 1e-5)
    for k in range(len(tile)):
        store(out, k, (load(tile, k) - mean) * scale * affine[0, k] + affine[1, k])


@kernel()
def gelu(tile: Floats) -> None:
    for k in range(len(tile)):
        x = maximum(load(tile, k), -GELU_LIMIT)
        near = minimum(x, GELU_LIMIT)
        store(tile, k, x * (0.5 + near * polynomial(near * near, GELU)))


@kernel()
def add(tile: Floats, other: Floats) -> None:
    for k in range(len(tile)):
        store(tile, k, load(tile, k) + load(other, k))
