import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fewmark
from fewmark.data.view import View
from fewmark.steps.frozen.transfer import RankLevels
from fewmark.steps.transfer import discriminant
from tests.support import planted
from tests.transfer.sites import FEATURES, balanced_accuracy, call_rate, pooled, site


def plain_levels(row, references, levels):
    measured = np.isfinite(row[references])
    known = row[references][measured]
    if len(known) < 2 or np.ptp(known) == 0:
        return np.full(len(row), np.nan)
    ranks = [((known < value).sum() + (known <= value).sum()) / 2 / len(known) for value in row]
    return np.where(np.isnan(row), np.nan, np.quantile(levels[measured], ranks))


@given(st.integers(0, 10_000), st.integers(2, 33), st.sampled_from([2, 5, 1000]))
def test_levels_match_a_plain_version_with_ties_and_gaps(seed, n_references, n_distinct):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((5, 40)) < 0.3, np.nan, rng.integers(n_distinct, size=(5, 40))).astype(np.float32)
    references, levels = rng.permutation(40)[:n_references], np.sort(rng.normal(size=n_references))
    step = RankLevels(np.arange(40), references, levels, fewest=2, platform_noise=1.0)
    expected = [plain_levels(row, references, levels) for row in values]
    np.testing.assert_allclose(np.asarray(step.apply(View.of(values, scale="log"))), expected, atol=1e-5)


def test_without_a_platforms_effects_the_discriminant_is_scikit_learns(monkeypatch):
    for constant in ("_SHRINKAGE", "_COMMON_SHIFT", "_FLATTENING"):
        monkeypatch.setattr(discriminant, constant, 0.0)
    X, y = planted((300, 300, 300), n_features=6, shift=0.7)
    expected = LinearDiscriminantAnalysis().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(fewmark.PortableDiscriminant(1e-6).fit(X, y).predict_proba(X), expected, atol=3e-3)


def test_another_platform_gets_right_calls_where_the_default_gets_none(portable, default):
    matrix, sheet = site("away", offsets=1.5, level=3)
    table = portable.predict(matrix)
    called = (table["call"] != "no call").to_numpy()
    assert call_rate(default, matrix) == 0
    assert called.mean() > 0.5
    assert (table["call"].to_numpy() == sheet["label"].to_numpy())[called].mean() > 0.9


def test_one_sample_on_any_scale_gets_the_answer_that_it_gets_in_a_batch(portable, tmp_path):
    matrix, _ = site("away", offsets=1.5)
    portable.save(tmp_path / "model.fewmark")
    alone = fewmark.predict(tmp_path / "model.fewmark", 2 ** matrix.iloc[[7]])
    in_batch = portable.predict(matrix).iloc[[7]]
    assert alone["p_A"].item() == pytest.approx(in_batch["p_A"].item(), abs=1e-6)
    assert alone["call"].item() == in_batch["call"].item()


def test_a_platform_may_lack_the_lower_half_of_the_features(portable):
    matrix, sheet = site("away", offsets=0.5)
    upper = matrix.loc[:, matrix.mean() > matrix.mean().median()]
    assert balanced_accuracy(portable, upper, sheet) > balanced_accuracy(portable, matrix, sheet) - 0.06
    assert call_rate(portable, upper) > 0.5


def test_constant_and_scrambled_profiles_get_no_call(portable):
    matrix, _ = site("away")
    scrambled = pd.DataFrame(np.random.default_rng(0).permuted(matrix.to_numpy(), axis=1), matrix.index, FEATURES)
    assert call_rate(portable, scrambled) == 0
    assert call_rate(portable, matrix * 0 + 7) == 0


def test_it_lists_what_it_needs_and_says_when_that_is_absent(portable_results, portable):
    matrix, _ = site("away")
    references = portable_results.tables["references"]["feature"].tolist()
    needed = matrix[list(dict.fromkeys(portable.panel + references))]
    np.testing.assert_allclose(portable.predict(needed)["p_A"], portable.predict(matrix)["p_A"])
    with pytest.raises(fewmark.FewmarkError, match=r"needs at least 20 of them.*fewmark adapt"):
        portable.predict(matrix[portable.panel[:15]])


def test_centring_lets_a_filter_see_both_directions_in_pooled_studies():
    matrix, sheet = pooled(site("low", (30, 10)), site("high", (10, 30), level=9))

    def share_higher_in_the_first_class(values):
        kept = fewmark.StudentFilter(30, "difference", 1).fit(values, sheet["label"])
        return (kept.difference_[kept.order_] > 0).mean()

    assert share_higher_in_the_first_class(matrix) in (0, 1)
    assert 0.3 < share_higher_in_the_first_class(fewmark.SampleCentring().fit_transform(matrix)) < 0.7
