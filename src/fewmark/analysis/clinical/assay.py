"""What an assay of the panel must measure: the markers, their stand-ins, and any reference markers."""

import numpy as np
import pandas as pd

from fewmark.data.findings import Findings
from fewmark.errors import some
from fewmark.steps.explain.knowledge import Knowledge
from fewmark.steps.prepare.reference import deviations, well_measured
from fewmark.study.search.result import StudyResult

_FEWEST_FOR_A_PROFILE = 10
#: In log2 units. A reference marker whose class means are further apart, and clearly so, is not steady.
_NOTABLE_GAP = 1.0


def reference_findings(result: StudyResult) -> Findings:
    """Describe the reference markers of the saved model.

    Parameters
    ----------
    result : StudyResult
        A finished study.

    Returns
    -------
    Findings
        The facts `reference` and the table `reference_markers`, or nothing for a model without them.
    """
    ids = result.final.model.model.reference_markers
    if not len(ids):
        return Findings()
    cohort, is_auto = result.design.training_cohort, result.design.settings.reference == "auto"
    table, warnings = pd.DataFrame({"feature": ids}), []
    profile = well_measured(cohort.view(), len(ids))
    if len(profile) >= _FEWEST_FOR_A_PROFILE:
        logs = deviations(cohort.view(), cohort.features.get_indexer(ids), profile)
        by_class = logs.groupby(cohort.labels)
        means, errors = by_class.mean(), by_class.sem()
        table["sd"], table["gap_between_classes"] = logs.std(), means.max() - means.min()
        is_unsteady = (means - 2 * errors).max() - (means + 2 * errors).min() > _NOTABLE_GAP
        if is_unsteady.any():
            warnings.append(
                "These reference markers differ more than twofold between classes, so a marker may seem to differ "
                f"only because they do: {some(ids[is_unsteady.to_numpy()])}."
            )
    steadiest = "the steadiest abundant features, with any that differed between classes put last"
    chosen = f"chosen in each training set as {steadiest}" if is_auto else "named beforehand"
    method = f"The reference markers were {chosen}; the final model's are {some(ids, len(ids))}."
    facts = {"markers": ids, "is_auto": is_auto, "method": method}
    return Findings({"reference": facts}, {"reference_markers": table}, warnings)


def order_sheet(result: StudyResult, substitutes: pd.DataFrame | None, knowledge: Knowledge) -> pd.DataFrame:
    """List each marker with its stand-ins below it, and then the reference markers.

    Parameters
    ----------
    result : StudyResult
        A finished study.
    substitutes : DataFrame or None
        The table `substitutes`, if the recipe made one.
    knowledge : Knowledge
        The annotation, for genes and positions.

    Returns
    -------
    DataFrame
        `rank`, `role` ("marker", "stand-in" or "reference"), `feature`, `stands_in_for` and `r`, with what the
        annotation knows of each feature.
    """
    model = result.final.model.model
    ranks = pd.Series(np.arange(1, len(model.markers) + 1), model.markers)
    rows = [(rank, "marker", marker, "", np.nan) for marker, rank in ranks.items()]
    if substitutes is not None:
        pairs = substitutes[["feature", "substitute", "r"]].itertuples(index=False)
        rows += [(ranks[marker], "stand-in", other, marker, r) for marker, other, r in pairs]
    if model.is_scale_free or not model.needs_profile:
        rows += [(None, "reference", name, "", np.nan) for name in model.inputs if name not in ranks.index]
    sheet = pd.DataFrame(rows, columns=["rank", "role", "feature", "stands_in_for", "r"]).astype({"rank": "Int64"})
    return knowledge.with_places(knowledge.with_genes(sheet.sort_values("rank", kind="stable", ignore_index=True)))
