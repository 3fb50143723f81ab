from concurrent.futures import CancelledError
from contextvars import copy_context

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import Lasso, lasso_path
from sklearn.preprocessing import scale

from fewmark.errors import FewmarkError
from fewmark.runtime.rounds import checkpoint
from fewmark.steps.rankers.lasso import LassoRanker
from fewmark.steps.rankers.lightgbm import LightGBMRanker
from tests.support import planted

both = pytest.mark.parametrize("kind", [LassoRanker, LightGBMRanker])


def seeded(ranker):
    return ranker.set_params(random_state=0) if "random_state" in ranker.get_params() else ranker


@pytest.mark.parametrize(
    ("sizes", "n_features", "combine"),
    [((20, 14), 150, "sum"), ((25, 4, 12, 9), 60, "sum"), ((25, 4, 12, 9), 60, "max")],
)
def test_lasso_entry_penalties_equal_those_of_scikit_learn(sizes, n_features, combine):
    X, y = planted(sizes, n_features, shift=1.5)
    X = (X + 0.7 * X[:, ::-1]) * np.geomspace(0.01, 100, n_features, dtype=np.float32)
    Z, targets = scale(X.astype(float)), scale((y[:, None] == np.unique(y)).astype(float)).T
    alphas = (np.abs(targets @ Z).max() / len(y) * np.geomspace(1, 0.01, 100))[1:]
    paths = np.array([lasso_path(Z, target, alphas=alphas, tol=1e-9, max_iter=10**6)[1] for target in targets])
    entry = ((paths != 0) * alphas).max(axis=2)[: 1 if len(sizes) == 2 else None]
    expected = getattr(entry, combine)(axis=0)
    # A feature that only grazes the penalty may enter or not, at any tolerance.
    assert np.isclose(LassoRanker(combine=combine, tol=1e-5).fit(X, y).scores_, expected, rtol=1e-5).mean() > 0.99
    assert np.isclose(LassoRanker(combine=combine).fit(X, y).scores_, expected, rtol=0.1).mean() > 0.95


def test_lasso_ignores_the_names_of_classes_but_the_literal_reading_does_not():
    X, y = planted((12,) * 8, 40)
    codes = np.unique(y, return_inverse=True)[1]
    renamed = np.array([3, 7, 0, 5, 1, 6, 2, 4])[codes]
    np.testing.assert_array_equal(LassoRanker().fit(X, codes).order_, LassoRanker().fit(X, renamed).order_)
    literal = LassoRanker(literal=True).fit(X * 3, codes).scores_
    np.testing.assert_allclose(literal, np.abs(Lasso().fit((X * 3).astype(float), codes).coef_), atol=1e-9)
    assert not np.allclose(literal, LassoRanker(literal=True).fit(X * 3, renamed).scores_)


def test_on_beta_values_only_the_literal_lasso_selects_nothing():
    X, y = planted()
    beta = 1 / (1 + np.exp(-X))
    assert not LassoRanker(literal=True).fit(beta, y).details()["entered"].any()
    assert LassoRanker().fit(beta, y).details()["entered"][:6].all()


@pytest.mark.parametrize("sizes", [(60, 50), (45, 40, 30)])
def test_lightgbm_with_the_published_settings_counts_the_splits_of_its_defaults(sizes):
    X, y = planted(sizes, 12, shift=1)
    published = {"min_child_samples": 20, "min_split_gain": 0, "max_bin": 255, "colsample_bytree": 1}
    expected = LGBMClassifier(verbosity=-1, n_jobs=1, force_col_wise=True).fit(X, y).feature_importances_
    np.testing.assert_array_equal(LightGBMRanker(**published).fit(X, y).scores_, expected)


@pytest.mark.parametrize("sizes", [(3, 3), (9, 8), (6, 6, 5)])
def test_lightgbm_splits_small_cohorts(sizes):
    X, y = planted(sizes, 8, shift=6)
    assert not LightGBMRanker(min_child_samples=20).fit(X, y).scores_.any()
    ranker = LightGBMRanker(random_state=0).fit(X, y)
    assert ranker.order_[0] < 2 * len(sizes)
    assert ranker.scores_.max() > 5


def test_lightgbm_gives_one_result_at_any_thread_count_while_it_samples_features():
    X, y = planted((600, 400, 100), 250, shift=1)  # enough rows for LightGBM to share out its loops
    one, two = (
        LightGBMRanker(n_estimators=4, colsample_bytree=0.5, n_jobs=n, random_state=0).fit(X, y) for n in (1, 2)
    )
    np.testing.assert_array_equal(one.order_, two.order_)


@both
def test_unused_features_follow_in_order_of_f(kind):
    X, y = planted((10, 10), 200)
    ranker = seeded(kind()).fit(X, y)
    entered = ranker.details()["entered"][ranker.order_]
    assert 0 < entered.sum() < 150
    assert entered[: entered.sum()].all()
    assert (np.diff(f_classif(X.astype(float), y)[0][ranker.order_[~entered]]) <= 0).all()
    np.testing.assert_array_equal(seeded(kind(5)).fit(X, y).order_, ranker.order_[:5])


@both
def test_the_shortlist_has_room_for_a_small_class(kind):
    X, y = planted((60, 60, 6), 300, shift=4)
    X[:, 100:] += 6 * (y == "class00")[:, None]  # 200 features with a higher F than the small class's markers
    ranker = seeded(kind(max_candidates=12)).fit(X, y)
    assert len(ranker.order_) == 300
    assert np.count_nonzero(ranker.scores_) <= 12
    assert ranker.scores_[4:6].any()


@both
def test_a_run_can_stop_inside_a_ranking(kind):
    class Stopped:
        def save(self, name, state):
            raise CancelledError

    context = copy_context()
    context.run(checkpoint.set, Stopped())
    with pytest.raises(CancelledError):
        context.run(kind().fit, *planted())


@pytest.mark.parametrize("ranker", [LassoRanker(eps=1), LassoRanker(0), LightGBMRanker(colsample_bytree="half")])
def test_bad_settings_are_refused(ranker):
    with pytest.raises(FewmarkError, match="must be"):
        ranker.check_settings()
