"""The nested study: every choice for a nest is made from its inner folds alone."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.errors import FewmarkError
from fewmark.model.calibration import Calibration, calibrate
from fewmark.model.panel import FittedPanel, fit_panel
from fewmark.recipes.size_rule import CHOICES, Choice
from fewmark.runtime.keys import content_key
from fewmark.runtime.runner import Runner, Task
from fewmark.runtime.threads import thread_map
from fewmark.study.design.splits import Bench, Nest, Training
from fewmark.study.search.candidates import Arm
from fewmark.study.search.learner import Learner
from fewmark.study.search.pipeline import Chain, fit_step
from fewmark.study.search.size_curves import Curve, PooledCurve, fit_staged, trace_curve
from fewmark.study.search.size_search import Pick, SizeSearch

Candidate = tuple[Arm, Choice]


@dataclass(frozen=True, eq=False)
class CandidateFit:
    panel: FittedPanel
    calibration: Calibration


@dataclass(eq=False)
class NestFit:
    """A nest's choices, and the models that were asked for."""

    nest: Nest
    picks: dict[Candidate, Pick]
    fits: dict[Candidate, CandidateFit] = field(default_factory=dict)

    def winner_of(self, recipe: str) -> Candidate:
        """A recipe's best candidate by its own metric; of equals, the smaller, then the earlier."""
        own = [(arm, choice) for arm, choice in self.picks if arm.recipe.name == recipe and choice == arm.choice]
        return max(own, key=lambda candidate: (self.picks[candidate].merit, -self.picks[candidate].size))

    @property
    def winner(self) -> Candidate:
        """Recipes have metrics of their own, so between them balanced accuracy decides."""
        winners = [self.winner_of(name) for name in dict.fromkeys(arm.recipe.name for arm, _ in self.picks)]
        return max(
            winners, key=lambda candidate: (self.picks[candidate].balanced_accuracy, -self.picks[candidate].size)
        )


