"""Training errors of a model with one more gene, for every candidate gene. Genes are rows; targets are ±1."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.jit import bare_part, kernel, vector_kernel
from fewmark.kernels.linear.smo import solve_dual


@kernel
def tie_lean(y: Floats) -> float:
    """Added to a score, it gives 0, and 0 with rounding error, to the larger class."""
    return 1e-9 if y.sum() > 0 else -1e-9


@vector_kernel
def line_errors(base: Floats, rows: Floats, slopes: Floats, offsets: Floats, y: Floats, weights: Floats) -> Floats:
    """For each row, the weight of the samples on which `base + offset + slope * row` has the wrong sign."""
    errors = np.empty(len(rows))
    lean = tie_lean(y)
    for gene in range(len(rows)):
        slope, offset, total = slopes[gene], offsets[gene] + lean, 0.0
        for i in range(len(y)):
            total += weights[i] * (y[i] * (base[i] + offset + slope * rows[gene, i]) <= 0)
        errors[gene] = total
    return errors


@bare_part
def _wrong_votes(
    i: int, values: Floats, distances: Floats, neighbours: Indices, y: Floats, nearest: Floats, voters: Indices
) -> int:
    """How many of sample i's nearest neighbours are of the other class; `nearest` and `voters` are scratch."""
    last = len(nearest) - 1
    for place in range(last + 1):
        nearest[place] = np.inf
    reach, own = np.inf, values[i]
    for position in range(len(y) - 1):
        if distances[i, position] > reach:
            break  # a gene only adds to a distance, so no later sample can come nearer
        j = neighbours[i, position]
        distance = distances[i, position] + (values[j] - own) ** 2
        if distance < reach or (distance == reach and j < voters[last]):
            place = last
            while place and (
                distance < nearest[place - 1] or (distance == nearest[place - 1] and j < voters[place - 1])
            ):
                nearest[place], voters[place] = nearest[place - 1], voters[place - 1]
                place -= 1
            nearest[place], voters[place] = distance, j
            reach = nearest[last]
    wrong = 0
    for place in range(last + 1):
        wrong += y[voters[place]] != y[i]
    return wrong


@kernel
def neighbour_errors(
    z: Floats, candidates: Indices, distances: Floats, neighbours: Indices, y: Floats, k: int, prune: bool
) -> tuple[Floats, Floats]:
    """Leave-one-out errors and wrong votes of kNN, for an odd k, with each candidate added.

    Row i of `neighbours` lists the other samples by their rising squared `distances` so far; equal distances go to
    the lower index. With `prune`, a candidate gets infinite errors as soon as it cannot beat an earlier one.
    """
    all_errors, all_wrong = np.full(len(candidates), np.inf), np.zeros(len(candidates))
    nearest, voters = np.empty(k), np.zeros(k, np.intp)
    samples = np.arange(len(y))
    per_error = k * len(y) + 1  # one number orders candidates by errors, then by wrong votes
    bound = per_error * (len(y) + 1)
    for number, gene in enumerate(candidates):
        values, cost = z[gene], 0
        for turn in range(len(y)):
            if cost >= bound:
                break
            wrong = _wrong_votes(samples[turn], values, distances, neighbours, y, nearest, voters)
            cost += wrong + per_error * (2 * wrong > k)
            if 2 * wrong > k:  # hard samples drift to the front, where they end poor candidates sooner
                samples[turn], samples[turn // 2] = samples[turn // 2], samples[turn]
        if cost < bound:
            all_errors[number], all_wrong[number] = cost // per_error, cost % per_error
            if prune:
                bound = cost
    return all_errors, all_wrong


@vector_kernel
def svm_with_gene(
    gram: Floats, values: Floats, y: Floats, tolerance: float, grown: Floats, coefficients: Floats
) -> float:
    """Fill `grown` with the Gram matrix plus one gene, and re-solve `coefficients` on it. Returns the bias.

    The cost is SVM-light's default: one over the square of the samples' mean norm.
    """
    norms = 0.0
    for i in range(len(y)):
        for j in range(len(y)):
            grown[i, j] = gram[i, j] + values[i] * values[j]
        norms += np.sqrt(grown[i, i])
    return solve_dual(grown, y, np.full(len(y), (len(y) / norms) ** 2), tolerance, coefficients)


@vector_kernel
def svm_errors(rows: Floats, gram: Floats, y: Floats, tolerance: float, start: Floats) -> tuple[Floats, Floats]:
    """Errors and hinge loss of a linear SVM with each row as one more gene, solved from the coefficients `start`."""
    errors, hinge = np.zeros(len(rows)), np.zeros(len(rows))
    grown, lean = np.empty_like(gram), tie_lean(y)
    for gene in range(len(rows)):
        coefficients = start.copy()
        bias = svm_with_gene(gram, rows[gene], y, tolerance, grown, coefficients)
        for i in range(len(y)):
            score = bias
            for j in range(len(y)):
                score += grown[i, j] * coefficients[j]
            errors[gene] += y[i] * (score + lean) <= 0
            hinge[gene] += max(0.0, 1 - y[i] * score)
    return errors, hinge
