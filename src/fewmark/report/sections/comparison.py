"""Methods side by side, the rankers' overlap, the papers' protocols, and a published index."""

import numpy as np
import pandas as pd

from fewmark.report.blocks import Blocks, Chart, Run, Table, Text
from fewmark.report.figures import curves, grids, rows, sets
from fewmark.report.sections.performance import with_interval
from fewmark.report.wording import sentences

_MINOR = ("macro_f1", "log_loss", "brier", "recipe", "ranker", "classifier")
_MOST_BY_CLASS = 16


def methods(run: Run) -> Blocks:
    table, candidates = run["comparison"], run["candidates"]
    members = "Models' mean and SD are of the combination models' own held-out accuracies." * (
        "members_mean" in candidates
    )
    if len(table):
        if run.fact("kind") != "compare":  # there, it opens the page
            yield Text(run.fact("comparison.verdict", ""))
        yield from _method_figures(table)
        shown = with_interval(table, "low", "high").drop(columns=[*_MINOR, "weighted_f1", "auc"])
        shown = with_interval(shown, "difference_low", "difference_high", "paired_interval")
        caption = "Size is that of the final panel. Differences are from the highest score, on the same samples."
        yield Table("The comparison", sentences(caption, members), shown, "comparison")
    caption = sentences(
        "Each ranker with each classifier, at the size that scored best and at a compact one that is nearly as good.",
        members,
    )
    hidden = (*_MINOR, "choice", "model", "sensitivity_")
    yield run.table("candidates", "Every candidate", caption, without=hidden, folded=len(table) > 0, limit=None)
    yield from _by_class(run, "Held out")
    caption = (
        "The same classifier on features drawn at random, as many as a filter keeps. A filter that does not beat the "
        "95th percentile is not shown to be better than a random draw."
    )
    yield run.table("random_draws", "Random draws of features", caption)


def _by_class(run: Run, scored: str) -> Blocks:
    if (table := run["candidate_classes"]).empty:
        return
    # The ladder's models are one method at other sizes, and a class that the cohort lacks has no sensitivity.
    own = table[table["candidate"].str.endswith(("-best", "-compact")) & (table["n"] > 0)]
    if 1 < len({name.rpartition("-")[0] for name in own["candidate"]}) <= _MOST_BY_CLASS:
        cells = own.pivot_table("sensitivity", "class", "candidate", sort=False)
        yield Chart(
            "candidates_by_class",
            "Each model by class",
            f"{scored}: the share of each class that a model recognises. A pale row is a class that is hard for all.",
            grids.grid(cells, cells.to_numpy(), ("Model", "Class"), ("Sensitivity", "0", "1"), "{:.2f}"),
        )
    yield run.table("candidate_classes", "Every candidate by class", folded=True)


def _method_figures(table: pd.DataFrame) -> Blocks:
    looks = {"highest": rows.STRONG, "cannot be told apart": rows.HOLLOW, "worse": rows.WARY}

    def by_verdict(column: str) -> dict:
        return {verdict: (table[column].where(table["verdict"] == verdict), look) for verdict, look in looks.items()}

    yield Chart(
        "comparison",
        "Each method's score",
        "Lines are 95% intervals. Two that overlap may still differ; the paired differences decide.",
        rows.dots(
            table["method"],
            by_verdict("balanced_accuracy"),
            "Balanced accuracy",
            interval=(table["low"], table["high"]),
        ),
    )
    yield Chart(
        "differences",
        "Each method against the highest",
        "Paired differences on the same samples. A method is worse only if its whole 95% interval is left of zero."
        + " With so many methods, a few will be by chance." * (len(table) > 20),
        rows.dots(
            table["method"],
            by_verdict("difference"),
            "Difference",
            interval=(table["difference_low"], table["difference_high"]),
            reference=0,
        ),
    )
    if table["recipe"].nunique() == 1 and min(table["ranker"].nunique(), table["classifier"].nunique()) > 1:
        cells = table.pivot_table("balanced_accuracy", "ranker", "classifier", sort=False)
        low, high = np.nanmin(cells), np.nanmax(cells)
        low = min(low, high - 0.1)  # or a trifling difference would fill the whole scale
        scale = "Balanced accuracy", f"{low:.2f}", f"{high:.2f}"
        yield Chart(
            "comparison_heat_map",
            "Rankers by classifiers",
            "Held-out balanced accuracy; darker is higher. A dark row or column says more than one dark cell.",
            grids.grid(cells, (cells.to_numpy() - low) / (high - low), ("Classifier", "Ranker"), scale, "{:.2f}"),
        )


