import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewmark.kernels.linear.softmax import softmax
from fewmark.model.shortlists import fit_threshold, listed_classes, written_lists


def scored(seed, n=6000):
    """Four uneven classes, of which the rare ones are the hard ones."""
    rng = np.random.default_rng(seed)
    y = rng.choice(4, n, p=[0.7, 0.2, 0.05, 0.05])
    means = np.array([-6, 0, 1, 2])
    return softmax(-(((means[y] + rng.standard_normal(n))[:, None] - means) ** 2) / 2), y, rng


def coverage(listed, y):
    return np.mean([listed[y == code, code].mean() for code in np.unique(y)])


@pytest.mark.parametrize("share_unlike", [0, 0.05])
def test_lists_cover_nine_in_ten_of_each_class_on_average_and_no_more(share_unlike):
    probabilities, y, rng = scored(0)
    threshold = fit_threshold(probabilities, y, rng.random(len(y)) < share_unlike, len(y))
    probabilities, y, rng = scored(1, 40_000)
    listed = listed_classes(probabilities, threshold, np.zeros(len(y)))
    listed[rng.random(len(y)) < share_unlike] = False
    assert coverage(listed, y) == pytest.approx(0.9, abs=0.015)


def test_a_model_without_a_threshold_lists_nine_tenths_of_the_probability():
    probabilities = np.array([[0.05, 0.6, 0.25, 0.1], [0.95, 0.03, 0.01, 0.01]])
    listed = listed_classes(probabilities, None, np.zeros(2))
    assert written_lists(listed, probabilities, np.array(list("abcd"))) == ["b; c; d", "a"]


def test_missing_markers_lengthen_a_list():
    probabilities = np.tile([0.4, 0.25, 0.2, 0.15], (3, 1))
    assert listed_classes(probabilities, 0.3, np.array([0, 0.1, 0.5])).sum(axis=1).tolist() == [1, 2, 4]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.none() | st.floats(0, 0.3), st.floats(0, 1))
def test_a_list_starts_with_the_likeliest_class_and_skips_none(seed, threshold, missing):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(7), 5)
    listed = listed_classes(probabilities, threshold, np.full(5, missing))
    in_order = np.take_along_axis(listed, np.argsort(-probabilities), axis=1).astype(int)
    assert in_order[:, 0].all()
    assert (np.diff(in_order) <= 0).all()
