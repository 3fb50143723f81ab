"""Everything that a model file can hold.

The names of the kinds and their keys are the file format: changing one needs a new `FORMAT` and a migration. The
classes and attributes on their right belong to the code, and may be renamed freely.
"""

from dataclasses import dataclass, is_dataclass
from importlib import import_module
from typing import Any

from fewmark.runtime.archive import CannotSaveError, Record, map_objects
from fewmark.steps.registry import step_class, step_name

FORMAT = 2
#: A user's registered step, which is saved as it stands: its name, its parameters and its fitted state.
REGISTERED_STEP = "step"


@dataclass(frozen=True)
class Kind:
    """A class, by its path within fewmark, and the attribute that each key of the file holds.

    The class is imported only when a file needs it, so that a linear model loads without scikit-learn or numba.
    """

    path: str
    keys: dict[str, str]


_ESTIMATOR = {"classes": "classes_", "n_features": "n_features_in_"}
_LINEAR = {"classes": "classes_", "weights": "weights", "intercepts": "intercepts"}
_TREES = _ESTIMATOR | {"trees": "trees_", "smoothing": "smoothing"}
_COMBINATION = _ESTIMATOR | {
    "priors": "priors_",
    "genes": "genes_",
    "weights": "weights_",
    "mean": "mean_",
    "scale": "scale_",
}

