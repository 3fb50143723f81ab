"""Small final fits for testing explainers."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd

from fewmark.data.io.knowledge import GeneSets
from fewmark.data.view import View
from fewmark.steps.explain.base import FinalFit, FittedCandidate, Knowledge


def knowledge(links=None, sets=None, targets=None):
    """From (feature, gene) pairs, a dict of gene sets and (mirna, gene) pairs."""
    genes = links and pd.DataFrame(links, columns=["feature", "gene"]).assign(region="Body")
    return Knowledge(
        annotation=links and SimpleNamespace(genes=genes),
        gene_sets=sets and GeneSets(sets, descriptions={name: f"about {name}" for name in sets}),
        targets=targets and pd.DataFrame(targets, columns=["mirna", "gene"]),
    )


def candidate(markers, labels, predicted=None, ranker="lasso", classifier="tree", choice="compact"):
    predicted = labels if predicted is None else predicted
    held_out = pd.DataFrame({"sample": range(len(labels)), "label": labels, "predicted": predicted})
    markers = np.array(markers, np.intp)
    name = f"{ranker}-{classifier}-{choice}"
    return FittedCandidate(name, ranker, classifier, choice, markers, None, None, [], markers[:, None], held_out)


def final_fit(X, labels, markers, features=None, predicted=None, **changes):
    features = pd.Index([f"f{i}" for i in range(X.shape[1])] if features is None else features)
    chosen, labels = candidate(markers, labels, predicted), np.asarray(labels, object)
    view, sheet, screened = View.of(X, scale="log"), pd.DataFrame({"label": labels}), np.arange(X.shape[1])
    fit = FinalFit(view, features, sheet, "label", labels, screened, None, chosen, [chosen], Knowledge())
    return replace(fit, **changes)
