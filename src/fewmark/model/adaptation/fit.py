"""From a model and a new site's samples to a model for that site."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, expit, logit

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.errors import FewmarkError, counted, some
from fewmark.model.adaptation.batch import Batch, varies
from fewmark.model.adaptation.matching import TrainingClasses
from fewmark.model.adaptation.recalibration import recalibrated, trust_at_site
from fewmark.model.adaptation.shares import estimate_shares
from fewmark.model.adaptation.site_steps import on_site
from fewmark.model.calls import CallRules
from fewmark.model.checks.direction import USUAL_CYCLES
from fewmark.model.density import PanelDensity
from fewmark.model.scale import cohort_values
from fewmark.model.scoring import ClassScores
from fewmark.model.signature import Signature
from fewmark.steps.frozen.base import trace_names, trace_sources
from fewmark.steps.frozen.predictors import LinearPredictor
from fewmark.steps.frozen.transforms import Comparisons

FEWEST_LABELLED, FEWEST_UNLABELLED = 6, 15
#: Beyond this `Shares.doubt`, the batch has said next to nothing about its classes.
_MOST_DOUBT = 0.9
#: Two classes that lie far apart, as this held-out balanced accuracy shows, lose more by a wrong mix.
_FAR_APART, _MOST_DOUBT_IF_FAR_APART = 0.92, 0.75
_FEW_MARKERS = 3  # these may all have one value in a sound sample
_UNLIKELY = 0.02
_OPPOSITE_LEVELS = -3.0  # standard errors of a correlation
#: Unless the scale was stated, a correlation of levels below this is enough to ask for it.
_SUSPECT_CORRELATION = -0.5
_AGREEING_LEVELS = 2.0  # standard errors of a correlation
_OTHER_LEVEL = 5.0  # log2 units

_GIVE_LABELS = "Give a few known samples of each class, with --samples and --label"
_CT_ADVICE = "If the values are Ct values, which fall as expression rises, say so with --scale ct"


def training_classes(signature: Signature, density: PanelDensity) -> TrainingClasses:
    """Return the training classes of a `signature` with this `density`. Variation between studies is left out."""
    means = density.centre + density.spread * density.means
    within = np.array(signature.validation.get("sds_within_studies", density.spread), float)
    return TrainingClasses(means, np.where(within > 0, within, density.spread) ** 2)


def why_not_adaptable(signature: Signature) -> str:
    """Return why no samples could adapt this `signature`, with the way out, or nothing if some could."""
    if not signature.panel:
        return "The model has no markers, so there is nothing to adapt. Run `fewmark discover` on other data."
    if "adaptation" in signature.validation:
        return "The model is already adapted to one site. For another, give the original model to `fewmark adapt`."
    if any(isinstance(step, Comparisons) for step in signature.model.steps):
        return (
            "A model of pairs only compares markers within a sample, and has no levels to adapt. Train with "
            "--recipe portable, which stands a change of platform better and can be adapted too."
        )
    return ""


def adapted(signature: Signature, cohort: Cohort, y: Indices | None = None, shares: Floats | None = None) -> Signature:
    """Make a model for a new site.

    Parameters
    ----------
    signature : Signature
        The original model.
    cohort : Cohort
        The site's samples, with their scale settled.
    y : ndarray of int, optional
        Their classes, as positions in `signature.classes`.
    shares : ndarray of shape (n_classes,), optional
        Without `y`, the classes' shares of the samples. By default they are estimated.

    Returns
    -------
    Signature
        Its `validation` holds what it was adapted on under "adaptation", and the old scores under "original".

    Raises
    ------
    FewmarkError
        If the samples are too few, lack too many markers, or leave their class shares in doubt.
    """
    density = signature.model.density
    if (obstacle := why_not_adaptable(signature)) or density is None:
        raise FewmarkError(obstacle)
    model = on_site(signature.model, cohort, y).given(cohort.features)
    features = model.features(cohort_values(cohort, model.inputs), signature.sheet_of(cohort)).astype(float)
    movable = trace_sources(model.steps, np.arange(features.shape[1])).max(axis=1) >= 0
    names = trace_names(model.steps, model.inputs, np.arange(features.shape[1]), with_scales=False)
    markers = pd.DataFrame(features[:, movable], columns=names[movable])
    informative = _informative_rows(signature, cohort, markers, is_labelled=y is not None)
    features, y = features[informative], None if y is None else y[informative]
    usable, training = movable & varies(features), training_classes(signature, density)

    if y is not None:
        memberships, origin = np.eye(model.n_classes)[y], "labels"
    else:
        _check_direction(features[:, usable], training.on(usable), cohort)
        origin = "estimated" if shares is None else "stated"
        if shares is None:
            shares = _estimated_shares(features[:, usable], training.on(usable), cohort, _most_doubt(signature))
        memberships = np.tile(shares, (len(features), 1))
    batch = Batch(features, memberships, movable, training, model.classifier, density)
    held_out = batch.held_out_scores(signature.calibration)
    if y is not None:
        _check_labels(held_out, y, cohort)
        if len(np.unique(y)) == 1 or _n_right(held_out, y) <= len(y) / model.n_classes:
            _check_direction(features[:, usable], training.on(usable), cohort)
        if _can_reweigh(signature, batch):
            batch = replace(batch, reweighs=True)
            held_out = batch.held_out_scores(signature.calibration)
    shift, classifier, density = batch.fit(np.ones(len(features), bool))
    trust = trust_at_site(held_out, y, signature.validation.get("sharpness_within_studies", 1.0))
    record = {
        "source": cohort.source,
        "checksum": cohort.checksum,
        "scale": cohort.form,
        "n_samples": len(features),
        "shares_from": origin,
        "shares": dict(zip(signature.classes.tolist(), memberships.mean(axis=0).round(4).tolist(), strict=True)),
        "markers_left_out": names[movable & ~usable].tolist(),
        "n_right_left_out": None if y is None else _n_right(held_out, y),
        "reweighted": batch.reweighs,
    }
    return replace(
        signature,
        model=replace(model, steps=[*model.steps, shift], classifier=classifier, density=density),
        calibration=recalibrated(signature.calibration, trust, held_out, int(usable.sum())),
        rules=_with_threshold_moved(signature.rules, trust),
        validation=_new_record(signature.validation, record) | {"quantity": cohort.quantity},
        origin=cohort.origin.for_model(set(model.known_features)) if cohort.origin.designs else signature.origin,
    )


def _informative_rows(signature: Signature, cohort: Cohort, markers: pd.DataFrame, *, is_labelled: bool) -> Array:
    """The samples with enough markers for a call, which leaves out failed ones. Raises if they are too few."""
    needed = signature.rules.min_marker_share * markers.shape[1]
    fewest = FEWEST_LABELLED if is_labelled else FEWEST_UNLABELLED
    usable = varies(markers.to_numpy())
    if len(markers) >= fewest and usable.sum() < needed:
        absent = markers.columns[~usable]
        raise FewmarkError(
            f"Only {usable.sum()} of the model's {len(usable)} markers are measured and vary in {cohort.source}, and a "
            f"call needs {np.ceil(needed):.0f}. Measure more of the others ({some(absent)}), under the training ids."
        )
    rows = markers.count(axis=1).to_numpy() >= needed
    if len(signature.panel) > _FEW_MARKERS:
        rows &= varies(cohort_values(cohort, signature.model.markers).T)
    if rows.sum() < fewest:
        advice = "Five of each class are a good start" if is_labelled else f"Add samples. Or: {_GIVE_LABELS.lower()}"
        raise FewmarkError(
            f"Adapting {'with' if is_labelled else 'without'} labels needs at least {fewest} samples with most markers "
            f"measured, but {cohort.source} has {rows.sum()}. {advice}."
        )
    return rows


def _check_direction(values: Floats, training: TrainingClasses, cohort: Cohort) -> None:
    """Where labels do not show that the values run the right way, only the markers' levels can.

    Reversed values give a model that is sure and wrong about every sample, so a mere suspicion is enough to ask.
    """
    levels = pd.Series(np.nanmean(values, axis=0)).rank(), pd.Series(training.means.mean(axis=0)).rank()
    correlation = levels[0].corr(levels[1]) if min(map(np.ptp, levels)) else 0.0
    evidence = correlation * np.sqrt(values.shape[1] - 1)
    if evidence < _OPPOSITE_LEVELS:
        raise FewmarkError(f"The markers that were high in training are low in {cohort.source}. {_CT_ADVICE}.")
    if cohort.scale_is_stated or cohort.form != "log" or evidence > _AGREEING_LEVELS:
        return
    has_moved = abs(np.nanmedian(values) - np.median(training.means)) > _OTHER_LEVEL
    if correlation < _SUSPECT_CORRELATION or (has_moved and could_be_cycles(values)):
        raise FewmarkError(
            f"The values of {cohort.source} could be Ct or ΔCt values, which fall as expression rises and would turn "
            "every answer round. If they are, give --scale ct. If a higher value means more, give --scale log."
        )


def could_be_cycles(values: Floats) -> bool:
    """Tell whether the middle one of these `values` lies where Ct values do."""
    measured = values[np.isfinite(values)]
    return bool(len(measured) and USUAL_CYCLES[0] <= np.median(measured) <= USUAL_CYCLES[1])


def _most_doubt(signature: Signature) -> float:
    accuracy = signature.validation.get("held_out", {}).get("balanced_accuracy", {}).get("value") or 0.0
    return _MOST_DOUBT_IF_FAR_APART if len(signature.classes) == 2 and accuracy > _FAR_APART else _MOST_DOUBT


def _estimated_shares(values: Floats, training: TrainingClasses, cohort: Cohort, most_doubt: float) -> Floats:
    estimate = estimate_shares(values, training)
    if estimate.doubt > most_doubt:
        raise FewmarkError(
            f"A shift of platform cannot be told from a shift of classes in {cohort.source}: its markers' levels would "
            f"fit very different mixes of classes, and its samples form no clear groups. {_GIVE_LABELS}. Or, if you "
            "know roughly how common each class is among these samples, state that with --shares."
        )
    return estimate.values


def _n_right(held_out: ClassScores, y: Indices) -> int:
    return int((held_out.probabilities.argmax(axis=1) == y).sum())


def _check_labels(held_out: ClassScores, y: Indices, cohort: Cohort) -> None:
    """Refuse labelled samples that are predicted clearly worse than by guessing."""
    n_right = _n_right(held_out, y)
    if len(np.unique(y)) > 1 and bdtr(n_right, len(y), 1 / held_out.probabilities.shape[1]) < _UNLIKELY:
        raise FewmarkError(
            f"The classes of {cohort.source} differ in the opposite way to the training classes: {n_right} of "
            f"{counted(len(y), 'sample')} would be predicted rightly. {_CT_ADVICE}. Otherwise check the labels."
        )


def _can_reweigh(signature: Signature, batch: Batch) -> bool:
    """A threshold for a specificity holds only for the weights that it was set on."""
    classifier = batch.classifier
    is_linear = type(classifier) is LinearPredictor and len(classifier.classes_) == len(signature.classes)
    return is_linear and bool(batch.from_markers.all()) and signature.rules.operating_point is None


def _with_threshold_moved(rules: CallRules, trust: float) -> CallRules:
    """The rules with any threshold at the same score as before, now that the log odds are multiplied by `trust`."""
    if (point := rules.operating_point) is None:
        return rules
    return replace(rules, operating_point=replace(point, threshold=float(expit(trust * logit(point.threshold)))))


def _new_record(original: dict[str, Any], adaptation: dict[str, Any]) -> dict[str, Any]:
    """The original's scores were earned on another platform, so only what still holds stays at the top."""
    still_true = {key: original[key] for key in ("candidate", "n_training", "positive", "merges") if key in original}
    return still_true | {"adaptation": adaptation, "original": original}
