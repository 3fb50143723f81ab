"""Candidate genes ranked on a network."""

import pandas as pd

from fewmark.errors import counted, some
from fewmark.report.blocks import Blocks, Chart, Headline, Run, Table, Text, Tile
from fewmark.report.figures import curves, grids, rows
from fewmark.report.figures.curves import UNIT
from fewmark.report.sections.performance import measures
from fewmark.report.wording import decimal, heading, percent, sentences, span

_MEANINGS = {
    "auroc": "How often a held-out known gene outranks an unlabelled one: 0.5 is guessing",
    "aupr": "Average precision against all unlabelled genes; compare it with its chance level",
    "precision_at_100": "The share of held-out known genes among a fold's top 100",
    "balanced_auc": "AUC against as many unlabelled genes as known ones, as papers report it",
    "balanced_aupr": "Average precision on that balanced set, far above what real use gives",
}
_BASELINES = {"walk": "Against the plain walk", "degree": "Against degree alone"}
_RANKED_BY = {
    "stack": "Genes are ranked by a logistic regression that adds two parts: nearness to the known genes, and "
    "the gene's own place in the network (such as its number of links), whatever is known around it.",
    "walk": "Genes are ranked by how often a random walk from the known genes reaches them.",
    "degree": "Genes are ranked by their number of links, whatever is known around them.",
}
_PARTS = (
    "The nearness and structure scores are the percentiles by each part alone. A candidate that is high on structure "
    "only looks like a well-studied gene more than like a gene of this disease."
)
_WALK_APART = (
    "The walk score and the nearest known genes come from a plain random walk. They show the gene's surroundings, "
    "and do not say what weighs most in its score."
)
_MOST_SUPPORTED, _SUPPORTERS = 12, 3
_FEWEST_MEMBERS = 10  # where the paper's curves begin
_ROC_TITLES = "Share of unlabelled genes passed", "Share of known genes found"


def headline(run: Run) -> Headline:
    facts, genes = run.summary, run["genes"]

    def tile(name: str, measure: str, more: str) -> Tile:
        score = facts["held_out"][measure]
        return Tile(name, decimal(score["value"]), f"95% interval {span(score['low'], score['high'], 2)}; {more}")

    lead = sentences(
        run.fact("known_genes.note", ""),
        f"Each of {counted(facts['n_genes'], 'gene')}, joined by {counted(facts['n_edges'], 'edge')}, was scored by a "
        f"model ({facts['method']}) that never saw its label. The top candidates are "
        f"{some(genes['gene'][~genes['known']].head(5))}. They are leads to follow up, not findings.",
    )
    tiles = [
        Tile("Known genes", f"{facts['n_known']:,}", f"in the network; {facts['n_missing']:,} more are not"),
        tile("AUROC", "auroc", "guessing gives 0.50"),
        tile("Average precision", "aupr", f"guessing gives {decimal(facts['aupr_chance'], 3)}"),
        tile("Degree-matched AUC", "degree_matched_auc", "among genes with as many links"),
    ]
    checks = {
        _BASELINES.get(name, name): "Gain in "
        + "; in ".join(
            f"{heading(measure)} {decimal(gain['value'], 3)} ({span(gain['low'], gain['high'])})"
            for measure, gain in gains.items()
        )
        + "."
        for name, gains in facts["gain_over"].items()
    }
    return Headline(_title(run), lead, tiles, checks, caveat=_caveat(run))


def _title(run: Run) -> str:
    if disease := run.fact("settings.disease"):
        return f"Candidate genes for {disease}"
    if file := run.fact("known_genes.file"):
        return f"Candidate genes like those in {file}"
    return f"{counted(run.fact('n_genes') - run.fact('n_known'), 'candidate gene')}, ranked on a network"


def _caveat(run: Run) -> str:
    controls = run.fact("matched_on")[1:]
    matched = [f"{decimal(run.summary['held_out'][f'{name}_matched_auc']['value'])} for {name}" for name in controls]
    return "Well-studied genes have more links, so they rank high for any disease and flatter every score. " + (
        f"Among genes that are alike in a covariate, the AUC is {some(matched)}."
        if controls
        else "Give a study count with --covariates to see by how much."
    )


def candidates(run: Run) -> Blocks:
    genes, method = run["genes"], run.fact("method")
    columns = ["gene", "score", "nearness_score", "structure_score", "walk_score", "neighbours", "known_neighbours"]
    columns = [column for column in columns if column in genes]
    yield Text(
        sentences(
            "A gene's score is its percentile among the genes that were held out with it, so 0.990 means that it "
            "outranks 99% of them. It is not a probability.",
            _RANKED_BY.get(method, f"Genes are ranked by {method}, which the methods section describes."),
            _PARTS * ("nearness_score" in genes),
            _WALK_APART * (method != "walk"),
        )
    )
    shown = genes.loc[~genes["known"], ["rank", *columns, "support"]].rename(columns={"support": "nearest_known_genes"})
    yield Table(
        "Candidates, best first", "Only the best have their nearest known genes listed.", shown, "genes", limit=None
    )
    yield from _nearest_known_genes(run)
    caption = "Each was scored while its own label was hidden."
    yield Table("The known genes", caption, genes.loc[genes["known"], columns], "genes", folded=True, limit=None)
    yield run.table(
        "support",
        "The nearest known genes",
        "Share is a known gene's part of the walk that reaches the candidate.",
        folded=True,
    )
    yield run.table("missing", "Known genes that the network lacks", folded=True)


