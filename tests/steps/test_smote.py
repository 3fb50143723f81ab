import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE as Peer

from fewmark.steps.prepare.smote import SMOTE
from tests.support import planted


def segments_used(members, new):
    """For each new row, the two members that it lies between, and how far along."""
    first, second = np.triu_indices(len(members), 1)
    direction, offset = members[second] - members[first], new[:, None] - members[first]
    along = (offset * direction).sum(axis=2) / (direction**2).sum(axis=1)
    misses = np.linalg.norm(offset - along.clip(0, 1)[..., None] * direction, axis=2)
    assert misses.min(axis=1).max() < 1e-5
    segment = misses.argmin(axis=1)
    return np.bincount(segment, minlength=len(first)) / len(new), along[np.arange(len(new)), segment]


@pytest.mark.parametrize("k", [1, 5])
def test_new_rows_are_distributed_as_those_of_imbalanced_learn(k):
    X, y = planted((6_000, 10), 6)
    X *= np.float32([1, 3, 0.2, 1, 1, 1])  # scaling would change the neighbours
    ours, theirs = (kind(k_neighbors=k, random_state=0).fit_resample(X, y) for kind in (SMOTE, Peer))
    np.testing.assert_array_equal(ours[1], theirs[1])
    (shares, along), (peer_shares, _) = (segments_used(X[y == "class01"], new[len(X) :]) for new, _ in (ours, theirs))
    np.testing.assert_array_equal(shares > 0.002, peer_shares > 0.002)
    np.testing.assert_allclose(shares, peer_shares, atol=0.025)
    np.testing.assert_allclose(np.quantile(along, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.03)


@given(st.lists(st.integers(1, 9), min_size=2, max_size=5), st.integers(0, 10_000))
def test_classes_of_any_size_are_evened_out_within_their_own_range(sizes, seed):
    X, y = planted(sizes, 10, seed=seed)
    resampled, labels = SMOTE(random_state=seed).fit_resample(X, y)
    np.testing.assert_array_equal(resampled[: len(X)], X)
    np.testing.assert_array_equal(labels[: len(X)], y)
    for label in set(y):
        own, all_rows = X[y == label], resampled[labels == label]
        assert len(all_rows) == max(sizes)
        np.testing.assert_allclose(all_rows.clip(own.min(axis=0), own.max(axis=0)), all_rows, atol=1e-6)
        assert len(np.unique(all_rows, axis=0)) == (1 if len(own) == 1 else max(sizes))
