"""Linear support vector machines: one class against one, as in Weka's SMO, and one against the rest."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from sklearn.base import clone

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.kernels.arithmetic import ratio
from fewmark.kernels.linear.smo import solve_dual, solve_pairs
from fewmark.kernels.linear.softmax import softmax
from fewmark.steps.classifier import Classifier
from fewmark.steps.frozen.predictors import LinearPredictor
from fewmark.steps.one_against_rest import class_signs
from fewmark.steps.settings import require_number

# Each keeps one array under 4 GB.
MAX_ROWS = 22_000
MAX_WEIGHTS = 500_000_000

_LEAD = 1e-3  # enough to survive a cast to float32


class LinearSVMClassifier(Classifier):
    """One linear machine for each pair of classes, with one vote each; a tie goes to the first class.

    As in Weka's SMO, each feature is scaled to 0…1 on its training range, and new values are not clipped.
    This equals scikit-learn's `MinMaxScaler` followed by `SVC(kernel="linear")`.

    SMO gives no probabilities. Here they are the softmax of each class's worst margin against any other. That
    favours a class which wins all its votes; where none does, the winner is lifted just above the rest.

    Parameters
    ----------
    C : float, default 1.0
        The cost of a margin violation.
    tol : float, default 0.001
        The tolerance of the optimality conditions.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The machines in the data's units, for the pairs (0, 1), (0, 2) and so on. They are positive for the later class.

    Examples
    --------
    >>> LinearSVMClassifier().fit([[0], [1], [5], [6]], ["a", "a", "b", "b"]).predict([[2], [4]]).tolist()
    ['a', 'b']
    """

    method = "a linear support vector machine (C = {C}, features scaled to 0–1, one class against one)"
    #: Turns margins into scores, so that a sample on the margin between two classes gets 0.98.
    sharpness = 2.0

    def __init__(self, C: float = 1.0, tol: float = 1e-3) -> None:
        self.C = C
        self.tol = tol

    def check_settings(self) -> None:
        require_number(self, "C", 1e-9, 1e9)
        require_number(self, "tol", 1e-12, 1)

    def _fit(self, X: Floats, y: Indices) -> None:
        order, starts = _by_class(y)
        low, factor = _unit_scaling(X)
        scaled = _scale(X[order], low, factor)
        self._solve(scaled @ scaled.T, starts, scaled, low, factor)

    def _solve(self, gram: Floats, starts: Indices, scaled: Floats, low: Floats, factor: Floats) -> None:
        n_pairs = len(self.classes_) * (len(self.classes_) - 1) // 2
        if n_pairs * len(low) > MAX_WEIGHTS:
            raise FewmarkError(
                f"The linear SVM holds at most {MAX_WEIGHTS:,} weights, but {n_pairs:,} pairs of classes × "
                f"{len(low):,} features are more. Choose a smaller panel."
            )
        duals, biases = solve_pairs(gram, starts, float(self.C), float(self.tol))
        self.coef_ = _sum_by_pair(duals, starts, scaled)
        self.coef_ *= factor
        self.intercept_ = biases - self.coef_ @ low

    def _predict_proba(self, X: Floats) -> Floats:
        margins = self.coef_ @ X.T.astype(np.float64) + self.intercept_[:, None]
        return _probabilities(margins, len(self.classes_), self.sharpness)

    def fit_widths(self, X: View, y: Indices, widths: Sequence[int]) -> Iterator[Self]:
        """Yield a fit on `X` and `y` for each of `widths`. Each adds only its new columns to the Gram matrix."""
        order, starts = _by_class(y)
        values = X.take(np.arange(max(widths, default=0)))
        low, factor = _unit_scaling(values)
        scaled = _scale(values[order], low, factor)
        gram, done = np.zeros((len(y), len(y))), 0
        for width in widths:
            gram += scaled[:, done:width] @ scaled[:, done:width].T
            done = width
            model = clone(self)
            model._training_data(X.select(np.arange(width)), y)
            model._solve(gram, starts, scaled[:, :width], low[:width], factor[:width])
            yield model


class OneAgainstRestSVM(LinearSVMClassifier):
    """One linear machine for each class against all the others; the highest margin wins.

    Zhang 2020 describes its SVM so, though the program that it names trains one for each pair of classes. This equals
    scikit-learn's `MinMaxScaler` followed by `OneVsRestClassifier(SVC(kernel="linear"))`. The probabilities are the
    softmax of the margins.

    Parameters
    ----------
    C : float, default 1.0
        The cost of a margin violation.
    tol : float, default 0.001
        The tolerance of the optimality conditions.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        Each class's machine, in the data's units.
    """

    method = "a linear support vector machine (C = {C}, features scaled to 0–1, each class against the rest)"

    def _solve(self, gram: Floats, starts: Indices, scaled: Floats, low: Floats, factor: Floats) -> None:
        machines = class_signs(np.repeat(np.arange(len(self.classes_)), np.diff(starts)))
        duals, costs = np.zeros(machines.shape), np.full(len(gram), float(self.C))
        biases = np.array(
            [solve_dual(gram, signs, costs, float(self.tol), own) for signs, own in zip(machines, duals, strict=True)]
        )
        if len(self.classes_) == 2:  # the first class's machine is the mirror of the second's
            duals, biases = np.vstack([-duals, duals]), np.r_[-biases, biases]
        self.coef_ = duals @ scaled * factor
        self.intercept_ = biases - self.coef_ @ low

    def freeze(self) -> LinearPredictor:
        """Return the plain weights that a saved model keeps."""
        return LinearPredictor(self.classes_, self.sharpness * self.coef_, self.sharpness * self.intercept_)

    def _predict_proba(self, X: Floats) -> Floats:
        return self.freeze().predict_proba(X)


def _by_class(y: Indices) -> tuple[Indices, Indices]:
    """The order that groups the rows by class, and where each group starts."""
    if len(y) > MAX_ROWS:
        raise FewmarkError(
            f"The linear SVM takes at most {MAX_ROWS:,} training rows, but got {len(y):,}. "
            "Leave out SMOTE, or use the logistic classifier."
        )
    return np.argsort(y, kind="stable"), np.r_[0, np.unique(y, return_counts=True)[1].cumsum()]


def _unit_scaling(X: Floats) -> tuple[Floats, Floats]:
    """Each column's minimum and the inverse of its range; 0 for a constant column, which is thus ignored."""
    low = X.min(axis=0).astype(np.float64)
    return low, ratio(1, X.max(axis=0) - low)


