"""Recipes: four lists of unfitted steps, from a TOML file or from Python."""

import re
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from pickle import PicklingError
from typing import Any, Literal, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sklearn.base import clone, is_classifier

from fewmark.errors import FewmarkError, suggest
from fewmark.recipes.files import recipe_path
from fewmark.recipes.size_rule import SizeRule
from fewmark.runtime.keys import content_key, derived_seed
from fewmark.steps.base import Selector, Step, Transform, declared_columns
from fewmark.steps.classifier import Classifier
from fewmark.steps.explain.base import Explainer
from fewmark.steps.registry import BUILT_IN, step_class, step_name
from fewmark.steps.third_party import ForeignSelector


@dataclass(frozen=True)
class NamedStep:
    """An unfitted step. Its name is shown in results and is part of its seed; `key` covers its settings."""

    name: str
    step: Any
    key: str

    @classmethod
    def of(cls, name: str, step: Any) -> Self:
        try:
            return cls(name, step, content_key(name, _description(step)))
        except (PicklingError, TypeError, AttributeError):  # settings that cannot be hashed share no work
            return cls(name, step, uuid4().hex)

    def with_settings(self, **settings: Any) -> Self:
        return self.of(self.name, clone(self.step).set_params(**settings))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name another library's step when it refuses a training set."""
        try:
            yield
        except ValueError as error:
            if isinstance(self.step, Step) and not isinstance(self.step, ForeignSelector):
                raise
            advice = "Folds hold fewer samples than the cohort: change its settings, or try --min-class-size."
            raise FewmarkError(f"The step '{self.name}' failed on a training set ({error}). {advice}") from error

    def fresh(self, seed: int, n_jobs: int) -> Any:
        """A copy to fit. Seeds that the recipe left open come from `seed` and the name."""
        step, settings = clone(self.step), {}
        for parameter, value in step.get_params().items():
            if parameter.rpartition("__")[2] == "random_state" and value is None:
                settings[parameter] = derived_seed(seed, self.name)
            elif parameter == "n_jobs" and isinstance(step, Step):
                settings[parameter] = n_jobs
        return step.set_params(**settings)


def _description(value: Any) -> Any:
    """What decides a step's result: its settings and, unless it is one of ours, the source that defines it."""
    if isinstance(value, list | tuple):
        return [_description(item) for item in value]
    if isinstance(value, dict):
        return [(key, _description(item)) for key, item in value.items()]
    if hasattr(value, "__qualname__"):  # a function or a class
        if getattr(value, "__self__", None) is not None:  # a bound method's answer depends on its object
            return uuid4().hex
        if value.__module__.startswith("fewmark."):
            return value.__qualname__
        source = Path(getattr(sys.modules.get(value.__module__), "__file__", None) or "")
        is_findable = source.is_file() and "<" not in value.__qualname__
        return value.__qualname__, source.read_bytes() if is_findable else uuid4().hex
    if not hasattr(value, "get_params"):
        return value
    settings = {name: item for name, item in value.get_params(deep=False).items() if name != "n_jobs"}
    return _description(type(value)), _description(settings)


class _RecipeFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    description: str = ""
    citation: str = ""
    prepare: list[Any] = []
    rankers: list[Any] = Field(min_length=1)
    classifiers: list[Any] = Field(min_length=1)
    explain: list[Any] = []
    sizes: SizeRule = SizeRule()
    published_folds: int | Literal["leave-one-out"] = Field(10, union_mode="left_to_right")
    published_test: float | None = Field(None, gt=0, lt=1)
    random_draws: int = Field(0, ge=0, le=100_000)


