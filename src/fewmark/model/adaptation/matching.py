"""The shift and factor that give a site's markers the means and spreads of the training classes."""

from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Array, Floats

#: A marker's own factor and the panel's common one count equally in a batch of about this many samples.
_SAMPLES_OF_PRIOR = 10
#: No marker is stretched more than this many times the common factor, since a flat marker holds only noise.
_MOST_STRETCH = 3.0


@dataclass(frozen=True, eq=False)
class TrainingClasses:
    """The training classes on a panel.

    Attributes
    ----------
    means : ndarray of shape (classes, markers)
        Each class's mean.
    variances : ndarray of shape (markers,)
        The variance within classes.
    """

    means: Floats
    variances: Floats

    def on(self, markers: Array) -> "TrainingClasses":
        """Return the classes on some of the `markers`, given as a mask."""
        return TrainingClasses(self.means[:, markers], self.variances[markers])

    def variances_in(self, shares: Floats) -> Floats:
        """Return each marker's variance in a cohort with these class shares."""
        return self.variances + shares @ (self.means - shares @ self.means) ** 2


def log_ratios(values: Floats, training: TrainingClasses, shares: Floats) -> Floats:
    """Return, for each marker, the log of the SD expected in a cohort with these shares over the batch's SD."""
    return np.log(training.variances_in(shares) / np.nanvar(values, axis=0, ddof=1)) / 2


def match(values: Floats, training: TrainingClasses, memberships: Floats) -> tuple[Floats, Floats]:
    """Find the shift and factor with which `shift + factor * values` looks like the training classes.

    Parameters
    ----------
    values : ndarray of shape (samples, markers)
        The site's values. Each marker has at least two distinct ones, and NaN is missing.
    training : TrainingClasses
        The classes that the model was trained on.
    memberships : ndarray of shape (samples, classes)
        Each sample's chance of being in each class: ones and zeros for known classes, else the batch's shares.

    Returns
    -------
    shifts, factors : ndarray of shape (markers,)
        The change to each marker.

    Examples
    --------
    >>> training = TrainingClasses(np.array([[0.0], [2.0]]), np.array([1.0]))
    >>> shifts, factors = match(np.array([[9.0], [11.0]]), training, np.eye(2))
    >>> shifts, factors
    (array([-9.]), array([1.]))
    """
    measured = np.isfinite(values)
    counts = measured.sum(axis=0)
    own = log_ratios(values, training, memberships.mean(axis=0))
    common = np.median(own)
    trust = (counts - 1) / (counts - 1 + _SAMPLES_OF_PRIOR)
    factors = np.exp(common + np.minimum(trust * (own - common), np.log(_MOST_STRETCH)))
    expected = (memberships @ training.means * measured).sum(axis=0) / counts
    return expected - factors * np.nanmean(values, axis=0), factors
