"""Unpenalised logistic regression by Newton's method, and forward selection by AIC.

A design is terms × rows, each row multiplied by its label's sign (±1), with the intercept first. A row's margin
is then positive when it is classified rightly, and swapping the classes only negates the coefficients.
`counts` says how often each row was drawn.
"""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import kernel, vector_kernel

# The limits of R's glm. Separated classes have no finite optimum, so these decide how large coefficients get.
MAX_ITERATIONS = 25
TOLERANCE = 1e-8
COLLINEAR = 1e-11
AIC_PENALTY = 2.0
#: Deviances closer than this are tied, and the candidate tried first stays.
TIED = 1e-6


@vector_kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _deviance(margins: Floats, counts: Floats, wrong: Floats) -> float:
    """Also sets `wrong` to each row's probability of the other class."""
    total = 0.0
    for i in range(len(margins)):
        odds = np.exp(-abs(margins[i]))
        wrong[i] = (odds if margins[i] > 0 else 1.0) / (1 + odds)
        total += counts[i] * (np.log(1 + odds) + max(-margins[i], 0.0))
    return 2 * total


@vector_kernel
def _factor(design: Floats, counts: Floats, wrong: Floats, lower: Floats, first: int) -> None:
    """Rows `first` on of the Hessian's Cholesky factor, with the whitened gradient in the last column.

    The diagonal holds reciprocals; a collinear term gets 0 there, which keeps its coefficient still.
    """
    weighted = np.empty(len(counts))
    for term in range(first, len(design)):
        values, row, gradient = design[term], lower[term], 0.0
        for i in range(len(counts)):
            pull = counts[i] * wrong[i] * values[i]
            gradient += pull
            weighted[i] = pull * (1 - wrong[i])
        whole = left = _dot(weighted, values)
        for other in range(term):
            entry = _dot(weighted, design[other])
            for earlier in range(other):
                entry -= row[earlier] * lower[other, earlier]
            row[other] = entry * lower[other, other]
            left -= row[other] ** 2
            gradient -= row[other] * lower[other, -1]
        row[term] = 1 / np.sqrt(left) if left > COLLINEAR * whole else 0.0
        row[-1] = gradient * row[term]


@vector_kernel
def _newton_step(design: Floats, lower: Floats, step: Floats, shift: Floats) -> None:
    """Set the step in the coefficients, and the shift that it makes in the margins."""
    shift[:] = 0
    for term in range(len(design) - 1, -1, -1):
        value = lower[term, -1]
        for later in range(term + 1, len(design)):
            value -= lower[later, term] * step[later]
        step[term] = value = value * lower[term, term]
        values = design[term]
        for i in range(len(shift)):
            shift[i] += value * values[i]


@vector_kernel
def _most_to_gain(counts: Floats, wrong: Floats, shift: Floats) -> float:
    """A bound on how far the deviance can still fall; infinite if this step gives none.

    The probabilities that a Newton step predicts to first order satisfy the score equations. If they lie
    in [0, 1] they are a feasible point of the dual problem, and the duality gap is twice their Kullback-Leibler
    divergence from the present ones. (1 + t)·log(1 + t) − t ≤ t²(1 + max(−t, 0))/2 bounds that without logs.
    """
    gap = outside = 0.0
    for i in range(len(counts)):
        q, p = wrong[i], 1 - wrong[i]
        down, up = -p * shift[i], q * shift[i]
        gap += counts[i] * (q * down * down * (1 + max(-down, 0.0)) + p * up * up * (1 + max(-up, 0.0)))
        outside += counts[i] * (q * max(-1 - down, 0.0) + p * max(-1 - up, 0.0))
    # Separated rows sit on the boundary, and cross it by amounts that the fit itself cannot resolve.
    return gap if outside < TIED else np.inf


@kernel
def _descend(
    design: Floats, counts: Floats, state: Floats, lower: Floats, known: int, deviance: float, to_beat: float
) -> tuple[float, Floats]:
    """Improve a fit in place; return its deviance and the change in its coefficients.

    `state` holds the margins and the probabilities of the other class. The first `known` rows of `lower` are
    up to date. The deviance is infinite as soon as it is clear that it will stay above `to_beat`.
    """
    margins, wrong = state[0], state[1]
    change, step, shift = np.zeros(len(design)), np.empty(len(design)), np.empty(len(counts))
    for _ in range(MAX_ITERATIONS):
        _factor(design, counts, wrong, lower, known)
        known = 0
        _newton_step(design, lower, step, shift)
        if deviance > to_beat and deviance - _most_to_gain(counts, wrong, shift) > to_beat:
            return np.inf, change
        before, length, taken = deviance, 1.0, 0.0
        for _ in range(60):
            for i in range(len(shift)):
                margins[i] += (length - taken) * shift[i]
            taken, deviance = length, _deviance(margins, counts, wrong)
            if deviance <= before + 1e-12:
                break
            length /= 2
        for term in range(len(step)):
            change[term] += taken * step[term]
        if before - deviance < TOLERANCE * (deviance + 0.1):
            break
    return deviance, change


@kernel
def fit_logistic(design: Floats, counts: Floats) -> tuple[float, Floats, Floats]:
    """The deviance, coefficients and state of a fit from zero."""
    state, lower = np.zeros((2, len(counts))), np.zeros((len(design), len(design) + 1))
    deviance = _deviance(state[0], counts, state[1])
    deviance, coefficients = _descend(design, counts, state, lower, np.intp(0), deviance, np.inf)
    return deviance, coefficients, state


@kernel
def _place(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _best_addition(
    design: Floats, candidates: Floats, chosen: Indices, counts: Floats, state: Floats, deviance: float
) -> tuple[int, float, Floats]:
    """The candidate that most lowers AIC (or -1), with its deviance and state. The design's last row is spare.

    Candidates are tried by falling score statistic, so that the bound soon dismisses the rest.
    """
    last = len(design) - 1
    lower, promise = np.zeros((last + 1, last + 2)), np.zeros(len(candidates))
    _factor(design[:last], counts, state[1], lower, np.intp(0))
    for candidate in range(len(candidates)):
        _place(candidates[candidate], design[last])
        _factor(design, counts, state[1], lower, last)
        promise[candidate] = abs(lower[last, -1])
    for candidate in chosen:
        promise[candidate] = 0
    best, lowest, best_state = -1, deviance - AIC_PENALTY, state
    while lowest > TIED:
        candidate = int(promise.argmax())
        if not promise[candidate] > 0:
            break
        promise[candidate] = 0
        _place(candidates[candidate], design[last])
        trial = state.copy()
        reached, _ = _descend(design, counts, trial, lower.copy(), last, deviance, lowest - TIED)
        if reached < lowest - TIED:
            best, lowest, best_state = candidate, reached, trial
    return best, lowest, best_state


@kernel
def select_forward(signs: Floats, candidates: Floats, counts: Floats) -> tuple[Indices, Floats]:
    """Start from the first candidate and add others while AIC falls; return them, and the deviance after each."""
    design = np.empty((len(candidates) + 1, len(counts)))
    chosen, deviances = np.zeros(len(candidates), np.intp), np.empty(len(candidates))
    _place(signs, design[0])
    _place(candidates[0], design[1])
    deviances[0], _, state = fit_logistic(design[:2], counts)
    size = 1
    while size < len(candidates):
        best, deviance, state = _best_addition(
            design[: size + 2], candidates, chosen[:size], counts, state, deviances[size - 1]
        )
        if best < 0:
            break
        _place(candidates[best], design[size + 1])
        chosen[size], deviances[size] = best, deviance
        size += 1
    return chosen[:size], deviances[:size]
