"""Using a saved model."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fewmark.api.reading import reading_options
from fewmark.api.results import Results
from fewmark.data.results import MODEL, write_table
from fewmark.data.scales import StatedScale
from fewmark.errors import FewmarkError
from fewmark.model.adaptation.shift import find_shift
from fewmark.model.calls import prior_weights
from fewmark.model.description import threshold_note
from fewmark.model.signature import Signature
from fewmark.runtime.atomic import replacing

log = logging.getLogger("fewmark")


def load(path: str | Path) -> Signature:
    """Read a saved model. This runs no code from the file.

    Parameters
    ----------
    path : str or Path
        A model file, or a result folder for its chosen model. Files of every earlier release open.

    Returns
    -------
    Signature
    """
    return Signature.load(Path(path) / MODEL if Path(path).is_dir() else path)


def model_of(source: str | Path | Signature | Results) -> Signature:
    """Return the model that a `source` is, names or holds."""
    if isinstance(source, str | Path):
        return load(source)
    return source.model if isinstance(source, Results) else source


def predict(
    model: str | Path | Signature | Results,
    matrix: Any,
    out: str | Path | None = None,
    *,
    samples: Any = None,
    pages: str | Path | None = None,
    priors: Mapping[str, float] | str | None = None,
    min_confidence: float | None = None,
    scale: StatedScale | None = None,
    label: str | None = None,
    sheet_columns: Iterable[str] = (),
    features: str | Path | Iterable[str] | None = None,
    annotation: Any = None,
    manifest: str | Path | Sequence[str | Path] | None = None,
    samples_in_rows: bool | None = None,
    id_column: str | None = None,
    keep_control_probes: bool = False,
    keep_sex_probes: bool = False,
    max_detection_p: float | None = None,
    quantity: str | None = None,
    layer: str | None = None,
    feature_column: str | None = None,
    keep_labels: str | Iterable[str] | None = None,
    cache: bool = True,
    memory: str | float | None = None,
) -> pd.DataFrame:
    """Classify new samples with a saved model, or decline to.

    If the samples as a whole are shifted from the training ones, a logged warning says how, and what to do next.

    Parameters
    ----------
    model : str, Path, Signature or Results
        A model, its file, or the results or result folder that hold it.
    matrix : path, list of paths, DataFrame, ndarray, AnnData or Cohort
        The new samples' values. Features are matched by id.
    out : str or Path, optional
        A new file for the predictions: CSV if its name ends so, and otherwise TSV.
    samples : path or DataFrame, optional
        The sample sheet, for a model that needs one of its columns.
    pages : str or Path, optional
        A folder for one printable page for each sample. No file in it is replaced.
    priors : mapping or str, optional
        Each class's expected share, such as ``{"tumour": 0.01}``. By default all are equally likely.
    min_confidence : float, optional
        The probability that a call needs. By default, the model's own.
    scale : "beta", "percent", "log", "ct", "linear" or "counts", optional
        The values' scale, if it cannot be judged from them.
    label : str, optional
        A column of classes, in the matrix or the sheet. Only the samples that have a class are then predicted.
    sheet_columns : iterable of str, optional
        Columns inside the matrix that describe samples although they hold numbers, such as a batch.
    features : path or iterable of str, optional
        Read only these features.
    annotation : path, optional
        The probes' positions, which pileups of sequenced reads need.
    manifest : path or list of paths, optional
        The manifest that IDAT files need, unless the model was trained on that type of array from IDAT files.
    samples_in_rows : bool, optional
        Which way round the matrix lies. By default the format and the ids decide.
    id_column : str, optional
        The sheet's column of sample ids. By default it is the one that matches the matrix best.
    keep_control_probes, keep_sex_probes : bool, default False
        Keep the control and `rs` probes, or those on X and Y. A model's own probes are always kept.
    max_detection_p : float, optional
        Make a value missing where its detection p-value is larger than this.
    quantity : str, optional
        The quantity to use where a file has several for each sample, such as "TPM".
    layer : str, optional
        Of AnnData, the layer to use in place of `X`, or "raw".
    feature_column : str, optional
        The matrix's column of feature ids, where it has more than one.
    keep_labels : str or iterable of str, optional
        Labels that are classes as they are spelt, although they look like "NA" or like another class.
    cache : bool, default True
        Whether a large text file may be taken from, and kept in, the parse cache.
    memory : str or number, optional
        The most memory to use while reading, such as "8GB". A larger matrix is kept in a temporary file.

    Returns
    -------
    DataFrame
        A row for each sample, with its call or the reason for none, and each class's probability.

    Examples
    --------
    >>> import fewmark
    >>> cohort = fewmark.simulate(80, 200, 2)
    >>> results = fewmark.discover(cohort, panel_size=3, where="batch=batch1,batch2,batch3")
    >>> calls = fewmark.predict(results, cohort.to_frame().tail(2))
    >>> len(calls), "confidence" in calls
    (2, True)
    """
    reading = reading_options(locals())
    if out is not None and Path(out).exists():
        raise FewmarkError(f"{out} already exists. Give --out the name of a new file.")
    if out is not None and Path(out).suffix.lower() in (".gz", ".zip", ".xls", ".xlsx", ".parquet"):
        raise FewmarkError(f"{out} would hold plain text, despite its name. Give --out a name ending in .tsv or .csv.")
    if pages is not None:
        from fewmark.exports.files import check_folder  # most predictions need no pages

        check_folder(Path(pages), [], "--pages")
        if out is not None and Path(pages).resolve().is_relative_to(Path(out).resolve()):
            raise FewmarkError(f"{out} cannot be both the table and a folder. Give --pages another name.")
    signature = model_of(model)
    weights = prior_weights(priors, signature.classes)
    columns = {"label": label, "sheet_columns": [*signature.model.sheet_columns, *sheet_columns]}
    cohort = signature.read(matrix, samples, scale, reading | columns)
    scores = signature.scores_of(cohort, weights)
    table = signature.table(scores, cohort.samples.index, min_confidence)
    if note := threshold_note(signature, weights):
        log.info(note)
    if shift := find_shift(signature, scores):
        from fewmark.analysis.transfer.advice import Invocation, next_step  # most predictions need none of this

        invocation = Invocation(model, matrix, {"samples": samples, "scale": scale, **reading})
        log.warning(f"{shift.describe(cohort.source)} {next_step(signature, cohort, invocation)}")
    if pages is not None:
        from fewmark.exports.pages import write_pages

        write_pages(Path(pages), signature, scores, table, min_confidence, Path(cohort.source).name)
    if out is not None:
        try:
            Path(out).parent.mkdir(parents=True, exist_ok=True)
            with replacing(Path(out)) as partial:
                write_table(table, partial, "," if Path(out).suffix.lower() == ".csv" else "\t")
        except OSError as error:
            raise FewmarkError(f"{out} cannot be written ({error.strerror}). Give --out another place.") from error
    return table
