import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import check_estimator

import fewmark
from fewmark import FewmarkError, PanelClassifier, Recipe, discover
from fewmark.recipes.files import built_in_recipes
from fewmark.study.design.filters import class_code
from fewmark.study.search.panels import StagedFitter
from tests.support import cohort_of, light_recipe, planted

PLANTED = {f"f{column}" for column in range(6)}


@pytest.fixture(scope="module")
def cohort():
    X, y = planted((30, 20, 10), shift=2.0)
    return cohort_of(
        X,
        y,
        site=np.array(["A", "b", "C"])[np.arange(60) % 3],
        patient=np.unique(y, return_inverse=True)[1] * 100 + np.arange(60) // 6,
    )


@pytest.fixture(scope="module")
def saved(cohort, tmp_path_factory):
    return discover(cohort, out=tmp_path_factory.mktemp("saved") / "out")


def test_planted_markers_are_found_and_scored_as_scikit_learn_would(saved):
    held = pd.read_csv(saved.folder / "held_out.tsv", sep="\t")
    scores = json.loads((saved.folder / "summary.json").read_text())["held_out"]
    assert set(saved.panel["feature"][:3]) <= PLANTED
    assert sorted(held["sample"]) == [f"s{row:03d}" for row in range(60)]
    assert scores["balanced_accuracy"]["value"] == pytest.approx(
        metrics.balanced_accuracy_score(held["label"], held["predicted"])
    )
    assert scores["mcc"]["value"] == pytest.approx(metrics.matthews_corrcoef(held["label"], held["predicted"]))
    assert scores["mcc"]["value"] > 0.8
    assert all(score["low"] < score["high"] for score in scores.values())


def test_threads_and_sample_order_change_nothing(cohort, saved):
    other = discover(cohort.subset(np.random.default_rng(0).permutation(60)), jobs=1)
    for name, table in saved.tables.items():
        pd.testing.assert_frame_equal(other.tables[name], table, check_exact=True)


