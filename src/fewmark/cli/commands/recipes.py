"""fewmark recipes"""

import tomllib
from typing import Annotated

from typer import Argument

from fewmark.cli.console import say


def recipes(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="A recipe to print, or a step to describe.")] = None,
) -> None:
    """List the recipes and steps, or print a recipe to copy and change."""
    from fewmark.recipes.files import built_in_recipes, recipe_path
    from fewmark.steps.registry import BUILT_IN

    if name is None:
        say("Recipes", "bold")
        for recipe, path in built_in_recipes().items():
            say(f"  {recipe:<20}{tomllib.loads(path.read_text(encoding='utf-8'))['description']}")
        _list_steps()
    elif name in BUILT_IN:
        _describe_step(name)
    else:
        print(recipe_path(name).read_text(encoding="utf-8"), end="")


def _list_steps() -> None:
    from fewmark.steps.catalogue import steps_by_role

    for role, steps in steps_by_role().items():
        say(f"\n{role}", "bold")
        for step, summary in steps.items():
            say(f"  {step:<20}{summary}")
    say("\n`fewmark recipes NAME` prints a recipe, or a step's method and settings.")


def _describe_step(name: str) -> None:
    from inspect import getdoc

    from fewmark.steps.registry import step_class

    step = step_class(name)
    settings = ", ".join(f"{key}={value!r}" for key, value in step().get_params().items())
    say(f"{step.__name__}({settings})\n", "bold")
    say(getdoc(step) or "")
