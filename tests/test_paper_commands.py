"""The manual's commands for the papers' files run on made-up files with the real names and layouts."""

import gzip
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fewmark.cli import app
from fewmark.report import page as report

DOCS = Path(__file__).resolve().parents[1] / "docs"
PROBES = [f"cg{number:08}" for number in range(14)]
GLIOBLASTOMAS = [f"GBM, {name}" for name in ("G34", "MES", "MID", "MYCN", "RTK I", "RTK II", "RTK III")]
#: The recipes have tests of their own, and take minutes. These tests are of the files.
QUICK_RECIPE = 'rankers = ["welch"]\nclassifiers = ["logistic"]\nexplain = ["targets", "enrichment"]\n'


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(report, "write_report", lambda results, folder, *_: (folder / "report.html").touch())
    Path("quick.toml").write_text(QUICK_RECIPE)
    write(
        "GPL13534_MANIFEST.csv.gz",
        ["[Assay]", "IlmnID,CHR,UCSC_RefGene_Name"] + [f"{p},1,G{n}" for n, p in enumerate(PROBES)],
    )
    for name in ("go", "kegg"):
        write(f"{name}.gmt", [[f"{name} {start}", "", *(f"G{n}" for n in range(start, start + 7))] for start in (0, 7)])


def write(name, rows):
    text = "".join((row if isinstance(row, str) else "\t".join(map(str, row))) + "\n" for row in rows).encode()
    Path(name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)


