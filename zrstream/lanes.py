"""Vectors of `LANES` numbers that numba keeps in registers, for loops that it would not vectorise by itself.

They take `+`, `-`, `*` and `/`, with each other or with a number, and whole ones take `|`, `&` and `<<`. All of it
compiles for any processor, except `dot4`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

from zrstream.kernel import kernel

LANES = 32
EXP2 = (0.077908, 0.226240, 0.695770, 0.999929)  # 2^x from 0 to 1, to 1e-4
EXPONENT_BIAS, MANTISSA_BITS = 127, 23
REGISTER_BYTES = 64
Lanes = Any  # they exist only inside kernels

operation: Any = intrinsic  # callers leave out the first argument, which its type does not know
# Nothing that lets LLVM change the rounding: it optimises a kernel again in each caller, and not alike from the cache.
_FAST = ("nnan", "nsz")


class _Vector(types.Type):
    def __init__(self, element: ir.Type) -> None:
        self.llvm = ir.VectorType(element, LANES)
        super().__init__(f"lanes of {element}")


_REAL, _WHOLE = _Vector(ir.FloatType()), _Vector(ir.IntType(32))
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def has(feature: str) -> bool:
    """Whether numba compiles for a processor with a feature, as LLVM names it. `dot4` needs "avx512vnni"."""
    return f"+{feature}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """An empty array that starts on a cache line; a load across two takes twice as long."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.empty(size + REGISTER_BYTES, np.uint8)
    return raw[-raw.ctypes.data % REGISTER_BYTES :][:size].view(dtype).reshape(shape)


def _broadcast(context: Any, builder: Any, value: Any, given: Any, kind: _Vector) -> Any:
    if isinstance(given, _Vector):
        return value
    value = context.cast(builder, value, given, types.float32 if kind == _REAL else types.int32)
    first = builder.insert_element(kind.llvm(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _WHOLE.llvm(None))


def call(builder: Any, name: str, result: ir.Type, *operands: Any) -> Any:
    """Emit a call of one of LLVM's own functions."""
    flags = _FAST if result in (_REAL.llvm, ir.FloatType()) else ()
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands, fastmath=flags)


def _unary(given: _Vector, result: Any, emit: Callable[[Any, Any], Any]) -> Any:
    def typed(_: Any, x: Any) -> Any:
        return result(x), lambda context, builder, _, args: emit(
            builder, _broadcast(context, builder, args[0], x, given)
        )

    return intrinsic(typed)


