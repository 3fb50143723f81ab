"""The tables of every feature's difference between the classes, and of the best markers of each."""

import numpy as np

from fewmark.analysis.markers.best import class_markers, pair_markers
from fewmark.analysis.markers.decoys import decoy_findings
from fewmark.analysis.markers.moderated import ModeratedFit
from fewmark.analysis.transfer.offsets import described_values
from fewmark.arrays import Floats, Indices
from fewmark.data.findings import Findings
from fewmark.data.view import View
from fewmark.steps.explain.markers import confused_pairs
from fewmark.study.search.result import StudyResult

_MOST_PAIRS = 20
_FDR = 0.05


def with_false_markers(result: StudyResult, differences: Findings) -> Findings:
    """Add to the `differences` of a study's `result` an estimate of how many of the markers are false."""
    facts = differences.facts["differences"]
    differences.add(decoy_findings(result, null_share=float(1 - facts["n_different"] / max(facts["n_tested"], 1))))
    return differences


def difference_findings(result: StudyResult) -> Findings:
    """Test every feature on the training samples: tables `differences`, `class_markers` and `pair_markers`."""
    design, split = result.design, result.final.split.outer
    X = described_values(design)
    present, codes = np.unique(split.y, return_inverse=True)
    X, y = _by_patient(X, codes, design.groups[split.rows])
    fit, classes, features = ModeratedFit.of(X, y), design.classes[present], design.cohort.features.to_numpy(object)
    in_panel = design.cohort.features.isin(result.final.model.panel)

    table, contrast = fit.table(), None
    table[["higher_in", "lower_in"]] = classes[table[["higher_in", "lower_in"]].to_numpy()]
    table.loc[table["difference"] == 0, ["higher_in", "lower_in"]] = ""
    if len(classes) == 2:
        contrast = classes if design.positive == present[0] else classes[::-1]
        table[["difference", "effect", "t"]] *= 1 if contrast[0] == classes[1] else -1
    table.insert(0, "feature", features)
    table["in_panel"] = in_panel

    pairs = confused_pairs(result.headline.table, classes).head(_MOST_PAIRS)
    confused = zip(pairs["class_a"], pairs["class_b"], strict=True)
    tables = {
        "differences": table.sort_values("p", kind="stable", ignore_index=True),
        "class_markers": class_markers(fit, classes, features, in_panel),
        "pair_markers": pair_markers(fit, confused, classes, features, in_panel),
    }
    facts = {
        "n_tested": table["p"].count(),
        "n_different": (table["fdr"] <= _FDR).sum(),
        "fdr": _FDR,
        "contrast": contrast,
        "within_studies": bool(design.settings.study),
        "patients_averaged": len(y) < len(split.y),
    }
    return Findings({"differences": facts}, tables)


def _by_patient(X: View, y: Indices, patients: Indices) -> tuple[View, Indices]:
    """Average a patient's samples of one class, which the tests would otherwise count as independent."""
    units = patients.astype(np.int64) * (y.max() + 1) + y
    order = np.argsort(units, kind="stable")
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    if len(starts) == len(y):
        return X, y

    def read(columns: Indices) -> Floats:
        block = X.take(columns)[order]
        counts = np.add.reduceat(~np.isnan(block), starts, dtype=np.float32)
        return np.asfortranarray(np.add.reduceat(np.nan_to_num(block), starts) / np.where(counts, counts, np.nan))

    return View((len(starts), X.shape[1]), read, X.scale), y[order[starts]]
