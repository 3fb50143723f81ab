"""The closing summary of a run."""

from typing import Any

from fewmark.cli.console import say, show_table, warn
from fewmark.errors import counted, some
from fewmark.report.wording import extent, family_calls, feature_account, percent, percent_interval, right_calls

_SHOWN_MARKERS, _SHOWN_SETS = 8, 3


def _interval(score: dict[str, Any]) -> str:
    return f"{score['value']:.3f} (95% interval {score['low']:.3f} to {score['high']:.3f})"


def _line(title: str, text: str) -> None:
    say(f"  {title:<19}{text}")


def print_summary(results: Any) -> None:
    summary = results.summary
    panel, calls = summary["panel"], summary["calls"]
    if summary["kind"] == "compare":
        _print_candidates(results)
    say(f"\n{counted(panel['size'], 'marker')}: {some(_markers_with_genes(results), _SHOWN_MARKERS)}", "bold")
    say(f"Scored by {summary['validation']}:")
    _line("Balanced accuracy", _interval(summary["held_out"]["balanced_accuracy"]))
    _line("MCC", _interval(summary["held_out"]["mcc"]))
    if positive := summary.get("positive"):
        if summary["held_out"]["auc"]["value"] is not None:
            _line("AUC", _interval(summary["held_out"]["auc"]))
        rates = [
            f"{name} {positive[name]:.3f}" for name in ("sensitivity", "specificity") if positive[name] is not None
        ]
        _line("Positive class", f"{positive['class']}: {', '.join(rates)}")
    _print_calls(calls)
    _print_lists_and_sizes(results)
    _print_clinical(results)
    if baselines := summary.get("baselines"):
        others = (
            f"{key.replace('_', ' ')} {value['balanced_accuracy']:.3f}"
            for key, value in baselines.items()
            if key != "panel"
        )
        _line("For comparison", ", ".join(others))
    _print_audits(summary.get("audits", {}))
    for row in summary.get("published_protocol", {}).get("best", ()):
        _line(
            "Optimistic" if row["optimistic"] else "As published",
            f"accuracy {row['accuracy']:.3f}, nested {row['honest_accuracy']:.3f} ({row['protocol']})",
        )
    _print_gene_sets(results)
    if summary["kind"] != "compare":
        _print_candidates(results)
    _print_cohorts(results)
    if summary["warnings"]:
        say()
    warn(summary["warnings"])
    say(f"\nReport: {results.folder / 'report.html'}", "bold")
    if (model := results.folder / "model.fewmark").exists():
        say(f"Model:  {model}{' (needs whole count profiles)' if panel.get('needs_whole_profile') else ''}")


def _print_lists_and_sizes(results: Any) -> None:
    summary = results.summary
    if lists := summary.get("possible"):
        held = f"{lists['coverage']:.0%} of lists hold the true class"
        _line("Possible classes", f"{held}; {lists['mean_length']:.2f} classes a list")
    if (sizes := summary["panel"].get("fold_sizes")) and not summary["settings"].get("test"):
        _line("Scored panels", f"each fold chose its own, of size {extent(sizes)}")
    if ladder := summary.get("ladder"):
        steps = (f"{row.markers}: {row.balanced_accuracy:.3f}" for row in results.ladder.itertuples())
        _line("By size", f"{', '.join(steps)} (models in ladder/)")
        if len(ladder["sizes"]) > 1:
            _line("", f"picking the highest would overstate it by about {ladder['optimism']:.3f}")
    if false := summary.get("false_markers"):
        _line("False markers", f"{false['estimated_share']:.0%} of the panel, as estimated from decoys")


def _markers_with_genes(results: Any) -> list[str]:
    panel = results.tables.get("panel", {})
    genes = dict(zip(panel["feature"], panel["gene"].fillna(""), strict=True)) if "gene" in panel else {}
    return [
        marker if genes.get(marker, "") in ("", marker) else f"{marker} ({genes[marker]})"
        for marker in results.summary["panel"]["markers"]
    ]


def _print_clinical(results: Any) -> None:
    from fewmark.report.blocks import Run
    from fewmark.report.clinical_lines import clinical_lines

    for title, text in clinical_lines(Run(results)):
        _line(title, text)


def _print_gene_sets(results: Any) -> None:
    """For each list that was tested, the best set of each of its leading groups of overlapping sets."""
    if not len(tests := results.tables.get("enrichment", ())):
        return
    limit = results.summary["enrichment"]["fdr"]
    passing = tests[(tests["fdr"] < limit) & (tests["group"] == tests["set"])]
    if passing.empty:
        say(f"No gene set is enriched at a false discovery rate of {limit}.")
    for name, sets in passing.groupby("list", sort=False):
        leading = (f"{row.set} (FDR {row.fdr:.2g})" for row in sets.itertuples())
        say(f"Gene sets enriched in the {name}: {some(leading, _SHOWN_SETS)}")


def _print_calls(calls: dict[str, Any]) -> None:
    _line("Calls", f"{calls['call_rate']['value']:.0%} of samples get one")
    if (right := calls["accuracy_among_calls"])["value"] is not None:
        _line("Right among calls", f"{right_calls(calls)} ({percent(right['value'])}, {percent_interval(right)})")
    if family := family_calls(calls):
        _line("Family calls", family)


def _print_audits(audits: dict[str, Any]) -> None:
    if account := feature_account(audits.get("features", {})):
        _line("Features", account)
    if across := audits.get("batch", {}).get("leave_one_batch_out"):
        _line("On an unseen batch", across.get("not_possible") or _interval(across))
    if test := audits.get("permutation"):
        _line("Shuffled labels", f"{test['mean']:.3f} on average over {test['n']}; p = {test['p']:.2g}")


def _print_cohorts(results: Any) -> None:
    """Each study that `discover` left out, or each cohort that the model has met."""
    for name, first in (("studies", "study"), ("cohorts", "cohort")):
        if len(scores := results.tables.get(name, ())) > 1:
            say()
            shown = scores[[first, "n", "balanced_accuracy", "low", "high", "call_rate"]]
            show_table(shown.astype(object).where(shown.notna(), ""))


def _print_candidates(results: Any) -> None:
    if "comparison" in results.summary:
        say()
        say(results.summary["comparison"]["verdict"], "bold")
        show_table(results.comparison[["method", "size", "balanced_accuracy", "low", "high", "verdict"]], 12)
    elif results.summary["kind"] == "validate" and "candidates" in results.tables:
        say()
        show_table(
            results.candidates.reindex(columns=["candidate", "size", "balanced_accuracy", "low", "high", "call_rate"])
        )
