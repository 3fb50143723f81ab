"""From each older model format to the next.

A migration works on records alone, and writes out every constant that its format took for granted. It must not
use the code's present defaults, which may change.
"""

from collections.abc import Callable

import numpy as np

from fewmark.runtime.archive import Record

_CONSTANTS_OF_FORMAT_1: dict[str, dict[str, float]] = {
    "blend": {"degrees_of_freedom": 10},
    "forest": {"smoothing": 0.0},
    "tree": {"smoothing": 1.0},
    "svm": {"sharpness": 2.0},
    "elm": {"sharpness": 2.0},
    "random-subspace": {"sharpness": 2.0},
}
_CLASSIFIERS_OF_FORMAT_1 = {
    *_CONSTANTS_OF_FORMAT_1,
    *("logistic", "ripper", "shrunken-centroids", "pair-vote", "rglm-bags"),
    *("combination", "combination-knn", "combination-fnn", "combination-bfcs"),
}
#: Fitted attributes that format 1 held, and that no prediction reads.
_UNUSED = {"feature_importances", "n_iter", "times_selected", "threshold", "thinning", "feature_names_in"}


def _from_format_1(signature: Record) -> Record:
    """Format 1 held each class's own fields, and each step's fitted attributes."""
    old = signature.fields
    call_rules = {
        "classes": old["classes"],
        "families": old["families"],
        "min_confidence": old["min_confidence"],
        "min_marker_share": 0.5,
        "min_profile_share": 0.8,
        "min_markers_read": 20,
        "operating_point": None,
    }
    new = {
        "model": _panel(old["model"]),
        "calibration": Record("calibration", old["calibration"].fields | {"possible_from": None}),
        "call_rules": Record("call-rules", call_rules),
        "stand_ins": old["stand_ins"],
        "fingerprints": old["fingerprints"] and Record("fingerprints", old["fingerprints"].fields | {"ids": None}),
        "validation": old["validation"],
        "adapted_on": None,
        "background": None,
        "origin": Record("origin", {"method": "", "designs": [], "max_detection_p": None, "failed": {}, "depth": None}),
    }
    return Record("signature", new)


def _panel(panel: Record) -> Record:
    old = panel.fields
    changed = {
        "scale": old["scale"] and _training_scale(old["scale"]),
        "steps": [_transform(step) for step in old["steps"]],
        "classifier": old["classifier"] and _predictor(old["classifier"]),
        "density": old["density"] and Record("density", old["density"].fields | {"draws": 16, "covariates": []}),
        "read_sketch": _read_sketch(old),
    }
    return Record("panel", old | changed)


def _read_sketch(panel: dict) -> Record | None:
    """Where the classifier took beta values as they are, its density says the same as a sketch for reads."""
    scale = panel["scale"] and panel["scale"].fields
    if not scale or scale["name"] != "beta" or panel["steps"] or set(scale["quantiles"]) <= {0, 1}:
        return None
    density = panel["density"].fields
    spread, n_leading = density["spread"], len(density["correlation"])
    variances, directions = np.linalg.eigh(density["correlation"])
    axes, own = np.zeros((n_leading, len(spread))), np.ones(len(spread))
    axes[:, :n_leading], own[:n_leading] = (directions * np.sqrt(variances - variances[0])).T, variances[0]
    means = density["centre"] + spread * density["means"]
    fields = {"means": means, "axes": axes * spread, "own_variances": own * spread**2}
    return Record("read-sketch", fields | {"miscalled": 0.02, "platform_sd": 0.05})


def _training_scale(scale: Record) -> Record:
    """Format 1 held no sketch of the profile, so its models check a sample by its markers alone."""
    kept = {key: scale.fields[key] for key in ("name", "means", "sds")}
    return Record("training-scale", kept | {"form": None, "may_be_flat": False, "sketch": None})


def _state(step: Record) -> dict:
    """A step's fitted attributes, without their closing underscore."""
    return {name.removesuffix("_"): value for name, value in step.fields["state"].items()}


def _transform(step: Record) -> Record:
    state = _state(step)
    match step.fields["name"]:
        case "library-size":
            return Record("per-million", {"columns": state["columns"], "total": 1e6})
        case "log":
            return Record("log2", {"width": state["n_features_in"]})
        case "pairs":
            return Record("comparisons", {"pairs": state["pairs"]})
        case "narrowed":
            width = _state(state["step"])["n_features_in"]
            return Record("narrowed", {key: state[key] for key in ("step", "inputs", "outputs")} | {"width": width})
    return step  # a user's own


def _predictor(step: Record) -> Record:
    name = step.fields["name"]
    if name not in _CLASSIFIERS_OF_FORMAT_1:
        return step  # a user's own
    fields = {key: value for key, value in _state(step).items() if key not in _UNUSED}
    n_features = fields.pop("n_features_in")
    if name in ("logistic", "blend"):
        fields["weights"], fields["intercepts"] = fields.pop("coef"), fields.pop("intercept")
    else:
        fields["n_features"] = n_features
    if name == "random-subspace":
        fields["member"] = step.fields["params"]["member"]
    return Record("linear" if name == "logistic" else name, fields | _CONSTANTS_OF_FORMAT_1.get(name, {}))


#: By the format that each one starts from.
MIGRATIONS: dict[int, Callable[[Record], Record]] = {1: _from_format_1}
