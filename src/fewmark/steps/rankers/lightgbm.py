"""Ranking by use in gradient-boosted trees."""

from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.runtime.rounds import allow_stop
from fewmark.runtime.threads import thread_count
from fewmark.steps.one_against_rest import modelled_classes
from fewmark.steps.rankers.shortlist import ShortlistRanker
from fewmark.steps.settings import require_number


class LightGBMRanker(ShortlistRanker):
    """Rank features by how many splits of LightGBM's trees use them, then by total gain, then by ANOVA F.

    Ren 2022 used LightGBM's defaults. Where ours differ, LightGBM's value is in brackets.

    Parameters
    ----------
    n_features_to_select : int or None, default None
        The most features to keep. None keeps them all, in order.
    n_estimators : int, default 100
        The number of rounds. A round has a tree for each class.
    learning_rate : float, default 0.1
        How much each tree is shrunk.
    num_leaves : int, default 31
        The most leaves in a tree.
    min_child_samples : int or "auto", default "auto"
        The smallest leaf (20). "auto" is half the median class size, from 1 to 20. With 20, fewer than 40 samples give
        no split at all.
    min_split_gain : float, default 0.1
        The least gain of a split (0). It ends the growth of a class's trees once the class is fitted. Later splits
        would cost most of the time, and fall largely on noise.
    max_bin : int, default 63
        The bins for each feature (255).
    colsample_bytree : float or "auto", default "auto"
        The share of the features that a tree sees (1). "auto" is a fifth, but at least 1,000.
    max_candidates : int or None, default 25000
        Of more features than this, the model sees only a shortlist of this length, and the others score zero. None sets
        no limit.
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
    """

    method = "LightGBM ranking by split count ({n_estimators} rounds)"

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        min_child_samples: int | str = "auto",
        min_split_gain: float = 0.1,
        max_bin: int = 63,
        colsample_bytree: float | str = "auto",
        max_candidates: int | None = 25_000,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_child_samples = min_child_samples
        self.min_split_gain = min_split_gain
        self.max_bin = max_bin
        self.colsample_bytree = colsample_bytree
        self.max_candidates = max_candidates
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        require_number(self, "n_estimators", 1, 100_000, whole=True)
        require_number(self, "learning_rate", 1e-6, 1)
        require_number(self, "num_leaves", 2, 4_096, whole=True)
        require_number(self, "min_child_samples", 1, 1e6, whole=True, also=["auto"])
        require_number(self, "min_split_gain", 0, 1e6)
        require_number(self, "max_bin", 2, 4_096, whole=True)
        require_number(self, "colsample_bytree", 1e-6, 1, also=["auto"])

    def expected_seconds(self, n_samples: int, n_features: int, n_classes: int) -> float:
        n_candidates, n_trees = self._n_candidates(n_features), self.n_estimators * len(modelled_classes(n_classes))
        leaves = 2 if self.min_split_gain else min(self.num_leaves, 1 + n_samples / 30)
        a_feature = 1e-9 * (n_samples * np.log2(leaves) + 8 * leaves * min(self.max_bin, n_samples))
        return float(n_candidates * (1e-7 * n_samples + n_trees * self._share(n_candidates) * a_feature))

    def _share(self, n_features: int) -> float:
        return min(1, max(0.2, 1_000 / n_features)) if self.colsample_bytree == "auto" else float(self.colsample_bytree)

    def _importances(self, X: View, y: Indices) -> Floats:
        import lightgbm  # slow to import, and checking a recipe does not need it

        booster = lightgbm.train(
            self._parameters(X.shape[1], np.bincount(y)),
            lightgbm.Dataset(np.asarray(X), y),
            self.n_estimators,
            keep_training_booster=True,  # spares a round trip through text
            callbacks=[lambda _: allow_stop()],
        )
        return np.array([booster.feature_importance("split"), booster.feature_importance("gain")])

    def _parameters(self, n_features: int, sizes: Indices) -> dict[str, Any]:
        leaf = int(
            np.clip(np.median(sizes) // 2, 1, 20) if self.min_child_samples == "auto" else self.min_child_samples
        )
        return {
            **({"objective": "multiclass", "num_class": len(sizes)} if len(sizes) > 2 else {"objective": "binary"}),
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_data_in_leaf": leaf,
            "min_data_in_bin": min(3, leaf),
            "min_gain_to_split": self.min_split_gain,
            "max_bin": self.max_bin,
            "feature_fraction": self._share(n_features),
            "seed": int(self._rng().integers(2**31 - 1)),
            "num_threads": thread_count(self.n_jobs),
            # One thread sums each feature's histogram, so the thread count cannot change a result.
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
