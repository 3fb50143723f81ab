"""Training and test rows for the suites that time one step, and the growth of a step's cost."""

import tracemalloc
from typing import NamedTuple

import numpy as np

from benchmarks.harness import cohort_frames, table, timed
from fewmark.data.simulation import simulate_cohort


class Split(NamedTuple):
    name: str
    X: np.ndarray
    y: np.ndarray
    X_new: np.ndarray
    y_new: np.ndarray


def split(name, values, labels, fold=0):
    """Every fourth sample of each class is held out."""
    X, y = np.asarray(values, np.float32), np.unique(labels, return_inverse=True)[1]
    held = np.isin(np.arange(len(y)), np.argsort(y, kind="stable")[fold::4])
    size = f"{np.count_nonzero(~held):,} × {X.shape[1]:,}, {y.max() + 1} classes"
    return Split(f"{name} ({size})", X[~held], y[~held], X[held], y[held])


def real(name, n_features=None):
    matrix, sheet = cohort_frames(name)
    return split(f"`{name}`", matrix.iloc[:, :n_features], sheet["label"])


def simulated(n_training, n_features, n_classes):
    cohort, _ = simulate_cohort(n_training * 4 // 3, n_features, n_classes)
    return split("simulated", cohort.values, cohort.samples["label"])


def peak_megabytes(work):
    """What Python, NumPy and the kernels allocate during a call."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def growth(fits, untraced=()):
    """A table of each fit's time and memory at ten times the samples, the features and the classes."""

    def cost(name, data):
        def work():
            return fits[name](data.X, data.y)

        memory = "" if name in untraced else f", {peak_megabytes(work):.1f} MB"
        return f"{timed(work).cpu:.3g} s{memory}"

    cases = [simulated(*size) for size in [(240, 500, 4), (2_400, 500, 4), (240, 5_000, 4), (240, 500, 40)]]
    return table([{"Input": data.name, **{name: cost(name, data) for name in fits}} for data in cases])


def verdict(ratio, target):
    return f"{ratio:.1f} ({'met' if ratio >= target else 'missed'})"
