"""From raw files to a matrix that any tool can read."""

import csv
import io
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from isal import igzip

from fewmark.data.cohort import Cohort
from fewmark.data.io.origin_file import origin_path, write_origin
from fewmark.data.io.read_cohort import MatrixSource, read_cohort
from fewmark.data.io.sheets.sheets import SheetSource
from fewmark.data.io.text.cells import plain
from fewmark.data.io.text.files import PathLike
from fewmark.errors import FewmarkError
from fewmark.runtime.atomic import replacing

log = logging.getLogger("fewmark")
_ENDINGS = (".tsv", ".tsv.gz", ".txt", ".txt.gz", ".csv", ".csv.gz", ".parquet")
_VALUES_AT_ONCE = 1 << 22


def convert(
    inputs: MatrixSource,
    out: PathLike | None = None,
    *,
    manifest: PathLike | Sequence[PathLike] | None = None,
    annotation: PathLike | None = None,
    samples: SheetSource | None = None,
    max_detection_p: float | None = None,
    quantity: str | None = None,
    layer: str | None = None,
    feature_column: str | None = None,
) -> pd.DataFrame:
    """Make one matrix of IDAT files, pileups or any other files that fewmark reads.

    Parameters
    ----------
    inputs : path or list of paths
        Files, folders, or an Illumina sample sheet that lies with its IDAT files.
    out : path, optional
        A new file, ending in `.tsv`, `.csv` (either with `.gz`) or `.parquet`. For raw methylation, a second file
        with `.origin` added to its name keeps the method, the array's design and the read depths.
    manifest : path or list of paths, optional
        The manifest of each type of array. IDAT files need it.
    annotation : path, optional
        The probes' positions. Pileups need it.
    samples : path or DataFrame, optional
        A sheet. Only its samples are kept, under their `Sample_Name` if it has that column.
    max_detection_p : float, optional
        A value with a larger detection p-value is made missing. For IDAT files it is 0.01, and 1 keeps every value.
    quantity : str, optional
        The quantity to use where a file has several.
    layer : str, optional
        Of AnnData, the layer to use in place of `X`, or "raw".
    feature_column : str, optional
        The matrix's column of feature ids, where it has more than one.

    Returns
    -------
    DataFrame
        Features × samples, as in the file.

    Examples
    --------
    >>> betas = convert("idats", "betas.parquet", manifest="EPIC-8v2-0_A2.csv")  # doctest: +SKIP
    """
    path = None if out is None else _checked(Path(out))
    cohort = read_cohort(
        inputs,
        samples,
        manifest=manifest,
        annotation=annotation,
        keep_sex_probes=True,
        max_detection_p=max_detection_p,
        quantity=quantity,
        layer=layer,
        feature_column=feature_column,
    )
    for note in cohort.notes:
        log.info(note)
    if samples is not None:
        cohort = _by_sample_name(cohort)
    if path is not None:
        try:
            _write(cohort, path)
        except OSError as error:
            raise FewmarkError(f"{path} cannot be written ({error.strerror}). Give --out another place.") from error
    return cohort.to_frame().T.rename_axis(index="feature", columns=None)


def _checked(out: Path) -> Path:
    if not out.name.lower().endswith(_ENDINGS):
        raise FewmarkError(f"The name {out.name} does not say what to write. End --out in .tsv, .tsv.gz or .parquet.")
    if out.exists():
        raise FewmarkError(f"{out} already exists. Give --out the name of a new file.")
    return out


def _by_sample_name(cohort: Cohort) -> Cohort:
    """An Illumina sheet's own names take the place of chip positions, where they tell the samples apart."""
    names = next((cohort.samples[name] for name in cohort.samples if plain(name) == "samplename"), None)
    if names is None or names.isna().any() or not names.is_unique:
        return cohort
    new, origin = names.to_dict(), cohort.origin
    origin = replace(
        origin,
        failed={new[sample]: why for sample, why in origin.failed.items() if sample in new},
        depth=None if origin.depth is None else origin.depth.filter(items=list(new), axis=0).rename(index=new),
    )
    return replace(cohort, samples=cohort.samples.rename(index=new), origin=origin)


def _write(cohort: Cohort, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    name = out.name.lower()
    with replacing(out) as partial:
        if name.endswith(".parquet"):
            _write_parquet(cohort, partial)
        else:
            _write_text(cohort, partial, "," if ".csv" in name[-7:] else "\t", name.endswith(".gz"))
        if cohort.origin.method:
            with replacing(origin_path(out)) as partial_origin, partial_origin.open("wb") as stream:
                write_origin(cohort.origin, partial, stream)


def _parts(cohort: Cohort, nan_is_null: bool) -> Iterator[pa.Table]:
    """The matrix with samples in columns, some rows at a time."""
    view, step = cohort.view(), max(1, _VALUES_AT_ONCE // cohort.shape[0])
    for start in range(0, cohort.shape[1], step):
        features = np.arange(start, min(start + step, cohort.shape[1]))
        columns = [pa.array(row, from_pandas=nan_is_null) for row in np.ascontiguousarray(view.take(features))]
        ids = pa.array(cohort.features[features], pa.string())
        yield pa.table([ids, *columns], ["feature", *cohort.samples.index])


def _write_parquet(cohort: Cohort, path: Path) -> None:
    fields = [pa.field(sample, pa.float32(), nullable=False) for sample in cohort.samples.index]
    schema = pa.schema([("feature", pa.string()), *fields])
    # Measurements hardly compress, and trying takes longer than all else.
    options = {"use_dictionary": False, "compression": "none", "write_statistics": False}
    with pyarrow.parquet.ParquetWriter(path, schema, **options) as writer:
        for part in _parts(cohort, nan_is_null=False):
            writer.write_table(part.cast(schema))


def _write_text(cohort: Cohort, path: Path, delimiter: str, is_gzipped: bool) -> None:
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(["feature", *cohort.samples.index])
    needs_quotes = not set("".join(cohort.features)).isdisjoint(f'{delimiter}"\r\n')
    quoting = "needed" if needs_quotes else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
    with igzip.open(path, "wb", compresslevel=1) if is_gzipped else path.open("wb") as stream:
        stream.write(header.getvalue().encode())
        for part in _parts(cohort, nan_is_null=True):
            pyarrow.csv.write_csv(part, stream, options)
