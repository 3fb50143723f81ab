"""A recipe's rankers × classifiers, sized for one cohort."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Indices
from fewmark.errors import FewmarkError
from fewmark.recipes.recipe import NamedStep, Recipe
from fewmark.recipes.size_rule import CHOICES, Choice
from fewmark.runtime.keys import content_key
from fewmark.steps.classifier import StagedClassifier
from fewmark.steps.pairs.features import PairFeatures
from fewmark.steps.prepare.covariates import AddCovariates
from fewmark.study.design.data import StudyData


@dataclass(frozen=True, eq=False)
class Method:
    """One of a recipe's rankers with one of its classifiers, and the `grid` of panel sizes to try."""

    name: str
    recipe: Recipe
    ranker: NamedStep
    classifier: NamedStep
    grid: Indices

    @property
    def steps(self) -> tuple[NamedStep, ...]:
        return (*self.recipe.prepare, self.ranker)

    @property
    def key(self) -> str:
        steps = (*self.steps, *self.recipe.samplers, self.classifier, *self.recipe.explain)
        protocol = self.recipe.published_folds, self.recipe.published_test, self.recipe.random_draws
        return content_key([entry.key for entry in steps], self.recipe.sizes.model_dump(), protocol)

    @property
    def candidate(self) -> "Candidate":
        """The method at the size that its recipe prefers."""
        return Candidate(self, self.recipe.sizes.choose)


@dataclass(frozen=True)
class Candidate:
    """A method at its best or its compact size. Each candidate gets a score and a model file."""

    method: Method
    choice: Choice

    @property
    def name(self) -> str:
        return f"{self.method.name}-{self.choice}"


def candidates_of(methods: Sequence[Method]) -> list[Candidate]:
    return [Candidate(method, choice) for method in methods for choice in CHOICES]


def methods_of(recipes: Sequence[Recipe], data: StudyData) -> list[Method]:
    methods = []
    for recipe in recipes:
        smallest, largest = recipe.sizes.bounded(data.cohort.shape[1], data.n_classes)
        if len(data.required):
            _check_required(recipe, len(data.required), largest)
        grid = recipe.sizes.grid(max(smallest, len(data.required)), largest)
        has_covariates = any(isinstance(entry.step, AddCovariates) for entry in recipe.prepare)
        if has_covariates and smallest == 1 and not (recipe.sizes.fixed or len(data.required)):
            grid = np.r_[0, grid]  # the covariates may do best alone
        prefix = f"{recipe.name}-" if len(recipes) > 1 else ""
        for ranker in recipe.rankers:
            if getattr(ranker.step, "n_features_to_select", None) == "auto":
                ranker = ranker.with_settings(n_features_to_select=largest)
            methods += [
                Method(f"{prefix}{ranker.name}-{entry.name}", recipe, ranker, entry, grid)
                for entry in recipe.classifiers
            ]
    if len({method.name for method in methods}) < len(methods):
        raise FewmarkError("Two of the recipes have the same name. Give each once, in files with different names.")
    return methods


def _check_required(recipe: Recipe, count: int, largest: int) -> None:
    if count > largest:
        raise FewmarkError(
            f"--include names {count} markers, but the panel may hold only {largest}. Raise --max-panel-size."
        )
    selects_itself = any(isinstance(entry.step, StagedClassifier) for entry in recipe.classifiers)
    if selects_itself or any(isinstance(entry.step, PairFeatures) for entry in recipe.prepare):
        raise FewmarkError(
            f"--include cannot be used with the recipe '{recipe.name}', whose classifier chooses its own features. "
            "Use the default recipe, or restrict the features with --features."
        )
