"""The genes that a panel of miRNAs targets."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc

from fewmark.data.findings import Findings
from fewmark.data.io.knowledge import Annotation
from fewmark.errors import some
from fewmark.steps.explain.base import Explainer, FinalFit
from fewmark.steps.explain.set_lists import why_untestable, with_descriptions
from fewmark.steps.explain.set_tests import FDR, Background, significant
from fewmark.steps.settings import require_choice, require_number


class Targets(Explainer):
    """The panel's miRNA-target network, and the gene sets among its targets.

    Gives `target_nodes`, `target_edges` and, with gene sets, `target_enrichment`, whose background is the
    targets of all measured miRNAs.

    Parameters
    ----------
    correct : bool, default True
        Whether to compare with random panels. If false, the plain hypergeometric test is used.
    n_permutations : int, default 1000
        The number of random panels.
    random_state : int or None, default 0
        The seed. The same seed gives the same result.
    """

    method = "the panel's known miRNA targets, compared with those of all measured miRNAs"

    def __init__(self, correct: bool = True, n_permutations: int = 1000, random_state: int | None = 0) -> None:
        self.correct = correct
        self.n_permutations = n_permutations
        self.random_state = random_state

    def check_settings(self) -> None:
        require_choice(self, "correct", True, False)
        require_number(self, "n_permutations", 100, 10_000, whole=True)

    def explain(self, fit: FinalFit) -> Findings:
        targets, panel = fit.knowledge.targets, fit.features[fit.chosen.markers]
        if targets is None or panel.empty:
            return Findings()
        matches = match_mirnas(fit.features, pd.Index(targets["mirna"].unique()), fit.knowledge.annotation)
        links = matches.merge(targets[["mirna", "gene"]].drop_duplicates(), on="mirna")
        edges = pd.DataFrame({"feature": panel}).merge(links, on="feature")
        facts = _match_facts(panel, edges, matches, targets)
        if edges.empty:
            return Findings(facts={"targets": facts})
        tables = {
            "target_nodes": _nodes(panel, edges),
            "target_edges": pd.DataFrame(
                {"source": edges["feature"], "interaction": "targets", "target": edges["gene"]}
            ),
        }
        if (gene_sets := fit.knowledge.gene_sets) is not None:
            background = Background.of(matches["feature"].unique(), gene_sets.sets, links)
            if reason := why_untestable(background, gene_sets.sets, links, "target table"):
                facts["notes"].append(f"No gene set was tested. {reason}")
            else:
                table = self._test(background, list(edges["feature"].unique()), facts)
                tables["target_enrichment"] = with_descriptions(table, gene_sets)
        return Findings(tables=tables, facts={"targets": facts})

    def _test(self, background: Background, panel: list[str], facts: dict[str, Any]) -> pd.DataFrame:
        if self.correct:
            table = against_random_panels(background, panel, self.n_permutations, self._rng())
            test = f"by comparison with {self.n_permutations:,} random panels of as many miRNAs"
        else:
            table = background.test(panel, correct=False)
            test = "by the plain hypergeometric test, which also finds sets for random panels"
        facts |= {"corrected": self.correct, "n_sets": len(table), **significant(table)}
        facts["notes"].append(
            f"{facts['n_significant']:,} of {len(table):,} gene sets pass a false discovery rate of {FDR} against the "
            f"{len(background.genes):,} targets of {len(background.features):,} measured miRNAs, {test}."
        )
        return table


def match_mirnas(features: pd.Index, mirnas: pd.Index, annotation: Annotation | None = None) -> pd.DataFrame:
    """`feature` and `mirna`: the same name or, failing that, the only one that differs just in letter case.

    Nothing is added to a name, so the precursor hsa-mir-21 matches neither hsa-miR-21-5p nor hsa-miR-21-3p.
    A feature such as MIMAT0000076 also goes by the names that the annotation gives it.
    """
    folded = mirnas.str.casefold()
    alone = ~folded.duplicated(keep=False)
    by_case, exact = dict(zip(folded[alone], mirnas[alone], strict=True)), set(mirnas)
    names = list(zip(features, features, strict=True))
    if annotation is not None:
        annotated = annotation.genes[annotation.genes["feature"].isin(features)]
        names += zip(annotated["feature"], annotated["gene"], strict=True)
    pairs = ((feature, name if name in exact else by_case.get(name.casefold())) for feature, name in names)
    return pd.DataFrame(list(dict.fromkeys(pair for pair in pairs if pair[1])), columns=["feature", "mirna"])


def against_random_panels(
    background: Background, panel: list[str], n_panels: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Test each set with miRNAs, not genes, as what was drawn.

    Well-studied genes are targets of many miRNAs, and one miRNA's targets cluster in pathways, so the
    hypergeometric test finds sets for nearly any panel. Random panels of the same size give each set's usual
    share of a panel's targets and the dispersion about it. p is the tail of the negative binomial with those
    moments, never narrower than Poisson's: an approximation that reaches below 1 / `n_panels`.
    """
    n_mirnas, size = len(background.features), len(panel)
    drawn = np.concatenate([rng.choice(n_mirnas, size, replace=False) for _ in range(n_panels)])
    panels = sparse.csr_array((np.ones(len(drawn)), drawn, np.arange(n_panels + 1) * size), (n_panels, n_mirnas))
    reached = ((panels @ background.shares) > 0).astype(np.float32)
    overlaps, totals = reached @ background.members.T.astype(np.float32), reached.sum(axis=1, dtype=float)
    # The added one keeps a set that no random panel reached from being impossible.
    share = (overlaps.sum(axis=0, dtype=float) + 1) / totals.sum()
    squares = overlaps.power(2).sum(axis=0, dtype=float) - share * (2 * totals @ overlaps - share * (totals @ totals))
    dispersion = np.maximum(squares / (share * totals.sum()), 1 + 1e-6)

    chosen = background.hits(panel) > 0
    overlap, expected = (background.members @ chosen).astype(int), share * chosen.sum()
    tail = betainc(np.maximum(overlap, 1), expected / (dispersion - 1), 1 - 1 / dispersion)
    return background.table(chosen, overlap, expected, np.where(overlap > 0, tail, 1))


