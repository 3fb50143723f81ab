"""Methods side by side, the rankers' overlap, and the papers' optimistic protocols."""

import numpy as np
import pandas as pd

from fewmark.report.blocks import Blocks, Chart, Run, Table, Text
from fewmark.report.figures import grids, rows
from fewmark.report.sections.performance import with_interval
from fewmark.report.wording import sentences

_MINOR = ("macro_f1", "log_loss", "brier", "recipe", "ranker", "classifier")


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


def overlap(run: Run) -> Blocks:
    if (table := run["overlap"]).empty:
        return
    yield Text(sentences(run.fact("overlap.notes", ())))
    for level, members in table.groupby("level", sort=False):
        counts = {tuple(rankers.split(";")): count for rankers, count in members["rankers"].value_counts().items()}
        yield Chart(
            f"overlap_by_{level}",
            f"The rankers' overlap by {level}",
            f"Each bar counts the {level}s that exactly the dotted rankers chose. Their totals are in brackets."
            + " Only the largest groups are shown." * (len(counts) > rows.MOST_INTERSECTIONS),
            rows.upset(counts, list(run.fact("overlap.panels")), f"{level}s".capitalize()),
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
    values = {"honest": (honest, rows.STRONG)}
    for shape, (protocol, part) in zip("D^v<>", table.groupby("protocol", sort=False), strict=False):
        look = rows.WARY | {"marker": shape, "markerfacecolor": "none", "markersize": 5.5}
        values[f"optimistic: {protocol}"] = part.set_index("arm")["accuracy"].reindex(honest.index), look
    lowest = min(honest.min(), table["accuracy"].min())
    yield Chart(
        "published_protocol",
        "Optimistic scores beside honest ones",
        "The gap from the blue dot to an orange mark is how much that protocol flatters the method on these data.",
        rows.dots(honest.index, values, "Accuracy", limits=(max(lowest - 0.1, 0), 1), wide=True),
    )
    shown = table[["arm", "protocol", "size"]].copy()
    for metric in ("accuracy", "balanced_accuracy", "mcc"):
        shown[f"optimistic_{metric}"], shown[f"honest_{metric}"] = table.get(metric, np.nan), table[f"honest_{metric}"]
    yield Table("Optimistic and honest scores", "", shown, "published_protocol")
