"""Boruta: every feature that a forest finds more useful than shuffled copies of the features."""

from math import isqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom, false_discovery_control

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.kernels.trees.draws import shuffled_copies
from fewmark.runtime.rounds import State, run_rounds
from fewmark.steps.base import Selector, best_first
from fewmark.steps.settings import require_choice, require_number
from fewmark.steps.trees.cost import DRAWN_SHARE, SHUFFLING_SECONDS, tree_seconds
from fewmark.steps.trees.engine import (
    MAX_TREES,
    ClassWeight,
    MaxFeatures,
    check_growth,
    class_weights,
    draw_seeds,
    features_per_split,
    grow_trees,
    growth_of,
    importances,
)
from fewmark.steps.trees.quantise import Quantised, quantise

CONFIRMED, UNDECIDED, REJECTED = 1, 0, -1
_MIN_SHADOWS = 5


def _shadow_sources(active: Indices) -> Indices:
    while len(active) < _MIN_SHADOWS:
        active = np.tile(active, 2)
    return active


def decide(hits: Indices, n_rounds: int, alpha: float, two_step: bool, n_features: int) -> Indices:
    """What the tests say of each unrejected feature, from its hits in `n_rounds` rounds."""
    counts = np.arange(n_rounds + 1)
    decisions = np.full(len(hits), UNDECIDED, np.int8)
    for decision, p in (CONFIRMED, binom.sf(counts - 1, n_rounds, 0.5)), (REJECTED, binom.cdf(counts, n_rounds, 0.5)):
        passes = p[hits] <= alpha / (n_rounds if two_step else n_features)
        if two_step and passes.any():
            passes &= false_discovery_control(p[hits]) <= alpha
        decisions[passes] = decision
    return decisions


