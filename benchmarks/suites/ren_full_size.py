"""Ren 2022's recipe at full size.

The whole nested `fewmark discover --recipe boruta-ifs`, as a command, on a simulated cohort of 1,473 samples × 408,765
probes in 59 classes: Boruta, three rankings and six size curves in each of 16 training sets, and the report. The target
is 20 minutes by the clock on two cores. Recall is of the final training set, which has every sample.
"""

from benchmarks.harness import table
from benchmarks.large import large_cohort


def run():
    with large_cohort(1473, 408_765, 59) as cohort:
        timing = cohort.discover("run", "--recipe", "boruta-ifs")
        rankings, planted = cohort.table("run", "rankings"), cohort.planted()
        confirmed = rankings["feature"][(rankings["ranker"] == "boruta") & (rankings["decision"] == "confirmed")]
        n_found = confirmed.isin(planted).sum()
        yield (
            f"{timing.in_words()} The result is {cohort.outcome('run')}. Boruta confirmed {n_found:,} of the "
            f"{len(planted):,} planted markers, a recall of {n_found / len(planted):.3f}, and "
            f"{len(confirmed) - n_found:,} other probes."
        )
        candidates = cohort.table("run", "candidates")
        yield table(candidates[["candidate", "size", "balanced_accuracy", "weighted_f1"]].to_dict("records"))
