"""fewmark discover, and fewmark compare, which takes the same options."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fewmark.cli import options as shared
from fewmark.cli.options import BIOLOGY, CLINICAL, READING, SAMPLES
from fewmark.cli.summary import print_summary
from fewmark.cli.warm_up import ready_for_report

PANEL, VALIDATION = "Panel", "Validation"


def _option(metavar: str | None, text: str, panel: str | None, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


def _command(name: str, description: str) -> Callable[..., None]:
    def command(
        matrix: shared.Matrices,
        label: shared.Label,
        out: shared.Out,
        samples: shared.Samples = None,
        recipe: Annotated[list[str] | None, _option("NAME|FILE", "See `fewmark recipes`.", None)] = None,
        panel_size: Annotated[int | None, _option("N", "Exactly this many markers.", PANEL)] = None,
        max_panel_size: Annotated[int | None, _option("N", "At most this many markers.", PANEL)] = None,
        include: Annotated[list[str] | None, _option("IDS", "Force these in: a file, or A,B,C.", PANEL)] = None,
        exclude: Annotated[list[str] | None, _option("IDS", "Keep these out.", PANEL)] = None,
        features: Annotated[str | None, _option("IDS", "Choose among these only.", PANEL)] = None,
        min_confidence: Annotated[float, _option("P", "The confidence that a call needs.", PANEL)] = 0.9,
        where: shared.Where = None,
        merge: Annotated[
            list[str] | None, _option("NEW=OLD[,OLD]", "Join classes; '*' is all the others. May be repeated.", SAMPLES)
        ] = None,
        group: shared.Group = None,
        positive: shared.Positive = None,
        family: Annotated[str | None, _option("COLUMN", "Each class's family, for close calls.", SAMPLES)] = None,
        min_class_size: Annotated[int | None, _option("N", "Drop classes with fewer samples.", SAMPLES)] = None,
        folds: Annotated[int | None, _option("N", "Outer folds. Default: 5.", VALIDATION)] = None,
        fold_column: Annotated[str | None, _option("COLUMN", "Your own folds.", VALIDATION)] = None,
        repeats: Annotated[int, _option("N", "Repeat with new folds.", VALIDATION)] = 1,
        test: Annotated[
            list[str] | None,
            _option("COLUMN=VALUE|SHARE", "Keep out these, or a random share, and score them once.", VALIDATION),
        ] = None,
        study: Annotated[
            str | None, _option("COLUMN", "Learn within each study, and score on one left out.", VALIDATION)
        ] = None,
        batch: Annotated[str | None, _option("COLUMN", "Audit this column for confounding.", VALIDATION)] = None,
        permutations: Annotated[int, _option("N", "Run it all again on N label shuffles.", VALIDATION)] = 0,
        published_protocol: Annotated[
            bool, _option(None, "Also score as the recipe's paper did.", VALIDATION, "--published-protocol")
        ] = False,
        published_index: shared.PublishedIndex = None,
        specificity: Annotated[float | None, _option("P", "Set the threshold for this specificity.", CLINICAL)] = None,
        prevalence: shared.Prevalence = None,
        covariates: Annotated[
            list[str] | None, _option("A,B", "Columns of the sheet that join the model.", CLINICAL)
        ] = None,
        reference: Annotated[
            str | None, _option("auto|IDS", "Normalise by steady markers, for a targeted assay.", CLINICAL)
        ] = None,
        survival: shared.Survival = None,
        annotation: shared.AnnotationFile = None,
        gene_column: shared.GeneColumn = None,
        gene_sets: shared.GeneSetFiles = None,
        targets: Annotated[Path | None, _option("FILE", "A table of miRNAs and their targets.", BIOLOGY)] = None,
        scale: shared.StatedScale = None,
        id_column: shared.IdColumn = None,
        samples_in_rows: shared.SamplesInRows = None,
        manifest: shared.Manifests = None,
        max_detection_p: shared.MaxDetectionP = None,
        quantity: shared.Quantity = None,
        layer: shared.Layer = None,
        feature_column: shared.FeatureColumn = None,
        keep_labels: shared.KeepLabels = None,
        keep_control_probes: Annotated[
            bool, _option(None, "Keep control and rs probes.", READING, "--keep-control-probes")
        ] = False,
        keep_sex_probes: Annotated[
            bool, _option(None, "Keep probes on X and Y.", READING, "--keep-sex-probes")
        ] = False,
        seed: shared.Seed = 0,
        jobs: shared.Jobs = None,
        memory: shared.Memory = None,
        scheduler: shared.Scheduler = None,
    ) -> None:
        arguments = {key: value for key, value in locals().items() if key != "name"}
        arguments["covariates"] = ",".join(covariates) if covariates else None
        if name == "discover" and len(recipe or ()) < 2:
            arguments["recipe"] = recipe[0] if recipe else "default"
        elif recipe is None:
            arguments["recipe"] = []
        with ready_for_report(jobs):
            from fewmark.api import discover as api
            from fewmark.data.io.knowledge import read_ids

            for key, lists in {"include": include, "exclude": exclude}.items():
                arguments[key] = [one for ids in lists for one in read_ids(ids)] if lists else None
            print_summary(getattr(api, name)(**arguments, progress=True))

    command.__doc__ = description
    return command


discover = _command("discover", "Find a small panel, score it on held-out samples, and save a model and a report.")
compare = _command("compare", "Compare recipes, or one recipe's rankers × classifiers, on the same folds.")
