"""A vote of the top-scoring disjoint pairs."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.steps.base import as_view
from fewmark.steps.classifier import Classifier, StagedClassifier
from fewmark.steps.filters.significance import rank_test
from fewmark.steps.frozen.transforms import LESS, compare
from fewmark.steps.moments import class_moments
from fewmark.steps.one_against_rest import as_probabilities, modelled_classes
from fewmark.steps.pairs.features import MOST_FEATURES, PairFeatures, is_binary
from fewmark.steps.pairs.rules import pair_rules
from fewmark.steps.pairs.scoring import best_disjoint, class_gaps
from fewmark.steps.settings import require_number

CITATION = "Tan et al. 2005"
_CASTING_VOTE = 1.5


class PairVote(Classifier):
    """A fitted vote. A class's score is (votes for it + ½) / (votes + 1); a value between 0 and 1 is a split vote.

    Attributes
    ----------
    weights_ : modelled classes × comparisons; negative where a comparison's failure is the vote for the class.
    pairs_ : the two input columns of each comparison, or None if the columns are comparisons already.
    """

    method = "a vote of disjoint pairs"
    citation = CITATION
    decides_by_rules = True
    weights_: Floats
    pairs_: Indices | None

    def _comparisons(self, X: Floats) -> Floats:
        return np.clip(X, 0, 1) if self.pairs_ is None else compare(X, self.pairs_)

    def _predict_proba(self, X: Floats) -> Floats:
        lead = (self._comparisons(X).astype(np.float64) - 0.5) @ self.weights_.T
        return as_probabilities(0.5 + lead / (np.abs(self.weights_).sum(axis=1) + 1))

    def tables(self, X: Floats, labels: Array, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        if self.pairs_ is not None:
            names = [f"{names[first]}{LESS}{names[second]}" for first, second in self.pairs_]
        return {"rules": pair_rules(self._comparisons(X), labels, names, self.weights_, self.weights_ != 0)}


def _ranks_within_samples(X: View) -> View:
    from scipy.stats import rankdata

    ranks = np.asarray(X)
    for row in ranks:
        row[:] = rankdata(row)
    return View.of(ranks, scale="linear")


def _candidates(ranks: View, in_class: Indices, count: int) -> tuple[View, Indices, Floats]:
    """Comparisons among the `count` features whose ranks differ most, their sources, and their tie-breaks."""
    h, direction = rank_test(ranks, in_class)
    order = np.argsort(np.copysign(h, direction), kind="stable")
    kept = np.sort(order if len(order) <= count else np.r_[order[: count // 2], order[-(count // 2) :]])
    ranks = ranks.select(kept)
    pairs = PairFeatures().fit(ranks)
    sources = pairs.sources(np.arange(pairs.n_features_out))
    shifts = class_gaps(ranks, in_class)[0]
    return pairs.apply(ranks), kept[sources], np.abs(shifts[sources[:, 0]] - shifts[sources[:, 1]])


class KTSPClassifier(StagedClassifier):
    """k top-scoring pairs: a majority vote of comparisons "A < B" that share no feature.

    A pair's score is the difference between classes in the share of samples with A < B. The best pair has the
    casting vote. With more than two classes each has its own pairs against the rest, whose votes are weighted by
    score, and the class with the largest share of its votes wins. The stages are 1, 2, ... pairs a class.

    Given values, it forms the pairs itself, as the R package switchBox does: among the `n_candidates` features
    whose ranks within samples differ most by the Mann-Whitney test, half in each direction, with ties in score
    broken by the difference in mean rank gap. Given columns of 0s and 1s, it takes them for comparisons, and
    ties go to the earlier column. It can keep those disjoint only in a recipe, where their markers are known.

    Parameters
    ----------
    n_pairs : int or "auto", default "auto"
        The pairs for each class when the classifier is used alone. "auto" takes the number from 2 to `max_pairs` that
        maximises |difference of mean votes| / √(sum of their variances) on the training samples.
    max_pairs : int, default 10
        The pairs for each class at the last stage.
    n_candidates : int, default 100
        The number of features among which pairs are formed.

    Attributes
    ----------
    pairs_ : ndarray of int
        The input columns of each chosen comparison (two, or one if it was given ready-made), best first.
    model_, place_, gaps_ : ndarray
        For each comparison, the modelled class, its place in that class's list, and its signed score.
    n_pairs_ : int
        The number of pairs in use when the classifier is used alone.
    """

    method = "a vote of the top-scoring disjoint pairs (k-TSP)"
    citation = CITATION
    decides_by_rules = True

    def __init__(self, n_pairs: int | str = "auto", max_pairs: int = 10, n_candidates: int = 100) -> None:
        self.n_pairs = n_pairs
        self.max_pairs = max_pairs
        self.n_candidates = n_candidates

    def check_settings(self) -> None:
        require_number(self, "n_pairs", 1, whole=True, also=["auto"])
        require_number(self, "max_pairs", 1, whole=True)
        require_number(self, "n_candidates", 2, MOST_FEATURES, whole=True)

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._training_data(X, y)
        view = as_view(X)
        count = self.max_pairs if self.n_pairs == "auto" else int(self.n_pairs)
        derived = view.describe(np.arange(1)).sources.shape[1] > 1
        ready_made = derived or all(is_binary(block) for _, block in view.blocks())
        pairs, gaps = zip(*(self._pick if ready_made else self._form)(view, codes, count), strict=True)
        places = np.concatenate([np.arange(len(gap)) for gap in gaps])
        order = np.argsort(places, kind="stable")
        self.model_ = np.repeat(np.arange(len(gaps)), [len(gap) for gap in gaps])[order]
        self.pairs_, self.gaps_, self.place_ = np.concatenate(pairs)[order], np.concatenate(gaps)[order], places[order]
        self.n_pairs_ = self._clearest_count(view, codes) if self.n_pairs == "auto" else len(np.unique(places))
        return self

    def _pick(self, X: View, y: Indices, count: int) -> list[tuple[Indices, Floats]]:
        """Each modelled class's columns and signed scores."""
        sources = X.describe().sources
        chosen = [(best_disjoint(gaps, np.zeros(len(gaps)), sources, count), gaps) for gaps in class_gaps(X, y)]
        return [(columns[:, None], gaps[columns]) for columns, gaps in chosen]

    def _form(self, X: View, y: Indices, count: int) -> list[tuple[Indices, Floats]]:
        """Each modelled class's pairs of columns and signed scores."""
        ranks, found = _ranks_within_samples(X), []
        for code in modelled_classes(len(self.classes_)):
            in_class = (y == code).astype(np.intp)
            comparisons, sources, tie_breaks = _candidates(ranks, in_class, self.n_candidates)
            gaps = class_gaps(comparisons, in_class)[0]
            chosen = best_disjoint(gaps, tie_breaks, sources, count)
            found.append((sources[chosen], gaps[chosen]))
        return found

    def _clearest_count(self, X: View, y: Indices) -> int:
        """The number of pairs at which the classes' votes lie farthest apart, summed over the models."""
        stages = len(np.unique(self.place_))
        if stages <= 2:
            return stages
        values = X.take(self.pairs_.ravel())
        holds = values if self.pairs_.shape[1] == 1 else compare(values, np.arange(values.shape[1]).reshape(-1, 2))
        clarity = np.zeros(stages)
        for model, code in enumerate(modelled_classes(len(self.classes_))):
            votes, own = np.zeros((len(y), stages), np.float32), self.model_ == model
            votes[:, self.place_[own]] = holds[:, own] * np.sign(self.gaps_[own])
            moments = class_moments(votes.cumsum(axis=1), (y == code).astype(np.intp))
            clarity += np.abs(moments.means[1] - moments.means[0]) / np.sqrt(moments.variances.sum(axis=0) + 1e-9)
        return 2 + int(clarity[1:].argmax())

    def stage_columns(self) -> list[Indices]:
        return [pd.unique(self.pairs_[self.place_ <= place].ravel()) for place in np.unique(self.place_)]

    def at_stage(self, stage: int) -> PairVote:
        used = self.place_ <= np.unique(self.place_)[stage]
        positions, columns = pd.factorize(self.pairs_[used].ravel())
        ready_made = self.pairs_.shape[1] == 1
        votes = self.gaps_[used]
        if len(self.classes_) == 2:
            votes = np.sign(votes) * np.r_[_CASTING_VOTE if len(votes) % 2 == 0 else 1, np.ones(len(votes) - 1)]
        weights = np.zeros((len(modelled_classes(len(self.classes_))), len(columns) if ready_made else len(votes)))
        weights[self.model_[used], positions if ready_made else np.arange(len(votes))] = votes
        state = {"classes_": self.classes_, "n_features_in_": len(columns), "weights_": weights}
        return PairVote.from_arrays({}, {**state, "pairs_": None if ready_made else positions.reshape(-1, 2)})

    def _predict_proba(self, X: Floats) -> Floats:
        return self._predict_at(self.n_pairs_ - 1, X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's test data have two features, and so one pair
        return tags
