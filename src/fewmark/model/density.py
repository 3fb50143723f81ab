"""A Gaussian sketch of the classes on a panel: how unusual a sample is, and what a missing marker may have been."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.linear.gaussian import LEADING, pooled_gaussian
from fewmark.runtime.storage import storable

DRAWS = 16


@storable
@dataclass(frozen=True, eq=False)
class PanelDensity:
    """What a model keeps of `pooled_gaussian`. Features past the leading ones count as independent."""

    centre: Floats
    spread: Floats
    means: Floats
    correlation: Floats

    @classmethod
    def fit(cls, X: Floats, y: Indices, n_classes: int) -> "PanelDensity":
        return cls(*pooled_gaussian(X, y, n_classes)[:4])

    @cached_property
    def _within_precision(self) -> Floats:
        return np.linalg.inv(self.correlation)

    @cached_property
    def _total_precision(self) -> Floats:
        leading = self.means[:, :LEADING]
        return np.linalg.inv(self.correlation + leading.T @ leading / len(leading))

    def distances(self, X: Floats, classes: Indices) -> Floats:
        """Each sample's squared Mahalanobis distance from the given class, per feature measured."""
        gaps = (X[:, :LEADING] - self.centre[:LEADING]) / self.spread[:LEADING] - self.means[classes, :LEADING]
        missing = np.isnan(gaps)
        for rows, absent in _patterns(missing):  # at its conditional mean, a missing feature adds nothing
            gaps[np.ix_(rows, absent)] = _conditional(self._within_precision, gaps[rows], absent)[0]
        squared = np.einsum("ij,ij->i", gaps @ self._within_precision, gaps)
        return squared / np.maximum((~missing).sum(axis=1), 1)

    def completions(self, X: Floats) -> Floats:
        """Draws × samples × features: X with its missing values drawn given the others, whatever the class.

        Every sample gets the same random numbers, so its draws do not depend on the batch.
        """
        half = np.random.RandomState(0).standard_normal((DRAWS // 2, X.shape[1]))  # a stream that never changes
        noise = np.r_[half, -half]
        standard, missing = (X - self.centre) / self.spread, np.isnan(X)
        drawn = np.repeat((noise * np.sqrt(1 + (self.means**2).mean(axis=0)))[:, None], len(X), axis=1)
        for rows, absent in _patterns(missing[:, :LEADING]):
            mean, covariance = _conditional(self._total_precision, standard[rows, :LEADING], absent)
            drawn[:, rows[:, None], absent] = mean + (noise[:, absent] @ np.linalg.cholesky(covariance).T)[:, None]
        return np.where(missing, drawn * self.spread + self.centre, X).astype(np.float32)

    def discriminants(self) -> Floats:
        """Classes × features weights of the linear discriminant, in the features' own units."""
        weights = self.means.copy()
        weights[:, :LEADING] = weights[:, :LEADING] @ self._within_precision
        return weights / self.spread


def _patterns(missing: Array) -> Iterator[tuple[Indices, Indices]]:
    """The rows that lack the same features, and those features."""
    alike: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(missing.any(axis=1)):
        alike.setdefault(missing[row].tobytes(), []).append(int(row))
    return ((np.array(rows), np.flatnonzero(missing[rows[0]])) for rows in alike.values())


def _conditional(precision: Floats, centred: Floats, absent: Indices) -> tuple[Floats, Floats]:
    """The mean and covariance of the absent features, given the rest."""
    covariance = np.linalg.inv(precision[absent][:, absent])
    return -np.where(np.isnan(centred), 0, centred) @ precision[absent].T @ covariance, covariance
