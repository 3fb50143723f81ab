"""fewmark predict"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fewmark.cli import options as shared
from fewmark.cli.console import say, show_table

MinConfidence = Annotated[
    float | None, Option(metavar="P", help="The confidence that a call needs. Default: the model's.")
]


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file, or a result folder.")],
    matrix: shared.Matrices,
    out: Annotated[Path, Option(metavar="FILE.tsv", help="A new file for the predictions.")],
    samples: Annotated[
        Path | None, Option(metavar="SHEET", help="The sample sheet, for a model that needs one of its columns.")
    ] = None,
    pages: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for one printable page for each sample.")
    ] = None,
    priors: Annotated[
        list[str] | None, Option(metavar="CLASS=SHARE,...", help="How common each class is. Default: all equally.")
    ] = None,
    min_confidence: MinConfidence = None,
    scale: shared.StatedScale = None,
    samples_in_rows: shared.SamplesInRows = None,
    manifest: shared.Manifests = None,
    annotation: shared.Positions = None,
    max_detection_p: shared.MaxDetectionP = None,
    quantity: shared.Quantity = None,
    layer: shared.Layer = None,
    feature_column: shared.FeatureColumn = None,
) -> None:
    """Classify new samples, or decline to."""
    arguments: dict[str, Any] = dict(locals()) | {"priors": ",".join(priors) if priors else None}
    from fewmark.api import predict as api
    from fewmark.model.calls import NO_CALL

    table = api.predict(**arguments)
    show_table(table[["sample", "predicted", "confidence", "call"]], 10)
    declined = table["reason"][table["call"] == NO_CALL]
    assumed = "your" if priors else "equal"
    say(f"\n{len(table) - len(declined):,} of {len(table):,} samples got a call, under {assumed} priors.", "bold")
    for reason, count in declined.value_counts().items():
        say(f"  {count:,} declined: {reason}")
    if pages is not None:
        say(f"A page for each sample: {pages}")
    say(f"Predictions: {out}. For research, not for diagnosis.")
