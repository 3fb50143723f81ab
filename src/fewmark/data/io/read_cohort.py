"""From a matrix and a sample sheet, as the user has them, to a `Cohort`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd
import pyarrow as pa

from fewmark.data import tcga
from fewmark.data.array_design import ArrayDesign
from fewmark.data.cohort import Cohort
from fewmark.data.io.knowledge.annotation import Annotation, read_annotation
from fewmark.data.io.knowledge.id_lists import read_ids
from fewmark.data.io.matrices.features import find_features, unwanted_probes, without_design_suffix
from fewmark.data.io.matrix import Matrix, Values, open_oriented, stack
from fewmark.data.io.origin_file import read_origin
from fewmark.data.io.raw import open_raw
from fewmark.data.io.sample_files import open_all
from fewmark.data.io.sheets.join import Match, join
from fewmark.data.io.sheets.label_copies import label_copies
from fewmark.data.io.sheets.labels import blank_missing, find_column, label_set, no_such_label, tidy_labels
from fewmark.data.io.sheets.sheets import Sheet, SheetSource, read_sheet
from fewmark.data.io.text.cells import cell_text, plain
from fewmark.data.io.text.columns import PATIENT, Hints
from fewmark.data.io.text.files import PathLike
from fewmark.data.origin import Origin
from fewmark.data.scales import CONVERTED_FORMS, SCALE_OF, StatedScale, check_scale, conversion_note, convert
from fewmark.data.storage.disk import make_read_only
from fewmark.data.storage.writer import (
    changed_in_place,
    check_room,
    interim,
)
from fewmark.errors import FewmarkError, counted, some
from fewmark.runtime.memory import memory_limit

if TYPE_CHECKING:
    from anndata import AnnData

MatrixSource: TypeAlias = "PathLike | pd.DataFrame | AnnData | Sequence[PathLike | pd.DataFrame | AnnData]"


def read_cohort(
    matrix: MatrixSource,
    samples: SheetSource | None = None,
    label: str | None = None,
    *,
    scale: StatedScale | None = None,
    features: PathLike | Iterable[str] | None = None,
    annotation: Annotation | PathLike | None = None,
    manifest: PathLike | Sequence[PathLike | ArrayDesign] | None = None,
    samples_in_rows: bool | None = None,
    id_column: str | None = None,
    sheet_columns: Iterable[str | None] = (),
    known_features: Iterable[str] | None = None,
    known_origin: Origin | None = None,
    trained_on: str | None = None,
    keep_control_probes: bool = False,
    keep_sex_probes: bool = False,
    max_detection_p: float | None = None,
    quantity: str | None = None,
    layer: str | None = None,
    feature_column: str | None = None,
    keep_labels: str | Iterable[str] | None = None,
    cache: bool = True,
    memory: str | float | None = None,
) -> Cohort:
    """Read a matrix and join it to its sample sheet by id. `Cohort.notes` says what was done.

    Parameters
    ----------
    matrix : path, DataFrame, AnnData, or a list of them
        The values. A list, or a folder with one file for each sample, is joined into one cohort.
    samples : path, list of paths, DataFrame or Series, optional
        The sample sheet. It is not needed where the matrix itself holds the labels.
    label : str, optional
        The sheet's column of classes. Samples without a class are set aside.
    scale : "beta", "percent", "log", "ct", "linear" or "counts", optional
        What the values are. By default this is judged from them. Percent methylation becomes beta values, and
        qPCR's Ct values become log2 abundances.
    features : path or iterable of str, optional
        The ids to which the cohort is restricted.
    annotation : path or Annotation, optional
        Shows which methylation probes lie on the sex chromosomes, and where to find them in a pileup.
    manifest : path or list of paths, optional
        The manifest that IDAT files need, or one for each type of array.
    samples_in_rows : bool, optional
        Which way round the matrix lies. By default the format and the ids decide.
    id_column : str, optional
        The sheet's column of sample ids. By default it is the one that matches the matrix best.
    sheet_columns : iterable of str
        Columns inside the matrix that describe samples although they hold numbers, such as a batch.
    known_features : iterable of str, optional
        A model's features. They show which way round the matrix lies, and are never dropped.
    known_origin : Origin, optional
        A model's `origin`. IDAT files are then read as its training arrays were, and need no manifest.
    trained_on : str, optional
        The quantity, or else the scale, of a model's training values. It chooses among a file's quantities.
    keep_control_probes, keep_sex_probes : bool
        Keep the control and `rs` probes, or those on X and Y, which are dropped by default.
    max_detection_p : float, optional
        Make a value missing where its detection p-value is larger than this.
    quantity : str, optional
        The quantity to use where a file has several for each sample, such as "TPM". Counts are preferred.
    layer : str, optional
        Of AnnData, the layer to use in place of `X`, or "raw".
    feature_column : str, optional
        The matrix's column of feature ids, where it has more than one. Of AnnData, a column of `var`.
    keep_labels : str or iterable of str, optional
        Labels that are classes as they are spelt, although they look like "NA" or like another class.
    cache : bool
        Whether a large text file may be taken from, and kept in, the parse cache.
    memory : str or number, optional
        The most memory to use, such as "8GB", or in bytes. By default it is what the machine has free. A matrix that
        does not fit is kept in a temporary file, for as long as the cohort is in use.

    Returns
    -------
    Cohort
        The samples that are in both the matrix and the sheet, in the matrix's order.

    Raises
    ------
    FewmarkError
        If a file is damaged or ambiguous. The message names the file, the cause and the way out.

    Examples
    --------
    >>> import pandas as pd
    >>> matrix = pd.DataFrame({"s1": [120, 3], "s2": [95, 0], "s3": [8, 77]}, index=["TP53", "MDM2"])
    >>> sheet = pd.DataFrame({"sample": ["s3", "s2", "s1"], "subtype": ["B", "NA", "A"]})
    >>> cohort = read_cohort(matrix, sheet, "subtype")
    >>> cohort
    <Cohort of 2 samples × 2 features, counts scale>
    >>> list(cohort.labels)
    ['A', 'B']
    """
    _check_options(scale, max_detection_p)
    label = None if label is None else cell_text(label)
    named = frozenset(plain(name) for name in (label, *sheet_columns) if name)
    known = frozenset(() if known_features is None else map(str, known_features))
    manifests = (manifest,) if isinstance(manifest, str | os.PathLike) else tuple(manifest or ())
    positions = annotation.path if isinstance(annotation, Annotation) else annotation
    hints = Hints(named, known, quantity, max_detection_p, cache, manifests, positions, layer, feature_column)
    hints = replace(
        hints,
        keep_labels=label_set(keep_labels),
        are_cts=scale == "ct",
        trained_on=trained_on,
        known_origin=known_origin or Origin(),
    )
    wanted = (
        None if features is None else list(without_design_suffix(pd.Index(read_ids(features), dtype=object)).unique())
    )
    if annotation is not None and not isinstance(annotation, Annotation):
        annotation = None if keep_sex_probes or known else read_annotation(annotation)  # a model's probes all stay
    with memory_limit(memory):
        matrices, sheet = open_matrices(matrix, samples, samples_in_rows, id_column, hints)
        cohort = assemble(matrices, describe_samples(matrices, sheet, id_column, label, hints), hints, scale)
    read_with = {
        "keep_control_probes": keep_control_probes,
        "keep_sex_probes": keep_sex_probes,
        "max_detection_p": max_detection_p,
        "layer": layer,
        "feature_column": feature_column,
        "keep_labels": hints.keep_labels,
    }
    cohort = replace(cohort, read_with=read_with)
    cohort = drop_probes(cohort, annotation, known, not keep_control_probes, not keep_sex_probes)
    cohort = _without_label_copies(cohort, known)
    return cohort if wanted is None else _restrict(cohort, wanted, known)


def _check_options(scale: StatedScale | None, max_detection_p: float | None) -> None:
    check_scale(scale)
    if max_detection_p is not None and not 0 < max_detection_p <= 1:
        raise FewmarkError(f"The largest detection p-value must lie between 0 and 1, not {max_detection_p}.")


def open_matrices(
    matrix: MatrixSource, samples: SheetSource | None, samples_in_rows: bool | None, id_column: str | None, hints: Hints
) -> tuple[list[Matrix], Sheet | None]:
    sources = list(matrix) if isinstance(matrix, list | tuple) else [matrix]
    if not sources:
        raise FewmarkError("The list of matrices is empty.")
    if isinstance(samples, list | tuple) and len(samples) == 1:
        samples = samples[0]
    sheet = None if samples is None or any(_same(samples, source) for source in sources) else read_sheet(samples)
    raw_grids, sources = open_raw(sources, sheet, hints)

    def open_one(source: Any) -> Matrix:
        opened = open_oriented(source, sheet, samples_in_rows, id_column, hints)
        if isinstance(source, str | Path):
            opened.grid.origin, notes = read_origin(Path(source).expanduser())
            opened.grid.notes += notes
        return opened

    return [Matrix(grid, samples_in_rows=False) for grid in raw_grids] + open_all(sources, open_one), sheet


def _same(samples: object, matrix: object) -> bool:
    if isinstance(samples, str | Path) and isinstance(matrix, str | Path):
        return Path(samples).resolve() == Path(matrix).resolve()
    return samples is matrix


@dataclass(frozen=True, eq=False)
class Samples:
    """`frame` describes those of the matrices' `ids` that the sheet lists; it has None where a cell is blank."""

    ids: pd.Index
    frame: pd.DataFrame
    label: str | None
    match: Match | None
    notes: list[str]


