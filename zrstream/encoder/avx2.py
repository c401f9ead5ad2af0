"""Products of bytes for processors that have AVX2 but no VNNI.

AVX2 sums two products in 16 bits, and takes one more multiplication to widen that. So the pairs of a whole `RUN` of
quads are summed first. No such sum may overflow: see `loads`.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from zrstream.arrays import Floats
from zrstream.lanes import LANES, call, operation

ROWS = 8  # outputs that are summed side by side
RUN = 4
LOAD = 128  # times a byte of 255, it still fits in 16 bits

_PAIRS, _WIDEN = "llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"
_INTS, _SHORTS, _BYTES = (ir.VectorType(ir.IntType(bits), 256 // bits) for bits in (32, 16, 8))


def loads(matrix: Floats, run: int) -> Floats:
    """For each row, the most that its weights of one sign add up to in one 16-bit sum of a `run` of quads."""
    halves = np.tile(np.array([[1, 1, 0, 0], [0, 0, 1, 1]], np.float32), run).T
    above, both = (part.reshape(-1, 4 * run) @ halves for part in (np.maximum(matrix, 0), matrix))
    return np.maximum(above, above - both).reshape(len(matrix), -1).max(axis=1)


def _products(run: int) -> Any:
    def typed(_: Any, weights: Any, quads: Any, out: Any) -> Any:
        return types.void(weights, quads, out), generate

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def at(pointer: Any, base: Any, scale: int, offset: int) -> Any:
            return builder.gep(pointer, [builder.add(builder.mul(base, base.type(scale)), base.type(offset))])

        def quad(k: Any, offset: int) -> Any:
            alone = builder.insert_element(_INTS(None), builder.load(at(weights.data, k, ROWS, offset)), k.type(0))
            return builder.bitcast(builder.shuffle_vector(alone, alone, _INTS(None)), _BYTES)

        weights, quads, out = (context.make_array(signature.args[n])(context, builder, args[n]) for n in range(3))
        count, parts = builder.extract_value(weights.shape, 0), LANES // _INTS.count
        tile, results = builder.bitcast(quads.data, _BYTES.as_pointer()), builder.bitcast(out.data, _INTS.as_pointer())
        with cgutils.for_range(builder, count.type(parts)) as loop:
            sums = [cgutils.alloca_once_value(builder, _INTS(None)) for _ in range(ROWS)]
            own = builder.gep(tile, [loop.index])
            with cgutils.for_range_slice(builder, count.type(0), count, count.type(run)) as (k, _):
                inputs = [builder.load(at(own, k, parts, n * parts), align=1) for n in range(run)]
                for row, total in enumerate(sums):
                    pairs = (call(builder, _PAIRS, _SHORTS, x, quad(k, n * ROWS + row)) for n, x in enumerate(inputs))
                    wide = call(builder, _WIDEN, _INTS, reduce(builder.add, pairs), _SHORTS([1] * _SHORTS.count))
                    builder.store(builder.add(builder.load(total), wide), total)
            for row, total in enumerate(sums):
                builder.store(builder.load(total), at(results, loop.index, 1, row * parts), align=1)

    return operation(typed)


# With weights (quads × `ROWS`), a tile of quads, and `out`: each row of that becomes what `dot4` would sum up.
products_singly, products_in_runs = _products(1), _products(RUN)
