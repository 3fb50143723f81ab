"""What it takes to give numba a type that holds 32 thresholds of several features in vector registers.

The operations are generic LLVM vector code, which compiles to AVX-512, AVX2 or NEON alike.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

# Callers leave out an intrinsic's first argument, which numba's own annotations do not know.
intrinsic: Any = extending.intrinsic

WIDTH = 32
INT = ir.IntType(32)


class Vectors(types.Type):
    """One vector of `WIDTH` elements for each of `count` features."""

    def __init__(self, name: str, element: Any, count: int) -> None:
        super().__init__(name)
        self.vector = ir.VectorType(element, WIDTH)
        self.layout = ir.ArrayType(self.vector, count)


@register_model(Vectors)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vectors) -> None:
        super().__init__(manager, kind, kind.layout)


def spread(builder: Any, number: Any) -> Any:
    """A vector with `number` in every lane."""
    first = builder.insert_element(ir.VectorType(number.type, WIDTH)(ir.Undefined), number, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, WIDTH)(None))


def each(builder: Any, operation: Callable[..., Any], *operands: Any) -> Any:
    """`operation` on each feature's vectors. An operand that is one number goes to every lane."""
    count = max(getattr(operand.type, "count", 0) for operand in operands)
    parts = [
        cgutils.unpack_tuple(builder, operand, count)
        if isinstance(operand.type, ir.ArrayType)
        else [spread(builder, operand)] * count
        for operand in operands
    ]
    return cgutils.pack_array(builder, [operation(*vectors) for vectors in zip(*parts, strict=True)])


def call(builder: Any, name: str, returns: Any, *arguments: Any, **options: Any) -> Any:
    """Call one of LLVM's own functions."""
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    """That of a flat `index` in an `array` of numba's type `kind`."""
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def bins_in_row(context: Any, builder: Any, kinds: Any, arguments: Any) -> list[Any]:
    """From the arguments `bins`, `starts` and `row`: that row's bin of each feature that begins at `starts`."""
    (bins, starts, row), index = arguments, context.get_value_type(types.intp)
    offset = context.cast(builder, row, kinds[2], types.intp)
    columns = [address(context, builder, kinds[0], bins, start) for start in cgutils.unpack_tuple(builder, starts)]
    return [builder.zext(builder.load(builder.gep(column, [offset])), index) for column in columns]


def load(builder: Any, pointer: Any, vector: Any) -> Any:
    """The `vector` at a `pointer` to its first element, which need not be aligned."""
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)
