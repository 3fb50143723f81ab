"""A model for another site."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewmark.analysis.external import class_codes
from fewmark.api.predict import model_of
from fewmark.api.reading import reading_options
from fewmark.api.results import Results
from fewmark.api.running.plan import cohort_of
from fewmark.data.cohort import Cohort
from fewmark.data.scales import StatedScale
from fewmark.errors import FewmarkError, counted, some
from fewmark.model.adaptation.fit import adapted, could_be_cycles, why_not_adaptable
from fewmark.model.adaptation.site_steps import has_totals
from fewmark.model.adaptation_samples import AdaptationSamples
from fewmark.model.calls import prior_weights
from fewmark.model.fingerprints import Fingerprints
from fewmark.model.scale import cohort_values
from fewmark.model.signature import Signature
from fewmark.study.design.filters import named_columns
from fewmark.study.design.filters import where as select
from fewmark.study.design.merges import merged
from fewmark.study.design.patients import patients_of
from fewmark.study.design.settings import Conditions

log = logging.getLogger("fewmark")


def adapt(
    model: str | Path | Signature | Results,
    matrix: Any,
    samples: Any = None,
    label: str | None = None,
    out: str | Path | None = None,
    *,
    shares: Mapping[str, float] | str | None = None,
    where: Conditions = None,
    group: str | None = None,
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
) -> Signature:
    """Make a new frozen model for another site, platform or assay, from samples measured there.

    Each marker gets a shift and a factor that move the site's values onto the training ones. With labels, a linear
    model's weights are also drawn toward the class differences seen there. The matrix need hold only the markers.

    Parameters
    ----------
    model : str, Path, Signature or Results
        A model, its file, or the results or result folder that hold it.
    matrix : path, list of paths, DataFrame, ndarray or Cohort
        The site's samples: at least 6 with labels, or 15 without.
    samples : path or DataFrame, optional
        The sample sheet. As in scikit-learn, ``adapt(model, X, y)`` takes a vector of labels here instead.
    label : str, optional
        The sheet's column that holds the known classes. Samples without one are not used. `validate` later leaves
        the labelled samples out of its score.
    out : str or Path, optional
        A new file for the model.
    shares : mapping or str, optional
        Without labels, roughly how common each class is among these samples, such as ``{"tumour": 0.9}``. By default
        this is estimated.
    where : str, list of str or mapping, optional
        Use only the samples that meet these conditions, such as ``"site=A"``.
    group : str, optional
        The column in which one patient's samples share a value, so that `validate` can leave out their others too.
    scale : "beta", "percent", "log", "ct", "linear" or "counts", optional
        The values' scale, which need not be the training one. By default it is judged from them.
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
    Signature
        The new model. It has no score of its own: its `validation` holds what it was adapted on under
        ``"adaptation"``, and the old model's record under ``"original"``.

    Raises
    ------
    FewmarkError
        If the samples are too few, or if a shift of platform cannot be told from a shift of classes.

    Examples
    --------
    >>> import fewmark
    >>> cohort = fewmark.simulate(80, 200, 2)
    >>> model = fewmark.discover(cohort, panel_size=5, where="batch=batch1,batch2,batch3").model
    >>> assay = 0.8 * cohort.to_frame().loc[cohort.samples["batch"] == "batch4", model.panel] + 5
    >>> local = fewmark.adapt(model, assay, cohort.samples.loc[assay.index], cohort.label, scale="log")
    >>> local.validation["adaptation"]["shares_from"], local.panel == model.panel
    ('labels', True)
    """
    reading = reading_options(locals())
    if out is not None and Path(out).exists():
        raise FewmarkError(f"{out} already exists. Give --out the name of a new file, such as site.fewmark.")
    signature = model_of(model)
    if obstacle := why_not_adaptable(signature):
        raise FewmarkError(obstacle)
    stated_shares = prior_weights(shares, signature.classes, "--shares")
    cohort = _read(signature, matrix, samples, label, [group, *named_columns(where)], scale, reading)
    cohort, y = _as_cycles_if_trained_on_them(select(cohort, where), signature), None
    if cohort.label is not None:
        if shares is not None:
            raise FewmarkError("--shares and --label cannot be used together. Leave one out.")
        cohort = _of_known_classes(merged(cohort, signature.validation.get("merges", {})), signature)
        y = class_codes(signature, cohort)
    for note in cohort.notes:
        log.info(note)

    cohort = cohort.judged()
    new = adapted(signature, cohort, y, stated_shares)
    if y is not None:
        patients = patients_of(cohort, group)
        fingerprints = Fingerprints.of(cohort, new.panel, patients.ids, patients.column)
        new = replace(new, adapted_on=AdaptationSamples.of(cohort, new.panel, fingerprints))
    _say_what_was_done(new, cohort)
    if out is not None:
        try:
            Path(out).parent.mkdir(parents=True, exist_ok=True)
            new.save(out)
        except OSError as error:
            raise FewmarkError(f"{out} cannot be written ({error.strerror}). Give --out another place.") from error
    return new


def _read(
    signature: Signature,
    matrix: Any,
    samples: Any,
    label: str | None,
    columns: list[str | None],
    scale: StatedScale | None,
    reading: dict[str, Any],
) -> Cohort:
    """The site's samples. They have a label only if one is asked for, even where a Cohort comes with its own."""
    model = signature.model
    hints = {"known_features": model.known_features, "sheet_columns": [*filter(None, columns), *model.sheet_columns]}
    if label is not None or (np.ndim(samples) == 1 and not _are_files(samples)):
        hints |= {"known_origin": signature.origin, "trained_on": signature.trained_on}
        return cohort_of(matrix, samples, label, hints, scale=scale, **reading)
    if samples is not None and not hints["sheet_columns"]:
        raise FewmarkError("Name the sheet's column of known classes with --label, or leave --samples out.")
    return replace(signature.read(matrix, samples, scale, hints | reading), label=None, notes=())


