"""Ren 2022's recipe at full size.

One training set of `boruta-ifs` (Boruta, three rankings, six curves) on a simulated cohort of 1,473 samples × 408,765
probes in 59 classes: four fifths train, and the curves score the other fifth. The targets are an hour on two cores
and 6 GB.
"""

import json
import sys
from tempfile import TemporaryDirectory

import fewmark
from benchmarks.harness import table, timed, timed_command

TRAINING_SETS = (10 * 0.6 + 5 * 0.8 + 1) / 0.8  # sixteen of them, in units of this one's size


def one_training_set(folder):
    from fewmark.metrics.metrics import METRICS
    from fewmark.runtime.runner import open_runner
    from fewmark.study.design.design import lay_out
    from fewmark.study.design.settings import Settings
    from fewmark.study.design.splits import Fold
    from fewmark.study.search.candidates import methods_of
    from fewmark.study.search.study import Study
    from fewmark.study.search.time_estimate import expected_seconds

    design = lay_out(fewmark.read_cohort(f"{folder}/matrix.parquet", f"{folder}/samples.tsv", "label"), Settings())
    methods, training = methods_of([fewmark.Recipe.load("boruta-ifs")], design.data), design.splits()[0][0].outer
    with open_runner() as runner:
        study = Study(runner, design.data, design.y, methods, design.call_rules)
        stages = {"Boruta and three rankings": timed(lambda: study.rank([training]))}
        stages["Six curves"] = timed(lambda: study.score_sizes([training]))
    curves = {method.name: study.curve([Fold(training, training.held_out)], method) for method in methods}
    score = lambda curve, size: METRICS["weighted_f1"](curve.y, curve.probabilities(size))  # noqa: E731
    return {
        "stages": [{"Stage": name, "Clock s": timing.wall, "CPU s": timing.cpu} for name, timing in stages.items()],
        "curves": [
            {"Held-out weighted F1": name} | {f"{size:,} markers": score(curve, size) for size in (30, 100, 300, 1000)}
            for name, curve in curves.items()
        ],
        "kept": int(next(iter(curves.values())).n_markers(methods[0].grid).max()),
        "forecast": expected_seconds(design, methods),
    }


def run():
    with TemporaryDirectory() as folder:
        fewmark.simulate(1473, 408_765, 59, folder, format="parquet")
        timing = timed_command([sys.executable, "-m", __name__, folder])
    found = json.loads(timing.result)
    cpu = sum(stage["CPU s"] for stage in found["stages"])
    yield table(found["stages"])
    yield (
        f"In all, with reading: {timing.wall / 60:.1f} minutes by the clock, {timing.cpu / 60:.1f} CPU minutes and "
        f"{timing.peak_bytes / 1e9:.1f} GB. Boruta kept {found['kept']:,} probes. Projected, not run: the whole nested "
        f"command has 16 training sets, about {cpu * TRAINING_SETS / 3600:.1f} CPU hours, or half that by the clock on "
        f"two cores. The command's own forecast at its start is {found['forecast'] / 3600:.1f} CPU hours."
    )
    yield table(found["curves"])


if __name__ == "__main__":
    print(json.dumps(one_training_set(sys.argv[1])))
