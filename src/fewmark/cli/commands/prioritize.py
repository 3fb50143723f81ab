"""fewmark prioritize"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fewmark.cli.console import say, show_table, warn
from fewmark.cli.options import Jobs, Out, Scheduler, Seed

EVALUATION = "Evaluation"


def prioritize(
    edges: Annotated[
        list[Path],
        Argument(metavar="EDGES...", help="One network or several: two genes and an optional weight a line."),
    ],
    known: Annotated[Path, Option(metavar="FILE", help="The known genes: one a line, or a DisGeNET table.")],
    out: Out,
    method: Annotated[str, Option(metavar="NAME", help="stack, relm, elm, rsvm, rann, walk or degree.")] = "stack",
    disease: Annotated[str | None, Option(metavar="NAME", help="The disease to take from a DisGeNET table.")] = None,
    id_map: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Symbols for a network's Entrez or STRING ids. May be repeated."),
    ] = None,
    covariates: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Genes and things to control for, such as study count.", rich_help_panel=EVALUATION
        ),
    ] = None,
    match: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A covariate to use. May be repeated. Default: all.", rich_help_panel=EVALUATION),
    ] = None,
    compare: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Another method to measure. May be repeated.", rich_help_panel=EVALUATION),
    ] = None,
    published_protocol: Annotated[
        bool,
        Option(
            "--published-protocol",
            help="The paper's 10 folds, 5 repeats and four methods. Takes minutes.",
            rich_help_panel=EVALUATION,
        ),
    ] = False,
    folds: Annotated[int | None, Option(help="Default: 5.", rich_help_panel=EVALUATION)] = None,
    repeats: Annotated[
        int | None, Option(help="Default: 3, or 1 for the paper's methods.", rich_help_panel=EVALUATION)
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Rank candidate disease genes on a network, from the genes already known."""
    from fewmark.api import prioritize as api

    results = api.prioritize(
        edges, known, out, method=method, disease=disease, id_map=id_map or (),
        covariates=covariates, match=match or (),
        compare=compare or (), published_protocol=published_protocol, folds=folds, repeats=repeats,
        seed=seed, jobs=jobs, scheduler=scheduler, progress=True,
    )  # fmt: skip
    summary, genes = results.summary, results.tables["genes"]
    for note in summary["notes"]:
        say(note)
    say(f"\nHeld-out known genes against all unlabelled genes (AUPR by chance: {summary['aupr_chance']:.2g}):", "bold")
    headings = {"method": "method", "auroc": "AUROC", "aupr": "AUPR", "precision_at_100": "P@100"}
    headings |= {f"{name}_matched_auc": f"AUC matched on {name}" for name in summary["matched_on"]}
    show_table(results.tables["comparison"][list(headings)].rename(columns=headings))
    if "published" in results.tables:
        say("\nAgainst balanced negatives, beside the paper's figures for osteosarcoma on its own network:", "bold")
        show_table(results.tables["published"])
    say("\nThe best candidates:", "bold")
    show_table(
        genes.loc[~genes["known"], ["gene", "score", "support"]]
        .head(10)
        .rename(columns={"support": "nearest known genes"})
    )
    warn(summary["warnings"])
    say(f"\nReport: {out / 'report.html'}")
