"""The methods paragraph has a sentence, with the right values, for every recipe and every option."""

import inspect
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.analysis.methods.discovery import DISCOVERY
from fewmark.analysis.methods.paragraph import WITHOUT_A_SENTENCE
from fewmark.analysis.methods.reading import READING
from fewmark.analysis.methods.recipe import step_phrase
from fewmark.analysis.methods.validation import VALIDATION, training_record
from fewmark.api.running.plan import READING_OPTIONS
from fewmark.recipes.files import built_in_recipes
from fewmark.recipes.recipe import NamedStep
from fewmark.steps.registry import BUILT_IN, step_class
from fewmark.study.design.settings import Settings
from tests.network.simulated import module_genes, simulated_edges
from tests.raw_files import MadeUpArray, probe_ids
from tests.support import cohort_of, light_recipe, planted

SMALL = fewmark.Recipe.of("small", rankers=["welch"], classifiers=["discriminant"], explain=["targets", "enrichment"])
PROBES = [f"cg{number:08}" for number in range(20)]


def write(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def samples_and_probes(folder):
    """Files with something for most options on samples and on reading to act on."""
    X, codes = planted((12, 12, 12, 4), len(PROBES))
    ids = [f"s{row}" for row in range(len(X))]
    labels = pd.Series(codes).map({"class00": "A", "class01": "B", "class02": "NA", "class03": "rare"})
    sheet = pd.DataFrame({"sample": ids, "kind": labels, "site": "north", "plate": np.arange(len(X)) % 2})
    sheet.loc[sheet.index[labels == "A"][:2], "site"] = "far"
    sheet["donor"] = [f"p{row}" for row in range(len(X))]
    sheet.loc[sheet.index[labels == "B"][:2], "donor"] = "twice"
    betas = np.c_[1 / (1 + np.exp(-X / 2)), np.linspace(0.1, 0.9, len(X))].T.round(4)
    header = ["ID_REF", *(cell for sample in ids for cell in (sample, "Detection Pval"))]
    rows = zip([*PROBES, "rs1"], betas, strict=True)
    matrix = write(folder / "betas.tsv", [header, *([p, *(c for b in own for c in (b, 0))] for p, own in rows)])
    genes = [("probe", "chr", "symbol"), *((probe, "X" if n > 17 else 1, f"G{n}") for n, probe in enumerate(PROBES))]
    return matrix, sheet, write(folder / "genes.tsv", genes)


def on_samples(folder):
    matrix, sheet, genes = samples_and_probes(folder)
    sets = write(folder / "sets.gmt", [("first", "", "G0", "G1", "G2"), ("second", "", "G3", "G4")])
    options = {"where": "site=north", "merge": "AB=A,B", "min_class_size": 5, "group": "donor", "keep_labels": "NA"}
    options |= {"include": [PROBES[7]], "exclude": PROBES[8:11], "features": PROBES[:16], "max_detection_p": 0.01}
    options |= {"annotation": genes, "gene_column": "symbol", "gene_sets": sets, "batch": "plate", "permutations": 1}
    options |= {"folds": 4, "repeats": 2, "seed": 7, "min_confidence": 0.8, "positive": "AB", "panel_size": 3}
    return fewmark.discover(matrix, sheet, "kind", recipe=SMALL, scale="beta", **options)


def on_probes(folder):
    matrix, sheet, genes = samples_and_probes(folder)
    sheet = sheet.assign(group=sheet["kind"].map({"A": "soft", "B": "soft"}), fold=np.arange(len(sheet)) % 4)
    options = {"keep_control_probes": True, "keep_sex_probes": True, "family": "group", "fold_column": "fold"}
    return fewmark.discover(matrix, sheet, "kind", recipe=SMALL, annotation=genes, max_panel_size=1, **options)


def patients(seed=0):
    X, y = planted((30, 30), 12, 1.5, seed)
    rng, names = np.random.default_rng(seed), [f"hsa-miR-{9000 + column}" for column in range(12)]
    columns = {
        "age": rng.normal(60, 9, 60).round(),
        "months": rng.integers(1, 60, 60),
        "dead": rng.integers(2, size=60),
    }
    sheet = pd.DataFrame({"sample": [f"c{seed}-{row}" for row in range(60)], "label": y, **columns})
    return pd.DataFrame(X + 10, sheet["sample"], names), sheet.assign(city=np.resize(["Oslo", "Lima", "Pune"], 60))


INDEX = {"hsa-miR-9002": 1, "hsa-miR-9003": -1}


def clinical(folder):
    targets = write(
        folder / "targets.tsv", [("miRNA", "Target Gene"), *((f"hsa-miR-{9000 + n}", "G") for n in range(9))]
    )
    options = {"specificity": 0.8, "prevalence": 0.02, "covariates": "age", "survival": "months,dead", "test": 0.25}
    options |= {"reference": ["hsa-miR-9010", "hsa-miR-9011"], "published_protocol": True, "published_index": INDEX}
    recipe = replace(SMALL, published_folds=3)
    return fewmark.discover(*patients(), "label", recipe=recipe, targets=targets, panel_size=2, **options)


def by_study(folder):
    X, sheet = patients()
    header = ["id", "name", *(f"{sample}_{quantity}" for sample in X.index for quantity in ("TPM", "FPKM"))]
    rows = [[f"row{n}", name, *np.repeat(2 ** X[name].to_numpy(), 2).round(2)] for n, name in enumerate(X)]
    options = {"study": "city", "quantity": "FPKM", "feature_column": "name", "panel_size": 2}
    return fewmark.discover(write(folder / "both.tsv", [header, *rows]), sheet, "label", recipe=SMALL, **options)


def from_anndata(folder):
    X, sheet = patients()
    data = pytest.importorskip("anndata").AnnData(X, sheet.set_index("sample"), layers={"logs": X.to_numpy()})
    return fewmark.discover(data, label="label", layer="logs", test="city=Oslo", recipe=SMALL, panel_size=2)


def from_arrays(folder):
    array, (X, y) = MadeUpArray(probe_ids(300)), planted((6, 6), 300)
    for row, values in enumerate(1 / (1 + np.exp(-X))):
        array.write(folder / "idats", f"s{row}", values, brightness=9000 if row else 0, seed=row)
    labels = pd.Series(y, [f"s{row}" for row in range(len(y))], name="label")
    manifest = array.illumina(folder / "manifest.csv")
    return fewmark.discover(folder / "idats", labels, "label", manifest=manifest, recipe=SMALL, panel_size=2, folds=4)


def external(folder):
    X, sheet = patients()
    X.T.to_csv(folder / "first.tsv", sep="\t")
    model = fewmark.discover(folder / "first.tsv", sheet, "label", recipe=SMALL, panel_size=2, folds=4).model
    X, sheet = patients(seed=1)
    X.T.to_csv(folder / "second.tsv", sep="\t")
    sheet = sheet.assign(label=np.where(sheet.index < 2, "other", sheet["label"]), donor=sheet.index // 2)
    options = {"where": {"city": ["Oslo", "Lima"]}, "study": "city", "group": "donor", "ignore_ids": "patients"}
    options |= {"positive": "class00", "min_confidence": 0.7, "prevalence": 0.05, "survival": "months,dead"}
    return fewmark.validate(model, folder / "second.tsv", sheet, "label", published_index=INDEX, **options)


def on_a_network(folder):
    edges, known = simulated_edges(), write(folder / "known.txt", [[gene] for gene in module_genes()])
    genes = pd.unique(edges.iloc[:, :2].to_numpy().ravel())
    symbols = write(folder / "symbols.tsv", [("#string_protein_id", "preferred_name"), (genes[0], "RENAMED")])
    counts = pd.DataFrame({"gene": genes, "papers": np.arange(len(genes)) % 3, "unused": np.arange(len(genes)) % 2})
    options = {"covariates": counts, "match": "papers", "compare": "elm", "folds": 2, "repeats": 2, "seed": 4}
    return fewmark.prioritize(edges, known, method="walk", id_map=symbols, **options)


#: For each run, what each option must make its paragraph say. Other keys are sentences that no option asks for.
EXPECTED = {
    on_samples: {
        "matrix": "The 40 samples of betas.tsv",
        "label": "with a class in 'kind'",
        "seed": "(seed 7)",
        "scale": "The values were stated to be beta values.",
        "max_detection_p": "Values with a detection p-value above 0.01 were made missing.",
        "keep_labels": "just as they are spelt: NA.",
        "dropped probes": "Removed before the analysis: 1 control or SNP (rs) probe, 2 sex-chromosome probes, ",
        "features": "2 features outside a given list of 16",
        "exclude": "3 features excluded by name.",
        "where": "Only samples in which 'site' is north were used, which left out 2.",
        "merge": "Samples of A and B were given the class 'AB'.",
        "min_class_size": "fewer than 5 training patients were dropped, with their samples: rare (4).",
        "what is left": "among 13 features, in a cohort of 34 samples and 2 classes: AB (22) and NA (12).",
        "positive": "The positive class was 'AB'.",
        "recipe": "The recipe was 'small'.",
        "panel_size": "The panel size was fixed beforehand at 3.",
        "include": "1 marker was forced into every panel: cg00000007.",
        "min_confidence": "declined below a confidence of 0.8,",
        "folds": "stratified nested 4-fold cross-validation",
        "repeats": "repeated 2 times",
        "group": "Samples with the same 'donor' were treated as one patient's.",
        "batch": "The 2 batches in 'plate' were tested against the class",
        "permutations": "run again on 1 shuffle of the labels.",
        "annotation": "mapped to genes with genes.tsv",
        "gene_column": "by its column 'symbol'",
        "gene_sets": "2 gene sets were read from sets.gmt, and the test was hypergeometric.",
    },
    on_probes: {
        "keep_control_probes": "Any control and SNP (rs) probes",
        "keep_sex_probes": "any probes on X and Y were kept.",
        "all are searched": "among 21 features",
        "family": "one of the 2 families in 'group'",
        "fold_column": "nested 4-fold cross-validation on the folds in 'fold'.",
        "max_panel_size": "That size was set by the cap of 1 that was asked for, not by the data.",
    },
    clinical: {
        "specificity": "a threshold set for a specificity of 80%",
        "prevalence": "at a prevalence of 2%.",
        "covariates": "The covariates (age) were in every model",
        "reference": "the final model's are hsa-miR-9010, hsa-miR-9011.",
        "survival": "Survival ('months', 'dead') was compared",
        "test": "The test set was a random 25% of each class",
        "confounders": "were tested for confounding with the class",
        "its size": "a test set of 15 samples",
        "published_protocol": "ranking on all training samples, 3-fold cross-validation of the classifier alone",
        "published_index": "A published index of 2 features was computed for the 15 scored samples",
        "targets": "among 9 pairs of a miRNA and a gene.",
    },
    by_study: {
        "study": "left out each of the 3 studies in 'city'",
        "its step": "fitting of class differences within each 'city'",
        "quantity": "the quantity 'FPKM'",
        "feature_column": "the feature ids in the column 'name'",
    },
    from_anndata: {"layer": "read with the layer 'logs'.", "test": "was the samples in which 'city' is Oslo."},
    from_arrays: {
        "manifest": "with the design in manifest.csv.",
        "processing": "noob",
        "failure": "1 array was left out for failing quality control.",
    },
    on_a_network: {
        "method": "by a random walk",
        "known": "known genes in known.txt,",
        "id_map": "translated into symbols with symbols.tsv.",
        "folds, repeats and seed": "2 stratified folds, 2 times over (seed 4)",
        "covariates and match": "matched on degree and, separately, on papers (",
        "compare": "The same folds were used for ELM and",
    },
    external: {
        "model": "2 markers for 2 classes had been trained by the recipe 'small' on 60 samples of first.tsv",
        "its score": "scored by stratified nested 4-fold cross-validation",
        "matrix": "on 38 samples of second.tsv",
        "label": "second.tsv (classes in 'label')",
        "scale": "The values were judged to be log-scale values.",
        "where": "'city' is Oslo or Lima were used, which left out 20.",
        "outsiders": "2 samples were of a class that the model lacks",
        "study": "Each cohort in 'city' (Lima and Oslo) was also scored alone.",
        "group": "Samples with the same 'donor' counted as one patient",
        "ignore_ids": "Patient ids were taken to equal the training ones only by chance.",
        "positive": "The positive class was 'class00'.",
        "min_confidence": "A call needed a confidence of 0.7.",
        "prevalence": "at a prevalence of 5%.",
        "survival": "Survival ('months', 'dead') was compared",
        "published_index": "computed for the 38 scored samples",
    },
}


def parameters(function):
    return {name for name, one in inspect.signature(function).parameters.items() if one.kind != one.VAR_KEYWORD}


def test_every_option_has_a_sentence_or_a_reason_for_none():
    options = parameters(fewmark.discover) | {field.name for field in fields(Settings)} | set(READING_OPTIONS)
    assert options - DISCOVERY.options - WITHOUT_A_SENTENCE.keys() == set()
    assert (parameters(fewmark.validate) | set(READING_OPTIONS)) - VALIDATION.options <= WITHOUT_A_SENTENCE.keys()
    assert DISCOVERY.options | WITHOUT_A_SENTENCE.keys() == options


def test_every_sentence_of_an_option_is_tested_below():
    assert DISCOVERY.options <= {key for run in EXPECTED.keys() - {external, on_a_network} for key in EXPECTED[run]}
    # Reading options share their sentences with discover, where they are tested.
    assert parameters(fewmark.validate) - WITHOUT_A_SENTENCE.keys() - READING.options <= EXPECTED[external].keys()


@pytest.mark.parametrize("run", EXPECTED)
def test_each_option_gives_its_sentence(run, tmp_path):
    paragraph = run(tmp_path).summary["methods"]
    assert {key: words for key, words in EXPECTED[run].items() if words not in paragraph} == {}, paragraph
    # Nor may it claim what was not done.
    for words in ("shuffle", "forced", "batches", "published protocol", "prevalence", "were dropped"):
        assert (words in paragraph) == any(
            words in said or words.replace(" ", "_") == key for key, said in EXPECTED[run].items()
        )


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_step_has_its_words_and_shows_each_changed_setting(name):
    step = step_class(name)()
    assert step.method
    for setting in step.get_params().keys() - {"n_jobs"}:
        changed = step_class(name)(**{setting: 987})
        assert "987" in step_phrase(NamedStep.of(name, changed)), setting


RECIPES = {
    "default": ["forward selection of markers", "a linear discriminant", "from 1 to all that the ranking had"],
    "portable": ["against up to 200 reference features", "noise = 0.5", "a variance of 1.5"],
    "shallow": ["a single read (keeping at most 2,000)", "Every feature that a ranker kept was used."],
    "boruta-ifs": ["Boruta with 20 trees", "LASSO", "LightGBM", "Monte Carlo",
                   "after SMOTE", "0.02 of the best inner weighted F1"],
    "mcfs-ifs": ["one class against one", "each class against the rest", "max_features = weka", "RIPPER", "inner MCC"],
    "pairs-rglm": ["the 10 nearest", "keeping at most 250", "keeping at most 80", "(RGLM) of 20 bags",
                   "out-of-bag accuracy."],
    "pairs-vote": ["centring of each sample", "withstand a shift", "max_pairs = 25", "one standard error"],
    "part-bfcs": ["a reconstruction of the PART filter", "BFCS (3 combination models of at most 3 genes"],
    "takahashi-filters": ["Student's t-test", "a random draw", "The mean of 3 random draws of 50 features"],
    "takahashi-wrappers": ["FNN-SWEEP", "three nearest neighbours", "multiple regression", "weighted voting"],
}  # fmt: skip


@pytest.mark.parametrize("name", built_in_recipes())
def test_each_recipe_names_its_steps_and_its_winner(name):
    X, y = planted((12, 12), 50)
    recipe = replace(light_recipe(name), random_draws=3, explain=())
    if name == "takahashi-wrappers":
        recipe = replace(recipe, rankers=recipe.rankers[:1])
    options = {"published_protocol": name == "pairs-rglm", "max_panel_size": 3 if name.endswith("-ifs") else None}
    summary = fewmark.discover(cohort_of(X + 10, y), recipe=recipe, test=0.25, **options).summary
    paragraph, panel = summary["methods"], summary["panel"]
    assert [words for words in RECIPES[name] if words not in paragraph] == [], paragraph
    assert all(step_phrase(entry) in paragraph for entry in (*recipe.rankers, *recipe.samplers, *recipe.classifiers))
    assert "log2(x + 1)" not in paragraph  # these values are logs already
    assert f"The final model, with {panel['size']} marker" in paragraph
    winner = f"chose the ranker '{panel['ranker']}' with the classifier '{panel['classifier']}'"
    assert (winner in paragraph) == (len(recipe.rankers) * len(recipe.classifiers) > 1)


def test_a_size_that_a_floor_set_is_not_credited_to_the_data():
    X, y = planted((20, 20), 120, shift=0)
    X[:, :60] += 6 * (y == "class00")[:, None]
    paragraph = fewmark.discover(cohort_of(X + 10, y), recipe="pairs-vote", test=0.25).summary["methods"]
    assert "Panel sizes from the recipe's floor of 40 to" in paragraph
    assert (
        "with 40 markers, was fitted on all 30 training samples. That size was set by the recipe's floor of 40"
        in paragraph
    )
    free = fewmark.discover(cohort_of(X + 10, y), recipe=SMALL, test=0.25).summary["methods"]
    assert "not by the data" not in free


def test_spoilt_samples_and_each_folds_winner_are_counted():
    X, y = planted((15, 15), 200)
    X[0] = X[0, 0]
    recipe = fewmark.Recipe.of(rankers=["welch", "random"], classifiers=["discriminant"])
    paragraph = fewmark.compare(cohort_of(X + 10, y), recipe=recipe, panel_size=2, folds=4).summary["methods"]
    assert "1 spoilt sample was left out of training (" in paragraph
    assert "fitted on all 29 training samples" in paragraph
    assert "The scored folds chose welch-discriminant (4)." in paragraph


def test_a_model_does_not_keep_file_names_that_are_sample_ids():
    cohort = cohort_of(*planted())
    assert training_record(replace(cohort, source="GSE1.txt"))["source"] == "GSE1.txt"
    assert "s001" not in training_record(replace(cohort, source="s001.tsv, s002.tsv and 58 more"))["source"]
