"""A threshold for a specificity.

Each study asks the default recipe for a specificity, and the figures are those of its held-out predictions. The
target is a mean within 0.02 of what was asked.
"""

import numpy as np
import pandas as pd

from benchmarks.clinical import as_cohort, finished_study
from benchmarks.cohorts import real_cohort
from benchmarks.harness import table
from fewmark.analysis.clinical.findings import clinical_findings

TWO_CLASSES = (
    "blood_mirna_keller", "serum_mirna_ovarian", "glioma_grade_3cohort", "bladder_stage_5study", "breast_switchbox",
    "sarcoma_mirna_msk",
)  # fmt: skip
#: Controls, cases, the markers' shift in SDs, and the specificity asked for.
DESIGNS = ((100, 100, 0.8, 0.95), (200, 50, 0.5, 0.95), (60, 60, 1.2, 0.9), (30, 30, 1.0, 0.95), (100, 60, 0.0, 0.8))
APART = (60, 40, 3.0, 0.9)
RUNS, SEEDS, FEATURES, MARKERS, NEW_SAMPLES = 40, 3, 100, 6, 2000


def simulated(rng, n_controls, n_cases, shift):
    """Features with heavy tails and a shared factor, of which a few are shifted in cases."""
    y = np.repeat([0, 1], [n_controls, n_cases])
    values = 0.8 * rng.standard_t(6, (len(y), FEATURES)) + 0.4 * rng.normal(size=(len(y), 1))
    values[:, :MARKERS] += shift * y[:, None] * np.resize([1, -1], MARKERS)
    return as_cohort(values, y)


def held_out_rates(result):
    return clinical_findings(result).facts["operating_point"]


def one_simulation(seed, n_controls, n_cases, shift, asked):
    rng = np.random.default_rng([seed, n_controls, n_cases])
    with finished_study(simulated(rng, n_controls, n_cases, shift), specificity=asked, max_panel_size=12) as result:
        rates, model = held_out_rates(result), result.final.model
    new = simulated(rng, NEW_SAMPLES, NEW_SAMPLES, shift)
    scores = model.score(new.view().take(new.features.get_indexer(model.model.inputs)))
    is_right = model.classes[scores.predicted] == new.labels
    truths = {"specificity": is_right[:NEW_SAMPLES].mean(), "sensitivity": is_right[NEW_SAMPLES:].mean()}
    found = {}
    for name, truth in truths.items():
        found[f"Held-out {name}"], found[f"True {name}"] = rates[name]["value"], truth
        found[f"Interval holds the {name}"] = rates[name]["low"] <= truth <= rates[name]["high"]
    return found


def run():
    rows = []
    for design in DESIGNS:
        means = pd.DataFrame([one_simulation(seed, *design) for seed in range(RUNS)]).mean()
        rows.append(dict(zip(("Controls", "Cases", "Shift", "Asked"), design, strict=True)) | means.to_dict())
    yield (
        f"## Simulated cohorts\n\nMeans of {RUNS} cohorts for each row, with {FEATURES} features of which {MARKERS} "
        f"are shifted, and panels of up to 12. The true rates are the saved model's on {2 * NEW_SAMPLES:,} new samples."
    )
    yield table(rows)
    gap = np.mean([row["Held-out specificity"] - row["Asked"] for row in rows])
    yield f"Over all {RUNS * len(DESIGNS)} simulations, held-out specificity is {gap:+.3f} from what was asked."
    apart = pd.DataFrame([one_simulation(seed, *APART) for seed in range(RUNS // 2)]).mean()
    yield (
        f"Classes that lie wholly apart are a case of their own, since the threshold then rises above what was asked. "
        f"In {RUNS // 2} more cohorts with a shift of {APART[2]:g} and a specificity of {APART[3]:g} asked for, the "
        f"held-out specificity is {apart['Held-out specificity']:.3f} at a sensitivity of "
        f"{apart['Held-out sensitivity']:.3f}."
    )
    rows = []
    for name in TWO_CLASSES:
        cohort, group = real_cohort(name)
        found = []
        for seed in range(SEEDS):
            with finished_study(cohort, specificity=0.95, group=group, seed=seed) as result:
                found.append(held_out_rates(result))
        means = {key: np.mean([rates[key]["value"] for rates in found]) for key in ("specificity", "sensitivity")}
        rows.append(
            {"Cohort": f"`{name}`", "Positive": found[0]["positive"], "Controls": found[0]["specificity"]["n"]}
            | {f"Held-out {key}": value for key, value in means.items()}
        )
    yield f"## Real cohorts\n\nA specificity of 0.95 was asked for. Each figure is the mean of {SEEDS} seeds."
    yield table(rows)
    yield f"The mean specificity is {np.mean([row['Held-out specificity'] for row in rows]):.3f}."
