"""A linear support vector machine under the parameter increasing method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.wrappers import svm_errors, svm_with_gene
from fewmark.steps.base import best_first
from fewmark.steps.settings import require_number
from fewmark.steps.wrappers.pim import PIM, Wrapper

_TOLERANCE = 1e-3
_EXACT_WORK = 26**2 * 1000  # samples² × candidates in Takahashi 2006; one SVM costs about samples²
_SHORTEST_LIST = 50


@dataclass(frozen=True)
class _Machine:
    """A candidate adds its outer product to `gram`, and its dual problem starts from the present `coefficients`."""

    z: Floats
    y: Floats
    shortlist: int
    gram: Floats
    coefficients: Floats
    bias: float = 0.0
    genes: tuple[int, ...] = ()

    def assess(self, candidates: Indices) -> tuple[Floats, Floats]:
        promise = np.abs(self.z @ (self.coefficients if self.genes else self.y))[candidates]
        errors, loss = np.full(len(candidates), np.inf), -promise
        exact = best_first(promise)[: self.shortlist]
        errors[exact], loss[exact] = svm_errors(
            self.z[candidates[exact]], self.gram, self.y, _TOLERANCE, self.coefficients
        )
        return errors, loss

    def plus(self, gene: int) -> Self:
        gram, coefficients = np.empty_like(self.gram), self.coefficients.copy()
        bias = svm_with_gene(self.gram, self.z[gene], self.y, _TOLERANCE, gram, coefficients)
        return replace(self, gram=gram, coefficients=coefficients, bias=bias, genes=(*self.genes, gene))

    def weights(self) -> Floats:
        return np.r_[self.bias, self.z[list(self.genes)] @ self.coefficients]


class SVMWrapper(Wrapper):
    """A linear SVM with SVM-light's default cost, C = 1/(mean ‖x‖)², and genes added one at a time.

    C is worked out anew for every set of genes. Ties in accuracy go to the lower hinge loss.

    Parameters
    ----------
    n_models : int, default 10
        The number of combination models. Each starts from another of the best single genes.
    max_genes : int, default 10
        The most genes in one model. Genes are added one at a time, by training accuracy.
    shortlist : int, "auto" or None, default "auto"
        How many candidates get an SVM of their own at each step, or None for all, as in the paper. They are the genes
        with the largest |Σ αᵢyᵢxᵢ|, which would lower the SVM's objective fastest; at the first step, those whose class
        means differ most. "auto" is 1,000 for the paper's 26 samples, and falls with the square of their number to no
        fewer than 50.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes seen in training, sorted.
    """

    method = f"a linear support vector machine {PIM}"

    def __init__(
        self, n_models: int = 10, max_genes: int = 10, shortlist: int | str | None = "auto", n_jobs: int | None = None
    ) -> None:
        super().__init__(n_models, max_genes, n_jobs)
        self.shortlist = shortlist

    def check_settings(self) -> None:
        super().check_settings()
        require_number(self, "shortlist", 1, whole=True, also=["auto", None])

    def _n_exact(self, n_samples: int, n_features: int) -> int:
        wanted = max(_SHORTEST_LIST, _EXACT_WORK // n_samples**2) if self.shortlist == "auto" else self.shortlist
        return min(n_features, int(wanted or n_features))

    def _empty_model(self, z: Floats, y: Floats) -> _Machine:
        return _Machine(z, y, self._n_exact(len(y), len(z)), np.zeros((len(y), len(y))), np.zeros(len(y)))

    def _seconds_per_gene(self, n_samples: int, n_features: int) -> float:
        return (7e-6 + 1e-9 * n_samples**2) * self._n_exact(n_samples, n_features)
