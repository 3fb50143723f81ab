"""Find the few markers that tell tumour subtypes apart, and measure honestly how well they do.

For research, not for diagnosis. Names load on first use, which keeps the command line quick to start.
`__init__.pyi` lists them for type checkers.
"""

from importlib import import_module
from typing import Any

from fewmark.errors import FewmarkError
from fewmark.steps.registry import BUILT_IN, register
from fewmark.version import __version__

_PATHS = [
    "api.adapt:adapt",
    "api.discover:compare",
    "api.convert:convert",
    "api.demo:demo",
    "api.discover:discover",
    "api.enrich:enrich",
    "api.export:export",
    "api.inspect:inspect",
    "api.panel_classifier:PanelClassifier",
    "api.predict:load",
    "api.predict:predict",
    "api.prioritize:prioritize",
    "api.redraw:redraw",
    "api.simulate:simulate",
    "api.validate:validate",
    "data.cohort:Cohort",
    "data.io.read_cohort:read_cohort",
    "data.view:FeatureInfo",
    "data.view:View",
    "api.results:Results",
    "steps.classifier:Classifier",
    "steps.base:Selector",
    "steps.base:Transform",
    "recipes.recipe:Recipe",
    "model.signature:Signature",
    *(f"steps.{path}" for path in BUILT_IN.values()),
]
_MODULES = {name: module for module, name in (path.split(":") for path in _PATHS)}
__all__ = ["FewmarkError", "__version__", "register"]
__all__ += list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fewmark' has no attribute '{name}'")
    return getattr(import_module(f"fewmark.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
