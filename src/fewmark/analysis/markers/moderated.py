"""limma's moderated tests of a difference between classes (Smyth 2004), for every feature in one pass."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View
from fewmark.steps.moments import class_moments


@dataclass(frozen=True, eq=False)
class ModeratedFit:
    """Class means and moderated variances, as from `eBayes(lmFit(values, ~ class))`.

    Attributes
    ----------
    means : array of shape (n_classes, n_features)
        NaN where a class has no value.
    counts : array of shape (n_classes, n_features)
        The number of values behind each mean.
    variances : array of shape (n_features,)
        The variance within classes, drawn toward that of all features.
    freedom : array of shape (n_features,)
        Its degrees of freedom.
    """

    means: Floats
    counts: Floats
    variances: Floats
    freedom: Floats

    @classmethod
    def of(cls, X: View, y: Indices) -> "ModeratedFit":
        """Fit every feature on the samples in which it was measured.

        Parameters
        ----------
        X : View
            Samples × features; NaN is a missing value.
        y : array of shape (n_samples,)
            Class codes from 0, all of them present.

        Returns
        -------
        ModeratedFit
        """
        members = (np.arange(y.max() + 1)[:, None] == y).astype(np.float32)
        means, counts = np.empty((2, len(members), X.shape[1]), np.float32)
        squares = np.empty(X.shape[1])
        for span, block in X.blocks():
            missing = np.isnan(block)
            counts[:, span] = members.sum(axis=1, keepdims=True)
            if missing.any():  # at its class's mean, a missing value changes neither that mean nor the squares
                counts[:, span] -= members @ missing
                block[missing] = 0
                block += missing * (members @ block / np.maximum(counts[:, span], 1))[y]
            moments = class_moments(block, y)
            means[:, span], squares[span] = moments.means, moments.squares.sum(axis=0)
        means[counts == 0] = np.nan
        freedom = counts.sum(axis=0, dtype=np.float64) - np.count_nonzero(counts, axis=0)
        return cls(means, counts, *_moderated(squares, freedom))

    def table(self) -> pd.DataFrame:
        """Test every feature.

        Returns
        -------
        DataFrame
            A row for each feature. `higher_in` and `lower_in` are the codes of its two extreme classes, `difference`
            is the gap between them, and `effect` is that gap in standard deviations. With two classes these and the
            moderated `t` are the second less the first; more have a moderated `F`. `fdr` is Benjamini and Hochberg's.
        """
        absent = self.counts == 0
        highest = np.where(absent, -np.inf, self.means).argmax(axis=0)
        lowest = np.where(absent, np.inf, self.means).argmin(axis=0)
        features, means = np.arange(len(highest)), np.nan_to_num(self.means)
        difference = means[highest, features] - means[lowest, features]
        n_contrasts = np.count_nonzero(self.counts, axis=0) - 1.0
        with np.errstate(invalid="ignore", divide="ignore"):
            average = np.einsum("kf,kf->f", self.counts, means, dtype=np.float64) / self.counts.sum(axis=0)
            between = sum(count * (mean - average) ** 2 for count, mean in zip(self.counts, means, strict=True))
            f_statistic = np.where(n_contrasts > 0, between / n_contrasts / self.variances, np.nan)
        p = special.fdtrc(n_contrasts, self.freedom, f_statistic)
        fdr, tested = np.full(len(p), np.nan), ~np.isnan(p)
        fdr[tested] = stats.false_discovery_control(p[tested])
        columns = {
            "higher_in": highest,
            "lower_in": lowest,
            "difference": difference,
            "effect": difference / np.sqrt(self.variances),
            "mean": average,
        }
        if len(means) == 2:
            sign = np.sign(means[1] - means[0])
            columns |= {name: sign * columns[name] for name in ("difference", "effect")}
            columns["t"] = sign * np.sqrt(f_statistic)
        else:
            columns["F"] = f_statistic
        return pd.DataFrame(columns | {"p": p, "fdr": fdr})


def _moderated(squares: Floats, freedom: Floats) -> tuple[Floats, Floats]:
    """Posterior variances and their degrees of freedom. The prior is fitted to the moments of the log variances."""
    usable = freedom > 0
    if not squares[usable].any():
        return np.ones(len(squares)), np.maximum(freedom, 1)
    variances, halves = squares[usable] / freedom[usable], freedom[usable] / 2
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    logs = np.log(variances) - special.digamma(halves) + np.log(halves)
    distinct, places = np.unique(halves, return_inverse=True)  # the trigamma function is slow
    excess = logs.var(ddof=1) - special.polygamma(1, distinct)[places].mean() if len(logs) > 1 else 0
    if excess <= 1e-9:  # the variances differ no more than sampling explains
        return np.full(len(squares), variances.mean()), np.full(len(squares), freedom.sum())
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-6, 1e10)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    return (squares + 2 * half * prior) / (freedom + 2 * half), np.minimum(freedom + 2 * half, freedom.sum())
