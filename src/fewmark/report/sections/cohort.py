"""Who was studied, and the audits of what cross-validation cannot see."""

from typing import Any

import pandas as pd

from fewmark.report.blocks import Blocks, Chart, Facts, Run, Table
from fewmark.report.figures import curves, grids
from fewmark.report.tables import flattened
from fewmark.report.wording import decimal, feature_account, percent, percent_interval


def audits(run: Run) -> Blocks:
    if batch := run.fact("audits.batch"):
        yield from _batch(run, batch)
    if len(shuffles := run["permutations"]):
        facts = run.fact("audits.permutation")
        yield Chart(
            "permutations",
            "The whole procedure on shuffled labels",
            f"With real signal, the real score lies right of every shuffle. Here p = {facts['p']:.2g}; the least that "
            f"this number of shuffles can give is {1 / (facts['n'] + 1):.2g}.",
            curves.shuffles(shuffles["balanced_accuracy"], run.fact("held_out.balanced_accuracy.value")),
        )
    caption = (
        "Each column of the sheet, and each measure of quality, was tried as a classifier by itself. What scores well "
        "above chance may be what the markers measure. Cramér's V runs from 0, unrelated to the class, to 1."
    )
    is_clear = not run.fact("audits.confounders.confounded")
    yield run.table("confounders", "What else tells the classes apart", caption, folded=is_clear)
    caption = (
        "One patient on both sides of a split would inflate the score. Similarity is the correlation of two samples' "
        "departures from the cohort's mean. Labels may rightly differ, as for a tumour and its normal tissue."
    )
    yield run.table("repeats", "Samples that look like one patient's", caption)
    caption = "The saved model did not learn from these samples. Each was still scored when it was held out."
    yield run.table("spoilt_samples", "Spoilt samples", caption)
    caption = "These lie far outside the range of the matrix, and were treated as missing in training."
    yield run.table("wild_values", "Wild values", caption)


def _batch(run: Run, batch: dict) -> Blocks:
    across = batch["leave_one_batch_out"]
    unseen = across.get("not_possible") or (
        f"Balanced accuracy {percent(across['value'])} ({percent_interval(across)}), leaving out {across['scheme']}; "
        f"{across['n_scored']:,} samples were scored and {across['n_unscorable']:,} could not be"
    )
    alone = (
        f"Balanced accuracy {percent(batch['batch_only_balanced_accuracy'])}; guessing gives {percent(batch['chance'])}"
    )
    association = f"Cramér's V {decimal(batch['cramers_v'])} (0 is unrelated, 1 is the same), p = {batch['p']:.2g}"
    yield Facts(
        {
            "Batches": f"{batch['n_batches']:,}, from the column '{batch['column']}'",
            "Class against batch": association,
            "The batch alone": alone,
            "On unseen batches": unseen,
        }
    )
    counts = run["class_by_batch"].set_index("class")
    shown = counts.loc[:, counts.columns.isin(counts.sum().nlargest(50).index)]
    yield Chart(
        "class_by_batch",
        "Classes by batch",
        "Rows should look alike. Where a class comes from its own batches, biology cannot be told from technique."
        + " Only the largest batches are shown." * (shown.shape != counts.shape),
        grids.counts_by_row(shown, ("Batch", "Class")),
    )
    caption = "Batch share is the part of a marker's variation within classes that goes with the batch."
    yield run.table("batch_markers", "Markers against batch", caption, folded=not batch["n_batch_markers"])


def cohort(run: Run) -> Blocks:
    data = run.fact("data")
    source = f"{data['source']}: {data['n_features']:,} features on a {data['scale']} scale"
    flow = {f"Samples {step['stage']}": f"{step['samples']:,}" for step in data["sample_flow"]}
    classes = "; ".join(f"{name} ({count:,})" for name, count in data["classes"].items())
    account = feature_account(run.fact("audits.features", {}))
    features = {"Features": account} if account else {}
    yield Facts({"Matrix": source, **features, **flow, f"Classes in '{data['label']}'": classes})
    if len(table := run["covariates"]):
        left_out = ", ".join(run.fact("covariates_left_out", ()))
        caption = (
            "Counts with their share of the class, or the mean ± SD and the median with the range. A covariate that "
            "differs between classes may be what the markers really measure. The p-values are not corrected."
            + f" Left out as ids, constants or too many categories: {left_out}."
            * bool(left_out)
        )
        yield Table("Covariates by class", caption, _characteristics(table), "covariates")


def _summary(row: Any) -> str:
    median = f"{row.median:.4g} ({row.min:.4g} to {row.max:.4g})"
    # One sample has no SD, and nor has a folder of format 1.
    return f"{row.mean:.4g} ± {row.sd:.3g}; {median}" if pd.notna(getattr(row, "sd", None)) else median


def _characteristics(table: pd.DataFrame) -> pd.DataFrame:
    cells = [
        _summary(row) if pd.notna(row.median) else f"{row.n:,.0f} ({percent(row.share)})" for row in table.itertuples()
    ]
    crossed = table.assign(cell=cells).pivot_table("cell", ["covariate", "level"], "class", aggfunc="first", sort=False)
    covariates = crossed.index.get_level_values("covariate")
    tests = table.groupby("covariate")[["p", "test"]].first().reindex(covariates).reset_index(drop=True)
    flat = flattened(crossed)
    for name in tests:
        flat.insert(flat.shape[1], name, tests[name].mask(covariates.duplicated()), allow_duplicates=True)
    return flat