def describe_samples(
    matrices: list[Matrix], sheet: Sheet | None, id_column: str | None, label: str | None, hints: Hints
) -> Samples:
    """Join and check the sheet. With samples in columns this comes before the long read, so mistakes show at once."""
    source, frame, match = _source(matrices), _own_sheets(matrices, hints), None
    notes: list[str] = []
    ids = frame.index
    if sheet is not None:
        for matrix in matrices:
            matrix.refuse_text_samples(sheet)
            if not matrix.grid.has_row_ids and sheet.format != "CLS":
                raise FewmarkError(f"{matrix.grid.source} has no column of ids to match with {sheet.source}. Add one.")
        joined, match, notes = join(ids, source, sheet, id_column, label)
        frame = joined.join(frame.drop(columns=joined.columns, errors="ignore"))
        notes = [*sheet.notes, *notes]
    frame = _with_tcga_patients(frame, notes)
    column = None if label is None else find_column(label, frame.columns)
    if label is not None and column is None:
        raise no_such_label(label, list(frame.columns), source if sheet is None else sheet.source)
    cells = {name: blank_missing(frame[name], hints.keep_labels) for name in frame}
    if column is not None:
        cells[column], said = tidy_labels(frame[column], hints.keep_labels)
        notes += said
        if cells[column].isna().all():
            raise FewmarkError(
                f"No sample of {source} has a label in the column '{column}'. Name another with --label."
            )
    frame = pd.DataFrame(cells, frame.index, dtype=object).rename_axis("sample")
    return Samples(
        ids, frame.rename(columns={"sample": "sample (sheet)"} if column != "sample" else {}), column, match, notes
    )


