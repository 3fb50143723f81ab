"""--reference, the order sheet and the BED file."""

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.data.io.knowledge import read_annotation
from fewmark.recipes.additions import with_reference
from fewmark.steps.explain.knowledge import Knowledge
from fewmark.steps.prepare.reference import ReferenceMarkers
from tests.study.test_honesty import is_isolated
from tests.support import cohort_of, planted

STEADY = [f"f{column}" for column in range(50, 60)]


def counts(seed, depth=1.0):
    """Simulated counts at uneven depths. The last ten features are abundant and hardly vary."""
    logs, y = planted((40, 40), n_features=60, shift=2.5, seed=seed)
    logs[:, 50:] = 0.1 * logs[:, 50:] + 2
    rng = np.random.default_rng(seed)
    return cohort_of(rng.poisson(300 * depth * np.exp2(logs + rng.normal(0, 1, (80, 1)))), y)


@pytest.fixture(scope="module")
def results():
    return fewmark.discover(counts(0), reference="auto", panel_size=4, jobs=1)


def test_auto_finds_the_steady_markers(results):
    assert sorted(results.summary["reference"]["markers"]) == STEADY
    assert sorted(results.order_sheet.query("role == 'reference'")["feature"]) == STEADY
    assert not results.summary["panel"]["needs_whole_profile"]


@pytest.mark.parametrize("depth", [0.1, 30])
def test_the_model_runs_on_its_panel_at_another_depth(results, tmp_path, depth):
    results.model.save(tmp_path / "model")
    model, new = fewmark.load(tmp_path / "model"), counts(1, depth)
    table = model.predict(new.to_frame()[model.panel + STEADY])
    assert (table["predicted"] == new.labels).mean() > 0.95
    assert (table["call"] == new.labels).mean() > 0.7
    np.testing.assert_array_equal(table["confidence"], model.predict(new)["confidence"])


def test_failed_reference_markers(results):
    model, frame = results.model, counts(1).to_frame()[results.model.panel + STEADY].copy()
    whole = model.predict(frame)
    frame[STEADY[0]], frame[STEADY[1]] = 0, 50 * frame[STEADY[1]]
    frame.loc["s000", STEADY[:6]] = np.nan
    table = model.predict(frame)
    assert table.loc[0, ["predicted", "call"]].tolist() == ["", "no call"]
    np.testing.assert_allclose(table["p_class00"][1:], whole["p_class00"][1:], atol=0.1)
    with pytest.raises(fewmark.FewmarkError, match="lacks 6 of the 10"):
        model.predict(frame.drop(columns=STEADY[:6]))


def test_one_reference_on_a_log_scale_is_a_delta_ct():
    X = np.random.default_rng(0).normal(15, 3, (20, 5))
    found = ReferenceMarkers(["x1"]).fit_transform(X)
    np.testing.assert_allclose(found, (X - X[:, [1]] + X[:, 1].mean())[:, [0, 2, 3, 4]], atol=1e-4)


def test_the_choice_of_reference_markers_is_isolated():
    recipe = with_reference(fewmark.Recipe.load("default").with_sizes(None, 4), "auto")
    assert is_isolated(recipe, ["labels", "values"], counts=True)


def test_a_named_reference_that_follows_the_class_gets_a_warning():
    results = fewmark.discover(counts(0), reference="F0,f55", panel_size=2, jobs=1)
    assert results.summary["reference"]["markers"] == ["f0", "f55"]
    assert any(text.endswith("because they do: f0.") for text in results.summary["warnings"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "f55,GAPDH"}, "GAPDH"),
        ({"reference": "f55", "include": "f55"}, "both name f55"),
        ({"reference": "auto", "recipe": "pairs-vote"}, "only the order"),
        ({"reference": ","}, "names no marker"),
    ],
)
def test_unusable_references_are_refused(options, message):
    with pytest.raises(fewmark.FewmarkError, match=message):
        fewmark.discover(counts(0), **options)


def test_the_order_sheet_and_bed_file_place_markers_and_stand_ins(tmp_path):
    X, y = planted((30, 30), n_features=8)
    X[:, 1:4], X[:, 7] = X[::-1, 4:7], X[:, 0] + np.random.default_rng(0).normal(0, 0.2, 60)
    ids = [f"cg{number:08d}" for number in range(8)]
    rows = [f"{name},G{at},chr{at + 1},{100 * at + 100},Body,N_Shore" for at, name in enumerate(ids)]
    (tmp_path / "probes.csv").write_text("\n".join(["IlmnID,gene,CHR,MAPINFO,region,island", *rows]))
    options = {"annotation": tmp_path / "probes.csv", "include": ids[:1], "panel_size": 1, "jobs": 1}
    results = fewmark.discover(pd.DataFrame(1 / (1 + np.exp(-X)), columns=ids), y, out=tmp_path / "out", **options)
    assert results.panel.loc[0, ["chr", "pos", "region", "island"]].tolist() == ["1", 100, "Body", "N_Shore"]
    sheet = pd.read_csv(tmp_path / "out" / "order_sheet.tsv", sep="\t", keep_default_na=False)
    assert sheet[["role", "feature", "stands_in_for", "pos"]].to_numpy().tolist() == [
        ["marker", ids[0], "", 100],
        ["stand-in", ids[7], ids[0], 800],
    ]
    marker, stand_in = (line.split("\t") for line in (tmp_path / "out" / "panel.bed").read_text().splitlines())
    assert (marker, stand_in[:4]) == (["chr1", "99", "101", ids[0], "1000"], ["chr8", "799", "801", ids[7]])


def test_positions_counted_from_zero_and_missing_ones(tmp_path):
    (tmp_path / "probes.tsv").write_text("probe\tCpG_chrm\tCpG_beg\ncg1\tchrX\t99\ncg2\tNA\tNA\n")
    knowledge = Knowledge(read_annotation(tmp_path / "probes.tsv"))
    table = knowledge.with_places(pd.DataFrame({"feature": ["cg2", "cg1", "cg3"]}))
    assert (table["chr"].tolist(), table["pos"].fillna(-1).tolist()) == (["", "X", ""], [-1, 100, -1])


def test_auto_does_not_take_a_marker_however_little_it_varies():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    logs = 8 + rng.normal(size=(80, 200))
    logs[:, :20] = 12 + rng.normal(0, 0.4, (80, 20))
    logs[:, 0] = 12 + 0.5 * y + rng.normal(0, 0.1, 80)
    view = cohort_of(logs, y).view()
    assert 0 in ReferenceMarkers().fit(view).references_
    assert set(ReferenceMarkers().fit(view, y).references_) < set(range(1, 20))


@pytest.mark.parametrize("option", [{"exclude": ["f50"]}, {"features": ["f0", "f1", "f2", "f51"]}])
def test_a_reference_marker_that_was_left_out_is_explained(option):
    cohort = counts(0)
    with pytest.raises(fewmark.FewmarkError, match=r"f50.*--features or --exclude"):
        fewmark.discover(cohort.to_frame(), cohort.labels, reference="f50,f51", jobs=1, **option)
