"""The frozen predictor, and its file."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats
from fewmark.data.cohort import Cohort
from fewmark.data.io.read_cohort import read_cohort
from fewmark.data.scales import Scale
from fewmark.errors import FewmarkError, some
from fewmark.model.calibration import Calibration
from fewmark.model.calls import MIN_CONFIDENCE, Scores, call_table, evidence, prior_weights
from fewmark.model.density import DRAWS
from fewmark.model.fingerprints import Fingerprints
from fewmark.model.panel import PanelModel
from fewmark.runtime import storage
from fewmark.version import __version__

log = logging.getLogger("fewmark")
MODEL_FORMAT = 1
_PROFILE_SHARE = 0.8
_VALUES_AT_ONCE = 1 << 21


@storage.storable
@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """A panel with all that is needed to classify a new sample, or to decline. For research, not for diagnosis.

    Attributes
    ----------
    classes : the class names; `families` has each one's family, if the sheet gave them.
    stand_ins : for each marker, the features that follow it most closely, as (id, correlation).
    validation : the recipe, the training cohort's size and the held-out scores.
    """

    model: PanelModel
    calibration: Calibration
    classes: Array
    families: Array | None = None
    min_confidence: float = MIN_CONFIDENCE
    stand_ins: dict[str, list[Any]] = field(default_factory=dict)
    fingerprints: Fingerprints | None = None
    validation: dict[str, Any] = field(default_factory=dict)

    @property
    def panel(self) -> list[str]:
        """The markers' ids, best first."""
        return list(self.model.markers)

    def predict(
        self,
        matrix: Any,
        *,
        priors: Mapping[str, float] | str | None = None,
        min_confidence: float | None = None,
        scale: Scale | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """A row for each sample of a file, data frame or cohort. Features are matched by id.

        `priors` gives each class's expected share; by default all classes are equally likely. `reading` takes
        further options of `read_cohort`.
        """
        weights = prior_weights(priors, self.classes)
        if isinstance(matrix, np.ndarray):  # named as `discover` and `PanelClassifier` name an array's columns
            matrix = pd.DataFrame(np.atleast_2d(matrix)).add_prefix("x")
        elif isinstance(matrix, pd.Series):
            matrix = matrix.to_frame().T
        if not isinstance(matrix, Cohort):
            matrix = read_cohort(matrix, scale=scale, known_features=self.model.inputs, **reading)
            for note in matrix.notes:
                log.info(note)
        scores = self.score(self.inputs_of(matrix.on_scale(scale)), weights)
        return self.table(scores, matrix.samples.index, min_confidence)

    def table(self, scores: Scores, samples: pd.Index, min_confidence: float | None = None) -> pd.DataFrame:
        threshold = self.min_confidence if min_confidence is None else min_confidence
        table = call_table(scores, self.classes, self.families, threshold, self.model.is_scale_free)
        table.insert(0, "sample", samples)
        table.insert(table.columns.get_loc("runner_up") + 1, "evidence", evidence(self.model, scores))
        return table

    def inputs_of(self, cohort: Cohort) -> Floats:
        """Samples × the model's inputs on the training scale, with NaN for those that the cohort lacks."""
        columns = cohort.features.get_indexer(self.model.inputs)
        self._check_coverage(cohort, columns >= 0)
        inputs = np.full((cohort.shape[0], len(columns)), np.nan, np.float32, order="F")
        inputs[:, columns >= 0] = cohort.view().take(columns[columns >= 0])
        panel = inputs[:, self.model.marker_columns]
        if self.model.scale is None or self.model.is_scale_free or not np.isfinite(panel).any():
            return inputs
        inputs, note = self.model.scale.convert(inputs, panel, self.model.markers, cohort)
        if note:
            log.info(note)
        return inputs

    def _check_coverage(self, cohort: Cohort, present: Array) -> None:
        absent = self.model.markers[~present[self.model.marker_columns]]
        if len(absent) and len(absent) == len(self.panel):
            raise FewmarkError(
                f"None of the model's {len(absent)} markers ({some(absent, 3)}) is in {cohort.source}, whose features "
                f"are {some(cohort.features[:3])}. Give a matrix with the same kind of ids as in training."
            )
        if self.model.needs_profile and present.sum() < _PROFILE_SHARE * self.model.usual_inputs:
            raise FewmarkError(
                f"The model divides counts by each sample's library size, so it needs whole profiles, but "
                f"{cohort.source} has only {present.sum():,} of the {len(present):,} training features. Give the "
                "whole count matrix. For a panel-only assay, train on normalised values or use a pair recipe."
            )
        if len(absent):
            stand_ins = [f"{self.stand_ins[name][0][0]} for {name}" for name in absent if self.stand_ins.get(name)]
            advice = f" For a new assay, the closest stand-ins are {some(stand_ins, 3)}." if stand_ins else ""
            log.info(
                f"{len(absent)} of {len(self.panel)} markers are absent from {cohort.source} ({some(absent)}). "
                f"Predictions rest on the others, with confidence lowered to match.{advice}"
            )

    def score(self, inputs: Floats, prior_weights: Floats | None = None) -> Scores:
        """Calibrated probabilities and distances. A sample with missing markers averages over likely values."""
        model, features = self.model, self.model.features(inputs)
        incomplete = np.isnan(features).any(axis=1)
        raw = np.full((len(features), model.n_classes), 1 / model.n_classes)
        raw[~incomplete] = model.probabilities(features[~incomplete])
        if model.density is None:
            return Scores(raw, raw, features, np.zeros(len(raw)), np.zeros(len(raw)), 0)
        probabilities = self.calibration.apply(raw)
        rows, at_once = np.flatnonzero(incomplete), max(1, _VALUES_AT_ONCE // (DRAWS * features.shape[1]))
        for part in (rows[start : start + at_once] for start in range(0, len(rows), at_once)):
            drawn = model.probabilities(model.density.completions(features[part]).reshape(-1, features.shape[1]))
            drawn = drawn.reshape(DRAWS, len(part), -1)
            raw[part], probabilities[part] = drawn.mean(axis=0), self.calibration.apply(drawn).mean(axis=0)
        if prior_weights is not None:
            probabilities *= prior_weights
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        best = probabilities.argmax(axis=1)
        distances = model.density.distances(features, best) / self.calibration.limits[best]
        measured = np.isfinite(inputs[:, model.marker_columns]).sum(axis=1) * np.isfinite(features).any(axis=1)
        if model.needs_profile:  # part of a profile gives the wrong library size
            measured *= np.isfinite(inputs).sum(axis=1) >= _PROFILE_SHARE * model.usual_inputs
        return Scores(probabilities, raw, features, distances, measured, len(model.markers))

    @property
    def can_save(self) -> bool:
        return storage.can_save([self.model.steps, self.model.classifier])

    def save(self, path: str | Path) -> None:
        """Write a zip of JSON and `.npy` files."""
        if not self.can_save:
            raise FewmarkError(
                "This model cannot be saved, because one of its steps is not registered or holds more than arrays "
                "and plain values. Subclass one of fewmark's bases, and name the class with fewmark.register."
            )
        header = {"file": "fewmark model", "format": MODEL_FORMAT, "version": __version__}
        storage.save(Path(path), header | {"signature": self}, compress=True)

    @classmethod
    def load(cls, path: str | Path) -> "Signature":
        """Read a model file. This runs no code from the file."""
        path = Path(path)
        if not path.is_file():
            raise FewmarkError(f"{path} is not a file. Name a model, such as the model.fewmark of a result folder.")

        def check(header: dict[str, Any]) -> None:
            if header["format"] > MODEL_FORMAT:
                raise FewmarkError(f"It has format {header['format']}, from a newer fewmark. Upgrade fewmark.")

        try:
            signature = storage.load(path, check)["signature"]
            signature.score(np.ones((1, len(signature.model.inputs)), np.float32))  # the parts fit
        except FewmarkError as error:
            raise FewmarkError(f"{path} cannot be loaded. {error}") from error
        except storage.UNREADABLE as error:
            raise FewmarkError(
                f"{path} is damaged or is not a fewmark model ({error}). Copy it again, or run `fewmark discover`."
            ) from error
        return signature

    def __repr__(self) -> str:
        return f"<Signature of {len(self.panel)} markers for {len(self.classes)} classes>"
