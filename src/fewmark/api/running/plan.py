"""Everything that `discover` and `compare` read and check before the work starts."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.clinical.checks import check_clinical_options, checked_reference
from fewmark.analysis.discovery import discovery
from fewmark.analysis.published.index import index_values
from fewmark.data.cohort import Cohort
from fewmark.data.findings import Findings
from fewmark.data.io.knowledge import read_annotation, read_gene_sets, read_ids, read_targets
from fewmark.data.io.knowledge.annotation import annotation_in_ids
from fewmark.data.io.knowledge.weights import read_weights
from fewmark.data.io.matrices.formats.anndata import is_anndata
from fewmark.data.io.read_cohort import read_cohort
from fewmark.data.io.sheets.labels import label_set, tidy_labels
from fewmark.errors import FewmarkError, some
from fewmark.recipes.additions import with_covariates, with_reference
from fewmark.recipes.recipe import Recipe
from fewmark.recipes.studies import within_studies
from fewmark.runtime.keys import text_checksum
from fewmark.runtime.runner import Runner
from fewmark.runtime.threads import thread_count
from fewmark.steps.explain.base import Knowledge
from fewmark.study.design.clinical_options import read_clinical_options
from fewmark.study.design.design import Design, lay_out
from fewmark.study.design.filters import named_columns
from fewmark.study.design.settings import Settings
from fewmark.study.search.candidates import Method, methods_of
from fewmark.study.search.time_estimate import forecast

log = logging.getLogger("fewmark")
READING_OPTIONS = (
    "scale", "features", "samples_in_rows", "id_column", "quantity", "max_detection_p",
    "keep_control_probes", "keep_sex_probes", "cache", "layer", "feature_column", "keep_labels", "manifest",
)  # fmt: skip
_FEWEST_FOR_TOTALS = 50
_SETTINGS = tuple(field.name for field in fields(Settings))


@dataclass(frozen=True)
class Plan:
    """`identity` is all that decides the results."""

    design: Design
    methods: list[Method]
    knowledge: Knowledge
    about: dict[str, Any]
    identity: Any

    def carry_out(self, runner: Runner) -> Findings:
        return discovery(runner, self.design, self.methods, self.knowledge, self.about)


def _with_label_vector(matrix: Any, samples: Any, label: Any) -> tuple[Any, Any, Any]:
    """`(X, y)` as in scikit-learn, as a data frame, its sheet and the label's name."""
    has_ids = not isinstance(matrix, np.ndarray)
    if not has_ids:
        matrix = pd.DataFrame(matrix).add_prefix("x")
    y = samples if label is None else label
    rows = matrix.obs_names if is_anndata(matrix) else matrix.index if isinstance(matrix, pd.DataFrame) else None
    if rows is None or not isinstance(y, pd.Series | np.ndarray | list | pd.Index):
        return matrix, samples, label
    if not (has_ids and isinstance(y, pd.Series) and _are_matched_by_id(rows, y.index)):
        if np.ndim(y) != 1 or len(y) != len(matrix):
            raise FewmarkError(f"The matrix has {len(matrix):,} rows, but the labels have the shape {np.shape(y)}.")
        y = pd.Series(np.asarray(y), rows)
    return matrix, pd.DataFrame({"sample": y.index, "label": y.to_numpy()}), "label"


def _are_matched_by_id(rows: pd.Index, labelled: pd.Index) -> bool:
    """Whether a Series of labels goes with a data frame by its index, rather than by position."""
    if rows.equals(labelled) or not labelled.isin(rows).any():
        return False
    # Rows that are merely numbered may have lost the order that the labels' index still shows.
    only_numbered = any(index.equals(pd.RangeIndex(len(index))) for index in (rows, labelled))
    if only_numbered and len(rows) == len(labelled):
        raise FewmarkError(
            "The data frame and the labels have different indices, and one is just row numbers, so it is unclear "
            "how they go together. Give y.to_numpy() to match them by position, or y.loc[X.index] by index."
        )
    return True


def cohort_of(matrix: Any, samples: Any, label: str | None, hints: dict[str, Any], **reading: Any) -> Cohort:
    """A labelled cohort, from files, data frames or a cohort that was read before, which needs no `hints`."""
    matrix, samples, label = _with_label_vector(matrix, samples, label)
    if isinstance(matrix, Cohort):
        cohort = matrix.on_scale(reading.pop("scale", None))
        reading.pop("cache", None)
        keep = label_set(reading.pop("keep_labels", None))
        if samples is not None or any(value is not None and value is not False for value in reading.values()):
            raise FewmarkError("A Cohort is already read. Give its sheet and reading options to read_cohort.")
        if label is not None and label != cohort.label:
            labels, notes = tidy_labels(cohort.column(label).fillna("").astype(str), keep)
            cohort = replace(cohort, samples=cohort.samples.assign(**{labels.name: labels}), label=labels.name)
            cohort = cohort.subset(labels.notna().to_numpy(), note=" ".join(notes))
    else:
        cohort = read_cohort(matrix, samples, label, **hints, **reading)
    cohort.labels  # noqa: B018  (raises where no label was named)
    return cohort


