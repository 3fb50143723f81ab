"""The random generalised linear model, and its thinning."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from fewmark.arrays import Array, Floats, Indices
from fewmark.runtime.threads import thread_map
from fewmark.steps.base import best_first
from fewmark.steps.classifier import Classifier, StagedClassifier
from fewmark.steps.one_against_rest import as_probabilities, modelled_classes
from fewmark.steps.pairs.bags import Bag, default_features_in_bag, draw_rows
from fewmark.steps.pairs.features import is_binary
from fewmark.steps.pairs.rules import pair_rules
from fewmark.steps.settings import require_choice, require_number

CITATION = "Song, Langfelder & Horvath 2013, BMC Bioinformatics 14:5"
MOST_BAGS = 10_000
_OOB_ACCURACY_TO_SPARE = 0.01


class RGLMBags(Classifier):
    """The logistic models of an RGLM at one thinning threshold. A class's score is its bags' mean probability.

    Attributes
    ----------
    coefficients_ : for each modelled class, bags × (1 + columns), with the intercept first.
    times_selected_ : modelled classes × columns; 0 where a class does not use a column.
    threshold_, thinning_ : its threshold, and the out-of-bag curve of the model that it was thinned from.
    """

    method = "a thinned random generalised linear model"
    citation = CITATION
    coefficients_: list[Floats]
    times_selected_: Indices
    threshold_: int
    thinning_: dict[str, Array]

    def _predict_proba(self, X: Floats) -> Floats:
        scores = np.full((len(X), len(self.coefficients_)), 1 / len(self.classes_))
        for model, bags in enumerate(self.coefficients_):
            if len(bags):
                scores[:, model] = self.bag_scores(X @ bags[:, 1:].T + bags[:, 0]).mean(axis=1)
        return as_probabilities(scores)

    @staticmethod
    def bag_scores(log_odds: Floats) -> Floats:
        """Return what each bag adds to its class's mean, given its `log_odds`."""
        return expit(log_odds)

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """`thinning`, and either `rules` for pairs or `coefficients` for values.

        A weight is the median coefficient in the bags that hold the feature: bags that separate the classes
        have arbitrarily large ones, which would swamp a mean.
        """
        used, medians = self.times_selected_ > 0, np.zeros(self.times_selected_.shape)
        models, columns = np.nonzero(used)
        for model, column in zip(models, columns, strict=True):
            held = self.coefficients_[model][:, column + 1]
            medians[model, column] = np.median(held[held != 0]) if held.any() else 0
        if is_binary(X):
            name, table = "rules", pair_rules(X, labels, names, medians, used)
        else:
            classes = np.unique(labels)[modelled_classes(len(self.classes_))]
            features = np.asarray(names, object)[columns]
            name = "coefficients"
            table = pd.DataFrame({"feature": features, "class": classes[models], "weight": medians[used]})
        curve = pd.DataFrame(self.thinning_).assign(chosen=self.thinning_["threshold"] == self.threshold_)
        return {name: table.assign(times_selected=self.times_selected_[used]), "thinning": curve}


class RGLMVotes(RGLMBags):
    """The same models, of which each casts one vote. A class's score is the share of its bags that vote for it."""

    @staticmethod
    def bag_scores(log_odds: Floats) -> Floats:
        """Return 1 for a bag whose `log_odds` favour its class, and otherwise 0."""
        return (log_odds > 0).astype(float)


