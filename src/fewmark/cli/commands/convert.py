"""fewmark convert"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fewmark.cli import options as shared
from fewmark.cli.console import say
from fewmark.errors import counted


def convert(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="IDAT files, pileups or other files of one sample each, or their folder."),
    ],
    out: Annotated[Path, Option(metavar="MATRIX", help="A new file: .tsv, .tsv.gz, or .parquet, the quickest.")],
    manifest: shared.Manifests = None,
    annotation: shared.Positions = None,
    samples: Annotated[
        Path | None, Option(metavar="SHEET", help="Keep this sheet's samples, under their Sample_Name.")
    ] = None,
    max_detection_p: shared.MaxDetectionP = None,
    quantity: shared.Quantity = None,
    layer: shared.Layer = None,
    feature_column: shared.FeatureColumn = None,
) -> None:
    """Make one matrix of raw files."""
    arguments = dict(locals())
    from fewmark.api import convert as api

    n_features, n_samples = api.convert(**arguments).shape
    say(f"Wrote {counted(n_features, 'feature')} × {counted(n_samples, 'sample')} to {out}.", "bold")
