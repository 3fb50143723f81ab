"""fewmark validate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fewmark.cli import options as shared
from fewmark.cli.commands.predict import MinConfidence
from fewmark.cli.summary import print_summary
from fewmark.cli.warm_up import ready_for_report


def validate(
    model: Annotated[Path, Argument(metavar="MODEL|DIR", help="A model file, or a result folder for all its models.")],
    matrix: shared.Matrices,
    label: shared.Label,
    out: shared.Out,
    samples: shared.Samples = None,
    where: shared.Where = None,
    study: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Also score each cohort in this column alone.", rich_help_panel=shared.SAMPLES),
    ] = None,
    group: shared.Group = None,
    ignore_ids: Annotated[
        str | None,
        Option(
            metavar="samples|patients|all", help="These ids equal the training ones only by chance, like S1 and S2."
        ),
    ] = None,
    positive: shared.Positive = None,
    min_confidence: MinConfidence = None,
    prevalence: shared.Prevalence = None,
    published_index: shared.PublishedIndex = None,
    survival: shared.Survival = None,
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
    """Score a saved model on an independent cohort."""
    arguments = dict(locals())
    with ready_for_report():
        from fewmark.api import validate as api

        print_summary(api.validate(**arguments))
