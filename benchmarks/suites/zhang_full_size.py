"""Zhang 2020's recipe at full size.

The whole nested `fewmark discover --recipe mcfs-ifs`, as a command, on a simulated cohort of 347 samples × 428,799
probes in 7 classes: MCFS and four size curves in each of 16 training sets, and the report. The target is an hour by the
clock on two cores.

The recipe ranks a shortlist of 40,000 probes. Its final ranking, on every sample, is set beside one fit of MCFS to the
whole array. Recall is the share of the planted markers among as many leading probes.
"""

import numpy as np

import fewmark
from benchmarks.harness import table, timed
from benchmarks.large import large_cohort


def recall_row(name, ranked, planted):
    is_planted = np.isin(np.asarray(ranked, str), np.asarray(planted, str))
    return {
        "Ranking": name,
        f"Recall of {len(planted):,}": is_planted[: len(planted)].mean(),
        "Planted among the first 5,000": f"{is_planted[:5000].sum():,}",
    }


def run():
    with large_cohort(347, 428_799, 7) as cohort:
        timing = cohort.discover("run", "--recipe", "mcfs-ifs")
        yield f"{timing.in_words()} The result is {cohort.outcome('run')}."
        candidates = cohort.table("run", "candidates")
        yield table(candidates[["candidate", "size", "balanced_accuracy", "mcc"]].to_dict("records"))
        rankings, planted = cohort.table("run", "rankings"), cohort.planted()
        data = fewmark.read_cohort(cohort.files / "matrix.parquet", cohort.files / "samples.tsv", "label")
        whole = timed(lambda: fewmark.MCFS(n_permutations=0, n_jobs=-1, random_state=0).fit(data.values, data.labels))
    rankings = {
        "The recipe's": rankings.sort_values("rank")["feature"],
        f"The whole array's, in {whole.cpu / 60:.0f} CPU minutes": data.features[whole.result.order_],
    }
    yield table([recall_row(name, ranked, planted) for name, ranked in rankings.items()])
