"""Each paper's own protocol, the random split, the random draws and the comparison with an index."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import fewmark
from fewmark.analysis.published import protocols
from fewmark.data.io.knowledge import read_gene_sets
from fewmark.data.io.knowledge.weights import read_weights
from fewmark.study.design.design import lay_out
from fewmark.study.design.folds import random_share
from fewmark.study.design.settings import Settings
from tests.support import cohort_of, light_recipe, planted, through_a_model_file

SMALL = {"rankers": ["welch"], "classifiers": ["discriminant"], "sizes": {"max": 2}}


@pytest.mark.parametrize(("sizes", "share", "held_out"), [((402, 275), 0.25, [100, 69]), ((20, 15), 9 / 35, [5, 4])])
def test_a_share_gives_the_papers_splits(sizes, share, held_out):
    y = np.repeat([0, 1], sizes)
    assert np.bincount(y[random_share(y, share, 0, np.arange(len(y)))]).tolist() == held_out


@given(st.integers(0, 1000), st.floats(0.05, 0.95))
def test_a_share_keeps_groups_whole_and_every_class_trainable(seed, share):
    rng = np.random.default_rng(seed)
    y, groups = rng.integers(3, size=60), rng.integers(35, size=60)
    drawn = random_share(y, share, seed, groups)
    assert not set(groups[drawn]) & set(groups[~drawn])
    assert all(len(set(groups[~drawn & (y == code)])) >= 3 for code in range(3))
    np.testing.assert_array_equal(drawn, random_share(2 - y, share, seed, groups))


def test_test_takes_a_share_as_users_write_it():
    X, y = planted((20, 20))
    order = np.argsort(y, kind="stable")
    cohort = cohort_of(X[order], y[order], patient=np.arange(40) // 2)
    first, *others = (
        lay_out(cohort, Settings(test=share, group="patient")).is_test for share in (0.2, "0.2", ["20%"], "1/5")
    )
    assert first.sum() == 8
    np.testing.assert_array_equal(first[::2], first[1::2])
    assert all((first == other).all() for other in others)
    assert (first != lay_out(cohort, Settings(test=0.2, group="patient", seed=1)).is_test).any()
    for wrong, message in {"25": "between 0 and 1", "0": "between 0", "half": "neither", "0.01": "Raise"}.items():
        with pytest.raises(fewmark.FewmarkError, match=message):
            lay_out(cohort, Settings(test=wrong))


@pytest.mark.parametrize(
    ("prepare", "expected"), [([], [protocols.SELECTION]), (["smote"], [protocols.SELECTION, protocols.RESAMPLING])]
)
def test_only_a_recipe_with_smote_is_scored_with_it(prepare, expected):
    recipe = fewmark.Recipe.of(prepare=prepare, published_folds=2, **SMALL)
    results = fewmark.discover(cohort_of(*planted((16, 8))), recipe=recipe, published_protocol=True, test=0.25)
    assert results.published_protocol["protocol"].tolist() == expected


def test_takahashis_split_never_sees_its_blind_samples():
    X, y = planted((20, 15), shift=1.5)
    recipe = light_recipe("part-bfcs")
    first = fewmark.discover(cohort_of(X + 10, y), recipe=recipe, published_protocol=True, folds=4)
    tuned, blind = first.published_protocol.to_dict("records")
    assert (tuned["n_scored"], tuned["optimistic"], blind["n_scored"], blind["optimistic"]) == (26, True, 9, False)
    assert blind["genes_per_model"] == tuned["genes_per_model"]
    predictions = first.published_predictions
    assert blind["accuracy"] == pytest.approx((predictions["label"] == predictions["predicted"]).mean())

    is_blind = np.isin(cohort_of(X, y).samples.index, predictions["sample"])
    other_labels = np.where(is_blind, np.where(y == "class00", "class01", "class00"), y)
    second = fewmark.discover(
        cohort_of(X + 10, other_labels, blind=is_blind), recipe=recipe, published_protocol=True, test="blind=True"
    )
    pd.testing.assert_frame_equal(second.published_predictions.drop(columns="label"), predictions.drop(columns="label"))
    assert second.published_protocol["members_mean"].iloc[1] == pytest.approx(1 - blind["members_mean"])


def test_the_serum_split_is_scored_by_mean_and_by_vote():
    X, y = planted((24, 16), shift=2.0)
    results = fewmark.discover(
        cohort_of(X + 10, y), recipe=light_recipe("pairs-rglm"), published_protocol=True, test=0.25
    )
    table = results.published_protocol.set_index("protocol")
    assert table.index.tolist() == [protocols.TRAINING_OUT_OF_BAG, protocols.SPLIT, protocols.SPLIT_BY_VOTE]
    assert table["n_scored"].iloc[1:].tolist() == [10, 10]
    assert table["accuracy"].min() > 0.7
    assert table["size"].iloc[1] == table["size"].iloc[2]


def test_the_bags_vote_is_a_count_of_their_signs(tmp_path):
    X, y = planted((20, 20), 8, shift=0.8)
    model = fewmark.RGLMClassifier(15, vote=True, random_state=0).fit(X, y)
    bags, values = model.at_stage(model.stage_), X[:, model.stage_columns()[model.stage_]]
    votes = np.mean([values @ bag[1:] + bag[0] > 0 for bag in bags.coefficients_[0]], axis=0)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], votes)
    np.testing.assert_allclose(through_a_model_file(bags, tmp_path / "bags").predict_proba(values)[:, 1], votes)


@pytest.mark.parametrize("sizes", [(15, 12), (15, 12, 9, 6)])
def test_the_svm_against_the_rest_matches_scikit_learn(sizes):
    X, y = planted(sizes, 10, shift=1.0)
    theirs = make_pipeline(MinMaxScaler(), OneVsRestClassifier(SVC(kernel="linear", tol=1e-8))).fit(X, y)
    ours = fewmark.OneAgainstRestSVM(tol=1e-8).fit(X, y)
    margins = X @ ours.coef_.T + ours.intercept_
    np.testing.assert_allclose(margins[:, 1] if len(sizes) == 2 else margins, theirs.decision_function(X), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_random_draws_average_over_good_and_useless_features():
    # Four of the eight features tell the classes apart perfectly, and the others give a guess.
    recipe = fewmark.Recipe.of(
        rankers=[{"step": "random", "n_features_to_select": 1}], classifiers=["svm"], sizes={"min": "all"}
    )
    cohort = cohort_of(*planted((40, 40), 8, shift=10))
    (row,) = fewmark.discover(cohort, recipe=replace(recipe, random_draws=200), test=0.5).random_draws.to_dict(
        "records"
    )
    assert (row["draws"], row["size"], row["accuracy_95th_percentile"]) == (200, 1, 1)
    assert row["accuracy_mean"] == pytest.approx(0.75, abs=0.07)
    assert row["accuracy_sd"] == pytest.approx(0.25, abs=0.07)


@pytest.mark.parametrize("positive", ["class00", "class01"])
def test_an_index_is_scored_on_the_same_complete_samples(positive):
    X, y = planted((20, 20), shift=0.8)
    X[:3, 5] = np.nan
    options = {"published_index": {"F2": 2.0, "f5": -0.5, "intercept": -1}, "positive": positive}
    results = fewmark.discover(cohort_of(X, y), recipe=fewmark.Recipe.of(**SMALL), **options)
    table, index, is_case = (
        results.published_index.set_index("model"),
        (2 * X[3:, 2] - X[3:, 5] / 2 - 1),
        y[3:] == positive,
    )
    assert table["auc"]["the published index"] == pytest.approx(roc_auc_score(is_case, index))
    assert table["sensitivity"]["the published index"] == pytest.approx((index[is_case] > 0).mean())
    held = results.held_out.sort_values("sample").iloc[3:]
    assert table["accuracy"]["the panel"] == pytest.approx((held["label"] == held["predicted"]).mean())
    assert table["auc"].iloc[2] == pytest.approx(table["auc"].iloc[0] - table["auc"].iloc[1])
    assert any("3 samples lack a feature of the index" in warning for warning in results.summary["warnings"])


@pytest.mark.parametrize(
    "text",
    [
        "a\t1.5\nb\t-2\nintercept\t3\n",
        "coef,note,gene\n1.5,x,a\n-2,y,b\n3,z,intercept\n",
        "miRNA;Weight\na;1,5\nb;−2\n\n(Intercept);3\n",
        "a  1.5\nb  -2\nConstant 3\n",
    ],
)
def test_an_index_is_read_as_users_save_it(text, tmp_path):
    (tmp_path / "index.txt").write_text(text, encoding="utf-8")
    assert read_weights(tmp_path / "index.txt") == {"a": 1.5, "b": -2, "intercept": 3}


@pytest.mark.parametrize(
    ("sizes", "index", "message"),
    [((9, 9), {"gone": 1}, "gone"), ((9, 9), {"f1": "high"}, "not a number"), ((9, 9, 9), {"f1": 1}, "two classes")],
)
def test_an_index_that_does_not_suit_is_refused(sizes, index, message):
    with pytest.raises(fewmark.FewmarkError, match=message):
        fewmark.discover(cohort_of(*planted(sizes)), published_index=index)


def test_go_is_split_into_its_parts(tmp_path):
    rows = [f"DB\tP{n}\tG{n}\tenables\tGO:000000{n}\tREF\tIEA\t\t{aspect}\tname\n" for n, aspect in enumerate("PCF")]
    (tmp_path / "go.gaf").write_text("!gaf-version: 2.2\n" + "".join(rows))
    (tmp_path / "go.obo").write_text(
        "[Term]\nid: GO:0000000\nname: child\nnamespace: biological_process\nis_a: GO:0000009\n\n"
        "[Term]\nid: GO:0000009\nname: parent\nnamespace: biological_process\n"
    )
    (tmp_path / "more.gmt").write_text("GOMF_BINDING\t\tG1\nKEGG_APOPTOSIS\t\tG2\n")
    assert read_gene_sets(sorted(tmp_path.iterdir())).collections == {
        "child": "biological process",
        "parent": "biological process",
        "GO:0000001": "cellular component",
        "GO:0000002": "molecular function",
        "GOMF_BINDING": "molecular function",
        "KEGG_APOPTOSIS": "more.gmt",
    }
