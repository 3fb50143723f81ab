"""An ensemble of small models, each on a few random features and samples."""

from collections.abc import Iterator
from math import isnan
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.kernels.arithmetic import standard_scaling
from fewmark.kernels.auc import binary_auc
from fewmark.runtime.threads import thread_map
from fewmark.steps.base import as_view
from fewmark.steps.classifier import Classifier
from fewmark.steps.classifiers.layers import SHARPNESS, check_layer_settings, to_probabilities
from fewmark.steps.classifiers.members import MEMBERS, Member, State
from fewmark.steps.one_against_rest import class_signs
from fewmark.steps.settings import require_choice, require_number

FEWEST_OF_A_CLASS = 5
MAX_MEMBER_ROWS = 20_000  # a support vector machine's kernel matrix is then 3.2 GB


class RandomSubspaceClassifier(Classifier):
    """A weighted mean of members' outputs: RELM, RSVM or RANN, by the kind of member.

    After "Large Scale Identification of Osteosarcoma Pathogenic Genes by Multiple Extreme Learning Machine",
    which gives each of 100 members √p of the p features and a tenth of the samples. It leaves the rest open,
    so this is a reconstruction. A member draws equally from every class, five samples at least, with
    replacement. Its weight is its AUC on the samples that it did not draw (the mean over classes), less 0.5,
    and no lower than zero. If every weight is zero, all count the same.

    Parameters
    ----------
    member : "elm", "svm" or "ann", default "elm"
        The kind of member: an extreme learning machine, an RBF support vector machine, or a neural network with one
        hidden layer. A saved ensemble of "svm" holds training samples' values.
    n_estimators : int, default 100
        The number of members.
    max_features : int or "sqrt", default "sqrt"
        The features for each member.
    max_samples : float, default 0.1
        A member's samples of each class, as a share of the mean class size.
    n_hidden : int, default 50
        The hidden units of "elm" and "ann".
    alpha : float, default 1.0
        The L2 penalty, which is 1 / C for "svm".
    max_iter : int, default 30
        The most L-BFGS steps of "ann".
    standardize : bool, default True
        Whether to scale each feature to mean 0 and variance 1 on the training samples.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.

    Attributes
    ----------
    members_ : list
        Each member's `columns` and fitted arrays.
    weights_ : ndarray of shape (n_estimators,)
        Each member's weight.
    n_iter_ : int
        The most L-BFGS steps that a member took; 1 for the other kinds.
    """

    method = "a random-subspace ensemble of {n_estimators} {member} models, weighted by out-of-bag AUC"
    sharpness = SHARPNESS

    def __init__(
        self,
        member: str = "elm",
        n_estimators: int = 100,
        max_features: int | str = "sqrt",
        max_samples: float = 0.1,
        n_hidden: int = 50,
        alpha: float = 1.0,
        max_iter: int = 30,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.member = member
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_samples = max_samples
        self.n_hidden = n_hidden
        self.alpha = alpha
        self.max_iter = max_iter
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_settings(self) -> None:
        require_choice(self, "member", *MEMBERS)
        require_number(self, "n_estimators", 1, 100_000, whole=True)
        require_number(self, "max_features", 1, whole=True, also=["sqrt"])
        require_number(self, "max_samples", 0, 1)
        require_number(self, "max_iter", 1, whole=True)
        check_layer_settings(self)

    @property
    def keeps_samples(self) -> bool:  # type: ignore[override]
        return self._member().keeps_samples

    def _member(self) -> Member:
        return MEMBERS[self.member](self.n_hidden, self.alpha, self.max_iter)

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._training_data(X, y)
        view, n_classes = as_view(X), len(self.classes_)
        each = max(FEWEST_OF_A_CLASS, round(self.max_samples * len(codes) / n_classes))
        if each * n_classes > MAX_MEMBER_ROWS:
            raise FewmarkError(
                f"A member of the ensemble takes at most {MAX_MEMBER_ROWS:,} samples, but would get "
                f"{each * n_classes:,}. Lower max_samples."
            )
        generators = self._rng().spawn(self.n_estimators)  # so a larger ensemble starts with the smaller one
        fitted = thread_map(lambda rng: self._fit_member(view, codes, each, rng), generators, self.n_jobs)
        self.members_ = [state for state, _ in fitted]
        self.weights_ = np.array([weight for _, weight in fitted])
        self.n_iter_ = max(int(state.get("steps", 1)) for state in self.members_)
        return self

    def _fit_member(self, X: View, y: Indices, each: int, rng: np.random.Generator) -> tuple[State, float]:
        width = round(np.sqrt(X.shape[1])) if self.max_features == "sqrt" else min(int(self.max_features), X.shape[1])
        state: State = {"columns": np.sort(rng.choice(X.shape[1], width, replace=False))}
        block = X.take(state["columns"])
        if self.standardize:
            state["centre"], state["factor"] = standard_scaling(block)
        values, sizes = _scaled(state, block), np.bincount(y)
        places = (sizes.cumsum() - sizes)[:, None] + rng.integers(sizes[:, None], size=(len(sizes), each))
        drawn, member = np.argsort(y, kind="stable")[places.ravel()], self._member()
        state |= member.fit(values[drawn], y[drawn], rng)
        left_out = np.bincount(drawn, minlength=len(y)) == 0
        return state, _edge_over_chance(class_signs(y).T[left_out] > 0, member.outputs(state, values)[left_out])

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Give the probabilities from the first member, the first two, and so on.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in training.

        Returns
        -------
        iterator of ndarray of shape (n_samples, n_classes)
        """
        return (to_probabilities(outputs, self.sharpness) for outputs in self._staged_outputs(self._checked(X)))

    def predict_proba(self, X: Any) -> Floats:
        return self._predict_proba(self._checked(X))

    def _checked(self, X: Any) -> View:
        check_is_fitted(self)
        return X if isinstance(X, View) else as_view(self._validated(X, reset=False))

    def _predict_proba(self, X: Floats | View) -> Floats:
        for outputs in self._staged_outputs(as_view(X)):
            last = outputs
        return to_probabilities(last, self.sharpness)

    def _staged_outputs(self, X: View) -> Iterator[Floats]:
        member, total = self._member(), 0.0
        plain_sum = weighted_sum = np.zeros(1)
        for count, (state, weight) in enumerate(zip(self.members_, self.weights_, strict=True), 1):
            if weight > 0 or total == 0:
                outputs = member.outputs(state, _scaled(state, X.take(state["columns"])))
                plain_sum, weighted_sum, total = plain_sum + outputs, weighted_sum + weight * outputs, total + weight
            yield weighted_sum / total if total > 0 else plain_sum / count


def _scaled(state: State, block: Floats) -> Floats:
    return (block - state["centre"]) * state["factor"] if "centre" in state else block.astype(np.float64)


def _edge_over_chance(positive: Array, outputs: Floats) -> float:
    """The columns' mean AUC less 0.5, or zero if that is lower. Columns that lack either sign are left out."""
    aucs = [auc for auc in map(binary_auc, positive.T.copy(), outputs.T.copy()) if not isnan(auc)]
    return max(0.0, float(np.mean(aucs)) - 0.5) if aucs else 0.0
