"""A study's layout, checked before any long work: samples, classes, groups and folds."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Indices
from fewmark.data.cohort import SMALLEST_CLASS, Cohort
from fewmark.data.io.knowledge import read_ids
from fewmark.errors import FewmarkError, some
from fewmark.model.calls import CallRules
from fewmark.model.operating_point import OperatingPoint
from fewmark.runtime.keys import derived_seed
from fewmark.runtime.threads import side_lane
from fewmark.study.design.classes import check_are_classes, with_large_classes
from fewmark.study.design.data import StudyData
from fewmark.study.design.filters import class_code, feature_positions, matching, where
from fewmark.study.design.folds import random_share
from fewmark.study.design.merges import against_the_rest, merged, resolve_merges
from fewmark.study.design.patients import Patients, patients_of
from fewmark.study.design.repeats import find_repeats, linked_groups, repeat_positions
from fewmark.study.design.settings import Settings
from fewmark.study.design.splits import NestedSplit, Splitter
from fewmark.study.design.spoilt import Fault
from fewmark.study.design.studies import StudySplitter, check_studies
from fewmark.study.fold_sums import FoldSums

FOLDS = 5
MEETING_WHERE = "meeting --where"
SEEN_IN_TRAINING = "after leaving out test samples seen in training"


@dataclass(frozen=True, eq=False)
class Design:
    """`cohort` is sorted by sample id, so that the order of a file changes nothing.

    `is_test` marks the rows of --test; `repeats` lists the pairs of samples that look like one patient's.
    `groups` joins those with the `patients` that the sheet names. `merges` has the new name of each merged class,
    and `dropped_classes` the number of samples in each class that was too small. Where the user sets the folds,
    `groups_among` finds the groups of a training set anew; see `Splitter`.
    """

    cohort: Cohort
    settings: Settings
    classes: Array
    y: Indices
    families: Array | None
    positive: int | None
    is_test: Array
    groups: Indices
    repeats: pd.DataFrame
    data: StudyData
    flow: list[dict[str, object]]
    patients: Patients
    merges: dict[str, str]
    dropped_classes: dict[str, int]
    groups_among: Callable[[Indices], Indices] | None = None

    @cached_property
    def spoilt(self) -> dict[int, Fault]:
        """The rows that the saved model is not fitted on, with their faults."""
        return self.splitter.spoilt(np.flatnonzero(~self.is_test))

    @cached_property
    def training_rows(self) -> Indices:
        """The rows that the saved model is fitted on."""
        return np.setdiff1d(np.flatnonzero(~self.is_test), np.array(list(self.spoilt), np.intp))

    @cached_property
    def training_cohort(self) -> Cohort:
        return self.cohort.subset(self.training_rows)

    @property
    def call_rules(self) -> CallRules:
        point = None
        if self.settings.specificity is not None and self.positive is not None:
            point = OperatingPoint(self.positive, float(self.settings.specificity))
        return CallRules(self.classes, self.families, self.settings.min_confidence, operating_point=point)

    @cached_property
    def splitter(self) -> Splitter:
        source = self.settings.study or self.settings.batch
        sources = pd.factorize(self.cohort.column(source), use_na_sentinel=False)[0] if source else None
        shared = (self.data, self.y, self.groups, self.settings.seed, sources, self.groups_among)
        if self.settings.study:
            studies = self.cohort.column(self.settings.study).to_numpy(str)
            return StudySplitter(*shared, studies=studies)
        return Splitter(*shared)

    def splits(self) -> tuple[list[NestedSplit], NestedSplit]:
        """The splits whose held-out rows give the headline score, and the split of the saved model."""
        splitter, settings, rows = self.splitter, self.settings, np.flatnonzero(~self.is_test)
        if self.is_test.any():
            split = splitter.nested(rows, np.flatnonzero(self.is_test), "test")
            return [split], split
        if isinstance(splitter, StudySplitter):
            splits = splitter.by_study()
        elif settings.fold_column:
            names, folds = np.unique(self.cohort.column(settings.fold_column).to_numpy(str), return_inverse=True)
            splits = splitter.cross_validation(folds, names.tolist())
        else:
            count, splits = settings.folds or FOLDS, []
            for repeat in range(1, settings.repeats + 1):
                drawn = splitter.folds(rows, count, derived_seed(settings.seed, "folds", repeat))
                splits += splitter.cross_validation(drawn, [str(fold + 1) for fold in range(count)], repeat)
        return splits, splitter.final(splits)


def lay_out(cohort: Cohort, settings: Settings, sheet_columns: Iterable[str] = ()) -> Design:
    """Check the settings against the cohort, and choose its samples. Steps may read the `sheet_columns`."""
    flow: list[dict[str, object]] = [{"stage": "in the matrix, with a label", "samples": cohort.shape[0]}]

    def reach(stage: str, narrowed: Cohort) -> Cohort:
        if narrowed.shape[0] != flow[-1]["samples"]:
            flow.append({"stage": stage, "samples": narrowed.shape[0]})
        return narrowed

    for column in filter(None, (settings.study, settings.batch, settings.family, settings.fold_column)):
        cohort.column(column)
    cohort = cohort.subset(np.argsort(cohort.samples.index.to_numpy(str), kind="stable"))
    merges = resolve_merges(settings.merge, np.unique(cohort.labels).tolist())
    cohort = reach(MEETING_WHERE, where(_without_excluded(cohort, settings), settings.where))
    unmerged, cohort = cohort, merged(cohort, merges)
    check_are_classes(cohort)
    patients = patients_of(cohort, settings.group)
    sizes = Counter(cohort.labels)
    cohort = with_large_classes(cohort, patients, ~_test_mask(cohort, settings), settings.min_class_size)
    cohort = reach("in classes large enough", cohort.subset(note=patients.note))
    _check_declared_groups(cohort, settings, patients)
    families = _families(cohort, settings.family)
    names = np.unique(cohort.labels)
    dropped = {name: sizes[name] for name in sorted(sizes) if name not in names}
    positive = class_code(names, settings.positive or against_the_rest(merges, names.tolist()))
    required = _required(cohort, settings)
    is_loose = settings.group is None and not patients.repeat
    with side_lane(2) as start:  # finding the repeats and the checksum each take a pass over the matrix
        repeats = start(partial(_repeats, cohort, unmerged, is_loose))
        if settings.test_conditions:
            cohort = reach(SEEN_IN_TRAINING, _without_seen_tests(cohort, settings, patients, repeats()))
        classes, y = np.unique(cohort.labels, return_inverse=True)
        is_test, ids = _test_mask(cohort, settings), cohort.samples.index
        if settings.test_share is not None:
            linked = linked_groups(len(y), patients.of(cohort), repeat_positions(repeats(), ids))
            is_test = _drawn_tests(y, linked, settings)
        if settings.study:
            check_studies(cohort, settings.study, is_test)
        cohort = cohort.judged(np.flatnonzero(~is_test))
        _check_counts(cohort)
        data = StudyData.of(cohort, len(classes), required, sheet_columns)
        data.cohort.checksum  # noqa: B018  (a cached property, worked out here so that it overlaps the repeats)
        # Test rows must not shape the folds.
        pairs = _repeats(cohort.subset(~is_test), unmerged, is_loose) if is_test.any() else repeats()
    groups = linked_groups(len(y), patients.of(cohort), repeat_positions(pairs, ids))
    _check_folds(cohort, settings, groups)
    design = Design(
        cohort,
        settings,
        classes,
        y,
        families,
        positive,
        is_test,
        groups,
        repeats(),
        data,
        flow,
        patients,
        merges,
        dropped,
        _group_finder(cohort, unmerged, patients, is_loose) if settings.fold_column or settings.study else None,
    )
    return _with_fold_sums(design)


def _with_fold_sums(design: Design) -> Design:
    """The design with sums by the folds that size its saved model, if the matrix is large enough to gain by them."""
    if not FoldSums.are_worthwhile(design.cohort, 1, len(design.classes)):
        return design
    outer, final = design.splits()
    folds = np.full(len(design.y), len(final.inner))  # the rows of --test, which no training set has
    for number, fold in reversed(list(enumerate(final.inner))):  # so that the first repeat has the last word
        folds[fold.split.held_out] = number
    if not FoldSums.are_worthwhile(design.cohort, len(np.unique(folds)), len(design.classes)):
        return design
    sizing = {fold.split.key for fold in final.inner}
    sharing = [final, *(nested for nested in outer if nested.repeat == 1 and nested.outer.key in sizing)]
    training_sets = [split.rows for nested in sharing for split in (nested.outer, *dict(nested.inner))]
    return replace(design, data=replace(design.data, sums=FoldSums(folds, design.y, training_sets)))


def _repeats(cohort: Cohort, unmerged: Cohort, is_loose: bool) -> pd.DataFrame:
    """The repeats with their labels. Classes count as they were before merging, since each may be a tight one."""
    pairs = find_repeats(replace(cohort, samples=unmerged.samples.loc[cohort.samples.index]), loose=is_loose)
    labels = pd.Series(cohort.labels, cohort.samples.index)
    return pairs.assign(label_a=pairs["sample_a"].map(labels), label_b=pairs["sample_b"].map(labels))


def _group_finder(cohort: Cohort, unmerged: Cohort, patients: Patients, is_loose: bool) -> Callable[[Indices], Indices]:
    """A function that groups some rows by patient, with no other row's values or label in view."""

    @cache
    def groups_of(rows: tuple[int, ...]) -> Indices:
        part = cohort.subset(np.array(rows))
        pairs = repeat_positions(_repeats(part, unmerged, is_loose), part.samples.index)
        return linked_groups(len(rows), patients.of(part), pairs)

    return lambda rows: groups_of(tuple(rows.tolist()))


