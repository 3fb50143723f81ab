import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom, nchypergeom_wallenius

from fewmark.steps.explain.tails import hypergeometric_tail, wallenius_tail
from tests.support import shared


def draw_by_draw(set_size, list_size, universe, odds):
    """P(X ≥ 0), P(X ≥ 1), ... straight from the definition of Wallenius' urn."""
    taken = np.arange(set_size + 2)
    chances = (taken == 0).astype(float)
    for drawn in range(list_size):
        inside, outside = odds * (set_size - taken).clip(0), (universe - set_size - drawn + taken).clip(0)
        total = np.maximum(inside + outside, 1e-300)
        chances = chances * outside / total + np.roll(chances * inside / total, 1)
    return chances[::-1].cumsum()[::-1]


def every_overlap(set_size, list_size, universe):
    return np.arange(set_size + 2), np.full(set_size + 2, set_size), list_size, universe


def test_both_tails_match_phyper():
    for row in pd.read_csv(shared("reference/enrichment/phyper_padjust.tsv"), sep="\t").itertuples():
        counts = np.array([row.overlap]), np.array([row.set_size]), row.list_size, row.universe
        np.testing.assert_allclose(hypergeometric_tail(*counts), row.p, rtol=1e-9)
        np.testing.assert_allclose(wallenius_tail(*counts, np.ones(1)), row.p, rtol=1e-6)


@pytest.mark.parametrize(("set_size", "list_size", "odds"), [(10, 20, 0.4), (80, 400, 1.7), (500, 1800, 2.5)])
def test_wallenius_matches_scipy(set_size, list_size, odds):
    counts = every_overlap(set_size, list_size, 20_000)
    expected = nchypergeom_wallenius.sf(counts[0] - 1, 20_000, set_size, list_size, odds)
    np.testing.assert_allclose(wallenius_tail(*counts, np.full(set_size + 2, odds)), expected, rtol=1e-5, atol=1e-7)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([1, 2, 5, 30, 300, 20_000]), st.floats(-7, 7))
def test_tails_keep_their_digits_at_any_size(data, universe, log_odds):
    set_size, list_size = (data.draw(st.integers(0, min(universe, 400))) for _ in range(2))
    counts, odds = every_overlap(set_size, list_size, universe), np.exp(log_odds)
    biased = wallenius_tail(*counts, np.full(set_size + 2, odds))
    np.testing.assert_allclose(biased, draw_by_draw(set_size, list_size, universe, odds), rtol=1e-5, atol=1e-250)
    plain = hypergeom.sf(counts[0] - 1, universe, set_size, list_size)
    np.testing.assert_allclose(hypergeometric_tail(*counts), plain, rtol=1e-8, atol=1e-300)
