"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

SAMPLES = "Samples"
READING = "Reading"
RUNNING = "Running"
BIOLOGY = "Biology"

Out = Annotated[Path, Option(metavar="DIR", help="A new or empty folder for the results.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.", rich_help_panel=RUNNING)]
Jobs = Annotated[int | None, Option(min=1, help="Threads. Default: every usable core.", rich_help_panel=RUNNING)]
Memory = Annotated[
    str | None,
    Option(metavar="SIZE", help="The most to use, such as 8GB. Default: what is free.", rich_help_panel=RUNNING),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.", rich_help_panel=RUNNING)
]
Samples = Annotated[
    list[Path] | None,
    Option(metavar="SHEET", help="The sample sheet, unless the matrix file holds the labels. May be repeated."),
]
Label = Annotated[str, Option(metavar="COLUMN", help="The sheet's column that holds the classes.")]
AnnotationFile = Annotated[
    Path | None, Option(metavar="FILE", help="A table of probes and their genes.", rich_help_panel=BIOLOGY)
]
GeneSetFiles = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Gene sets to test (GMT, or GAF with OBO). May be repeated.", rich_help_panel=BIOLOGY),
]
Matrices = Annotated[
    list[Path], Argument(metavar="MATRIX", help="The matrix. Several files, or a folder's, are joined.")
]
Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE[,VALUE]", help="Use only these samples. May be repeated.", rich_help_panel=SAMPLES),
]
Group = Annotated[
    str | None,
    Option(
        metavar="COLUMN|PATTERN",
        help="The patients: a column, a pattern on ids like '(.+)_rep', or none. Default: a patient column.",
        rich_help_panel=SAMPLES,
    ),
]
Positive = Annotated[
    str | None, Option(metavar="CLASS", help="Of two classes, the one to detect.", rich_help_panel=SAMPLES)
]
StatedScale = Annotated[
    Literal["beta", "percent", "log", "ct", "linear", "counts"] | None,
    Option(case_sensitive=False, help="What the values are. By default this is judged.", rich_help_panel=READING),
]
IdColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="The sheet's column of sample ids.", rich_help_panel=READING)
]
SamplesInRows = Annotated[
    bool | None,
    Option("--samples-in-rows/--samples-in-columns", help="By default the ids decide.", rich_help_panel=READING),
]
MaxDetectionP = Annotated[
    float | None,
    Option(metavar="P", help="Treat values with a larger detection p-value as missing.", rich_help_panel=READING),
]
Manifests = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="For IDAT files: the array's manifest. May be repeated.", rich_help_panel=READING),
]
Positions = Annotated[
    Path | None,
    Option(metavar="FILE", help="For pileups: a table of each probe's chr and pos.", rich_help_panel=READING),
]
Quantity = Annotated[
    str | None, Option(metavar="NAME", help="Of several for each sample, such as TPM.", rich_help_panel=READING)
]
Layer = Annotated[
    str | None,
    Option(metavar="NAME", help="Of AnnData: the layer to use in place of X, or raw.", rich_help_panel=READING),
]
FeatureColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="The matrix's column of feature ids.", rich_help_panel=READING)
]
KeepLabels = Annotated[
    list[str] | None,
    Option(
        "--keep-label",
        metavar="CLASS",
        help="A real class with a name like NA. May be repeated.",
        rich_help_panel=READING,
    ),
]
GeneColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="The annotation's column of gene symbols.", rich_help_panel=BIOLOGY)
]

CLINICAL = "Clinical use"
Prevalence = Annotated[
    float | None,
    Option(metavar="P", help="How common the positive class is, for predictive values.", rich_help_panel=CLINICAL),
]
Survival = Annotated[
    str | None,
    Option(metavar="TIME,EVENT", help="Compare the predicted classes' survival.", rich_help_panel=CLINICAL),
]
PublishedIndex = Annotated[
    Path | None,
    Option(metavar="FILE", help="Compare with an index: its features and weights.", rich_help_panel=CLINICAL),
]
