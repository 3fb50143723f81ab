"""A saved model on an independent cohort."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewmark.analysis.external import Validation, validation_findings
from fewmark.analysis.methods.validation import VALIDATION, External
from fewmark.analysis.transfer.advice import Invocation
from fewmark.api.out_folder import check_out
from fewmark.api.predict import load
from fewmark.api.reading import reading_options
from fewmark.api.results import Results
from fewmark.api.running.plan import cohort_of
from fewmark.api.running.run import run
from fewmark.data import results as saved
from fewmark.data.findings import Findings
from fewmark.data.io.knowledge.weights import read_weights
from fewmark.data.scales import StatedScale
from fewmark.model.signature import Signature
from fewmark.runtime.keys import text_checksum
from fewmark.study.design.clinical_options import check_share, survival_columns
from fewmark.study.design.filters import named_columns
from fewmark.study.design.filters import where as select
from fewmark.study.design.independence import IgnoredIds
from fewmark.study.design.merges import merged
from fewmark.study.design.patients import patients_of
from fewmark.study.design.settings import Conditions

log = logging.getLogger("fewmark")


def validate(
    model: str | Path | Signature | Results,
    matrix: Any,
    samples: Any = None,
    label: str | None = None,
    out: str | Path | None = None,
    *,
    where: Conditions = None,
    study: str | None = None,
    group: str | None = None,
    ignore_ids: IgnoredIds | None = None,
    positive: str | None = None,
    min_confidence: float | None = None,
    prevalence: float | None = None,
    published_index: str | Path | Mapping[str, float] | None = None,
    survival: str | Sequence[str] | None = None,
    scale: StatedScale | None = None,
    features: str | Path | Iterable[str] | None = None,
    annotation: Any = None,
    manifest: str | Path | Sequence[str | Path] | None = None,
    samples_in_rows: bool | None = None,
    id_column: str | None = None,
    keep_control_probes: bool = False,
    keep_sex_probes: bool = False,
    max_detection_p: float | None = None,
    quantity: str | None = None,
    layer: str | None = None,
    feature_column: str | None = None,
    keep_labels: str | Iterable[str] | None = None,
    cache: bool = True,
    memory: str | float | None = None,
) -> Results:
    """Score a model on labelled samples, leaving out any that it was trained on, or adapted on with their labels.

    Parameters
    ----------
    model : str, Path, Signature or Results
        A model or its file. Given a result folder or `discover`'s results, the headline is the chosen model's, and
        the table `candidates` has all the models side by side.
    matrix : path, list of paths, DataFrame, ndarray or Cohort
        The samples' values. Features are matched by id.
    samples : path, list of paths or DataFrame, optional
        The sample sheet. As in scikit-learn, ``validate(model, X, y)`` takes a vector of labels here instead.
    label : str, optional
        The sheet's column that holds the classes.
    out : str or Path, optional
        A new or empty folder for the report and tables.
    where : str, list of str or mapping, optional
        Use only the samples that meet these conditions, such as ``"site=A,B"``.
    study : str, optional
        The column that names each sample's cohort. Each cohort is then also scored, and checked for a shift, alone.
    group : str, optional
        The column in which one patient's samples share a value.
    ignore_ids : "samples", "patients" or "all", optional
        The ids that equal the training ones only by chance. Values are compared whatever this says.
    positive : str, optional
        Of two classes, the one to detect.
    min_confidence : float, optional
        The probability that a call needs. By default, the model's own.
    prevalence : float, optional
        Of two classes, the positive one's share of the population, for predictive values.
    published_index : path or mapping, optional
        The weights of a published index for two classes, by feature, to compare with on the same samples.
    survival : str or list of str, optional
        The columns of the time and the event, such as ``"time,event"``, for outcome by predicted class.
    scale : "beta", "percent", "log", "ct", "linear" or "counts", optional
        The values' scale, if it cannot be judged from them.
    features : path or iterable of str, optional
        Read only these features.
    annotation : path, optional
        The probes' positions, which pileups of sequenced reads need.
    manifest : path or list of paths, optional
        The manifest that IDAT files need, unless the model was trained on that type of array from IDAT files.
    samples_in_rows : bool, optional
        Which way round the matrix lies. By default the format and the ids decide.
    id_column : str, optional
        The sheet's column of sample ids. By default it is the one that matches the matrix best.
    keep_control_probes, keep_sex_probes : bool, default False
        Keep the control and `rs` probes, or those on X and Y. A model's own probes are always kept.
    max_detection_p : float, optional
        Make a value missing where its detection p-value is larger than this.
    quantity : str, optional
        The quantity to use where a file has several for each sample, such as "TPM".
    layer : str, optional
        Of AnnData, the layer to use in place of `X`, or "raw".
    feature_column : str, optional
        The matrix's column of feature ids, where it has more than one.
    keep_labels : str or iterable of str, optional
        Labels that are classes as they are spelt, although they look like "NA" or like another class.
    cache : bool, default True
        Whether a large text file may be taken from, and kept in, the parse cache.
    memory : str or number, optional
        The most memory to use while reading, such as "8GB". A larger matrix is kept in a temporary file.

    Returns
    -------
    Results
        The table `cohorts` has the scores from discovery beside each cohort's. If a cohort is shifted,
        `marker_shifts` says how its markers moved, and a warning gives the next command.

    Examples
    --------
    >>> import fewmark
    >>> cohort = fewmark.simulate(80, 200, 2)
    >>> model = fewmark.discover(cohort, panel_size=3, where="batch=batch1,batch2").model
    >>> results = fewmark.validate(model, cohort, where="batch=batch3,batch4", study="batch")
    >>> results.cohorts["cohort"].tolist()
    ['training (cross-validated)', 'batch3', 'batch4']
    """
    reading = reading_options(locals())
    check_out(out)
    check_share("--prevalence", prevalence, "0.01")
    outcome = survival_columns(survival)
    weights = None if published_index is None else read_weights(published_index)
    signature, others = _models(model)
    known = {name for one in (signature, *others.values()) for name in one.model.known_features}
    hints: dict[str, Any] = {
        "known_features": known,
        "known_origin": signature.origin,
        "sheet_columns": [study, group, *named_columns(where), *signature.model.sheet_columns],
    }
    hints["sheet_columns"] = [*hints["sheet_columns"], *outcome]
    hints["trained_on"] = signature.trained_on
    read = cohort_of(matrix, samples, label, hints, scale=scale, **reading)
    cohort = merged(select(read, where), signature.validation.get("merges", {}))
    cohort = cohort.subset(note=patients_of(cohort, group).note)
    for note in cohort.notes:
        log.info(note)
    validation = Validation.of(signature, cohort, group, min_confidence, ignore_ids)
    shared_options = {"samples": samples, "label": label, "where": where, "group": group, "scale": scale, **reading}
    invocation = Invocation(model, matrix, shared_options)
    found = validation_findings(
        validation, signature, others, positive, prevalence, outcome, study=study, invocation=invocation, index=weights
    )
    scored = found.tables["held_out"]
    flow = {"in the matrix, with a label": read.shape[0], "meeting --where": cohort.shape[0], "scored": len(scored)}
    summary: dict[str, Any] = {
        "kind": "validate",
        "settings": {
            "where": where,
            "study": study,
            "group": group,
            "ignore_ids": ignore_ids,
            "positive": positive,
            "min_confidence": min_confidence,
        },
        "checksums": {"matrix": cohort.checksum, "sheet": text_checksum(cohort.samples.to_csv())},
        "notes": cohort.notes,
        "data": {
            "source": cohort.source,
            "n_samples": len(scored),
            "n_features": cohort.shape[1],
            "scale": cohort.scale,
            "label": cohort.label,
            "classes": dict(zip(*np.unique(scored["label"], return_counts=True), strict=True)),
            "sample_flow": [
                {"stage": stage, "samples": n} for stage, n in flow.items() if where or "where" not in stage
            ],
        },
        "validation": f"an independent cohort of {len(scored):,} samples",
    } | found.facts
    summary["methods"] = VALIDATION.write(External(signature, cohort, read.shape[0], summary["settings"], found))
    identity = saved.plain(summary), [table.to_csv() for table in found.tables.values()]
    return run(lambda _: Findings(summary, found.tables, found.warnings), identity, out, jobs=1)


def _models(source: str | Path | Signature | Results) -> tuple[Signature, dict[str, Signature]]:
    if isinstance(source, Signature):
        return source, {}
    if not isinstance(source, Results) and not Path(source).is_dir():
        return load(source), {}
    results = source if isinstance(source, Results) else Results.read(source)
    models = results.all_models()
    return results.model, {Path(name).stem: model for name, model in models.items() if name != saved.MODEL}