class Boruta(Selector):
    """All-relevant selection (Kursa & Rudnicki 2010), with the tests and options of boruta_py.

    Each round grows a forest on the unrejected features and a shuffled copy of each, their shadows. A feature
    gains a hit if its impurity importance is above the `perc`-th percentile of the shadows'. After t rounds it
    is confirmed or rejected if its hits are too many or too few for Binomial(t, ½). A feature still undecided
    at the end is tentative if its median importance is above the median of those bars, and else rejected.

    Parameters
    ----------
    n_features_to_select : int or None, default None
        The most features to keep. None keeps every confirmed feature, which may be none.
    n_estimators : int or "auto", default 500
        The trees in a round. "auto" is 100·√(2·features) / depth, taking an unlimited depth as 10. The default of
        boruta_py, and so that of Ren 2022, is 1000.
    perc : float, default 100
        The percentile of the shadows' importances that a feature must beat.
    alpha : float, default 0.05
        The level of the tests.
    two_step : bool, default True
        True asks for Benjamini-Hochberg at `alpha` and p <= alpha / t. False asks for p <= alpha / features.
    max_iter : int, default 100
        One more than the most rounds, as in boruta_py.
    early_stopping : bool, default False
        Whether to stop after `n_iter_no_change` rounds without a new decision.
    n_iter_no_change : int, default 20
        The number of rounds that early stopping waits.
    keep_tentative : bool, default False
        Whether tentative features are kept, after the confirmed ones.
    criterion : "gini" or "gain_ratio", default "gini"
        How a split is scored: by Gini impurity, or by C4.5's gain ratio.
    max_depth : int or None, default None
        The deepest that a tree may grow. None grows it until its leaves are pure.
    min_samples_leaf : int, default 1
        The least weight of a leaf. A bootstrap draw weighs 1, as does a row of the lightest class without a bootstrap.
    max_features : "sqrt", "log2", "weka", int, float or None, default "sqrt"
        The features tried at a split: a rule ("weka" is floor(log2 p) + 1), a count, a share, or None for all. More are
        tried if none of them can split the node.
    class_weight : "balanced", dict or None, default None
        A weight for each class. It sets a row's chance in a bootstrap, as in scikit-learn 1.9. Without a bootstrap it
        weighs the row in the impurity.
    max_bins : 32, 64, 128 or 256, default 32
        The number of levels to which each feature is rounded. The time taken is in proportion.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.

    Attributes
    ----------
    support_, support_weak_ : ndarray of bool
        Masks of the confirmed and of the tentative features.
    ranking_ : ndarray of int
        1 if confirmed, 2 if tentative, and then the rest by their median rank in a round.
    scores_ : ndarray of shape (n_features,)
        The median importance over the rounds that a feature took part in.
    order_ : ndarray of int
        The features kept, best first.
    n_iter_ : int
        The number of rounds that were run.
    """

    method = "Boruta with {n_estimators} trees a round"
    tests_relevance = True
    citation = "Kursa & Rudnicki 2010, J Stat Softw 36(11)"

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        n_estimators: int | str = 500,
        perc: float = 100,
        alpha: float = 0.05,
        two_step: bool = True,
        max_iter: int = 100,
        early_stopping: bool = False,
        n_iter_no_change: int = 20,
        keep_tentative: bool = False,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_features: MaxFeatures = "sqrt",
        class_weight: ClassWeight = None,
        max_bins: int = 32,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_estimators = n_estimators
        self.perc = perc
        self.alpha = alpha
        self.two_step = two_step
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.n_iter_no_change = n_iter_no_change
        self.keep_tentative = keep_tentative
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.class_weight = class_weight
        self.max_bins = max_bins
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_settings(self) -> None:
        check_growth(self)
        require_number(self, "n_features_to_select", 1, whole=True, also=[None])
        require_number(self, "n_estimators", 1, MAX_TREES, whole=True, also=["auto"])
        require_number(self, "perc", 1, 100)
        require_number(self, "alpha", 1e-12, 1)
        require_number(self, "max_iter", 2, 10_000, whole=True)
        require_number(self, "n_iter_no_change", 1, whole=True)
        for name in ("two_step", "early_stopping", "keep_tentative"):
            require_choice(self, name, True, False)

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        """Eight rounds on every feature, and the rest on a guess at the survivors."""

        def one_round(n_active: int) -> float:
            tried = features_per_split(self.max_features, 2 * n_active)
            tree = tree_seconds(DRAWN_SHARE * n_samples, n_classes, tried, self.max_bins, self.max_depth, 2 * n_active)
            return self._n_trees(n_active) * tree + SHUFFLING_SECONDS * n_samples * n_active

        n_early, n_survivors = min(8, self.max_iter - 1), min(n_features, 15 * isqrt(n_features))
        return n_early * one_round(n_features) + (self.max_iter - 1 - n_early) * one_round(n_survivors)

    def _n_trees(self, n_active: int) -> int:
        if self.n_estimators == "auto":
            return max(1, int(100 * np.sqrt(2 * n_active) / (self.max_depth or 10)))
        return int(self.n_estimators)

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        state = self._run(X, y)
        self.n_iter_ = len(state["bars"])
        scores = self._conclude(state)
        order = best_first(self.support_, scores)
        return scores, order[(self.support_ | (self.support_weak_ & bool(self.keep_tentative)))[order]]

    def _run(self, X: View, y: Indices) -> State:
        n_features, weights = X.shape[1], class_weights(self, y)
        n_spare = max(n_features, 2 * _MIN_SHADOWS)
        training = quantise(X, y, int(self.max_bins), self.n_jobs, keep_edges=False, n_spare=n_spare)
        state = {
            "seed": draw_seeds(self._rng(), 1),
            "decisions": np.full(n_features, UNDECIDED, np.int8),
            "hits": np.zeros(n_features, np.int32),
            "rounds": np.zeros(n_features, np.int32),  # how many each feature took part in
            "history": np.empty(0, np.float32),  # the importances of those taking part, round after round
            "bars": np.empty(0, np.float32),
            "last_change": np.zeros(1, np.int32),
        }
        return run_rounds("boruta", state, lambda state: self._advance(state, training, weights))

    def _advance(self, state: State, training: Quantised, weights: Floats) -> bool:
        done, decisions = len(state["bars"]), state["decisions"]
        stalled = self.early_stopping and done - state["last_change"][0] >= self.n_iter_no_change
        if done + 1 >= self.max_iter or stalled or UNDECIDED not in decisions:
            return False
        active = np.flatnonzero(decisions != REJECTED)
        rng = np.random.default_rng([int(state["seed"][0]), done])
        real, shadow = self._importances(training, active, len(decisions), weights, rng)
        bar = np.float32(np.percentile(shadow, self.perc))
        state["hits"][active] += real > bar
        state["rounds"][active] += 1
        state["history"], state["bars"] = np.r_[state["history"], real], np.r_[state["bars"], bar]
        verdicts = decide(state["hits"][active], done + 1, self.alpha, self.two_step, len(decisions))
        new = (decisions[active] == UNDECIDED) & (verdicts != UNDECIDED)
        decisions[active[new]] = verdicts[new]
        if new.any():
            state["last_change"][0] = done + 1
        return True

    def _importances(
        self, training: Quantised, active: Indices, n_features: int, weights: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Those of the active features and of new shadows, which take the spare room after the features."""
        data, sources = training.data, _shadow_sources(active)
        shadows = n_features + np.arange(len(sources))
        shuffled_copies(data.bins, len(data.labels), sources, n_features, draw_seeds(rng, len(sources)))
        data.n_gaps[shadows] = data.n_gaps[sources]
        offered, n_trees = np.r_[active, shadows], self._n_trees(len(active))
        growth = growth_of(self, len(offered))
        trees, gains = grow_trees(training, offered, growth, weights, n_trees=n_trees, rng=rng, n_jobs=self.n_jobs)
        found = importances(trees, gains, shadows[-1] + 1).astype(np.float32)
        return found[active], found[shadows]

    def _conclude(self, state: State) -> Floats:
        """Set the masks and the ranking; returns the median importances."""
        taking_part = [np.flatnonzero(state["rounds"] > number) for number in range(self.n_iter_)]
        features = np.concatenate(taking_part)
        rounds = np.repeat(np.arange(self.n_iter_), [len(own) for own in taking_part])
        history = pd.Series(state["history"])
        medians = history.groupby(features).median().to_numpy(np.float64)
        self.support_ = state["decisions"] == CONFIRMED
        self.support_weak_ = (state["decisions"] == UNDECIDED) & (medians > np.median(state["bars"]))
        self.ranking_ = np.where(self.support_, 1, 2)
        rejected = ~(self.support_ | self.support_weak_)
        if rejected.any():
            theirs = rejected[features]
            in_round = history[theirs].groupby(rounds[theirs]).rank(ascending=False)
            ranks = in_round.groupby(features[theirs]).median().rank().to_numpy()
            self.ranking_[rejected] = ranks - ranks.min() + 2 + self.support_weak_.any()
        return medians

    def details(self) -> dict[str, Array]:
        decisions = np.array(["rejected", "tentative", "confirmed"], object)
        return {"decision": decisions[2 * self.support_ + self.support_weak_]}
