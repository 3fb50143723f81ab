"""kNN imputation against a plain version, on simulated data."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fewmark.data.view import View
from fewmark.runtime.cache import TaskStore
from fewmark.steps.prepare.impute_knn import KNNImputer
from tests.support import planted


def with_gaps(X, share, seed):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def plain_fill(train, new, k):
    """With complete training rows this is DMwR's knnImputation."""
    train, filled = train.astype(float), new.copy()
    spread = np.nanstd(train, axis=0, ddof=1)
    for row, column in np.argwhere(np.isnan(new)):
        donors = train[~np.isnan(train[:, column])]
        distances = np.sqrt(np.nanmean(((donors - new[row]) / spread) ** 2, axis=1) * np.isfinite(new[row]).sum())
        nearest = np.argsort(distances)[:k]
        filled[row, column] = np.average(donors[nearest, column], weights=np.exp(-distances[nearest]))
    return filled


@given(st.sampled_from([0, 0.15]), st.integers(1, 40), st.integers(0, 1000))
def test_matches_plain_version(training_gaps, k, seed):
    train = with_gaps(planted((10, 10, 10), seed=seed)[0], training_gaps, seed)
    new = np.vstack([with_gaps(planted((2, 2), seed=seed + 1)[0], 0.2, seed + 1), train[:3]])
    assert_allclose(KNNImputer(k, max_missing=1).fit(train).transform(new), plain_fill(train, new, k), atol=1e-4)


def test_wide_matrix_without_a_complete_row_is_filled_from_the_same_class():
    X, y = planted((15, 15), 12_000, shift=0)
    X[y == "class00"] += 6
    gappy = with_gaps(X, 0.1, 0)
    assert np.isnan(gappy).any(axis=1).all()
    filled = KNNImputer().fit_transform(gappy)
    assert np.sqrt(np.mean((filled - X)[np.isnan(gappy)] ** 2)) < 1.3
    assert_array_equal(filled[~np.isnan(gappy)], X[~np.isnan(gappy)])


def test_mostly_missing_features_are_dropped_and_an_empty_sample_gets_means():
    X, _ = planted(n_features=6)
    X[:40, 1], X[:, 4] = np.nan, np.nan
    imputer = KNNImputer().fit(X)
    assert imputer.get_feature_names_out().tolist() == ["x0", "x2", "x3", "x5"]
    assert_allclose(imputer.transform(np.full((1, 6), np.nan))[0], X[:, [0, 2, 3, 5]].mean(axis=0), atol=1e-6)
    assert_array_equal(imputer.freeze(np.array([3, 1]), View.of(X))[1], [5, 2])


def test_complete_values_cost_no_reading_of_donors_and_no_disk(tmp_path):
    X, _ = planted()
    reads = []
    imputer = KNNImputer().fit(View.of(X).map(lambda block, columns: reads.append(columns) or block))
    reads.clear()
    assert_array_equal(imputer.transform(X), X)
    assert not reads
    TaskStore(tmp_path).put("task", imputer)
    assert not list(tmp_path.iterdir())


def test_later_changes_to_the_training_array_do_not_matter():
    X, _ = planted()
    new, imputer = with_gaps(X[:5], 0.3, 0), KNNImputer().fit(X)
    before = imputer.transform(new)
    X[:] = 0
    assert_array_equal(imputer.transform(new), before)
