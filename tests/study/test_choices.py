"""The study's choices: the size, its refinement, the winner, and whose scores calibrate a model."""

from dataclasses import replace

import numpy as np
import pytest

import fewmark
from fewmark.model.calibration import calibrate
from fewmark.recipes.size_rule import SizeRule
from fewmark.study.search.size_curves import SizeCurve, SizeScores
from tests.support import cohort_of, planted, study_of

N = 400


def curve_with_errors(errors):
    """A two-class curve on which each size gets the given rows wrong."""
    y, sizes = np.arange(N) % 2, np.array(list(errors))
    wrong = np.array([np.isin(np.arange(N), rows) for rows in [[], *errors.values()]])
    probabilities = np.array([[0.9, 0.1], [0.1, 0.9]], np.float32)[y ^ wrong]
    places = np.arange(1, len(sizes) + 1)
    scores = SizeScores(np.arange(N), sizes, places, np.r_[0, sizes], probabilities, np.ones(wrong.shape))
    return SizeCurve([(scores, np.arange(N))], y)


def test_the_compact_size_is_the_smallest_within_one_standard_error():
    # Size 4 has 8 more errors than size 8, on other samples: one standard error is 12. Size 2 has 20 more.
    curve = curve_with_errors({2: range(100, 190), 4: range(100, 178), 8: range(70), 16: range(72)})
    assert curve.choose(SizeRule(metric="accuracy", tolerance="one-se")) == {"best": 8, "compact": 4}


def test_a_steady_loss_counts_though_it_is_as_small():
    curve = curve_with_errors({4: range(78), 8: range(70)})
    assert curve.choose(SizeRule(metric="accuracy", tolerance="one-se"))["compact"] == 8


def test_a_negligible_gain_is_not_worth_markers():
    curve = curve_with_errors({2: range(6), 4: range(3), 8: []})
    assert curve.choose(SizeRule(metric="accuracy", tolerance="one-se")) == {"best": 8, "compact": 4}


@pytest.mark.parametrize(("tolerance", "size"), [(0, 8), (0.025, 4), (0.05, 2)])
def test_a_stated_tolerance_is_kept(tolerance, size):
    curve = curve_with_errors({2: range(30), 4: range(20), 8: range(10)})
    assert curve.choose(SizeRule(metric="accuracy", tolerance=tolerance))["compact"] == size


def test_a_size_between_two_of_the_grid_is_found():
    """Each of 24 classes but one needs a marker of its own, and the grid goes from 20 to 25."""
    y = np.arange(240) % 24
    X = np.random.default_rng(0).normal(size=(240, 40)) + 20 * (np.arange(40) == y[:, None]) * (np.arange(40) < 23)
    recipe = fewmark.Recipe.of(
        rankers=["joint-panel"], classifiers=["logistic"], sizes={"metric": "accuracy", "max": 30}
    )
    assert len(fewmark.PanelClassifier(recipe=recipe).fit(X, y).panel_) in (23, 24)


def steady_choice(errors):
    return curve_with_errors({size: range(count) for size, count in errors.items()}).choose(
        SizeRule(tolerance="steady")
    )


