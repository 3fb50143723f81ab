"""The steps that --reference and --covariates put into any recipe."""

from collections.abc import Sequence
from dataclasses import replace

from fewmark.errors import FewmarkError
from fewmark.recipes.recipe import NamedStep, Recipe
from fewmark.steps.base import Selector
from fewmark.steps.classifier import StagedClassifier
from fewmark.steps.prepare.covariates import AddCovariates
from fewmark.steps.prepare.normalise import LibrarySize
from fewmark.steps.prepare.reference import ReferenceMarkers
from fewmark.steps.prepare.undetected import UndetectedFiller


def with_reference(recipe: Recipe, markers: str | Sequence[str] | None) -> Recipe:
    """Normalise by reference markers, in place of a library size.

    Parameters
    ----------
    recipe : Recipe
        Any recipe that works on values rather than on their order.
    markers : "auto", sequence of str or None
        The reference markers. With None the recipe stays as it is.

    Returns
    -------
    Recipe
    """
    if markers is None:
        return recipe
    if any(entry.step.uses_order_only for entry in recipe.prepare):
        raise FewmarkError(
            f"The recipe '{recipe.name}' uses only the order of a sample's values, which no normalisation changes. "
            "Leave out --reference."
        )
    others = [entry for entry in recipe.prepare if not isinstance(entry.step, LibrarySize | ReferenceMarkers)]
    # Gaps are judged on the values as they came, so that step stays first.
    place = int(bool(others) and isinstance(others[0].step, UndetectedFiller))
    others.insert(place, NamedStep.of("reference", ReferenceMarkers(markers)))
    return replace(recipe, prepare=tuple(others))


def with_covariates(recipe: Recipe, columns: Sequence[str]) -> Recipe:
    """Add columns of the sheet, after the last step that changes values and before the filters that follow it.

    Parameters
    ----------
    recipe : Recipe
        Any recipe whose classifiers take the features that they are given.
    columns : sequence of str
        The columns' names. With none the recipe stays as it is.

    Returns
    -------
    Recipe
    """
    if not columns:
        return recipe
    if any(isinstance(entry.step, StagedClassifier) for entry in recipe.classifiers):
        raise FewmarkError(
            f"--covariates cannot be used with the recipe '{recipe.name}', whose classifier chooses its own features. "
            "Use the default recipe."
        )
    steps = list(without_covariates(recipe).prepare)
    place = max((at + 1 for at, entry in enumerate(steps) if not isinstance(entry.step, Selector)), default=0)
    steps.insert(place, NamedStep.of("add-covariates", AddCovariates(list(columns))))
    return replace(recipe, prepare=tuple(steps))


def without_covariates(recipe: Recipe) -> Recipe:
    """Undo `with_covariates`.

    Parameters
    ----------
    recipe : Recipe
        Any recipe.

    Returns
    -------
    Recipe
    """
    kept = tuple(entry for entry in recipe.prepare if not isinstance(entry.step, AddCovariates))
    return replace(recipe, prepare=kept)
