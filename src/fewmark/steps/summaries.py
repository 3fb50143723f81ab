"""Summaries of features by class: from the study's sums where a view has them, and otherwise from its values."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.summary import Summary
from fewmark.data.view import View
from fewmark.kernels.moments import across_classes, add_samples, summarise_runs

_PIECE_MEANS, _MOST_COLUMNS = 1 << 19, 1 << 15


def summarise_sorted(block: Floats, starts: Indices) -> Summary:
    """Summarise a `block` in which class k is the rows from `starts[k]` up to `starts[k + 1]`."""
    counts, means, squares = summarise_runs(np.ascontiguousarray(block.T, np.float32), starts)
    has_gaps = counts.sum() < len(counts) * (starts[-1] - starts[0])
    lowest, highest = (extreme.reduce(block[starts[0] : starts[-1]], initial=np.nan) for extreme in (np.fmin, np.fmax))
    return Summary(counts if has_gaps else np.diff(starts)[None].astype(float), means, squares, lowest, highest)


def summarise(X: View, y: Indices | None = None, columns: Indices | None = None) -> Summary:
    """Summarise features all at once. For many features and classes, `summaries` takes less memory.

    Parameters
    ----------
    X : View
        Samples × features.
    y : array of shape (n_samples,), optional
        Class codes from 0. By default all samples are one class.
    columns : array of int, optional
        The features; all of them by default.

    Returns
    -------
    Summary
    """
    X = X if columns is None else X.select(columns)
    if X.summariser and X.shape[1]:
        pieces = np.split(np.arange(X.shape[1]), range(_MOST_COLUMNS, X.shape[1], _MOST_COLUMNS))
        if known := [summary for piece in pieces if (summary := X.summariser(piece, y)) is not None]:
            return _side_by_side(known)
    sizes = [X.shape[0]] if y is None else np.bincount(y)
    order, starts = None if y is None else np.argsort(y, kind="stable"), np.r_[0, np.cumsum(sizes)]
    blocks = (X.block(span) for span in X.spans() or [slice(0, 0)])
    if order is not None:
        blocks = (block.T.take(order, axis=1, mode="wrap").T for block in blocks)
    return _side_by_side([summarise_sorted(block, starts) for block in blocks])


def summaries(X: View, y: Indices) -> Iterator[tuple[slice, Summary]]:
    """Yield one range of the columns of `X` at a time, with its summary by the classes `y`."""
    width = min(_MOST_COLUMNS, _PIECE_MEANS // (int(y.max()) + 1) + 1)
    for start in range(0, X.shape[1], width):
        stop = min(start + width, X.shape[1])
        yield slice(start, stop), summarise(X, y, np.arange(start, stop))


def _side_by_side(parts: list[Summary]) -> Summary:
    if len(parts) == 1:
        return parts[0]
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])}
    if all(part.counts.shape[0] == 1 and np.array_equal(part.counts, parts[0].counts) for part in parts):
        return Summary(**arrays | {"counts": parts[0].counts})
    counts = np.concatenate([np.broadcast_to(part.counts, part.means.shape) for part in parts])
    return Summary(**arrays | {"counts": np.ascontiguousarray(counts)})


def pooled(parts: list[Summary]) -> Summary:
    """Return the summary of the samples of all these `parts`, which describe the same features and classes."""
    first = parts[0]
    counts, means, squares = first.counts, first.means.astype(float, order="C"), first.squares.astype(float)
    lowest, highest = first.lowest, first.highest
    for part in parts[1:]:
        add_samples(counts, means, squares, part.counts, np.ascontiguousarray(part.means, np.float32))
        counts, squares = counts + part.counts, squares + part.squares
        lowest, highest = np.fmin(lowest, part.lowest), np.fmax(highest, part.highest)
    return Summary(counts, means, squares, lowest, highest)


def as_one_class(summary: Summary) -> Summary:
    """Return the `summary` with its classes joined."""
    overall, between = across_classes(summary.counts, summary.means)
    counts = summary.counts.sum(axis=1, keepdims=True)
    return replace(summary, counts=counts, means=overall[:, None], squares=summary.squares + between)


def keeping_summaries_of_filled(X: View, filled: View, values: Floats) -> View:
    """Let a view whose gaps were filled still answer from the study's sums.

    Parameters
    ----------
    X : View
        The view with its gaps.
    filled : View
        The same with each gap replaced by its column's entry in `values`.
    values : array of shape (n_features,)
        NaN where a gap stays.

    Returns
    -------
    View
        `filled`, with a summariser if `X` has one.
    """
    if (summariser := X.summariser) is None:
        return filled

    def with_fills(columns: Indices, y: Indices | None) -> Summary | None:
        if (measured := summariser(columns, y)) is None:
            return None
        gaps = (X.shape[0] if y is None else np.bincount(y)) - measured.counts
        if not gaps.any():
            return measured
        gaps = gaps * ~np.isnan(values[columns, None])
        used = np.where(gaps.any(axis=1), values[columns], np.nan)
        means = np.where(gaps > 0, values[columns, None], np.float32(0))
        return pooled([measured, Summary(gaps, means, np.zeros(len(columns)), used, used)])

    return filled.with_summariser(with_fills)


def keeping_summaries_of_unchanged(X: View, changed: View, changed_columns: Indices) -> View:
    """Return `changed`, which differs from `X` in `changed_columns` only, with the sums of `X` for the others."""
    if (summariser := X.summariser) is None:
        return changed

    def with_changes(columns: Indices, y: Indices | None) -> Summary | None:
        summary, places = summariser(columns, y), np.flatnonzero(np.isin(columns, changed_columns))
        if summary is None or not len(places):
            return summary
        return summary.with_features(places, summarise(changed, y, columns[places]))

    return changed.with_summariser(with_changes)
