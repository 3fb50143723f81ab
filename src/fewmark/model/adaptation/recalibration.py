"""An adapted model's confidence, and its limits on the distance."""

from dataclasses import replace

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.softmax import softmax
from fewmark.model.calibration import Calibration
from fewmark.model.scoring import ClassScores

#: Markers lose some signal on another platform, so a model's log odds are multiplied by about this much.
_USUAL_TRUST = 0.8
_LIMIT_IN_SDS = 2.2  # of the cube roots of the site's distances, which are nearly normal
#: Real samples differ in those roots by about this share, beyond chance. It counts as much as ten of the site's.
_SPREAD_OF_SAMPLES, _SAMPLES_OF_PRIOR = 0.12, 10


def trust_at_site(held_out: ClassScores, y: Indices | None, most: float) -> float:
    """Find the factor for a model's log odds at a site.

    Parameters
    ----------
    held_out : ClassScores
        The scores of the site's samples, each from a model adapted without it.
    y : ndarray of int or None
        Their classes. If they are known, the factor falls as far as their scores prove wrong.
    most : float
        The factor if nothing were lost at the site.

    Returns
    -------
    float
    """
    if y is None:
        return most * _USUAL_TRUST
    shares = np.linspace(0.02, 1, 50)
    logits = most * np.log(np.maximum(held_out.probabilities, 1e-12))
    fits = [np.log(softmax(share * logits)[np.arange(len(y)), y] + 1e-300).sum() for share in shares]
    prior = -(((1 - shares) / (1 - _USUAL_TRUST)) ** 2) / np.pi  # half a normal curve, whose mean is the usual trust
    return most * float(softmax((fits + prior)[None])[0] @ shares)


def recalibrated(calibration: Calibration, trust: float, held_out: ClassScores, n_features: int) -> Calibration:
    """Return a `calibration` with its log odds times `trust`, and limits that suit the site's `held_out` samples.

    Their distances are means over `n_features`.
    """
    limits = np.where(np.isfinite(calibration.limits), calibration.limits, 1.0)
    widening = _usual_extreme(held_out.distances / limits[held_out.probabilities.argmax(axis=1)], n_features)
    return replace(
        calibration, weights=trust * calibration.weights, bias=trust * calibration.bias, limits=widening * limits
    )


def _usual_extreme(distances: Floats, n_features: int) -> float:
    """A distance that few sound samples pass. Medians keep the odd spoilt sample from raising it."""
    roots = np.cbrt(distances)
    typical = np.median(roots)
    seen = (1.48 * np.median(np.abs(roots - typical))) ** 2
    usual = typical**2 * (2 / (9 * n_features) + _SPREAD_OF_SAMPLES**2)
    variance = (len(roots) * seen + _SAMPLES_OF_PRIOR * usual) / (len(roots) + _SAMPLES_OF_PRIOR)
    return max(float(typical + _LIMIT_IN_SDS * np.sqrt(variance * (1 + 2 / len(roots)))) ** 3, 1e-6)
