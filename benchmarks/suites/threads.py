"""Two threads against one.

Clock seconds for one fit through the public class, the best of three, on simulated data with 59 classes. The
figures mean something only when nothing else is running.
"""

from benchmarks.harness import Unavailable, table, timed
from benchmarks.splits import simulated, verdict
from fewmark import MCFS, Boruta, ForestClassifier
from fewmark.runtime.threads import usable_cores

TARGET = 1.7


def clock_seconds(step, data, n_jobs):
    return min(timed(lambda: step.set_params(n_jobs=n_jobs).fit(data.X, data.y)).wall for _ in range(3))


def run():
    if usable_cores() < 2:
        raise Unavailable("needs two cores")
    data = simulated(1_473, 2_000, 59)
    steps = {
        "Forest, 5,000 trees": ForestClassifier(5_000, random_state=0),
        "Boruta, 500 trees, 8 rounds": Boruta(n_estimators=500, max_iter=9, random_state=0),
        "MCFS, 600 projections": MCFS(n_projections=600, n_permutations=0, random_state=0),
    }
    rows = []
    for name, step in steps.items():
        one, two = clock_seconds(step, data, 1), clock_seconds(step, data, 2)
        rows.append({"Step": name, "One": one, "Two": two, f"Ratio (target {TARGET})": verdict(one / two, TARGET)})
    yield f"Input: {data.name}."
    yield table(rows)