def test_a_finished_folder_is_kept(cohort, saved, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in saved.folder.rglob("*")}
    assert discover(cohort, out=saved.folder).model.panel == saved.model.panel
    with pytest.raises(FewmarkError, match="other data, settings"):
        discover(cohort, out=saved.folder, seed=1)
    assert {path: path.stat().st_mtime_ns for path in saved.folder.rglob("*")} == before
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FewmarkError, match=r"other work \(notes.txt\)"):
        discover(cohort, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_results_that_were_read_can_be_saved_elsewhere(saved, tmp_path):
    fewmark.Results.read(saved.folder).save(tmp_path)
    for name in ("model.fewmark", "panel.tsv", "held_out.tsv"):
        assert (tmp_path / name).read_bytes() == (saved.folder / name).read_bytes()


def test_groups_stay_in_one_fold_in_every_repeat(cohort):
    held = discover(cohort, group="Patient", repeats=2, max_panel_size=4).held_out
    assert len(held) == 120
    assert held.groupby(["repeat", held["sample"].map(cohort.column("patient"))])["fold"].nunique().max() == 1
    assert (held.groupby("sample")["fold"].nunique() > 1).any()


def test_a_duplicate_stays_with_its_original():
    X, y = planted(n_features=300)
    X[1], y[1] = X[0] + 0.01, y[0]
    results = discover(cohort_of(X, y), repeats=3, panel_size=2)
    assert results.repeats[["sample_a", "sample_b"]].to_numpy().tolist() == [["s000", "s001"]]
    assert results.held_out.query("sample in ['s000', 's001']").groupby("repeat")["fold"].nunique().max() == 1


def test_where_include_exclude_and_sizes(cohort):
    results = discover(cohort, where="site=a, B", include="f20,F21", exclude=["f0", "f1"], panel_size=7)
    panel = results.panel["feature"].tolist()
    assert (len(results.held_out), len(panel), panel[:2]) == (40, 7, ["f20", "f21"])
    assert not {"f0", "f1"} & set(results.rankings["feature"])
    capped = discover(cohort, max_panel_size=2).summary["panel"]
    assert (capped["size"], capped["cap_binds"]) == (2, True)


def test_a_class_of_three_works_and_a_smaller_one_is_named():
    cohort = cohort_of(*planted((10, 3, 2)))
    with pytest.raises(FewmarkError, match=r"class02 \(2\).*--min-class-size 3"):
        discover(cohort)
    assert discover(cohort, min_class_size=3).summary["data"]["classes"] == {"class00": 10, "class01": 3}


@pytest.mark.parametrize(
    ("names", "positive"),
    [
        (("Cancer", "Control"), "Cancer"),
        (("healthy", "sick"), "sick"),
        (("+", "-"), "+"),
        (("IDHmut", "IDHwt"), "IDHmut"),
        (("A", "B"), "B"),
    ],
)
def test_a_control_is_not_the_positive_class(names, positive):
    assert names[class_code(np.array(names), None)] == positive


def test_a_test_sample_that_repeats_a_training_one_is_not_scored():
    X, y = planted(n_features=300)
    X[0], y[0] = X[59], y[59]
    results = discover(cohort_of(X, y, split=np.arange(60) < 12), test="split=true", panel_size=2)
    assert results.held_out["sample"].tolist() == [f"s{row:03d}" for row in range(1, 12)]
    assert any("repeat a training sample" in warning for warning in results.summary["warnings"])


def test_ninety_classes():
    results = discover(cohort_of(*planted((4,) * 90, n_features=180, shift=8)), panel_size=90)
    assert results.summary["held_out"]["accuracy"]["value"] > 0.8


def test_nothing_to_find_gives_equal_probabilities(tmp_path):
    results = discover(cohort_of(np.ones((12, 5)), np.arange(12) % 2), out=tmp_path)
    assert results.panel.empty
    assert set(results.held_out["confidence"]) == {0.5}
    assert any("No marker was found" in warning for warning in results.summary["warnings"])
    assert set(fewmark.load(tmp_path).predict(cohort_of(np.ones((2, 5)), [0, 1]))["call"]) == {"no call"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "site=Z"}, "names 'Z'"),
        ({"where": "site"}, "COLUMN=VALUE"),
        ({"group": "patinet"}, "Did you mean 'patient'"),
        ({"include": "nothing,f1"}, "not among those.*nothing"),
        ({"include": "f1,f2,f3", "panel_size": 2}, "--include names 3"),
        ({"include": "f1", "recipe": "pairs-vote"}, "chooses its own"),
        ({"panel_size": 1, "recipe": "pairs-vote"}, "smallest panel of"),
        ({"panel_size": 3, "max_panel_size": 5}, "cannot be used together"),
        ({"folds": 100, "group": "none"}, "more than the 60"),
        ({"group": "patient", "fold_column": "site"}, "parts the samples of one"),
        ({"group": "patient", "test": "site=A"}, "parts the samples of one"),
        ({"positive": "class00"}, "for two classes"),
        ({"family": "site"}, "more than one 'site'"),
        ({"recipe": "defualt"}, "Did you mean 'default'"),
    ],
)
def test_mistakes_are_named(cohort, options, message):
    with pytest.raises(FewmarkError, match=message):
        discover(cohort, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rankers = [", "Invalid value"),
        ('rankers = ["welch"]', "'classifiers' is wrong"),
        ('rankers = ["welsh"]\nclassifiers = ["svm"]', "Did you mean 'welch'"),
        ('rankers = ["svm"]\nclassifiers = ["svm"]', "cannot stand under 'rankers'"),
        ('rankers = ["welch"]\nclassifiers = ["welch"]', "cannot stand under 'classifiers'"),
        ('rankers = ["welch", "welch"]\nclassifiers = ["svm"]', "own `name`"),
        ('rankers = ["welch"]\nclassifiers = [{step = "forest", n_estimator = 5}]', "Did you mean 'n_estimators'"),
        ('rankers = ["welch"]\nclassifiers = [{step = "forest", n_estimators = -5}]', "n_estimators must be"),
        ('rankers = ["welch"]\nclassifiers = ["os.system"]', "not a scikit-learn estimator"),
        ('rankers = ["welch"]\nclassifiers = ["svm"]\n[sizes]\nmetric = "luck"', "sizes.metric"),
        (
            'prepare = ["sklearn.preprocessing.StandardScaler"]\nrankers = ["welch"]\nclassifiers = ["svm"]',
            "fewmark.Transform",
        ),
    ],
)
def test_a_bad_recipe_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(FewmarkError, match=f"mine.toml.*{message}"):
        Recipe.load(tmp_path / "mine.toml")


