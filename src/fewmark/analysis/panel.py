"""What was chosen: the panel, its stability, the size curves and the rankings."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from fewmark.arrays import Floats
from fewmark.data.findings import Findings
from fewmark.kernels.linear.softmax import balanced_weights
from fewmark.metrics.metrics import score_all
from fewmark.model.calibration import fit_temperature, temper
from fewmark.model.panel import fit_panel
from fewmark.runtime.threads import thread_map
from fewmark.steps.base import Selector
from fewmark.study.search.candidates import Arm
from fewmark.study.search.result import Outcome, name_of
from fewmark.study.search.size_curves import PooledCurve

_UNSTABLE = 0.4


def panel_findings(outcome: Outcome) -> Findings:
    winner = outcome.final.winner
    arm, size, model = winner[0], outcome.final.picks[winner].size, outcome.signature(winner).model
    panels = _fold_panels(outcome)
    counts = Counter(marker for panel in panels for marker in panel)
    stability = pd.DataFrame(list((dict.fromkeys(model.markers, 0) | counts).items()), columns=["feature", "folds"])
    stability["stability"] = stability["folds"] / len(panels)
    stability["in_panel"] = stability["feature"].isin(model.markers)
    panel = pd.DataFrame({"rank": np.arange(1, len(model.markers) + 1), "feature": model.markers})
    panel["stability"] = stability["stability"][: len(panel)]
    cap_binds = (
        not arm.recipe.sizes.fixed
        and len(arm.grid) > 1
        and arm.grid[-2] < len(panel) <= arm.grid[-1] < outcome.design.cohort.shape[1]
    )
    facts = {
        "size": len(panel),
        "markers": model.markers,
        "candidate": name_of(winner),
        "recipe": arm.recipe.name,
        "ranker": arm.ranker.name,
        "classifier": arm.classifier.name,
        "size_rule": arm.recipe.sizes.model_dump(),
        "cap": arm.grid[-1],
        "cap_binds": cap_binds,
        "fold_sizes": [len(panel) for panel in panels],
        "needs_whole_profile": model.needs_profile,
        "scale_free": model.is_scale_free,
    }
    warnings = []
    if not len(panel):
        warnings.append("No marker was found. The model gives every class the same probability.")
    elif (arm.recipe.sizes.fixed and len(panel) != size) or len(panel) > arm.grid[-1]:
        warnings.append(f"The panel has {len(panel)} markers: the nearest that this recipe gives to {size}.")
    if cap_binds:
        warnings.append(
            f"The panel is near its cap of {arm.grid[-1]} markers. A higher --max-panel-size may do better."
        )
    if len(panel) and panel["stability"].mean() < _UNSTABLE:
        warnings.append(
            f"The panel's markers were chosen in {panel['stability'].mean():.0%} of the folds on average. "
            "Other markers do as well, so read the panel as one of many, not as the biology of the classes."
        )
    stability = stability.sort_values("folds", ascending=False, kind="stable")
    return Findings({"panel": facts}, {"panel": panel, "stability": stability, "curve": _curves(outcome)}, warnings)


def _fold_panels(outcome: Outcome) -> list[list[str]]:
    """Each outer fold's panel; with --test, each inner fold's at the chosen size."""
    if outcome.is_cross_validated:
        return [list(fit.fits[fit.winner].panel.model.markers) for fit in outcome.outer]
    study, final = outcome.study, outcome.final
    size = final.picks[final.winner].size
    tasks = [study.task(fit_panel, training, final.winner[0], size) for training, _ in final.nest.inner]
    return [list(fitted.model.markers) for fitted in study.map("Panels of the folds", tasks)]


def _curves(outcome: Outcome) -> pd.DataFrame:
    """Held-out scores at each size. With --test they are the inner folds', since the test rows are scored once."""
    study = outcome.study
    if outcome.is_cross_validated:
        study.trace(fit.nest.outer for fit in outcome.outer)
    curves = thread_map(lambda arm: _curve(outcome, arm), study.arms, study.runner.threads)
    return pd.DataFrame([row for curve in curves for row in curve])


def _curve(outcome: Outcome, arm: Arm) -> list[dict[str, object]]:
    study, nests, rows = outcome.study, [fit.nest for fit in outcome.outer], []
    inner = [study.pooled(nest.inner, arm) for nest in nests]
    outer = (
        [study.pooled([(nest.outer, nest.outer.scored)], arm) for nest in nests]
        if outcome.is_cross_validated
        else inner
    )
    whole = PooledCurve([part for curve in outer for part in curve.parts])
    names, sizes = (
        {"arm": arm.name, "ranker": arm.ranker.name, "classifier": arm.classifier.name},
        whole.informative(arm.grid),
    )

    def tempered(scored: PooledCurve, basis: PooledCurve, size: int) -> Floats:
        y = study.y[basis.rows]
        return temper(
            scored.probabilities(size), fit_temperature(basis.probabilities(size), y, len(y), balanced_weights(y))
        )

    for size in sizes:
        probabilities = np.concatenate([tempered(*pair, size) for pair in zip(outer, inner, strict=True)])
        markers = whole.n_markers(size)
        shown = markers.max() if size == sizes[-1] else size  # the curve ends where the features do
        rows.append(
            {"size": shown, **names, **score_all(study.y[whole.rows], probabilities), "markers": markers.mean()}
        )
    return rows


def ranking_findings(outcome: Outcome) -> Findings:
    """Every selector's and ranker's view of all training samples, once for a step that arms share."""
    features, several = (
        outcome.design.cohort.features.to_numpy(object),
        len({arm.recipe.name for arm in outcome.study.arms}) > 1,
    )
    tables, seen = defaultdict(list), set()
    for arm in outcome.study.arms:
        chain = outcome.final_chain((arm, arm.choice))
        for depth, (entry, step) in enumerate(zip(arm.steps, chain.steps, strict=True)):
            if not isinstance(step, Selector) or id(step) in seen:
                continue
            seen.add(id(step))
            names = chain.upto(depth).names(features, np.arange(step.n_features_in_))
            rank = pd.Series(np.arange(1, len(step.order_) + 1), step.order_, "Int64").reindex(range(len(names)))
            ranking = pd.DataFrame({"feature": names, "rank": rank, "score": step.scores_, **step.details()})
            if "class" in ranking:  # steps know the classes by their codes
                ranking["class"] = outcome.design.classes[ranking["class"]]
            ranking = ranking.sort_values(["rank", "score"], ascending=[True, False], kind="stable")
            for name, table in ({"rankings": ranking} | step.tables(names.tolist())).items():
                label = f"{arm.recipe.name}-{entry.name}" if several else entry.name
                tables[name].append(table.assign(ranker=label)[["ranker", *table.columns]])
    return Findings(tables={name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()})