def _nearest_known_genes(run: Run) -> Blocks:
    support = run["support"]
    if support.empty or (top := support[support["rank"] <= _MOST_SUPPORTED].groupby("gene").head(_SUPPORTERS)).empty:
        return
    typical = percent(top.groupby("gene")["share"].sum().median())
    yield Chart(
        "support",
        "The known genes nearest to the top candidates",
        f"Each candidate, best first, is joined to at most {_SUPPORTERS} known genes: those from which a random walk "
        f"most often reaches it. Together they send a typical candidate {typical} of what it gets from all known "
        "genes. Thicker lines carry more; they need not be edges of the network.",
        grids.links(
            top.assign(left=top["gene"], right=top["known_gene"], weight=top["share"]), ("Candidate", "Known gene")
        ),
    )


def worth(run: Run) -> Blocks:
    matched = {
        name: "AUC among genes that are alike in this respect" for name in run.fact("held_out") if "matched" in name
    }
    yield Table("Held-out scores", "Intervals are 95% t intervals over folds.", measures(run, matched | _MEANINGS))
    table = run["comparison"]
    values = {
        "all genes": (table["auroc"], rows.STRONG),
        "matched on degree": (table["degree_matched_auc"], rows.HOLLOW),
    }
    yield Chart(
        "comparison",
        "Each method's AUC",
        "The gap between a row's two dots is what it owes to well-connected genes. The dashed line is guessing.",
        rows.dots(table["method"], values, "AUC", reference=0.5),
    )
    yield Chart(
        "comparison_aupr",
        "Each method's average precision",
        "This rewards putting known genes at the very top. The dashed line is guessing.",
        rows.dots(table["method"], {"": (table["aupr"], rows.STRONG)}, "AUPR", reference=run.fact("aupr_chance")),
    )
    caption = "A covariate is no method: its row shows how well that column alone would rank the genes."
    yield run.table("comparison", "Methods on the same folds", caption * ("covariate" in set(table["role"])))
    roc = curves.series(run["roc"], "method", "false_positive_rate", "true_positive_rate")
    areas = table[table["role"] != "covariate"].set_index("method")["auroc"]
    caption = (
        "Going down the ranking. The nearer a curve is to the top left corner, the better; the diagonal is guessing."
    )
    yield Chart("roc", "ROC curves", caption, curves.roc(roc, areas, _ROC_TITLES))
    precision = curves.series(run["precision_recall"], "method", "recall", "precision")
    chance = "", [(x, run.fact("aupr_chance")) for x in (0, 1)]
    yield Chart(
        "precision_recall",
        "Precision and recall",
        "For one fold's known genes among all unlabelled ones. The far left is the top of the ranking, and is noisy. "
        "The level dashed line is guessing.",
        curves.lines(precision, ("Recall", "Precision"), limits=(UNIT, None), guide=chance),
    )
    yield run.table("folds", "Scores in each fold", folded=True)


def published(run: Run) -> Blocks:
    if len(run["published"]):
        yield Text(
            "The paper scores against as many unlabelled genes as known ones, which makes precision look far higher "
            "than in use. Its figures are for its own network and disease, so they are context, not a target.",
            "caution",
        )
        yield run.table("published", "The paper's four methods", "Ours are reconstructions.")
    if len(sizes := run["ensemble_curve"]):
        lines = curves.series(sizes, "method", "members", "balanced_auc")
        figure = curves.lines(lines, ("Members", "Balanced AUC"), dots=True, counts=True)
        yield Chart(
            "ensemble_curve", "Score by ensemble size", "Where a curve levels off, more members add little.", figure
        )
        yield run.table("ensemble_curve", "Scores at each ensemble size", folded=True)
        yield from _curves_by_ensemble_size(run)
        yield from _by_fold(run)


def _curves_by_ensemble_size(run: Run) -> Blocks:
    if (roc := run["ensemble_roc"]).empty:
        return
    method = run.fact("method") if run.fact("method") in set(roc["method"]) else roc["method"].iloc[0]

    def own(name: str) -> pd.DataFrame:
        table = run[name]
        table = table[(table["method"] == method) & (table["members"] >= _FEWEST_MEMBERS)]
        return table.assign(members=[f"{count} members" for count in table["members"]])

    scores = own("ensemble_curve").set_index("members")
    points = curves.series(own("ensemble_roc"), "members", "false_positive_rate", "true_positive_rate")
    yield Chart(
        "ensemble_roc",
        f"ROC curves by the size of {method}",
        "Curves that lie on one another mean that further members add nothing. Each AUC is the mean over folds.",
        curves.roc(points, scores["balanced_auc"], _ROC_TITLES),
    )
    points = curves.series(own("ensemble_precision_recall"), "members", "recall", "precision")
    yield Chart(
        "ensemble_precision_recall",
        f"Precision and recall by the size of {method}",
        "Against as many unlabelled genes as known ones, as in the paper, so the dashed line of guessing is at 0.5.",
        curves.lines(
            {f"{name}, AUPR {scores['balanced_aupr'][name]:.3f}": line for name, line in points.items()},
            ("Recall", "Precision"),
            limits=(UNIT, (0.4, 1.02)),
            guide=("", [(0, 0.5), (1, 0.5)]),
        ),
    )


def _by_fold(run: Run) -> Blocks:
    folds = run["folds"][run["folds"]["role"].isin(["chosen", "compared"])]
    means = folds.groupby(["method", "fold"], sort=False)[["balanced_auc", "balanced_aupr"]].mean().reset_index()
    for measure, title in {"balanced_auc": "Balanced AUC", "balanced_aupr": "Balanced AUPR"}.items():
        yield Chart(
            f"folds_{measure.removeprefix('balanced_')}",
            f"{title} in each fold",
            "Each dot is the mean over repeats. A gap between methods counts only if it holds in most folds.",
            curves.lines(
                curves.series(means, "method", "fold", measure), ("Fold", title), dots=True, always_key=True, whole=True
            ),
        )
