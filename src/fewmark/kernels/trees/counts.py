"""Vector operations on whole numbers, for a node whose weights are counts of rows.

A class's count fits a byte, and sums of squares over several classes fit two. That is four and two times as many lanes
in a register as with float32, and the sums are the same, since both are exact.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fewmark.kernels.trees.lanes import GROUP, LANES
from fewmark.kernels.trees.vectors import WIDTH, address, bins_in_row, intrinsic, spread

#: The features that are counted in one pass over a node's rows.
BATCH = 3 * GROUP
MOST_IN_ROW, MOST_IN_CLASS, MOST_SQUARES = 15, 255, 65_535

_BYTES, _WORDS = ir.VectorType(ir.IntType(8), WIDTH), ir.VectorType(ir.IntType(16), WIDTH)


@contextmanager
def _short_loop(builder: Any, start: Any, stop: Any) -> Iterator[Any]:
    """A loop that runs at least once. It is not unrolled, since that would add branches that are hard to predict."""
    before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(start.type)
    yield index
    following = builder.add(index, index.type(1))
    index.add_incoming(start, before)
    index.add_incoming(following, builder.block)
    hints = builder.module.add_metadata([builder.module.add_metadata(["llvm.loop.unroll.disable"]), body.name])
    hints.operands = (hints, hints.operands[0])  # LLVM wants a loop's hints to begin with themselves
    builder.cbranch(builder.icmp_signed("<", following, stop), body, after).set_metadata("llvm.loop", hints)
    builder.position_at_end(after)


def _add_to(builder: Any, sums: list[Any], terms: Any) -> None:
    for running, term in zip(sums, terms, strict=True):
        builder.store(builder.add(builder.load(running), term), running)


def _cell(builder: Any, in_table: Callable[[Any], Any], label: Any, member: Any) -> Any:
    """Where a table of counts has those of one class and one feature of the batch."""
    number = builder.add(builder.mul(label, label.type(BATCH)), member)
    return builder.bitcast(in_table(builder.mul(number, label.type(WIDTH))), _BYTES.as_pointer())


def _finders(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Callable[[Any], Any]]:
    """For each of the `arguments` that is an array, a function from a flat index to its address."""
    typed = zip(signature.args, arguments, strict=True)
    return [partial(address, context, builder, kind, value) for kind, value in typed if isinstance(kind, types.Array)]


@intrinsic
def starts_of_batch(_: Any, pool: Any, slot: Any, stride: Any) -> Any:
    """Where the `BATCH` features from `slot` in the `pool` begin, if each takes `stride` bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, index = address(context, builder, pool, *arguments[:2]), arguments[2].type
        features = [builder.load(builder.gep(first, [index(member)])) for member in range(BATCH)]
        starts = [builder.mul(builder.zext(feature, index), arguments[2]) for feature in features]
        return context.make_tuple(builder, signature.return_type, starts)

    return types.UniTuple(types.intp, BATCH)(pool, types.intp, types.intp), generate


@intrinsic
def count_class(_: Any, table: Any, label: Any, steps: Any, offsets: Any, bins: Any, starts: Any, rows: Any) -> Any:
    """Write to the `table` how much of the class `label`, with these `rows`, goes left at each threshold.

    From a row's entry of `offsets`, `steps` has a vector for each bin, with the row's weight in the lanes that send it
    left.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        in_table, in_steps, in_offsets, _, in_rows = _finders(context, builder, signature, arguments)
        _, own_class, _, _, all_bins, own_starts, own_rows = arguments
        index, n_rows = own_class.type, context.make_array(rows)(context, builder, own_rows).nitems
        sums = [cgutils.alloca_once_value(builder, _BYTES(None)) for _ in range(BATCH)]
        with _short_loop(builder, index(0), n_rows) as position:
            offset, row = builder.zext(builder.load(in_offsets(position)), index), builder.load(in_rows(position))
            own_steps = builder.bitcast(in_steps(offset), _BYTES.as_pointer())
            codes = bins_in_row(context, builder, (bins, starts, rows.dtype), (all_bins, own_starts, row))
            _add_to(builder, sums, [builder.load(builder.gep(own_steps, [code])) for code in codes])
        for member, running in enumerate(sums):
            builder.store(builder.load(running), _cell(builder, in_table, own_class, index(member)))
        return context.get_dummy_value()

    return types.none(table, types.intp, steps, offsets, bins, starts, rows), generate


@intrinsic
def sums_of_counts(_: Any, table: Any, member: Any, totals: Any, start: Any, stop: Any) -> Any:
    """Three sums over the classes from `start` to `stop`, for the `GROUP` features from `member` of a `table`.

    They are of the counts, of their squares, and of their products with the classes' `totals`. None may pass
    `MOST_SQUARES`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        in_table, in_totals = _finders(context, builder, signature, arguments)
        (_, first_member, _, *classes), by_feature = arguments, []
        for feature in range(GROUP):  # one after another, so that the sums stay in registers
            column = builder.add(first_member, first_member.type(feature))
            sums = [cgutils.alloca_once_value(builder, _WORDS(None)) for _ in range(3)]
            with _short_loop(builder, *classes) as label:
                own = builder.zext(builder.load(_cell(builder, in_table, label, column)), _WORDS)
                total = spread(builder, builder.load(in_totals(label)))
                _add_to(builder, sums, (own, builder.mul(own, own), builder.mul(own, total)))
            by_feature.append([builder.uitofp(builder.load(running), LANES.vector) for running in sums])
        by_sum = [cgutils.pack_array(builder, vectors) for vectors in zip(*by_feature, strict=True)]
        return context.make_tuple(builder, signature.return_type, by_sum)

    return types.UniTuple(LANES, 3)(table, types.intp, totals, types.intp, types.intp), generate
