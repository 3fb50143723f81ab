"""What markers add to covariates.

Simulated cohorts of two equal classes. Cases are older by 1.2 SD and more often male; a twentieth of the ages and
sexes are blank. Of 300 features, 30 follow age (r = 0.7 within classes), so they tell the classes apart without
adding anything. In some cohorts four more features are shifted in cases, whatever their age. The default recipe runs
with `--covariates age,sex` and panels of up to 12. The interval is that of the whole model's AUC less the covariates'.
Where nothing is added, it should hold zero at least 90% of the time.
"""

import numpy as np
import pandas as pd

from benchmarks.clinical import as_cohort, finished_study
from benchmarks.harness import table
from fewmark.analysis.clinical.added_value import added_value_findings

FEATURES, FOLLOWERS, MARKERS = 300, 30, 4
#: Samples, the shift of the markers that add signal in SDs, and the number of cohorts.
DESIGNS = ((100, 0.0, 40), (300, 0.0, 40), (100, 1.0, 20), (300, 0.6, 20), (300, 1.0, 20))


def simulated(rng, n_samples, shift):
    y = np.arange(n_samples) % 2
    age, is_male = rng.normal(size=n_samples) + 1.2 * y, rng.random(n_samples) < 0.4 + 0.2 * y
    values = rng.normal(size=(n_samples, FEATURES))
    values[:, :FOLLOWERS] += age[:, None]
    values[:, FOLLOWERS : FOLLOWERS + MARKERS] += shift * y[:, None]
    columns = {"age": (55 + 9 * age).round(), "sex": np.where(is_male, "male", "female")}
    with_gaps = {name: np.where(rng.random(n_samples) < 0.05, "", cells.astype(str)) for name, cells in columns.items()}
    return as_cohort(values, y, **with_gaps)


def one_simulation(seed, n_samples, shift):
    cohort = simulated(np.random.default_rng([seed, n_samples]), n_samples, shift)
    with finished_study(cohort, covariates="age,sex", max_panel_size=12) as result:
        facts, panel = added_value_findings(result).facts["added_value"], result.final.model.panel
    gain, columns = facts["over_covariates"]["auc"], cohort.features.get_indexer(panel)
    return {f"AUC, {name}": value for name, value in facts["auc"].items()} | {
        "Interval holds zero": gain["low"] <= 0 <= gain["high"],
        "Above zero": gain["low"] > 0,
        "Log loss clearly lower": facts["over_covariates"]["log_loss"]["high"] < 0,
        "Markers": len(panel),
        "Of them, followers": np.sum(columns < FOLLOWERS),
    }


def run():
    rows = []
    for n_samples, shift, runs in DESIGNS:
        means = pd.DataFrame([one_simulation(seed, n_samples, shift) for seed in range(runs)]).mean()
        rows.append({"Samples": n_samples, "Added shift": shift, "Cohorts": runs} | means.to_dict())
    yield table(rows)
    yield "The columns on the interval are shares of the cohorts, and the others are means."
