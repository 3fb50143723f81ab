"""What a model remembers of its training values, in order to check new ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.cohort import Cohort
from fewmark.data.scales import Form, Scale, convert, convert_back
from fewmark.data.view import View
from fewmark.model.checks.direction import Direction
from fewmark.model.checks.screening import is_flat
from fewmark.model.checks.sketch import ProfileSketch

_OTHER_FEATURES = 200
_FLAT_SHARE = 0.02  # of the training samples; fewer may be failed ones


@dataclass(frozen=True, eq=False)
class TrainingScale:
    """What the training values looked like.

    Attributes
    ----------
    name : {"beta", "log", "linear", "counts"}
        Their scale.
    form : str or None
        What they were as they came, such as ``"percent"``. None in a model of format 1, which converted nothing.
    means, sds : ndarray
        Of each marker.
    may_be_flat : bool
        Whether samples had the same value at every marker, as where all are undetected.
    sketch : ProfileSketch or None
        The profile outside the panel, if there was enough of one.
    """

    name: Scale
    form: Form | None
    means: Floats
    sds: Floats
    may_be_flat: bool
    sketch: ProfileSketch | None

    @classmethod
    def of(
        cls,
        training: View,
        ids: Array,
        markers: Indices,
        y: Indices | None = None,
        form: Form | None = None,
        sketch: ProfileSketch | None = None,
    ) -> "TrainingScale":
        """Summarise the training samples.

        Parameters
        ----------
        training : View
            Their values, as they were read.
        ids : ndarray of str
            The id of each column.
        markers : ndarray of int
            The columns of the panel.
        y : ndarray of int, optional
            Their classes, by which the limits are tighter and a rare class is allowed for.
        form : str, optional
            What the values were as they came. By default, their scale.
        sketch : ProfileSketch, optional
            One of the same samples, to use instead of fitting another.

        Returns
        -------
        TrainingScale
        """
        panel = training.take(markers)
        frame = pd.DataFrame(panel, dtype=np.float64)
        classes = np.zeros(len(panel), np.intp) if y is None else y
        return cls(
            name=training.scale,
            form=form or training.scale,
            means=frame.mean().to_numpy(),
            sds=frame.std().to_numpy(),
            may_be_flat=bool(is_flat(panel).mean() > _FLAT_SHARE),
            sketch=sketch or ProfileSketch.fit(training, classes, ids, markers),
        )

    @property
    def reference_features(self) -> Array:
        """The ids of the features outside the panel by which a sample is checked."""
        return np.empty(0, object) if self.sketch is None else self.sketch.features

    @property
    def direction(self) -> Direction:
        """What tells a model on ranks or pairs that new values may run the other way."""
        return Direction(self.form or self.name, float(pd.Series(self.means, dtype=float).median()))

    def other_features(self, cohort: Cohort, inputs: Array) -> Array:
        """Return ids of the `cohort`, besides the `inputs`, whose range is looked at for want of a sketch."""
        if self.sketch is not None:
            return np.empty(0, object)
        spaced = cohort.features[:: 1 + cohort.shape[1] // _OTHER_FEATURES]
        return spaced[~spaced.isin(inputs)].to_numpy(object)

    def take(self, cohort: Cohort, ids: Array) -> tuple[Floats, Scale | None]:
        """Take new samples' values, free of any guess that the reader made from the file as a whole.

        Parameters
        ----------
        cohort : Cohort
            The new samples.
        ids : ndarray of str
            The features wanted.

        Returns
        -------
        values : ndarray of shape (n_samples, n_ids)
            NaN where the cohort lacks the feature.
        stated : str or None
            The scale of `values`, if the user stated it.
        """
        values, stated = cohort_values(cohort, ids), cohort.scale if cohort.scale_is_stated else None
        is_guessed_percent = cohort.form == "percent" and not (stated and self.name == "beta")
        if is_guessed_percent or (cohort.form == "ct" and self.form is None):
            convert_back(values, cohort.form)
            return values, None
        if self.form == "ct" and cohort.form != "ct" and not stated:  # a plain table does not say that it holds Cts
            convert(values, "ct")
        return values, stated


def cohort_values(cohort: Cohort, ids: Array) -> Floats:
    """Take some features by id.

    Parameters
    ----------
    cohort : Cohort
        The samples.
    ids : ndarray of str
        The features wanted.

    Returns
    -------
    ndarray of shape (n_samples, n_ids)
        NaN where the cohort lacks the feature.
    """
    columns = cohort.features.get_indexer(ids)
    values = np.full((cohort.shape[0], len(columns)), np.nan, np.float32, order="F")
    values[:, columns >= 0] = cohort.view().take(columns[columns >= 0])
    return values
