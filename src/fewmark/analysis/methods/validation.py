"""The methods paragraph of `validate`. The sentences stand in the order of this file."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fewmark.analysis.methods.paragraph import (
    Paragraph,
    conditions_text,
    index_text,
    joined,
    listed,
    merges_text,
    own_text,
    were,
    with_counts,
)
from fewmark.analysis.methods.reading import READING
from fewmark.data.cohort import Cohort
from fewmark.data.findings import Findings
from fewmark.errors import counted
from fewmark.model.signature import Signature
from fewmark.study.design.filters import class_code
from fewmark.study.design.patients import patients_of
from fewmark.version import __version__

_MOST_NAMED = 20


@dataclass(frozen=True)
class External:
    """A model on an independent cohort.

    Attributes
    ----------
    signature : Signature
        The model.
    cohort : Cohort
        The samples that met --where, out of the `n_read` that had a label.
    settings : dict
        The options, as `summary.json` has them.
    found : Findings
        The results.
    """

    signature: Signature
    cohort: Cohort
    n_read: int
    settings: dict[str, Any]
    found: Findings

    def rows_of(self, table: str) -> int:
        """Return the number of rows in a `table` of the results; 0 if it is absent."""
        return len(self.found.tables.get(table, ()))


VALIDATION = Paragraph[External]()


def training_record(cohort: Cohort) -> dict[str, Any]:
    """Return what a model keeps of its training `cohort`, so that the paragraph can name it.

    Files that are named after their samples are left out, since a model holds no sample's id.
    """
    ids = tuple(cohort.samples.index)
    names_a_sample = any(name.startswith(ids) for name in cohort.source.split(", "))
    return {"source": "files of single samples" if names_a_sample else cohort.source, "label": cohort.label}


@VALIDATION.sentence("model")
def _training_cohort(run: External) -> str:
    signature = run.signature
    record = signature.validation
    while "original" in record:  # an adapted model keeps the record of the one that it came from
        record = record["original"]
    # Older model files do not name their cohort.
    training = record.get("training", {})
    samples = counted(record["n_training"], "sample") if "n_training" in record else "samples"
    source = f"{training['source']} (classes in '{training['label']}')" if training else "another cohort"
    recipe = f" by the recipe '{record['recipe']}'" if "recipe" in record else ""
    scheme = f", where it was scored by {record['scheme']}" if "scheme" in record else ""
    return (
        f"A model of {counted(len(signature.panel), 'marker')} for {len(signature.classes)} classes had been "
        f"trained{recipe} on {samples} of {source}{scheme}."
    )


@VALIDATION.sentence()
def _adaptation(run: External) -> str:
    if not (record := run.signature.validation.get("adaptation")):
        return ""
    kind = "labelled samples, none of which was scored" if run.signature.adapted_on else "unlabelled samples"
    return f"It had been adapted to the site, marker by marker, on {record['n_samples']} {kind}."


@VALIDATION.sentence("matrix", "label")
def _external_cohort(run: External) -> str:
    sizes = run.found.tables["held_out"]["label"].value_counts().sort_index()
    named = f": {with_counts(sizes.to_dict())}" if len(sizes) <= _MOST_NAMED else ""
    return (
        f"With fewmark {__version__}, it was scored without refitting or recalibration on "
        f"{counted(sizes.sum(), 'sample')} of {run.cohort.source} (classes in '{run.cohort.label}'){named}."
    )


@VALIDATION.sentence(*READING.options)
def _reading(run: External) -> str:
    return READING.write(run.cohort)


@VALIDATION.sentence("where")
def _where(run: External) -> str:
    if not (where := run.settings["where"]):
        return ""
    lost = run.n_read - run.cohort.shape[0]
    return f"Only samples in which {conditions_text(where, run.cohort)} were used, which left out {lost:,}."


@VALIDATION.sentence()
def _classes(run: External) -> str:
    n_outsiders = run.rows_of("outsiders")
    outsiders = f"{were(n_outsiders, 'sample')} of a class that the model lacks, and not scored." * bool(n_outsiders)
    return joined([merges_text(run.signature.validation.get("merges", {})), outsiders])


@VALIDATION.sentence("ignore_ids")
def _independence(run: External) -> str:
    audit, ignored = run.found.facts["training_samples"], run.settings["ignore_ids"]
    kinds = {"samples": "Sample ids", "patients": "Patient ids", "all": "Sample and patient ids"}
    return joined(
        [
            f"{were(audit['n'], 'sample')} recognised from training, and left out." if audit["n"] else "",
            "No sample was recognised from training." if audit["checked"] and not audit["n"] else "",
            "" if audit["checked"] else "Too few features were shared to recognise training samples by their values.",
            f"{kinds[ignored]} were taken to equal the training ones only by chance." if ignored else "",
        ]
    )


@VALIDATION.sentence("group")
def _patients(run: External) -> str:
    patients = patients_of(run.cohort, run.settings["group"])
    return f"Samples with the same '{patients.column}' counted as one patient in the intervals." * patients.repeat


@VALIDATION.sentence()
def _markers(run: External) -> str:
    n_absent = int((~run.found.tables["panel"]["measured"]).sum())
    checks = run.found.tables["held_out"].get("checks", pd.Series(dtype=object)).astype(str)
    n_converted = int(checks.str.startswith("converted").sum())
    return joined(
        [
            f"{were(n_absent, 'marker')} absent from this cohort, and treated as missing." * bool(n_absent),
            f"{were(n_converted, 'sample')} converted to the model's scale." * bool(n_converted),
        ]
    )


@VALIDATION.sentence("min_confidence", "positive")
def _calls(run: External) -> str:
    classes = run.signature.classes
    code = class_code(classes, run.settings["positive"] or run.signature.validation.get("positive"))
    positive = "" if code is None else f" The positive class was '{classes[code]}'."
    return f"A call needed a confidence of {run.found.facts['calls']['min_confidence']:g}.{positive}"


@VALIDATION.sentence("prevalence")
def _operating_point(run: External) -> str:
    return own_text(run.found.facts, "operating_point")


@VALIDATION.sentence("study")
def _studies(run: External) -> str:
    if not (column := run.settings["study"]):
        return ""
    return f"Each cohort in '{column}' ({listed(sorted(run.cohort.column(column).dropna()))}) was also scored alone."


@VALIDATION.sentence()
def _other_models(run: External) -> str:
    count = run.rows_of("candidates")
    return f"The {counted(count, 'candidate model')} from discovery were scored too; none was chosen here." * bool(
        count
    )


@VALIDATION.sentence("published_index")
def _published_index(run: External) -> str:
    return index_text(run.found.facts)


@VALIDATION.sentence("survival")
def _survival(run: External) -> str:
    return own_text(run.found.facts, "survival")
