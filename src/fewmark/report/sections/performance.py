"""How well the panel does on held-out samples, overall and by class, and how that depends on its size."""

import numpy as np
import pandas as pd

from fewmark.errors import counted
from fewmark.report.blocks import Blocks, Chart, Run, Table, Text
from fewmark.report.figures import curves, grids, rows
from fewmark.report.figures.curves import MOST_COLOURED, UNIT
from fewmark.report.figures.names import fitted
from fewmark.report.wording import extent, heading, sentences, span

MEANINGS = {
    "balanced_accuracy": "The share of each class that is recognised, averaged over the classes",
    "accuracy": "The share of all samples predicted right; large classes dominate it",
    "macro_f1": "Sensitivity and precision combined, with every class counting alike",
    "weighted_f1": "The same, with classes counting by their size",
    "mcc": "Correlation of prediction and truth: 0 is guessing, 1 is perfect",
    "auc": "How well probabilities rank a class above the rest: 0.5 is guessing",
    "log_loss": "The penalty for misplaced confidence; lower is better",
    "brier": "The squared error of the probabilities; lower is better",
}


def measures(run: Run, meanings: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"measure": heading(name), "value": score["value"], "95% interval": span(score["low"], score["high"])}
        | {"meaning": meanings.get(name, "")}
        for name, score in run.fact("held_out").items()
    )


def scores(run: Run) -> Blocks:
    answer = (
        "the class that the threshold gives it" if run.fact("operating_point.threshold") else "its most probable class"
    )
    yield Text(f"Every sample counts in these scores with {answer}, whether or not it was declined.")
    yield Table("Held-out scores", run.fact("interval_method", ""), measures(run, MEANINGS))
    yield _baselines(run)
    yield from _by_class(run)
    yield from _ranking_curves(run)


def _baselines(run: Run) -> Table:
    table = run["baselines"]
    caption = "A panel worth having beats random panels clearly, and gives up little against all features."
    if len(table) and not run.fact("settings.test"):
        # Each fold was scored with a panel of its own, so this row's size is not the final panel's.
        table = table.replace({"baseline": {"the chosen panel": "the panels that the folds chose"}})
        table = table.rename(columns={"markers": "mean_markers_per_fold"})
        caption += f" The final panel, chosen on all samples, has {counted(run.fact('panel.size'), 'marker')}."
    return Table("Baselines on the same folds", caption, table, "baselines")


def _by_class(run: Run) -> Blocks:
    classes, repeats = run["classes"], run.fact("settings.repeats", 1)
    present = classes[classes["n"] > 0]
    counts = run["confusion"].pivot(index="label", columns="predicted", values="n")
    counts = counts.reindex(index=present["class"], columns=classes["class"]).fillna(0)
    yield Chart(
        "confusion",
        "What each class was taken for",
        "Each row is a true class, and its numbers count held-out predictions. The diagonal is right; a dark cell "
        "elsewhere is a common mistake." + f" Each sample counts {repeats} times, once a repeat." * (repeats > 1),
        grids.counts_by_row(counts, ("Predicted class", "True class")),
    )
    weakest = present.sort_values("sensitivity", kind="stable")
    yield Chart(
        "sensitivity",
        "How much of each class is recognised",
        "Weakest first, with the number of samples in brackets. Lines are 95% intervals, long for small classes.",
        rows.dots(
            [f"{name} ({n:,})" for name, n in zip(fitted(weakest["class"], 1.6), weakest["n"], strict=True)],
            {"": (weakest["sensitivity"], rows.STRONG)},
            "Sensitivity",
            interval=(weakest["sensitivity_low"], weakest["sensitivity_high"]),
            limits=(0, 1),
        ),
    )
    caption = (
        "PPV and NPV are the shares of positive and negative predictions that are right, at this cohort's case mix."
    )
    if "calls" in classes:
        caption += " Calls are those that name the class, whatever the sample's own."
    yield Table("Scores by class", caption, with_interval(classes, "sensitivity_low", "sensitivity_high"), "classes")


def with_interval(table: pd.DataFrame, low: str, high: str, name: str = "95% interval") -> pd.DataFrame:
    """The table with an interval's two ends in one column."""
    joined = table.assign(**{low: list(map(span, table[low], table[high]))})
    return joined.drop(columns=high).rename(columns={low: name})


