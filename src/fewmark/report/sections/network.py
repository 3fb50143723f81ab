"""Candidate genes ranked on a network."""

from fewmark.errors import counted, some
from fewmark.report.blocks import Blocks, Chart, Headline, Run, Table, Text, Tile
from fewmark.report.figures import curves, grids, rows
from fewmark.report.figures.curves import DIAGONAL, UNIT
from fewmark.report.sections.performance import measures
from fewmark.report.wording import decimal, heading, span

_MEANINGS = {
    "auroc": "How often a held-out known gene outranks an unlabelled one: 0.5 is guessing",
    "aupr": "Average precision against all unlabelled genes; compare it with its chance level",
    "precision_at_100": "The share of held-out known genes among a fold's top 100",
    "balanced_auc": "AUC against as many unlabelled genes as known ones, as papers report it",
    "balanced_aupr": "Average precision on that balanced set, far above what real use gives",
}
_BASELINES = {"walk": "Against the plain walk", "degree": "Against degree alone"}
_MOST_SUPPORTED, _SUPPORTERS = 12, 3


def headline(run: Run) -> Headline:
    facts, genes = run.summary, run["genes"]

    def tile(name: str, measure: str, more: str) -> Tile:
        score = facts["held_out"][measure]
        return Tile(name, decimal(score["value"]), f"95% interval {span(score['low'], score['high'], 2)}; {more}")

    lead = (
        f"Each of {counted(facts['n_genes'], 'gene')}, joined by {counted(facts['n_edges'], 'edge')}, was scored by a "
        f"model ({facts['method']}) that never saw its label. The top candidates are "
        f"{some(genes['gene'][~genes['known']].head(5))}. They are leads to follow up, not findings."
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
    return Headline(
        f"{counted(facts['n_genes'] - facts['n_known'], 'candidate gene')}, ranked on a network", lead, tiles, checks
    )


def candidates(run: Run) -> Blocks:
    genes = run["genes"]
    shown = genes.loc[
        ~genes["known"], ["rank", "gene", "score", "walk_score", "neighbours", "known_neighbours", "support"]
    ]
    caption = "A score is a mean percentile, not a probability. Support lists the known genes that weigh most in it."
    yield Table("Top candidates", caption, shown, "genes")
    if len(support := run["support"]):
        top = support[support["rank"] <= _MOST_SUPPORTED].groupby("gene").head(_SUPPORTERS)
        if len(top):
            yield Chart(
                "support",
                "The known genes behind the top candidates",
                f"Each candidate, best first, is joined to at most {_SUPPORTERS} known genes that send it most of a "
                "random walk. Thicker lines carry more; they need not be edges of the network.",
                grids.links(
                    top.assign(left=top["gene"], right=top["known_gene"], weight=top["share"]),
                    ("Candidate", "Known gene"),
                ),
            )
    yield run.table("support", "Support for each candidate", folded=True)
    yield run.table("missing", "Known genes that the network lacks", folded=True)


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
    titles = "Share of unlabelled genes passed", "Share of known genes found"
    caption = (
        "Going down the ranking. The nearer a curve is to the top left corner, the better; the diagonal is guessing."
    )
    yield Chart("roc", "ROC curves", caption, curves.lines(roc, titles, limits=(UNIT, UNIT), guide=("", DIAGONAL)))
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