def test_two_rankers_and_two_classifiers_with_a_third_partys(cohort, tmp_path, caplog):
    caplog.set_level("INFO", "fewmark")
    recipe = Recipe.of(rankers=["random", SelectKBest(k=8)], classifiers=["logistic", GaussianNB()], sizes={"max": 6})
    results = discover(cohort, out=tmp_path, recipe=recipe)
    assert (len(results.candidates), results.curve["arm"].nunique()) == (8, 4)
    assert results.summary["panel"]["ranker"] == "SelectKBest"
    assert "'GaussianNB' can be compared but not saved" in caplog.text
    assert len(list(tmp_path.glob("candidates/*logistic*"))) == len(list(tmp_path.glob("candidates/*"))) == 4
    assert set(results.comparison.query("ranker == 'random'")["verdict"]) == {"worse"}


def test_compare_gives_each_recipe_the_score_it_has_alone(cohort, saved):
    weak = Recipe.of("weak", rankers=["random"], classifiers=["logistic"], sizes={"max": 2})
    results = fewmark.compare(cohort, recipe=["default", weak])
    table = results.comparison.set_index("method")
    assert table.loc["default", "log_loss"] == pytest.approx(saved.summary["held_out"]["log_loss"]["value"])
    assert table.loc["weak", "difference_high"] < 0
    assert results.summary["held_out"] == saved.summary["held_out"]


def test_batch_audit_and_permutations():
    X, y = planted((30, 30), shift=0)
    batch = np.where((y == "class00") ^ (np.arange(60) % 6 == 0), "one", "two")
    X[batch == "one", :3] += 5
    summary = discover(cohort_of(X, y, batch=batch), batch="batch", permutations=3, panel_size=3).summary
    assert summary["held_out"]["balanced_accuracy"]["value"] > 0.7
    assert summary["audits"]["batch"]["confounded"]
    assert summary["audits"]["batch"]["leave_one_batch_out"]["value"] < 0.6
    assert summary["audits"]["permutation"]["p"] == 0.25


@pytest.mark.parametrize("name", built_in_recipes())
def test_every_recipe_saves_models_that_predict(name, tmp_path):
    X, y = planted((18, 14), n_features=24)
    X[:, :4] += 1
    split = np.where(np.arange(32) % 4, "train", "test")
    cohort = cohort_of(np.exp(X / 2 + 5), y, split=split)
    results = discover(cohort, recipe=light_recipe(name), test="split=test")
    results.model.save(tmp_path / "model.fewmark")
    again = fewmark.load(tmp_path / "model.fewmark").predict(cohort.subset(split == "test"))
    pd.testing.assert_frame_equal(again, results.held_out.drop(columns=["fold", "label"]))
    assert results.summary["held_out"]["accuracy"]["value"] >= 0.75


def test_a_tree_model_predicts_as_its_written_rules(cohort):
    recipe = Recipe.of(rankers=["welch"], classifiers=["tree"], explain=["rules"], sizes={"max": 4})
    results, new = discover(cohort, recipe=recipe), cohort_of(*planted(shift=1, seed=3))
    rules = results.rules[results.rules["candidate"] == results.summary["panel"]["candidate"]]
    frame, by_rules = new.to_frame(), pd.Series("", new.samples.index)
    for rule, name in zip(rules["rule"], rules["class"], strict=True):
        by_rules[frame.eval(rule.replace(" AND ", " and "))] = name
    assert by_rules.tolist() == results.model.predict(new)["predicted"].tolist()