KINDS = {
    # The model as a whole
    "signature": Kind(
        "model.signature:Signature",
        {
            "model": "model",
            "calibration": "calibration",
            "call_rules": "rules",
            "stand_ins": "stand_ins",
            "fingerprints": "fingerprints",
            "validation": "validation",
            "origin": "origin",
            "background": "background",
            "adapted_on": "adapted_on",
        },
    ),
    "panel": Kind(
        "model.panel:PanelModel",
        {
            "markers": "markers",
            "inputs": "inputs",
            "scale": "scale",
            "usual_inputs": "usual_inputs",
            "steps": "steps",
            "classifier": "classifier",
            "density": "density",
            "n_classes": "n_classes",
            "read_sketch": "read_sketch",
        },
    ),
    "background": Kind("model.explanation.background:Background", {"genes": "genes", "lows": "lows", "highs": "highs"}),
    "call-rules": Kind(
        "model.calls:CallRules",
        {
            "classes": "classes",
            "families": "families",
            "min_confidence": "min_confidence",
            "min_marker_share": "min_marker_share",
            "min_profile_share": "min_profile_share",
            "min_markers_read": "min_markers_read",
            "operating_point": "operating_point",
        },
    ),
    "operating-point": Kind(
        "model.operating_point:OperatingPoint",
        {"positive": "positive", "specificity": "specificity", "threshold": "threshold"},
    ),
    "calibration": Kind(
        "model.calibration:Calibration",
        {
            "method": "method",
            "floor": "floor",
            "weights": "weights",
            "bias": "bias",
            "limits": "limits",
            "possible_from": "threshold",
        },
    ),
    "density": Kind(
        "model.density:PanelDensity",
        {
            "centre": "centre",
            "spread": "spread",
            "means": "means",
            "correlation": "correlation",
            "draws": "n_draws",
            "covariates": "covariates",
        },
    ),
    "training-scale": Kind(
        "model.scale:TrainingScale",
        {
            "name": "name",
            "means": "means",
            "sds": "sds",
            "form": "form",
            "may_be_flat": "may_be_flat",
            "sketch": "sketch",
        },
    ),
    "profile-sketch": Kind(
        "model.checks.sketch:ProfileSketch",
        {
            "features": "features",
            "centres": "centres",
            "spreads": "spreads",
            "class_levels": "class_levels",
            "margins": "margins",
            "axes": "axes",
            "class_patterns": "class_patterns",
            "pattern_radius": "pattern_radius",
            "weak_pattern": "weak_pattern",
            "weak_correlation": "weak_correlation",
            "chance_limit": "chance_limit",
        },
    ),
    "fingerprints": Kind(
        "model.fingerprints:Fingerprints",
        {"features": "features", "comparisons": "comparisons", "bits": "bits", "ids": "ids"},
    ),
    "known-ids": Kind(
        "model.known_ids:KnownIds", {"salt": "salt", "digests": "digests", "modulus": "modulus", "group": "group"}
    ),
    # Raw methylation
    "origin": Kind(
        "data.origin:Origin",
        {
            "method": "method",
            "designs": "designs",
            "max_detection_p": "max_detection_p",
            "failed": "failed",
            "depth": "depth",
        },
    ),
    "array-design": Kind(
        "data.array_design:ArrayDesign",
        {
            "manifest": "source",
            "address_steps": "address_steps",
            "roles": "roles",
            "probes": "probes",
            "methylated": "methylated",
            "unmethylated": "unmethylated",
            "colours": "colours",
        },
    ),
    "read-sketch": Kind(
        "model.sequenced.sketch:ReadSketch",
        {
            "means": "means",
            "axes": "axes",
            "own_variances": "own_variances",
            "miscalled": "miscalled",
            "platform_sd": "platform_sd",
        },
    ),
    "adaptation-samples": Kind(
        "model.adaptation_samples:AdaptationSamples", {"fingerprints": "fingerprints", "values": "values"}
    ),
    # Preparation
    "rank-levels": Kind(
        "steps.frozen.transfer:RankLevels",
        {
            "columns": "columns",
            "references": "references",
            "levels": "levels",
            "fewest": "fewest",
            "platform_noise": "platform_noise",
        },
    ),
    "site-shift": Kind("steps.frozen.transfer:SiteShift", {"shifts": "shifts", "factors": "factors"}),
    "per-million": Kind("steps.frozen.transforms:PerMillion", {"columns": "columns", "total": "total"}),
    "log2": Kind("steps.frozen.transforms:Log2", {"width": "width"}),
    "fill-missing": Kind("steps.frozen.transforms:FillMissing", {"values": "values"}),
    "fill-undetected": Kind("steps.frozen.transforms:FillUndetected", {"values": "values"}),
    "comparisons": Kind("steps.frozen.transforms:Comparisons", {"pairs": "pairs"}),
    "relative-to-reference": Kind(
        "steps.frozen.reference:RelativeToReference",
        {"columns": "columns", "references": "references", "levels": "levels", "are_logs": "are_logs"},
    ),
    "with-covariates": Kind(
        "steps.frozen.covariates:WithCovariates", {"covariates": "covariates", "width": "width", "outputs": "outputs"}
    ),
    "covariate": Kind(
        "steps.frozen.covariates:Covariate",
        {"column": "column", "levels": "levels", "is_logged": "is_logged", "low": "low", "high": "high"},
    ),
    "narrowed": Kind(
        "steps.frozen.transforms:Narrowed", {"step": "step", "width": "width", "inputs": "inputs", "outputs": "outputs"}
    ),
    # Predictors
    "linear": Kind("steps.frozen.predictors:LinearPredictor", _LINEAR),
    "blend": Kind(
        "steps.frozen.predictors:BlendPredictor",
        _LINEAR
        | {
            "centre": "centre",
            "whitening": "whitening",
            "means": "means",
            "precisions": "precisions",
            "axes": "axes",
            "log_determinants": "log_determinants",
            "degrees_of_freedom": "degrees_of_freedom",
        },
    ),
    # The published studies' predictors
    "forest": Kind("steps.trees.forest:ForestClassifier", _TREES),
    "tree": Kind("steps.trees.tree:TreeClassifier", _TREES),
    "svm": Kind(
        "steps.classifiers.svm:LinearSVMClassifier",
        _ESTIMATOR | {"coef": "coef_", "intercept": "intercept_", "sharpness": "sharpness"},
    ),
    "ripper": Kind(
        "steps.classifiers.ripper:RipperClassifier",
        _ESTIMATOR
        | {
            "counts": "counts_",
            "codes": "codes_",
            "starts": "starts_",
            "features": "features_",
            "above": "above_",
            "thresholds": "thresholds_",
        },
    ),
    "shrunken-centroids": Kind(
        "steps.filters.centroids:ShrunkenCentroids",
        _ESTIMATOR | {"overall": "overall_", "scale": "scale_", "offsets": "offsets_", "priors": "priors_"},
    ),
    "pair-vote": Kind("steps.pairs.ktsp:PairVote", _ESTIMATOR | {"weights": "weights_", "pairs": "pairs_"}),
    "rglm-bags": Kind("steps.pairs.rglm:RGLMBags", _ESTIMATOR | {"coefficients": "coefficients_"}),
    "rglm-votes": Kind("steps.pairs.rglm:RGLMVotes", _ESTIMATOR | {"coefficients": "coefficients_"}),
    "combination": Kind("steps.wrappers.combination:CombinationModels", _COMBINATION),
    "combination-knn": Kind(
        "steps.wrappers.knn:NeighbourModels", _COMBINATION | {"samples": "samples_", "targets": "targets_"}
    ),
    "combination-fnn": Kind("steps.wrappers.fnn:FuzzyNetworks", _COMBINATION),
    "combination-bfcs": Kind("steps.wrappers.bfcs:BoostedModels", _COMBINATION),
    "elm": Kind(
        "steps.classifiers.elm:ELMClassifier",
        _ESTIMATOR
        | {
            "weights": "weights_",
            "biases": "biases_",
            "coef": "coef_",
            "intercept": "intercept_",
            "sharpness": "sharpness",
        },
    ),
    "random-subspace": Kind(
        "steps.classifiers.subspace:RandomSubspaceClassifier",
        _ESTIMATOR | {"member": "member", "members": "members_", "weights": "weights_", "sharpness": "sharpness"},
    ),
}
_NAME_OF_PATH = {f"fewmark.{kind.path}": name for name, kind in KINDS.items()}


