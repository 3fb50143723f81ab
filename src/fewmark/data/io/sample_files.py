"""One file for each sample: a list of them or a folder, gathered into one matrix."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Floats
from fewmark.data.io.matrices.grids import ArrayGrid
from fewmark.data.io.matrix import Matrix
from fewmark.data.scales import Form
from fewmark.data.storage.writer import (
    MatrixWriter,
    Shelf,
    row_spans,
)
from fewmark.errors import FewmarkError, counted, some

_DEEPEST_FOLDER = 3  # as in results/salmon/S1/quant.sf
_BY_PRODUCTS = ("logs", "aux_info", "libParams")
_NO_TABLES = (".json", ".log", ".h5", ".bam", ".bai", ".parcel", ".html", ".pdf", ".png", ".md", ".sh", ".gtf")


@dataclass(frozen=True, eq=False)
class _SampleFile:
    """What is kept of one file, which is far less than its text."""

    path: Path
    sample: str
    features: pd.Index
    values: Callable[[], Floats]
    layout: tuple[str, str | None]
    form: Form | None
    notes: list[str]


def open_all(sources: Sequence[Any], open_one: Callable[[Any], Matrix]) -> list[Matrix]:
    """A matrix for each source, except that the files of one sample each become a single matrix between them."""
    if len(sources) == 1 and not _is_folder(sources[0]):
        return [open_one(sources[0])]
    matrices, files, notes = list[Matrix](), list[_SampleFile](), list[str]()
    shelf = Shelf()
    place = 0  # of the gathered files among the matrices
    for source in sources:
        place = place if files else len(matrices)
        if _is_folder(source):
            files += _in_folder(Path(source).expanduser(), open_one, shelf, notes)
        elif _is_one_sample(matrix := open_one(source)) and isinstance(source, str | os.PathLike):
            files.append(_kept(matrix, Path(source), files, shelf))
        else:
            matrices.append(matrix)
    if files:
        matrices.insert(place, Matrix(_gathered(files, notes), samples_in_rows=True))
    return matrices


def _is_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir()


def _is_one_sample(matrix: Matrix) -> bool:
    grid = matrix.grid
    is_alone = not matrix.samples_in_rows and len(grid.column_ids) == 1
    return is_alone and grid.column_sheet is None and not grid.origin.method


def _kept(matrix: Matrix, path: Path, earlier: list[_SampleFile], shelf: Shelf) -> _SampleFile:
    grid, features = matrix.grid, matrix.feature_ids()
    if earlier and features.equals(earlier[-1].features):
        features = earlier[-1].features  # one copy serves a thousand files
    layout = (grid.corner, grid.quantity)
    values = shelf.keep(grid.source, matrix.stored[0, :])
    return _SampleFile(path, matrix.sample_ids()[0], features, values, layout, grid.form, grid.notes)


def _files_under(folder: Path, depth: int = _DEEPEST_FOLDER) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in _BY_PRODUCTS or path.suffix.lower() in _NO_TABLES:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and depth > 1:
            yield from _files_under(path, depth - 1)


def _in_folder(folder: Path, open_one: Callable[[Any], Matrix], shelf: Shelf, notes: list[str]) -> list[_SampleFile]:
    """The files of the folder's commonest layout. A download also holds manifests and sheets, which are named."""
    files, refusals, paths = list[_SampleFile](), dict[Path, FewmarkError](), list(_files_under(folder))
    for path in paths:
        try:
            matrix = open_one(path)
        except FewmarkError as refusal:
            refusals[path] = refusal
            continue
        if _is_one_sample(matrix):
            files.append(_kept(matrix, path, files, shelf))
    if not files:
        cause = f" {next(iter(refusals.values()))}" if refusals else ""
        raise FewmarkError(f"{folder} is a folder, and none of its files holds one sample. Name the matrix.{cause}")
    # Where the layouts are about equally common, the user must choose, and `_gathered` says so.
    commonest = Counter(file.layout for file in files).most_common(1)[0]
    if commonest[1] > 2 * (len(files) - commonest[1]):
        files = [file for file in files if file.layout == commonest[0]]
    endings = {_ending(file.path, file.sample) for file in files} - {".txt", ".tsv", ".csv"}
    for path, error in refusals.items():
        if path.name.endswith(tuple(endings)):  # named like the samples' files, so it is one, and damaged
            raise FewmarkError(f"In {path.parent}: {error}")
    used = {file.path for file in files}
    if others := [path.relative_to(folder) for path in paths if path not in used]:
        notes.append(f"Passed over {counted(len(others), 'other file')} in {folder}: {some(others, 10)}.")
    return files


def _ending(path: Path, sample: str) -> str:
    return path.name.removeprefix(sample) or path.name


def _gathered(files: list[_SampleFile], notes: list[str]) -> ArrayGrid:
    """A feature that some files lack is missing in those, so that a sample reads the same alone or among others."""
    first, samples = files[0], pd.Index([file.sample for file in files], dtype=object)
    if odd := next((file for file in files if file.layout[1] != first.layout[1]), None):
        raise FewmarkError(
            f"{first.path} holds {first.layout[1] or 'unnamed values'}, but {odd.path} holds "
            f"{odd.layout[1] or 'unnamed values'}. Give files of one kind, or name a quantity of all with --quantity."
        )
    if samples.has_duplicates:
        name = samples[samples.duplicated()][0]
        raise FewmarkError(
            f"More than one file gives the sample {name}: {some(file.path for file in files if file.sample == name)}. "
            "Name one file for each sample, with a pattern such as */quant.sf, or rename them. If that is a title "
            "on their first line, put a # before it."
        )
    is_aligned = all(file.features.equals(first.features) for file in files)
    features = first.features if is_aligned else _all_features(files, notes)

    def aligned(file: _SampleFile) -> Floats:
        if is_aligned:
            return file.values()
        return pd.Series(file.values()).groupby(file.features).mean().reindex(features).to_numpy(np.float32)

    writer = MatrixWriter(f"The folder or list of {len(files):,} files", (len(files), len(features)))
    for rows in row_spans(writer.matrix.shape):
        writer.put(rows, slice(None), np.array([aligned(file) for file in files[rows]]))
    values = writer.matrix
    source = first.path.name if len(files) == 1 else f"{first.path.name} and {counted(len(files) - 1, 'other file')}"
    cut_off = [note for file in files[1:] for note in file.notes if "cut off" in note]
    grid = ArrayGrid(values, samples, features, source=source, format="one file for each sample", notes=first.notes)
    grid.form, grid.quantity, grid.notes = first.form, first.layout[1], [*first.notes, *cut_off, *notes]
    return grid


def _all_features(files: list[_SampleFile], notes: list[str]) -> pd.Index:
    features = files[0].features.unique()
    for file in files[1:]:
        shared = file.features.isin(features)
        if 2 * shared.sum() < min(len(shared), len(features)):
            raise FewmarkError(
                f"{file.path} ({some(file.features, 2)}) shares few features with {files[0].path} "
                f"({some(files[0].features, 2)}). Give files of one kind, made with the same reference."
            )
        features = features.append(file.features[~shared].unique())
    short = [file.sample for file in files if file.features.nunique() < len(features)]
    if short:
        notes.append(
            f"These samples' files lack some of the {len(features):,} features, which are missing: {some(short)}."
        )
    return features
