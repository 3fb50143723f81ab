import numpy as np
import pandas as pd
import pytest

from fewmark.data.cohort import Cohort
from fewmark.study.design.spoilt import Fault, SampleChecks

Y = np.arange(60) % 3
SPOILERS = {
    "unlogged": (lambda row: 2**row, Fault.SCALE),
    "natural logs": (lambda row: row * np.log(2), Fault.SCALE),
    "an offset": (lambda row: row + 4, Fault.SCALE),
    "z-scores": (lambda row: (row - row.mean()) / row.std(), Fault.SCALE),
    "constant": (lambda row: 0 * row, Fault.CONSTANT),
    "scrambled": (lambda row: np.random.default_rng(0).permutation(row), Fault.SCRAMBLED),
    "mostly missing": (lambda row: np.where(np.arange(len(row)) % 4, np.nan, row), Fault.MISSING),
    "empty": (lambda row: np.nan * row, Fault.MISSING),
}


@pytest.fixture
def logs():
    rng = np.random.default_rng(0)
    return rng.normal(8, 2, 300) + rng.normal(0, 0.7, (60, 300)) + 2 * (np.arange(300) // 5 == Y[:, None])


def faults(values, rows=None, y=Y):
    rows = np.arange(len(values)) if rows is None else rows
    cohort = Cohort.of(values, pd.Index(map(str, range(values.shape[1]))), pd.DataFrame(index=range(len(values))))
    return SampleChecks.of(cohort).faults(rows, y[rows])


@pytest.mark.parametrize("kind", SPOILERS)
@pytest.mark.parametrize("rows", [[7], [7, 8, 30, 41, 59]])
def test_each_kind_of_spoilt_sample_is_found(logs, kind, rows):
    spoil, fault = SPOILERS[kind]
    rows = rows[:3] if kind == "scrambled" else rows  # these are all scrambled alike
    logs[rows] = [spoil(row) for row in logs[rows]]
    assert faults(logs) == dict.fromkeys(rows, fault)


def test_clean_samples_and_pure_noise_have_no_fault(logs):
    assert faults(logs) == faults(np.random.default_rng(0).normal(size=(60, 300))) == faults(logs[:, :3]) == {}


def test_what_a_class_or_a_large_part_of_the_cohort_shares_is_no_fault(logs):
    logs[:5] += 6
    assert faults(logs, y=np.where(np.arange(60) < 5, 3, Y)) == {}
    logs[5:20] += 6
    assert faults(logs) == {}


def test_rows_outside_the_training_set_have_no_say(logs):
    logs[7] += 4
    logs[30:] += 4
    assert faults(logs, np.arange(30)) == {7: Fault.SCALE}


@pytest.mark.parametrize("seed", range(5))
def test_undetected_targets_are_no_change_of_scale(seed):
    rng = np.random.default_rng(seed)
    cycles = np.linspace(21, 33, 30) + rng.normal(size=(60, 30)) + rng.normal(0, 1.2, (60, 1))
    logs = np.where(cycles > 35, 0, 40 - cycles)
    assert faults(logs) == {}
    logs[7] = 2 ** logs[7]
    assert faults(logs) == {7: Fault.SCALE}
