import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from fewmark.steps.explain import correlation
from fewmark.steps.explain.markers import Markers, confused_pairs
from tests.steps.explain.fits import final_fit, knowledge
from tests.support import planted


def test_planted_markers_name_their_classes_and_direction():
    X, y = planted((30, 20, 8, 15, 25), shift=4)
    X[:, 10] += 5 * np.isin(y, ["class01", "class03"])
    table = Markers().explain(final_fit(X, y, [4, 1, 10])).tables["markers"]
    assert table[["feature", "marks", "direction"]].to_numpy().tolist() == [
        ["f4", "class02", "high"],
        ["f1", "class00", "low"],
        ["f10", "class01; class03", "high"],
    ]
    np.testing.assert_allclose(table["effect"], [4, 4, 5], atol=0.9)


def test_effect_for_two_classes_is_cohens_d():
    X, y = planted((12, 20), shift=2)
    table = Markers().explain(final_fit(X, y, range(8))).tables["markers"]
    t = ttest_ind(X[y == "class00", :8], X[y == "class01", :8]).statistic
    np.testing.assert_allclose(table["effect"], np.abs(t) * np.sqrt(1 / 12 + 1 / 20), rtol=1e-4)
    assert list(table["marks"]) == list(np.where(t > 0, "class00", "class01"))


def test_markers_without_noise_or_without_signal():
    X, y = planted((5, 4, 1))
    X[:, 0], X[:, 1] = y == "class01", 0.5
    table = Markers().explain(final_fit(X, y, [0, 1])).tables["markers"]
    assert table[["marks", "direction", "effect"]].to_numpy().tolist() == [["class01", "high", 100], ["", "", 0]]
    assert Markers().explain(final_fit(X, y, [])).tables == {}


def test_substitutes_are_close_partners_outside_the_panel(monkeypatch):
    X, y = planted((60, 60), shift=0)
    X[:, 1], X[:, 20], X[:, 21], X[:, 22] = X[:, 0], X[:, 0] + X[:, 20] / 2, -3 * X[:, 0], X[:, 5]
    fit = final_fit(X, y, [0, 5, 1], knowledge=knowledge(links=[("f21", "TP53")]))
    monkeypatch.setattr(correlation, "MOST_SEARCHED", 2)
    table = Markers().explain(fit).tables["substitutes"]
    expected = [["f0", "f21", "TP53"], ["f0", "f20", ""], ["f5", "f22", ""]]
    assert table[["feature", "substitute", "gene"]].to_numpy().tolist() == expected
    np.testing.assert_allclose(table["r"], [-1, np.corrcoef(X[:, 0], X[:, 20])[0, 1], 1], atol=1e-5)


def test_a_panel_of_every_feature_has_no_substitutes():
    X, y = planted(n_features=6)
    assert Markers().explain(final_fit(X, y, range(6))).tables["substitutes"].empty


def test_confused_classes_get_the_markers_between_them():
    X, y = planted()
    predicted = y.copy()
    predicted[np.flatnonzero(y == "class01")[:3]] = "class02"
    predicted[np.flatnonzero(y == "class02")[:1]] = "class01"
    predicted[np.flatnonzero(y == "class00")[:1]] = "class01"  # once is not often
    table = Markers(n_markers=4).explain(final_fit(X, y, range(10), predicted=predicted)).tables["confusions"]
    assert table.iloc[:, :4].drop_duplicates().to_numpy().tolist() == [["class01", "class02", 4, 0.1]]
    higher = dict(zip(table["feature"], table["higher_in"], strict=True))
    assert higher == {"f2": "class01", "f3": "class02", "f4": "class02", "f5": "class01"}
    assert table["effect"].is_monotonic_decreasing


@pytest.mark.parametrize("repeats", [1, 3])
def test_repeats_do_not_multiply_errors(repeats):
    once = pd.DataFrame({"sample": range(6), "label": list("aaabbc"), "predicted": list("bbabba")})
    pairs = confused_pairs(pd.concat([once] * repeats), np.array(list("abc"), object))
    assert pairs.to_numpy().tolist() == [["a", "b", 2, 0.4]]