@dataclass(frozen=True)
class Recipe:
    """What a study tries. Make one with `Recipe.load` or `Recipe.of`.

    Parameters
    ----------
    name, description, citation : str
        How results name it.
    prepare : tuple of NamedStep
        Transforms and filters, fitted in turn on each training set.
    samplers : tuple of NamedStep
        Steps that add or remove training rows, after the cut to a panel.
    rankers, classifiers : tuple of NamedStep
        Each ranker is tried with each classifier.
    explain : tuple of NamedStep
        Steps that describe the final model.
    sizes : SizeRule
        Which panel sizes are tried, and how one is chosen.
    published_folds : int or "leave-one-out"
        The folds of the paper's own protocol.
    published_test : float or None
        The share of samples that the paper held out, if it scored one random split.
    random_draws : int
        How many draws of features are scored for a method whose ranker is `random`.

    Examples
    --------
    >>> import fewmark
    >>> recipe = fewmark.Recipe.of("mine", rankers=["welch"], classifiers=["logistic"], sizes={"max": 10})
    >>> recipe.listing()["rankers"]
    ['welch: WelchFilter()']
    """

    name: str
    description: str
    citation: str
    prepare: tuple[NamedStep, ...]
    samplers: tuple[NamedStep, ...]
    rankers: tuple[NamedStep, ...]
    classifiers: tuple[NamedStep, ...]
    explain: tuple[NamedStep, ...]
    sizes: SizeRule
    published_folds: int | str
    published_test: float | None = None
    random_draws: int = 0

    @classmethod
    def load(cls, source: "str | Path | Recipe") -> "Recipe":
        """Read a recipe.

        Parameters
        ----------
        source : str, Path or Recipe
            A built-in recipe's name, or a TOML file.

        Returns
        -------
        Recipe
        """
        if isinstance(source, Recipe):
            return source
        path = recipe_path(source)
        try:
            return cls.of(path.stem, **tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except (FewmarkError, tomllib.TOMLDecodeError, UnicodeDecodeError, TypeError) as error:
            raise FewmarkError(f"{source}: {error} `fewmark recipes default` prints an example.") from error

    @classmethod
    def of(cls, name: str = "custom", /, **contents: Any) -> "Recipe":
        """Make a recipe in Python.

        Parameters
        ----------
        name : str
            How results name it.
        **contents
            The keys of a recipe file: `rankers` and `classifiers`, and optionally `prepare`, `explain`, `sizes`,
            `description`, `citation`, `published_folds`, `published_test` and `random_draws`. A step is a name, a
            dict of `step` and its settings, an estimator, or a (name, estimator) pair.

        Returns
        -------
        Recipe
        """
        try:
            file = _RecipeFile(**contents)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"][:2]))
            raise FewmarkError(f"The recipe's '{where}' is wrong: {problem['msg']}.") from error
        prepare = _steps(file.prepare, "prepare")
        samplers = tuple(entry for entry in prepare if hasattr(entry.step, "fit_resample"))
        return cls(
            _safe_name(name),
            file.description,
            file.citation,
            _with_imputer([_as_selector(entry, Transform) for entry in prepare if entry not in samplers]),
            samplers,
            tuple(_as_selector(entry, Selector) for entry in _steps(file.rankers, "rankers")),
            _steps(file.classifiers, "classifiers"),
            _steps(file.explain, "explain"),
            file.sizes,
            file.published_folds,
            file.published_test,
            file.random_draws,
        )

    @property
    def sheet_columns(self) -> list[str]:
        """The columns of the sample sheet that its steps read."""
        entries = (*self.prepare, *self.rankers, *self.classifiers)
        return list(dict.fromkeys(name for entry in entries for name in declared_columns(entry.step)))

    def listing(self) -> dict[str, list[str]]:
        """Each list's steps, with the settings that differ from the defaults."""
        lists = {role: getattr(self, role) for role in ("prepare", "samplers", "rankers", "classifiers", "explain")}
        return {role: [f"{entry.name}: {entry.step!r}" for entry in entries] for role, entries in lists.items()}

    def with_sizes(self, panel_size: int | None, max_panel_size: int | None) -> "Recipe":
        """Fix or cap the panel's size.

        Parameters
        ----------
        panel_size : int or None
            Use exactly this many markers.
        max_panel_size : int or None
            Use at most this many markers.

        Returns
        -------
        Recipe
            A copy with that size rule.
        """
        largest = panel_size or max_panel_size
        if largest is None:
            return self
        largest = int(largest)
        smallest = self.sizes.min if self.sizes.min != "all" else 1
        changes = {"min": min(smallest, largest), "max": largest, "fixed": panel_size is not None}
        return replace(self, sizes=self.sizes.model_copy(update=changes))


def _safe_name(name: str) -> str:
    """Names become parts of file names."""
    return re.sub(r"[^\w.+-]+", "-", name).strip(".-")[:60] or "unnamed"


_FITS_ROLE = {
    "prepare": lambda step: not isinstance(step, Classifier | Explainer),
    "rankers": lambda step: (
        isinstance(step, Selector) or not isinstance(step, Step) or hasattr(type(step), "feature_importances_")
    ),
    "classifiers": is_classifier,
    "explain": lambda step: isinstance(step, Explainer),
}


def _steps(entries: Sequence[Any], role: str) -> tuple[NamedStep, ...]:
    steps = tuple(_step(entry) for entry in entries)
    names = [entry.name for entry in steps]
    for entry in steps:
        if not _FITS_ROLE[role](entry.step):
            raise FewmarkError(f"The step '{entry.name}' cannot stand under '{role}'. `fewmark recipes` lists roles.")
        if role != "prepare" and names.count(entry.name) > 1:
            raise FewmarkError(f"Two {role} are called '{entry.name}'. Give each its own `name`.")
    return steps


def _step(entry: Any) -> NamedStep:
    if isinstance(entry, str | dict):
        settings = {"step": entry} if isinstance(entry, str) else dict(entry)
        kind = settings.pop("step", None)
        if not isinstance(kind, str):
            raise FewmarkError(f'{entry} names no step. Write it like {{ step = "forest", n_estimators = 500 }}.')
        name, step = settings.pop("name", kind.rpartition(".")[2]), _build(kind, settings)
    else:
        name, step = entry if isinstance(entry, tuple) else (step_name(entry) or type(entry).__name__, entry)
    if isinstance(step, type) or not hasattr(step, "get_params"):
        raise FewmarkError(f"{entry!r} is not a step: give a step's name or a scikit-learn estimator.")
    if isinstance(step, Step):
        step.check_settings()
    return NamedStep.of(_safe_name(str(name)), step)


def _build(kind: str, settings: dict[str, Any]) -> Any:
    """A step by its registered name, or another library's estimator by its import path."""
    module, _, class_name = kind.rpartition(".")
    try:
        step_type = getattr(import_module(module), class_name) if module else step_class(kind.lower().strip())
    except (ImportError, AttributeError) as error:
        raise FewmarkError(f"The step '{kind}' cannot be imported ({error}). Install its package.") from error
    if not (isinstance(step_type, type) and hasattr(step_type, "get_params")):
        raise FewmarkError(f"'{kind}' is not a scikit-learn estimator.")
    try:
        return step_type(**settings)
    except TypeError as error:
        known = step_type().get_params() if kind in BUILT_IN else {}
        wrong = next((name for name in settings if name not in known), None)
        cause = f"has no setting '{wrong}'. {suggest(wrong, known)}" if known and wrong else f"is wrong: {error}."
        raise FewmarkError(f"The step '{kind}' {cause}") from error


def _as_selector(entry: NamedStep, role: type) -> NamedStep:
    if isinstance(entry.step, role):
        return entry
    if hasattr(entry.step, "transform") and not any(hasattr(entry.step, name) for name in ("get_support", "predict")):
        raise FewmarkError(f"'{entry.name}' neither selects nor ranks. To change values, subclass fewmark.Transform.")
    return NamedStep.of(entry.name, ForeignSelector(entry.step))


def _with_imputer(chain: list[NamedStep]) -> tuple[NamedStep, ...]:
    """The chain, with mean imputation before the first step that needs it if the recipe has none by then."""
    for position, entry in enumerate([*chain, None]):
        if entry and entry.step.fills_missing:
            break
        if not (entry and entry.step.accepts_missing):
            return (*chain[:position], _step("impute-mean"), *chain[position:])
    return tuple(chain)