def _with_tcga_patients(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A barcode starts with its patient, which the folds need where a patient has several samples."""
    if not all(map(tcga.is_barcode, frame.index)) or any(PATIENT.fullmatch(plain(c)) for c in frame):
        return frame
    patients = frame.index.map(tcga.patient_of)
    if patients.is_unique:
        return frame
    notes.append("Some patients have several samples. Added the column 'patient' from the barcodes, for --group.")
    return frame.assign(patient=patients)


def _source(matrices: list[Matrix]) -> str:
    return some((matrix.grid.source for matrix in matrices), 3)


def _own_sheets(matrices: list[Matrix], hints: Hints) -> pd.DataFrame:
    """What the matrices say about their samples, and of several, which matrix each sample is from."""
    sheets = [matrix.own_sheet() for matrix in matrices]
    if len(sheets) == 1:
        return sheets[0]
    names = [matrix.grid.source for matrix in matrices]
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    frame = pd.concat([sheet.assign(matrix=name) for sheet, name in zip(sheets, names, strict=True)])
    if frame.index.has_duplicates:
        repeated = some(frame.index[frame.index.duplicated()].unique())
        raise FewmarkError(f"These samples are in more than one of {_source(matrices)}: {repeated}. Keep each in one.")
    return frame.where(frame.notna(), "")


def assemble(matrices: list[Matrix], samples: Samples, hints: Hints, scale: StatedScale | None) -> Cohort:
    """Read the values. Samples and features that are set aside stay in the array, outside the cohort's view of it."""
    source = _source(matrices)
    values = matrices[0].read(hints) if len(matrices) == 1 else _read_several(matrices, hints, scale)
    frame = samples.frame if samples.label is None else samples.frame[samples.frame[samples.label].notna()]
    origin = Origin.joined([matrix.grid.origin for matrix in matrices])
    if samples.label is not None and not hints.known_features:  # a failed array teaches nothing
        frame = frame[~frame.index.isin(list(origin.failed))]
    if scale is None and all(matrix.grid.origin.method for matrix in matrices):
        scale = "beta"
    rows, notes = samples.ids.get_indexer(frame.index), values.notes + samples.notes
    features, renamed = find_features(values.features, hints.known_features)
    if features.empty:
        raise FewmarkError(f"{source} has no feature with an id. Put the ids in its first column.")
    form = values.evidence.among(rows).form(scale)
    if form in CONVERTED_FORMS:
        changed_in_place(values.array, partial(convert, form=form))
    notes += filter(None, (*renamed, conversion_note(form, source)))
    make_read_only(values.array)
    pa.default_memory_pool().release_unused()  # the study needs the room that parsing took
    cohort = Cohort(
        values.array, rows, values.columns, features, frame, SCALE_OF[form], samples.label, source, tuple(notes)
    )
    return replace(
        cohort,
        scale_is_stated=scale is not None,
        origin=origin,
        form=form,
        evidence=values.evidence,
        quantity=matrices[0].grid.quantity,
    )


def _read_several(matrices: list[Matrix], hints: Hints, scale: StatedScale | None) -> Values:
    sources = [matrix.grid.source for matrix in matrices]
    n_samples = sum(len(matrix.sample_ids()) for matrix in matrices)
    with interim():
        check_room(_source(matrices), (n_samples, len(matrices[0].feature_ids())))
        parts = [matrix.read(hints) for matrix in matrices]
    forms = [part.evidence.form(scale) for part in parts]
    if len(set(forms)) > 1 and set(forms) != {"beta", "reads"}:
        found = some(f"{name} is {form}" for name, form in zip(sources, forms, strict=True))
        raise FewmarkError(f"The matrices seem to be on different scales: {found}. Convert them, or state --scale.")
    return stack(parts, sources)


def drop_probes(
    cohort: Cohort, annotation: Annotation | None, known: frozenset[str], controls: bool, sex: bool
) -> Cohort:
    chromosome = None if annotation is None else annotation.chromosome
    for what, unwanted in unwanted_probes(cohort.features, chromosome, controls, sex).items():
        dropped = cohort.features.isin(unwanted) & ~cohort.features.isin(known)
        if dropped.all():
            raise FewmarkError(f"Every feature of {cohort.source} is a {what}. Keep them with --keep-sex-probes.")
        if dropped.any():
            note = f"Dropped {counted(int(dropped.sum()), what)}: {some(cohort.features[dropped], 3)}."
            cohort = cohort.without_features(dropped, what, "", note)
    return cohort


def _without_label_copies(cohort: Cohort, known: frozenset[str]) -> Cohort:
    if cohort.label is None or known:  # a model's markers are already chosen
        return cohort
    copies = label_copies(cohort)
    if not copies.any() or copies.all():
        return cohort
    note = (
        f"Set aside {counted(int(copies.sum()), 'feature')} that only {'repeats' if copies.sum() == 1 else 'repeat'} "
        f"the label under other codes: {some(cohort.features[copies])}."
    )
    return cohort.without_features(copies, "feature", " that only repeated the label", note)


def _restrict(cohort: Cohort, wanted: list[str], known: frozenset[str]) -> Cohort:
    spelt, notes = find_features(cohort.features, frozenset(wanted))
    listed = spelt.isin(wanted)
    if not listed.any():
        raise FewmarkError(
            f"None of the listed features ({some(wanted, 3)}) is in {cohort.source}, whose features are "
            f"{some(cohort.features, 3)}. List ids of the same kind."
        )
    note = f"Kept the {listed.sum():,} of {counted(len(listed), 'feature')} that are among the {len(wanted):,} listed."
    why = f" outside a given list of {len(wanted):,}"
    cohort = replace(cohort, notes=(*cohort.notes, *notes))
    return cohort.without_features(~(listed | spelt.isin(known)), "feature", why, note)
