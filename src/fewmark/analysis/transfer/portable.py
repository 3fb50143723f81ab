"""What a portable model needs measured."""

import pandas as pd

from fewmark.data.findings import Findings
from fewmark.model.portable import ranking_step, references_of
from fewmark.study.search.result import StudyResult


def reference_findings(result: StudyResult) -> Findings:
    """Return the reference features of the `result`'s model, if it has any."""
    model = result.final.model.model
    step = ranking_step(model)
    if step is None:
        return Findings()
    table = pd.DataFrame({"feature": references_of(model), "level": step.levels})
    return Findings({"portable": {"references": len(table), "fewest_references": step.fewest}}, {"references": table})
