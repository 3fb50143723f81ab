"""Numbers and column names as a reader meets them."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from fewmark.errors import counted

_WORDS = {
    "mcc": "MCC", "auc": "AUC", "auroc": "AUROC", "aupr": "AUPR", "ppv": "PPV", "npv": "NPV", "fdr": "FDR",
    "f1": "F1", "sd": "SD", "oob": "out-of-bag", "a": "A", "b": "B",
}  # fmt: skip
_HEADINGS = {
    "n": "n",
    "p": "p",
    "r": "r",
    "p_adjusted": "Adjusted p",
    "brier": "Brier score",
    "members_mean": "Models' mean",
    "members_sd": "Models' SD",
    "degree_matched_auc": "Degree-matched AUC",
    "aupr_chance": "AUPR by chance",
    "held_out_precision": "Held-out precision",
    "held_out_n": "Held-out n",
    "runner_up": "Runner-up",
    "n_rankers": "How many",
}


def heading(column: str) -> str:
    """`weighted_f1` as "Weighted F1"."""
    text = " ".join(_WORDS.get(word, word) for word in column.split("_"))
    return _HEADINGS.get(column, text[:1].upper() + text[1:])


def percent(share: float | None) -> str:
    """With a decimal near either end, where half a point matters. Never 0% or 100% unless it is."""
    if share is None:
        return "–"
    if 0 < share < 0.1 or 0.9 < share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}".replace(".0%", "%")
    return f"{round(100 * share, 9):.0f}%"  # halves go to the even side, so a share and its rest add up to 100%


def decimal(value: float | None, places: int = 2) -> str:
    return "–" if value is None or value != value else f"{round(value, places) + 0:.{places}f}".replace("-", "−")


def percent_interval(score: Mapping[str, Any]) -> str:
    return f"95% interval {percent(score['low'])} to {percent(score['high'])}"


def right_calls(calls: Mapping[str, Any]) -> str:
    """The count behind `accuracy_among_calls`, from the `calls` of a summary, such as "249 of 251 calls"."""
    if "n_class_calls" not in calls:  # format 1 counted a family's calls with the others
        right, made = round(calls["accuracy_among_calls"]["value"] * calls["n_calls"]), calls["n_calls"]
        return f"{right:,} of {counted(made, 'call')}{', of a class or a family' * bool(calls['n_family_calls'])}"
    kind = " of a class" if calls["n_family_calls"] else ""
    return f"{calls['n_class_calls_right']:,} of {counted(calls['n_class_calls'], 'call')}{kind}"


def family_calls(calls: Mapping[str, Any]) -> str:
    """How many of the `calls` of a summary name only a family, and how many of those are right; empty if none do."""
    if not calls["n_family_calls"]:
        return ""
    right = f", and {calls['n_family_calls_right']:,} of those are right" if "n_family_calls_right" in calls else ""
    return f"{calls['n_family_calls']:,} of the {calls['n_calls']:,} calls name only a family{right}"


def span(low: float | None, high: float | None, places: int = 3) -> str:
    return "" if low is None or low != low else f"{decimal(low, places)} to {decimal(high, places)}"


def extent(counts: Collection[int]) -> str:
    return f"{min(counts):,} to {max(counts):,}" if min(counts) < max(counts) else f"{min(counts):,}"


def sentences(*parts: str | Iterable[str]) -> str:
    return " ".join(filter(None, (part if isinstance(part, str) else " ".join(part) for part in parts)))


def feature_account(counts: dict[str, Any]) -> str:
    """Word the summary's `audits.features` for the terminal and the report; empty if all were searched as they came."""
    reasons = {"mostly_missing": "dropped as mostly missing", "constant": "dropped as constant"}
    parts = [f"{counts[key]:,} {reason}" for key, reason in reasons.items() if counts.get(key)]
    if counts.get("undetected"):
        parts.append(f"a gap means undetected in {counts['undetected']:,}")
    return "; ".join([f"{counts['searched']:,} searched", *parts]) if parts else ""
