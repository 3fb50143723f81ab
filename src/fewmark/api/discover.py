"""The main job."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewmark.api.out_folder import check_out
from fewmark.api.plan import make_plan
from fewmark.api.results import Results
from fewmark.api.run import run
from fewmark.errors import FewmarkError
from fewmark.recipes.recipe import Recipe


def discover(
    matrix: Any,
    samples: Any = None,
    label: str | None = None,
    out: str | Path | None = None,
    *,
    recipe: str | Path | Recipe = "default",
    **options: Any,
) -> Results:
    """Find a small panel that tells the classes apart, and score the whole procedure on held-out samples.

    Parameters
    ----------
    matrix : a file, several files of one cohort, a data frame or a `Cohort`.
    samples, label : the sample sheet (a file or data frame), and its column that holds the classes. With an
        array or data frame of samples in rows, `discover(X, y)` takes a vector of labels instead.
    out : a new or empty folder for the report, tables and models. With it, a stopped run resumes.
    recipe : a built-in recipe's name, a TOML file or a `Recipe`.
    options : those of `fewmark discover --help`, with underscores (`panel_size=10`, `group="patient"`,
        `where={"site": "A"}`, `jobs=4`). `scheduler` may also be a Dask client, and `progress=True` shows bars.
    """
    if isinstance(recipe, list | tuple):
        raise FewmarkError("discover takes one recipe. To try several, use compare.")
    return _study("discover", matrix, samples, label, out, [recipe], options)


def compare(
    matrix: Any,
    samples: Any = None,
    label: str | None = None,
    out: str | Path | None = None,
    *,
    recipe: str | Path | Recipe | Sequence[str | Path | Recipe],
    **options: Any,
) -> Results:
    """Several recipes, or one recipe's rankers × classifiers, on the same folds. Arguments are `discover`'s.

    The table `comparison` has each method's score and its paired difference from the highest. The headline
    score and the model are those of picking the best method inside the folds.
    """
    recipes = [Recipe.load(one) for one in ([recipe] if isinstance(recipe, str | Path | Recipe) else recipe)]
    if sum(len(one.rankers) * len(one.classifiers) for one in recipes) < 2:
        raise FewmarkError(
            "There is nothing to compare. Give --recipe twice, or one with several rankers or classifiers."
        )
    return _study("compare", matrix, samples, label, out, recipes, options)


def _study(
    kind: str,
    matrix: Any,
    samples: Any,
    label: str | None,
    out: str | Path | None,
    recipes: list[Any],
    options: dict[str, Any],
) -> Results:
    check_out(out)
    scheduler, progress = options.pop("scheduler", None), options.pop("progress", False)
    plan = make_plan(kind, matrix, samples, label, recipes, options)
    return run(plan.carry_out, plan.identity, out, jobs=options.get("jobs"), scheduler=scheduler, progress=progress)