def saved_models(run: Run) -> Blocks:
    if (table := run["candidates"]).empty:
        return
    yield Text(
        "The headline is the model that discovery chose. Picking another by its score here would use this cohort up."
    )
    if "low" in table and len(scored := table.dropna(subset="balanced_accuracy")):
        values = {
            "here": (scored["balanced_accuracy"], rows.STRONG),
            "in discovery": (pd.to_numeric(scored["in_discovery"]), rows.HOLLOW),
        }
        yield Chart(
            "comparison",
            "Every saved model on this cohort",
            "Lines are 95% intervals. The gap to the hollow dot is what the change of cohort cost.",
            rows.dots(
                scored["candidate"], values, "Balanced accuracy", interval=(scored["low"], scored["high"]), wide=True
            ),
        )
        table = with_interval(table, "low", "high", "balanced_accuracy_interval")
    yield Table("Every saved model", "", table.drop(columns=list(_MINOR), errors="ignore"), "candidates")
    yield from _by_class(run, "On this cohort")


def overlap(run: Run) -> Blocks:
    if (table := run["overlap"]).empty:
        return
    yield Text(sentences(run.fact("overlap.notes", ())))
    for level, members in table.groupby("level", sort=False):
        counts = {tuple(rankers.split(";")): count for rankers, count in members["rankers"].value_counts().items()}
        rankers = list(run.fact("overlap.panels"))
        if len(rankers) <= sets.MOST_SETS:
            caption = f"Each number counts the {level}s that exactly these rankers chose. The areas are not to scale."
            figure = sets.venn(counts, rankers)
        else:
            caption = sentences(
                f"Each bar counts the {level}s that exactly the dotted rankers chose.",
                "Only the largest groups are shown." * (len(counts) > rows.MOST_INTERSECTIONS),
            )
            figure = rows.upset(counts, rankers, f"{level}s".capitalize())
        yield Chart(
            f"overlap_by_{level}", f"The rankers' overlap by {level}", f"{caption} Totals are in brackets.", figure
        )
    listed = table.assign(rankers=table["rankers"].str.replace(";", ", ")).sort_values(
        "n_rankers", ascending=False, kind="stable"
    )
    yield Table("Who chose what", "The most widely chosen come first.", listed, "overlap")


def published(run: Run) -> Blocks:
    if (table := run["published_protocol"]).empty:
        return
    yield Text(
        f"{run.fact('published_protocol.note', '')} They are here for contrast. Do not report them as performance.",
        "caution",
    )
    honest = table.groupby("arm", sort=False)["honest_accuracy"].first()
    values = {"nested": (honest, rows.STRONG)}
    for shape, (protocol, part) in zip("D^vs<>P", table.groupby("protocol", sort=False), strict=False):
        is_optimistic = part["optimistic"].iloc[0]
        look = (rows.WARY if is_optimistic else rows.HOLLOW) | {"marker": shape, "markerfacecolor": "none"}
        name = f"optimistic: {protocol}" if is_optimistic else protocol
        values[name] = part.set_index("arm")["accuracy"].reindex(honest.index), look | {"markersize": 5.5}
    lowest = min(honest.min(), table["accuracy"].min())
    yield Chart(
        "published_protocol",
        "The paper's scores beside nested ones",
        "The gap from the blue dot to an orange mark is how much that protocol flatters the method on these data."
        + " A grey mark is the score of one split, which may fall on either side." * (not table["optimistic"].all()),
        rows.dots(honest.index, values, "Accuracy", limits=(max(lowest - 0.1, 0), 1), wide=True),
    )
    hidden = ("weighted_f1", "honest_weighted_f1")
    shown = run.table("published_protocol", "", without=hidden).frame.rename(columns=_as_nested)
    if "accuracy_low" in shown:
        shown = with_interval(shown, "accuracy_low", "accuracy_high", "accuracy_interval")
    yield Table("The paper's scores and nested ones", "", shown, "published_protocol")
    yield run.table("published_classes", "The paper's scores by class", folded=True)
    caption = "The score is the classifier's own, uncalibrated; for a vote it is the share of the bags."
    yield run.table("published_predictions", "Predictions in the one split", caption, folded=True, limit=None)


def _as_nested(column: str) -> str:
    return column.replace("honest_", "nested_")


def published_index(run: Run) -> Blocks:
    if (table := run["published_index"]).empty:
        return
    yield Text(
        f"The panel and the index were scored on the same {run.fact('published_index.n_samples'):,} samples. If the "
        "index was made from these samples, its score is optimistic; if it was made on another platform, its "
        "threshold may not suit this one, and only the AUC is a fair comparison."
    )
    yield Table("The panel and the index", "", with_interval(table, "auc_low", "auc_high"), "published_index")
    points = curves.series(run["published_index_roc"], "model", "false_positive_rate", "true_positive_rate")
    yield Chart(
        "published_index",
        "The panel beside the published index",
        "The nearer a curve is to the top left corner, the better; the diagonal is guessing.",
        curves.roc(points, table.set_index("model")["auc"], ("1 − specificity", "Sensitivity")),
    )
