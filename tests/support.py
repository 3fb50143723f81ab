"""Data for tests."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(relative):
    """A path among the third-party data beside the checkout; skips the test where they are absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs third-party data: ../shared/{relative}")
    return path


def reference_set(name):
    """Samples × features, and the sheet, of a reference tool's input."""
    matrix = pd.read_csv(shared(f"reference/{name}/matrix.tsv.gz"), sep="\t", index_col=0).T
    sheet = pd.read_csv(shared(f"reference/{name}/samples.tsv"), sep="\t", index_col=0)
    return matrix, sheet.loc[matrix.index]


def planted(sizes=(20, 20, 20), n_features=30, shift=3.0, seed=0):
    """Simulated Gaussian noise in which features 2k and 2k + 1 mark class k, and the class names."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(codes), n_features))
    X[np.arange(len(codes)), 2 * codes] += shift
    X[np.arange(len(codes)), 2 * codes + 1] -= shift
    return X.astype(np.float32), np.array([f"class{code:02d}" for code in codes], object)
