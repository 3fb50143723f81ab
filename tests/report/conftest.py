"""Result folders from small simulated cohorts, each made once."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.data.findings import Findings
from fewmark.report.page import render
from fewmark.steps.explain.base import Explainer
from tests.network.simulated import module_genes, simulated_edges
from tests.report.cases import BATCHES, CLASSES, FEATURES, SAMPLE
from tests.support import planted


class OwnExplainer(Explainer):
    def explain(self, fit):
        return Findings(tables={"own_table": pd.DataFrame({"my_column": ["<u>mine</u>", None], "x": [1.5, np.nan]})})


def cohort(sizes, classes, n_features=40, seed=0, shift=2.5):
    X, y = planted(sizes, n_features, shift, seed)
    ids = [SAMPLE, *(f"s{seed}-{number}" for number in range(1, len(y)))]
    features = [*FEATURES, *(f"f{number}" for number in range(len(FEATURES), n_features))]
    rng = np.random.default_rng(seed)
    sheet = {"label": [classes[int(name[5:])] for name in y], "site": rng.choice(BATCHES, len(y))}
    sheet = pd.DataFrame(sheet | {"age": rng.integers(20, 90, len(y))}, pd.Index(ids, name="sample"))
    return pd.DataFrame(X, ids, features), sheet


def everything(out):
    matrix, sheet = cohort((12, 12, 10, 8), CLASSES)
    genes = {feature: f"GENE{number}" for number, feature in enumerate(matrix)}
    files = {
        name: out.with_name(f"{name}.{kind}")
        for name, kind in [("annotation", "tsv"), ("targets", "tsv"), ("gene_sets", "gmt")]
    }
    pd.DataFrame(genes.items(), columns=["probe", "gene"]).to_csv(files["annotation"], sep="\t", index=False)
    links = [(feature, f"GENE{(3 * number + step) % 40}") for number, feature in enumerate(matrix) for step in range(4)]
    pd.DataFrame(links, columns=["mirna", "gene"]).to_csv(files["targets"], sep="\t", index=False)
    sets = (f"<em>set</em> ${start}$\t\t" + "\t".join(list(genes.values())[start : start + 8]) for start in (0, 8, 16))
    files["gene_sets"].write_text("\n".join(sets))
    recipe = fewmark.Recipe.of(
        rankers=["joint-panel", "student"],
        classifiers=["logistic", "tree"],
        explain=[
            "markers",
            "rules",
            "overlap",
            "enrichment",
            "targets",
            "covariates",
            "expansion",
            ("own", OwnExplainer()),
        ],
        published_folds=3,
    )
    options = {"batch": "site", "permutations": 1, "published_protocol": True, "max_panel_size": 6, "folds": 4}
    return fewmark.compare(matrix, sheet, "label", out, recipe=recipe, jobs=1, **options, **files)


def many_classes(out):
    names = [
        f"Undifferentiated sarcoma of kind {number}, with a rearrangement of an unusual gene" for number in range(40)
    ]
    return fewmark.discover(*cohort((5,) * 40, names, 90, shift=5), "label", out, panel_size=40, folds=4, jobs=1)


def no_marker(out):
    recipe = fewmark.Recipe.of(
        rankers=[{"step": "student", "alpha": 1e-12}], classifiers=["logistic"], explain=["markers"]
    )
    return fewmark.discover(*cohort((10, 10), "AB", shift=0), "label", out, recipe=recipe, jobs=1)


def one_marker(out):
    return fewmark.discover(*cohort((10, 10), "AB", shift=0), "label", out, panel_size=1, jobs=1)


def enrichment(out):
    genes = [f"G{number}" for number in range(200)]
    return fewmark.enrich([*genes[:10], "absent"], genes, {"first": genes[:12], "last": genes[100:]}, out)


def network(out):
    return fewmark.prioritize(simulated_edges(), module_genes(), out, method="walk", repeats=1, jobs=1)


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    """A function from a case's name to its results, saved with their report. Warnings are errors."""

    def validation(out):
        """The cohort lacks two of the model's classes, and has one of its own."""
        return fewmark.validate(made("everything"), *cohort((8, 8, 3), [*CLASSES[:2], "new"], seed=1), "label", out)

    makers = {
        make.__name__: make
        for make in (everything, many_classes, no_marker, one_marker, validation, enrichment, network)
    }

    @cache
    def made(name):
        with warnings.catch_warnings(action="error", category=UserWarning):
            return makers[name](tmp_path_factory.mktemp(name) / "out")

    return made


@pytest.fixture(scope="session")
def large(results, tmp_path_factory):
    """A report of 2,455 samples in 40 classes, with 15,000 gene sets, made by simulating the long tables."""
    small, rng, n = results("many_classes"), np.random.default_rng(0), 2455
    samples = [f"TCGA-{rng.integers(99):02}-{number:04}" for number in range(n)]
    held_out, values = (
        small.tables[name].sample(n, replace=True, random_state=0) for name in ("held_out", "panel_values")
    )
    probes = np.char.add("cg", rng.integers(10**7, 10**8, 200).astype(str))
    held_out = held_out.assign(sample=samples, confidence=np.r_[rng.uniform(0.3, 1, n - 1), 0.111])
    held_out["evidence"] = ["; ".join(rng.choice(probes, 3)) for _ in samples]
    values.iloc[:, 2:] += rng.normal(0, 0.5, values.iloc[:, 2:].shape).astype(np.float32)
    sets = results("enrichment").enrichment.iloc[[0] * 15_000].assign(p=np.sort(rng.random(15_000)), group="")
    sets["set"] = [" ".join(rng.choice(probes, 5)) for _ in range(len(sets))]
    tables = {"held_out": held_out, "panel_values": values.assign(sample=samples), "enrichment": sets}
    folder = tmp_path_factory.mktemp("large")
    (folder / "report.html").write_text(render(fewmark.Results(small.summary, small.tables | tables)), encoding="utf-8")
    return folder, held_out