def make_plan(
    kind: str, matrix: Any, samples: Any, label: str | None, recipes: Sequence[Any], options: dict[str, Any]
) -> Plan:
    """Small files and settings are checked before the matrix is read."""
    options = options | read_clinical_options(options)
    for name in ("include", "exclude"):
        options[name] = None if options.get(name) is None else read_ids(options[name])
    if both := set(options["include"] or ()) & set(options["exclude"] or ()):
        raise FewmarkError(f"--include and --exclude both name {some(sorted(both))}. Keep each in one list.")
    if options.get("published_index") is not None:
        options["published_index"] = read_weights(options["published_index"])
    settings = Settings(**{name: options[name] for name in _SETTINGS if name in options})
    loaded = [Recipe.load(recipe).with_sizes(settings.panel_size, settings.max_panel_size) for recipe in recipes]
    loaded = [within_studies(recipe, settings.study) for recipe in loaded]
    loaded = [with_covariates(with_reference(recipe, settings.reference), settings.covariates) for recipe in loaded]
    knowledge, notes = _read_knowledge(*map(options.get, ("annotation", "gene_column", "gene_sets", "targets")))
    reading = {name: options[name] for name in READING_OPTIONS if name in options}
    step_columns = [name for recipe in loaded for name in recipe.sheet_columns]
    columns = [settings.group, settings.batch, settings.family, settings.fold_column, *step_columns, *settings.survival]
    hints = {
        "annotation": knowledge.annotation,
        "sheet_columns": columns + named_columns(settings.where, settings.test_conditions),
    }
    cohort = cohort_of(matrix, samples, label, hints, **reading)
    if knowledge.annotation is None and (in_ids := annotation_in_ids(cohort.features)):
        knowledge, notes = replace(knowledge, annotation=in_ids), [*notes, *in_ids.notes]
    _say([*notes, *cohort.notes])
    needs_totals = cohort.scale == "counts" and settings.reference is None
    if needs_totals and options.get("features") is not None and cohort.shape[1] < _FEWEST_FOR_TOTALS:
        raise FewmarkError(
            f"--features leaves {cohort.shape[1]} features of {cohort.source}, too few to give a library size. To test "
            "a panel on counts, use --include with --panel-size; for values that need no total, --scale linear."
        )
    design = lay_out(cohort, settings, step_columns)
    if settings.published_index is not None:
        index_values(settings.published_index, design.cohort, len(design.classes))  # refuses one that does not suit
    reference = checked_reference(design)  # as the matrix spells the ids
    loaded = [with_reference(recipe, reference) for recipe in loaded]
    methods = methods_of(loaded, design.data)
    later = [*design.cohort.notes[len(cohort.notes) :], *_design_notes(design), *check_clinical_options(design)]
    _say([*later, *forecast(design, methods, thread_count(options.get("jobs") or -1))])
    about = {
        "kind": kind,
        "recipes": [
            {"name": recipe.name, "description": recipe.description, "steps": recipe.listing()} for recipe in loaded
        ],
        "settings": vars(settings) | {name: some(ids, 50) for name in ("include", "exclude") if (ids := options[name])},
        "checksums": {"matrix": design.data.cohort.checksum, "sheet": text_checksum(design.cohort.samples.to_csv())}
        | {name: text_checksum(text) for name, text in knowledge.as_text().items()},
        "notes": [*notes, *cohort.notes, *later],
    }
    identity = (
        kind,
        about["recipes"],
        about["checksums"],
        vars(settings),
        design.cohort.scale,
        design.y,
        design.classes,
        cohort.label,
        [method.key for method in methods],
    )
    return Plan(design, methods, knowledge, about, identity)


def _say(notes: Iterable[str]) -> None:
    for note in notes:
        log.info(note)


def _design_notes(design: Design) -> list[str]:
    (samples, features), cohort = design.cohort.shape, design.cohort
    notes = [
        f"Studying {samples:,} samples × {features:,} features ({cohort.scale} scale) in {len(design.classes)} classes."
    ]
    if design.positive is not None:
        notes.append(f"The positive class is '{design.classes[design.positive]}'; --positive changes it.")
    return notes


def _read_knowledge(annotation: Any, gene_column: Any, gene_sets: Any, targets: Any) -> tuple[Knowledge, list[str]]:
    if gene_column and not isinstance(annotation, str | Path):
        raise FewmarkError("--gene-column names a column of the annotation's file. Give that with --annotation.")
    annotation = read_annotation(annotation, gene_column) if isinstance(annotation, str | Path) else annotation
    gene_sets = read_gene_sets(gene_sets) if gene_sets and not hasattr(gene_sets, "sets") else gene_sets or None
    targets, notes = read_targets(targets) if isinstance(targets, str | Path) else (targets, [])
    notes = [*getattr(annotation, "notes", ()), *getattr(gene_sets, "notes", ()), *notes]
    return Knowledge(annotation, gene_sets, targets), notes
