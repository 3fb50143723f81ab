"""Gene sets that are over-represented among the markers."""

from fewmark.data.findings import Findings
from fewmark.steps.explain.base import Explainer, FinalFit
from fewmark.steps.explain.set_lists import enrich_lists, why_untestable
from fewmark.steps.explain.set_tests import Background
from fewmark.steps.settings import require_choice


class Enrichment(Explainer):
    """Tests the user's gene sets against the features that could have been chosen: `enrichment` and `unmapped`.

    A small panel has little power, so a wider list is tested too: the features that Boruta confirmed, or
    else the panel with its substitutes.

    Parameters
    ----------
    correct : bool, default True
        Whether to allow for genes with many probes, which a list of probes reaches more often by chance.
    """

    method = (
        "gene set enrichment against the features that could have been chosen, "
        "with Benjamini-Hochberg false discovery rates"
    )
    citation = "Phipson et al. 2016; Maksimovic et al. 2021"

    def __init__(self, correct: bool = True) -> None:
        self.correct = correct

    def check_settings(self) -> None:
        require_choice(self, "correct", True, False)

    def explain(self, fit: FinalFit) -> Findings:
        gene_sets, annotation = fit.knowledge.gene_sets, fit.knowledge.annotation
        if gene_sets is None:
            return Findings()
        lists, links = _lists(fit), None if annotation is None else annotation.genes
        background = Background.of(fit.features, gene_sets.sets, links)
        reason = why_untestable(background, gene_sets.sets, links) if lists else "No marker was found."
        if reason:
            return Findings(facts={"enrichment": {"tested": False, "notes": [f"No gene set was tested. {reason}"]}})
        tables, facts = enrich_lists(background, lists, gene_sets, self.correct)
        return Findings(tables=tables, facts={"enrichment": facts})


def _lists(fit: FinalFit) -> dict[str, list[str]]:
    panel = list(fit.features[fit.chosen.markers])
    lists = {"panel": panel}
    if fit.relevant is not None and len(fit.relevant):
        lists["relevant features"] = list(fit.features[fit.relevant])
    elif len(fit.substitutes):
        lists["panel with substitutes"] = [*panel, *fit.substitutes["substitute"].unique()]
    return {name: ids for name, ids in lists.items() if ids}
