"""How often the lists of possible classes hold the true one, how long they are, and which classes share them."""

import numpy as np
import pandas as pd

from fewmark.arrays import Array
from fewmark.data.findings import Findings
from fewmark.model.shortlists import COVERAGE, read_lists
from fewmark.study.search.held_out import HeldOut


def shortlist_findings(held: HeldOut, classes: Array) -> Findings:
    """Describe the `held` predictions' lists of these `classes`: tables `possible_classes` and `possible_pairs`."""
    listed = read_lists(held.table["possible"], classes)
    lengths = listed.sum(axis=1)
    samples = pd.DataFrame(
        {
            "class": classes[held.y],
            "coverage": listed[np.arange(len(listed)), held.y],
            "mean_length": lengths,
            "one_class": lengths == 1,
            "empty": lengths == 0,
        }
    )
    by_class = samples.groupby("class", as_index=False).mean()
    facts = {"target": COVERAGE, "coverage": by_class["coverage"].mean()}
    facts |= samples[["mean_length", "one_class", "empty"]].mean().to_dict()

    together = listed.T.astype(float) @ listed
    first, second = np.nonzero(np.triu(together, 1))
    both = together[first, second]
    either = together[first, first] + together[second, second] - both
    pairs = pd.DataFrame({"class_a": classes[first], "class_b": classes[second], "lists": both.astype(int)})
    pairs = pairs.assign(share=both / either).sort_values(["share", "lists"], ascending=False, kind="stable")
    return Findings({"possible": facts}, {"possible_classes": by_class, "possible_pairs": pairs})
