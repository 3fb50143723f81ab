"""Multiple regression under the parameter increasing method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.wrappers import line_errors
from fewmark.steps.wrappers.pim import PIM, Wrapper

_COLLINEAR = 1e-9  # share of a gene's variance; what is left below it is the rounding of float32 input


@dataclass(frozen=True)
class _Regression:
    """`unexplained` is each gene's residual on the chosen ones, so adding a gene is a regression on one variable."""

    z: Floats
    y: Floats
    unexplained: Floats
    fitted: Floats
    genes: tuple[int, ...] = ()

    @cached_property
    def _squares(self) -> Floats:
        return np.einsum("gi,gi->g", self.unexplained, self.unexplained)

    def assess(self, candidates: Indices) -> tuple[Floats, Floats]:
        residual = self.y - self.fitted
        squares = np.where(self._squares > _COLLINEAR * len(self.y), self._squares, np.inf)
        products = self.unexplained @ residual
        slopes = products / squares
        errors = line_errors(self.fitted, self.unexplained, slopes, np.zeros_like(slopes), self.y, np.ones_like(self.y))
        errors[np.isinf(squares)] = np.inf
        return errors[candidates], (residual @ residual - slopes * products)[candidates]

    def plus(self, gene: int) -> Self:
        direction = self.unexplained[gene] / np.sqrt(self._squares[gene])
        unexplained = np.multiply.outer(self.unexplained @ direction, -direction)
        unexplained += self.unexplained
        fitted = self.fitted + direction * (direction @ (self.y - self.fitted))
        return replace(self, unexplained=unexplained, fitted=fitted, genes=(*self.genes, gene))

    def weights(self) -> Floats:
        return np.r_[self.y.mean(), np.linalg.lstsq(self.z[list(self.genes)].T, self.y - self.y.mean())[0]]


class RegressionWrapper(Wrapper):
    """Least squares on targets of ±1 with an intercept, the class by sign, and genes added one at a time.

    Ties in accuracy go to the lower squared error. A model has at most n − 2 genes, and never one that is a linear
    function of its others.

    Parameters
    ----------
    n_models : int, default 10
        The number of combination models. Each starts from another of the best single genes.
    max_genes : int, default 10
        The most genes in one model. Genes are added one at a time, by training accuracy.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes seen in training, sorted.
    """

    method = f"multiple regression {PIM}"

    def _empty_model(self, z: Floats, y: Floats) -> _Regression:
        return _Regression(z, y, z, np.full(len(y), y.mean()))

    def _most_genes(self, n_samples: int) -> int:
        return max(1, min(self.max_genes, n_samples - 2))
