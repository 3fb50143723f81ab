"""AnnData, in memory and saved."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fewmark import read_cohort
from fewmark.errors import FewmarkError

anndata = pytest.importorskip("anndata")
COUNTS = np.array([[5, 0, 70], [9, 300, 2]], np.float32)


@pytest.fixture
def data():
    obs = pd.DataFrame({"y": pd.Categorical(["A", "B"])}, pd.Index(["s1", "s2"], dtype=object))
    var = pd.DataFrame({"symbol": ["G1", "G2", "G3"]}, pd.Index(["e1", "e2", "e3"], dtype=object), dtype=object)
    whole = anndata.AnnData(np.log1p(COUNTS), obs, var, layers={"counts": sparse.csr_matrix(COUNTS)})
    whole.raw = whole
    return whole[:, :2].copy()


@pytest.mark.parametrize("saved", [False, True])
def test_x_a_layer_or_raw(data, saved, tmp_path):
    if saved:
        data.write_h5ad(tmp_path / "data.h5ad")
        data = tmp_path / "data.h5ad"
    for layer, expected in {None: np.log1p(COUNTS[:, :2]), "counts": COUNTS[:, :2], "raw": np.log1p(COUNTS)}.items():
        cohort = read_cohort(data, label="y", layer=layer, feature_column="symbol")
        np.testing.assert_array_equal(cohort.values, expected)
        assert (list(cohort.labels), list(cohort.features[:2])) == (["A", "B"], ["G1", "G2"])
    assert any("counts, raw" in note for note in read_cohort(data).notes)
    with pytest.raises(FewmarkError, match="Did you mean 'counts'"):
        read_cohort(data, layer="count")


def test_without_x_a_layer_must_be_chosen_among_several(data, tmp_path):
    anndata.AnnData(None, data.obs, data.var, layers={"a": data.X, "b": data.X}).write_h5ad(tmp_path / "data.h5ad")
    with pytest.raises(FewmarkError, match="--layer: a, b"):
        read_cohort(tmp_path / "data.h5ad")
    assert read_cohort(tmp_path / "data.h5ad", layer="b").shape == (2, 2)
