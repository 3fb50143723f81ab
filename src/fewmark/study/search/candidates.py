"""A recipe's rankers × classifiers, sized for one cohort."""

from collections.abc import Sequence
from dataclasses import dataclass

from fewmark.arrays import Indices
from fewmark.errors import FewmarkError
from fewmark.recipes.recipe import NamedStep, Recipe
from fewmark.recipes.size_rule import Choice
from fewmark.runtime.keys import content_key
from fewmark.steps.base import StagedClassifier
from fewmark.study.design.splits import Bench


@dataclass(frozen=True, eq=False)
class Arm:
    """One ranker with one classifier. With a size from `grid` it is a candidate."""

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
        return content_key([entry.key for entry in steps], self.recipe.sizes.model_dump(), self.recipe.published_folds)

    @property
    def choice(self) -> Choice:
        return self.recipe.sizes.choose


def arms_of(recipes: Sequence[Recipe], bench: Bench) -> list[Arm]:
    arms = []
    for recipe in recipes:
        smallest, largest = recipe.sizes.bounded(bench.cohort.shape[1], bench.n_classes)
        if len(bench.required):
            _check_required(recipe, len(bench.required), largest)
        grid = recipe.sizes.grid(max(smallest, len(bench.required)), largest)
        prefix = f"{recipe.name}-" if len(recipes) > 1 else ""
        for ranker in recipe.rankers:
            if getattr(ranker.step, "n_features_to_select", None) == "auto":
                ranker = ranker.with_settings(n_features_to_select=largest)
            arms += [
                Arm(f"{prefix}{ranker.name}-{entry.name}", recipe, ranker, entry, grid) for entry in recipe.classifiers
            ]
    if len({arm.name for arm in arms}) < len(arms):
        raise FewmarkError("Two of the recipes have the same name. Give each once, in files with different names.")
    return arms


def _check_required(recipe: Recipe, count: int, largest: int) -> None:
    if count > largest:
        raise FewmarkError(
            f"--include names {count} markers, but the panel may hold only {largest}. Raise --max-panel-size."
        )
    selects_itself = any(isinstance(entry.step, StagedClassifier) for entry in recipe.classifiers)
    if selects_itself or any(entry.step.uses_order_only for entry in recipe.prepare):
        raise FewmarkError(
            f"--include cannot be used with the recipe '{recipe.name}', whose classifier chooses its own features. "
            "Use the default recipe, or restrict the features with --features."
        )
