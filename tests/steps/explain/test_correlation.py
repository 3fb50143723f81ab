import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewmark.data import view
from fewmark.data.view import View
from fewmark.steps.explain.correlation import best_correlated


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 60), st.integers(1, 12), st.integers(1, 70), st.booleans(), st.integers(0, 99))
def test_partners_are_those_of_the_whole_correlation_matrix(n_features, count, width, signed, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(100, 1, (20, n_features)).astype(np.float32)
    seeds = rng.permutation(n_features)[:5]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(view, "_BLOCK_VALUES", 20 * width)
        partners, r = best_correlated(View.of(X), seeds, count, signed)
    whole = np.corrcoef(X.T)[seeds]
    merit = whole.copy() if signed else np.abs(whole)
    merit[np.arange(len(seeds)), seeds] = -np.inf
    np.testing.assert_array_equal(partners, np.argsort(-merit)[:, : min(count, n_features - 1)])
    np.testing.assert_allclose(r, np.take_along_axis(whole, partners, axis=1), atol=1e-5)


def test_constant_columns_correlate_with_nothing():
    X = np.c_[np.full(7, 0.1), np.full(7, 0.3), np.arange(7)].astype(np.float32)
    partners, r = best_correlated(View.of(X), np.arange(3), 5)
    assert partners.tolist() == [[1, 2], [0, 2], [0, 1]]
    assert not r.any()


def test_no_seeds_or_no_other_column():
    X = np.arange(6, dtype=np.float32).reshape(3, 2)
    assert best_correlated(View.of(X), [], 3)[0].size == 0
    assert best_correlated(View.of(X[:, :1]), [0], 3)[0].shape == (1, 0)
