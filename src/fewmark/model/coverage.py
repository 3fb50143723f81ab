"""Whether a new file has enough of the features that a model reads."""

import logging
from typing import Any

import numpy as np

from fewmark.data.cohort import Cohort
from fewmark.errors import FewmarkError, some
from fewmark.model.panel import PanelModel
from fewmark.model.portable import check_references

log = logging.getLogger("fewmark")


def check_coverage(
    model: PanelModel, cohort: Cohort, min_profile_share: float, stand_ins: dict[str, list[Any]]
) -> None:
    """Refuse a cohort that lacks too much of what the model reads, and name any markers that it lacks."""
    present = cohort.features.get_indexer(model.inputs) >= 0
    absent = model.markers[~present[model.marker_columns]]
    if len(absent) and len(absent) == len(model.markers):
        raise FewmarkError(
            f"None of the model's {len(absent)} markers ({some(absent, 3)}) is in {cohort.source}, whose features "
            f"are {some(cohort.features[:3])}. Give a matrix with the same kind of ids as in training."
        )
    check_references(model, present, cohort.source)
    if model.needs_profile and present.sum() < min_profile_share * model.usual_inputs:
        raise FewmarkError(
            f"The model divides counts by each sample's library size, so it needs whole profiles, but "
            f"{cohort.source} has only {present.sum():,} of the {len(present):,} training features. Give the "
            "whole count matrix. For a panel-only assay, train with --reference auto, or use a pair recipe."
        )
    references = model.reference_markers
    if 2 * len(lacking := references[~np.isin(references, model.inputs[present])]) > len(references):
        raise FewmarkError(
            f"The model normalises each sample by its reference markers, but {cohort.source} lacks {len(lacking)} "
            f"of the {len(references)}: {some(lacking, 10)}. Measure them with the panel."
        )
    if len(absent):
        closest = [f"{stand_ins[name][0][0]} for {name}" for name in absent if stand_ins.get(name)]
        advice = f" For a new assay, the closest stand-ins are {some(closest, 3)}." if closest else ""
        log.info(
            f"{len(absent)} of {len(model.markers)} markers are absent from {cohort.source} ({some(absent)}). "
            f"Predictions rest on the others, with confidence lowered to match.{advice}"
        )
