"""Float32 operations on 32 thresholds of each of three features.

Three features are enough to hide the latency of an addition, and few enough for AVX2's sixteen registers.
"""

import operator
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from fewmark.kernels.trees.vectors import INT, WIDTH, Vectors, address, bins_in_row, call, each, intrinsic, load, spread

GROUP = 3

_FLOAT = ir.FloatType()
#: Supports + - * / with itself, or with a float32 on the left.
LANES = Vectors("Lanes", _FLOAT, GROUP)
_FLOATS, _INTS = LANES.vector, ir.VectorType(INT, WIDTH)
_FUSE = ("contract",)

# log2(1 + t) / t for 1 + t from √½ to √2, to float32 precision, highest power first.
_LOG_SERIES = (
    np.polynomial.Chebyshev.interpolate(lambda t: np.log2(1 + t) / t, 6, [0.5**0.5 - 1, 2**0.5 - 1])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)
_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))
_MANTISSA_BITS = 23


def _define_arithmetic(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def _typed(_: Any) -> Any:
        return lambda left, right: LANES if right == LANES and left in (LANES, types.float32) else None

    @lower_builtin(symbol, Vectors, Vectors)
    @lower_builtin(symbol, types.float32, Vectors)
    def _lowered(_: Any, builder: Any, __: Any, operands: Any) -> Any:
        return each(builder, lambda left, right: getattr(builder, instruction)(left, right, flags=_FUSE), *operands)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")


@intrinsic
def zeros(_: Any) -> Any:
    return LANES(), lambda *_: LANES.layout(None)


@intrinsic
def look_up(_: Any, table: Any, bins: Any, starts: Any, row: Any) -> Any:
    """For each of the features that begin at `starts` in `bins`, the row of `table` for its bin in `row`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        codes = bins_in_row(context, builder, signature.args[1:], arguments[1:])
        rows = [address(context, builder, table, arguments[0], builder.mul(code, code.type(WIDTH))) for code in codes]
        vectors = [load(builder, first, _FLOATS) for first in rows]
        return cgutils.pack_array(builder, vectors)

    return LANES(table, bins, starts, row), generate


@intrinsic
def x_log2_x(_: Any, lanes: Any) -> Any:
    """x·log2(x), which is 0 at 0."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        def one(x: Any) -> Any:
            bits = builder.bitcast(x, _INTS)
            exponent = builder.ashr(builder.sub(bits, _INTS(_ROOT_HALF_BITS)), _INTS(_MANTISSA_BITS))
            mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _INTS(_MANTISSA_BITS))), _FLOATS)
            t = builder.fsub(mantissa, _FLOATS(1.0))
            total, *rest = (_FLOATS(float(coefficient)) for coefficient in _LOG_SERIES)
            for term in [*rest, builder.sitofp(exponent, _FLOATS)]:
                total = builder.fadd(builder.fmul(total, t, flags=_FUSE), term, flags=_FUSE)
            return builder.fmul(x, total, flags=_FUSE)

        return each(builder, one, arguments[0])

    return LANES(LANES), generate


@intrinsic
def only_where(_: Any, score: Any, amount: Any, least: Any) -> Any:
    """`score` in the lanes where `amount >= least`, and minus infinity in the others."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        def one(score: Any, amount: Any, least: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">=", amount, least), score, _FLOATS(-np.inf))

        return each(builder, one, *arguments)

    return LANES(LANES, LANES, types.float32), generate


@intrinsic
def any_reaches(_: Any, score: Any, bar: Any) -> Any:
    """Whether some lane of `score` is at least `bar`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        reached = each(builder, lambda scores, bars: builder.fcmp_ordered(">=", scores, bars), *arguments)
        in_any_feature = reduce(builder.or_, cgutils.unpack_tuple(builder, reached, GROUP))
        return builder.icmp_unsigned("!=", builder.bitcast(in_any_feature, INT), INT(0))

    return types.boolean(LANES, types.float32), generate


@intrinsic
def peaks(_: Any, score: Any, other: Any) -> Any:
    """Three tuples by feature: the highest score, its first lane, and `other` in that lane. No score may be NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = []
        for scores, others in zip(*(cgutils.unpack_tuple(builder, lanes, GROUP) for lanes in arguments), strict=True):
            top = call(builder, f"llvm.vector.reduce.fmax.v{WIDTH}f32", _FLOAT, scores, fastmath=("nnan", "nsz"))
            at_top = builder.bitcast(builder.fcmp_ordered("==", scores, spread(builder, top)), INT)
            lane = builder.and_(builder.cttz(at_top, cgutils.false_bit), INT(WIDTH - 1))
            found.append((top, lane, builder.extract_element(others, lane)))
        columns = [cgutils.pack_array(builder, column) for column in zip(*found, strict=True)]
        return context.make_tuple(builder, signature.return_type, columns)

    returned = types.Tuple([types.UniTuple(kind, GROUP) for kind in (types.float32, types.int32, types.float32)])
    return returned(LANES, LANES), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line at a flat index of an array."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = builder.bitcast(address(context, builder, array, *arguments), cgutils.voidptr_t)
        to_read, keep_in_every_cache, as_data = INT(0), INT(3), INT(1)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, to_read, keep_in_every_cache, as_data)
        return context.get_dummy_value()

    return types.none(array, types.intp), generate
