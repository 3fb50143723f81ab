"""The options of `read_cohort` that `predict`, `validate` and `adapt` pass on to it."""

from collections.abc import Mapping
from typing import Any

_DEFAULTS = {
    "features": None,
    "annotation": None,
    "manifest": None,
    "samples_in_rows": None,
    "id_column": None,
    "keep_control_probes": False,
    "keep_sex_probes": False,
    "max_detection_p": None,
    "quantity": None,
    "layer": None,
    "feature_column": None,
    "keep_labels": None,
    "cache": True,
    "memory": None,
}


def reading_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Pick out of a call's `arguments` the reading options that were set.

    Those at their defaults are left out, so that advice which repeats the call shows only what the user typed.
    """
    return {name: arguments[name] for name, default in _DEFAULTS.items() if arguments[name] is not default}
