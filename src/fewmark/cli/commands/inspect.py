"""`fewmark inspect`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from fewmark.cli import options
from fewmark.cli.console import say
from fewmark.errors import some

_KINDS = {
    "matrix": "a matrix",
    "samples": "a sample sheet",
    "annotation": "an annotation",
    "gene-sets": "a file of gene sets",
    "network": "a network",
    "id-map": "a table of ids and their symbols",
    "ids": "a list of ids",
}
_FIGURES = {
    "n_samples": "Samples",
    "n_patients": "Patients",
    "id_column": "Column of ids",
    "n_features": "Features",
    "first_sample": "First sample",
    "first_feature": "First feature",
    "scale": "Scale",
    "lowest_value": "Lowest value",
    "highest_value": "Highest value",
    "n_missing": "Missing values",
    "n_cells_detection_p_above_0_05": "Detection p above 0.05",
    "n_with_chromosome": "With a chromosome",
    "n_mirnas": "miRNAs",
    "n_sets": "Sets",
    "n_terms": "Terms",
    "n_distinct_genes": "Genes",
    "n_nodes_used": "Nodes",
    "n_edges_used": "Edges",
    "first_node": "First node",
    "n_ids": "Ids",
    "first_id": "First id",
}
_MOST_CANDIDATES = 20


def inspect(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A matrix, sheet, annotation, gene-set or network file, or a folder.")
    ],
    samples: options.Samples = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="Count the classes in this column.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    scale: options.StatedScale = None,
    samples_in_rows: options.SamplesInRows = None,
    id_column: options.IdColumn = None,
    quantity: options.Quantity = None,
    layer: options.Layer = None,
    feature_column: options.FeatureColumn = None,
    keep_labels: options.KeepLabels = None,
    gene_column: options.GeneColumn = None,
    manifest: options.Manifests = None,
    annotation: options.Positions = None,
) -> None:
    """Say what a file is, what it holds, and what to run next."""
    arguments = {name: value for name, value in locals().items() if name not in ("file", "as_json")}
    from fewmark.api.inspect import inspect as describe

    facts = describe(file, **arguments)
    if as_json:
        echo(json.dumps(facts, indent=2))
        return
    layout = f" ({facts['format']})" if facts.get("format", "table") not in ("table", "sample sheet") else ""
    say(f"{file.name} is {_KINDS[facts['kind']]}{layout}.", "bold")
    for line in _lines(facts):
        say(line)
    say("\nNext:", "bold")
    say(f"  {facts['next']}")


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    for key, title in _FIGURES.items():
        if (value := facts.get(key)) is not None:
            yield f"  {title:<23}{value:,}" if isinstance(value, int) else f"  {title:<23}{value}"
    if facts["notes"]:
        yield "\n" + "\n".join(facts["notes"])
    if label := facts.get("label_column"):
        yield f"\nClasses in '{label}': {_classes(facts['label_counts'], 200)}"
        if small := facts["small_classes"]:
            yield f"Too small to validate: {some(small, 20)}"
    others = [(name, counts) for name, counts in facts.get("label_candidates", {}).items() if name != label]
    if others:
        yield "\nOther columns that could be labels:"
        yield from (f"  {name}: {_classes(counts, 6)}" for name, counts in others[:_MOST_CANDIDATES])
    if others[_MOST_CANDIDATES:]:
        yield f"  Also {some((name for name, _ in others[_MOST_CANDIDATES:]), 30)}"


def _classes(counts: dict[str, int], limit: int) -> str:
    return some((f"{name} ({count:,})" for name, count in counts.items()), limit)
