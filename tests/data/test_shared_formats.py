"""Real files, through the library and through `inspect`, against answers worked out elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest

from fewmark.api.inspect import inspect
from fewmark.data.io.knowledge import read_annotation, read_gene_sets, read_targets
from fewmark.data.io.knowledge.network import read_known_genes
from fewmark.data.io.read_cohort import read_cohort
from fewmark.errors import FewmarkError
from tests.support import SHARED, shared

ANSWERS = SHARED / "formats/expected.json"
EXPECTED = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
REFUSALS = {
    "supp_GSE116992_signals.csv": "methylated and unmethylated signal",
    "supp_GSE78874_signals_X_prefix.csv": "methylated and unmethylated signal",
    "supp_GSE133355_template_left_in.xlsx": r"line 4.*intercept, pval, qval.*Line 3 is a left-over template",
    "r_write_csv_duplicate_sample.csv": "more than one column.*TCGA-BH-A0DD",
    "excel_gene_dates.csv": "29 gene ids.*dates.*Mar-01, Mar-02",
}
READABLE = [name for name, entry in EXPECTED.items() if "refuse" not in entry["expected"]]
CHECKED_BELOW = {"as_matrix", "joined_with", "after_collapsing", "example", "human_targets", "examples"}


def example(name):
    return shared(f"formats/{name}")


def assert_agrees(found, expected):
    for key, value in expected.items():
        if isinstance(value, float):
            assert found[key] == pytest.approx(value, rel=1e-6, abs=1e-4), key
        elif key == "as_samples":
            assert_agrees(found[key], value)
        elif key not in CHECKED_BELOW:
            assert found[key] == value, key


@pytest.mark.parametrize("name", READABLE)
def test_inspect_gives_the_answer(name):
    expected = EXPECTED[name]["expected"]
    facts = json.loads(
        json.dumps(inspect(example(name), label=expected.get("as_samples", expected).get("label_column")))
    )
    assert facts["kind"] == EXPECTED[name]["kind"]
    assert_agrees(facts, expected)


@pytest.mark.parametrize(
    "name", [name for name in READABLE if EXPECTED[name]["kind"] == "matrix" and "epic" not in name]
)
def test_the_library_gives_the_answer(name):
    expected, cohort = EXPECTED[name]["expected"], read_cohort(example(name))
    assert cohort.shape == (expected["n_samples"], expected["n_features"])
    assert list(cohort.samples.index[[0, -1]]) == [expected["first_sample"], expected["last_sample"]]
    assert list(cohort.features[[0, -1]]) == [expected["first_feature"], expected["last_feature"]]
    assert np.isnan(cohort.values).sum() == expected["n_missing"]
    assert np.nansum(cohort.values, dtype=float) == pytest.approx(expected["sum_of_values"], rel=1e-6, abs=1e-4)


@pytest.mark.parametrize("read", [read_cohort, inspect])
@pytest.mark.parametrize("name", REFUSALS)
def test_refusals_name_the_cause(name, read):
    with pytest.raises(FewmarkError, match=REFUSALS[name]):
        read(example(name))


def test_a_series_without_rows_names_its_supplement():
    with pytest.raises(FewmarkError, match=r"no rows.*GSE218542_Matrix_processed\.txt\.gz"):
        read_cohort(example("geo_GSE218542_empty_series_matrix.txt"))


@pytest.mark.parametrize("name", [name for name in READABLE if "joined_with" in EXPECTED[name]["expected"]])
def test_joins(name):
    expected = dict(EXPECTED[name]["expected"]["joined_with"])
    files = [example(name), example(expected.pop("file"))][:: 1 if EXPECTED[name]["kind"] == "matrix" else -1]
    if accessions := expected.pop("geo_accessions", None):
        assert list(read_cohort(*files).samples["geo_accession"]) == accessions
    assert_agrees(inspect(*files, EXPECTED[name]["expected"].get("label_column"))["joined_with"], expected)


def test_cls_labels_a_gct():
    cohort = read_cohort(example("gct12_leukemia.gct"), example("gct12_leukemia.cls"), "label")
    assert list(cohort.labels) == [name[:3] for name in cohort.samples.index]


def test_epic_v2_collapses():
    name = "made/epicv2_suffix_betas.csv"
    expected = pd.DataFrame(EXPECTED[name]["expected"]["after_collapsing"]) if example(name) else None
    cohort = read_cohort(example(name))
    assert list(cohort.features) == list(expected.columns)
    np.testing.assert_allclose(cohort.values, expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["GPL97.annot", "made/manifest_450k_layout.csv"])
def test_annotation_examples(name):
    genes = read_annotation(example(name)).genes
    for feature, expected in EXPECTED[name]["expected"]["examples"].items():
        assert list(genes["gene"][genes["feature"] == feature]) == expected


def test_targets_and_diseases():
    pairs, _ = read_targets(example("mirtarbase.xlsx"))
    assert (
        pairs.groupby("mirna")["gene"].agg(list).to_dict() == EXPECTED["mirtarbase.xlsx"]["expected"]["human_targets"]
    )
    expected, path = EXPECTED["disgenet_curated.txt"]["expected"]["example"], example("disgenet_curated.txt")
    genes, notes = read_known_genes(path, expected["disease"].lower())
    assert len(genes) == len(read_gene_sets(path).sets[expected["disease"]]) == expected["n_genes"]
    assert expected["id"] in notes[0]


@pytest.mark.parametrize("name", ["sarcoma_khan", "sarcoma_mirna_msk", "gbm_idhwt_meth_tcga"])
def test_real_cohorts_read_as_in_pandas(name):
    matrix, sheet = shared(f"cohorts/{name}/matrix.tsv.gz"), shared(f"cohorts/{name}/samples.tsv")
    cohort, expected = read_cohort(matrix, sheet, "label"), pd.read_csv(matrix, sep="\t", index_col=0).T
    np.testing.assert_allclose(cohort.values, expected, rtol=1e-6)
    assert list(cohort.labels) == list(pd.read_csv(sheet, sep="\t", index_col=0)["label"][expected.index])