@dataclass(eq=False)
class Study:
    """Arms × nests. `y` never leaves this object: a task gets the labels of its training rows only."""

    runner: Runner
    bench: Bench
    y: Indices
    arms: Sequence[Arm]
    title: str = ""
    chains: dict[tuple[str, Arm], Chain] = field(default_factory=dict)
    staged: dict[tuple[str, Arm], Any] = field(default_factory=dict)
    curves: dict[tuple[str, Arm], Curve] = field(default_factory=dict)

    def run(self, nests: Sequence[Nest], *, every_candidate: bool = False) -> list[NestFit]:
        """Each nest's choices, with the model of its winner or of every candidate."""
        trainings = {nest.outer.key: nest.outer for nest in nests}
        inner = {training.key: training for nest in nests for training, _ in nest.inner}
        self.rank((trainings | inner).values())
        self._fit_staged((trainings | inner).values())
        self._check_sizes(trainings.values())
        self.trace(inner.values())
        results = self._choose(nests)
        self._fit([(fit, key) for fit in results for key in (fit.picks if every_candidate else [fit.winner])])
        return results

    def map(self, title: str, tasks: Sequence[Task]) -> list[Any]:
        return self.runner.map(f"{self.title}{title}", self.bench, tasks)

    def learner(self, training: Training, arm: Arm) -> Learner:
        return Learner(arm.classifier, arm.recipe.samplers, training.seed, 1, self.staged.get((training.key, arm)))

    def task(self, work: Any, training: Training, arm: Arm, *args: Any) -> Task:
        """`work(bench, chain, learner, *args)` for one arm on one training set."""
        chain, learner = self.chains[training.key, arm], self.learner(training, arm)
        return Task(content_key(chain.key, learner.key, args), work, (chain, learner, *args))

    def rank(self, trainings: Iterable[Training]) -> None:
        """Fit each arm's chain a step at a time, so that arms share the steps they have in common."""
        chains = {(training.key, arm): Chain.start(training) for training in trainings for arm in self.arms}
        for depth in range(max(len(arm.steps) for arm in self.arms)):
            todo = [(key, chain, key[1].steps[depth]) for key, chain in chains.items() if depth < len(key[1].steps)]
            names = ", ".join(dict.fromkeys(entry.name for _, _, entry in todo))
            tasks = [Task(chain.key_after(entry), fit_step, (chain, entry)) for _, chain, entry in todo]
            for (key, chain, entry), fitted in zip(todo, self.map(f"Fitting {names}"[:48], tasks), strict=True):
                chains[key] = chain.then(entry, fitted)
        self.chains |= chains

    def _fit_staged(self, trainings: Iterable[Training]) -> None:
        todo = [(training, arm) for training in trainings for arm in self.arms if Learner(arm.classifier).is_staged]
        fitted = self.map("Selecting within classifiers", [self.task(fit_staged, *pair) for pair in todo])
        self.staged |= {(training.key, arm): step for (training, arm), step in zip(todo, fitted, strict=True)}

    def _check_sizes(self, trainings: Collection[Training]) -> None:
        """Pairs and sets of models come in steps of several markers, so a cap may leave an arm no panel at all."""
        for arm in self.arms:
            chains = [self.chains[training.key, arm] for training in trainings]
            firsts = [
                self.learner(chain.training, arm).smallest(chain.ranked_sources())
                for chain in chains
                if not chain.is_empty
            ]
            if (smallest := min(filter(None, firsts), default=0)) > arm.grid[-1]:
                raise FewmarkError(
                    f"The smallest panel of {arm.name} has {smallest} markers, more than the {arm.grid[-1]} allowed. "
                    "Raise the panel size; or see `fewmark recipes` for the steps' settings, such as `n_models`."
                )

    def trace(self, trainings: Iterable[Training]) -> None:
        """Each arm's curve on its grid, for the training sets that have none yet."""
        todo = [
            (training, arm) for training in trainings for arm in self.arms if (training.key, arm) not in self.curves
        ]
        curves = self.map("Size curves", [self.task(trace_curve, training, arm, arm.grid) for training, arm in todo])
        self.curves |= {(training.key, arm): curve for (training, arm), curve in zip(todo, curves, strict=True)}

    def pooled(self, parts: Iterable[tuple[Training, Indices]], arm: Arm) -> PooledCurve:
        return PooledCurve([(self.curves[training.key, arm], rows) for training, rows in parts])

    def _choose(self, nests: Sequence[Nest]) -> list[NestFit]:
        """Choose on the grid, try a few sizes just below the choice, and choose again."""
        searches = {
            (nest, arm): SizeSearch(arm.recipe.sizes, self.pooled(nest.inner, arm), self.y[nest.inner_rows], arm.grid)
            for nest in nests
            for arm in self.arms
        }
        extra = dict(
            zip(searches, thread_map(SizeSearch.sizes_to_refine, searches.values(), self.runner.threads), strict=True)
        )
        todo = [(nest, arm, sizes) for (nest, arm), sizes in extra.items() if len(sizes)]
        tasks = [
            self.task(trace_curve, training, arm, sizes) for nest, arm, sizes in todo for training, _ in nest.inner
        ]
        refined = iter(self.map("Refining sizes", tasks))
        for nest, arm, sizes in todo:
            searches[nest, arm].extend(sizes, [next(refined) for _ in nest.inner])
        picks = {key: search.picks() for key, search in searches.items()}
        return [
            NestFit(nest, {(arm, choice): picks[nest, arm][choice] for arm in self.arms for choice in CHOICES})
            for nest in nests
        ]

    def _fit(self, wanted: Sequence[tuple[NestFit, Candidate]]) -> None:
        panels = [self.task(fit_panel, fit.nest.outer, key[0], fit.picks[key].size) for fit, key in wanted]
        calibrations = [self._calibration_task(fit.picks[key], key[0]) for fit, key in wanted]
        done = self.map("Fitting and calibrating models", panels + calibrations)
        for (fit, key), panel, calibration in zip(wanted, done, done[len(wanted) :], strict=False):
            fit.fits[key] = CandidateFit(panel, calibration)

    def _calibration_task(self, pick: Pick, arm: Arm) -> Task:
        rows, inner = pick.inner.rows, pick.inner
        keep_order = getattr(arm.classifier.step, "decides_by_rules", False)
        args = (
            inner.probabilities(pick.size),
            inner.distances(pick.size),
            self.y[rows],
            len(np.unique(rows)),
            keep_order,
        )
        return Task(content_key(args), _calibrate, args)

    def relabelled(self, y: Indices, title: str) -> "Study":
        """A new study of the same arms."""
        return replace(self, y=y, title=title, chains={}, staged={}, curves={})


def _calibrate(_: Bench, probabilities: Floats, *args: Any, n_jobs: int) -> Calibration:
    return calibrate(probabilities, *args)