def run(page, file):
    """Run the commands of the page's block that names this file, and return each one's summary."""
    blocks = re.findall(r"^```text\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    summaries = []
    for line in next(block for block in blocks if file in block).replace("\\\n", " ").splitlines():
        line = re.sub(r"--recipe \S+", "--recipe quick.toml --panel-size 4", line).replace("--published-protocol", "")
        words = shlex.split(line)[1:] + ["--method", "walk"] * ("prioritize" in line)
        outcome = CliRunner().invoke(app, words, catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        summaries.append(json.loads(Path(words[words.index("--out") + 1], "summary.json").read_text()))
    return summaries


def marked(labels, seed):
    """Features × samples between 0 and 1, in which each class raises one feature."""
    values = np.random.default_rng(seed).uniform(0.1, 0.4, (len(PROBES), len(labels)))
    values[pd.factorize(np.array(labels), sort=True)[0], np.arange(len(labels))] += 0.5
    return values.round(4)


def write_supplement(name, samples, labels, seed):
    header = ["ID_REF", *(cell for sample in samples for cell in (sample, "Detection Pval"))]
    rows = zip(PROBES, marked(labels, seed), strict=True)
    write(name, [header, *([probe, *(cell for beta in betas for cell in (beta, 0))] for probe, betas in rows)])


def write_series(name, titles, characteristic, labels, rows=()):
    accessions = [f'"GSM{number}"' for number in range(len(labels))]
    fields = [
        ["!Sample_title", *(f'"{title}"' for title in titles)],
        ["!Sample_geo_accession", *accessions],
        ["!Sample_characteristics_ch1", *(f'"{characteristic}: {label}"' for label in labels)],
    ]
    write(name, [*fields, "!series_matrix_table_begin", ['"ID_REF"', *accessions], *rows, "!series_matrix_table_end"])


def test_ren():
    pytest.importorskip("openpyxl")
    samples, labels = [f"REFERENCE_SAMPLE {n}" for n in range(1, 25)], ["chordoma", "Ewing sarcoma"] * 12
    write_supplement("GSE140686_GPL13534_matrix_processed.txt.gz", samples[:12], labels[:12], 0)
    on_epic = [*samples[12:], "VALIDATION_SAMPLE 1"]
    write_supplement("GSE140686_GPL21145_matrix_processed.txt.gz", on_epic, [*labels[12:], "chordoma"], 1)
    sheet = pd.DataFrame({"ID": samples, "Methylation Class Name": labels})
    sheet.to_excel("41467_2020_20603_MOESM4_ESM.xlsx", index=False)
    (summary,) = run("studies.md", "GSE140686")
    assert summary["data"]["classes"] == {"chordoma": 12, "Ewing sarcoma": 12}
    assert Path("ren2022/enrichment.tsv").exists()


def test_zhang():
    labels = [*GLIOBLASTOMAS, "MNG"] * 5
    for seed, (series, table) in enumerate({"GSE90496": "beta", "GSE109379": "processed_data"}.items()):
        numbers = range(1 + 100 * seed, 1 + 100 * seed + len(labels))
        write_supplement(f"{series}_{table}.txt.gz", [f"SAMPLE {number}" for number in numbers], labels, seed)
        titles = [f"{label}, sample {number} [reference set]" for number, label in zip(numbers, labels, strict=True)]
        write_series(f"{series}_series_matrix.txt.gz", titles, "methylation class", labels)
    trained, tested = run("studies.md", "GSE90496")
    assert trained["data"]["classes"] == dict.fromkeys(GLIOBLASTOMAS, 5)
    assert tested["data"]["classes"].items() >= trained["data"]["classes"].items()


def test_serum_pairs():
    pytest.importorskip("openpyxl")
    labels = ["SARCOMA", "HEALTHY", "BENIGN"] * 8
    names = {f"MIMAT{number:07}": f"hsa-miR-{9000 + number}" for number in range(len(PROBES))}
    rows = [[f'"{accession}"', *values] for accession, values in zip(names, 12 * marked(labels, 0), strict=True)]
    write_series("GSE124158-GPL21263_series_matrix.txt.gz", range(len(labels)), "LABEL", labels, rows)
    write("GPL21263_PLATFORM.txt", ["#ID = accession", ["ID", "miRNA_ID_LIST"], *names.items()])
    targets = pd.DataFrame({"miRNA": names.values(), "Target Gene": [f"G{number}" for number in range(len(names))]})
    targets.assign(**{"Support Type": "Functional MTI"}).to_excel("miRTarBase.xlsx", index=False)
    write("index.tsv", [["feature", "weight"], ["MIMAT0000002", 1], ["intercept", -6]])
    (summary,) = run("studies.md", "GSE124158")
    assert summary["published_index"]["n_samples"] == 16
    assert summary["data"]["classes"] == {"HEALTHY": 8, "SARCOMA": 8}
    assert summary["targets"]["n_matched"] == 4


def test_networks():
    rng, genes = np.random.default_rng(0), range(60)
    pairs = [(gene, (gene + step) % 60) for gene in genes for step in (1, 7)]
    write("humannet.tsv.gz", [[1000 + a, 1000 + b, 2.5] for a, b in pairs])
    links = [f"9606.ENSP{a:011} 9606.ENSP{b:011} 700" for a, b in pairs[::2]]
    write("9606.protein.links.v12.0.txt.gz", ["protein1 protein2 combined_score", *links])
    proteins = [[f"9606.ENSP{gene:011}", f"G{gene}", 100, "Made up"] for gene in genes]
    write("9606.protein.info.v12.0.txt.gz", ["#string_protein_id\tpreferred_name\tprotein_size\tannotation", *proteins])
    write(
        "Homo_sapiens.gene_info.gz", ["#tax_id\tGeneID\tSymbol", *([9606, 1000 + gene, f"G{gene}"] for gene in genes)]
    )
    known = [[1000 + gene, f"G{gene}", "C0029463", "Osteosarcoma"] for gene in range(10)]
    write("disgenet.tsv", ["geneId\tgeneSymbol\tdiseaseId\tdiseaseName", *known])
    write("genes.tsv", ["gene\tstudy_count", *([f"G{gene}", rng.integers(3)] for gene in genes)])
    summaries = run("networks.md", "humannet")
    assert [(one["n_known"], one["n_genes"], one["n_networks"]) for one in summaries] == [(10, 60, 1), (10, 60, 2)]