def _as_cycles_if_trained_on_them(cohort: Cohort, signature: Signature) -> Cohort:
    """A plain table does not say that it holds Ct values. A model of them takes it so, as in `predict`."""
    training, is_open = signature.model.scale, cohort.form == "log" and not cohort.scale_is_stated
    was_ct = training is not None and training.form == "ct"
    if was_ct and is_open and could_be_cycles(cohort_values(cohort, signature.model.markers)):
        return cohort.on_scale("ct")
    return cohort


def _are_files(samples: Any) -> bool:
    return all(isinstance(one, Path) or (isinstance(one, str) and Path(one).is_file()) for one in samples)


def _of_known_classes(cohort: Cohort, signature: Signature) -> Cohort:
    is_known = class_codes(signature, cohort) >= 0
    if is_known.all():
        return cohort
    others = some(np.unique(cohort.labels[~is_known]))
    note = f"Left out {counted(int((~is_known).sum()), 'sample')} of classes that the model lacks ({others})."
    return cohort.subset(is_known, note=note)


def _say_what_was_done(new: Signature, cohort: Cohort) -> None:
    record = new.validation["adaptation"]
    n_samples, n_right = record["n_samples"], record["n_right_left_out"]
    commonest = sorted(record["shares"].items(), key=lambda item: -item[1])
    shares = some([f"{name} {share:.0%}" for name, share in commonest], 6)
    kind = "labelled" if record["shares_from"] == "labels" else "unlabelled"
    origin = "" if kind == "labelled" else f"{record['shares_from']} "
    log.info(f"Adapted on {n_samples:,} {kind} samples ({record['scale']} scale), with these {origin}shares: {shares}.")
    if n_samples < cohort.shape[0]:
        log.info(f"Left out {counted(cohort.shape[0] - n_samples, 'sample')} with too few markers, or all equal.")
    if absent := record["markers_left_out"]:
        log.info(f"{len(absent)} of {len(new.panel)} markers are absent or constant there: {some(absent)}.")
    if cohort.scale == "counts" and not has_totals(new.model, cohort) and not new.model.is_scale_free:
        log.warning(
            "These counts cover too few features to give a library size, so they were not corrected for depth. If "
            "depth varies, normalise them to the assay's control genes, and adapt on those values."
        )
    if n_right is not None:
        log.info(f"Left out in turn, {n_right} of these {n_samples} samples were predicted rightly.")
        if n_right / n_samples < (1 + 1 / len(new.classes)) / 2 - 0.1:
            log.warning("The panel may not work at this site, so the new model's confidence was lowered to match.")
