"""A panel size that moves little when the folds are drawn anew."""

import numpy as np

from fewmark.arrays import Floats, Indices

#: What the largest automatic panel costs, in log loss. Each marker costs its share of that.
_COST_OF_LARGEST = 0.06
_NOISE_WIDTH, _LEAST_NOISE = 1.2, 0.003
#: A total loss this small is that of two or three unlucky samples, so lowering it further is not worth a marker.
_NEGLIGIBLE_TOTAL, _HIGHEST_NEGLIGIBLE = 8, 0.25
_NO_GAIN = 0.005
#: Between these rises of the largest sizes' loss, in units of noise, further markers go from harmless to harmful.
_UPTURN = (1.5, 4.5)


def automatic_largest(n_classes: int) -> int:
    """Return the largest size that is tried for `n_classes`, unless a recipe or the user gives another."""
    return max(200, 3 * n_classes)


def steady_size(sizes: Indices, losses: Floats, standard_error: float, n_samples: int, n_classes: int) -> int:
    """Choose a size by averaging over the sizes that the inner folds cannot tell from the best.

    The lowest point of a flat, noisy curve may lie anywhere, and so may the first point near it. Here every size gets
    the weight exp(−(loss + cost) / noise), and the choice is their weighted geometric mean. A sharp minimum takes all
    the weight, while a flat stretch gives a size near its start that no single point can move far.

    That leans toward larger panels, which is safe while further markers do no harm. With only a few true markers they
    do harm, and the curve turns up again. The more clearly it does, the more the weights close in on the minimum.

    Parameters
    ----------
    sizes : array of int
        The sizes tried, rising.
    losses : array of float
        The inner log loss at each.
    standard_error : float
        That of the lowest loss.
    n_samples : int
        The number of samples behind the losses.
    n_classes : int
        The number of classes. With very many, each marker costs less.

    Returns
    -------
    int
        One of `sizes`.

    Examples
    --------
    >>> steady_size(np.array([5, 10, 20, 40]), np.array([0.9, 0.3, 0.5, 0.7]), 0.01, 200, 2)
    10
    """
    if len(sizes) == 1:
        return int(sizes[0])
    negligible = min(_NEGLIGIBLE_TOTAL / n_samples, _HIGHEST_NEGLIGIBLE)
    # Where the classes are cleanly apart, no noise hides the size from which nothing more is gained.
    enough = sizes[np.argmax(losses <= losses.min() + _NO_GAIN)] if losses.min() <= negligible else sizes[-1]
    # The noise of a negligible loss comes from a sample or two, and would carry the size along with it.
    standard_error *= np.sqrt(np.clip(losses.min() / negligible, 0, 1))
    losses = np.maximum(losses, negligible)
    costs = losses + _COST_OF_LARGEST * sizes / automatic_largest(n_classes)
    noise = _NOISE_WIDTH * standard_error + _LEAST_NOISE
    upturn = (losses[-max(1, len(losses) // 4) :].mean() - losses.min()) / noise
    harm = np.interp(upturn, _UPTURN, (0, 1))
    # Each size stands for the untried ones around it: counted singly, or on a log scale where markers do harm.
    weights = np.exp((1 + harm) * (costs.min() - costs) / noise) * np.gradient(sizes) / sizes**harm
    log_sizes = np.log(sizes)
    nearest = np.abs(log_sizes - np.average(log_sizes, weights=weights)).argmin()
    return int(min(sizes[nearest], enough))