def _binary(kind: _Vector, emit: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(
                builder, *(_broadcast(context, builder, *pair, kind) for pair in zip(args, (a, b), strict=True))
            )

        return kind(a, b), generate

    return intrinsic(typed)


def _operator(symbol: Any, kind: _Vector, instruction: str) -> None:
    flags = _FAST if kind == _REAL else ()
    compute = _binary(kind, lambda builder, a, b: getattr(builder, instruction)(a, b, flags=flags))
    overload(symbol)(lambda a, b: (lambda a, b: compute(a, b)) if kind in (a, b) else None)


for _symbol, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _operator(_symbol, _REAL, _name)
_operator(operator.truediv, _REAL, "fdiv")
for _symbol, _name in ((operator.or_, "or_"), (operator.and_, "and_"), (operator.lshift, "shl")):
    _operator(_symbol, _WHOLE, _name)

_SUFFIX, _ONE = f"v{LANES}f32", ir.FloatType()
maximum = _binary(_REAL, lambda builder, a, b: call(builder, f"llvm.maxnum.{_SUFFIX}", _REAL.llvm, a, b))
minimum = _binary(_REAL, lambda builder, a, b: call(builder, f"llvm.minnum.{_SUFFIX}", _REAL.llvm, a, b))
higher = _binary(_WHOLE, lambda builder, a, b: call(builder, f"llvm.smax.v{LANES}i32", _WHOLE.llvm, a, b))
lower = _binary(_WHOLE, lambda builder, a, b: call(builder, f"llvm.smin.v{LANES}i32", _WHOLE.llvm, a, b))
sqrt = _unary(_REAL, _REAL, lambda builder, x: call(builder, f"llvm.sqrt.{_SUFFIX}", _REAL.llvm, x))
reals = _unary(_REAL, _REAL, lambda builder, x: x)  # one number in every lane
wholes = _unary(_WHOLE, _WHOLE, lambda builder, x: x)
as_real = _unary(_WHOLE, _REAL, lambda builder, x: builder.sitofp(x, _REAL.llvm))
truncated = _unary(_REAL, _WHOLE, lambda builder, x: builder.fptosi(x, _WHOLE.llvm))
nearest = _unary(_REAL, _WHOLE, lambda builder, x: call(builder, f"llvm.lrint.v{LANES}i32.{_SUFFIX}", _WHOLE.llvm, x))
from_bits = _unary(_WHOLE, _REAL, lambda builder, x: builder.bitcast(x, _REAL.llvm))
largest = _unary(_REAL, types.float32, lambda builder, x: call(builder, f"llvm.vector.reduce.fmax.{_SUFFIX}", _ONE, x))
total = _unary(
    _REAL, types.float32, lambda builder, x: call(builder, f"llvm.vector.reduce.fadd.{_SUFFIX}", _ONE, _ONE(0), x)
)


def _rotation(by: int) -> Any:
    order = _WHOLE.llvm([(lane + by) % LANES for lane in range(LANES)])
    return _unary(_REAL, _REAL, lambda builder, x: builder.shuffle_vector(x, x, order))


from_next, from_previous = _rotation(1), _rotation(-1)  # each lane takes its neighbour's number


def _row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(array := signature.args[0])(context, builder, args[0]).data
    rows = builder.bitcast(data, ir.VectorType(context.get_data_type(array.dtype), LANES).as_pointer())
    return builder.gep(rows, [args[1]])


@operation
def load(_: Any, array: Any, row: Any) -> Any:
    """The `row`-th run of `LANES` numbers in a contiguous float32 or int32 array. Bounds are not checked."""
    kind = _REAL if array.dtype == types.float32 else _WHOLE
    return kind(array, types.intp), lambda context, builder, *given: builder.load(
        _row(context, builder, *given), align=1
    )


@operation
def load_at(_: Any, array: Any, first: Any) -> Any:
    """As `load`, from any element of a float32 array on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.load(builder.bitcast(builder.gep(data, [args[1]]), _REAL.llvm.as_pointer()), align=1)

    return _REAL(array, types.intp), generate


@operation
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """The reverse of `load`. An array of bytes takes the low byte of each whole number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _row(context, builder, signature, args)
        builder.store(builder.trunc(args[2], pointer.type.pointee), pointer, align=1)

    return types.void(array, types.intp, lanes), generate


@operation
def plus_product(_: Any, start: Any, a: Any, b: Any) -> Any:
    """`start + a * b`, in one instruction where the processor has it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, a, b = (_broadcast(context, builder, *pair, _REAL) for pair in zip(args, signature.args, strict=True))
        return call(builder, f"llvm.fmuladd.{_SUFFIX}", _REAL.llvm, a, b, start)

    return _REAL(start, a, b), generate


@operation
def dot4(_: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each sum the dot product of its lane's four `unsigned` bytes with the four bytes of the int32 `signed`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def pick(a: Any, b: Any, lanes: range) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))

        operands, halves = (*args[:2], _broadcast(context, builder, args[2], signed, _WHOLE)), []
        for lanes in range(LANES // 2), range(LANES // 2, LANES):
            parts = [pick(operand, operand, lanes) for operand in operands]
            halves.append(call(builder, "llvm.x86.avx512.vpdpbusd.512", parts[0].type, *parts))
        return pick(halves[0], halves[1], range(LANES))

    return _WHOLE(sums, unsigned, signed), generate


@kernel(inline="always")
def exp2(x: Lanes) -> Lanes:
    """For x under 128. It is 0 under -126."""
    biased = maximum(x + EXPONENT_BIAS, 0)
    whole = truncated(biased)
    return from_bits(whole << MANTISSA_BITS) * polynomial(biased - as_real(whole), EXP2)


@kernel(inline="always")
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    result = reals(coefficients[0])
    for n in range(1, len(coefficients)):
        result = plus_product(coefficients[n], result, x)
    return result
