import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from fewmark.steps.explain.set_tests import Background
from fewmark.steps.explain.targets import Targets, against_random_panels, match_mirnas
from tests.steps.explain.fits import final_fit, knowledge
from tests.support import planted

NAMES = ["hsa-miR-21-5p", "hsa-mir-107", "hsa-mir-21", "hsa-miR-9-5p"]
TARGETS = [
    *(("hsa-miR-21-5p", gene) for gene in ("PTEN", "PDCD4", "PTEN")),
    ("hsa-miR-107", "PTEN"),
    *(("hsa-miR-9-5p", gene) for gene in ("REST", "CDH1", "FOXO1")),
    ("hsa-miR-unmeasured", "MYC"),
]
X, Y = planted((5, 5), n_features=4)


def test_case_is_a_fallback_that_never_supplies_an_arm():
    known = pd.Index(["hsa-miR-21-5p", "hsa-miR-107", "hsa-miR-1", "hsa-mir-1"])
    matches = match_mirnas(pd.Index(["hsa-mir-21", "hsa-miR-21", "hsa-mir-107", "hsa-mir-1", "HSA-MIR-1"]), known)
    assert matches.to_numpy().tolist() == [["hsa-mir-107", "hsa-miR-107"], ["hsa-mir-1", "hsa-mir-1"]]


def test_network_and_background_of_measured_mirnas():
    fit = final_fit(X, Y, [0, 1, 2], NAMES, knowledge=knowledge(sets={"s": ["PTEN", "PDCD4", "MYC"]}, targets=TARGETS))
    found = Targets(correct=False).explain(fit)
    assert found.tables["target_edges"].to_numpy().tolist() == [
        ["hsa-miR-21-5p", "targets", "PTEN"],
        ["hsa-miR-21-5p", "targets", "PDCD4"],
        ["hsa-mir-107", "targets", "PTEN"],
    ]
    degrees = found.tables["target_nodes"].set_index("id")["degree"].to_dict()
    assert degrees == {"hsa-miR-21-5p": 2, "hsa-mir-107": 1, "hsa-mir-21": 0, "PTEN": 2, "PDCD4": 1}
    facts = found.facts["targets"]
    assert (facts["unmatched"], facts["matched_by_case"]) == (["hsa-mir-21"], ["hsa-mir-107"])
    np.testing.assert_allclose(found.tables["target_enrichment"]["p"], hypergeom.sf(1, 5, 2, 2))
    pd.testing.assert_frame_equal(*(Targets().explain(fit).tables["target_enrichment"] for _ in range(2)))


def test_what_does_not_match_is_said():
    assert not Targets().explain(final_fit(X, Y, [0], NAMES)).facts
    for names in (NAMES, list("abcd")):
        found = Targets().explain(final_fit(X, Y, [2], names, knowledge=knowledge(targets=TARGETS)))
        assert not found.tables
        assert f"No targets are listed for {names[2]}" in found.facts["targets"]["notes"][1]
    found = Targets().explain(final_fit(X, Y, [0], NAMES, knowledge=knowledge(sets={"s": ["7157"]}, targets=TARGETS)))
    assert list(found.tables) == ["target_nodes", "target_edges"]
    assert "No gene of the target table" in found.facts["targets"]["notes"][-1]


def test_random_panels_fool_only_the_plain_test_and_a_shared_pathway_is_found():
    """Simulated: each miRNA has six targets in one pathway and four anywhere."""
    rng = np.random.default_rng(0)
    sets = {f"pathway{k}": [f"G{100 * k + i}" for i in range(100)] for k in range(20)}
    genes = [np.r_[100 * (m % 20) + rng.choice(100, 6), rng.choice(2000, 4)] for m in range(300)]
    links = pd.DataFrame([(f"m{m}", f"G{g}") for m in range(300) for g in genes[m]], columns=["feature", "gene"])
    background = Background.of(links["feature"], sets, links)
    panels = [list(rng.choice(background.features, 10, replace=False)) for _ in range(20)]
    assert np.mean([background.test(panel, False)["fdr"].min() < 0.05 for panel in panels]) > 0.5
    assert np.mean([against_random_panels(background, panel, 300, rng)["fdr"].min() < 0.05 for panel in panels]) <= 0.1
    best = against_random_panels(background, [f"m{20 * i + 7}" for i in range(10)], 300, rng).iloc[0]
    assert best["set"] == "pathway7"
    assert best["fdr"] < 0.01
