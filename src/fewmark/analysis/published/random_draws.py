"""Takahashi's control for a filter: the mean accuracy of many random draws of as many features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewmark.analysis.published.protocols import SPLIT, published_split
from fewmark.analysis.published.tasks import predict_by_draws
from fewmark.data.findings import Findings
from fewmark.steps.filters.controls import RandomFilter
from fewmark.study.design.splits import Split
from fewmark.study.search.candidates import Method
from fewmark.study.search.result import StudyResult
from fewmark.study.search.study import Study


def random_draw_findings(result: StudyResult) -> Findings:
    """Score the draws that a recipe asks for with `random_draws`, for each method whose ranker is `random`.

    Parameters
    ----------
    result : StudyResult
        A finished study.

    Returns
    -------
    Findings
        The table `random_draws`, or nothing.
    """
    rows = []
    for method in result.study.methods:
        if not (method.recipe.random_draws and isinstance(method.ranker.step, RandomFilter)):
            continue
        size = len(result.final.models[method.candidate].panel)
        schemes = {
            "the folds" if result.is_cross_validated else "the test set": [fit.split.outer for fit in result.outer]
        }
        if result.design.settings.published_protocol and result.is_cross_validated:
            schemes[SPLIT] = [split] if (split := published_split(result, method)) else []
        for scheme, splits in schemes.items():
            if size and splits:
                scores = _scores(replace(result.study, methods=[method]), method, splits, size)
                rows.append({"arm": method.name, "scored_on": scheme, "size": size} | scores)
    return Findings(tables={"random_draws": pd.DataFrame(rows)} if rows else {})


def _scores(study: Study, method: Method, splits: Sequence[Split], size: int) -> dict[str, Any]:
    study.rank(splits)
    splits = [split for split in splits if not study.pipeline(split, method).is_empty]
    work = [study.task(predict_by_draws, split, method, size, method.recipe.random_draws) for split in splits]
    y = study.y[np.concatenate([split.held_out for split in splits])]
    accuracies = pd.Series((np.hstack(study.map("Random draws", work)) == y).mean(axis=1))
    return {
        "draws": len(accuracies),
        "accuracy_mean": accuracies.mean(),
        "accuracy_sd": accuracies.std(),
        "accuracy_95th_percentile": accuracies.quantile(0.95),
    }