def _test_mask(cohort: Cohort, settings: Settings) -> Array:
    """The samples that --test names. A share names none: those are drawn later, among the samples that remain."""
    conditions = settings.test_conditions
    is_test = matching(cohort, conditions, "--test") if conditions else np.zeros(cohort.shape[0], bool)
    if is_test.all():
        raise FewmarkError(f"--test takes every sample of {cohort.source}, and leaves none to train on.")
    return is_test


def _drawn_tests(y: Indices, groups: Indices, settings: Settings) -> Array:
    is_test = random_share(y, settings.test_share or 0, derived_seed(settings.seed, "test"), groups)
    if len(np.unique(y[is_test])) < 2:
        raise FewmarkError(
            f"--test {settings.test_share:g} draws {is_test.sum()} of {len(y):,} samples, of fewer than two classes "
            f"(each class keeps {SMALLEST_CLASS} patients to train on). Raise the share, or leave out --test to "
            "cross-validate."
        )
    return is_test


def _without_excluded(cohort: Cohort, settings: Settings) -> Cohort:
    if settings.exclude is None:
        return cohort
    ids = read_ids(settings.exclude)
    excluded = feature_positions(cohort, ids, "--exclude", all_needed=False)
    if len(excluded) == cohort.shape[1]:
        raise FewmarkError(f"--exclude names every feature of {cohort.source}. Leave some.")
    note = f"--exclude removed {len(excluded):,} features, of {len(ids):,} listed."
    return cohort.without_features(excluded, "feature", " excluded by name", note)


