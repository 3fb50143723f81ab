"""The candidates' models in words."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from fewmark.data.findings import Findings
from fewmark.kernels.arithmetic import ratio
from fewmark.steps.explain.base import Explainer, FinalFit, FittedCandidate

_BAND_EDGES = np.linspace(0, 1, 6).round(1)


class Rules(Explainer):
    """Gathers the tables of every model that can describe itself, those of the chosen candidate first.

    Notes
    -----
    It adds these tables to the results.

    - `rules`: each model's rules in its own `order`. `support` and `precision` come from the training samples. No rule
      has a held-out figure of its own, because the models fitted inside the folds have other rules.
    - `rule_counts`: rules by candidate and class. `held_out_precision` is the share that is right among the
      `held_out_n` predictions of that class by the models fitted inside the folds.
    - `shared_conditions`: features that several rule sets bound from the same side. The best and the compact model of a
      ranker × classifier count as one set.
    - `reliability_bands`: held-out accuracy by the margin of the vote, for models that have a reliability index.
    """

    method = "rules read from the fitted models"

    def explain(self, fit: FinalFit) -> Findings:
        candidates = sorted(fit.candidates, key=lambda candidate: candidate.name != fit.chosen.name)
        pieces = defaultdict(list)
        for candidate in candidates:
            for name, table in _own_tables(candidate, fit).items():
                if len(table):
                    pieces[name].append(table.assign(candidate=candidate.name)[["candidate", *table.columns]])
        tables = {name: pd.concat(parts, ignore_index=True) for name, parts in pieces.items()}
        if len(shared := _shared_conditions(candidates, fit)):
            tables["shared_conditions"] = shared
        return Findings(
            tables=tables, facts={"rules_support_and_precision_from": "training"} if "rules" in tables else {}
        )


def _own_tables(candidate: FittedCandidate, fit: FinalFit) -> dict[str, pd.DataFrame]:
    model, tables = candidate.model, {}
    if hasattr(model, "tables"):
        tables = dict(model.tables(candidate.X, fit.labels, candidate.feature_names))
    if len(rules := tables.get("rules", pd.DataFrame())):
        tables["rules"] = _annotated(rules, candidate, fit)
        classes = sorted({*fit.labels, *rules["class"]})  # a fuzzy rule may conclude "not A"
        counts = rules["class"].value_counts().reindex(classes, fill_value=0)
        held_out = candidate.held_out
        right = (held_out["label"] == held_out["predicted"]).groupby(held_out["predicted"])
        tables["rule_counts"] = pd.DataFrame(
            {
                "class": classes,
                "rules": counts.to_numpy(),
                "held_out_precision": right.mean().reindex(classes).to_numpy(),
                "held_out_n": right.size().reindex(classes, fill_value=0).to_numpy(),
            }
        )
    if getattr(model, "has_reliability_index", False):
        tables["reliability_bands"] = _reliability_bands(candidate.held_out)
    return tables


def _annotated(rules: pd.DataFrame, candidate: FittedCandidate, fit: FinalFit) -> pd.DataFrame:
    rules = rules.assign(support_and_precision_from="training")
    rules.insert(0, "order", np.arange(1, len(rules) + 1))
    return _with_genes(rules, rules["rule"], candidate.markers, fit)


def _with_genes(table: pd.DataFrame, texts: Iterable[str], markers: Iterable[int], fit: FinalFit) -> pd.DataFrame:
    """Add `genes`, such as `cg01: TP53, WRAP53; cg07: MGMT`, for the markers that each row's text names."""
    if fit.knowledge.annotation is None:
        return table
    names, known = fit.features[sorted(set(markers))], fit.knowledge.annotation.genes
    known = known[known["feature"].isin(names)].drop_duplicates(["feature", "gene"])
    genes = known.groupby("feature", observed=True)["gene"].agg(", ".join).to_dict()
    # Longest first, so that miR-1 is not found in miR-1-3p.
    choices = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    marker = re.compile(rf"(?<![\w.])(?:{choices})(?![\w.])")
    named = (dict.fromkeys(marker.findall(text)) for text in texts)
    return table.assign(genes=["; ".join(f"{name}: {genes[name]}" for name in row if name in genes) for row in named])


def _shared_conditions(candidates: list[FittedCandidate], fit: FinalFit) -> pd.DataFrame:
    classes, candidates = np.unique(fit.labels), [each for each in candidates if hasattr(each.model, "rules")]
    uses = pd.DataFrame(
        [
            (each.feature_names[feature], side, threshold, f"{each.ranker}-{each.classifier}", classes[rule.code])
            for each in candidates
            for rule in each.model.rules()
            for feature, side, threshold in rule.conditions
        ],
        columns=["feature", "direction", "threshold", "rule_set", "class"],
    ).astype({"threshold": np.float32})
    sides = uses.groupby(["feature", "direction"], as_index=False).agg(
        rule_sets=("rule_set", "nunique"),
        used_by=("rule_set", _listed),
        classes=("class", _listed),
        lowest_threshold=("threshold", "min"),
        highest_threshold=("threshold", "max"),
    )
    shared = sides[sides["rule_sets"] > 1].sort_values("rule_sets", ascending=False, kind="stable", ignore_index=True)
    return _with_genes(shared, shared["feature"], (marker for each in candidates for marker in each.markers), fit)


def _listed(items: Iterable[object]) -> str:
    return ", ".join(sorted({str(item) for item in items}))


def _reliability_bands(held_out: pd.DataFrame) -> pd.DataFrame:
    """A band includes its lower edge, and the last one also 1."""
    held_out = held_out.dropna(subset="vote_margin")
    margins = held_out["vote_margin"].to_numpy(np.float64).round(6)  # 0.7 - 0.3 falls just short of 0.4
    n = np.histogram(margins, _BAND_EDGES)[0]
    correct = np.histogram(margins[(held_out["label"] == held_out["predicted"]).to_numpy()], _BAND_EDGES)[0]
    accuracy = ratio(correct, n, np.nan)
    return pd.DataFrame(
        {"low": _BAND_EDGES[:-1], "high": _BAND_EDGES[1:], "n": n, "correct": correct, "accuracy": accuracy}
    )
