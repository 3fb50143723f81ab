"""Models in another laboratory.

Three real families of studies, none of them batch-corrected: `glioma_grade_3cohort`, `bladder_stage_5study` and
`gbm_subtype_4study`. A model is trained on one study and taken to each other one (38 directions), or trained on all
others with `--study` and taken to one (12). A figure is a mean within each family, and then over the three families.
Balanced accuracy counts every sample's predicted class, whether or not it was called. "Called at home" is the
held-out call rate of `discover`, which with `--study` is itself measured on studies that were left out.
The labelled samples are drawn five times for each direction, and a class of under seven gives all but two.

The rivals are glmnet's elastic net on all features (α = 0.5, balanced classes, `lambda.min`), after ComBat with the
training data as its reference batch, or after z-scores within each study. Both need the new study's samples.

**These studies were in view when the methods were designed.** About 125 variants of `portable` and 55 of `adapt` were
scored on them, so the figures are somewhat optimistic, and differences of 0.01 are noise. That holds for the quantile
levels, the noise terms and the panel size of `portable`; for the class shares, refusals and refitted weights of
`adapt`; for the shrinkage in `--study`; and for the centring in `pairs-vote`. The strengths of the simulated platforms
come from these studies too.
"""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from benchmarks.abroad import routes, simulated
from benchmarks.abroad.rivals import rival_predictions
from benchmarks.abroad.routes import WHOLE, as_it_is, trained, with_labels, without_labels
from benchmarks.abroad.splits import FAMILIES, ONE, OTHERS, frames, sources
from benchmarks.harness import table
from fewmark.model.adaptation.fit import FEWEST_UNLABELLED

SHORT = dict(zip(FAMILIES, ("Glioma", "Bladder", "GBM"), strict=True))
RIVALS = {"combat": "ComBat and glmnet", "z": "z-scores and glmnet"}
KEYS = ["family", "design", "studies", "target"]
UNADAPTED, UNLABELLED = "`default`, 30 markers", "… adapted without labels"
cached_rivals = joblib.Memory(Path(__file__).parents[1] / ".cache", verbose=0).cache(rival_predictions)


def half_of(family):
    return frames(family)[0].columns.to_series().sample(frac=0.5, random_state=0).tolist()


def routes_from(source):
    """Each route's name, and its scores on the source's targets."""
    portable, default = trained(source, "portable"), trained(source, size=30)
    yield UNADAPTED, as_it_is(source, default)
    yield UNLABELLED, without_labels(source, default)
    yield f"{UNLABELLED}, panel only", without_labels(source, default, default.panel)
    yield "… adapted on five labels a class", with_labels(source, default)
    yield "… adapted on five labels a class, panel only", with_labels(source, default, default.panel)
    yield "`portable`", as_it_is(source, portable)
    yield "… given a random half of the features", as_it_is(source, portable, half_of(source.family))
    if source.design == ONE:
        yield "`pairs-vote`", as_it_is(source, trained(source, "pairs-vote"))


def collected(rows_of):
    """A table of the rows that `rows_of(source)` gives for every source."""
    return pd.DataFrame(
        {"family": source.family, "design": source.design, "studies": source.studies} | row
        for source in sources()
        for row in rows_of(source)
    )


def rival_scores(source):
    for (target, batch), answers in cached_rivals(source).groupby(["target", "batch"]):
        found = {name: routes.balanced_accuracy(answers["label"], answers[key]) for key, name in RIVALS.items()}
        yield {"target": target, "batch": batch} | found


def over_families(rows, column):
    return float(rows.groupby("family")[column].mean().mean())


def by_family(rows, column):
    means = rows.groupby("family")[column].mean()
    return {short: float(means[family]) for family, short in SHORT.items()} | {"Mean": float(means.mean())}


def route_table(rows, rivals):
    for route, own in rows.groupby("route", sort=False):
        called = over_families(own, "called")
        yield (
            {"Route": route}
            | by_family(own, "score")
            | {
                "Refused": f"{own['score'].isna().sum()} of {len(own)}" if "adapted" in route else "",
                "Called": called,
                "Called at home": over_families(own, "called at home"),
                "Calls right": over_families(own, "right") / called,
            }
        )
    blanks = dict.fromkeys(("Refused", "Called", "Called at home", "Calls right"), "")
    yield from ({"Route": name} | by_family(rivals, name) | blanks for name in RIVALS.values())


