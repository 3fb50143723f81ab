"""Every row of docs/studies.md names files that the paper's recipe writes, here in a light form on simulated data."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewmark
from fewmark.report import page
from tests.network.simulated import module_genes, simulated_edges
from tests.support import light_recipe, planted

MANUAL = (Path(__file__).resolve().parents[2] / "docs/studies.md").read_text(encoding="utf-8")
TABLES = re.findall(r"^\| In the paper \| Here \|\n\|---\|---\|\n((?:\|.*\n)+)", MANUAL, re.MULTILINE)
PAPERS = dict(zip(("ren", "zhang", "serum", "takahashi", "relm"), TABLES, strict=True))
FILE = re.compile(r"`([\w-]+)/(?:figures/)?(\w+)\.(tsv|svg)`(?: \(([^)]*)\))?")
N_FEATURES = 24
FEATURES = [f"hsa-miR-{9000 + number}" for number in range(N_FEATURES)]
GENES = [f"G{number}" for number in range(N_FEATURES)]
QUICK = {"test": 0.25, "published_protocol": True, "jobs": 1}


def cohort(sizes, seed=0, shift=3.0):
    X, y = planted(sizes, N_FEATURES, shift, seed)
    ids = [f"cohort{seed}-{row}" for row in range(len(y))]
    ages = np.random.default_rng(seed).normal(50, 10, len(y)).round()
    return pd.DataFrame(X + 10, ids, FEATURES), pd.DataFrame({"sample": ids, "label": y, "age": ages}), "label"


def written(name, rows):
    Path(name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return name


def annotation():
    return written("genes.tsv", [("probe", "gene"), *zip(FEATURES, GENES, strict=True)])


def gene_sets(name, kinds):
    return written(name, [(f"{kind}_{start}", "", *GENES[start : start + 12]) for kind in kinds for start in (0, 12)])


def ren():
    recipe = replace(light_recipe("boruta-ifs"), published_folds=2)
    options = {"recipe": recipe, "annotation": annotation(), "max_panel_size": 2}
    return [fewmark.discover(*cohort((18, 16, 14)), "ren2022", **options, **QUICK)]


def zhang():
    recipe = replace(light_recipe("mcfs-ifs"), published_folds=2)
    sets = [gene_sets("go.gmt", ["GOBP", "GOCC", "GOMF"]), gene_sets("kegg.gmt", ["KEGG"])]
    options = {"recipe": recipe, "annotation": annotation(), "gene_sets": sets, "max_panel_size": 3}
    trained = fewmark.discover(*cohort((14, 12, 10), shift=2.0), "zhang2020", **options, **QUICK)
    return [trained, fewmark.validate(trained, *cohort((5, 5, 5), seed=1), "zhang2020-test")]


def serum():
    targets = written("targets.tsv", [("miRNA", "Target Gene"), *zip(FEATURES, GENES, strict=True)])
    index = {"published_index": written("index.tsv", [(FEATURES[2], 1), ("intercept", -11.5)])}
    options = {"recipe": light_recipe("pairs-rglm"), "targets": targets, "gene_sets": gene_sets("kegg.gmt", ["KEGG"])}
    trained = fewmark.discover(*cohort((24, 20), shift=2.0), "pairs", **options, **index, **QUICK)
    return [trained, fewmark.validate(trained.model, *cohort((8, 8), seed=1), "pairs-external", **index)]


def takahashi():
    data, filters, grid = cohort((12, 10)), light_recipe("takahashi-filters"), light_recipe("takahashi-wrappers")
    filters = replace(filters, random_draws=5, published_folds=2)
    grid = replace(grid, classifiers=grid.classifiers[::5], published_folds=2)
    return [
        fewmark.discover(*data, "part-bfcs", recipe=light_recipe("part-bfcs"), **QUICK),
        fewmark.compare(*data, "filters", recipe=filters, **QUICK),
        fewmark.compare(*data, "grid", recipe=grid, **QUICK),
    ]


def relm():
    options = {"method": "relm", "published_protocol": True, "folds": 2, "repeats": 1, "jobs": 1}
    return [fewmark.prioritize(simulated_edges(), module_genes(), "relm", **options)]


@pytest.mark.parametrize("run", [ren, zhang, serum, takahashi, relm])
def test_each_row_has_its_files(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Drawing every figure of ten reports would take a minute, so only those that a row names are drawn.
    monkeypatch.setattr(page, "write_report", lambda results, folder, *_: (folder / "report.html").touch())
    results = {found.folder.name: found for found in run()}
    for row in PAPERS[run.__name__].splitlines():
        files = FILE.findall(row)
        assert 0 < len(files) == row.count(".tsv") + row.count(".svg"), row
        for folder, name, kind, columns in files:
            assert f"--out {folder}" in MANUAL
            if kind == "svg":
                assert results[folder].plot(name).findobj(lambda part: getattr(part, "get_text", str)()), row
            else:
                table = pd.read_csv(Path(folder, f"{name}.tsv"), sep="\t")
                assert len(table), row
                assert table[re.findall(r"`(\w+)`", columns)].notna().any().all(), row
