"""limma's moderated tests of a difference between classes (Smyth 2004), for every feature."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from fewmark.arrays import Floats, Indices
from fewmark.data.summary import Summary
from fewmark.data.view import View
from fewmark.kernels.arithmetic import false_discovery_rates
from fewmark.kernels.moments import across_classes
from fewmark.steps.summaries import summaries, summarise


@dataclass(frozen=True, eq=False)
class ModeratedFit:
    """Differences between classes and moderated variances, as from `eBayes(lmFit(values, ~ class))`.

    Attributes
    ----------
    X : View
        The values, from which `class_means` gives a few features' means at a time.
    y : array of shape (n_samples,)
        Class codes.
    classes : DataFrame
        A row for each feature, with what its class means show.
    variances : array of shape (n_features,)
        The variance within classes, drawn toward that of all features.
    freedom : array of shape (n_features,)
        Its degrees of freedom.
    """

    X: View
    y: Indices
    classes: pd.DataFrame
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
        classes = pd.concat([_compare_classes(summary) for _, summary in summaries(X, y)], ignore_index=True)
        return cls(X, y, classes, *_moderated(classes["within"].to_numpy(), classes["freedom"].to_numpy()))

    def class_means(self, columns: Indices) -> tuple[Floats, Floats]:
        """Return the features × classes means of these `columns`, NaN where there is no value, and their counts."""
        summary = summarise(self.X, self.y, columns)
        counts = summary.counts.astype(np.float32)
        return np.where(counts > 0, summary.means.astype(np.float32), np.float32(np.nan)), counts

    def table(self) -> pd.DataFrame:
        """Test every feature.

        Returns
        -------
        DataFrame
            A row for each feature. `higher_in` and `lower_in` are the codes of its two extreme classes, `difference`
            is the gap between them, and `effect` is that gap in standard deviations. With two classes these and the
            moderated `t` are the second less the first; more have a moderated `F`. `fdr` is Benjamini and Hochberg's.
        """
        names = "higher_in", "lower_in", "difference", "mean", "between", "n_contrasts"
        highest, lowest, difference, average, between, n_contrasts = (self.classes[name].to_numpy() for name in names)
        with np.errstate(invalid="ignore", divide="ignore"):
            f_statistic = np.where(n_contrasts > 0, between / n_contrasts / self.variances, np.nan)
        p = special.fdtrc(n_contrasts, self.freedom, f_statistic)
        fdr, tested = np.full(len(p), np.nan), ~np.isnan(p)
        fdr[tested] = false_discovery_rates(p[tested])
        columns = {
            "higher_in": highest,
            "lower_in": lowest,
            "difference": difference,
            "effect": difference / np.sqrt(self.variances),
            "mean": average,
        }
        if self.y.max() == 1:
            sign = np.sign(highest - lowest)
            columns |= {name: sign * columns[name] for name in ("difference", "effect")}
            columns["t"] = sign * np.sqrt(f_statistic)
        else:
            columns["F"] = f_statistic
        return pd.DataFrame(columns | {"p": p, "fdr": fdr})


def _compare_classes(summary: Summary) -> pd.DataFrame:
    """A row for each feature. `within` and `between` are its sums of squares."""
    absent, means = summary.counts == 0, summary.means.astype(np.float32)
    highest = np.where(absent, -np.inf, means).argmax(axis=1).astype(np.int32)
    lowest = np.where(absent, np.inf, means).argmin(axis=1).astype(np.int32)
    features, n_present = np.arange(len(means)), np.count_nonzero(summary.counts, axis=1)
    average, between = across_classes(summary.counts, summary.means)
    columns = {
        "higher_in": highest,
        "lower_in": lowest,
        "difference": means[features, highest] - means[features, lowest],
        "mean": np.where(n_present > 0, average, np.nan),
        "within": summary.squares,
        "between": between,
        "freedom": summary.n_measured - n_present,
        "n_contrasts": np.broadcast_to(n_present - 1.0, len(means)),
    }
    return pd.DataFrame(columns)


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
    half = _inverse_trigamma(excess)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    return (squares + 2 * half * prior) / (freedom + 2 * half), np.minimum(freedom + 2 * half, freedom.sum())


def _inverse_trigamma(value: float) -> float:
    """By Newton's method on the reciprocal, which is nearly a straight line (Smyth 2004, appendix)."""
    x = 0.5 + 1 / value
    for _ in range(50):
        trigamma = special.polygamma(1, x)
        step = trigamma * (1 - trigamma / value) / special.polygamma(2, x)
        x += step
        if abs(step) < 1e-10 * x:
            break
    return float(x)
