"""Any recipe, made to learn within studies."""

from dataclasses import replace

from fewmark.recipes.recipe import NamedStep, Recipe
from fewmark.steps.transfer.ranks import ReferenceRanks
from fewmark.steps.transfer.studies import WithinStudies


def within_studies(recipe: Recipe, column: str | None) -> Recipe:
    """Add the step `within-studies` to a recipe.

    Parameters
    ----------
    recipe : Recipe
        The recipe. The step goes after those that change the scale, such as `log`.
    column : str or None
        The sample sheet's column of studies. Without one, the recipe is returned as it is.

    Returns
    -------
    Recipe
    """
    steps = [entry.step for entry in recipe.prepare]
    if column is None or any(isinstance(step, WithinStudies) for step in steps):
        return recipe
    scaling = [place for place, step in enumerate(steps) if step.keeps_order or isinstance(step, ReferenceRanks)]
    place = max(scaling, default=-1) + 1
    added = NamedStep.of("within-studies", WithinStudies(column))
    return replace(recipe, prepare=(*recipe.prepare[:place], added, *recipe.prepare[place:]))
