"""What the suites of the clinical options share: simulated cohorts, and a study without its report."""

from contextlib import contextmanager

import numpy as np
import pandas as pd

from fewmark.api.running.plan import make_plan
from fewmark.data.cohort import Cohort
from fewmark.runtime.runner import open_runner
from fewmark.study.search.result import StudyResult
from fewmark.study.search.study import Study


def as_cohort(values, y, scale="log", **columns):
    """Samples s0, s1, ... of the classes `case` (where y is 1) and `control`, with any further columns."""
    sheet = pd.DataFrame({"label": np.where(y, "case", "control"), **columns}).astype(str).rename(index="s{}".format)
    features = pd.Index([f"f{column}" for column in range(values.shape[1])])
    return Cohort.of(np.asfortranarray(values, np.float32), features, sheet, scale=scale, label="label")


@contextmanager
def finished_study(cohort, **options):
    """The default recipe's nested study, as `discover` runs it."""
    plan = make_plan("discover", cohort, None, None, ["default"], options)
    design = plan.design
    with open_runner(1) as runner:
        yield StudyResult.of(design, Study(runner, design.data, design.y, plan.methods, design.call_rules))
