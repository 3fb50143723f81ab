"""The threshold of a two-class model that was asked for a certain specificity."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from fewmark.arrays import Floats, Indices

#: A share of the log-odds' usual size. It keeps the threshold clear of tied scores, such as a vote of pairs gives.
_ABOVE_TIES = 1e-5
_LARGEST_LOG_ODDS = 30.0


@dataclass(frozen=True)
class OperatingPoint:
    """A sample is predicted positive if its calibrated probability, under equal priors, is above a threshold.

    Attributes
    ----------
    positive : int
        The code of the class to detect. The samples of the other class are the controls.
    specificity : float
        The share of controls that should be predicted negative.
    threshold : float
        The probability of the positive class that a sample must exceed.

    Examples
    --------
    >>> point = OperatingPoint(positive=1, specificity=0.95, threshold=0.8)
    >>> point.decide(np.array([[0.3, 0.7], [0.1, 0.9]])).tolist()
    [0, 1]
    """

    positive: int
    specificity: float
    threshold: float = 0.5

    def __post_init__(self) -> None:
        if self.positive not in (0, 1) or not 0 <= self.threshold <= 1:
            raise ValueError("its operating point is out of range")

    def fitted(self, probabilities: Floats, y: Indices) -> "OperatingPoint":
        """Set the threshold on held-out scores.

        A new control lies below the k-th of n others with probability k / (n + 1), so the threshold is the
        controls' quantile by that rule. With too few controls it would lie above them all, and is extrapolated as
        if their log-odds were normal.

        Where every case lies above that threshold, its false positives would buy nothing. It then moves halfway to
        the lowest case, but not past even odds.

        Parameters
        ----------
        probabilities : ndarray of shape (n_scores, 2)
            Calibrated probabilities of samples that their classifier was not fitted on.
        y : ndarray of shape (n_scores,)
            Their true classes.

        Returns
        -------
        OperatingPoint
        """
        logs = np.log(np.maximum(probabilities, 1e-300))
        log_odds = logs[:, self.positive] - logs[:, 1 - self.positive]
        cases, controls = log_odds[y == self.positive], log_odds[y != self.positive]
        if not len(controls):
            return self
        cut = np.quantile(controls, self.specificity, method="weibull")
        reachable = len(controls) / (len(controls) + 1)
        if self.specificity > reachable:
            normal_quantile = NormalDist().inv_cdf
            cut += controls.std() * (normal_quantile(self.specificity) - normal_quantile(reachable))
        if len(cases):
            cut = max(cut, min((cut + cases.min()) / 2, 0))
        cut = np.clip(cut + _ABOVE_TIES * max(np.abs(log_odds).mean(), 1e-3), -700, _LARGEST_LOG_ODDS)
        return replace(self, threshold=float(1 / (1 + np.exp(-cut))))

    def decide(self, probabilities: Floats, prior_weights: Floats | None = None) -> Indices:
        """Predict each sample's class. Priors do not change it, since they would change the specificity.

        Parameters
        ----------
        probabilities : ndarray of shape (n_samples, 2)
            Calibrated probabilities.
        prior_weights : ndarray of shape (2,), optional
            The priors that are in these probabilities, if they are not equal.

        Returns
        -------
        ndarray of int
        """
        even = probabilities if prior_weights is None else probabilities / prior_weights
        is_positive = even[:, self.positive] > self.threshold * even.sum(axis=1)
        return np.where(is_positive, self.positive, 1 - self.positive)
