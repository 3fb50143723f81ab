"""What to say about patients with several samples."""

import numpy as np
import pandas as pd

from fewmark.data.cohort import SMALLEST_CLASS
from fewmark.data.findings import Findings
from fewmark.errors import counted, some
from fewmark.study.design.design import SEEN_IN_TRAINING, Design
from fewmark.study.design.repeats import IDENTICAL, NEAR_IDENTICAL, linked_groups


def repeat_findings(design: Design) -> Findings:
    """Return the table `repeats`, its facts, and warnings for a study's `design`."""
    named = linked_groups(len(design.y), design.patients.of(design.cohort))
    warnings = [*_leaks(design, named), *_conflicts(design.repeats), *_thin_classes(design)]
    if any(step["stage"] == SEEN_IN_TRAINING for step in design.flow):
        warnings.append("Test samples that repeat a training sample or its patient are left out of the score.")
    facts = {
        "n_pairs": len(design.repeats),
        "kept_in_one_fold": not design.settings.fold_column,
        "patient_column": design.patients.column,
        "n_patients": int(design.groups.max()) + 1,
    }
    return Findings({"repeats": facts}, {"repeats": design.repeats} if len(design.repeats) else {}, warnings)


def _leaks(design: Design, named: np.ndarray) -> list[str]:
    if design.settings.fold_column:
        folds = design.cohort.column(design.settings.fold_column)
        parted = int((folds.groupby(design.groups).nunique() > 1).sum())
        leak = f"Your folds part samples that are, or look like, one patient's ({counted(parted, 'patient')}): a leak."
        return [leak] if parted else []
    is_unnamed = (pd.Series(named).groupby(design.groups).transform("nunique") > 1).to_numpy()
    if not is_unnamed.any():
        return []
    sets = counted(len(np.unique(design.groups[is_unnamed])), "set")
    advice = "" if design.patients.column else " Others may have gone unseen: name the patients with --group."
    return [
        f"Samples that look like one patient's were kept in one fold ({is_unnamed.sum():,} samples in {sets}; "
        f"see repeats.tsv).{advice}"
    ]


def _conflicts(repeats: pd.DataFrame) -> list[str]:
    """One specimen cannot have two classes. One patient can, as a tumour and its normal tissue do."""
    same_specimen = repeats[repeats["evidence"].isin([IDENTICAL, NEAR_IDENTICAL])]
    differing = same_specimen[same_specimen["label_a"] != same_specimen["label_b"]]
    if differing.empty:
        return []
    pairs = some(differing["sample_a"].astype(str) + " with " + differing["sample_b"].astype(str), 3)
    return [f"Samples with nearly the same values have different labels: {pairs}. Check them for a mix-up."]


def _thin_classes(design: Design) -> list[str]:
    rows = ~design.is_test
    patients = pd.Series(design.groups[rows]).groupby(design.classes[design.y[rows]]).nunique()
    thin = [f"{name} ({count})" for name, count in patients[patients < SMALLEST_CLASS].items()]
    if not thin:
        return []
    return [f"Without repeats, these classes have too few patients for their scores to mean much: {some(thin)}."]
