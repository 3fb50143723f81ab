"""The small models that a random-subspace ensemble is made of.

Each takes standardised float64 features and as many samples of one class as of another. Its outputs are laid
out as in `layers`.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from fewmark.arrays import Array, Floats, Indices
from fewmark.steps.classifiers.layers import fit_outputs, random_layer, sigmoid_in_place
from fewmark.steps.one_against_rest import class_signs

State = dict[str, Array]
_SVM_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Member:
    """The settings of one kind of member. A fitted one is just its `State`."""

    keeps_samples: ClassVar[bool] = False

    n_hidden: int
    alpha: float
    max_iter: int

    def fit(self, X: Floats, y: Indices, rng: np.random.Generator) -> State:
        raise NotImplementedError

    def outputs(self, state: State, X: Floats) -> Floats:
        raise NotImplementedError


def _hidden(state: State, X: Floats) -> Floats:
    inputs = X @ state["weights"]
    inputs += state["biases"]
    return sigmoid_in_place(inputs)


class ELMMember(Member):
    """An extreme learning machine, as in `ELMClassifier`."""

    def fit(self, X: Floats, y: Indices, rng: np.random.Generator) -> State:
        weights, biases = random_layer(X.shape[1], self.n_hidden, rng)
        layer = {"weights": weights, "biases": biases}
        coef, intercept = fit_outputs(_hidden(layer, X), y, self.alpha)
        return layer | {"coef": coef, "intercept": intercept}

    def outputs(self, state: State, X: Floats) -> Floats:
        return _hidden(state, X) @ state["coef"] + state["intercept"]


class ANNMember(ELMMember):
    """The same layers, all fitted by `max_iter` steps of L-BFGS, with logistic outputs p given as 2p − 1.

    The loss is the summed cross-entropy of each class against the rest, plus `alpha` / 2 times the squared weights.
    """

    def fit(self, X: Floats, y: Indices, rng: np.random.Generator) -> State:
        signs = class_signs(y).T.copy()
        weights, biases = random_layer(X.shape[1], self.n_hidden, rng)
        coef, intercept = random_layer(self.n_hidden, signs.shape[1], rng)
        start = {"weights": weights, "biases": biases, "coef": coef, "intercept": intercept}
        ends = np.cumsum([part.size for part in start.values()])

        def unpacked(flat: Floats) -> State:
            parts = zip(start.items(), ends, strict=True)
            return {name: flat[end - part.size : end].reshape(part.shape) for (name, part), end in parts}

        def objective(flat: Floats) -> tuple[float, Floats]:
            loss, gradient = self.loss_and_gradient(unpacked(flat), X, signs)
            return loss, _packed(gradient)

        options = {"maxiter": self.max_iter, "maxcor": 5}
        best = minimize(objective, _packed(start), jac=True, method="L-BFGS-B", options=options)
        return unpacked(best.x) | {"steps": np.array(best.nit)}

    def loss_and_gradient(self, state: State, X: Floats, signs: Floats) -> tuple[float, State]:
        hidden = _hidden(state, X)
        margins = signs * (hidden @ state["coef"] + state["intercept"])
        errors = -signs * sigmoid_in_place(-margins)
        passed_back = np.dot(errors, state["coef"].T) * hidden * (1 - hidden)
        squares = np.vdot(state["weights"], state["weights"]) + np.vdot(state["coef"], state["coef"])
        gradient = {
            "weights": X.T @ passed_back + self.alpha * state["weights"],
            "biases": passed_back.sum(axis=0),
            "coef": hidden.T @ errors + self.alpha * state["coef"],
            "intercept": errors.sum(axis=0),
        }
        return float(np.logaddexp(0, -margins).sum() + self.alpha / 2 * squares), gradient

    def outputs(self, state: State, X: Floats) -> Floats:
        return np.tanh(super().outputs(state, X) / 2)


def _packed(state: State) -> Floats:
    return np.concatenate([part.ravel() for part in state.values()])


class SVMMember(Member):
    """A support vector machine for each class against the rest: RBF kernel, γ = 1/m and C = 1/`alpha`."""

    keeps_samples = True

    def fit(self, X: Floats, y: Indices, rng: np.random.Generator) -> State:
        from fewmark.kernels.linear.smo import solve_dual  # the other members need no numba

        gram, signs, limits = _rbf(X, X), class_signs(y), np.full(len(X), 1 / self.alpha)
        duals = np.zeros(signs.shape)
        intercept = [solve_dual(gram, signs[k], limits, _SVM_TOLERANCE, duals[k]) for k in range(len(signs))]
        used = duals.any(axis=0)
        return {"vectors": X[used], "coef": duals.T[used], "intercept": np.array(intercept)}

    def outputs(self, state: State, X: Floats) -> Floats:
        return _rbf(X, state["vectors"]) @ state["coef"] + state["intercept"]


def _rbf(X: Floats, vectors: Floats) -> Floats:
    gamma = 1 / X.shape[1]
    exponents = X @ (2 * gamma * vectors.T)
    exponents -= gamma * np.einsum("ij,ij->i", X, X)[:, None]
    exponents -= gamma * np.einsum("ij,ij->i", vectors, vectors)
    return np.exp(exponents, out=exponents)


MEMBERS: dict[str, type[Member]] = {"elm": ELMMember, "svm": SVMMember, "ann": ANNMember}
