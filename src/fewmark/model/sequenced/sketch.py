"""A Gaussian sketch of the classes on the markers' beta values, which says what a few reads may stand for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.gaussian import pooled_gaussian
from fewmark.kernels.linear.softmax import principal_axes, softmax

_MOST_AXES = 20
_SAMPLES_AN_AXIS, _MARKERS_AN_AXIS = 8, 3
_LEAST_OWN_SHARE = 0.1
#: A read is sometimes miscalled, so even a site that is never methylated has some variance.
_LEAST_READ_VARIANCE = 0.03
_DRAWS_A_CLASS = 32
_NEGLIGIBLE_CLASS = 1e-3


class TrueBetas(NamedTuple):
    """What one sample's beta values may be, given its reads.

    Attributes
    ----------
    draws : ndarray of shape (n_draws, n_markers)
        Possible beta values.
    weights : ndarray of shape (n_draws,)
        Their probabilities.
    likeliest : ndarray of shape (n_markers,)
        The expected beta values, if the sample is of its likeliest class.
    misfit : float
        The reads' distance from the nearest class; over 1 is past the limit.
    """

    draws: Floats
    weights: Floats
    likeliest: Floats
    misfit: float


@dataclass(frozen=True, eq=False)
class ReadSketch:
    """Class means under one covariance, which is a few shared axes plus each marker's own variance.

    Unlike `PanelDensity`, it is of the beta values whatever the classifier makes of them, and it keeps the
    correlations of thousands of markers. Without them, many reads that all follow the tumour's purity would count as
    independent evidence.

    Attributes
    ----------
    means : ndarray of shape (n_classes, n_markers)
        The classes' mean beta values.
    axes : ndarray of shape (n_axes, n_markers)
        The main directions of variation within classes, each as long as its standard deviation.
    own_variances : ndarray of shape (n_markers,)
        The variance within classes that the axes leave.
    miscalled : float
        The least chance of a methylated read, and of an unmethylated one, whatever the class.
    platform_sd : float
        How far the true share of methylated reads is allowed to differ from an array's beta value.
    """

    means: Floats
    axes: Floats
    own_variances: Floats
    miscalled: float = 0.02
    platform_sd: float = 0.05

    @classmethod
    def fit(cls, betas: Floats, y: Indices, n_classes: int) -> "ReadSketch":
        """Estimate the sketch, with the axes by probabilistic principal components.

        Parameters
        ----------
        betas : ndarray of shape (n_samples, n_markers)
            The training values, which may be missing.
        y : ndarray of shape (n_samples,)
            The classes, as codes from 0.
        n_classes : int
            Their number.

        Returns
        -------
        ReadSketch
        """
        is_measured = np.isfinite(betas)
        usual = np.sum(betas, axis=0, where=is_measured) / np.maximum(is_measured.sum(axis=0), 1)
        gaussian = pooled_gaussian(np.where(is_measured, betas, usual), y, n_classes)
        freedom, width = max(len(y) - n_classes, 1), betas.shape[1]
        squares, directions = principal_axes(gaussian.residuals)
        count = min(_MOST_AXES, freedom // _SAMPLES_AN_AXIS, width // _MARKERS_AN_AXIS, len(squares))
        variances, directions = squares[::-1][:count] / freedom, directions.T[::-1][:count]
        rest = (width - variances.sum()) / (width - count)
        axes = np.sqrt(np.maximum(variances - rest, 0))[:, None] * directions
        own = np.maximum(1 - (axes**2).sum(axis=0), _LEAST_OWN_SHARE) * gaussian.spread**2
        means = gaussian.centre + gaussian.spread * gaussian.means
        return cls(means.astype(np.float32), (axes * gaussian.spread).astype(np.float32), own.astype(np.float32))

    @cached_property
    def read_variances(self) -> Floats:
        """Each marker's mean of b(1 − b), which is the variance of one read about a true beta value b."""
        within = self.own_variances + (self.axes**2).sum(axis=0)
        return np.maximum((self.means * (1 - self.means)).mean(axis=0) - within, _LEAST_READ_VARIANCE)

    @cached_property
    def _normals(self) -> Floats:
        """In pairs of opposite sign, from a stream that NumPy never changes."""
        half = np.random.RandomState(0).standard_normal((_DRAWS_A_CLASS // 2, sum(self.axes.shape)))
        return np.concatenate([half, -half])

    def true_betas(self, shares: Floats, depths: Floats) -> TrueBetas:
        """Draw one sample's beta values from their distribution given its reads, under equal class priors.

        Every sample gets the same random numbers, so its draws do not depend on the batch.

        Parameters
        ----------
        shares : ndarray of shape (n_markers,)
            The share of methylated reads, or NaN where a marker was not read.
        depths : ndarray of shape (n_markers,)
            The number of reads.

        Returns
        -------
        TrueBetas
        """
        axes, is_read = self.axes.astype(np.float64), np.isfinite(shares) & (depths > 0)
        noise = self.read_variances / np.where(is_read, depths, 1) + self.platform_sd**2
        precisions = np.where(is_read, 1 / (self.own_variances + noise), 0)
        gaps = np.where(is_read, shares - self.means.astype(np.float64), 0)

        # Given the class, the sample's position along the axes is Gaussian, with the same covariance for every class.
        covariance = np.linalg.inv(np.eye(len(axes)) + (axes * precisions) @ axes.T)
        pulls = (gaps * precisions) @ axes.T
        positions = pulls @ covariance
        squared_distances = gaps**2 @ precisions - (pulls * positions).sum(axis=1)

        # A Gaussian overrates what one read says, so the classes are weighed by the binomial likelihood at
        # their expected positions. A marker's own variance makes its reads count as fewer.
        expected = (self.means + positions @ axes)[:, is_read].clip(self.miscalled, 1 - self.miscalled)
        seen, effective_depths = shares[is_read], ((self.read_variances + self.own_variances) * precisions)[is_read]
        likelihoods = (seen * np.log(expected) + (1 - seen) * np.log1p(-expected)) @ effective_depths
        class_weights = softmax(likelihoods - (positions**2).sum(axis=1) / 2)
        likely = np.flatnonzero(class_weights > _NEGLIGIBLE_CLASS * class_weights.max())

        trust = self.own_variances * precisions  # the share of a marker's own deviation that its reads reveal
        along, across = np.split(self._normals, [len(axes)], axis=1)
        centres = self.means[likely] + (1 - trust) * (positions[likely] @ axes) + trust * gaps[likely]
        scatter = (1 - trust) * (along @ np.linalg.cholesky(covariance).T @ axes)
        scatter += np.sqrt(self.own_variances * (1 - trust)) * across
        draws = (centres[:, None] + scatter).reshape(-1, len(shares)).astype(np.float32)
        weights = np.repeat(class_weights[likely], _DRAWS_A_CLASS)
        likeliest = centres[class_weights[likely].argmax()].astype(np.float32)

        n_read = max(int(is_read.sum()), 1)
        limit = 2 * n_read + 3 * np.sqrt(2 * n_read)  # twice the expected squared distance, plus three of its SDs
        return TrueBetas(draws, weights / weights.sum(), likeliest, float(squared_distances.min() / limit))
