"""A model of pairs in words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.arithmetic import ratio
from fewmark.steps.frozen.transforms import LESS


def _negated(name: str) -> str:
    return name.replace(LESS, " >= ") if name.count(LESS) == 1 else f"NOT ({name})"


def pair_rules(
    comparisons: Floats, labels: Array, names: Sequence[str], weights: Floats, listed: Array
) -> pd.DataFrame:
    """The table `rules`, from modelled classes × comparisons `weights`, with a row where `listed` is true.

    A weight is positive if the comparison speaks for that class. Of two classes, a rule reads "A < B" and names
    the class that it speaks for, and the one that it speaks for `otherwise`. With more, it is turned to speak for
    its class. `support` counts the samples that meet a rule, and `precision` is the share of these in its class.
    """
    classes = np.unique(labels)
    models, columns = np.nonzero(listed)
    signed = weights[models, columns]
    codes: Indices = (signed > 0).astype(np.intp) if len(classes) == 2 else models
    turned = (signed < 0) & (len(classes) > 2)
    meets = (comparisons[:, columns] > 0.5) != turned
    support, right = meets.sum(axis=0), (meets & (np.asarray(labels)[:, None] == classes[codes])).sum(axis=0)
    texts = np.asarray(names, object)[columns]
    table = pd.DataFrame(
        {
            "rule": [_negated(text) if turn else text for text, turn in zip(texts, turned, strict=True)],
            "class": classes[codes],
            "support": support,
            "precision": ratio(right, support, np.nan),
            "weight": np.abs(signed),
        }
    )
    return table.assign(otherwise=classes[1 - codes]) if len(classes) == 2 else table
