"""The random hidden layer and the ridge output layer of an extreme learning machine and of an ensemble's members.

Outputs are samples × modelled classes, near +1 for a member and −1 for the rest.
"""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.kernels.linear.softmax import balanced_weights, softmax
from fewmark.steps.one_against_rest import class_signs
from fewmark.steps.settings import require_choice, require_number

MAX_HIDDEN = 10_000
SHARPNESS = 2.0  # of two classes, the one with an output of 1 gets 0.98


def check_layer_settings(step: object) -> None:
    require_number(step, "n_hidden", 1, MAX_HIDDEN, whole=True)
    require_number(step, "alpha", 1e-8, 1e9)
    require_choice(step, "standardize", True, False)


def random_layer(n_features: int, n_hidden: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Input weights (features × units) and biases."""
    limit = np.sqrt(3 / n_features)
    return rng.uniform(-limit, limit, (n_features, n_hidden)), rng.uniform(-1, 1, n_hidden)


def sigmoid_in_place(inputs: Floats) -> Floats:
    """By way of tanh, which NumPy vectorises and which cannot overflow."""
    inputs *= 0.5
    np.tanh(inputs, out=inputs)
    inputs += 1
    inputs *= 0.5
    return inputs


def to_probabilities(outputs: Floats, sharpness: float) -> Floats:
    """Samples × classes probabilities."""
    return softmax(sharpness * (np.hstack([-outputs, outputs]) if outputs.shape[1] == 1 else outputs))


def fit_outputs(hidden: Floats, y: Indices, alpha: float) -> tuple[Floats, Floats]:
    """Coefficients (units × outputs) and intercepts of the class-balanced ridge regression."""
    weights, signs = balanced_weights(y), class_signs(y).T.copy()
    centre, level = weights @ hidden / len(y), weights @ signs / len(y)
    root = np.sqrt(weights)[:, None]
    design, targets = root * (hidden - centre), root * (signs - level)
    if len(y) < hidden.shape[1]:
        coef = design.T @ np.linalg.solve(design @ design.T + alpha * np.eye(len(y)), targets)
    else:
        coef = np.linalg.solve(design.T @ design + alpha * np.eye(len(centre)), design.T @ targets)
    return coef, level - centre @ coef
