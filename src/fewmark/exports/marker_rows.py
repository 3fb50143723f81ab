"""A page's rows of telling markers: each one's value, placed among the classes' ranges."""

from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Floats
from fewmark.model.calls import Scores
from fewmark.model.explanation.background import RANGE_SHARE
from fewmark.model.explanation.evidence import feature_words, weigh_features
from fewmark.model.signature import Signature
from fewmark.steps.frozen.transfer import SiteShift

_MOST_ROWS, _MOST_AGAINST = 8, 2
_NORMAL_RANGE = 1.645  # standard deviations, which hold nine samples in ten


@dataclass(frozen=True)
class MarkerRow:
    """One feature of one sample.

    Attributes
    ----------
    finding : str
        Such as ``cg01 (MGMT) high``.
    unit : str
        How the value was made from the marker, if it is not the marker's own.
    value : str
        The value as the classifier read it.
    is_for : bool
        Whether it favours the predicted class, and not the runner-up.
    shares : (float, float) or None
        For a yes-or-no feature, the share of each of those two classes that has the same finding.
    place : float
        The value's place on the row's axis, from 0 to 100.
    spans : list of (float, float)
        On that axis, the start and width of each class's range: the other classes, the runner-up, and the predicted.
    ranges : (str, str)
        The ranges of the predicted class and the runner-up, in figures.
    """

    finding: str
    unit: str
    value: str
    is_for: bool
    shares: tuple[float, float] | None
    place: float
    spans: list[tuple[float, float]]
    ranges: tuple[str, str]


class MarkerRows:
    """Makes the rows for any of the scored samples.

    Parameters
    ----------
    signature : Signature
        The model.
    scores : Scores
        Its scores of the samples.
    """

    def __init__(self, signature: Signature, scores: Scores) -> None:
        model, background = signature.model, signature.background
        self._features, self._top_two = scores.features, np.column_stack(scores.top_two)
        self._favour, self._is_high = weigh_features(model, scores)
        self.caption = ""
        if model.density is None:
            return
        self._words, self._units = feature_words(model, signature.genes), model.feature_names
        self._means = model.density.centre + model.density.spread * model.density.means
        if background is None:
            reach = _NORMAL_RANGE * model.density.spread
            self._lows, self._highs = self._means - reach, self._means + reach
            self.caption = "The model holds no ranges, so these are estimated from class means and a common spread."
        else:
            self._lows, self._highs = background.lows, background.highs
            self.caption = f"A bar holds the middle {RANGE_SHARE:.0%} of a class's training samples."
        if all(words.is_yes_or_no for words in self._words):
            self.caption = "A bar is the share of a class's training samples with the same finding."
        if any(isinstance(step, SiteShift) for step in model.steps):
            self.caption += " Values are shown after their adaptation to the training platform."

    def of(self, sample: int) -> list[MarkerRow]:
        """Return the strongest features for the class of the `sample` at this position, and then those against it."""
        favour = self._favour[sample]
        order = np.argsort(-favour, kind="stable")
        against = order[favour[order] < 0][::-1]
        in_favour = order[favour[order] > 0][: _MOST_ROWS - min(len(against), _MOST_AGAINST)]
        return [self._row(sample, feature) for feature in np.r_[in_favour, against][:_MOST_ROWS]]

    def _row(self, sample: int, feature: int) -> MarkerRow:
        words, value, two = self._words[feature], float(self._features[sample, feature]), self._top_two[sample]
        is_high, is_for = self._is_high[sample, feature], bool(self._favour[sample, feature] > 0)
        finding = words.high if is_high else words.low
        if words.is_yes_or_no:
            means = self._means[two, feature].clip(0, 1)
            first, second = (means if is_high else 1 - means).tolist()
            return MarkerRow(finding, "", "", is_for, (first, second), 0, [], (f"{first:.0%}", f"{second:.0%}"))

        lows, highs = self._lows[:, feature], self._highs[:, feature]
        start, end = np.nanmin(np.r_[lows, value]), np.nanmax(np.r_[highs, value])

        def placed(values: Floats) -> Floats:
            return np.nan_to_num(100 * (values - start) / max(end - start, 1e-9)).round(1)

        drawn = np.r_[np.setdiff1d(np.flatnonzero(np.isfinite(lows)), two), two[::-1]]
        left, right = placed(lows[drawn]), placed(highs[drawn])
        spans = list(zip(left.tolist(), np.maximum(right - left, 0.6).round(1).tolist(), strict=True))
        ranges = [f"{lows[code]:.2f} to {highs[code]:.2f}" if np.isfinite(lows[code]) else "none" for code in two]
        unit = "" if words.name.startswith(self._units[feature]) else self._units[feature]
        place = float(placed(np.array(value)))
        return MarkerRow(finding, unit, f"{value:.2f}", is_for, None, place, spans, (ranges[0], ranges[1]))