def _nodes(panel: pd.Index, edges: pd.DataFrame) -> pd.DataFrame:
    mirnas = pd.DataFrame(
        {
            "id": panel,
            "type": "miRNA",
            "degree": edges["feature"].value_counts().reindex(panel, fill_value=0).to_numpy(),
            "matched_as": edges.groupby("feature")["mirna"].first().reindex(panel, fill_value="").to_numpy(),
        }
    )
    degrees = edges.groupby("gene").size().sort_values(ascending=False, kind="stable")
    genes = pd.DataFrame({"id": degrees.index, "type": "gene", "degree": degrees.to_numpy(), "matched_as": ""})
    return pd.concat([mirnas, genes], ignore_index=True)


def _match_facts(panel: pd.Index, edges: pd.DataFrame, matches: pd.DataFrame, targets: pd.DataFrame) -> dict[str, Any]:
    unmatched, n_genes = list(panel[~panel.isin(edges["feature"])]), edges["gene"].nunique()
    respelt = matches[matches["feature"] != matches["mirna"]]
    folded = (
        respelt[[feature.casefold() == mirna.casefold() for feature, mirna in respelt.to_numpy()]]
        if len(respelt)
        else respelt
    )
    n_matched = len(panel) - len(unmatched)
    notes = [f"{n_matched:,} of the panel's {len(panel):,} miRNAs are in the target table, with {n_genes:,} targets."]
    if unmatched:
        notes.append(
            f"No targets are listed for {some(unmatched)}. The table has names such as "
            f"{some(targets['mirna'].unique()[:2])}; a name without an arm is never taken for a -5p or -3p arm."
        )
    if any(name.startswith("MIMAT") for name in unmatched) and not n_matched:
        notes.append("For accessions, give their names with --annotation: the platform's table, or two columns.")
    if len(folded):
        examples = some((f"{feature} as {mirna}" for feature, mirna in folded.to_numpy()), 3)
        notes.append(f"{len(folded):,} of the measured miRNAs matched only when letter case was ignored: {examples}.")
    return {
        "n_matched": n_matched,
        "n_genes": n_genes,
        "n_edges": len(edges),
        "unmatched": unmatched,
        "matched_by_case": list(panel[panel.isin(folded["feature"])]),
        "notes": notes,
    }
