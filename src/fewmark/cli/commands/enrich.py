"""fewmark enrich"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fewmark.cli.console import say, show_table, warn
from fewmark.cli.options import AnnotationFile, GeneColumn, Out


def enrich(
    ids: Annotated[Path, Argument(metavar="IDS", help="The probes or genes to test: one a line, or a panel.tsv.")],
    background: Annotated[Path, Option(metavar="IDS", help="Every probe or gene that could have been chosen.")],
    gene_sets: Annotated[
        list[Path], Option(metavar="FILE", help="Gene sets to test (GMT, or GAF with OBO). May be repeated.")
    ],
    out: Out,
    annotation: AnnotationFile = None,
    gene_column: GeneColumn = None,
    correct: Annotated[bool, Option(help="Allow for genes with many probes.")] = True,
) -> None:
    """Test a list of probes or genes for over-represented gene sets, offline."""
    from fewmark.api import enrich as api

    results = api.enrich(
        ids, background, gene_sets, out, annotation=annotation, gene_column=gene_column, correct=correct
    )
    for note in results.summary["notes"]:
        say(note)
    warn(results.summary["warnings"])
    say("\nThe best sets:", "bold")
    show_table(results.tables["enrichment"][["set", "overlap", "set_size", "p", "fdr"]].head(10))
    say(f"\nReport: {out / 'report.html'}")
