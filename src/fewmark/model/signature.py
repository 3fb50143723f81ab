"""The frozen predictor, and its file."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.io.read_cohort import read_cohort
from fewmark.data.origin import Origin
from fewmark.data.scales import StatedScale, are_probes
from fewmark.errors import FewmarkError, some
from fewmark.model.adaptation_samples import AdaptationSamples
from fewmark.model.calibration import Calibration
from fewmark.model.calls import CallRules, Calls, Scores, call_table, make_calls, possible, prior_weights
from fewmark.model.checks.scale_rules import ScaleRules
from fewmark.model.checks.screening import (
    Screening,
    decline_blank_profiles,
    decline_doubtful_directions,
    screen_samples,
)
from fewmark.model.coverage import check_coverage
from fewmark.model.description import as_html
from fewmark.model.explanation.background import Background
from fewmark.model.explanation.evidence import evidence
from fewmark.model.fingerprints import Fingerprints
from fewmark.model.format import file
from fewmark.model.panel import PanelModel
from fewmark.model.raw_samples import add_raw_findings, find_reads, with_depth
from fewmark.model.scale import cohort_values
from fewmark.model.scoring import score_features

log = logging.getLogger("fewmark")


@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """A panel with all that is needed to classify a new sample, or to decline. For research, not for diagnosis.

    Get one from `Results.model` or `fewmark.load`.

    Parameters
    ----------
    model : PanelModel
        The markers, their preparation and the classifier.
    calibration : Calibration
        The map from the classifier's scores to probabilities, and each class's limit on the distance.
    rules : CallRules
        What can be called, and when.
    stand_ins : dict
        For each marker, the features that follow it most closely, as (id, correlation).
    fingerprints : Fingerprints or None
        By which `validate` recognises training samples.
    validation : dict
        The recipe, the training cohort's size and the held-out scores.
    origin : Origin
        For raw methylation, how the training values were made, and what reading more IDAT files needs.
    adapted_on : AdaptationSamples or None
        For a model that was adapted with labels, by which `validate` recognises those samples.
    background : Background or None
        The markers' genes and the classes' ranges, which explain a call. Models of format 1 have none.

    Examples
    --------
    >>> import fewmark
    >>> cohort = fewmark.simulate(60, 200, 2)
    >>> model = fewmark.discover(cohort, panel_size=3).model
    >>> len(model.panel), len(model.classes)
    (3, 2)
    >>> model.predict(cohort).columns[:4].tolist()
    ['sample', 'predicted', 'confidence', 'call']
    """

    model: PanelModel
    calibration: Calibration
    rules: CallRules
    stand_ins: dict[str, list[Any]] = field(default_factory=dict)
    fingerprints: Fingerprints | None = None
    validation: dict[str, Any] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    adapted_on: AdaptationSamples | None = None
    background: Background | None = None

    def __post_init__(self) -> None:
        if self.model.n_classes != len(self.rules.classes):
            raise ValueError("its parts differ in their number of classes")

    @property
    def panel(self) -> list[str]:
        """The markers' ids, best first."""
        return list(self.model.markers)

    @property
    def genes(self) -> dict[str, str]:
        """The gene of each marker that has one in the annotation that `discover` was given."""
        return {} if self.background is None else self.background.genes

    @property
    def classes(self) -> Array:
        """The class names."""
        return self.rules.classes

    @property
    def families(self) -> Array | None:
        """Each class's family, if the sheet gave them."""
        return self.rules.families

    @property
    def min_confidence(self) -> float:
        """The probability that a call needs."""
        return self.rules.min_confidence

    def predict(
        self,
        matrix: Any,
        *,
        samples: Any = None,
        priors: Mapping[str, float] | str | None = None,
        min_confidence: float | None = None,
        scale: StatedScale | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Classify new samples, or decline to. Features are matched by id.

        Parameters
        ----------
        matrix : path, list of paths, DataFrame, ndarray or Cohort
            The new samples' values.
        samples : path or DataFrame, optional
            Their sample sheet, for a model that needs one of its columns.
        priors : mapping or str, optional
            Each class's expected share, such as ``{"tumour": 0.01}``. By default all are equally likely.
        min_confidence : float, optional
            The probability that a call needs. By default, the model's own.
        scale : "beta", "percent", "log", "ct", "linear" or "counts", optional
            The values' scale, if it cannot be judged from them.
        **reading
            Further options of `read_cohort`.

        Returns
        -------
        DataFrame
            A row for each sample, with its call or the reason for none, its `possible` classes, and each class's
            probability.
        """
        weights = prior_weights(priors, self.classes)
        cohort = self.read(matrix, samples, scale, reading)
        scores = self.scores_of(cohort, weights)
        return self.table(scores, cohort.samples.index, min_confidence)

    @property
    def trained_on(self) -> str | None:
        """The training files' name for their values, such as "TPM", or else the training scale if there is one."""
        return self.validation.get("quantity") or (None if self.model.scale is None else self.model.scale.name)

    def read(self, matrix: Any, samples: Any, scale: StatedScale | None, reading: dict[str, Any]) -> Cohort:
        """Read new samples as `predict` does.

        Parameters
        ----------
        matrix : path, list of paths, DataFrame, ndarray or Cohort
            The samples' values.
        samples : path, DataFrame or None
            Their sample sheet.
        scale : str or None
            The values' scale, or None to judge it from them.
        reading : dict
            Further options of `read_cohort`.

        Returns
        -------
        Cohort
        """
        if isinstance(matrix, Cohort):
            if samples is not None:
                raise FewmarkError("A Cohort is already read. Give its sheet to read_cohort.")
            return matrix.on_scale(scale)
        if isinstance(matrix, np.ndarray):  # named as `discover` and `PanelClassifier` name an array's columns
            matrix = pd.DataFrame(np.atleast_2d(matrix)).add_prefix("x")
        elif isinstance(matrix, pd.Series):
            matrix = matrix.to_frame().T
        hints: dict[str, Any] = {"known_features": self.model.known_features, "sheet_columns": self.model.sheet_columns}
        hints["trained_on"] = self.trained_on
        cohort = read_cohort(matrix, samples, scale=scale, known_origin=self.origin, **hints | reading)
        for note in cohort.notes:
            log.info(note)
        return cohort

    def calls(self, scores: Scores, min_confidence: float | None = None) -> Calls:
        """Decide on a call for each sample, or a reason for none.

        Parameters
        ----------
        scores : Scores
            What `scores_of` gave.
        min_confidence : float, optional
            The probability that a call needs. By default, the model's own.

        Returns
        -------
        Calls
        """
        rules = self.rules if min_confidence is None else replace(self.rules, min_confidence=min_confidence)
        return make_calls(scores, rules)

    def table(self, scores: Scores, samples: pd.Index, min_confidence: float | None = None) -> pd.DataFrame:
        """Make the table of `predict`.

        Parameters
        ----------
        scores : Scores
            What `scores_of` gave.
        samples : pandas.Index
            The samples' ids.
        min_confidence : float, optional
            The probability that a call needs. By default, the model's own.

        Returns
        -------
        DataFrame
        """
        calls = self.calls(scores, min_confidence)
        table = call_table(scores, calls, self.classes)
        lists = possible(scores, calls, self.classes, self.calibration.threshold)
        table.insert(table.columns.get_loc("reason") + 1, "possible", lists)
        table.insert(0, "sample", np.asarray(samples))  # one type of text, whichever reader gave the ids
        table.insert(table.columns.get_loc("runner_up") + 1, "evidence", evidence(self.model, scores, self.genes))
        return table

    def given(self, cohort: Cohort) -> "Signature":
        """Suit the model to a file, in which a marker that is absent is unknown, and not "undetected".

        Parameters
        ----------
        cohort : Cohort
            The new samples.

        Returns
        -------
        Signature
        """
        return replace(self, model=self.model.given(cohort.features))

    def sheet_of(self, cohort: Cohort) -> pd.DataFrame:
        """Pick out the sheet's columns that the model needs.

        Parameters
        ----------
        cohort : Cohort
            The new samples.

        Returns
        -------
        DataFrame
        """
        needed = self.model.sheet_columns
        if needed and cohort.samples.columns.empty:
            raise FewmarkError(
                f"The model needs each sample's {some(needed)}, which {cohort.source} does not hold. "
                "Give a sample sheet with --samples."
            )
        sheet = cohort.sheet(needed)
        for step in self.model.steps:
            step.check_sheet(sheet)
        return sheet

    def scores_of(self, cohort: Cohort, prior_weights: Floats | None = None) -> Scores:
        """Check and score new samples, and log what was converted or could not be checked.

        Parameters
        ----------
        cohort : Cohort
            The new samples.
        prior_weights : ndarray, optional
            Each class's expected share.

        Returns
        -------
        Scores
        """
        check_coverage(self.model, cohort, self.rules.min_profile_share, self.stand_ins)
        screening, reads, sheet = self.screen(cohort), find_reads(self, cohort), self.sheet_of(cohort)
        add_raw_findings(screening, self, cohort, reads)
        for remark in screening.remarks:
            log.info(remark)
        for warning in screening.warnings:
            log.warning(warning)
        return with_depth(self.given(cohort).score_screened(screening, prior_weights, sheet), self, reads, sheet)

    def screen(self, cohort: Cohort, *, as_read: bool = False) -> Screening:
        """Hold each sample, alone, against the training profile.

        Parameters
        ----------
        cohort : Cohort
            The samples.
        as_read : bool, default False
            Whether they were read with the training samples, so that percentages and Ct values are converted already.

        Returns
        -------
        Screening
            The model's inputs on the training scale, with NaN for those not measured, and each sample's faults.
        """
        model, training = self.model, self.model.scale
        if training is None:
            return Screening.blank(cohort_values(cohort, model.inputs))
        other_ids = training.other_features(cohort, model.inputs)
        ids = np.r_[model.inputs, training.reference_features, other_ids]
        values, stated = (cohort_values(cohort, ids), None) if as_read else training.take(cohort, ids)
        inputs, reference, others = np.hsplit(values, [len(model.inputs), len(ids) - len(other_ids)])
        # A sketch that is shared with a smaller panel may hold some of these markers, which are no sample of a profile.
        reference[:, pd.Index(training.reference_features).isin(model.markers)] = np.nan
        markers, rules = model.marker_columns, None
        if not model.is_scale_free:
            rules = ScaleRules(training.name, training.form, stated, markers, are_probes(model.markers), self._nearest)
        screening = screen_samples(inputs, reference, markers, model.sketch, rules, training.may_be_flat, others)
        if model.is_scale_free and stated is None and not as_read and cohort.form != "ct":
            decline_doubtful_directions(screening, reference, markers, training.direction)
        if model.reads_gaps_as_undetected:
            decline_blank_profiles(
                screening, reference[:, cohort.features.get_indexer(training.reference_features) >= 0]
            )
        return screening

    def _nearest(self, inputs: Floats) -> tuple[Indices, Floats]:
        scores = self.score(inputs)
        return scores.probabilities.argmax(axis=1), scores.distance

    def score_screened(
        self, screening: Screening, prior_weights: Floats | None = None, sheet: pd.DataFrame | None = None
    ) -> Scores:
        """Score checked samples, and keep the findings by which faulty ones get no call.

        Parameters
        ----------
        screening : Screening
            What `screen` gave.
        prior_weights : ndarray, optional
            Each class's expected share.
        sheet : DataFrame, optional
            What `sheet_of` gave, for a model that needs columns of the sheet.

        Returns
        -------
        Scores
        """
        return replace(self.score(screening.inputs, prior_weights, sheet), screening=screening)

    def score(self, inputs: Floats, prior_weights: Floats | None = None, sheet: pd.DataFrame | None = None) -> Scores:
        """Compute probabilities and distances, without any check of the samples.

        Parameters
        ----------
        inputs : ndarray of shape (n_samples, n_inputs)
            The model's inputs on the training scale, with NaN where one is missing.
        prior_weights : ndarray, optional
            Each class's expected share.
        sheet : DataFrame, optional
            What `sheet_of` gave, for a model that needs columns of the sheet.

        Returns
        -------
        Scores
        """
        model = self.model
        features = model.features(inputs, sheet)
        if model.density is None:
            equal = np.full((len(inputs), model.n_classes), 1 / model.n_classes)
            scores = Scores(equal, equal, features, np.zeros(len(inputs)), np.zeros(len(inputs)), 0)
            return replace(scores, operating_point=self.rules.operating_point)
        found = score_features(model.classifier, model.density, features, self.calibration, prior_weights)
        distances = found.distances / self.calibration.limits[found.probabilities.argmax(axis=1)]
        measured = model.is_measured(inputs)[:, model.marker_columns].sum(axis=1)
        measured[~np.isfinite(np.delete(features, model.density.covariates, axis=1)).any(axis=1)] = 0
        if model.needs_profile:  # part of a profile gives the wrong library size
            measured[np.isfinite(inputs).sum(axis=1) < self.rules.min_profile_share * model.usual_inputs] = 0
        scores = Scores(
            found.probabilities, found.raw, features, distances, measured, len(model.markers), prior_weights
        )
        return replace(scores, operating_point=self.rules.operating_point)

    @property
    def can_save(self) -> bool:
        """Whether a model file can hold it. One with another library's classifier, for instance, cannot be saved."""
        return file.can_save(self)

    def save(self, path: str | Path) -> None:
        """Write the model to a file.

        Parameters
        ----------
        path : str or Path
            By custom its name ends in ``.fewmark``. An existing file is replaced.
        """
        file.save_model(self, Path(path))

    @classmethod
    def load(cls, path: str | Path) -> "Signature":
        """Read a model file. This runs no code from the file.

        Parameters
        ----------
        path : str or Path
            A file written by this release of fewmark or an earlier one.

        Returns
        -------
        Signature
        """
        return file.load_model(Path(path))

    def _repr_html_(self) -> str:
        return as_html(self)

    def __repr__(self) -> str:
        return f"<Signature of {len(self.panel)} markers for {len(self.classes)} classes>"
