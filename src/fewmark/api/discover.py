"""The main job."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ParamSpec

from fewmark.api.out_folder import check_out
from fewmark.api.results import Results
from fewmark.api.running.plan import make_plan
from fewmark.api.running.run import run
from fewmark.data.scales import StatedScale
from fewmark.data.storage.writer import sparing_memory
from fewmark.errors import FewmarkError
from fewmark.model.calls import MIN_CONFIDENCE
from fewmark.recipes.recipe import Recipe
from fewmark.runtime.memory import jobs_within_memory, memory_limit
from fewmark.study.design.settings import Conditions, Merges

Options = ParamSpec("Options")
RecipeSource = str | Path | Recipe
Ids = str | Path | Iterable[str] | None


def discover(
    matrix: Any,
    samples: Any = None,
    label: Any = None,
    out: str | Path | None = None,
    *,
    recipe: RecipeSource | Sequence[RecipeSource] = "default",
    panel_size: int | None = None,
    max_panel_size: int | None = None,
    include: Ids = None,
    exclude: Ids = None,
    features: Ids = None,
    min_confidence: float = MIN_CONFIDENCE,
    where: Conditions = None,
    merge: Merges = None,
    group: str | None = None,
    positive: str | None = None,
    family: str | None = None,
    min_class_size: int | None = None,
    folds: int | None = None,
    fold_column: str | None = None,
    repeats: int = 1,
    test: Conditions | float = None,
    study: str | None = None,
    batch: str | None = None,
    permutations: int = 0,
    published_protocol: bool = False,
    published_index: str | Path | Mapping[str, float] | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    covariates: str | Sequence[str] | None = None,
    reference: Ids = None,
    survival: str | Sequence[str] | None = None,
    annotation: Any = None,
    gene_column: str | None = None,
    gene_sets: Any = None,
    targets: Any = None,
    scale: StatedScale | None = None,
    id_column: str | None = None,
    samples_in_rows: bool | None = None,
    manifest: str | Path | Sequence[str | Path] | None = None,
    max_detection_p: float | None = None,
    quantity: str | None = None,
    layer: str | None = None,
    feature_column: str | None = None,
    keep_labels: str | Iterable[str] | None = None,
    keep_control_probes: bool = False,
    keep_sex_probes: bool = False,
    cache: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    memory: str | float | None = None,
    scheduler: Any = None,
    progress: bool = False,
) -> Results:
    """Find a small panel that tells the classes apart, and score the whole procedure on held-out samples.

    Parameters
    ----------
    matrix : path, list of paths, DataFrame, ndarray, AnnData or Cohort
        The values. Several files of one cohort, or a folder's, are joined.
    samples : path, list of paths or DataFrame, optional
        The sample sheet. As in scikit-learn, ``discover(X, y)`` takes a vector of labels here instead.
    label : str, optional
        The sheet's column that holds the classes.
    out : str or Path, optional
        A new or empty folder for the report, tables and models. With it, a stopped run resumes.
    recipe : str, Path or Recipe, default "default"
        A built-in recipe's name, a TOML file or a `Recipe`. Only `compare` takes several.
    panel_size : int, optional
        Use exactly this many markers. By default the size is chosen on inner folds.
    max_panel_size : int, optional
        Use at most this many markers.
    include, exclude : path or list of str, optional
        Features to force into the panel, and to keep out of it.
    features : path or list of str, optional
        Choose among these features only.
    min_confidence : float, default 0.9
        The probability that a call needs.
    where : str, list of str or mapping, optional
        Use only the samples that meet these conditions, such as ``"site=A,B"`` or ``{"site": ["A", "B"]}``.
    merge : str, list of str or dict, optional
        Classes to join, such as ``"low=I,II"`` or ``{"GIST": "GIST", "other": "*"}``, where ``*`` is all the others.
    group : str, optional
        The column in which one patient's samples share a value, or a pattern that finds the patient in a sample id,
        such as ``"(.+)_rep"``. A patient's samples stay in one fold. By default a column that plainly names patients
        is used; ``"none"`` turns that off.
    positive : str, optional
        Of two classes, the one to detect.
    family : str, optional
        The column with each class's family, which is called when its subtypes are too close.
    min_class_size : int, optional
        Drop the classes with fewer samples.
    folds : int, optional
        The number of outer folds; five by default.
    fold_column : str, optional
        The column that holds your own folds.
    repeats : int, default 1
        Repeat the cross-validation with new folds.
    test : str, list of str, mapping or float, optional
        Keep the samples that meet these conditions out of everything, and score them once. A share, such as 0.25,
        draws them at random from each class, and keeps a patient's samples together.
    study : str, optional
        The column that names each sample's study. Markers are learned within studies, and the score, the size and
        the calibration come from leaving whole studies out. New samples need no study.
    batch : str, optional
        The column to audit for confounding, also by leaving whole batches out.
    permutations : int, default 0
        Run the whole procedure again on this many shuffles of the labels.
    published_protocol : bool, default False
        Also score each method as its recipe's paper did, for contrast.
    published_index : path or mapping, optional
        The weights of a published index for two classes, by feature, to compare with on the same samples.
    specificity : float, optional
        For two classes, set the model's threshold for this specificity, such as 0.95.
    prevalence : float, optional
        How common the positive class is where the test will be used, for predictive values and a decision curve.
    covariates : str or list of str, optional
        Columns of the sheet that join the model, such as ``"age,sex"``. Markers are chosen for what they add.
    reference : "auto", path or list of str, optional
        Normalise by these steady markers, or by ten found in training, so that the model needs no whole profile.
    survival : str or pair of str, optional
        The columns of time and event, such as ``"os_months,dead"``, to compare the predicted classes' survival.
    annotation : path, optional
        A table of probes and their genes.
    gene_column : str, optional
        The annotation's column of gene symbols, where it has more than one.
    gene_sets : path or list of paths, optional
        Gene sets to test the panel against.
    targets : path, optional
        A table of miRNAs and their targets.
    scale : "beta", "percent", "log", "ct", "linear" or "counts", optional
        What the values are. By default this is judged from them.
    samples_in_rows : bool, optional
        Which way round the matrix lies. By default the format and the ids decide.
    id_column : str, optional
        The sheet's column of sample ids. By default it is the one that matches the matrix best.
    keep_control_probes, keep_sex_probes : bool, default False
        Keep the control and `rs` probes, or those on X and Y. By default they are dropped.
    max_detection_p : float, optional
        Make a value missing where its detection p-value is larger than this.
    quantity : str, optional
        The quantity to use where a file has several for each sample, such as "TPM".
    layer : str, optional
        Of AnnData, the layer to use in place of `X`, or "raw".
    feature_column : str, optional
        The matrix's column of feature ids, where it has more than one.
    keep_labels : str or iterable of str, optional
        Labels that are classes as they are spelt, although they look like "NA" or like another class.
    cache : bool, default True
        Whether a large text file may be taken from, and kept in, the parse cache.
    manifest : path or list of paths, optional
        The manifest that IDAT files need, or one for each type of array.
    seed : int, default 0
        The same seed gives the same result at any number of workers.
    jobs : int, optional
        The number of threads; every usable core by default.
    memory : str or number, optional
        The most memory to use, such as ``"8GB"``, or in bytes. A matrix that does not fit is worked on from a temporary
        file, with the same results. By default the limit is what the machine has free, and a matrix of over 1 GB goes
        to such a file in any case, if that can lie on a local disk.
    scheduler : str or distributed.Client, optional
        Run on this Dask scheduler.
    progress : bool, default False
        Show progress bars.

    Returns
    -------
    Results
        The summary, the tables and the model.

    Examples
    --------
    >>> import fewmark
    >>> results = fewmark.discover(fewmark.simulate(60, 200, 2), panel_size=3)
    >>> len(results.panel), len(results.held_out)
    (3, 60)
    """
    arguments = dict(locals())
    if isinstance(recipe, list | tuple):
        raise FewmarkError("discover takes one recipe. To try several, use compare.")
    return _study("discover", [recipe], arguments)


def _with_parameters_of(
    function: Callable[Options, Results],
) -> Callable[[Callable[..., Results]], Callable[Options, Results]]:
    """Give another function the same signature, for `help()` and for type checkers."""

    def decorate(other: Any) -> Callable[Options, Results]:
        other.__signature__ = inspect.signature(function)
        return other

    return decorate


@_with_parameters_of(discover)
def compare(*positional: Any, **named: Any) -> Results:
    """Compare several recipes, or one recipe's rankers × classifiers, on the same folds.

    Parameters
    ----------
    *positional : Any
        The `matrix`, `samples`, `label` and `out` of `discover`.
    **named : Any
        Any options of `discover`. Here `recipe` may be a list of names, files or recipes: it says what to compare.

    Returns
    -------
    Results
        The table `comparison` has each method's score and its paired difference from the highest. The headline
        score and the model are those of picking the best method inside the folds.

    Examples
    --------
    >>> import fewmark
    >>> recipe = fewmark.Recipe.of(rankers=["welch", "random"], classifiers=["logistic"])
    >>> results = fewmark.compare(fewmark.simulate(60, 200, 2), recipe=recipe, panel_size=3)
    >>> sorted(results.comparison["method"])
    ['random-logistic', 'welch-logistic']
    """
    given = inspect.signature(discover).bind(*positional, **named)
    given.apply_defaults()
    sources = given.arguments["recipe"]
    recipes = [Recipe.load(source) for source in ([sources] if isinstance(sources, RecipeSource) else sources)]
    if sum(len(recipe.rankers) * len(recipe.classifiers) for recipe in recipes) < 2:
        raise FewmarkError(
            "There is nothing to compare. Give --recipe twice, or one with several rankers or classifiers."
        )
    return _study("compare", recipes, dict(given.arguments))


def _study(kind: str, recipes: list[Any], arguments: dict[str, Any]) -> Results:
    """`arguments` are all those of `discover`, by name."""
    matrix, samples, label, out = (arguments.pop(name) for name in ("matrix", "samples", "label", "out"))
    scheduler, progress = arguments.pop("scheduler"), arguments.pop("progress")
    del arguments["recipe"]
    check_out(out)
    memory = arguments.pop("memory")
    with memory_limit(memory), sparing_memory(memory is None):
        plan = make_plan(kind, matrix, samples, label, recipes, arguments)
        jobs = jobs_within_memory(arguments["jobs"], *plan.design.cohort.shape, len(plan.design.classes))
        return run(plan.carry_out, plan.identity, out, jobs=jobs, scheduler=scheduler, progress=progress)