def _ranking_curves(run: Run) -> Blocks:
    if run["roc"].empty or not run.fact("panel.size"):
        return
    roc = curves.series(run["roc"], "class", "false_positive_rate", "true_positive_rate")
    precision = curves.series(run["precision_recall"], "class", "recall", "precision")
    named, which = list(roc), "Each class against the rest" if len(roc) > 1 else f"For {next(iter(roc))}"
    if len(roc) > MOST_COLOURED:
        named = run["classes"].dropna(subset="auc").nsmallest(4, "auc")["class"].tolist()
        which += ", with the four of lowest AUC named"
    yield Chart(
        "roc",
        "ROC curves" if len(roc) > 1 else "ROC curve",
        f"{which}. The nearer a curve is to the top left corner, the better; the diagonal is guessing.",
        curves.roc(roc, run["classes"].set_index("class")["auc"], ("1 − specificity", "Sensitivity"), named),
    )
    yield Chart(
        "precision_recall",
        "Precision and recall",
        f"{which}. The top right corner is best. For a rare class this is the sterner picture.",
        curves.lines(precision, ("Recall (sensitivity)", "Precision (PPV)"), named=named, limits=(UNIT, UNIT)),
    )


def size(run: Run) -> Blocks:
    curve, panel = run["curve"], run.fact("panel")
    if not panel["size"] or curve.empty or not curve["arm"].duplicated().any():
        return
    sizes, metric = panel["fold_sizes"], panel["size_rule"]["metric"]
    yield Text(
        sentences(
            f"The final panel has {counted(panel['size'], 'marker')}; the folds' own panels had {extent(sizes)}.",
            "The size was fixed beforehand." if panel["size_rule"]["fixed"] else "Sizes were chosen on inner folds.",
            "The curves come from folds of the training samples, not from the test set."
            * bool(run.fact("settings.test")),
            "Do not quote a curve's peak: picking it after the fact is optimistic.",
        )
    )
    yield _ladder(run)
    yield _size_curve(run, "size_curve", "balanced_accuracy", "Where a curve levels off, further markers add little.")
    if metric == "balanced_accuracy":
        yield _size_curve(run, "size_curve_auc", "auc", "AUC judges the probabilities' order, and is usually smoother.")
    else:
        better = "Lower" if metric in ("log_loss", "brier") else "Higher"
        yield _size_curve(run, f"size_curve_{metric}", metric, f"This measure guides the size. {better} is better.")
    yield from _thinning(run)
    yield run.table("curve", "Scores at each size", without=("ranker", "classifier"), folded=True)


def _ladder(run: Run) -> Table:
    table = run["ladder"]
    if len(table):
        table = with_interval(table, "low", "high")
        table = table.drop(columns="markers") if table["markers"].equals(table["size"]) else table
    caption = sentences(
        "Each size has a model file of its own. Pick one by the room on your assay, and its score holds as it stands.",
        f"Picking the highest score instead overstates it by about {run.fact('ladder.optimism', 0):.3f}."
        * (len(table) > 1),
    )
    return Table("A ladder of sizes", caption, table, "ladder")


def _size_curve(run: Run, name: str, metric: str, advice: str) -> Chart:
    lines, panel = curves.series(run["curve"], "arm", "size", metric), run.fact("panel")
    own = panel["candidate"].rpartition("-")[0]
    ring = (
        (f"final panel ({panel['size']:,})", panel["size"], np.interp(panel["size"], *lines[own].T))
        if own in lines
        else None
    )
    named = list(lines) if len(lines) <= MOST_COLOURED else [own] * (own in lines)
    low, high = run["curve"][metric].agg(["min", "max"])
    band = None
    if f"{metric}_low" in run["curve"] and own in lines:
        band = run["curve"].loc[run["curve"]["arm"] == own, ["size", f"{metric}_low", f"{metric}_high"]].to_numpy(float)
        low, high = min(low, band[:, 1].min()), max(high, band[:, 2].max())
    # An axis that fits a flat curve would blow its noise up into peaks.
    limits = (
        (max(min(low - 0.05, 0.8), min(low, 0) - 0.01), min(high + 0.1, max(high, 1) + 0.01))
        if high - low < 0.15
        else None
    )
    titles = "Markers", heading(metric)
    figure = curves.lines(
        lines, titles, named=named, dots=True, counts=True, limits=(None, limits), ring=ring, band=band
    )
    return Chart(
        name,
        f"{heading(metric)} by panel size",
        f"Held out, with probabilities tempered on inner folds. {advice}",
        figure,
    )


def _thinning(run: Run) -> Blocks:
    if (stages := run["thinning"]).empty:
        return
    stages = stages[stages["candidate"] == stages["candidate"].iloc[0]]
    lines = {
        heading(name): stages[["n_features", name]].to_numpy(float)
        for name in ("oob_accuracy", "oob_balanced_accuracy")
    }
    kept = stages[stages["chosen"]]
    ring = ("kept", *kept[["n_features", "oob_accuracy"]].iloc[0]) if len(kept) else None
    yield Chart(
        "thinning",
        "The thinning curve",
        "Thinning keeps only the features (for a pair model, the pairs) that many bags selected. These out-of-bag "
        "scores are optimistic, since the features were screened on the same samples; the size curves are held out.",
        curves.lines(lines, ("Features kept", "Out-of-bag score"), dots=True, counts=True, ring=ring),
    )
    yield run.table("thinning", "Thinning thresholds", folded=True)
