"""fewmark simulate"""

from typing import Annotated, Literal

from typer import Option

from fewmark.cli.console import say
from fewmark.cli.options import Out, Seed


def simulate(
    out: Out,
    samples: Annotated[int, Option(metavar="N")] = 200,
    features: Annotated[int, Option(metavar="N")] = 5000,
    classes: Annotated[int, Option(metavar="N")] = 5,
    format: Annotated[Literal["tsv", "parquet"], Option(help="Parquet is far quicker for a large matrix.")] = "tsv",
    seed: Seed = 0,
) -> None:
    """Write a simulated methylation-like cohort with known planted markers."""
    from fewmark.api import simulate as api

    api.simulate(samples, features, classes, out, seed=seed, format=format)
    matrix = next(out.glob("matrix.*"))
    say(f"Simulated {samples:,} samples × {features:,} probes in {classes} classes. Next:")
    say(f"  fewmark discover {matrix} --samples {out / 'samples.tsv'} --label label --out results", "bold")