def test_the_steady_size_stays_put_when_noise_moves_the_lowest_point():
    sizes, rng = SizeRule(tolerance="steady").grid(1, 200), np.random.default_rng(0)
    choices = [steady_choice({size: 80 + 100 // size + rng.integers(5) for size in sizes}) for _ in range(10)]
    best, compact = ([choice[key] for choice in choices] for key in ("best", "compact"))
    assert max(best) >= 2 * min(best)
    assert max(compact) <= 1.3 * min(compact)
    assert 50 <= min(compact) <= 80  # without a cost for each marker it would be 100


@pytest.mark.parametrize(
    ("errors", "least", "most"),
    [
        (lambda size: 150 - size * 0.7, 160, 200),  # still gaining
        (lambda size: 10 + 60 * abs(np.log(size / 10)), 10, 10),  # further markers are noise
        (lambda size: 30 + 12 * np.log(size), 1, 1),  # the first marker is the only true one
        (lambda size: 0 if size >= 2 else 50, 2, 2),  # two markers are perfect
        (lambda size: 0 if size > 30 else 1 if size >= 8 else 100, 13, 25),  # one sample is not worth 20 markers
    ],
)
def test_the_steady_size_follows_the_curve(errors, least, most):
    sizes = SizeRule(tolerance="steady").grid(1, 200)
    assert least <= steady_choice({size: int(errors(size)) for size in sizes})["compact"] <= most


def test_the_default_tries_200_markers_in_small_steps():
    rule = fewmark.Recipe.load("default").sizes
    sizes = rule.grid(*rule.bounded(5000, 4))
    assert sizes[-1] == 200
    assert (sizes[1:] / sizes[:-1])[sizes[1:] > 8].max() <= 1.3


def fitted(recipes, **settings):
    with study_of(cohort_of(*planted((60, 60, 60), n_features=60, shift=1.5)), *recipes, **settings) as (design, study):
        return design, study.run(design.splits()[0][:1], every_candidate=True)[0]


@pytest.mark.parametrize("rankers", [["random", "welch"], ["welch", "random"]])
def test_the_better_method_of_a_recipe_wins(rankers):
    _, fit = fitted([fewmark.Recipe.of(rankers=rankers, classifiers=["logistic"], sizes={"max": 6})])
    assert fit.winner.name == "welch-logistic-compact"


@pytest.mark.parametrize("order", [1, -1])
def test_the_better_recipe_wins_whatever_their_own_metrics(order):
    """Log loss has a negative merit and accuracy a positive one, so their merits must not be compared."""
    good = fewmark.Recipe.of("good", rankers=["welch"], classifiers=["logistic"], sizes={"max": 6})
    bad = fewmark.Recipe.of("bad", rankers=["random"], classifiers=["logistic"], sizes={"max": 2, "metric": "accuracy"})
    assert fitted([good, bad][::order])[1].winner.method.recipe.name == "good"


def test_of_equal_methods_the_smaller_wins():
    _, fit = fitted([fewmark.Recipe.of(rankers=["welch", "student"], classifiers=["logistic"], sizes={"max": 8})])
    level = curve_with_errors({4: [], 8: []})
    first, second = fit.curves
    tied = replace(fit, curves={first: level, second: level}, sizes={first.candidate: 8, second.candidate: 4})
    assert tied.winner == second.candidate


@pytest.fixture(scope="module")
def default_fit():
    return fitted([fewmark.Recipe.load("default")])


def test_a_model_is_calibrated_on_the_inner_scores_of_its_own_size(default_fit):
    _, fit = default_fit
    curve, size = fit.curves[fit.winner.method], fit.sizes[fit.winner]
    assert len(fit.model.panel) == size < curve.sizes[-1]
    expected = calibrate(curve.probabilities(size), curve.distances(size), curve.y, curve.n_samples, keep_order=False)
    np.testing.assert_array_equal(fit.model.calibration.weights, expected.weights)
    np.testing.assert_array_equal(fit.model.calibration.limits, expected.limits)
    assert fit.model.calibration.threshold == expected.threshold


def test_an_overconfident_classifier_is_calibrated():
    """Nearly unpenalised logistic regression on mostly noise is sure of everything, and often wrong."""
    recipe = fewmark.Recipe.of(rankers=["none"], classifiers=[{"step": "logistic", "C": 1e4}], sizes={"min": "all"})
    model = fewmark.PanelClassifier(recipe=recipe).fit(*planted((60, 60), n_features=60, shift=0.5))
    X, y = planted((500, 500), n_features=60, shift=0.5, seed=1)
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.1)


def test_the_limits_pass_most_ordinary_samples_and_stop_strange_ones(default_fit):
    model, (X, _) = default_fit[1].model, planted((300, 300, 300), n_features=60, shift=1.5, seed=1)
    inputs = X[:, [int(name[1:]) for name in model.model.inputs]]
    assert 0.01 < (model.score(inputs).distance > 1).mean() < 0.1
    assert (model.score(4 * inputs).distance > 1).mean() > 0.95
