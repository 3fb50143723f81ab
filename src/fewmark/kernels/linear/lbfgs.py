"""L-BFGS for smooth convex functions of many float32 variables.

SciPy's L-BFGS-B allows for bounds and works in float64. With a weight for every class and marker, its own bookkeeping
takes half as long as the loss, and importing it takes longer than all the fits of a small cohort.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from fewmark.arrays import Floats

_MEMORY = 6
_SUFFICIENT_FALL = 1e-4
_MOST_RETREATS = 20
_FLAT = 1e-3
#: No step is more than this many times as long as the longest before it. A logistic loss that is overshot looks flat,
#: and takes dozens of steps to come back from.
_GROWTH = 4


def minimise(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, most_steps: int, tolerance: float
) -> Floats:
    """Find the minimum of a convex function whose variables are scaled so that its curvature is about one.

    Parameters
    ----------
    loss : callable
        Gives the value and the gradient at a point.
    start : ndarray
        The first point, of any shape.
    most_steps : int
        The most steps to take.
    tolerance : float
        The search ends after a step that lowers the value by less than this share.

    Returns
    -------
    ndarray
        The lowest point found.

    Examples
    --------
    >>> minimise(lambda x: (float((x[0] - 3) ** 2), 2 * (x - 3)), np.zeros(1), 10, 1e-6).tolist()
    [3.0]
    """
    point, (value, gradient), reach = start, loss(start), 1.0
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for _ in range(most_steps):
        if np.abs(gradient).max() <= _FLAT:
            break
        step = _newton_like_step(gradient, history)
        step *= min(1.0, reach / float(np.linalg.norm(step)))
        for _ in range(_MOST_RETREATS):
            slope, (new_value, new_gradient) = float(np.vdot(gradient, step)), loss(point + step)
            if new_value <= value + _SUFFICIENT_FALL * slope:
                break
            # Retreat to the lowest point of the parabola through what is known.
            step *= min(max(-slope / (2 * (new_value - value - slope)), 0.1), 0.5)
        else:
            break  # rounding hides any further fall
        change, reach = new_gradient - gradient, max(reach, _GROWTH * float(np.linalg.norm(step)))
        if (curvature := float(np.vdot(step, change))) > 0:
            history.append((step, change, curvature))
        fall, point, value, gradient = value - new_value, point + step, new_value, new_gradient
        if fall <= tolerance * max(value, 1):
            break
    return point


def _newton_like_step(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """Nocedal's two-loop recursion over the last steps, their changes of gradient, and the products of the two."""
    direction, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(float(np.vdot(step, direction)) / curvature)
        direction -= shares[-1] * change
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / float(np.vdot(change, change))
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - float(np.vdot(change, direction)) / curvature) * step
    return direction
