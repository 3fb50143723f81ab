"""What the readers judged reaches the study and the model."""

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.errors import FewmarkError
from fewmark.study.design.filters import split_values
from tests.support import planted

IDS = [f"s{n}" for n in range(40)]
QUICK = {"recipe": fewmark.Recipe.of(rankers=["welch"], classifiers=["logistic"]), "panel_size": 2}


def test_depth_alone_tells_no_classes_apart():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    counts = rng.poisson(np.outer(1 + y, rng.gamma(0.5, 3, 300)))
    scores = [
        fewmark.discover(counts, y, panel_size=30, scale=scale).summary["held_out"]["balanced_accuracy"]["value"]
        for scale in (None, "log")
    ]
    assert scores[0] < 0.7 < 0.9 < scores[1]


def test_an_estimator_treats_percentages_as_betas():
    X, y = planted((20, 20))
    betas = pd.DataFrame(1 / (1 + np.exp(-X)), IDS, [f"cg{n:08}" for n in range(X.shape[1])])
    on_betas, on_percent = (fewmark.PanelClassifier(**QUICK).fit(top * betas, y) for top in (1, 100))
    np.testing.assert_allclose(on_percent.predict_proba(100 * betas), on_betas.predict_proba(betas), atol=1e-3)
    for new in (betas, 100 * betas):
        assert list(on_percent.signature_.predict(new)["predicted"]) == list(on_betas.predict(betas))


def test_an_estimator_asks_where_the_scale_is_in_doubt():
    y = np.arange(20) % 2
    with pytest.raises(FewmarkError, match="--scale counts"):
        fewmark.PanelClassifier().fit(np.outer(1 + y, np.random.default_rng(0).lognormal(5, 1, 200)), y)


def test_a_model_of_ct_values_reads_new_ones_alike():
    X, y = planted((20, 20), n_features=6)
    cts = pd.DataFrame(28 - X, IDS).add_prefix("G")
    model = fewmark.discover(cts, y, scale="ct", **QUICK).model
    pd.testing.assert_frame_equal(model.predict(cts), model.predict(cts, scale="ct"))
    assert (model.predict(cts)["predicted"] == y).mean() > 0.9


def test_a_class_named_na_survives_the_saved_results(tmp_path):
    X, y = planted((20, 20))
    y = np.where(y == y[0], "NA", "None")
    fewmark.discover(X, y, out=tmp_path, keep_labels=["NA", "None"], **QUICK)
    assert sorted(fewmark.Results.read(tmp_path).held_out["label"]) == sorted(y)
    assert list(fewmark.load(tmp_path).classes) == ["NA", "None"]


def test_anndata_serves_as_a_matrix():
    anndata = pytest.importorskip("anndata")
    X, y = planted((20, 20))
    data = anndata.AnnData(np.zeros_like(X), pd.DataFrame({"y": y}, IDS), layers={"logs": X})
    for labels in ({"label": "y"}, {"samples": y}):
        results = fewmark.discover(data, layer="logs", **labels, **QUICK)
    assert list(fewmark.predict(results, data, layer="logs")["predicted"]) == list(y)
    data.X = X
    assert list(fewmark.PanelClassifier(**QUICK).fit(data, y).predict_calls(data)["sample"]) == IDS


def test_knowledge_that_matches_nothing_is_a_warning():
    targets = pd.DataFrame({"mirna": ["hsa-miR-1"], "gene": ["A"]})
    results = fewmark.discover(*planted((10, 10)), targets=targets, panel_size=2)
    assert any("0 of the panel's 2 miRNAs" in warning for warning in results.summary["warnings"])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("GBM, MES,GBM, RTK I", ["GBM, MES", "GBM, RTK I"]),
        ("mng, gbm,rtk i", ["MNG", "GBM, RTK I"]),
        ("GBM, MES,GBM, RTK", ["GBM, MES", "GBM, RTK"]),
    ],
)
def test_values_of_where_may_hold_commas(text, values):
    assert split_values(text, ["GBM, MES", "GBM, RTK I", "MNG"]) == values


def test_a_saved_model_takes_its_own_quantity_from_new_files(tmp_path):
    X, y = planted((6, 6))
    for sample, logs in zip(IDS, X, strict=False):
        (tmp_path / "salmon" / sample).mkdir(parents=True)
        table = pd.DataFrame({"Name": [f"T{n}" for n in range(len(logs))], "TPM": 2 ** (logs + 7), "NumReads": 50})
        table.to_csv(tmp_path / "salmon" / sample / "quant.sf", sep="\t", index=False)
    sheet = pd.DataFrame({"sample": IDS[:12], "y": y})
    fewmark.discover(tmp_path / "salmon", sheet, "y", quantity="tpm", **QUICK).model.save(tmp_path / "model")
    calls = fewmark.predict(tmp_path / "model", tmp_path / "salmon" / "s3" / "quant.sf")
    assert calls[["sample", "predicted"]].iloc[0].tolist() == ["s3", y[3]]
    assert fewmark.load(tmp_path / "model").trained_on == "TPM"