def to_record(part: Any) -> Record:
    """Return a part of a model as the file holds it. Raises CannotSaveError if the file cannot hold it."""
    name = _NAME_OF_PATH.get(f"{type(part).__module__}:{type(part).__name__}")
    if name is None:
        return _registered_step(part)
    fields = {key: getattr(part, attribute) for key, attribute in KINDS[name].keys.items()}
    return Record(name, map_objects(fields, to_record))


def _registered_step(step: Any) -> Record:
    """A step within a user's step is kept whole too, since the user's code may read any of its attributes."""
    name = step_name(step)
    if name is None or not hasattr(step, "to_arrays"):
        raise CannotSaveError(f"{type(step).__name__} cannot be saved")
    params = {key: value for key, value in step.get_params(deep=False).items() if key != "n_jobs"}
    fields = {"name": name, "params": params, "state": step.to_arrays()}
    return Record(REGISTERED_STEP, map_objects(fields, _registered_step))


def from_record(record: Record) -> Any:
    """Return the part of a model that a record stands for. Only classes named here or registered are built."""
    fields = map_objects(record.fields, from_record)
    if record.kind == REGISTERED_STEP:
        return step_class(fields["name"]).from_arrays(fields["params"], fields["state"])
    kind = KINDS[record.kind]
    if fields.keys() != kind.keys.keys():
        raise ValueError(f"its {record.kind} lacks or should not have {sorted(fields.keys() ^ kind.keys.keys())}")
    module, class_name = kind.path.split(":")
    part_type: Any = getattr(import_module(f"fewmark.{module}"), class_name)
    attributes = {attribute: fields[key] for key, attribute in kind.keys.items()}
    if is_dataclass(part_type):
        return part_type(**attributes)  # type: ignore[operator]
    estimator = part_type.from_arrays({}, attributes)
    vars(estimator).update(attributes)  # the saved constants, which `from_arrays` leaves out
    return estimator
