import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.recipes.studies import within_studies
from fewmark.steps.transfer.studies import offset_weights
from fewmark.study.search.held_out import held_out
from tests.support import study_of
from tests.transfer.sites import N_MARKERS, pooled, site


def three_studies(**options):
    sizes = {"north": (24, 8), "south": (8, 24), "west": (16, 16)}
    return pooled(*(site(name, size, 0.5, platform=len(name) + size[0], **options) for name, size in sizes.items()))


def read(matrix, sheet):
    return fewmark.read_cohort(matrix, sheet, "label", scale="log")


@pytest.fixture(scope="module")
def results():
    matrix, sheet = three_studies()
    is_b = sheet["label"] == "B"
    matrix["of_the_study"] = matrix["g100"] + 30 * (sheet["study"] == "south")
    matrix["in_one_study"] = matrix["g101"] + 12 * (is_b - 0.5) * (sheet["study"] == "west")
    return fewmark.discover(matrix, sheet, "label", study="study", recipe="portable", panel_size=20, jobs=1)


def test_offsets_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    y, studies, values = rng.integers(3, size=50), rng.integers(4, size=50), rng.normal(size=(50, 2))
    fitted = np.linalg.lstsq(np.c_[np.eye(3)[y], np.eye(4)[studies]], values, rcond=None)[0][3:]
    np.testing.assert_allclose(offset_weights(y, studies) @ values, fitted - fitted.mean(axis=0), atol=1e-5)


def test_the_panel_holds_in_every_study(results):
    assert set(results.model.panel) <= {f"g{number}" for number in range(N_MARKERS)}
    effects = results.tables["study_effects"]
    assert len(effects) == 3 * 20
    assert (effects["effect"] > 0).all()


def test_a_study_s_level_passes_for_no_difference_between_the_classes(results):
    """`of_the_study` is 30 higher in a study that is mostly of class B, so pooled it would differ by about 10."""
    differences = results.differences.set_index("feature")
    assert abs(differences.loc["of_the_study", "difference"]) < 1
    assert differences.loc["of_the_study", "fdr"] > 0.05 > differences.loc[results.model.panel[0], "fdr"]
    values, sheet = results.panel_values.set_index("sample"), three_studies()[1]
    residuals = values.iloc[:, 1:] - values.groupby("label").transform("mean")
    np.testing.assert_allclose(residuals.groupby(sheet["study"]).mean(), 0, atol=1e-3)


def test_an_effect_is_cohens_d_within_the_study(results):
    matrix, sheet = three_studies()
    row = results.tables["study_effects"].iloc[0]
    values = matrix.loc[sheet["study"] == row["study"], row["feature"]].groupby(sheet["label"])
    sd = np.sqrt((values.var() * (values.size() - 1)).sum() / (values.size().sum() - 2))
    assert row["effect"] == pytest.approx(np.ptp(values.mean()) / sd, rel=1e-4)
    assert row["class"] == values.mean().idxmax()


def test_each_study_is_scored_and_new_samples_need_none(results):
    table, scores = results.held_out, results.tables["studies"].set_index("study")
    assert all(sample.startswith(fold) for sample, fold in zip(table["sample"], table["fold"], strict=True))
    recalls = (table["predicted"] == table["label"]).groupby([table["fold"], table["label"]]).mean()
    np.testing.assert_allclose(scores["balanced_accuracy"], recalls.groupby("fold").mean(), atol=1e-5)
    assert len(results.model.predict(site("new", (2, 2))[0])) == 4


def test_no_fold_inner_or_outer_trains_on_the_study_or_the_patient_that_it_scores():
    matrix, sheet = three_studies()
    sheet["patient"] = sheet.index
    sheet.loc[["north000", "south000"], "patient"] = "in both"
    with study_of(read(matrix, sheet), fewmark.Recipe.load("default"), study="study", group="patient") as (design, _):
        outer, final = design.splits()
    folds = [(split.outer, split.outer.held_out) for split in outer]
    folds += [fold for split in (*outer, final) for fold in split.inner]
    assert len(folds) == 3 + 6 + 3
    for column in ("study", "patient"):
        values = design.cohort.column(column).to_numpy()
        assert all(set(values[split.rows]).isdisjoint(values[rows]) for split, rows in folds)


def first_fold(matrix, sheet, recipe):
    recipe = within_studies(fewmark.Recipe.load(recipe).with_sizes(10, None), "study")
    with study_of(read(matrix, sheet), recipe, study="study") as (design, study):
        return held_out(design, study.run(design.splits()[0][:1])).table


@pytest.mark.parametrize("recipe", ["default", "portable"])
def test_a_left_out_study_shapes_nothing(recipe):
    matrix, sheet = three_studies()
    before = first_fold(matrix, sheet, recipe)
    others = sheet.index[sheet["study"] == "north"][1:]
    matrix.loc[others] = 3 * np.random.default_rng(0).permuted(matrix.loc[others].to_numpy(), axis=1)
    sheet.loc[others, "label"] = sheet.loc[others, "label"].map({"A": "B", "B": "A"})
    pd.testing.assert_series_equal(first_fold(matrix, sheet, recipe).iloc[0], before.iloc[0])


def test_class_shares_that_follow_the_study_earn_nothing():
    matrix, sheet = three_studies(effect=0.0)
    mixed, by_study = (
        fewmark.discover(matrix, sheet, "label", panel_size=10, jobs=1, study=study).summary
        for study in (None, "study")
    )
    within = by_study["studies"]["mean_balanced_accuracy"]
    assert within < 0.58 < mixed["held_out"]["balanced_accuracy"]["value"]
    is_flattering = by_study["held_out"]["balanced_accuracy"]["value"] > within + 0.05
    assert any("expect the lower figure" in warning for warning in by_study["warnings"]) == is_flattering


def test_a_class_of_one_study_is_named():
    matrix, sheet = three_studies()
    sheet.loc[sheet.index[-6:], "label"] = "C"
    found = fewmark.discover(matrix, sheet, "label", study="study", panel_size=5, jobs=1)
    assert found.summary["studies"]["classes_in_one_study"] == {"C": "west"}
    assert any("C (in west)" in warning for warning in found.summary["warnings"])


@pytest.mark.parametrize(
    ("studies", "message"),
    [
        (lambda sheet: "one", "needs from 2 to 50 studies"),
        (lambda sheet: sheet["study"].mask(sheet.index == "west003"), "have no 'study': west003"),
        (lambda sheet: sheet["label"] + sheet["study"], "holds more than one class"),
        (lambda sheet: sheet["study"].mask(sheet["label"] == "B", "west"), "Without west"),
    ],
)
def test_studies_that_cannot_be_left_out_are_refused(studies, message):
    matrix, sheet = three_studies()
    with pytest.raises(fewmark.FewmarkError, match=message):
        fewmark.discover(matrix, sheet.assign(study=studies(sheet)), "label", study="study")
