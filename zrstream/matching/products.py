"""Inner products of a pair of stored frames, as a few vector instructions on any processor."""

from typing import Any

from llvmlite import ir
from numba import types

from zrstream.frames import DIMENSIONS, KEPT, ROW
from zrstream.lanes import call, operation

BYTE, SHORT, WHOLE = ir.IntType(8), ir.IntType(16), ir.IntType(32)
FRAME_WEIGHT = 4


def _product(with_roots: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def field(side: int, name: str, count: int) -> Any:
            rows = context.make_array(signature.args[2 * side])(context, builder, args[2 * side])
            row = builder.mul(args[2 * side + 1], builder.extract_value(rows.strides, 0))
            start = builder.gep(builder.bitcast(rows.data, BYTE.as_pointer()), [builder.add(row, row.type(_at(name)))])
            return builder.load(builder.bitcast(start, ir.VectorType(BYTE, count).as_pointer()), align=1)

        def crossed(name: str) -> list[Any]:
            """Each of one side's beside each of the other's. There are as many pairs as a frame has numbers."""
            orders = zip(*(divmod(n, KEPT) for n in range(KEPT**2)), strict=True)
            sides = (field(side, name, KEPT) for side in (0, 1))
            return [builder.shuffle_vector(x, x, wide(list(order))) for x, order in zip(sides, orders, strict=True)]

        narrow, wide = ir.VectorType(SHORT, DIMENSIONS), ir.VectorType(WHOLE, DIMENSIONS)
        x, y = (builder.sext(field(side, "frame", DIMENSIONS), narrow) for side in (0, 1))
        x = builder.mul(x, narrow([FRAME_WEIGHT if with_roots else 1] * DIMENSIONS))
        terms = builder.mul(builder.sext(x, wide), builder.sext(y, wide))
        if with_roots:
            x, y = crossed("root")
            y = builder.select(builder.icmp_unsigned("==", *crossed("unit")), y, y.type(None))
            terms = builder.add(terms, builder.mul(builder.zext(x, wide), builder.zext(y, wide)))
        return call(builder, f"llvm.vector.reduce.add.v{DIMENSIONS}i32", WHOLE, terms)

    return operation(lambda _, a, i, b, j: (types.int32(a, types.intp, b, types.intp), generate))


# Of row `i` of `a` and row `j` of `b`. The second is `FRAME_WEIGHT` times the first, plus the product of the roots of
# the units that both have.
frame_product, row_product = _product(with_roots=False), _product(with_roots=True)


def _at(name: str) -> int:
    assert ROW.fields is not None
    return int(ROW.fields[name][1])
