"""The markers: what each marks, how stable it is, and how the samples look on them."""

import numpy as np
import pandas as pd

from fewmark.report.blocks import Blocks, Chart, Run, Table, Text
from fewmark.report.figures import clusterings, grids, rows, samples
from fewmark.report.figures.curves import MOST_COLOURED
from fewmark.report.wording import sentences

_MOST_STABLE, _MOST_IN_HEAT_MAP, _MOST_LINKS = 40, 80, 30
_LARGEST_RANKING, _TOP_RANKS = 30_000, 20


def markers(run: Run) -> Blocks:
    if (panel := run["panel"]).empty:
        return
    yield Text(
        sentences(
            run.fact("markers.notes", ()),
            "The model compares values within a sample, so their scale does not matter."
            * run.fact("panel.scale_free", False),
            "The model needs each sample's whole profile, not only these markers."
            * run.fact("panel.needs_whole_profile", False),
        )
    )
    caption = sentences(
        "Stability is the share of folds that chose the marker too." * ("stability" in panel),
        "A marker is high or low in the classes that it marks, and its effect is that gap in standard deviations."
        * ("effect" in panel),
    )
    yield Table("The panel", caption, panel, "panel")
    yield from _stability(run)
    caption = (
        "For each pair of classes that are often mixed up, the markers of the panel that differ most between them."
    )
    yield run.table("confusions", "Often-confused classes", caption)
    caption = "Features outside the panel that follow a marker closely (Pearson's r). The gene is the substitute's."
    yield run.table("substitutes", "Substitutes", caption, folded=True)
    yield from _rankings(run)


def _stability(run: Run) -> Blocks:
    if (stability := run["stability"]).empty:
        return
    top = stability.head(_MOST_STABLE)
    yield Chart(
        "stability",
        "How often each marker was chosen",
        sentences(
            "Each fold chose a panel from its own samples. A short bar means that others can take a marker's place.",
            f"These are the first {len(top)} of {len(stability):,}." * (len(top) < len(stability)),
        ),
        rows.share_bars(
            run.with_genes(top["feature"]),
            top["stability"],
            top["in_panel"],
            ("in the final panel", "not in it"),
            "Share of folds",
        ),
    )


def _rankings(run: Run) -> Blocks:
    # On a whole methylation array, reading the rankings would take longer than the rest of the report.
    if run.fact("data.n_features") <= _LARGEST_RANKING and len(rankings := run["rankings"]):
        top = rankings[rankings["rank"].to_numpy(float, na_value=np.inf) <= _TOP_RANKS]
        caption = f"The first {_TOP_RANKS} of each selector and ranker, on all training samples."
        yield Table("Top of the rankings", caption, top, "rankings", folded=True)
    if len(pairs := run["interdependencies"]):
        top = pairs.nlargest(_MOST_LINKS, "weight")
        edges = top.assign(left=run.with_genes(top["source"]), right=run.with_genes(top["target"]))
        yield Chart(
            "interdependencies",
            "Features that work together",
            f"The {len(top)} strongest links in the trees of MCFS: a split on the right-hand feature gained much below "
            "a split on the left-hand one. Thicker is stronger. This is no evidence of a biological link.",
            grids.links(edges, ("Upper split", "Lower split")),
        )
        yield run.table("interdependencies", "Interdependencies", folded=True)
    yield run.table("sam_fdr", "SAM's false discovery rates", folded=True)


def pictures(run: Run) -> Blocks:
    table = run["panel_values"]
    if table.shape[1] < 3:
        return
    labels = table["label"].to_numpy(str)
    values = table.iloc[:, 2:].astype(float).rename(columns=lambda name: name.removeprefix("value_"))
    many = len(set(labels)) > MOST_COLOURED
    yield Text(
        "These pictures show the samples that chose the markers, so classes look better separated here than they "
        "will in new patients. Only the held-out scores are evidence.",
        "caution",
    )
    if values.shape[1] > 1 and np.ptp(values.to_numpy(), axis=0).any():
        yield _heat_map(run, values.iloc[:, :_MOST_IN_HEAT_MAP], labels)
        yield from _maps(values, labels, many)
    leading = values.iloc[:, : samples.ACROSS * (1 if many else 2)]
    yield Chart(
        "marker_distributions",
        f"The first {leading.shape[1]} markers by class" if leading.shape[1] > 1 else "The marker by class",
        "A bar spans the middle half of a class, the tick is its median, and the thin line is its range."
        + " Values are on a log scale." * (run.fact("data.scale") in ("counts", "linear")),
        samples.distributions(leading, labels, run.genes_of(leading.columns)),
    )


def _heat_map(run: Run, values: pd.DataFrame, labels: np.ndarray) -> Chart:
    caption = sentences(
        "Rows are markers and columns are samples; orange is high and blue is low. Markers, classes and the samples "
        "within a class are each ordered by Ward clustering. Every class gets the same width, whatever its size.",
        f"These are the first {values.shape[1]} markers." * (values.shape[1] < run.fact("panel.size")),
        "Large classes are thinned." * (max(run.fact("data.classes").values()) > clusterings.band_columns(labels)),
    )
    figure = clusterings.heat_map(values.set_axis(run.with_genes(values.columns), axis=1), labels)
    return Chart("heat_map", "The panel as a heat map", caption, figure)


def _maps(values: pd.DataFrame, labels: np.ndarray, many: bool) -> Blocks:
    title, reading = "A map of the samples", "Samples that are alike on the panel lie together."
    if many:
        caption = (
            f"{reading} This is t-SNE of the standardised markers, with at most {samples.mapped_per_class(labels)} "
            "random samples a class. Each class is named in place, and colours repeat. Long distances mean nothing."
        )
        yield Chart("sample_map", title, caption, samples.neighbour_map(values, labels))
        return
    caption = f"{reading} The axes are the first two principal components of the standardised markers."
    yield Chart("sample_map", title, caption, samples.component_map(values, labels, 1))
    if values.shape[1] > 2 and len(set(labels)) > 3:
        caption = "Classes that overlap on the first two components may part on the third."
        yield Chart("sample_map_third", "The map from another side", caption, samples.component_map(values, labels, 2))
