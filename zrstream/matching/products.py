"""The two inner products of a pair of stored frames, as a few vector instructions on any processor."""

from typing import Any

from llvmlite import ir
from numba import types

from zrstream.frames import DIMENSIONS, KEPT, ROW
from zrstream.lanes import call, operation

BYTE, WHOLE = ir.IntType(8), ir.IntType(32)


@operation
def products(_: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """Of row `i` of `a` and row `j` of `b`: that of the frames, and that of the roots of the units that both have."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def field(side: int, name: str, count: int) -> Any:
            rows = context.make_array(signature.args[2 * side])(context, builder, args[2 * side])
            row = builder.mul(args[2 * side + 1], builder.extract_value(rows.strides, 0))
            start = builder.gep(builder.bitcast(rows.data, BYTE.as_pointer()), [builder.add(row, row.type(_at(name)))])
            return builder.load(builder.bitcast(start, ir.VectorType(BYTE, count).as_pointer()), align=1)

        def crossed(name: str) -> list[Any]:
            """Each of one side's beside each of the other's."""
            pairs = ir.VectorType(WHOLE, KEPT**2)
            orders = zip(*(divmod(n, KEPT) for n in range(KEPT**2)), strict=True)
            sides = (field(side, name, KEPT) for side in (0, 1))
            return [builder.shuffle_vector(x, x, pairs(list(order))) for x, order in zip(sides, orders, strict=True)]

        def dot(widen: Any, x: Any, y: Any) -> Any:
            wide = ir.VectorType(WHOLE, count := x.type.count)
            return call(
                builder, f"llvm.vector.reduce.add.v{count}i32", WHOLE, builder.mul(widen(x, wide), widen(y, wide))
            )

        x, y = crossed("root")
        shared = builder.select(builder.icmp_unsigned("==", *crossed("unit")), x, x.type(None))
        cosine = dot(builder.sext, *(field(side, "frame", DIMENSIONS) for side in (0, 1)))
        return context.make_tuple(builder, signature.return_type, [cosine, dot(builder.zext, shared, y)])

    return types.UniTuple(types.int32, 2)(a, types.intp, b, types.intp), generate


def _at(name: str) -> int:
    assert ROW.fields is not None
    return int(ROW.fields[name][1])
