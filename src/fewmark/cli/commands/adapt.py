"""fewmark adapt"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fewmark.cli import options as shared
from fewmark.cli.console import say
from fewmark.cli.warm_up import load_scikit_learn


def adapt(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file, or a result folder.")],
    matrix: shared.Matrices,
    out: Annotated[Path, Option(metavar="NEW.fewmark", help="A new file for the site's model.")],
    samples: shared.Samples = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="The sheet's column of known classes.")] = None,
    shares: Annotated[
        list[str] | None,
        Option(metavar="CLASS=SHARE,...", help="Without labels: how common each class is here. Default: estimated."),
    ] = None,
    where: shared.Where = None,
    group: shared.Group = None,
    scale: shared.StatedScale = None,
    id_column: shared.IdColumn = None,
    samples_in_rows: shared.SamplesInRows = None,
    manifest: shared.Manifests = None,
    annotation: shared.Positions = None,
    max_detection_p: shared.MaxDetectionP = None,
    quantity: shared.Quantity = None,
    layer: shared.Layer = None,
    feature_column: shared.FeatureColumn = None,
    keep_labels: shared.KeepLabels = None,
) -> None:
    """Make a model for another site or assay, from samples measured there."""
    arguments: dict[str, Any] = dict(locals()) | {"shares": ",".join(shares) if shares else None}
    load_scikit_learn()
    from fewmark.api import adapt as api

    api.adapt(**arguments)
    say(f"\nModel: {out}", "bold")
    say("It is for this site alone, and has no score yet. Measure one with `fewmark validate` on labelled samples.")
