"""What was chosen: the panel, its stability, the size curves and the rankings."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from fewmark.analysis.sizes.curve import curve_table
from fewmark.data.findings import Findings
from fewmark.steps.base import Selector
from fewmark.study.search.result import StudyResult
from fewmark.study.search.tasks import fit_model

_UNSTABLE = 0.4


def panel_findings(result: StudyResult) -> Findings:
    winner = result.final.winner
    method, size, model = winner.method, result.final.sizes[winner], result.final.models[winner].model
    panels = _fold_panels(result)
    counts = Counter(marker for panel in panels for marker in panel)
    stability = pd.DataFrame(list((dict.fromkeys(model.markers, 0) | counts).items()), columns=["feature", "folds"])
    stability["stability"] = stability["folds"] / len(panels)
    stability["in_panel"] = stability["feature"].isin(model.markers)
    panel = pd.DataFrame({"rank": np.arange(1, len(model.markers) + 1), "feature": model.markers})
    panel["stability"] = stability["stability"][: len(panel)]
    cap_binds = (
        not method.recipe.sizes.fixed
        and len(method.grid) > 1
        and method.grid[-2] < len(panel) <= method.grid[-1] < result.design.cohort.shape[1]
    )
    facts = {
        "size": len(panel),
        "markers": model.markers,
        "candidate": winner.name,
        "recipe": method.recipe.name,
        "ranker": method.ranker.name,
        "classifier": method.classifier.name,
        "size_rule": method.recipe.sizes.model_dump(),
        "cap": method.grid[-1],
        "cap_binds": cap_binds,
        "fold_sizes": [len(panel) for panel in panels],
        "needs_whole_profile": model.needs_profile,
        "scale_free": model.is_scale_free,
    }
    warnings = []
    if not len(panel) and model.sheet_columns:
        warnings.append(
            "No marker improved on the covariates, so the model predicts from them alone and makes no calls. "
            "To see the best markers all the same, give --panel-size."
        )
    elif not len(panel):
        warnings.append("No marker was found. The model gives every class the same probability.")
    elif (method.recipe.sizes.fixed and len(panel) != size) or len(panel) > method.grid[-1]:
        warnings.append(f"The panel has {len(panel)} markers: the nearest that this recipe gives to {size}.")
    if cap_binds:
        warnings.append(
            f"The panel is near its cap of {method.grid[-1]} markers. A higher --max-panel-size may do better."
        )
    if len(panel) and panel["stability"].mean() < _UNSTABLE:
        warnings.append(
            f"The panel's markers were chosen in {panel['stability'].mean():.0%} of the folds on average. "
            "Other markers do as well, so read the panel as one of many, not as the biology of the classes."
        )
    stability = stability.sort_values("folds", ascending=False, kind="stable")
    return Findings({"panel": facts}, {"panel": panel, "stability": stability, "curve": curve_table(result)}, warnings)


def _fold_panels(result: StudyResult) -> list[list[str]]:
    """Each outer fold's panel; with --test, each inner fold's at the chosen size."""
    if result.is_cross_validated:
        return [fit.model.panel for fit in result.outer]
    study, final = result.study, result.final
    size = final.sizes[final.winner]
    tasks = [study.task(fit_model, fold.split, final.winner.method, size) for fold in final.split.inner]
    return [list(model.markers) for model in study.map("Panels of the folds", tasks)]


def ranking_findings(result: StudyResult) -> Findings:
    """Every selector's and ranker's view of all training samples, once for a step that methods share."""
    several = len({method.recipe.name for method in result.study.methods}) > 1
    tables, seen = defaultdict(list), set()
    for method in result.study.methods:
        pipeline = result.final_pipeline(method)
        for depth, (entry, step) in enumerate(zip(method.steps, pipeline.steps, strict=True)):
            if not isinstance(step, Selector) or id(step) in seen:
                continue
            seen.add(id(step))
            names = pipeline.first(depth).names(result.design.data, np.arange(step.n_features_in_))
            rank = pd.Series(np.arange(1, len(step.order_) + 1), step.order_, "Int64").reindex(range(len(names)))
            ranking = pd.DataFrame({"feature": names, "rank": rank, "score": step.scores_, **step.details()})
            if "class" in ranking:  # steps know the classes by their codes
                ranking["class"] = result.design.classes[ranking["class"]]
            ranking = ranking.sort_values(["rank", "score"], ascending=[True, False], kind="stable")
            for name, table in ({"rankings": ranking} | step.tables(names.tolist())).items():
                label = f"{method.recipe.name}-{entry.name}" if several else entry.name
                tables[name].append(table.assign(ranker=label)[["ranker", *table.columns]])
    return Findings(tables={name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()})
