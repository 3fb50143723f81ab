"""The built-in steps by role, for `fewmark recipes`."""

from inspect import getdoc

from fewmark.steps.base import Sampler, Selector, Transform
from fewmark.steps.classifier import Classifier
from fewmark.steps.explain.base import Explainer
from fewmark.steps.registry import BUILT_IN, step_class

_ROLES = {
    Selector: "Selectors: under `prepare` they filter, under `rankers` they rank",
    Transform: "Transforms, under `prepare`",
    Sampler: "Samplers, under `prepare`",
    Classifier: "Under `classifiers`",
    Explainer: "Under `explain`",
}


def steps_by_role() -> dict[str, dict[str, str]]:
    """Each step's name and the first line of its description."""
    roles: dict[str, dict[str, str]] = {title: {} for title in _ROLES.values()}
    for name in BUILT_IN:
        step = step_class(name)
        title = next(title for role, title in _ROLES.items() if issubclass(step, role))
        roles[title][name] = (getdoc(step) or "").partition("\n")[0]
    return roles
