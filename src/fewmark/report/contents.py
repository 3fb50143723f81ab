"""Which sections each command's report has, in order."""

from collections.abc import Callable

from fewmark.report.blocks import Block, Chart, Facts, Headline, Run, Section, Table, Text
from fewmark.report.sections import (
    biology,
    calls,
    clinical,
    cohort,
    comparison,
    features,
    headline,
    manuscript,
    network,
    panel,
    performance,
    rules,
    transfer,
)

_CLOSING: dict[str, Section] = {
    "Further tables": manuscript.further_tables,
    "Methods": manuscript.methods,
    "Record of the run": manuscript.record,
}
_DISCOVERY: dict[str, Section] = {
    "Performance": performance.scores,
    "Studies": transfer.studies,
    "Operating point": clinical.operating_point,
    "Published index": comparison.published_index,
    "Added value": clinical.added_value,
    "Survival": clinical.survival,
    "Panel size": performance.size,
    "Calls and calibration": calls.calls,
    "Markers": panel.markers,
    "Reference features": transfer.references,
    "False markers": features.false_markers,
    "Differences between classes": features.differences,
    "Assay": clinical.assay,
    "Samples on the panel": panel.pictures,
    "Candidate models": comparison.methods,
    "Overlap of the rankers": comparison.overlap,
    "Published protocol": comparison.published,
    "Rules": rules.rules,
    "Clusters": rules.clusters,
    "Gene sets": biology.enrichment,
    "miRNA targets": biology.targets,
    "Audits": cohort.audits,
    "Predictions": calls.predictions,
    "Cohort": cohort.cohort,
}
_COMPARISON = {"Comparison": comparison.methods} | {
    title: section for title, section in _DISCOVERY.items() if section is not comparison.methods
}
_VALIDATION: dict[str, Section] = {
    "Performance": performance.scores,
    "Operating point": clinical.operating_point,
    "Published index": comparison.published_index,
    "Survival": clinical.survival,
    "Cohorts": transfer.cohorts,
    "Shift of the markers": transfer.shifts,
    "Calls and calibration": calls.calls,
    "Saved models": comparison.saved_models,
    "Markers": panel.markers,
    "Predictions": calls.predictions,
    "Cohort": cohort.cohort,
}
_NETWORK: dict[str, Section] = {
    "Candidates": network.candidates,
    "What the ranking is worth": network.worth,
    "Published protocol": network.published,
}
KINDS: dict[str, tuple[Callable[[Run], Headline], dict[str, Section]]] = {
    "discover": (headline.discovery, _DISCOVERY),
    "compare": (headline.discovery, _COMPARISON),
    "validate": (headline.validation, _VALIDATION),
    "enrich": (biology.headline, {"Gene sets": biology.enrichment}),
    "prioritize": (network.headline, _NETWORK),
}


def _is_empty(block: Block) -> bool:
    match block:
        case Text():
            return not block.text
        case Facts():
            return not block.items
        case Table():
            return block.frame.empty
    return False


def contents(run: Run) -> tuple[Headline, dict[str, list[Block]]]:
    """The first screen, and the blocks of every section that has any."""
    opening, sections = KINDS[run.summary["kind"]]
    filled = {
        title: [block for block in section(run) if not _is_empty(block)]
        for title, section in (sections | _CLOSING).items()
    }
    return opening(run), {title: blocks for title, blocks in filled.items() if blocks}


def charts(sections: dict[str, list[Block]]) -> dict[str, Chart]:
    """The sections' figures by name."""
    return {block.name: block for blocks in sections.values() for block in blocks if isinstance(block, Chart)}
