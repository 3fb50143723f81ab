"""What each marker of the panel marks, what could replace it, and which markers settle the hard pairs of classes."""

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats
from fewmark.data.findings import Findings
from fewmark.steps.base import best_first
from fewmark.steps.explain.base import Explainer, FinalFit
from fewmark.steps.explain.correlation import LEAST_CORRELATION, MOST_SEARCHED
from fewmark.steps.moments import Moments, class_moments
from fewmark.steps.settings import require_number

_LEAST_ERRORS, _LEAST_ERROR_RATE = 2, 0.05
_CONFUSIONS = ["class_a", "class_b", "errors", "error_rate", "feature", "higher_in", "effect", "difference"]


class Markers(Explainer):
    """Describes the chosen panel on the training samples: tables `markers`, `substitutes` and `confusions`.

    A marker's class means are sorted and cut at their widest gap, less that gap's standard error. It marks the
    classes on the side that has fewer, or the high side on a tie. `effect` is the difference between the two sides'
    mean class means over the pooled within-class standard deviation: Cohen's d, for two classes. The markers were
    chosen on these samples, so effects are larger than new samples will show.

    Parameters
    ----------
    n_pairs : int, default 20
        At most this many often-confused pairs of classes are explained.
    n_markers : int, default 5
        The number of markers listed for each pair.
    """

    method = "each marker's standardised mean difference and its best correlated substitutes"

    def __init__(self, n_pairs: int = 20, n_markers: int = 5) -> None:
        self.n_pairs = n_pairs
        self.n_markers = n_markers

    def check_settings(self) -> None:
        require_number(self, "n_pairs", 1, whole=True)
        require_number(self, "n_markers", 1, whole=True)

    def explain(self, fit: FinalFit) -> Findings:
        markers = fit.chosen.markers
        if not len(markers):
            return Findings()
        classes, codes = np.unique(fit.labels, return_inverse=True)
        moments, names = class_moments(fit.X.select(markers), codes), fit.features[markers]
        pairs = confused_pairs(fit.chosen.held_out, classes).head(self.n_pairs)
        tables = {
            "markers": fit.knowledge.with_genes(_marked_classes(moments, classes, names)),
            "substitutes": fit.knowledge.with_genes(fit.substitutes, "substitute"),
            "confusions": fit.knowledge.with_genes(self._separating(pairs, moments, classes, names)),
        }
        searched, replaceable = min(len(markers), MOST_SEARCHED), fit.substitutes["feature"].nunique()
        among = "markers" if searched == len(markers) else "leading markers that were searched"
        notes = [
            f"{replaceable:,} of the {searched:,} {among} have a substitute (|r| ≥ {LEAST_CORRELATION}).",
            "Effects are measured on the samples that chose the markers, so expect smaller ones in new samples.",
        ]
        facts = {"n_searched": searched, "n_with_substitute": replaceable, "n_confused_pairs": len(pairs)}
        return Findings(tables=tables, facts={"markers": facts | {"notes": notes}})

    def _separating(self, pairs: pd.DataFrame, moments: Moments, classes: Array, names: pd.Index) -> pd.DataFrame:
        means, spread = dict(zip(classes, moments.means, strict=True)), _spread(moments)
        rows = []
        for first, second, *errors in pairs.itertuples(index=False):
            difference = means[first] - means[second]
            gap = np.abs(difference)
            rows += [
                (first, second, *errors, names[j], first if difference[j] > 0 else second, gap[j] / spread[j], gap[j])
                for j in best_first(gap / spread)[: self.n_markers]
                if gap[j] > 0
            ]
        return pd.DataFrame(rows, columns=_CONFUSIONS)


def confused_pairs(held_out: pd.DataFrame, classes: Array) -> pd.DataFrame:
    """Pairs of classes that are often taken for each other, worst first.

    `errors` counts the samples of either class that were predicted as the other (averaged over repeats), and
    `error_rate` is their share of both classes' samples.
    """
    label, predicted = (pd.Index(classes).get_indexer(held_out[name]) for name in ("label", "predicted"))
    weights = 1 / held_out.groupby("sample")["sample"].transform("size").to_numpy()
    known, counts = (label >= 0) & (predicted >= 0), np.zeros((len(classes), len(classes)))
    np.add.at(counts, (label[known], predicted[known]), weights[known])
    first, second = np.triu_indices(len(classes), 1)
    errors, sizes = (counts + counts.T)[first, second].round(6), counts.sum(axis=1).round(6)
    rate = errors / np.maximum(sizes[first] + sizes[second], 1)
    pairs = pd.DataFrame({"class_a": classes[first], "class_b": classes[second], "errors": errors, "error_rate": rate})
    often = pairs[(errors >= _LEAST_ERRORS) & (rate >= _LEAST_ERROR_RATE)]
    return often.sort_values(["error_rate", "errors"], ascending=False, kind="stable")


def _spread(moments: Moments) -> Floats:
    """The pooled standard deviation, floored so that a marker without noise has a large effect, not an infinite one."""
    return np.maximum(np.sqrt(moments.pooled_variance), np.ptp(moments.means, axis=0) / 100).clip(1e-30)


def _marked_classes(moments: Moments, classes: Array, names: pd.Index) -> pd.DataFrame:
    spread, order = _spread(moments), np.argsort(moments.means, axis=0, kind="stable")
    rising, variances = np.take_along_axis(moments.means, order, axis=0), 1 / moments.counts[order]
    gaps = np.diff(rising, axis=0)
    clear = np.where(gaps > 0, gaps - spread * np.sqrt(variances[1:] + variances[:-1]), -np.inf)
    n_low = clear.argmax(axis=0) + 1
    is_high = 2 * n_low >= len(classes)
    marked = (np.argsort(order, axis=0) >= n_low) == is_high
    inside, outside = (moments.means.mean(axis=0, where=side) for side in (marked, ~marked))
    difference = np.abs(inside - outside)
    table = pd.DataFrame(
        {
            "feature": names,
            "marks": ["; ".join(map(str, classes[column])) for column in marked.T],
            "direction": np.where(is_high, "high", "low").astype(object),
            "effect": difference / spread,
            "mean_marked": inside,
            "mean_others": outside,
        }
    )
    table.loc[~gaps.any(axis=0), ["marks", "direction"]] = ""
    return table