def _scale(X: Floats, low: Floats, factor: Floats) -> Floats:
    scaled = X.astype(np.float64)
    scaled -= low
    scaled *= factor
    return scaled


def _pairs_by_class(n_classes: int) -> Iterator[tuple[int, slice]]:
    """Each class but the last, and the positions of its pairs with the later classes."""
    start = 0
    for first in range(n_classes - 1):
        yield first, slice(start, start := start + n_classes - 1 - first)


def _sum_by_pair(duals: Floats, starts: Indices, values: Floats) -> Floats:
    """Pairs × columns: the rows of `values`, weighted by each machine's coefficients."""
    n_classes = len(starts) - 1
    sums = np.empty((n_classes * (n_classes - 1) // 2, values.shape[1]))
    offsets = np.empty(n_classes, np.intp)
    for first, pairs in _pairs_by_class(n_classes):
        rows = slice(starts[first], starts[first + 1])
        np.matmul(duals[rows, first + 1 :].T, values[rows], out=sums[pairs])
        offsets[first] = pairs.start - first - 1
    for second in range(1, n_classes):
        rows = slice(starts[second], starts[second + 1])
        sums[offsets[:second] + second] += duals[rows, :second].T @ values[rows]
    return sums


def _probabilities(margins: Floats, n_classes: int, sharpness: float) -> Floats:
    """Samples × classes, from pairs × samples."""
    n_samples = margins.shape[1]
    votes, worst = np.zeros((n_classes, n_samples), np.intp), np.full((n_classes, n_samples), np.inf)
    for first, pairs in _pairs_by_class(n_classes):
        later, later_wins = slice(first + 1, None), margins[pairs] > 0
        votes[later] += later_wins
        votes[first] += len(later_wins) - later_wins.sum(axis=0)
        np.minimum(worst[later], margins[pairs], out=worst[later])
        np.minimum(worst[first], -margins[pairs].max(axis=0), out=worst[first])
    scores, winner = sharpness * worst.T, (np.arange(n_samples), votes.argmax(axis=0))
    own = scores[winner]
    scores[winner] = -np.inf
    scores[winner] = np.maximum(own, scores.max(axis=1) + _LEAD)
    return softmax(scores)
