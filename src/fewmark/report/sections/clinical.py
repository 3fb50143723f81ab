"""The operating point, the markers' added value, survival, and what an assay must measure."""

from dataclasses import replace

import pandas as pd

from fewmark.errors import counted, some
from fewmark.report.blocks import Blocks, Chart, Facts, Run, Table, Text
from fewmark.report.clinical_lines import exact_percent, log_rank_words
from fewmark.report.figures import curves, rows
from fewmark.report.figures.survival import follow_up_ticks, kaplan_meier
from fewmark.report.wording import decimal, percent, percent_interval, span


def operating_point(run: Run) -> Blocks:
    """Yield the rates, predictive values and decision curve of a two-class `run`."""
    if not (point := run.fact("operating_point")):
        return
    if "threshold" in point:
        yield Text(
            f"The saved model predicts '{point['positive']}' where that class's probability, under equal priors, is "
            f"above {exact_percent(point['threshold'])}. This threshold was set for a specificity of "
            f"{exact_percent(point['asked_specificity'])}. No scored sample helped to set the one that judged it. "
            "The headline and the scores by class follow it. Comparisons of methods, sizes, baselines and batches "
            "take the likelier class."
        )
    groups = {"sensitivity": "case", "specificity": "control"}
    yield Facts(
        {
            name.capitalize(): f"{percent(rate['value'])} of {counted(rate['n'], group)} ({percent_interval(rate)})"
            for name, group in groups.items()
            if (rate := point[name])["n"]
        }
    )
    if "ppv" not in point:
        return
    values = run["predictive_values"].map(exact_percent)
    shown = pd.DataFrame({"prevalence": values["prevalence"]})
    for name in ("ppv", "npv"):
        shown[name], shown[f"{name}_range"] = values[name], values[f"{name}_low"] + " to " + values[f"{name}_high"]
    caption = (
        "PPV is the share of positive results that are right, and NPV that of negative ones. Each range runs from "
        "sensitivity and specificity both at the low end of their intervals to both at the high end."
    )
    yield Table("Predictive values", caption, shown, "predictive_values")
    yield _decision_curve(run["decision_curve"], point["prevalence"])


def _decision_curve(curve: pd.DataFrame, prevalence: float) -> Chart:
    names = {"by_predicted_class": "by predicted class", "by_probability": "by probability", "act_on_all": "on all"}
    lines = {f"Act {name}": 100 * curve[["risk", column]].to_numpy(float) for column, name in names.items()}
    widest, most = 100 * curve["risk"].max(), 100 * prevalence
    return Chart(
        "decision_curve",
        "Is the test worth acting on?",
        f"Net benefit is the cases found in 100 people at a prevalence of {exact_percent(prevalence)}, less the false "
        "alarms, which weigh more the higher the risk that one needs before acting. The test is useful at the risks "
        "where its line is above acting on all and on none.",
        curves.lines(
            lines,
            ("Risk from which one would act (%)", "Net benefit in 100 people"),
            limits=((0, widest), (-0.2 * most, 1.05 * most)),
            guide=("Act on none", [(0, 0), (widest, 0)]),
        ),
    )


def added_value(run: Run) -> Blocks:
    """Yield the comparison of the covariates, the panel and both in a `run`."""
    if not (added := run.fact("added_value")):
        return
    verdict = "The markers add to them." if added["markers_add"] else "The markers are not shown to add to them."
    yield Text(
        f"The model also uses covariates ({some(added['covariates'], 20)}), so predict needs --samples. "
        f"{verdict} 'Panel alone' is the whole procedure run again without the covariates, and may choose other "
        "markers. The baselines under Performance have no covariates."
    )
    table = run["added_value"]
    alone = table.head(len(added["auc"]))
    if alone["auc"].notna().all():
        interval = alone["auc_low"], alone["auc_high"]
        yield Chart(
            "added_value",
            "Covariates, markers, and both",
            "Held-out AUC with its 95% interval; the dashed line is guessing. The intervals may overlap where the "
            "paired difference in the table is clear.",
            rows.dots(alone["model"], {"": (alone["auc"], rows.STRONG)}, "AUC", interval=interval, reference=0.5),
        )
    shown = table[[column for column in table if not column.endswith(("_low", "_high"))]].copy()
    for metric in [column.removesuffix("_low") for column in table if column.endswith("_low")]:
        ends = zip(table[metric], table[f"{metric}_low"], table[f"{metric}_high"], strict=True)
        shown[metric] = [f"{decimal(value, 3)} ({span(low, high)})" for value, low, high in ends]
    caption = "With 95% intervals. Differences are paired, on the same held-out samples. A lower log loss is better."
    caption += " Only sensitivity and specificity follow the threshold." * ("specificity" in table)
    yield Table("Added value", caption, shown, "added_value")


def survival(run: Run) -> Blocks:
    """Yield the survival of the predicted classes of a `run`."""
    if not (outcome := run.fact("survival")):
        return
    left_out = f" Left out for want of a follow-up or a prediction: {outcome['n_left_out']:,}."
    yield Text(
        f"{counted(outcome['n'], 'patient')} with {counted(outcome['n_events'], 'event')} are grouped by the class "
        f"that a model which had not seen them predicted; {log_rank_words(outcome)}. Nothing is adjusted for age or "
        "treatment, so a difference does not show that the class causes it." + left_out * bool(outcome["n_left_out"])
    )
    table, points = run["survival"], run["survival_curves"]
    largest = table.nlargest(curves.MOST_COLOURED, "n").sort_index()["class"].tolist()
    yield Chart(
        "survival",
        "Survival by predicted class",
        "Kaplan-Meier curves. A tick marks the end of a follow-up without an event, and any band is a 95% interval."
        + f" The {len(largest)} largest classes are coloured." * (len(largest) < len(table)),
        kaplan_meier(points, largest, outcome["time"]),
    )
    caption = (
        f"Hazard ratios are against '{outcome['reference']}', with 95% intervals. A blank median was not reached, and "
        "a blank ratio cannot be estimated."
    )
    yield run.table("survival", "Hazard ratios", caption)
    at_risk = {
        f"At {time:g}": points[points["time"] >= time].groupby("class")["at_risk"].max()
        for time in follow_up_ticks(points["time"].max())
    }
    counts = pd.DataFrame(at_risk).reindex(table["class"]).fillna(0).astype(int).reset_index()
    yield Table("Patients at risk", f"By '{outcome['time']}'.", counts, "survival_curves", folded=True)


def assay(run: Run) -> Blocks:
    """Yield what an assay of the `run`'s panel must measure."""
    if (sheet := run["order_sheet"]).empty:
        return
    if run.fact("panel.needs_whole_profile") and not run.fact("panel.scale_free"):
        yield Text(
            "This model reads whole profiles, so it cannot run on an assay of its markers alone. For a model that "
            "can, run again with --reference auto.",
            "caution",
        )
    caption = (
        "Each sample is brought to the same median level of these. The SD is about the level of the whole profile, "
        "and the gap is between the highest and lowest class means, both in log units on the training samples."
    )
    yield run.table("reference_markers", "Reference markers", caption)
    has_positions = "pos" in sheet and bool(sheet["pos"].notna().any())
    caption = (
        "Each marker is followed by its stand-ins, for where no primer can be designed. The model cannot read a "
        "stand-in in place of its marker: run again with --exclude and --include."
        + " panel.bed has the positions, on the genome build of your annotation."
        * has_positions
    )
    table = run.table("order_sheet", "Order sheet", caption, folded=True)
    yield replace(table, frame=table.frame.dropna(axis=1, how="all"))
