"""Ranking by entry into the LASSO path."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import Lasso

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.linear.lasso import descend
from fewmark.runtime.rounds import allow_stop
from fewmark.runtime.threads import thread_map
from fewmark.steps.one_against_rest import class_signs, modelled_classes
from fewmark.steps.rankers.shortlist import ShortlistRanker
from fewmark.steps.settings import require_choice, require_number


class LassoRanker(ShortlistRanker):
    """Rank features by the penalties at which they enter the LASSO of each class against the rest.

    Features and class indicators are standardised, so a penalty is on the scale of a correlation, and a small
    class counts as much as a large one. The penalties fall geometrically from the largest correlation. Features
    that never enter score zero. ANOVA F breaks ties.

    Ren 2022 used scikit-learn's `Lasso` with its defaults. Read literally, that regresses on class numbers with
    a penalty of 1: renaming classes changes the ranking, and on beta values most or all weights are zero.

    Parameters
    ----------
    n_features_to_select : int or None, default None
        The most features to keep. None keeps them all, in order.
    combine : "sum" or "max", default "sum"
        How the classes' entry penalties make one score. "sum" favours a feature that serves several classes, which a
        small panel for many classes needs. "max" takes the first entry into any model.
    n_alphas : int, default 100
        The number of penalties.
    eps : float, default 0.01
        The last penalty as a share of the first.
    tol : float, default 0.001
        A fit ends when a sweep moves no weight by this share of the penalty.
    literal : bool, default False
        Whether to rank by the absolute weights of that literal reading instead.
    max_candidates : int or None, default 25000
        Of more features than this, the model sees only a shortlist of this length, and the others score zero. None sets
        no limit.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's score. Higher is better.
    order_ : ndarray of int
        The features kept, best first.
    """

    method = "LASSO ranking"

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        combine: str = "sum",
        n_alphas: int = 100,
        eps: float = 0.01,
        tol: float = 1e-3,
        literal: bool = False,
        max_candidates: int | None = 25_000,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.combine = combine
        self.n_alphas = n_alphas
        self.eps = eps
        self.tol = tol
        self.literal = literal
        self.max_candidates = max_candidates
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        require_choice(self, "combine", "sum", "max")
        require_number(self, "n_alphas", 2, 10_000, whole=True)
        require_number(self, "eps", 1e-4, 0.99)
        require_number(self, "tol", 1e-6, 0.1)
        require_choice(self, "literal", True, False)

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        n_candidates, n_models = self._n_candidates(n_features), len(modelled_classes(n_classes))
        sweeps = 1.5e-9 * n_models * min(n_samples, n_candidates)
        return self.n_alphas * n_samples * (sweeps + n_candidates * (5e-10 + 4e-11 * n_models))

    def _importances(self, X: View, y: Indices) -> Floats:
        if self.literal:
            return np.abs(Lasso().fit(np.asarray(X, np.float64), y).coef_)[None]
        columns = np.empty(X.shape[::-1], np.float32)
        for span, block in X.blocks():
            columns[span] = _unit_length(block.T)
        targets = _unit_length(class_signs(y) > 0)
        entry = np.zeros((len(targets), len(columns)))
        for penalty, weights in self._path(columns, targets):
            allow_stop()
            entry[(entry == 0) & (weights != 0)] = penalty
        return (np.sum if self.combine == "sum" else np.max)(entry, axis=0)[None]

    def _path(self, columns: Floats, targets: Floats) -> Iterator[tuple[float, Floats]]:
        """Each penalty below the first, and the weights at it as targets × features."""
        correlations = np.abs(targets @ columns.T)
        if not correlations.any():
            return
        ratio, penalty = self.eps ** (1 / (self.n_alphas - 1)), float(correlations.max())
        weights = earlier = np.zeros(correlations.shape)
        for _ in range(self.n_alphas - 1):
            # Correlations seldom move faster than the penalty; `_solve` catches those that do.
            working = (weights != 0) | (correlations > penalty * max(2 * ratio - 1, ratio / 2))
            # The path is piecewise linear, so its last stretch is a good guess at the next.
            guess = weights + ratio * (weights - earlier)
            earlier, weights, penalty = weights, np.where(guess * weights > 0, guess, 0), penalty * ratio
            correlations = self._solve(columns, targets, working, penalty, weights)
            yield penalty, weights

    def _solve(self, columns: Floats, targets: Floats, working: Array, penalty: float, weights: Floats) -> Floats:
        """Update the weights, widening the working sets until no other feature would enter.

        Returns the features' absolute correlations with the residuals.
        """

        def residual(k: int) -> Floats:
            return descend(columns, targets[k], np.flatnonzero(working[k]), penalty, self.tol * penalty, weights[k])

        correlations, unsettled = np.empty(weights.shape, np.float32), np.arange(len(targets))
        while unsettled.size:
            residuals = np.array(thread_map(residual, unsettled.tolist(), self.n_jobs))
            correlations[unsettled] = np.abs(residuals @ columns.T)
            missed = (correlations > penalty) & ~working
            working |= missed
            unsettled = np.flatnonzero(missed.any(axis=1))
        return correlations


def _unit_length(rows: Array) -> Floats:
    """Each row centred and of length 1, or zero if it is constant."""
    centred = rows - rows.mean(axis=1, dtype=np.float64, keepdims=True)
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    return np.ascontiguousarray(centred / np.where(length > 0, length, np.inf), np.float32)
