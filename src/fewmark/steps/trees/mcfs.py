"""Monte Carlo feature selection."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.view import View
from fewmark.errors import FewmarkError
from fewmark.kernels.trees.projections import SPLIT, Sampling, grow_projections
from fewmark.kernels.trees.records import Binned, Growth, Scratch
from fewmark.kernels.trees.sorted_growth import SortedRows
from fewmark.runtime.rounds import State, run_rounds
from fewmark.runtime.threads import thread_map
from fewmark.steps.base import Selector, best_first
from fewmark.steps.moments import f_statistic
from fewmark.steps.rankers.shortlist import by_turns
from fewmark.steps.settings import require_choice, require_number
from fewmark.steps.trees.cost import tree_seconds
from fewmark.steps.trees.engine import UNLIMITED, draw_seeds
from fewmark.steps.trees.interdependencies import add_edges, strongest
from fewmark.steps.trees.quantise import BIN_COUNTS, quantise

_MIN_DEFAULT_SIZE, _MAX_DEFAULT_SIZE = 10, 1000
_N_EDGES = 500
_BATCH_ROWS = 1 << 15  # trees × training rows in one call
_BATCHES_A_ROUND = 32
_SLOWER_THAN_GINI = 5  # at the fewest bins, whose number does not matter here
# dmLab's automatic balance: the ratio of the smallest class to the largest, and the root that shrinks classes.
_IMBALANCE = (0.001, 0.0025, 0.005, 0.0075, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2)
_ROOTS = (4, 3.75, 3.5, 3.25, 3, 2.5, 2, 1.75, 1.5, 1.2, 1)


def class_quotas(sizes: Indices, max_samples: int | None) -> Indices:
    """How many rows of each class one tree draws for training and testing together."""
    if max_samples is None or sizes.sum() <= max_samples:
        return sizes
    smallest = sizes.min()
    shrunk = np.ceil(smallest * (sizes / smallest) ** (1 / np.interp(smallest / sizes.max(), _IMBALANCE, _ROOTS)))
    shares = shrunk if shrunk.sum() > max_samples else sizes
    return np.clip(np.round(shares * max_samples / shares.sum()), 2, sizes).astype(np.intp)


def _usual_size(n_features: int, n_ranked: int) -> int:
    """As many ranked features as a projection of the whole input would hold.

    A shortlist is rich in markers. In larger projections of it, the weak ones would lose every split to the strong.
    """
    of_whole = min(round(n_features**0.5), _MAX_DEFAULT_SIZE)
    return max(round(of_whole * n_ranked / n_features), min(round(n_ranked**0.5), _MIN_DEFAULT_SIZE))


class MCFS(Selector):
    """Ranks features by their use in pruned C4.5 trees on random subsets of features (Dramiński et al. 2008).

    Each projection draws `projection_size` features, and grows `n_splits` trees, each on a new stratified split
    of the rows. With wAcc a tree's mean recall on its test rows, a feature's relative importance is

        RI = Σ over trees of wAcc^u · Σ over its nodes of gain ratio · (node's rows / tree's rows)^v

    and its score, RI_norm, is RI over the number of trees that were offered it. Defaults are those of rmcfs 1.3.6.

    Parameters
    ----------
    n_features_to_select : int or None, default None
        The most features to keep. None keeps all that pass the cut-off.
    n_projections : int or "auto", default "auto"
        The number of random subsets. "auto" is as many as draw each feature `feature_frequency` times on average.
    projection_size : int or "auto", default "auto"
        The features in a subset. "auto" is round(√features), up to 1,000. A shortlist gets its share of that.
    feature_frequency : float, default 100
        How often a feature is drawn on average, if `n_projections` is "auto".
    n_splits : int, default 5
        The trees that are grown on each subset.
    train_size : float, default 0.66
        The share of each class that trains a tree.
    max_samples : int or None, default 500
        A tree draws about this many rows at most, with large classes shrunk as in dmLab. None sets no limit.
    u : float, default 1
        The power of a tree's accuracy in the formula.
    v : float, default 1
        The power of a node's share of the rows in the formula.
    n_permutations : int, default 20
        The number of further whole runs on shuffled labels. Features are kept if they score above the upper 95%
        confidence limit of the mean of those runs' highest scores. 0 keeps every feature, in order.
    max_bins : 32, 64, 128 or 256, default 64
        The number of levels to which each feature is rounded.
    max_candidates : int or None, default None
        Of wider input, only a shortlist of this length is ranked, as in `LassoRanker`, and the rest score zero. None
        ranks every feature, as rmcfs does. A shortlist needs ``n_permutations=0``.
    n_jobs : int or None, default None
        The number of threads; one by default, and -1 for every core. It does not change the result.
    random_state : int, RandomState or None, default None
        The seed. The same seed gives the same result.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's score. Higher is better.
    order_ : ndarray of int
        The features kept, best first.
    cutoff_ : float or None
        That confidence limit, if there were permutations.
    interdependencies_ : dict of ndarray
        The strongest edges of the graph that `tables` describes.
    """

    method = "Monte Carlo feature selection with pruned C4.5 trees"
    citation = "Dramiński et al. 2008, Bioinformatics 24:110"

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        n_projections: int | str = "auto",
        projection_size: int | str = "auto",
        feature_frequency: float = 100,
        n_splits: int = 5,
        train_size: float = 0.66,
        max_samples: int | None = 500,
        u: float = 1,
        v: float = 1,
        n_permutations: int = 20,
        max_bins: int = 64,
        max_candidates: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_projections = n_projections
        self.projection_size = projection_size
        self.feature_frequency = feature_frequency
        self.n_splits = n_splits
        self.train_size = train_size
        self.max_samples = max_samples
        self.u = u
        self.v = v
        self.n_permutations = n_permutations
        self.max_bins = max_bins
        self.max_candidates = max_candidates
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_settings(self) -> None:
        require_number(self, "n_features_to_select", 1, whole=True, also=[None])
        require_number(self, "n_projections", 1, 100_000_000, whole=True, also=["auto"])
        require_number(self, "projection_size", 1, whole=True, also=["auto"])
        require_number(self, "feature_frequency", 1, 100_000)
        require_number(self, "n_splits", 1, 1000, whole=True)
        require_number(self, "train_size", 0.05, 0.95)
        require_number(self, "max_samples", 4, whole=True, also=[None])
        require_number(self, "u", 0, 100)
        require_number(self, "v", 0, 100)
        require_number(self, "n_permutations", 2, 10_000, whole=True, also=[0])
        require_choice(self, "max_bins", *BIN_COUNTS)
        require_number(self, "max_candidates", 1, whole=True, also=[None])
        if self.max_candidates and self.n_permutations:
            raise FewmarkError(
                "MCFS cannot have both max_candidates and n_permutations: a shortlist made with the true labels would "
                "beat any shuffle. Set n_permutations = 0, or leave max_candidates out."
            )

    def _shape(self, n_features: int) -> tuple[int, int]:
        """The number of projections for an input of this width, and the features in each."""
        n_ranked = min(n_features, self.max_candidates or n_features)
        size = _usual_size(n_features, n_ranked) if self.projection_size == "auto" else self.projection_size
        size = min(int(size), n_ranked)
        count = round(self.feature_frequency * n_ranked / size) if self.n_projections == "auto" else self.n_projections
        return int(count), size

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        n_projections, size = self._shape(n_features)
        n_rows = self.train_size * min(n_samples, self.max_samples or n_samples)
        tree = _SLOWER_THAN_GINI * tree_seconds(n_rows, n_classes, size, min(BIN_COUNTS), None, size)
        return n_projections * self.n_splits * tree * (1 + self.n_permutations)

    def _rank(self, X: View, y: Indices) -> tuple[Floats, Indices]:
        if self.max_candidates is None or X.shape[1] <= self.max_candidates:
            return self._rank_all(X, y, self._shape(X.shape[1]))
        listed, others = np.split(by_turns(X, y, f_statistic(X, y)), [self.max_candidates])
        listed, scores = np.sort(listed), np.zeros(X.shape[1])
        scores[listed], order = self._rank_all(X.select(listed), y, self._shape(X.shape[1]))
        self.interdependencies_ |= {end: listed[self.interdependencies_[end]] for end in ("source", "target")}
        return scores, np.r_[listed[order], others]

    def _rank_all(self, X: View, y: Indices, shape: tuple[int, int]) -> tuple[Floats, Indices]:
        data = quantise(X, y, int(self.max_bins), self.n_jobs, keep_edges=False).data
        sizes = np.bincount(y)
        quotas = class_quotas(sizes, self.max_samples)
        n_train = np.maximum(1, (self.train_size * quotas + 1e-9).astype(np.intp))
        sampling = Sampling(np.arange(len(y), dtype=np.uint32), np.r_[0, np.cumsum(sizes)], n_train, quotas - n_train)
        state = {
            "seed": draw_seeds(self._rng(), 1),
            "run": np.zeros(1, np.intp),  # 0 on the true labels, then one for each permutation
            "batch": np.zeros(1, np.intp),
            "importance": np.zeros(X.shape[1]),
            "draws": np.zeros(X.shape[1], np.intp),
            "scores": np.zeros(X.shape[1]),
            "maxima": np.empty(0),
            "edges": np.empty(0, np.int64),
            "edge_weights": np.empty(0),
        }
        state = run_rounds("mcfs", state, lambda state: self._advance(state, data, sampling, *shape))
        self.interdependencies_ = strongest(state["edges"], state["edge_weights"], _N_EDGES)
        scores, order, null = state["scores"], best_first(state["scores"]), state["maxima"][1:]
        if not len(null):
            self.cutoff_ = None
            return scores, order
        self.cutoff_ = float(null.mean() + student.ppf(0.975, len(null) - 1) * null.std(ddof=1) / len(null) ** 0.5)
        return scores, order[scores[order] > self.cutoff_]

    def _advance(self, state: State, data: Binned, sampling: Sampling, n_projections: int, size: int) -> bool:
        seed, run, first = (int(state[name][0]) for name in ("seed", "run", "batch"))
        if run > self.n_permutations:
            return False
        if run:
            members = np.random.default_rng([seed, run]).permutation(sampling.members)
            data, sampling = data._replace(labels=data.labels[np.argsort(members)]), sampling._replace(members=members)
        n_features, n_rows = len(data.bins), int(sampling.n_train.sum())
        # Batches do not depend on the number of threads, and so neither do the sums.
        per_batch = max(1, _BATCH_ROWS // (n_rows * self.n_splits))
        n_batches = -(-n_projections // per_batch)

        def grow_batch(batch: int) -> tuple[Indices, Array]:
            rng, count = (
                np.random.default_rng([seed, run, batch + 1]),
                min(per_batch, n_projections - batch * per_batch),
            )
            projections = np.array([rng.choice(n_features, size, replace=False) for _ in range(count)], np.uint32)
            return projections, self._grow(data, sampling, projections, draw_seeds(rng, count))

        last = min(first + _BATCHES_A_ROUND, n_batches)
        drawn, batches = zip(*thread_map(grow_batch, range(first, last), self.n_jobs), strict=True)
        splits = np.concatenate(batches)
        credit = splits["accuracy"].astype(float) ** self.u * splits["ratio"] * (splits["rows"] / n_rows) ** self.v
        state["importance"] += np.bincount(splits["feature"], credit, n_features)
        state["draws"] += np.bincount(np.concatenate(drawn).ravel(), minlength=n_features)
        if not run:
            state["edges"], state["edge_weights"] = add_edges(state["edges"], state["edge_weights"], batches)
        state["batch"][0] = last
        if last == n_batches:
            self._finish_run(state)
        return True

    def _grow(self, data: Binned, sampling: Sampling, projections: Indices, seeds: Array) -> Array:
        """The split nodes of these projections' trees."""
        size, n_splits = projections.shape[1], int(self.n_splits)
        growth = Growth(gain_ratio=True, max_features=size, max_depth=UNLIMITED, min_leaf=2.0, shuffle=True)
        n_rows = int(sampling.n_train.sum())
        splits = np.empty(len(seeds) * n_splits * n_rows, SPLIT)
        work, lists = Scratch.sized(data, size), SortedRows.sized(data, size, n_rows)
        n_written = grow_projections(data, growth, work, lists, sampling, projections, seeds, n_splits, splits)
        return splits[:n_written].copy()

    def _finish_run(self, state: State) -> None:
        scores = state["importance"] / (self.n_splits * np.maximum(1, state["draws"]))
        if not state["run"][0]:
            state["scores"] = scores
        state["maxima"] = np.r_[state["maxima"], scores.max()]
        state["run"] += 1
        for name in ("batch", "importance", "draws"):
            state[name][:] = 0

    def details(self) -> dict[str, Array]:
        if self.cutoff_ is None:
            return {}
        return {"decision": np.array(["rejected", "confirmed"], object)[(self.scores_ > self.cutoff_).astype(np.intp)]}

    def tables(self, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """`interdependencies`: how much a split on `target` gained below a split on `source`, over all trees."""
        edges, named = self.interdependencies_, np.asarray(names, object)
        columns = {"source": named[edges["source"]], "target": named[edges["target"]], "weight": edges["weight"]}
        return {"interdependencies": pd.DataFrame(columns)}
