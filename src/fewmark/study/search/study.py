"""The nested study: every choice for a split is made from its inner folds alone."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fewmark.arrays import Indices
from fewmark.errors import FewmarkError
from fewmark.model.calls import CallRules
from fewmark.model.portable import allow_for_platforms
from fewmark.model.signature import Signature
from fewmark.runtime.keys import content_key
from fewmark.runtime.runner import Runner
from fewmark.runtime.task import Task
from fewmark.runtime.threads import thread_map
from fewmark.study.design.data import StudyData
from fewmark.study.design.splits import Fold, NestedSplit, Split
from fewmark.study.search import tasks
from fewmark.study.search.candidates import Candidate, Method, candidates_of
from fewmark.study.search.panels import PanelFitter
from fewmark.study.search.pipeline import FittedPipeline
from fewmark.study.search.size_curves import SizeCurve, SizeScores
from fewmark.study.search.split_fit import SplitFit


@dataclass(eq=False)
class Study:
    """Fits methods on splits. The labels `y` never leave it: a task gets those of its training rows only.

    What it has fitted is kept by split key and method, so that splits which share training rows share the work.
    """

    runner: Runner
    data: StudyData
    y: Indices
    methods: Sequence[Method]
    rules: CallRules
    title: str = ""
    _pipelines: dict[tuple[str, Method], FittedPipeline] = field(default_factory=dict, init=False)
    _fitters: dict[tuple[str, Method], PanelFitter] = field(default_factory=dict, init=False)
    _scores: dict[tuple[str, Method], SizeScores] = field(default_factory=dict, init=False)

    def run(self, splits: Sequence[NestedSplit], *, every_candidate: bool = False) -> list[SplitFit]:
        """Make each split's choices, and fit the model of its winner or of every candidate."""
        outer = {split.outer.key: split.outer for split in splits}
        inner = {fold.split.key: fold.split for split in splits for fold in split.inner}
        self.rank((outer | inner).values())
        self.select_within_classifiers((outer | inner).values(), self.methods)
        self._check_sizes(outer.values())
        self.score_sizes(inner.values())
        fits = self._choose_sizes(splits)
        wanted = [(fit, candidate) for fit in fits for candidate in (fit.sizes if every_candidate else [fit.winner])]
        models = self.models([(fit, candidate.method, fit.sizes[candidate]) for fit, candidate in wanted])
        for (fit, candidate), model in zip(wanted, models, strict=True):
            fit.models[candidate] = model
        return fits

    def relabelled(self, y: Indices, title: str) -> "Study":
        """A new study of the same methods, with nothing fitted."""
        return replace(self, y=y, title=title)

    def map(self, title: str, work: Sequence[Task]) -> list[Any]:
        """Run tasks on the study's data, under a title for the progress bar."""
        return self.runner.map(f"{self.title}{title}", self.data, work)

    def pipeline(self, split: Split, method: Method) -> FittedPipeline:
        return self._pipelines[split.key, method]

    def fitter(self, split: Split, method: Method) -> PanelFitter:
        unfitted = PanelFitter.of(method.classifier, method.recipe.samplers, split.seed)
        return self._fitters.get((split.key, method), unfitted)

    def task(self, work: Any, split: Split, method: Method, *arguments: Any) -> Task:
        """The task `work(data, pipeline, fitter, *arguments)` for one method on one split."""
        pipeline, fitter = self.pipeline(split, method), self.fitter(split, method)
        return Task(content_key(pipeline.key, fitter.key, arguments), work, (pipeline, fitter, *arguments))

    def rank(self, splits: Iterable[Split]) -> None:
        """Fit each method's pipeline a step at a time, so that methods share the steps they have in common."""
        pipelines = {(split.key, method): FittedPipeline.start(split) for split in splits for method in self.methods}
        for depth in range(max(len(method.steps) for method in self.methods)):
            next_steps = {(key, method): method.steps[depth] for key, method in pipelines if depth < len(method.steps)}
            work = [
                Task(pipelines[which].key_after(entry), tasks.fit_step, (pipelines[which], entry))
                for which, entry in next_steps.items()
            ]
            names = ", ".join(dict.fromkeys(entry.name for entry in next_steps.values()))
            for (which, entry), fitted in zip(next_steps.items(), self.map(f"Fitting {names}"[:48], work), strict=True):
                pipelines[which] = pipelines[which].then(entry, fitted)
        self._pipelines |= pipelines

    def select_within_classifiers(self, splits: Iterable[Split], methods: Sequence[Method]) -> None:
        """Fit the classifiers of these methods that choose their own features, on splits that `rank` has ranked."""
        todo = [(split, method) for split in splits for method in methods if self.fitter(split, method).selects_itself]
        work = [self.task(tasks.fit_selecting_classifier, split, method) for split, method in todo]
        for (split, method), fitted in zip(todo, self.map("Selecting within classifiers", work), strict=True):
            fitter: Any = self.fitter(split, method)
            self._fitters[split.key, method] = replace(fitter, fitted=fitted)

    def _check_sizes(self, splits: Collection[Split]) -> None:
        """Pairs and sets of models come in steps of several markers, so a cap may leave a method no panel at all."""
        for method in self.methods:
            counts = [
                count
                for split in splits
                if not (pipeline := self.pipeline(split, method)).is_empty
                for count in np.sort(self.fitter(split, method).marker_counts(pipeline.ranked_sources()))[:1]
            ]
            if min(counts, default=0) > method.grid[-1]:
                raise FewmarkError(
                    f"The smallest panel of {method.name} has {min(counts)} markers, more than the {method.grid[-1]} "
                    "allowed. Raise the panel size; or see `fewmark recipes` for the steps' settings, such as "
                    "`n_models`."
                )

    def score_sizes(self, splits: Iterable[Split]) -> None:
        """Score the held-out rows at each size of each method's grid, for the splits that lack these scores."""
        todo = [
            (split, method) for split in splits for method in self.methods if (split.key, method) not in self._scores
        ]
        work = [self.task(tasks.score_sizes, split, method, method.grid) for split, method in todo]
        for (split, method), scores in zip(todo, self.map("Size curves", work), strict=True):
            self._scores[split.key, method] = scores

    def curve(self, folds: Sequence[Fold], method: Method) -> SizeCurve:
        """The pooled scores of folds that `score_sizes` has scored."""
        y = self.y[np.concatenate([fold.rows for fold in folds])]
        return SizeCurve([(self._scores[fold.split.key, method], fold.rows) for fold in folds], y)

    def _choose_sizes(self, splits: Sequence[NestedSplit]) -> list[SplitFit]:
        """Choose on the grid, try a few sizes just below the choice, and choose again."""
        curves = {(split, method): self.curve(split.inner, method) for split in splits for method in self.methods}

        def sizes_below_choice(which: tuple[NestedSplit, Method]) -> Indices:
            rule = which[1].recipe.sizes
            return rule.between(curves[which].sizes, curves[which].choose(rule)[rule.choose])

        further = zip(curves, thread_map(sizes_below_choice, curves, self.runner.threads), strict=True)
        todo = [(split, method, sizes) for (split, method), sizes in further if len(sizes)]
        work = [
            self.task(tasks.score_sizes, fold.split, method, sizes)
            for split, method, sizes in todo
            for fold in split.inner
        ]
        scored = iter(self.map("Refining sizes", work))
        for split, method, _ in todo:
            curves[split, method].extend([next(scored) for _ in split.inner])
        return [self._split_fit(split, {method: curves[split, method] for method in self.methods}) for split in splits]

    def _split_fit(self, split: NestedSplit, curves: dict[Method, SizeCurve]) -> SplitFit:
        chosen = {method: curve.choose(method.recipe.sizes) for method, curve in curves.items()}
        sizes: dict[Candidate, int] = {
            candidate: chosen[candidate.method][candidate.choice] for candidate in candidates_of(self.methods)
        }
        return SplitFit(split, curves, sizes)

    def models(
        self, wanted: Sequence[tuple[SplitFit, Method, int]], only_scored: Collection[SplitFit] = ()
    ) -> list[Signature]:
        """Fit and calibrate the model of each split, method and size. The size must be on the split's curve.

        Models of the splits in `only_scored` will not be saved. They borrow the profile sketch of the split's winner,
        which hardly depends on the panel and takes longer to fit than the rest of a model.
        """
        fitting = [self._model_task(fit, method, size, fit in only_scored) for fit, method, size in wanted]
        calibrating = [self.calibration_task(*which) for which in wanted]
        done = self.map("Fitting and calibrating models", fitting + calibrating)
        panels, calibrations = done[: len(wanted)], done[len(wanted) :]
        models = [allow_for_platforms(Signature(*each, self.rules)) for each in zip(panels, calibrations, strict=True)]
        return [self._with_threshold(model, *which) for model, which in zip(models, wanted, strict=True)]

    def _model_task(self, fit: SplitFit, method: Method, size: int, may_borrow: bool) -> Task:
        task = self.task(tasks.fit_model, fit.split.outer, method, size)
        if not may_borrow or (scale := fit.model.model.scale) is None:
            return task
        lender = self._model_task(fit, fit.winner.method, fit.sizes[fit.winner], may_borrow=False)
        return Task(content_key(task.key, lender.key), task.work, (*task.args, scale.sketch))

    def _with_threshold(self, model: Signature, fit: SplitFit, method: Method, size: int) -> Signature:
        """The model with its threshold set on the split's inner folds, if a specificity was asked for."""
        if (point := self.rules.operating_point) is None:
            return model
        curve = fit.curves[method]
        point = point.fitted(model.calibration.apply(curve.probabilities(size)), curve.y)
        return replace(model, rules=replace(model.rules, operating_point=point))

    def calibration_task(self, fit: SplitFit, method: Method, size: int) -> Task:
        """The task that calibrates a split's model of one size on its inner folds' scores at that size."""
        curve = fit.curves[method]
        keep_order = getattr(method.classifier.step, "decides_by_rules", False)
        arguments = (curve.probabilities(size), curve.distances(size), curve.y, curve.n_samples, keep_order)
        return Task(content_key(arguments), tasks.fit_calibration, arguments)