def _required(cohort: Cohort, settings: Settings) -> Indices | None:
    if settings.include is None:
        return None
    return feature_positions(cohort, read_ids(settings.include), "--include", all_needed=True)


def _check_declared_groups(cohort: Cohort, settings: Settings, patients: Patients) -> None:
    if not settings.group or not (settings.test_conditions or settings.fold_column):
        return
    option = "--test" if settings.test else "--fold-column"
    sides = cohort.column(settings.fold_column).to_numpy() if settings.fold_column else _test_mask(cohort, settings)
    counts = pd.Series(sides).groupby(patients.of(cohort).to_numpy()).nunique()
    if (counts > 1).any():
        raise FewmarkError(
            f"{option} parts the samples of one '{settings.group}': {some(counts.index[counts > 1])}. "
            "That would inflate the score. Give all samples of a group the same value."
        )


def _without_seen_tests(cohort: Cohort, settings: Settings, patients: Patients, repeats: pd.DataFrame) -> Cohort:
    is_test = _test_mask(cohort, settings)
    linked = linked_groups(len(is_test), patients.of(cohort), repeat_positions(repeats, cohort.samples.index))
    seen = is_test & np.isin(linked, linked[~is_test])
    if seen.any() and seen.sum() == is_test.sum():
        raise FewmarkError("Every --test sample repeats a training sample. Choose test samples from other patients.")
    note = f"Left out {seen.sum()} test samples that repeat a training sample: {some(cohort.samples.index[seen])}."
    return cohort.subset(~seen, note=note) if seen.any() else cohort


def _check_counts(cohort: Cohort) -> None:
    if cohort.scale == "counts" and (cohort.view().take(np.arange(min(cohort.shape[1], 500))) < 0).mean() > 0.01:
        raise FewmarkError(f"{cohort.source} has negative values, so it does not hold counts. Check --scale.")


def _check_folds(cohort: Cohort, settings: Settings, groups: Indices) -> None:
    if settings.fold_column:
        folds = cohort.column(settings.fold_column)
        if folds.isna().any():
            raise FewmarkError(
                f"These samples have no '{folds.name}': {some(folds.index[folds.isna()])}. Give each a fold."
            )
        if folds.nunique() < 2:
            raise FewmarkError(f"The column '{folds.name}' has one value, but --fold-column needs two folds or more.")
    elif (settings.folds or 2) > groups.max() + 1:
        raise FewmarkError(
            f"--folds {settings.folds} is more than the {groups.max() + 1} independent samples. Lower it."
        )


def _families(cohort: Cohort, column: str | None) -> Array | None:
    """Each class's family; a class without one is its own."""
    if column is None:
        return None
    named = cohort.column(column).groupby(cohort.labels)
    if (named.nunique() > 1).any():
        mixed = named.nunique()[lambda counts: counts > 1].index
        raise FewmarkError(f"These classes have more than one '{column}': {some(mixed)}. Give each class one family.")
    families = named.first().to_dict()
    # A family named like a class would make a family call look like a call of that class.
    distinct = {name: f"{family} family" if family in families else family for name, family in families.items()}
    return np.array([name if pd.isna(families[name]) else distinct[name] for name in np.unique(cohort.labels)], object)
