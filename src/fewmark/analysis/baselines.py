"""What the same folds give without a chosen panel."""

from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Floats
from fewmark.data.findings import Findings
from fewmark.metrics.metrics import METRICS
from fewmark.runtime.keys import content_key, derived_seed
from fewmark.runtime.task import Task
from fewmark.steps.classifiers.logistic import LogisticClassifier
from fewmark.steps.frozen.predictors import on_all_classes
from fewmark.steps.moments import most_variable
from fewmark.steps.prepare.normalised import normalising_steps
from fewmark.study.design.data import StudyData
from fewmark.study.design.splits import Split
from fewmark.study.search.result import StudyResult

MOST_FEATURES = 10_000
RANDOM_PANELS = 5
_SHOWN = ("balanced_accuracy", "accuracy", "mcc")


def _baseline_scores(data: StudyData, split: Split, size: int, n_jobs: int) -> Floats:
    """A task: probabilities of the commonest class, all features, and each random panel."""
    train, new = data.values(split.rows), data.values(split.held_out)
    for step in normalising_steps():
        train, new = step.fit(train).apply(train), step.apply(new)
    scores = np.zeros((2 + RANDOM_PANELS, len(split.held_out), data.n_classes), np.float32)
    scores[:, :, np.bincount(split.y).argmax()] = 1
    present = np.unique(split.y)
    if len(present) > 1 and train.shape[1]:
        rng = np.random.default_rng(derived_seed(split.seed, "baselines"))
        size = min(max(size, 1), train.shape[1], MOST_FEATURES)
        panels = [most_variable(train, MOST_FEATURES)]
        panels += [rng.choice(train.shape[1], size, replace=False) for _ in range(RANDOM_PANELS)]
        for place, columns in enumerate(panels, 1):
            fitted = LogisticClassifier().fit(train.select(columns), split.y)
            scores[place] = on_all_classes(fitted.predict_proba(new.select(columns)), present, data.n_classes)
    return scores


def baseline_findings(result: StudyResult) -> Findings:
    sizes = [len(fit.model.panel) for fit in result.outer]
    tasks = [
        Task(content_key(fit.split.outer.key, size), _baseline_scores, (fit.split.outer, size))
        for fit, size in zip(result.outer, sizes, strict=True)
    ]
    scores, held = np.concatenate(result.study.map("Baselines", tasks), axis=1), result.headline
    width, size = result.design.cohort.shape[1], sum(sizes) / len(sizes)
    everything = "all features" if width <= MOST_FEATURES else f"the {MOST_FEATURES:,} most variable training features"
    rows: dict[str, tuple[str, float, Floats]] = {
        "panel": ("the chosen panel", size, held.probabilities[None]),
        "all_features": (f"{everything}, logistic regression", min(width, MOST_FEATURES), scores[1:2]),
        "random_panels": (
            f"random panels of equal size (mean of {RANDOM_PANELS}), logistic regression",
            size,
            scores[2:],
        ),
        "commonest_class": ("always the commonest class", 0, scores[:1]),
    }
    facts: dict[str, dict[str, Any]] = {
        key: {"baseline": name, "markers": round(markers)}
        | {metric: np.mean([METRICS[metric](held.y, draw) for draw in draws]) for metric in _SHOWN}
        for key, (name, markers, draws) in rows.items()
    }
    ours, random, full = (facts[key]["balanced_accuracy"] for key in ("panel", "random_panels", "all_features"))
    warnings = []
    if ours < random + 0.02 and size < width / 2:
        how = "better" if random > ours + 0.02 else "about as well"
        warnings.append(f"Random panels of the same size do {how} ({random:.2f} against {ours:.2f}).")
    if full > ours + 0.05:
        warnings.append(f"A model on {everything} does better than the panel ({full:.2f} against {ours:.2f}).")
    return Findings({"baselines": facts}, {"baselines": pd.DataFrame(facts.values())}, warnings)
