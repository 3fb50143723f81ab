"""95% intervals for the final model's score on new patients.

Each metric is turned into a shortfall m from its perfect value. Its variance v is the sum of squared influences of
the independent units (the delta method). Near a perfect score v is near zero and says nothing, so the interval is
Wilson's: all true shortfalls μ with (μ − m)² ≤ z² φ μ(1 − μ/R), for a metric of range R. The dispersion φ is
estimated as if one more unit, of typical weight, had been got wrong at a cost c:

    φ = (v + c²) / (m(1 − m/R) + c)

For the accuracy of independent samples φ is 1/n, and this is Wilson's interval for a proportion.

Cross-validation needs two allowances, whose sizes were set on simulations. Its folds share training samples, which
adds variance, most where a model is near chance and so unstable. And the final model learns from more samples than
any fold's, so the better end moves further out, unless there is nothing to learn.
"""

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.metrics.intervals import Z_95, Evidence, influences, metric_range, proportion_interval
from fewmark.metrics.metrics import METRICS

METHOD = (
    "The 95% intervals are Wilson score intervals whose effective sample size comes from the held-out predictions, "
    "with a patient's samples and a sample's repeats counted once; after cross-validation they are widened, because "
    "the folds share training samples and the final model learns from more of them. They hold for new patients "
    "drawn like this cohort, and allow for no change of laboratory, platform or case mix."
)
_SHARED_TRAINING = (2.0, 1.25)  # variance factors at chance and at a perfect score
_LEARNING = 0.25  # the most that the final model's extra samples take off the shortfall


def _skill(y: Indices, probabilities: Floats) -> float:
    """Balanced accuracy rescaled to run from 0 at chance to 1."""
    return float(np.interp(METRICS["balanced_accuracy"](y, probabilities), (1 / probabilities.shape[1], 1), (0, 1)))


def _shared_training(skill: float) -> float:
    return float(np.interp(skill, (0, 1), _SHARED_TRAINING))


def _score_interval(metric: str, probabilities: Floats, evidence: Evidence, cross_validated: bool) -> dict[str, float]:
    value = METRICS[metric](evidence.y, probabilities)
    scale = metric_range(metric, evidence.y, probabilities.shape[1])
    if np.isnan(value):
        return {"value": value, "low": value, "high": value}
    span = scale.worst - scale.perfect
    shortfall = float(np.clip((value - scale.perfect) / span, 0, 1))
    variance = evidence.variance(metric, influences(metric, evidence.y, probabilities)) / span**2
    cost = evidence.unit_weight(metric) * scale.mistake / abs(span)
    n = (shortfall * (1 - shortfall) + cost) / (variance + cost**2)
    learning = 0.0
    if cross_validated:
        skill = _skill(evidence.y, probabilities)
        n /= _shared_training(skill)
        # Among many classes the AUC is far from chance long before the accuracy is.
        learning = _LEARNING * (max(0.0, 2 * value - 1) if metric == "auc" else skill)
    least, most = map(float, proportion_interval(shortfall * n, n))
    least *= 1 - learning
    low, high = sorted((scale.perfect + span * least, scale.perfect + span * most))
    return {"value": value, "low": float(min(low, value)), "high": float(max(high, value))}


def score_interval(
    metric: str, y: Indices, probabilities: Floats, *, units: Array | None = None, cross_validated: bool = True
) -> dict[str, float]:
    """`value`, `low` and `high` of one `metric`. The other arguments are those of `score_intervals`."""
    return _score_interval(metric, probabilities, Evidence(y, units), cross_validated)


def score_intervals(
    y: Indices, probabilities: Floats, *, units: Array | None = None, cross_validated: bool = True
) -> dict[str, dict[str, float]]:
    """`value`, `low` and `high` of every metric.

    Parameters
    ----------
    units : rows with the same code (a patient's samples, a sample's repeats) count as one piece of evidence.
    cross_validated : false if the final model itself made the predictions, on samples that it never saw.
    """
    evidence = Evidence(y, units)
    return {metric: _score_interval(metric, probabilities, evidence, cross_validated) for metric in METRICS}


def paired_difference(
    y: Indices,
    probabilities_a: Floats,
    probabilities_b: Floats,
    metric: str,
    *,
    units: Array | None = None,
) -> dict[str, float]:
    """`value`, `low` and `high` of a's score minus b's, both cross-validated on the same rows and folds.

    A normal interval on the paired influences, with one more disagreement each way so that it has width even where
    a and b agree on every sample.
    """
    evidence, scale = Evidence(y, units), metric_range(metric, y, probabilities_a.shape[1])
    value = METRICS[metric](y, probabilities_a) - METRICS[metric](y, probabilities_b)
    influence = influences(metric, y, probabilities_a) - influences(metric, y, probabilities_b)
    variance = evidence.variance(metric, influence) + 2 * (evidence.unit_weight(metric) * scale.mistake) ** 2
    inflation = _shared_training(min(_skill(y, probabilities_a), _skill(y, probabilities_b)))
    half, span = Z_95 * np.sqrt(inflation * variance), abs(scale.worst - scale.perfect)
    low, high = np.clip([value - half, value + half], -span, span)
    return {"value": value, "low": float(low), "high": float(high)}
