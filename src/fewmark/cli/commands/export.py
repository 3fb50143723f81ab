"""fewmark export"""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument, Option

from fewmark.cli.console import say


def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file, or a result folder.")],
    out: Annotated[Path, Option(metavar="DIR", help="A folder for weights.tsv, predict.R and calculator.xlsx.")],
) -> None:
    """Write a model for use without fewmark: in R, or in a spreadsheet."""
    from fewmark.api.export import export as write_out
    from fewmark.api.predict import load

    signature = load(model)
    weights, script, workbook = write_out(signature, out)
    sheet = " SHEET.tsv" if signature.model.sheet_columns else ""
    say(f"The formula and its weights: {weights}")
    say(f"For many samples: Rscript {quote(str(script))} MATRIX.tsv OUT.tsv{sheet}")
    say(f"For one sample, type its values into {workbook}")
    say("For research, not for diagnosis.")
