"""The type-I fuzzy neural network: its linear fit for every candidate gene, and its back-propagation.

With k genes there are 2**k rules. A rule's number, in binary, has a 1 for each gene that is high, the first gene first.
"""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import vector_kernel
from fewmark.kernels.wrappers import tie_lean

_LANES = 16  # samples are padded to a multiple of this, so that no vector loop has a scalar tail


@vector_kernel
def _solve(gram: Floats, solution: Floats) -> None:
    """Solve a positive definite system in place, by Cholesky's factorisation of its lower triangle."""
    size = len(solution)
    for row in range(size):
        for column in range(row + 1):
            value = gram[row, column]
            for inner in range(column):
                value -= gram[row, inner] * gram[column, inner]
            gram[row, column] = value * gram[column, column] if column < row else 1 / np.sqrt(value)
        for column in range(row):
            solution[row] -= gram[row, column] * solution[column]
        solution[row] *= gram[row, row]
    for row in range(size - 1, -1, -1):
        solution[row] *= gram[row, row]
        for column in range(row):
            solution[column] -= gram[row, column] * solution[row]


@vector_kernel
def sweep_fits(
    moments: Floats, right_sides: Floats, activations: Floats, high: Floats, y: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """Errors and squared error of the least-squares rule outputs, with each row of `high` as one more gene.

    `activations` are the present rules × samples. The product of two rules' activations depends only on how many of
    the two say high of each gene, so a candidate's normal equations take their entries from its 3**k `moments`.
    """
    size = right_sides.shape[1]
    ternary: Indices = np.zeros(size, np.intp)
    for rule in range(1, size):
        ternary[rule] = 3 * ternary[rule // 2] + rule % 2
    errors, squares = np.zeros(len(high)), np.zeros(len(high))
    gram, outputs, scores = np.empty((size, size)), np.empty(size), np.empty(len(y))
    lean = tie_lean(y)
    for gene in range(len(high)):
        for rule in range(size):
            for other in range(rule + 1):
                gram[rule, other] = moments[gene, ternary[rule] + ternary[other]]
            gram[rule, rule] += ridge
            outputs[rule] = right_sides[gene, rule]
        _solve(gram, outputs)
        scores[:] = 0
        for rule in range(size // 2):
            low, rise = outputs[2 * rule], outputs[2 * rule + 1] - outputs[2 * rule]
            for i in range(len(y)):
                scores[i] += activations[rule, i] * (low + rise * high[gene, i])
        for i in range(len(y)):
            errors[gene] += y[i] * (scores[i] + lean) <= 0
            squares[gene] += (scores[i] - y[i]) ** 2
    return errors, squares


@vector_kernel
def _logistic(x: float) -> float:
    """To 1e-12, in arithmetic that vectorises, which a call of `exp` does not: exp(−x) = exp(−x/256)**256."""
    t = min(max(-x, -36.0), 36.0) / 256
    power = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    for _ in range(8):
        power *= power
    return 1 / (1 + power)


@vector_kernel
def _forward(z: Floats, weights: Floats, high: Floats, values: Floats) -> None:
    """Fill `values`, a binary heap whose leaves are the rules' outputs and whose root, row 1, is the network's."""
    k, n = z.shape
    for rule in range(1 << k):
        output, leaf = weights[2 * k + rule], values[(1 << k) + rule]
        for i in range(n):
            leaf[i] = output
    for gene in range(k - 1, -1, -1):
        centre, slope, inputs, share = weights[gene], weights[k + gene], z[gene], high[gene]
        for i in range(n):
            share[i] = _logistic(slope * (inputs[i] - centre))
        for node in range(1 << gene, 2 << gene):
            blend, if_low, if_high = values[node], values[2 * node], values[2 * node + 1]
            for i in range(n):
                blend[i] = if_low[i] + share[i] * (if_high[i] - if_low[i])


@vector_kernel
def _descend(z: Floats, weights: Floats, high: Floats, values: Floats, pulls: Floats, rate: float) -> None:
    """One step down the gradient. `pulls` is the heap of the loss's derivatives by `values`, with its root set."""
    k, n = z.shape
    for gene in range(k):
        inputs, share = z[gene], high[gene]
        by_shift, by_input = 0.0, 0.0
        for node in range(1 << gene, 2 << gene):
            pull, to_low, to_high = pulls[node], pulls[2 * node], pulls[2 * node + 1]
            blend, if_high = values[node], values[2 * node + 1]
            for i in range(n):
                to_high[i] = pull[i] * share[i]
            for i in range(n):
                to_low[i] = pull[i] - to_high[i]
            for i in range(n):
                change = to_high[i] * (if_high[i] - blend[i])
                by_shift += change
                by_input += change * inputs[i]
        centre, slope = weights[gene], weights[k + gene]
        weights[gene] += rate * slope * by_shift
        weights[k + gene] -= rate * (by_input - centre * by_shift)
    for rule in range(1 << k):
        total, leaf = 0.0, pulls[(1 << k) + rule]
        for i in range(n):
            total += leaf[i]
        weights[2 * k + rule] -= rate * total


@vector_kernel
def backpropagate(z: Floats, y: Floats, start: Floats, n_epochs: int, rate: float) -> Floats:
    """The weights with the least squared error on the way of a full-batch descent on the mean of ½(f − y)².

    `z` is genes × samples. Weights are k centres, k slopes and 2**k rule outputs.
    """
    k, n = z.shape
    padded = np.zeros((k, -(-n // _LANES) * _LANES))
    for gene in range(k):
        for i in range(n):
            padded[gene, i] = z[gene, i]
    high, values = np.empty_like(padded), np.empty((2 << k, padded.shape[1]))
    pulls = np.zeros_like(values)
    weights, best, least = start.copy(), start.copy(), np.inf
    for _ in range(n_epochs + 1):
        _forward(padded, weights, high, values)
        squares = 0.0
        for i in range(n):
            pulls[1, i] = values[1, i] - y[i]
            squares += pulls[1, i] ** 2
        if squares < least:
            least = squares
            for place in range(len(weights)):
                best[place] = weights[place]
        _descend(padded, weights, high, values, pulls, rate / n)
    return best
