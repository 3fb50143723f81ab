"""Enrichment and the description of markers

Gene sets, the 450k array's annotation and miRNA targets are real. Lists are drawn at random, so any set found in
one is a false discovery, unless it was planted. Times are CPU seconds on one thread.
"""

import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import FEWMARK, Unavailable, shared, table, timed, timed_command
from fewmark.data.io.knowledge import read_annotation, read_gene_sets, read_targets
from fewmark.data.view import View
from fewmark.steps.explain.base import Knowledge
from fewmark.steps.explain.correlation import find_substitutes
from fewmark.steps.explain.set_tests import FDR, Background
from fewmark.steps.explain.targets import against_random_panels

COLLECTIONS = ("go_bp", "go_cc", "go_mf", "reactome_2022")


def run():
    paths = [shared(f"annotation/{name}.gmt.gz") for name in COLLECTIONS]
    every_set, go = read_gene_sets(paths).sets, read_gene_sets(paths[:3]).sets
    annotation = read_annotation(shared("annotation/hm450_probes.tsv.gz"))
    yield "## Speed"
    yield from against_gseapy(every_set, annotation)
    yield from on_probes(every_set, annotation, paths)
    yield "## False discoveries among probes"
    yield from random_probes(Background.of(annotation.features, go, annotation.genes))
    yield "## False discoveries among miRNA targets"
    yield from random_mirnas(go)
    yield "## Describing markers"
    yield from describing(annotation)


def met(condition):
    return "met" if condition else "**missed**"


def against_gseapy(sets, annotation):
    try:
        import gseapy
    except ImportError as error:
        raise Unavailable("needs gseapy: pip install gseapy") from error
    genes = sorted({gene.upper() for gene in annotation.genes["gene"]})
    sets = {name: list(dict.fromkeys(gene.upper() for gene in members)) for name, members in sets.items()}
    rows = []
    for size in (50, 500, 5000):
        ids = np.random.default_rng(size).choice(genes, size, replace=False).tolist()
        ours = timed(lambda ids=ids: Background.of(genes, sets).test(ids), 3)
        peer = timed(lambda ids=ids: gseapy.enrich(ids, sets, background=genes, no_plot=True).results, 3)
        both = ours.result.merge(peer.result, left_on="set", right_on="Term")
        rows.append(
            {
                "Genes in the list": size,
                "fewmark": ours.cpu,
                "gseapy": peer.cpu,
                "Ratio": peer.cpu / ours.cpu,
                "Twice as fast": met(peer.cpu >= 2 * ours.cpu),
                "Largest relative difference in p": float((both["p"] / both["P-value"] - 1).abs().max()),
            }
        )
    yield (
        f"The plain test of {len(sets):,} GO and Reactome sets against {len(genes):,} genes, from lists in memory to "
        f"the finished table, beside `gseapy.enrich` {version('gseapy')}."
    )
    yield table(rows)


def on_probes(sets, annotation, paths):
    probes, rows = annotation.features, []
    for size in (50, 500, 5000, 50_000):
        ids = np.random.default_rng(size).choice(probes, size, replace=False)
        plain, corrected = (
            timed(lambda ids=ids, correct=correct: Background.of(probes, sets, annotation.genes).test(ids, correct)).cpu
            for correct in (False, True)
        )
        rows.append(
            {"Probes in the list": size, "Plain": plain, "Corrected": corrected, "Under 3 s": met(corrected < 3)}
        )
    yield f"The same sets against all {len(probes):,} probes, mapping them to genes included:"
    yield table(rows)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ids.txt").write_text("\n".join(ids[:500]))
        (folder / "all.txt").write_text("\n".join(probes))
        options = [f"--gene-sets={path}" for path in paths] + [
            f"--annotation={shared('annotation/hm450_probes.tsv.gz')}"
        ]
        whole = timed_command(
            [*FEWMARK, "enrich", "ids.txt", "--background=all.txt", "--out=out", *options], cwd=folder
        )
    yield (
        f"The whole `fewmark enrich` command on 500 probes takes {whole.cpu:.1f} s and {whole.peak_bytes / 2**20:.0f} "
        "MiB, with starting Python, reading the files and writing the report."
    )


