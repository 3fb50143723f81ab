"""What a run will cost and leave, said before it starts."""

from collections.abc import Sequence

from fewmark.steps.base import Selector, StagedClassifier
from fewmark.steps.registry import step_name
from fewmark.study.design.design import Design
from fewmark.study.search.candidates import Arm

_RELEVANT_SHARE = 0.02  # about what a test of relevance keeps of a methylation array
_SECONDS_PER_VALUE = 3e-9  # passes over the matrix
_WORTH_SAYING = 60


def expected_seconds(design: Design, arms: Sequence[Arm]) -> float:
    """Rough CPU time of the nested study."""
    nests, final = design.nests()
    trainings = {training.key: training for nest in [*nests, final] for training in (nest.outer, *dict(nest.inner))}
    n = round(sum(len(training.rows) for training in trainings.values()) / len(trainings))
    costs, n_classes = {}, len(design.classes)
    for arm in arms:
        width, path = design.cohort.shape[1], ""
        for entry in arm.steps:
            path += entry.key
            costs[path] = entry.step.expected_seconds(n, width, n_classes)
            limit = getattr(entry.step, "n_features_to_select", None)
            if isinstance(limit, int):
                width = min(width, limit)
            elif isinstance(entry.step, Selector) and entry is not arm.ranker:
                width = min(width, max(1000, round(width * _RELEVANT_SHARE)))
        cost = getattr(arm.classifier.step, "expected_seconds", lambda *_: 0.0)
        widths = (
            [width] if isinstance(arm.classifier.step, StagedClassifier) else set(arm.grid.clip(max=width).tolist())
        )
        costs[path + arm.classifier.key] = sum(cost(n, size, n_classes) for size in widths)
    per_set = sum(costs.values()) + _SECONDS_PER_VALUE * n * design.cohort.shape[1]
    return per_set * len(trainings) * (1 + design.settings.permutations)


def forecast(design: Design, arms: Sequence[Arm], threads: int) -> list[str]:
    notes = []
    seconds = expected_seconds(design, arms) / threads
    if seconds > _WORTH_SAYING:
        time = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} min"
        notes.append(f"This will take roughly {time} on {threads} threads. If it is stopped, the same command resumes.")
    kept = [
        entry for arm in arms for entry in (*arm.recipe.prepare, arm.classifier) if not isinstance(entry.step, Selector)
    ]
    for name, step in {entry.name: entry.step for entry in kept}.items():
        if step_name(step) is None or not hasattr(step, "to_arrays"):
            notes.append(f"Models with '{name}' can be compared but not saved: it is not registered with to_arrays.")
        elif getattr(step, "keeps_samples", False) and not getattr(step, "fills_missing", False):
            notes.append(f"Models of '{name}' hold the training samples' values on the panel. Share them with care.")
    return notes
