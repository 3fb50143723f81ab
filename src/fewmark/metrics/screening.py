"""What a two-class test is worth in a population where the positive class has a given prevalence."""

import numpy as np

from fewmark.arrays import Floats
from fewmark.kernels.arithmetic import ratio


def predictive_values(sensitivity: float, specificity: float, prevalence: Floats | float) -> tuple[Floats, Floats]:
    """Apply Bayes' rule to a test's rates.

    Parameters
    ----------
    sensitivity, specificity : float
        The shares of cases and of controls that the test gets right.
    prevalence : float or ndarray
        The share of cases in the population.

    Returns
    -------
    ppv, npv : ndarray
        The shares of positive and of negative results that are right; NaN where there is no such result.

    Examples
    --------
    >>> [round(float(value), 3) for value in predictive_values(0.8, 0.95, 0.01)]
    [0.139, 0.998]
    """
    cases = np.asarray(prevalence, float)
    true_positive, false_positive = cases * sensitivity, (1 - cases) * (1 - specificity)
    true_negative, false_negative = (1 - cases) * specificity, cases * (1 - sensitivity)
    return (
        ratio(true_positive, true_positive + false_positive, np.nan),
        ratio(true_negative, true_negative + false_negative, np.nan),
    )


def net_benefit(sensitivity: Floats | float, specificity: Floats | float, prevalence: float, risks: Floats) -> Floats:
    """Give the points of a decision curve (Vickers and Elkin 2006).

    Parameters
    ----------
    sensitivity, specificity : float or ndarray
        The test's rates, the same at every risk or one for each.
    prevalence : float
        The share of cases in the population.
    risks : ndarray
        The risks from which one would act. At a risk r, a false positive costs r / (1 − r) of a true positive.

    Returns
    -------
    ndarray
        True positives, less the cost of the false ones, for each person tested.
    """
    return prevalence * sensitivity - (1 - prevalence) * (1 - specificity) * risks / (1 - risks)
