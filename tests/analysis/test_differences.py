import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fewmark.analysis.markers import best
from fewmark.analysis.markers.best import class_markers, pair_markers
from fewmark.analysis.markers.moderated import ModeratedFit
from fewmark.data.view import View

LIMMA = """
suppressMessages(library(limma))
x <- t(as.matrix(read.table("x.tsv"))); class <- factor(scan("y.tsv", quiet = TRUE))
fit <- eBayes(lmFit(x, model.matrix(~class)))
write.table(topTable(fit, 2:nlevels(class), Inf, sort.by = "none"), "out.tsv", sep = "\\t", row.names = FALSE)
"""


def cohort(n_classes, missing=0.0, even_variances=False):
    rng = np.random.default_rng(n_classes)
    y = np.r_[np.arange(18) % n_classes, 0, 0, 0]
    X = rng.standard_normal((len(y), 300)) * (1 if even_variances else rng.lognormal(0, 0.5, 300)) + 7
    X[:, :30] += y[:, None]
    X[rng.random(X.shape) < missing] = np.nan
    return X.astype(np.float32), y


def fitted(X, y):
    return ModeratedFit.of(View.of(X, scale="log"), y)


@pytest.mark.parametrize(("n_classes", "missing", "even"), [(2, 0.1, False), (4, 0, False), (2, 0, True)])
def test_the_table_is_limmas(tmp_path, n_classes, missing, even):
    X, y = cohort(n_classes, missing, even)
    if not even:
        X[:, -1] = 3  # limma keeps a constant feature
    pd.DataFrame(X.astype(float)).to_csv(tmp_path / "x.tsv", sep="\t", header=False, index=False, na_rep="NA")
    np.savetxt(tmp_path / "y.tsv", y)
    (tmp_path / "limma.R").write_text(LIMMA)
    if not shutil.which("Rscript"):
        pytest.skip("needs R")
    done = subprocess.run(["Rscript", "limma.R"], cwd=tmp_path, capture_output=True, text=True)
    if "no package called" in done.stderr:
        pytest.skip("needs limma")
    theirs, ours = pd.read_csv(tmp_path / "out.tsv", sep="\t"), fitted(X, y).table()
    statistic = "t" if n_classes == 2 else "F"
    for own, name in {statistic: statistic, "mean": "AveExpr", "p": "P.Value", "fdr": "adj.P.Val"}.items():
        np.testing.assert_allclose(ours[own], theirs[name], rtol=1e-4, atol=1e-5 * (own != "p"))
    if n_classes == 2:
        np.testing.assert_allclose(ours["difference"], theirs["logFC"], atol=1e-5)


def test_p_values_are_uniform_without_differences():
    X, y = cohort(3, missing=0.05)
    assert stats.kstest(fitted(X[:, 30:], y).table()["p"], "uniform").pvalue > 0.01


def test_a_feature_measured_in_one_class_is_not_tested():
    X, y = cohort(2)
    X[y == 1, 0], X[:, 1] = np.nan, np.nan
    assert fitted(X, y).table()["fdr"].isna().tolist() == [True, True] + [False] * 298


def test_every_class_gets_markers_and_its_own_come_first():
    rng, y = np.random.default_rng(0), np.repeat(np.arange(4), [60, 10, 10, 10])
    X = rng.standard_normal((90, 50)).astype(np.float32)
    X[y <= 1, 10] += 5  # shared by two relatives
    X[y == 0, 11] -= 4
    X[y == 1, 12] += 4
    classes, features = np.array(list("abcd")), np.array([f"f{j}" for j in range(50)])
    fit, in_panel = fitted(X, y), np.isin(features, ["f10", "f40"])
    table = class_markers(fit, classes, features, in_panel)
    first = table[table["rank"] == 1].set_index("class")
    assert first.loc[["a", "b"], ["feature", "direction"]].to_numpy().tolist() == [["f11", "low"], ["f12", "high"]]
    assert table.groupby("class")["in_panel"].sum().tolist() == [2] * 4
    pair = pair_markers(fit, [("a", "b")], classes, features, in_panel)
    assert set(pair["feature"][:2]) == {"f11", "f12"}
    assert pair["difference"][0] == pytest.approx((X[y == 0].mean(0) - X[y == 1].mean(0))[int(pair["feature"][0][1:])])


def test_best_markers_do_not_depend_on_the_size_of_the_pieces(monkeypatch):
    X, y = cohort(4, missing=0.05)
    names = np.array(list("abcd"), object), np.array([f"f{column}" for column in range(300)], object)
    in_panel = np.arange(300) % 40 == 39
    whole = class_markers(fitted(X, y), *names, in_panel)
    monkeypatch.setattr(best, "_PIECE_MEANS", 28)
    pd.testing.assert_frame_equal(class_markers(fitted(X, y), *names, in_panel), whole)
    monkeypatch.setattr(best, "_FROM_ALL", 300)
    every_rank = class_markers(fitted(X, y), *names, in_panel).set_index(["class", "feature"])["rank"]
    assert whole["rank"].max() > 10
    assert whole["rank"].tolist() == every_rank[list(zip(whole["class"], whole["feature"], strict=True))].tolist()
