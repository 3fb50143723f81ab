"""A Gaussian sketch of the classes on a panel: how unusual a sample is, and what a missing marker may have been."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.linear.gaussian import pooled_gaussian

DRAWS = 16
_MOST_DRAWS = 1024
_VALUES_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False)
class PanelDensity:
    """Class means under one covariance, as `pooled_gaussian` gives them.

    Attributes
    ----------
    centre, spread : each feature's middle and its pooled SD, which standardise it.
    means : classes × features, standardised.
    correlation : within classes, among the leading features. Any others count as independent.
    n_draws : how many times a sample's missing features are drawn; an even number.
    covariates : the positions of the features from the sample sheet. They do not count toward a distance, or every
        patient of a rare category would be unlike the classes.
    """

    centre: Floats
    spread: Floats
    means: Floats
    correlation: Floats
    n_draws: int
    covariates: Indices = field(default_factory=lambda: np.empty(0, np.intp))

    def __post_init__(self) -> None:
        if not 2 <= self.n_draws <= _MOST_DRAWS:
            raise ValueError(f"{self.n_draws} is no number of draws")

    @classmethod
    def fit(cls, X: Floats, y: Indices, n_classes: int) -> "PanelDensity":
        gaussian = pooled_gaussian(X, y, n_classes)
        return cls(gaussian.centre, gaussian.spread, gaussian.means, gaussian.correlation, DRAWS)

    @property
    def _leading(self) -> slice:
        return slice(len(self.correlation))

    @cached_property
    def _within_precision(self) -> Floats:
        return np.linalg.inv(self.correlation)

    @cached_property
    def _total_precision(self) -> Floats:
        means = self.means[:, self._leading]
        return np.linalg.inv(self.correlation + means.T @ means / len(means))

    def distances(self, X: Floats, classes: Indices) -> Floats:
        """Each sample's squared Mahalanobis distance from the given class, per feature measured."""
        if len(self.covariates):
            X = np.where(np.isin(np.arange(X.shape[1]), self.covariates), np.nan, X)
        leading = self._leading
        gaps = (X[:, leading] - self.centre[leading]) / self.spread[leading] - self.means[classes, leading]
        missing = np.isnan(gaps)
        for rows, absent in _by_number_missing(missing):  # at its conditional mean, a missing feature adds nothing
            gaps[rows[:, None], absent] = _conditional(self._within_precision, gaps[rows], absent)[0]
        squared = np.einsum("ij,ij->i", gaps @ self._within_precision, gaps)
        return squared / np.maximum((~missing).sum(axis=1), 1)

    def completions(self, X: Floats) -> Floats:
        """Draws × samples × features: X with its missing values drawn given the others, whatever the class.

        Every sample gets the same random numbers, so its draws do not depend on the batch.
        """
        half = np.random.RandomState(0).standard_normal((self.n_draws // 2, X.shape[1]))  # NumPy freezes this stream
        noise = np.concatenate([half, -half])
        standard, missing = (X - self.centre) / self.spread, np.isnan(X)
        independent = noise * np.sqrt(1 + (self.means**2).mean(axis=0))
        drawn = np.repeat(independent[:, None], len(X), axis=1)
        for rows, absent in _by_number_missing(missing[:, self._leading]):
            mean, covariance = _conditional(self._total_precision, standard[rows, self._leading], absent)
            deviations = np.linalg.cholesky(covariance) @ noise.T[absent]
            drawn[:, rows[:, None], absent] = mean + deviations.transpose(2, 0, 1)
        return np.where(missing, drawn * self.spread + self.centre, X).astype(np.float32)

    def discriminants(self) -> Floats:
        """Classes × features weights of the linear discriminant, in the features' own units."""
        weights = self.means.copy()
        weights[:, self._leading] = weights[:, self._leading] @ self._within_precision
        return weights / self.spread


def _by_number_missing(missing: Array) -> Iterator[tuple[Indices, Indices]]:
    """Rows that lack equally many features, and so can be solved together, with those features for each row.

    Where all the rows lack the same ones, as when an assay omits them, these are given once.
    """
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        absent = np.nonzero(missing[rows])[1].reshape(len(rows), count)
        if (absent == absent[0]).all():
            yield rows, absent[:1]
            continue
        at_once = max(1, _VALUES_AT_ONCE // count**2)
        for start in range(0, len(rows), at_once):
            yield rows[start : start + at_once], absent[start : start + at_once]


def _conditional(precision: Floats, centred: Floats, absent: Indices) -> tuple[Floats, Floats]:
    """For each row, the mean and covariance of its absent features, given the rest."""
    covariance = np.linalg.inv(precision[absent[:, :, None], absent[:, None, :]])
    pull = np.take_along_axis(np.where(np.isnan(centred), 0, centred) @ precision, absent, axis=1)
    return -(covariance @ pull[:, :, None])[:, :, 0], covariance
