"""A whole run: every method on the same folds, and the tables that compare them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Floats
from fewmark.metrics.metrics import precision_recall_points, roc_points
from fewmark.network.candidates import gene_tables
from fewmark.network.evaluation import balanced, by_fold, interval, strata_of
from fewmark.network.graph import Network
from fewmark.network.held_out import Splits, held_out_scores
from fewmark.network.inputs import Covariate
from fewmark.network.methods import BASELINES, METHODS, PUBLISHED
from fewmark.runtime.runner import Runner, Threads
from fewmark.steps.frames import stacked


@dataclass(frozen=True)
class Ranking:
    """`method` ranks the genes; the `compared` methods and the baselines are only measured."""

    network: Network
    splits: Splits
    method: str
    compared: Sequence[str] = ()
    covariates: Sequence[Covariate] = ()

    @property
    def roles(self) -> dict[str, str]:
        roles = {self.method: "chosen"}
        for name in (*self.compared, *BASELINES):
            roles.setdefault(name, "baseline" if name in BASELINES else "compared")
        return roles

    def tables(self, runner: Runner) -> dict[str, pd.DataFrame]:
        staged = {name: self._scores(name, runner) for name in self.roles}
        scores = {name: stages[0] for name, stages in staged.items()}
        known, folds = self.splits.known, self._folds(scores)
        method, own = METHODS[self.method], staged[self.method].mean(axis=1)
        parts = dict(zip(method.parts, own[1 + len(method.curve_sizes) :], strict=True))
        tables = gene_tables(self.network, known, own[0], scores["walk"].mean(axis=0), parts)
        comparison = folds.drop(columns=["repeat", "fold"]).groupby(["method", "role"], sort=False).mean().reset_index()
        tables |= {"comparison": comparison, "folds": folds, **self._curves(scores)}
        if not (sizes := self._ensemble_curve(staged)).empty:
            tables |= {"ensemble_curve": sizes, **self._curves_by_ensemble_size(staged)}
        if set(PUBLISHED) <= set(scores):
            ours = comparison[comparison["role"] != "covariate"].set_index("method")
            theirs = pd.DataFrame.from_dict(PUBLISHED, orient="index", columns=["paper_auc", "paper_aupr"])
            both = ours.loc[theirs.index, ["balanced_auc", "balanced_aupr"]].join(theirs)
            tables["published"] = both.rename_axis("method").reset_index()
        return tables

    def _scores(self, name: str, runner: Runner) -> Floats:
        if isinstance(runner.workers, Threads):  # a cluster's workers each prepare their own copy
            METHODS[name](self.network, n_jobs=runner.workers.count).prepare()
        return held_out_scores(METHODS[name], self.network, self.splits, runner, f"Ranking by {name}")

    def _folds(self, scores: Mapping[str, Floats]) -> pd.DataFrame:
        """Each method's measures in each fold, and those of each numeric covariate taken as a ranking."""
        strata = {"degree": strata_of(self.network.merged.neighbour_counts.astype(float), self.splits.known)}
        strata |= {covariate.name: covariate.strata for covariate in self.covariates}
        rankings = {(name, role): scores[name] for name, role in self.roles.items()}
        for covariate in self.covariates:
            if covariate.values is not None:
                last_if_missing = np.nan_to_num(covariate.values, nan=np.finfo(float).min)
                rankings[covariate.name, "covariate"] = np.broadcast_to(last_if_missing, self.splits.folds.shape)
        parts = {key: by_fold(ranking, self.splits, strata) for key, ranking in rankings.items()}
        return stacked(parts, "method", "role")

    def _curves(self, scores: Mapping[str, Floats]) -> dict[str, pd.DataFrame]:
        """All folds pooled, with precision as it is for one fold's known genes among all unlabelled genes."""
        positive, curves = np.tile(self.splits.known, len(self.splits.folds)), {}
        for table, points in {"roc": roc_points, "precision_recall": precision_recall_points}.items():
            parts = {name: points(positive, score.ravel()) for name, score in scores.items()}
            curves[table] = stacked(parts, "method")
        curves["precision_recall"]["precision"] = _rescaled(
            curves["precision_recall"]["precision"], self.splits.n_folds
        )
        return curves

    def _ensemble_curve(self, staged: Mapping[str, Floats]) -> pd.DataFrame:
        return pd.DataFrame(
            {"method": name, "members": size, **balanced(stage, self.splits).mean()}
            for name, stages in staged.items()
            for size, stage in zip(METHODS[name].curve_sizes, stages[1:], strict=False)
        )

    def _curves_by_ensemble_size(self, staged: Mapping[str, Floats]) -> dict[str, pd.DataFrame]:
        """As in the paper, against as many unlabelled genes as known ones: all are used, and precision is rescaled."""
        positive = np.tile(self.splits.known, len(self.splits.folds))
        scores = {
            (name, size): stage.ravel()
            for name, stages in staged.items()
            for size, stage in zip(METHODS[name].curve_sizes, stages[1:], strict=False)
        }
        roc, precision = (
            stacked({which: points(positive, score) for which, score in scores.items()}, "method", "members")
            for points in (roc_points, precision_recall_points)
        )
        precision["precision"] = _rescaled(precision["precision"], positive.sum() / (~positive).sum())
        return {"ensemble_roc": roc, "ensemble_precision_recall": precision}

    def figures(self, folds: pd.DataFrame) -> dict[str, Any]:
        """The chosen method's measures, and its gain over each baseline in the same folds, with intervals."""
        methods = folds[folds["role"] != "covariate"].drop(columns="role").set_index(["method", "repeat", "fold"])
        own, n_folds = methods.loc[self.method].drop(columns="aupr_chance"), self.splits.n_folds
        gains = {name: own - methods.loc[name] for name in BASELINES if name != self.method}
        return {
            "held_out": {measure: interval(own[measure], n_folds) for measure in own},
            "aupr_chance": methods["aupr_chance"].mean(),
            "gain_over": {
                name: {measure: interval(gain[measure], n_folds, lowest=-1) for measure in ("auroc", "aupr")}
                for name, gain in gains.items()
            },
        }


def _rescaled(precision: pd.Series, factor: float) -> pd.Series:
    """The precision if there were `factor` times as many unlabelled genes for each known one."""
    return precision / (precision + factor * (1 - precision))