def like_for_like(rows, rivals):
    """The figures without labels, in a way that refusals cannot flatter."""
    unadapted = rows[rows["route"] == UNADAPTED].set_index(KEYS)["score"].rename("unadapted")
    both = rows[rows["route"] == UNLABELLED].merge(rivals, on=[*KEYS, "batch"]).join(unadapted, on=KEYS)
    accepted = both.dropna(subset="score")
    others = " and ".join(f"{over_families(accepted, name):.3f}" for name in RIVALS.values())
    counted = over_families(both.assign(score=both["score"].fillna(both["unadapted"])), "score")
    return (
        f"An adapted route's figures leave out its refusals. Where `adapt` accepted the unlabelled study, the two "
        f"rivals score {others}. With the unadapted model standing in for each refusal, the route without labels "
        f"scores {counted:.3f}."
    )


def skew_table(abroad, rivals):
    skewed = collected(lambda source: without_labels(source, trained(source, size=30), skewed=True))
    whole = abroad[abroad["route"] == UNLABELLED].set_index(KEYS)["score"].rename("whole")
    skewed = skewed[skewed["samples"] >= FEWEST_UNLABELLED].merge(rivals, on=[*KEYS, "batch"]).join(whole, on=KEYS)
    for design, rows in skewed.groupby("design", sort=False):
        accepted = rows.dropna(subset="score")
        paired = accepted.dropna(subset="whole")
        yield {
            "Training": design,
            "Refused": f"{len(rows) - len(accepted)} of {len(rows)}",
            "`adapt`": over_families(accepted, "score"),
            "Its loss": f"{over_families(paired, 'whole') - over_families(paired, 'score'):z.3f}",
            "Calls right": over_families(accepted, "right") / over_families(accepted, "called"),
        } | {name: over_families(accepted, name) for name in RIVALS.values()}


def at_home(source):
    for size in (30, 100) if source.design == ONE else ():
        models = {"`default`": trained(source, size=size), "`portable`": trained(source, "portable", size)}
        found = {name: model.validation["held_out"]["balanced_accuracy"]["value"] for name, model in models.items()}
        yield {"Markers": size} | found


def pooled_pairs():
    pooled = [source for source in sources() if source.family == FAMILIES[1] and source.design == OTHERS]
    for name, recipe, by_study in (
        ("Without centring", "uncentred", False),
        ("`pairs-vote`", "pairs-vote", False),
        ("`pairs-vote` with `--study`", "pairs-vote", True),
    ):
        found = [row["score"] for source in pooled for row in as_it_is(source, trained(source, recipe, None, by_study))]
        yield {"Recipe": name, "Balanced accuracy": float(np.mean(found))}


def run():
    rivals = collected(rival_scores)
    abroad = collected(lambda source: ({"route": name} | row for name, rows in routes_from(source) for row in rows))
    for design in (ONE, OTHERS):
        rows, own_rivals = abroad[abroad["design"] == design], rivals[rivals["design"] == design]
        yield f"## {design}"
        yield table(list(route_table(rows, own_rivals[own_rivals["batch"] == WHOLE])))
        yield like_for_like(rows, own_rivals)

    yield "## A reference batch that is 90% one class"
    yield (
        "For each class, the batch is all of its samples and one other for every nine. Each method is fitted to the "
        "batch without labels, and scored on the whole study. The loss is against adapting on the whole study. Batches "
        f"of under {FEWEST_UNLABELLED} samples, which are always refused, are not counted, and the rivals are scored "
        "on the batches that `adapt` accepted."
    )
    yield table(list(skew_table(abroad, rivals)))

    yield "## Within one study"
    yield "Cross-validated balanced accuracy at equal sizes. The studies are small, so other folds move it by 0.03."
    home = collected(at_home).groupby(["Markers", "family"])[["`default`", "`portable`"]].mean()
    yield table(home.groupby("Markers").mean().reset_index().to_dict("records"))

    yield "## `pairs-vote` on pooled studies"
    yield (
        "All other bladder studies → one. These studies' overall levels differ by up to 10 on the log2 scale, and "
        "their class shares differ too. Pooled as they are, nearly every feature is therefore higher in one class. "
        "The filter by difference then keeps 250 features of one direction, among which hardly a pair changes its "
        "order. Centring each sample mends that, and `--study` also takes out the offsets of single features."
    )
    yield table(list(pooled_pairs()))

    yield "## Simulated changes of platform"
    yield (
        "Each feature gets a new level, a gain and noise, and some features lose their signal "
        "(`benchmarks/abroad/platforms.py`). The features' levels correlate with the old ones by 0.95 in another "
        "laboratory, 0.65 on another array, and 0 as two-colour ratios. First, whole recipes on "
        "`pancancer_mirna_tcga` and `glioma_meth_tcga`, trained on up to 20 samples a class, with one platform of "
        "each kind:"
    )
    yield table(list(simulated.many_classes()))
    chosen = ", ".join(f"{name}: {value}" for name, value in simulated.CHOSEN.items())
    yield f"Then `portable`'s settings ({chosen}), changed one at a time, on seven problems split four times each:"
    yield table(simulated.settings_table().to_dict("records"))
