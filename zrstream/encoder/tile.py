"""The steps of a transformer on a tile: channels × `LANES` frames, small enough to stay in the cache.

Each frame has a lane of its own, so it is normalised and rounded to bytes by its own range.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats
from zrstream.kernel import kernel
from zrstream.lanes import (
    Lanes,
    as_real,
    dot4,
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

ROWS = 8  # outputs that are summed side by side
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


def rounded(matrix: Floats, bias: Floats) -> Dense:
    """From outputs × inputs."""
    step = np.abs(matrix).max(axis=1) / np.float32(127) + np.float32(TINY)
    whole = np.rint(matrix / step[:, None]).astype(np.int8, order="C")
    quads = whole.view(np.int32).reshape(len(whole) // ROWS, ROWS, -1).transpose(0, 2, 1).copy()
    return Dense(quads, np.column_stack([step, whole.sum(axis=1) * step, bias]).astype(np.float32))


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
def multiply(dense: Dense, quads: Quads, step: Lanes, low: Lanes, out: Floats) -> None:
    """As `apply`, for a tile whose values are `low` + `step` × the bytes of `quads`."""
    weights, terms = dense
    for block in range(len(weights)):
        a = b = c = d = e = f = g = h = wholes(0)
        for k in range(weights.shape[1]):
            x, w = load(quads, k), weights[block, k]
            a, b, c, d = dot4(a, x, w[0]), dot4(b, x, w[1]), dot4(c, x, w[2]), dot4(d, x, w[3])
            e, f, g, h = dot4(e, x, w[4]), dot4(f, x, w[5]), dot4(g, x, w[6]), dot4(h, x, w[7])
        sums = a, b, c, d, e, f, g, h
        for row in range(ROWS):
            n = block * ROWS + row
            offset = plus_product(terms[n, BIAS], low, terms[n, SUM])
            store(out, n, plus_product(offset, as_real(sums[row]), step * terms[n, STEP]))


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
