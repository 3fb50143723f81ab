"""A step that needs a column of the sample sheet is one class and one line in the registry."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fewmark
from fewmark.cli import app
from fewmark.study.design.data import StudyData
from tests.study.test_honesty import is_isolated
from tests.support import cohort_of, planted


class SiteCentre(fewmark.Transform):
    """Subtracts the training mean of each sample's site."""

    def __init__(self, column="site"):
        self.column = column

    @property
    def sheet_columns(self):
        return (self.column,)

    def _fit(self, X):
        means = pd.DataFrame(np.asarray(X)).groupby(X.sheet[self.column].to_numpy()).mean()
        self.sites_, self.means_ = means.index.to_numpy(object), means.to_numpy()

    def apply(self, X):
        means = pd.DataFrame(self.means_, self.sites_).reindex(X.sheet[self.column], fill_value=0).to_numpy()
        return X.map(lambda block, columns: block - means[:, columns])


class AddAge(fewmark.Transform):
    """Adds the sheet's `age` as a feature that is no marker."""

    sheet_columns = ("age",)

    def apply(self, X):
        return X.beside(X.sheet.astype(float).fillna(50).to_numpy())

    @property
    def n_features_out(self):
        return self.n_features_in_ + 1

    def sources(self, columns):
        return np.where(columns < self.n_features_in_, columns, -1)[:, None]


class Watcher(fewmark.WelchFilter):
    """Notes what it is shown."""

    training_columns = ("site",)
    shown = None

    def _rank(self, X, y):
        Watcher.shown = X
        return super()._rank(X, y)


fewmark.register("site-centre", SiteCentre)
fewmark.register("add-age", AddAge)


def recipe_with(*prepare, ranker="welch"):
    return fewmark.Recipe.of(prepare=list(prepare), rankers=[ranker], classifiers=["logistic"], sizes={"max": 6})


def two_sites(seed):
    X, y = planted((40, 40), shift=5, seed=seed)
    far = np.arange(80) % 2
    return cohort_of(X + 20 * far[:, None], y, site=np.array(["near", "far"])[far], age=40 + 20 * (y == "class01"))


def test_the_column_reaches_the_folds_the_saved_model_and_the_command_line(tmp_path):
    results = fewmark.discover(two_sites(0), recipe=recipe_with("site-centre"), panel_size=1)
    blind = fewmark.discover(two_sites(0), recipe=recipe_with(), panel_size=1)
    assert results.summary["held_out"]["accuracy"]["value"] > 0.85 > blind.summary["held_out"]["accuracy"]["value"]
    results.model.save(tmp_path / "model")
    new = two_sites(1)
    new.to_frame().T.to_csv(tmp_path / "new.csv")
    new.samples[["site"]].rename(columns=str.upper).rename_axis("sample")[::-1].to_csv(tmp_path / "sheet.csv")
    command = ["predict", *(str(tmp_path / name) for name in ("model", "new.csv")), "--out", str(tmp_path / "p.tsv")]
    assert "--samples" in str(CliRunner().invoke(app, command).exception)
    assert CliRunner().invoke(app, [*command, "--samples", str(tmp_path / "sheet.csv")]).exit_code == 0
    found = pd.read_csv(tmp_path / "p.tsv", sep="\t", index_col="sample").loc[new.samples.index]
    assert (found["predicted"] == new.labels).mean() > 0.85


def test_a_feature_from_the_sheet_joins_the_model_and_is_no_marker(tmp_path):
    results = fewmark.discover(two_sites(0), recipe=recipe_with("add-age"), panel_size=2)
    results.model.save(tmp_path / "model")
    model = fewmark.load(tmp_path / "model")
    assert model.model.feature_names == ["age", *model.panel]
    assert (len(model.panel), results.curve["markers"].max()) == (2, 2)
    assert (model.predict(two_sites(1))["predicted"] == two_sites(1).labels).all()


def test_a_step_sees_what_it_declared_and_what_each_feature_is():
    results = fewmark.discover(two_sites(0), recipe=recipe_with("add-age", ranker=Watcher()), panel_size=2, jobs=1)
    assert Watcher.shown.sheet.columns.tolist() == ["site"]
    assert len(Watcher.shown.sheet) == Watcher.shown.shape[0] < 81
    features = Watcher.shown.describe([3, 30])
    assert (features.names.tolist(), features.is_marker.tolist()) == (["f3", "age"], [True, False])
    assert features.sources.tolist() == [[3], [-1]]
    assert results.model.model.sheet_columns == ["age"]


def test_no_step_may_read_the_label():
    with pytest.raises(fewmark.FewmarkError, match="holds the classes"):
        fewmark.discover(two_sites(0), recipe=recipe_with(SiteCentre("LABEL")))


@pytest.mark.parametrize("step", ["site-centre", "add-age"])
def test_a_step_with_a_column_is_isolated(step):
    assert is_isolated(recipe_with(step), ["labels", "values", "sheet"])


def test_a_run_with_another_sheet_takes_nothing_from_the_last():
    first, second = (cohort_of(*planted(), site=np.arange(60) % count) for count in (2, 3))
    assert StudyData.of(first, 3, sheet_columns=["site"]).key != StudyData.of(second, 3, sheet_columns=["site"]).key
    assert StudyData.of(first, 3).key == StudyData.of(second, 3).key
