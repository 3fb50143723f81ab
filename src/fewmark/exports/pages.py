"""One printable page for each sample."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from fewmark.arrays import Array
from fewmark.exports.files import check_folder, page_names, write_new_files
from fewmark.exports.identity import NOTICE, identity
from fewmark.exports.marker_rows import MarkerRows
from fewmark.exports.track_record import track_record
from fewmark.model.calls import Reason, Scores
from fewmark.model.shortlists import read_lists
from fewmark.model.signature import Signature
from fewmark.version import __version__

_FEWEST_CLASSES, _MOST_CLASSES = 3, 6
#: With any other reason the sample's values are faulty or foreign, and probabilities would mislead.
_WITH_PROBABILITIES = (Reason.NONE, Reason.LOW_CONFIDENCE, Reason.FAMILY_ONLY, Reason.TOO_FEW)


def write_pages(
    folder: Path, signature: Signature, scores: Scores, table: pd.DataFrame, min_confidence: float | None, source: str
) -> None:
    """Write a page for each sample. No file is replaced.

    Parameters
    ----------
    folder : Path
        Where the pages go.
    signature : Signature
        The model.
    scores : Scores
        Its scores of the samples.
    table : DataFrame
        The predictions that follow from them.
    min_confidence : float or None
        The confidence that a call needed, if it was not the model's own.
    source : str
        Where the samples' values came from.
    """
    names = page_names(map(str, table["sample"]))
    check_folder(folder, names, "--pages")
    templates = Environment(
        loader=PackageLoader("fewmark.exports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"percent": _percent, "shortened": _shortened}
    page = templates.get_template("page.html")
    common = {"notice": NOTICE, "identity": identity(signature), "version": __version__, "source": source}
    texts = (page.render(common | own).encode() for own in _contents(signature, scores, table, min_confidence))
    write_new_files(folder, zip(names, texts, strict=True), "--pages")


def _contents(
    signature: Signature, scores: Scores, table: pd.DataFrame, min_confidence: float | None
) -> Iterator[dict[str, Any]]:
    needed = signature.min_confidence if min_confidence is None else min_confidence
    reasons, markers = signature.calls(scores, min_confidence).reasons, MarkerRows(signature, scores)
    are_possible = read_lists(table["possible"], signature.classes)
    has_own_rules = needed == signature.min_confidence and scores.prior_weights is None
    for sample, (row, reason) in enumerate(zip(table.to_dict("records"), reasons, strict=True)):
        is_scored = reason in _WITH_PROBABILITIES and row["possible"] != ""
        record = track_record(signature.validation, reason, row["call"])
        if record and not has_own_rules:
            record += f" That record is of calls under equal priors, at a confidence of {signature.min_confidence:g}."
        classes = _by_probability(signature, scores, sample, are_possible[sample]) if is_scored else []
        n_shown = np.clip(are_possible[sample].sum() + 1, _FEWEST_CLASSES, _MOST_CLASSES)
        yield {
            "row": row,
            "outcome": {Reason.NONE: "call", Reason.FAMILY_ONLY: "family"}.get(reason, "none"),
            "needed": needed,
            "operating_point": _operating_point(signature),
            "has_priors": scores.prior_weights is not None,
            "classes": classes[:n_shown],
            "n_classes": len(signature.classes),
            "more_possible": [each["name"] for each in classes[n_shown:] if each["is_possible"]],
            "markers": markers.of(sample) if is_scored or reason is Reason.UNLIKE else [],
            "caption": markers.caption,
            "checks": _checks(signature, row, reason),
            "record": record,
        }


def _by_probability(signature: Signature, scores: Scores, sample: int, is_possible: Array) -> list[dict[str, Any]]:
    """The possible classes, and then the others."""
    probabilities = scores.probabilities[sample]
    order = np.lexsort([-probabilities, ~is_possible])
    priors = np.full(len(probabilities), np.nan) if scores.prior_weights is None else scores.prior_weights
    columns = {"name": signature.classes, "p": probabilities, "is_possible": is_possible, "prior": priors}
    return [{key: column[code] for key, column in columns.items()} for code in order]


def _operating_point(signature: Signature) -> str:
    point = signature.rules.operating_point
    if point is None:
        return ""
    return (
        f"For a specificity of {point.specificity:g}, {_shortened(signature.classes[point.positive], 40)} is predicted "
        f"where its probability under equal priors is above {_percent(point.threshold)}."
    )


def _checks(signature: Signature, row: dict[str, Any], reason: Reason) -> list[tuple[str, str, str]]:
    """Each check's name, verdict and finding."""
    measured, n_markers = row["markers_measured"], len(signature.panel)
    is_too_few = measured < signature.rules.min_marker_share * n_markers
    coverage = "failed" if is_too_few else "passed" if measured == n_markers else "note"
    gaps = "; the probabilities allow for the gaps" if coverage == "note" else ""
    checks = [("Markers measured", coverage, f"{measured:,} of {n_markers:,}{gaps}")]
    if row["checks"] == "passed":
        checks.append(("Scale and profile", "passed", "as in training"))
    elif row["checks"].endswith("failed"):
        return [*checks, ("Scale and profile", "failed", row["reason"])]
    else:
        checks.append(("Scale and profile", "note", row["checks"]))
    if np.isfinite(row["distance"]) and reason is not Reason.NO_MARKERS:
        finding = f"its distance from the likeliest class is {row['distance']:.2f} times the limit"
        checks.append(("Like the training samples", "passed" if row["distance"] <= 1 else "failed", finding))
    return checks


def _percent(probability: float) -> str:
    """No probability is shown as certain or as impossible."""
    return "> 99.9%" if probability > 0.999 else "< 0.1%" if probability < 0.001 else f"{probability:.1%}"


def _shortened(text: Any, most: int) -> str:
    """Long names often differ only at one end, so the middle is dropped."""
    text = str(text)
    return text if len(text) <= most else f"{text[: most * 3 // 5]}…{text[-(most * 2 // 5 - 1) :]}"
