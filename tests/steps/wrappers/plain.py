"""The wrappers written the slow way: every candidate's model is fitted from nothing, by scikit-learn where it can be.

Each `fit(Z, y)` takes standardised samples × genes and targets of ±1, and returns the training errors, the loss
that breaks ties, and a function that scores new rows.
"""

from itertools import product

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVC


def standardised(X, new=None):
    X = X.astype(float)
    return ((X if new is None else new) - X.mean(axis=0)) / X.std(axis=0, ddof=1)


def wrong(scores, y):
    return np.where(np.abs(scores) < 1e-9, 1 if y.sum() > 0 else -1, np.sign(scores)) != y


def knn(Z, y):
    def votes(new, leave_out=False):
        distances = ((new[:, None] - Z) ** 2).sum(axis=2)
        if leave_out:
            np.fill_diagonal(distances, np.inf)
        return y[distances.argsort(axis=1, kind="stable")[:, :3]].sum(axis=1)

    own = votes(Z, leave_out=True)
    return wrong(own, y).sum(), -own @ y, lambda new: votes(new) / 3


def regression(Z, y):
    score = LinearRegression().fit(Z, y).predict
    return wrong(score(Z), y).sum(), ((score(Z) - y) ** 2).sum(), score


def voting(Z, y):
    first, second = Z[y > 0], Z[y < 0]
    weights = (first.mean(axis=0) - second.mean(axis=0)) / (first.std(axis=0, ddof=1) + second.std(axis=0, ddof=1))
    middle = (first.mean(axis=0) + second.mean(axis=0)) / 2
    total = (Z - middle) @ weights
    (scale,), (squares,), *_ = np.linalg.lstsq(total[:, None], y)
    return wrong(total, y).sum(), squares, lambda new: scale * (new - middle) @ weights


def svm(Z, y):
    cost = np.linalg.norm(Z, axis=1).mean() ** -2
    weights = SVC(kernel="linear", C=cost, tol=1e-5).fit(Z, y).coef_[0]
    # Where a range of biases is optimal, libsvm returns any of them, and we its middle.
    biases = y - Z @ weights
    hinge = np.maximum(0, 1 - y * (Z @ weights + biases[:, None])).sum(axis=1)
    best = biases[hinge < hinge.min() + 1e-9]
    bias = (best.min() + best.max()) / 2
    return wrong(Z @ weights + bias, y).sum(), hinge.min(), lambda new: new @ weights + bias


def activations(Z, centres=0.0, slopes=2.0):
    high = expit(slopes * (Z - centres))
    patterns = np.array(list(product((False, True), repeat=Z.shape[1])))
    return np.where(patterns, high[:, None], 1 - high[:, None]).prod(axis=2)


def sweep_outputs(Z, y):
    A = activations(Z)
    return np.linalg.solve(A.T @ A + 0.001 * np.eye(A.shape[1]), A.T @ y)


def fnn(Z, y):
    outputs = sweep_outputs(Z, y)
    own = activations(Z) @ outputs
    return wrong(own, y).sum(), ((own - y) ** 2).sum(), lambda new: activations(new) @ outputs


def bfcs(Z, y):
    """The errors and loss are those of the last round."""
    shares, rounds = np.full(len(y), 1 / len(y)), []
    for gene in range(Z.shape[1]):
        A, root = activations(Z[:, [gene]]), np.sqrt(shares)
        outputs = np.linalg.lstsq(A * root[:, None], y * root)[0]
        missed = wrong(A @ outputs, y)
        error, squares = round(shares @ missed, 12), shares @ (A @ outputs - y) ** 2
        floored = max(error, 1 / (20 * len(y)))
        rounds.append((np.log((1 - floored) / floored) / 2, outputs))
        shares = shares * np.exp(np.where(missed, 1, -1) * rounds[-1][0])
        shares /= shares.sum()

    def score(new):
        votes = [np.sign(activations(new[:, [gene]]) @ outputs) for gene, (_, outputs) in enumerate(rounds)]
        return np.average(votes, axis=0, weights=[alpha for alpha, _ in rounds])

    return error, squares, score


def increasing(fit, Z, y, n_models, size):
    """Each model's genes in the order chosen."""
    ranking = sorted(range(Z.shape[1]), key=lambda gene: fit(Z[:, [gene]], y)[:2])
    models = [[start] for start in ranking[:n_models]]
    for genes in models:
        while len(genes) < size:
            unused = [gene for gene in ranking if gene not in genes]
            genes.append(min(unused, key=lambda gene, genes=genes: fit(Z[:, [*genes, gene]], y)[:2]))
    return models
