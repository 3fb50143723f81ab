"""The real cohorts, as the accuracy and calibration suites use them."""

from dataclasses import replace

import numpy as np

from benchmarks.harness import cohort_frames
from fewmark.data.cohort import Cohort
from fewmark.steps.prepare.normalise import LibrarySize, LogScale
from fewmark.study.design.design import lay_out
from fewmark.study.design.settings import Settings

ACCURACY_SET = (
    "sarcoma_khan",
    "sarcoma_nakayama",
    "glioma_meth_tcga",
    "gbm_idhwt_meth_tcga",
    "pancancer_mirna_tcga",
    "blood_mirna_keller",
)
OTHERS = ("sarcoma_nielsen", "sarcoma_mirna_msk", "glioma_grade_3cohort", "serum_mirna_ovarian", "breast_switchbox")
SINGLE_STUDY = tuple(name for name in ACCURACY_SET + OTHERS if name != "glioma_grade_3cohort")


def real_cohort(name, smallest_class=5):
    """The cohort without its tiniest classes, and its patient column if it has one."""
    matrix, sheet = cohort_frames(name)
    keep = (sheet.groupby("label")["label"].transform("size") >= smallest_class).to_numpy()
    cohort = Cohort.of(matrix.to_numpy()[keep].copy("F"), matrix.columns, sheet[keep], label="label", source=name)
    return cohort, "patient" if "patient" in sheet else None


def shuffled(cohort, seed):
    labels = np.random.default_rng(seed).permutation(cohort.labels)
    return replace(cohort, samples=cohort.samples.assign(label=labels))


def default_folds(cohort, group, seed):
    """Each sample's fold, from 0, as `fewmark discover --seed` draws them."""
    design = lay_out(cohort, Settings(group=group, seed=seed))
    folds = np.empty(cohort.shape[0], np.intp)
    for fold, split in enumerate(design.splits()[0]):
        folds[split.outer.held_out] = fold
    return folds[design.cohort.samples.index.get_indexer(cohort.samples.index)]


def normalised_values(cohort):
    """Counts per million and logarithms where the scale asks for them. Neither learns from other samples."""
    view = cohort.view()
    for step in (LibrarySize(), LogScale()):
        view = step.fit(view).apply(view)
    return np.asarray(view)