def test_a_cohort_can_be_relabelled(cohort):
    assert list(discover(replace(cohort, label=None), label="site", panel_size=1).model.classes) == ["A", "C", "b"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_panel_classifier_passes_scikit_learn_checks():
    results = check_estimator(PanelClassifier(2), on_fail=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}


def test_panel_classifier_names_its_panel(cohort):
    frame = cohort.to_frame()
    fitted = PanelClassifier(3).fit(frame, cohort.labels)
    assert set(fitted.panel_) == set(frame.columns[fitted.get_support()]) <= PLANTED
    assert fitted.predict_calls(frame)["predicted"].tolist() == fitted.predict(frame).tolist()


class Centred(fewmark.Transform):
    def _fit(self, X):
        self.means_ = np.asarray(X).mean(axis=0)

    def apply(self, X):
        return X.map(lambda block, columns: block - self.means_[columns])


class LessSampleMean(fewmark.Transform):
    def apply(self, X):
        means = np.asarray(X).mean(axis=1, keepdims=True)
        return X.map(lambda block, _: block - means)


@pytest.mark.parametrize(("step", "n_inputs"), [(Centred, 4), (LessSampleMean, 30)])
def test_a_users_transform_gives_a_model_that_agrees_with_its_curve(step, n_inputs, tmp_path):
    X, y = planted()
    recipe = Recipe.of(prepare=[step()], rankers=["joint-panel"], classifiers=["logistic"])
    results = discover(cohort_of(X + np.arange(30), y), recipe=recipe, panel_size=4)
    assert results.summary["held_out"]["accuracy"]["value"] == results.curve["accuracy"].iloc[-1] > 0.9
    assert len(results.model.model.inputs) == n_inputs
    assert any("no model file" in warning for warning in results.summary["warnings"])
    fewmark.register(step.__name__, step)
    results.model.save(tmp_path / "model")
    assert fewmark.load(tmp_path / "model").panel == results.model.panel


def test_a_fold_whose_first_stage_is_too_large_still_has_a_panel():
    X, y = planted((20, 20), shift=1.5)
    recipe = Recipe.of(rankers=["welch"], classifiers=[{"step": "bfcs", "n_models": 4}])
    fitter = StagedFitter(recipe.classifiers[0], fitted=fewmark.BFCSClassifier(n_models=4).fit(X, y))
    panels, places = fitter.panels(np.arange(30)[:, None], np.array([2, 3]))
    assert ([panel.n_markers for panel in panels], places.tolist()) == ([4], [0, 0])


def test_steps_that_differ_only_in_a_lambda_share_no_work():
    first, second = (Recipe.of(rankers=[SelectKBest(lambda X, y: X[0])], classifiers=["svm"]) for _ in range(2))
    assert first.rankers[0].key != second.rankers[0].key


def test_neither_odd_samples_nor_test_rows_set_the_scale():
    X, y = planted()
    counts, is_test = np.round(np.exp(X / 2 + 4)), np.arange(60) < 30
    assert cohort_of(counts + 0.5 * (np.arange(60) < 12)[:, None], y).scale == "counts"
    cohort = cohort_of(counts + 0.5 * is_test[:, None], y, is_test=is_test)
    assert discover(cohort, test="is_test=true", panel_size=2).summary["data"]["scale"] == "counts"


def test_samples_without_a_prediction_count_as_wrong():
    X, y = planted()
    X[:9] = np.nan
    results = discover(cohort_of(X, y), panel_size=4)
    right = results.held_out["predicted"] == results.held_out["label"]
    assert results.summary["held_out"]["accuracy"]["value"] == pytest.approx(right.mean())


def test_another_librarys_refusal_names_its_step():
    recipe = Recipe.of(prepare=["imblearn.over_sampling.SMOTE"], rankers=["welch"], classifiers=["logistic"])
    with pytest.raises(FewmarkError, match="'SMOTE' failed on a training set"):
        discover(cohort_of(*planted((20, 6))), recipe=recipe)


def test_an_array_with_a_label_vector_and_any_class_names():
    X, y = planted(shift=1.5)
    renamed = pd.Series(y).map({"class00": 10, "class01": 2, "class02": 1})
    first, second = (
        discover(X, y, panel_size=np.int64(4)),
        discover(pd.DataFrame(X).add_prefix("x"), renamed, panel_size=4),
    )
    assert first.model.panel == second.model.panel
    assert first.held_out["fold"].tolist() == second.held_out["fold"].tolist()
    assert (fewmark.predict(first, X)["predicted"] == y).mean() > 0.8


def test_a_covariate_does_not_take_over_a_join_of_default_indices():
    X, y = planted()
    sheet = pd.DataFrame({"y": y, "run_order": np.random.default_rng(0).permutation(60)})
    with pytest.raises(FewmarkError, match="run_order"):
        discover(pd.DataFrame(X).add_prefix("x"), sheet, "y")


def test_a_test_set_without_a_class_or_with_wrong_calls_is_flagged():
    X, y = planted((40, 20, 20))
    is_test = (y == "class00") & (np.arange(80) < 40)
    X[is_test] = planted((1, 40), seed=1)[0][: is_test.sum()]
    warnings = " ".join(discover(cohort_of(X, y, t=is_test), test="t=true", panel_size=6).summary["warnings"])
    assert "calls are right" in warnings
    assert "these classes: class01, class02" in warnings


def test_a_panel_that_loses_to_random_ones_is_said_to():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 30)) + 2 * y[:, None] * (np.arange(30) >= 3)
    warnings = discover(cohort_of(X, y), include="f0,f1,f2", panel_size=3).summary["warnings"]
    assert any(warning.startswith("Random panels of the same size do better") for warning in warnings)
