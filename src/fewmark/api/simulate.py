"""Simulate a cohort, and write it as users' files look."""

import gzip
import shutil
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from fewmark.data.cohort import Cohort
from fewmark.data.simulation import check_request, simulate_cohort
from fewmark.data.storage.writer import (
    fits_in_memory,
)
from fewmark.errors import FewmarkError, some, suggest
from fewmark.runtime.atomic import replacing

_GROUP_VALUES = 12_000_000  # in a row group: small beside a full matrix, yet large enough to keep the footer short
_MOST_GROUPS = 64  # a reader holds the footer in memory, and it has an entry for each sample in each group
_TILE = 256  # features transposed at a time, to stay in the processor's cache
_BYTES_PER_VALUE = 4  # in either format, roughly


def _schema(cohort: Cohort) -> pa.Schema:
    return pa.schema([("feature", pa.string()), *((sample, pa.float32()) for sample in cohort.samples.index)])


def _row_groups(cohort: Cohort, least_height: int = 1) -> Iterator[pa.Table]:
    (n_samples, n_features), schema = cohort.shape, _schema(cohort)
    height = max(_GROUP_VALUES // n_samples, least_height)
    for start in range(0, n_features, height):
        by_sample = np.empty((n_samples, min(height, n_features - start)), np.float32)
        for tile in range(0, by_sample.shape[1], _TILE):
            stop = min(tile + _TILE, by_sample.shape[1])
            by_sample[:, tile:stop] = cohort.matrix[:, start + tile : start + stop]
        yield pa.table([cohort.features[start : start + height].tolist(), *by_sample], schema=schema)


def _write_parquet(cohort: Cohort, path: Path) -> None:
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with pyarrow.parquet.ParquetWriter(path, _schema(cohort), **options) as writer:
        for group in _row_groups(cohort, -(-cohort.shape[1] // _MOST_GROUPS)):
            writer.write_table(group)


def _write_text(cohort: Cohort, path: Path) -> None:
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    # With no name or time in the gzip header, a seed always gives the same bytes.
    with path.open("wb") as file, gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
        packed.write(("\t".join(_schema(cohort).names) + "\n").encode())
        for group in _row_groups(cohort):
            pyarrow.csv.write_csv(group, packed, options)


_FORMATS = {"tsv": ("matrix.tsv.gz", _write_text), "parquet": ("matrix.parquet", _write_parquet)}


def _prepare_folder(folder: Path, n_values: int) -> None:
    names = [*(name for name, _ in _FORMATS.values()), "samples.tsv", "planted.tsv"]
    if taken := [name for name in names if (folder / name).exists()]:
        raise FewmarkError(f"{folder} already holds {some(taken)}. Choose another folder, or remove them first.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FewmarkError(f"Cannot make the folder {folder}: {error.strerror}. Choose another.") from error
    needed, free = _BYTES_PER_VALUE * n_values, shutil.disk_usage(folder).free
    if needed > free:
        raise FewmarkError(
            f"The matrix needs about {needed / 2**30:,.1f} GiB, and {folder} has {free / 2**30:,.1f} GiB free. "
            "Choose another folder, or ask for fewer samples or features."
        )


def simulate(
    samples: int,
    features: int,
    classes: int,
    out: str | PathLike[str] | None = None,
    *,
    seed: int = 0,
    format: str = "tsv",
) -> Cohort:
    """A simulated methylation cohort with uneven classes in families and known markers.

    Parameters
    ----------
    samples, features, classes : int
        How many of each. Every class needs three samples.
    out : path, optional
        A folder for the matrix (features in rows), `samples.tsv` and `planted.tsv`, which lists the true markers.
        Nothing is overwritten. By default no file is written.
    seed : int
        The same seed gives the same cohort.
    format : "tsv" or "parquet"
        "tsv" writes `matrix.tsv.gz`. "parquet" writes `matrix.parquet`, which is much quicker at full size.

    Returns
    -------
    Cohort
        The beta values, with the classes in the sheet's column `label`.

    Raises
    ------
    FewmarkError
        If the sizes are impossible, or the folder is taken or too small.

    Examples
    --------
    >>> simulate(60, 500, 3)
    <Cohort of 60 samples × 500 features, beta scale>
    """
    if format not in _FORMATS:
        raise FewmarkError(f"Cannot write a matrix as '{format}'. {suggest(format, _FORMATS)}")
    check_request(samples, features, classes, seed)
    if out is None:
        return simulate_cohort(samples, features, classes, seed=seed)[0]
    folder, (name, write) = Path(out), _FORMATS[format]
    shape = int(samples), int(features)
    n_copies = 1 if fits_in_memory(shape) else 2  # the cohort that is returned then lies in a file of its own
    _prepare_folder(folder, n_copies * shape[0] * shape[1])
    cohort, planted = simulate_cohort(samples, features, classes, seed=seed)
    with (
        replacing(folder / name) as matrix_path,
        replacing(folder / "samples.tsv") as sheet_path,
        replacing(folder / "planted.tsv") as planted_path,
    ):
        write(cohort, matrix_path)
        cohort.samples.to_csv(sheet_path, sep="\t", lineterminator="\n")
        planted.to_csv(planted_path, sep="\t", index=False, lineterminator="\n")
    return cohort