class RGLMClassifier(StagedClassifier):
    """Bagged logistic regressions, each built by forward selection, as in the R package randomGLM.

    A bag draws samples with replacement and features without, keeps the `n_candidates` that correlate most with
    the class, starts from the best of them, and adds whichever most lowers AIC until none does. The prediction
    is the bags' mean probability. More than two classes go one against the rest.

    Thinning keeps the features that more than a threshold of bags selected, refits each bag on those that it
    has left, and drops emptied bags. The stages are the thresholds, from high to low. A class's most selected
    features outlast every threshold, so that no class loses its model.

    Out-of-bag scores are optimistic if the features were screened on the same samples.

    Parameters
    ----------
    n_estimators : int, default 100
        The number of bags for each class.
    max_features : int or "auto", default "auto"
        The features drawn for a bag. "auto" is all of ten, 65 of 80, and a fifth of 300 or more.
    n_candidates : int, default 50
        How many of a bag's features enter the forward selection.
    thinning : int or "oob", default 0
        The threshold when the classifier is used alone. "oob" is the highest that costs at most 0.01 in out-of-bag
        accuracy.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.
    vote : bool, default False
        Whether to predict by the share of bags that vote for a class, as the serum study words it, and not as randomGLM
        does.

    Attributes
    ----------
    times_selected_ : ndarray of shape (n_modelled_classes, n_features)
        The number of bags that hold each feature.
    feature_importances_ : ndarray of shape (n_features,)
        Those counts summed over classes, as shares.
    thinning_ : dict
        For each stage, `threshold`, `n_features`, `oob_accuracy` and `oob_balanced_accuracy`.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        The out-of-bag probabilities; NaN for a sample that no bag left out.
    oob_score_ : float
        The out-of-bag accuracy.
    """

    method = "a random generalised linear model (RGLM) of {n_estimators} bags, thinned to its most selected features"
    citation = CITATION

    def __init__(
        self,
        n_estimators: int = 100,
        max_features: int | str = "auto",
        n_candidates: int = 50,
        thinning: int | str = 0,
        n_jobs: int | None = None,
        random_state: Any = None,
        vote: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.n_candidates = n_candidates
        self.thinning = thinning
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.vote = vote

    def check_settings(self) -> None:
        require_number(self, "n_estimators", 1, MOST_BAGS, whole=True)
        require_number(self, "max_features", 1, whole=True, also=["auto"])
        require_number(self, "n_candidates", 1, whole=True)
        require_number(self, "thinning", 0, whole=True, also=["oob"])
        require_choice(self, "vote", True, False)

    @property
    def _part(self) -> type[RGLMBags]:
        return RGLMVotes if self.vote else RGLMBags

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        return 1e-5 * n_samples * self.n_estimators * len(modelled_classes(n_classes))

    def _fit(self, X: Floats, y: Indices) -> None:
        by_feature, rng = np.ascontiguousarray(X.T), self._rng()
        ensembles = [self._grow(by_feature, y == code, rng) for code in modelled_classes(len(self.classes_))]
        selected = [np.concatenate([features for _, features in bags]) for bags in ensembles]
        times = self.times_selected_ = np.array(
            [np.bincount(features, minlength=len(by_feature)) for features in selected]
        )
        self.feature_importances_ = times.sum(axis=0) / max(times.sum(), 1)
        thresholds = np.unique(np.r_[0, times.ravel()])[::-1][1:]
        # Modelled classes × features: the first stage at which each is in use.
        self.entry_ = np.searchsorted(-thresholds, -times, side="right")
        self.entry_[(times == times.max(axis=1, keepdims=True)) & (times > 0)] = 0
        thinned = [self._thin(bags, entry, len(thresholds)) for bags, entry in zip(ensembles, self.entry_, strict=True)]
        self.bags_ = [bags for bags, _ in thinned]
        self._score_out_of_bag([scores for _, scores in thinned], y, thresholds)

    def _grow(self, by_feature: Floats, in_class: Array, rng: np.random.Generator) -> list[tuple[Bag, Indices]]:
        p, signs = len(by_feature), np.where(in_class, 1.0, -1.0)
        drawn = min(p, default_features_in_bag(p) if self.max_features == "auto" else int(self.max_features))

        def grow(own: np.random.Generator) -> tuple[Bag, Indices]:
            counts = draw_rows(own, signs)
            rows = np.flatnonzero(counts)
            bag = Bag(by_feature, rows, counts[rows].astype(float), signs[rows])
            return bag, bag.select(own.choice(p, drawn, replace=False), self.n_candidates)

        return thread_map(grow, rng.spawn(self.n_estimators), self.n_jobs)

    def _thin(self, bags: list[tuple[Bag, Indices]], entry: Indices, stages: int) -> tuple[dict[str, Array], Floats]:
        """One class's bags at every stage, and its stages × samples out-of-bag scores.

        A bag's features are put in order of entry, so that each stage uses a leading part of them.
        `fits[bag, width]` is the fit on that many.
        """
        widest, n = max(len(features) for _, features in bags), bags[0][0].by_feature.shape[1]
        held, fits = np.full((len(bags), widest), -1), np.zeros((len(bags), widest + 1, widest + 1))
        totals, voters = np.zeros((2, stages, n))
        for number, (bag, features) in enumerate(bags):
            features = features[np.argsort(entry[features], kind="stable")]
            widths = np.searchsorted(entry[features], np.arange(stages), side="right")
            distinct = np.unique(widths[widths > 0])
            held[number, : len(features)] = features
            fit = fits[number, : len(features) + 1, : len(features) + 1]
            fit[distinct] = bag.refits(features, distinct)
            votes = np.tile(widths[:, None] > 0, n)
            votes[:, bag.rows] = False
            totals += self._part.bag_scores(fit[:, :1] + fit[:, 1:] @ bag.by_feature[features])[widths] * votes
            voters += votes
        return {"features": held, "fits": fits}, totals / np.where(voters > 0, voters, np.nan)

    def _score_out_of_bag(self, scores: list[Floats], y: Indices, thresholds: Indices) -> None:
        """The thinning curve, and the stage to use alone. A sample that no bag leaves out is not counted."""
        by_stage = [_out_of_bag_probabilities(np.column_stack(stage)) for stage in zip(*scores, strict=True)]
        accuracy, balanced = np.array([_accuracies(stage, y) for stage in by_stage]).reshape(-1, 2).T
        self.thinning_ = {
            "threshold": thresholds,
            "n_features": np.searchsorted(np.sort(self.entry_.min(axis=0)), np.arange(len(thresholds)), side="right"),
            "oob_accuracy": accuracy,
            "oob_balanced_accuracy": balanced,
        }
        if self.thinning == "oob":
            good = accuracy >= accuracy[-1:] - _OOB_ACCURACY_TO_SPARE - 1e-12
        else:
            good = thresholds <= int(self.thinning)
        self.stage_ = int(good.argmax()) if good.any() else len(thresholds) - 1
        nothing = np.full((len(y), len(self.classes_)), np.nan)
        self.oob_decision_function_ = by_stage[self.stage_] if by_stage else nothing
        self.oob_score_ = _accuracies(self.oob_decision_function_, y)[0]

    def out_of_bag_accuracy(self) -> float:
        return float(self.oob_score_)

    def stage_columns(self) -> list[Indices]:
        order = best_first(-self.entry_.min(axis=0), self.feature_importances_)
        return [order[:count] for count in self.thinning_["n_features"]]

    def at_stage(self, stage: int) -> RGLMBags:
        columns = self.stage_columns()[stage]
        position = np.zeros(self.n_features_in_, np.intp)
        position[columns] = 1 + np.arange(len(columns))
        coefficients = []
        for bags, entry in zip(self.bags_, self.entry_, strict=True):
            in_use = (bags["features"] >= 0) & (entry[bags["features"]] <= stage)
            widths = in_use.sum(axis=1)
            fits, dense = bags["fits"][np.arange(len(widths)), widths], np.zeros((len(widths), 1 + len(columns)))
            dense[:, 0] = fits[:, 0]
            dense[np.nonzero(in_use)[0], position[bags["features"][in_use]]] = fits[:, 1:][in_use]
            coefficients.append(dense[widths > 0])
        state = {
            "classes_": self.classes_,
            "n_features_in_": len(columns),
            "coefficients_": coefficients,
            "times_selected_": np.where(self.entry_ <= stage, self.times_selected_, 0)[:, columns],
            "threshold_": int(self.thinning_["threshold"][stage]),
            "thinning_": self.thinning_,
        }
        return self._part.from_arrays({}, state)

    def _predict_proba(self, X: Floats) -> Floats:
        return self._predict_at(self.stage_, X)


def _out_of_bag_probabilities(scores: Floats) -> Floats:
    """NaN for a sample without any score. A class whose bags all drew the sample gets 0, which errs low."""
    probabilities = as_probabilities(np.nan_to_num(scores))
    probabilities[np.isnan(scores).all(axis=1)] = np.nan
    return probabilities


def _accuracies(probabilities: Floats, y: Indices) -> tuple[float, float]:
    """Plain and balanced accuracy over the samples that have probabilities."""
    scored = ~np.isnan(probabilities[:, 0])
    if not scored.any():
        return np.nan, np.nan
    right, counts = probabilities[scored].argmax(axis=1) == y[scored], np.bincount(y[scored])
    return float(right.mean()), float(np.mean(np.bincount(y[scored], right)[counts > 0] / counts[counts > 0]))
