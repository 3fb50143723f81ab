import gzip
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom
from typer.testing import CliRunner

from fewmark import FewmarkError, Results, enrich
from fewmark.cli import app

GENES = [f"G{i}" for i in range(100)]
SETS = {"first [ten]": GENES[:10], "last": GENES[-30:]}


def test_symbols_match_in_any_case_and_strangers_are_listed():
    results = enrich(["g0", "G1", "G0", "G2", "G50", "STRANGER"], GENES, SETS)
    np.testing.assert_allclose(results.enrichment["p"], [hypergeom.sf(2, 100, 10, 4), 1])
    unmapped = results.unmapped.set_index("feature")["reason"].to_dict()
    assert unmapped == {"G50": "in no gene set", "STRANGER": "not in the background"}
    assert results.summary["warnings"] == ["Left out 1 of 5 ids as not in the background: STRANGER."]


@pytest.mark.parametrize(
    ("ids", "background", "warning"), [(GENES, GENES[:5], "swapped"), (GENES[9:20], GENES, "Only 1 of 11 ids")]
)
def test_doubtful_lists_are_flagged(ids, background, warning):
    assert warning in enrich(ids, background, SETS).summary["warnings"][-1]


@pytest.mark.parametrize(
    ("ids", "background", "sets", "message"),
    [
        ([], GENES, SETS, "list is empty"),
        (["G1"], [], SETS, "background is empty"),
        (["G1"], GENES, {}, "no gene sets"),
        (["G1"], GENES, "absent.gmt", "absent.gmt"),
        (["cg1"], GENES, SETS, r"\(cg1\) is in the background \(G0, G1"),
        (["cg1"], ["cg1", "cg2"], SETS, "--annotation"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_folder(ids, background, sets, message, tmp_path):
    with pytest.raises(FewmarkError, match=message):
        enrich(ids, background, sets, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_command_on_probes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    links = {f"cg{i:08d}_TC11": GENES[i % 100 if i < 100 else i % 10] for i in range(200)}
    pd.Series(links, name="gene").rename_axis("probe").to_csv("genes.tsv", sep="\t")
    (tmp_path / "all.txt").write_text("\n".join(links))
    (tmp_path / "ids.txt").write_text("\n".join(list(links)[:6]))
    (tmp_path / "sets.gmt").write_text("\n".join("\t".join([name, "GO:1", *genes]) for name, genes in SETS.items()))
    command = ["enrich", "ids.txt", "--background", "all.txt", "--gene-sets", "sets.gmt", "--annotation", "genes.tsv"]
    for arguments in (["--out", "corrected"], ["--out", "plain", "--no-correct"], ["--out", "corrected"]):
        done = CliRunner().invoke(app, [*command, *arguments], catch_exceptions=False)
        assert done.exit_code == 0
        assert "first [ten]" in done.output
    corrected, plain = Results.read("corrected"), Results.read("plain")
    assert (corrected.summary["kind"], corrected.summary["enrichment"]["corrected"]) == ("enrich", True)
    assert (tmp_path / "corrected" / "report.html").exists()
    np.testing.assert_allclose(plain.enrichment["p"][0], hypergeom.sf(5, 100, 10, 6), rtol=1e-5)
    assert corrected.enrichment["p"][0] > 10 * plain.enrichment["p"][0]
    with pytest.raises(FewmarkError, match="other work"):
        enrich("ids.txt", "all.txt", "sets.gmt", "plain", annotation="genes.tsv")


def test_demo_gene_sets_are_cut_to_the_demos_genes():
    folder = files("fewmark") / "demo_data"
    genes = pd.read_csv(folder / "genes.tsv", sep="\t", index_col=0)["gene"]
    for name in ("matrix.tsv.gz", "outsiders.tsv.gz"):
        assert list(pd.read_csv(folder / name, sep="\t", usecols=[0])["feature"]) == list(genes.index)
    lines = gzip.decompress((folder / "go.gmt.gz").read_bytes()).decode().splitlines()
    assert {gene for line in lines for gene in line.split("\t")[2:]} <= set(genes)
