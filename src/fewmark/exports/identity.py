"""How a page or an exported model says which model it comes from."""

from hashlib import sha256
from typing import Any

import numpy as np

from fewmark.errors import counted
from fewmark.model.signature import Signature

NOTICE = "For research, not for diagnosis."


def model_id(signature: Signature) -> str:
    """Return twelve characters that tell a model from others, whatever its file is called.

    Parameters
    ----------
    signature : Signature
        The model.

    Returns
    -------
    str
    """
    calibration, density, point = signature.calibration, signature.model.density, signature.rules.operating_point
    numbers: list[Any] = [calibration.weights, calibration.bias, calibration.limits, signature.min_confidence]
    numbers += [] if density is None else [density.centre, density.means]
    numbers += [] if point is None else [point.threshold]
    digest = sha256("\n".join([*signature.panel, *signature.classes]).encode())
    digest.update(np.concatenate([np.ravel(part) for part in numbers]).astype("<f8").tobytes())
    return digest.hexdigest()[:12]


def identity(signature: Signature) -> str:
    """Describe a model in one sentence.

    Parameters
    ----------
    signature : Signature
        The model.

    Returns
    -------
    str
        Its id, size, method and training, and what it was adapted on.
    """
    about = signature.validation
    text = f"Model {model_id(signature)}: {counted(len(signature.panel), 'marker')}, {len(signature.classes)} classes"
    if "candidate" in about and "n_training" in about:
        text += f"; {about['candidate']}, trained on {counted(about['n_training'], 'sample')}"
    if "adaptation" in about:
        text += f"; adapted to another site on {counted(about['adaptation']['n_samples'], 'sample')}"
    return f"{text}."
