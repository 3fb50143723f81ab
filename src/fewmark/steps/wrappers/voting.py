"""Weighted voting under the parameter increasing method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.wrappers import line_errors
from fewmark.steps.wrappers.pim import PIM, Wrapper

_LEAST_NOISE = 0.01  # of a gene's overall SD, for genes that are constant within both classes
_TINY = 1e-12


@dataclass(frozen=True)
class _Voting:
    """A gene's vote is `offset + slope * z` whatever the other genes, so a candidate just adds its own to `total`."""

    z: Floats
    y: Floats
    slopes: Floats
    offsets: Floats
    total: Floats
    genes: tuple[int, ...] = ()

    def assess(self, candidates: Indices) -> tuple[Floats, Floats]:
        n = len(self.y)
        errors = line_errors(self.total, self.z, self.slopes, self.offsets, self.y, np.ones(n))
        agreement = self.total @ self.y + self._dot(self.y)
        squares = self.total @ self.total + 2 * self._dot(self.total) + n * self.offsets**2 + (n - 1) * self.slopes**2
        return errors[candidates], (n - agreement**2 / np.maximum(squares, _TINY))[candidates]

    def _dot(self, vector: Floats) -> Floats:
        """Each gene's votes times a vector."""
        return self.offsets * vector.sum() + self.slopes * (self.z @ vector)

    def plus(self, gene: int) -> Self:
        total = self.total + self.offsets[gene] + self.slopes[gene] * self.z[gene]
        return replace(self, total=total, genes=(*self.genes, gene))

    def weights(self) -> Floats:
        genes = list(self.genes)
        scale = self.total @ self.y / np.maximum(self.total @ self.total, _TINY)
        return scale * np.r_[self.offsets[genes].sum(), self.slopes[genes]]


class WeightedVotingWrapper(Wrapper):
    """Weighted voting (Golub et al. 1999), with genes added one at a time.

    A gene votes (m₁ − m₂)/(s₁ + s₂) · (x − (m₁ + m₂)/2), and the sign of the summed votes gives the class. The sum is
    multiplied by the positive factor that fits it best to targets of ±1. That changes no model's class, but lets
    models be averaged and classes compared; the squared error that remains breaks ties in accuracy.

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

    method = f"weighted voting {PIM}"

    def _empty_model(self, z: Floats, y: Floats) -> _Voting:
        sides = z[:, y > 0], z[:, y < 0]
        positive, negative = (side.mean(axis=1) for side in sides)
        noise = sum(side.std(axis=1, ddof=int(side.shape[1] > 1)) for side in sides)
        slopes = (positive - negative) / np.maximum(noise, _LEAST_NOISE)
        return _Voting(z, y, slopes, -slopes * (positive + negative) / 2, np.zeros(len(y)))
