"""`portable` under simulated changes of platform."""

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import fewmark as fm
from benchmarks.abroad.platforms import PLATFORMS, PROBLEMS, on_log_scale, problem
from benchmarks.abroad.routes import as_cohort, balanced_accuracy
from benchmarks.harness import cohort_frames

SEEDS = range(100, 104)  # none of these was used to choose a setting
CHOSEN = {"references": 200, "markers": 100, "noise in selection": 0.5, "noise in the discriminant": 1.5}
CHANGES = [
    {},
    *({"references": count} for count in (10, 20, 50, 1000)),
    *({"markers": count} for count in (30, 60, 200)),
    {"noise in selection": 0.0},
    {"noise in the discriminant": 0.01},
]


def training_mask(labels, most, rng):
    """A little over half of each class, up to `most` samples."""
    place = labels.sample(frac=1, random_state=rng).groupby(labels).cumcount().reindex(labels.index)
    return place < np.minimum(most, 0.55 * labels.map(labels.value_counts()))


def on_platforms(matrix, rng):
    return {"home": matrix} | {name: platform.measure(matrix, rng) for name, platform in PLATFORMS.items()}


def portable_steps(settings):
    return make_pipeline(
        fm.ReferenceRanks(settings["references"]),
        fm.JointPanel(settings["markers"], noise=settings["noise in selection"]),
        fm.PortableDiscriminant(settings["noise in the discriminant"]),
    )


def settings_table():
    """Mean balanced accuracy of `portable`'s steps on each platform, as one setting at a time is changed."""
    rows = []
    for name in PROBLEMS:
        matrix, labels = problem(name)
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            training = training_mask(labels, 35, rng)
            tests = on_platforms(matrix[~training], rng)
            for change in CHANGES:
                steps = portable_steps(CHOSEN | change).fit(matrix[training].to_numpy(), labels[training])
                found = {
                    platform: balanced_accuracy(labels[~training], steps.predict(values.to_numpy()))
                    for platform, values in tests.items()
                }
                rows.append({"Change": "".join(f"{key}: {value}" for key, value in change.items()) or "none"} | found)
    return pd.DataFrame(rows).groupby("Change", sort=False).mean().reset_index()


def many_classes():
    """Whole recipes on cohorts of many classes, scored on their other samples as each platform would measure them."""
    for name in ("pancancer_mirna_tcga", "glioma_meth_tcga"):
        matrix, sheet = cohort_frames(name)
        matrix, rng = on_log_scale(matrix), np.random.default_rng(SEEDS[0])
        training = training_mask(sheet["label"], 20, rng)
        tests = on_platforms(matrix[~training], rng)
        tests["another array, half of the features"] = tests["another array"].sample(frac=0.5, axis=1, random_state=rng)
        for recipe in ("portable", "pairs-vote"):
            model = fm.discover(as_cohort(matrix[training], sheet[training]), recipe=recipe, jobs=1).model
            predicted = {
                platform: model.predict(as_cohort(values, sheet[~training]))["predicted"]
                for platform, values in tests.items()
            }
            found = {key: balanced_accuracy(sheet["label"][~training], value) for key, value in predicted.items()}
            yield {"Classes": len(model.classes), "Recipe": f"`{recipe}`", "Markers": len(model.panel)} | found
