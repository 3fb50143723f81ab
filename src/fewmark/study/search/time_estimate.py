"""What a run will cost and leave, said before it starts."""

from collections.abc import Sequence

from fewmark.errors import counted
from fewmark.steps.base import Selector
from fewmark.steps.classifier import StagedClassifier
from fewmark.steps.registry import step_name
from fewmark.study.design.design import Design
from fewmark.study.search.candidates import Method

_RELEVANT_SHARE = 0.02  # about what a test of relevance keeps of a methylation array
_SECONDS_PER_VALUE = 3e-9  # passes over the matrix
_SECONDS_PER_SCORE = 8e-5  # for a sample and a class: calibration, baselines, tables and the report
_WORTH_SAYING = 15


def expected_seconds(design: Design, methods: Sequence[Method]) -> float:
    """Rough CPU time of the nested study."""
    splits, final = design.splits()
    trainings = {split.key: split for nested in [*splits, final] for split in (nested.outer, *dict(nested.inner))}
    n = round(sum(len(split.rows) for split in trainings.values()) / len(trainings))
    costs, n_classes = {}, len(design.classes)
    for method in methods:
        width, path = design.cohort.shape[1], ""
        for entry in method.steps:
            path += entry.key
            costs[path] = entry.step.expected_seconds(n, width, n_classes)
            limit = getattr(entry.step, "n_features_to_select", None)
            if isinstance(limit, int):
                width = min(width, limit)
            elif isinstance(entry.step, Selector) and entry is not method.ranker:
                width = min(width, max(1000, round(width * _RELEVANT_SHARE)))
        cost = getattr(method.classifier.step, "expected_seconds", lambda *_: 0.0)
        widths = (
            [width]
            if isinstance(method.classifier.step, StagedClassifier)
            else set(method.grid.clip(max=width).tolist())
        )
        costs[path + method.classifier.key] = sum(cost(n, size, n_classes) for size in widths)
    per_set = sum(costs.values()) + _SECONDS_PER_VALUE * n * design.cohort.shape[1]
    afterwards = _SECONDS_PER_SCORE * design.cohort.shape[0] * n_classes
    return per_set * len(trainings) * (1 + design.settings.permutations) + afterwards


def _in_words(seconds: float) -> str:
    if seconds < 55:
        return f"{round(seconds, -1):.0f} s"
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} min"


def forecast(design: Design, methods: Sequence[Method], threads: int) -> list[str]:
    notes = []
    seconds = expected_seconds(design, methods) / threads
    if seconds > _WORTH_SAYING:
        notes.append(
            f"This will take roughly {_in_words(seconds)} on {counted(threads, 'thread')}. If it is stopped, the same "
            "command resumes."
        )
    kept = [
        entry
        for method in methods
        for entry in (*method.recipe.prepare, method.classifier)
        if not isinstance(entry.step, Selector)
    ]
    for name, step in {entry.name: entry.step for entry in kept}.items():
        if step_name(step) is None or not hasattr(step, "to_arrays"):
            notes.append(f"Models with '{name}' can be compared but not saved: it is not registered with to_arrays.")
        elif getattr(step, "keeps_samples", False) and not getattr(step, "fills_missing", False):
            notes.append(f"Models of '{name}' hold the training samples' values on the panel. Share them with care.")
    return notes