def false_discoveries(tables):
    found = np.array([(result["fdr"] < FDR).sum() for result in tables])
    return {"Draws with any term": f"{np.mean(found > 0):.1%}", "Terms a draw": float(found.mean())}, np.mean(found > 0)


def found_share(tests):
    return f"{np.mean([result.set_index('set')['fdr'][name] < FDR for name, result in tests]):.0%}"


def random_probes(background):
    rng, probes = np.random.default_rng(0), background.features.to_numpy()
    draws = [rng.choice(probes, 500, replace=False) for _ in range(200)]
    by_gene, planted = background.shares.T.tocsr(), []
    for row, draw in zip(rng.choice(np.flatnonzero(abs(background.set_sizes - 75) <= 25), 40), draws, strict=False):
        genes = rng.choice(background.members[[row]].indices, 15, replace=False)
        own = [probes[rng.choice(by_gene[[gene]].indices)] for gene in genes]
        planted.append((background.set_names[row], [*draw[15:], *own]))
    rows = []
    for label, correct in (("Corrected (the default)", True), ("Plain", False)):
        figures, share = false_discoveries(background.test(ids, correct) for ids in draws)
        power = found_share((name, background.test(ids, correct)) for name, ids in planted)
        rows.append({"Test": label, **figures, "At most 10%": met(share <= 0.1), "Planted term found": power})
    yield (
        f"200 draws of 500 probes, each tested against {len(background.set_names):,} GO terms at a false discovery "
        f"rate of {FDR}. In 40 more lists, 15 of the probes come from 15 genes of a random term of 50 to 100 genes."
    )
    yield table(rows)


def random_mirnas(go):
    links = read_targets(shared("annotation/mirtarbase7_functional.tsv.gz"))[0].rename(columns={"mirna": "feature"})
    background, rng = Background.of(links["feature"], go, links), np.random.default_rng(0)
    mirnas = background.features.to_numpy()
    panels = [list(rng.choice(mirnas, 10, replace=False)) for _ in range(50)]
    # Each miRNA's share of targets in each term.
    leaning = (background.members @ background.shares.T).tocsr()
    terms = rng.choice(np.flatnonzero(abs(background.set_sizes - 75) <= 25), 20)
    planted = [
        (background.set_names[row], list(mirnas[np.argsort(-leaning[[row]].toarray()[0])[:20]])) for row in terms
    ]
    tests = {
        "Against random panels (the default)": lambda panel: against_random_panels(background, panel, 1000, rng),
        "Plain": lambda panel: background.test(panel, correct=False),
    }
    rows = [
        {
            "Test": label,
            **false_discoveries(map(test, panels))[0],
            "Planted term found": found_share((name, test(panel)) for name, panel in planted),
            "Seconds": timed(lambda test=test: test(panels[0])).cpu,
        }
        for label, test in tests.items()
    ]
    yield (
        f"50 random panels of 10 of miRTarBase's {len(mirnas)} miRNAs, against the GO terms. Each of 20 planted panels "
        "holds the 20 miRNAs with the largest share of their targets in a random term of 50 to 100 targets."
    )
    yield table(rows)


def describing(annotation):
    noise, rows = np.random.default_rng(0).random((408_765, 1473), np.float32).T, []
    for samples, features, markers in ((147, 40_876, 177), (1473, 40_876, 177), (1473, 408_765, 177)):
        X, names = View.of(noise[:samples, :features], scale="beta"), pd.RangeIndex(features)
        seconds = timed(lambda X=X, names=names, markers=markers: find_substitutes(X, names, np.arange(markers))).cpu
        rows.append({"Samples": samples, "Features": features, "Markers": markers, "Seconds": seconds})
    yield "The search for substitutes, which is nearly all the work of describing a panel, on simulated noise:"
    yield table(rows)
    ranking = pd.DataFrame({"feature": annotation.features[:408_765]})
    seconds = timed(lambda: Knowledge(annotation).with_genes(ranking)).cpu
    yield f"Putting genes and regions beside {len(ranking):,} probes takes {seconds:.2f} s."
