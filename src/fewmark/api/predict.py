"""Using a saved model."""

from pathlib import Path
from typing import Any

import pandas as pd

from fewmark.api.results import Results
from fewmark.data.results import MODEL, write_table
from fewmark.errors import FewmarkError
from fewmark.model.signature import Signature
from fewmark.runtime.atomic import replacing


def load(path: str | Path) -> Signature:
    """A model file, or the chosen model of a result folder. Loading runs no code from the file."""
    return Signature.load(Path(path) / MODEL if Path(path).is_dir() else path)


def predict(
    model: str | Path | Signature | Results, matrix: Any, out: str | Path | None = None, **options: Any
) -> pd.DataFrame:
    """`Signature.predict`, written to a new file if `out` is given: CSV if its name ends so, otherwise TSV."""
    if out is not None and Path(out).exists():
        raise FewmarkError(f"{out} already exists. Give --out the name of a new file.")
    if out is not None and Path(out).suffix.lower() in (".gz", ".zip", ".xls", ".xlsx", ".parquet"):
        raise FewmarkError(f"{out} would hold plain text, despite its name. Give --out a name ending in .tsv or .csv.")
    signature = load(model) if isinstance(model, str | Path) else model.model if isinstance(model, Results) else model
    table = signature.predict(matrix, **options)
    if out is not None:
        try:
            Path(out).parent.mkdir(parents=True, exist_ok=True)
            with replacing(Path(out)) as partial:
                write_table(table, partial, "," if Path(out).suffix.lower() == ".csv" else "\t")
        except OSError as error:
            raise FewmarkError(f"{out} cannot be written ({error.strerror}). Give --out another place.") from error
    return table
