"""Fill missing values from the most similar training samples."""

from functools import cache
from typing import Any, Self

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.imputation import fill_from_nearest, partial_distances
from fewmark.steps.base import as_view
from fewmark.steps.frozen.transforms import FillMissing
from fewmark.steps.prepare.impute_mean import MeanImputer
from fewmark.steps.settings import require_number

MOST_DISTANCE_FEATURES = 2000


class KNNImputer(MeanImputer):
    """Fills a missing value with a weighted mean over the nearest training samples that have that feature.

    As in `knnImputation` of the R package DMwR, features are z-scored, the distance d is Euclidean over the
    sample's observed features, and the weights are exp(−d). Unlike there, a donor need not be complete: its
    distance is taken over the features that both have, and scaled up. Of a wide matrix, 2,000 evenly spaced
    features give the distances. None is computed until a value is found missing.

    Constant features are dropped, and so is one missing in more than `max_missing` of the training samples:
    filled from its few donors, it would mirror the samples' clusters and pass for a marker.

    Parameters
    ----------
    n_neighbors : int, default 10
        The number of training samples from which a gap is filled.
    max_missing : float, default 0.5
        A feature that is missing in a larger share of the training samples is dropped.

    Attributes
    ----------
    kept_ : ndarray of int
        The features that are kept.
    """

    method = "imputation of missing values from the {n_neighbors} nearest training samples"
    keeps_samples = True
    donors_: View | Floats

    def __init__(self, n_neighbors: int = 10, max_missing: float = 0.5) -> None:
        self.n_neighbors = n_neighbors
        self.max_missing = max_missing

    def check_settings(self) -> None:
        require_number(self, "n_neighbors", 1, whole=True)
        super().check_settings()

    def fit(self, X: Any, y: Any = None) -> Self:
        super().fit(X)
        if not isinstance(X, View):
            self.donors_ = np.asarray(self.donors_)  # the caller may change its array
        return self

    def _fit(self, X: View) -> None:
        super()._fit(X)
        self.donors_ = X.select(self.kept_)

    @property
    def can_be_stored(self) -> bool:
        return False  # its state is the training matrix, of which each fold would keep a copy

    def to_arrays(self) -> dict[str, Any]:
        return {**super().to_arrays(), "donors_": np.asarray(self.donors_)}

    def __getstate__(self) -> dict[str, Any]:
        # A view would take the whole cohort with it to another process.
        return super().__getstate__() | self.to_arrays() if hasattr(self, "donors_") else super().__getstate__()

    def apply(self, X: View) -> View:
        X, donors = X.select(self.kept_), as_view(self.donors_)
        neighbours = cache(lambda: _neighbours(X, donors))

        def fill(block: Floats, columns: Indices) -> Floats:
            gappy = np.flatnonzero(np.isnan(block.sum(axis=0)))
            if len(gappy):
                values = np.ascontiguousarray(block.T[gappy])
                known = np.ascontiguousarray(donors.take(columns[gappy]).T)
                fill_from_nearest(values, known, *neighbours(), self.n_neighbors)
                # A forced feature may have no donor.
                block.T[gappy] = FillMissing(self.means_).fill(values.T, columns[gappy]).T
            return block

        return X.map(fill)


def _neighbours(X: View, donors: View) -> tuple[Indices, Floats]:
    """For each row, the donors from nearest to farthest, and their distances."""
    columns = np.linspace(0, X.shape[1] - 1, min(X.shape[1], MOST_DISTANCE_FEATURES)).astype(np.intp)
    known = donors.take(columns).astype(np.float64)
    varies = np.fmax.reduce(known) > np.fmin.reduce(known)
    known = known[:, varies]
    mean, spread = np.nanmean(known, axis=0), np.nanstd(known, axis=0, ddof=1)

    def z_scores(rows: Floats) -> tuple[Floats, Floats]:
        z = ((rows - mean) / spread).astype(np.float32, order="C")
        return np.nan_to_num(z), np.isfinite(z).astype(np.float32)

    distances = partial_distances(*z_scores(X.take(columns[varies])), *z_scores(known))
    nearest = np.argsort(distances, axis=1, kind="stable")
    return nearest, np.take_along_axis(distances, nearest, axis=1)
