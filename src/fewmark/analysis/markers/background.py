"""The genes and class ranges that a saved model takes along."""

from collections.abc import Iterable

import pandas as pd

from fewmark.model.explanation.background import Background
from fewmark.model.scale import cohort_values
from fewmark.model.signature import Signature
from fewmark.steps.explain.knowledge import Knowledge
from fewmark.study.design.design import Design


def genes_of(signatures: Iterable[Signature], knowledge: Knowledge) -> dict[str, str]:
    """Look up the genes of some models' markers.

    Parameters
    ----------
    signatures : iterable of Signature
        The models.
    knowledge : Knowledge
        What the user brought, which may hold an annotation.

    Returns
    -------
    dict
        Each marker's genes, joined by ``;``. It is empty without an annotation.
    """
    if knowledge.annotation is None:
        return {}
    markers = [marker for signature in signatures for marker in signature.panel]
    return dict(zip(markers, knowledge.with_genes(pd.DataFrame({"feature": markers}))["gene"], strict=True))


def background_of(design: Design, signature: Signature, genes: dict[str, str]) -> Background | None:
    """Summarise the training samples as a finished model sees them.

    Parameters
    ----------
    design : Design
        The study.
    signature : Signature
        A model that was fitted on all its training samples.
    genes : dict
        The genes of this model's markers, and maybe of others.

    Returns
    -------
    Background or None
        None for a model without features.
    """
    model, training = signature.model, design.training_cohort
    if model.density is None:
        return None
    features = model.features(cohort_values(training, model.inputs), training.sheet(model.sheet_columns))
    own_genes = {marker: genes[marker] for marker in model.markers if marker in genes}
    return Background.of(features, design.y[design.training_rows], model.n_classes, own_genes)
