"""What a portable model needs measured, and how much it forgives another platform."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fewmark.arrays import Array
from fewmark.errors import FewmarkError, some
from fewmark.model.panel import PanelModel
from fewmark.steps.frozen.transfer import RankLevels

if TYPE_CHECKING:
    from fewmark.model.signature import Signature

#: A platform that lacks half of all features often lacks a little over half of the markers.
_MIN_MARKER_SHARE = 1 / 3


def ranking_step(model: PanelModel) -> RankLevels | None:
    """Return the step with which a portable `model` ranks its markers, or None for any other model."""
    first = model.steps[0] if model.steps else None
    return first if isinstance(first, RankLevels) else None


def references_of(model: PanelModel) -> list[str]:
    """Return the ids of the reference features that a `model` ranks its markers against; most models have none."""
    step = ranking_step(model)
    return [] if step is None else list(model.inputs[step.references])


def check_references(model: PanelModel, present: Array, source: str) -> None:
    """Refuse the file `source` if too few of a portable `model`'s references are among the inputs `present` in it."""
    step = ranking_step(model)
    if step is None or present[step.references].sum() >= step.fewest:
        return
    absent = model.inputs[step.references[~present[step.references]]]
    raise FewmarkError(
        f"The model ranks each marker among {len(step.references)} reference features, and needs at least "
        f"{step.fewest} of them, but {source} has {len(step.references) - len(absent)} (absent: {some(absent, 3)}). "
        "Give the whole profile; the result folder's references.tsv lists them. For an assay of the markers alone, "
        "make a model for it with `fewmark adapt`."
    )


def allow_for_platforms(signature: "Signature") -> "Signature":
    """Return a portable `signature` with limits that a sample from another platform can meet; others are unchanged.

    The limits on the distance come from held-out samples of the training platforms. Each rises by the distance that
    a platform's offsets would add on average.
    """
    step, density = ranking_step(signature.model), signature.model.density
    if step is None or density is None:
        return signature
    precisions = np.linalg.inv(density.correlation).diagonal()
    allowance = step.platform_noise * np.mean(precisions / density.spread[: len(precisions)] ** 2)
    return replace(
        signature,
        calibration=replace(signature.calibration, limits=signature.calibration.limits + allowance),
        rules=replace(signature.rules, min_marker_share=_MIN_MARKER_SHARE),
    )
