"""The real cohorts, as the accuracy and calibration suites use them."""

from dataclasses import replace

import numpy as np

from benchmarks.harness import cohort_frames
from fewmark.data.cohort import Cohort

ACCURACY_SET = (
    "sarcoma_khan",
    "sarcoma_nakayama",
    "glioma_meth_tcga",
    "gbm_idhwt_meth_tcga",
    "pancancer_mirna_tcga",
    "blood_mirna_keller",
)
OTHERS = ("sarcoma_nielsen", "sarcoma_mirna_msk", "glioma_grade_3cohort", "serum_mirna_ovarian", "breast_switchbox")


def real_cohort(name, smallest_class=5):
    """The cohort without its tiniest classes, and its patient column if it has one."""
    matrix, sheet = cohort_frames(name)
    keep = (sheet.groupby("label")["label"].transform("size") >= smallest_class).to_numpy()
    cohort = Cohort.of(matrix.to_numpy()[keep].copy("F"), matrix.columns, sheet[keep], label="label", source=name)
    return cohort, "patient" if "patient" in sheet else None


def shuffled(cohort, seed):
    labels = np.random.default_rng(seed).permutation(cohort.labels)
    return replace(cohort, samples=cohort.samples.assign(label=labels))
