"""Class means and variances of a matrix, read in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.arithmetic import unbounded_ratio
from fewmark.kernels.moments import grouped_moments
from fewmark.steps.base import best_first
from fewmark.steps.summaries import summarise


@dataclass(frozen=True)
class Moments:
    """`counts` by class; `means` and `squares` (sums of squares about the mean) as classes × features."""

    counts: Indices
    means: Floats
    squares: Floats

    @property
    def variances(self) -> Floats:
        """With divisor n - 1; zero for a class of one."""
        return self.squares / np.maximum(self.counts - 1, 1)[:, None]

    @property
    def pooled_variance(self) -> Floats:
        return self.squares.sum(axis=0) / max(self.counts.sum() - np.count_nonzero(self.counts), 1)

    @property
    def overall_mean(self) -> Floats:
        first = self.means[self.counts.argmax()]
        return first + self.counts @ (self.means - first) / self.counts.sum()

    @property
    def between_squares(self) -> Floats:
        return self.counts @ (self.means - self.overall_mean) ** 2

    @property
    def total_squares(self) -> Floats:
        return self.squares.sum(axis=0) + self.between_squares

    @property
    def f_statistic(self) -> Floats:
        """One-way ANOVA: 0 for a constant feature, infinite for one that is constant only within classes."""
        between = self.between_squares / max(int(np.count_nonzero(self.counts)) - 1, 1)
        return unbounded_ratio(between, self.pooled_variance)


def moments_by_block(X: View | Floats, y: Indices) -> Iterator[tuple[slice, Moments]]:
    """The moments of one range of columns at a time. Use this where classes × features would be large."""
    counts = np.bincount(y)
    order, starts = np.argsort(y, kind="stable").astype(np.uint32), np.r_[0, np.cumsum(counts)]
    for span, block in (X if isinstance(X, View) else View.of(X, scale="log")).blocks():
        yield span, Moments(counts, *grouped_moments(np.ascontiguousarray(block.T), order, starts))


def class_moments(X: View | Floats, y: Indices) -> Moments:
    """The moments of every column, in float64. `y` holds codes from 0; an absent class gets zeros."""
    counts = np.bincount(y)
    means, squares = np.empty((2, len(counts), X.shape[1]))
    for span, moments in moments_by_block(X, y):
        means[:, span], squares[:, span] = moments.means, moments.squares
    return Moments(counts, means, squares)


def f_statistic(X: View | Floats, y: Indices) -> Floats:
    return np.concatenate([np.empty(0), *(moments.f_statistic for _, moments in moments_by_block(X, y))])


def most_variable(X: View, count: int) -> Indices:
    """The columns of highest variance, in their order in X."""
    if X.shape[1] <= count:
        return np.arange(X.shape[1])
    squares = summarise(X).squares
    return np.sort(best_first(squares)[:count])
