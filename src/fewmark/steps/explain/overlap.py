"""How far several rankers agree on their panels."""

from collections.abc import Iterable

import pandas as pd

from fewmark.data.findings import Findings
from fewmark.errors import counted
from fewmark.steps.explain.base import Explainer, FinalFit, FittedCandidate


class Overlap(Explainer):
    """The overlap of the rankers' compact panels, by feature and, given an annotation, by gene: table `overlap`.

    Each ranker is represented by one panel: that of its classifier with the best held-out balanced accuracy,
    and the smaller on a tie. This only describes the panels; no score depends on it.
    """

    method = "the overlap of the rankers' compact panels"

    def explain(self, fit: FinalFit) -> Findings:
        best = _best_by_ranker(fit.candidates)
        if len(best) < 2:
            return Findings()
        levels = {"feature": {ranker: list(fit.features[candidate.markers]) for ranker, candidate in best.items()}}
        if fit.knowledge.annotation is not None:
            links = fit.knowledge.annotation.genes
            levels["gene"] = {
                ranker: list(links["gene"][links["feature"].isin(panel)].unique())
                for ranker, panel in levels["feature"].items()
            }
        rows = [
            (level, member, ";".join(rankers), len(rankers))
            for level, panels in levels.items()
            for member, rankers in _holders(panels)
        ]
        table = pd.DataFrame(rows, columns=["level", "member", "rankers", "n_rankers"])
        in_all = {level: int(((table["level"] == level) & (table["n_rankers"] == len(best))).sum()) for level in levels}
        shared = " and ".join(counted(count, level) for level, count in in_all.items())
        facts = {
            "panels": {ranker: {"candidate": one.name, "size": len(one.markers)} for ranker, one in best.items()},
            "in_all": in_all,
            "notes": [
                f"All {len(best)} rankers' panels share {shared}.",
                "Each ranker's panel is the compact one of its classifier with the best held-out balanced accuracy.",
            ],
        }
        return Findings(tables={"overlap": table}, facts={"overlap": facts})


def _best_by_ranker(candidates: Iterable[FittedCandidate]) -> dict[str, FittedCandidate]:
    def merit(candidate: FittedCandidate) -> tuple[bool, float, int]:
        labels = candidate.held_out["label"]
        balanced_accuracy = (candidate.held_out["predicted"] == labels).groupby(labels).mean().mean()
        return candidate.choice == "compact", balanced_accuracy, -len(candidate.markers)

    by_ranker: dict[str, list[FittedCandidate]] = {}
    for candidate in candidates:
        by_ranker.setdefault(candidate.ranker, []).append(candidate)
    return {ranker: max(rivals, key=merit) for ranker, rivals in by_ranker.items()}


def _holders(panels: dict[str, list[str]]) -> list[tuple[str, list[str]]]:
    """Each member with the rankers that chose it, the most widely chosen first."""
    holders: dict[str, list[str]] = {}
    for ranker, panel in panels.items():
        for member in panel:
            holders.setdefault(member, []).append(ranker)
    return sorted(holders.items(), key=lambda item: (-len(item[1]), item[1]))
