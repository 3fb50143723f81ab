"""Writing a model file, and reading it back with a check that it still predicts as it did."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewmark.arrays import Floats
from fewmark.errors import FewmarkError
from fewmark.model.format.migrations import MIGRATIONS
from fewmark.model.format.schema import FORMAT, from_record, to_record
from fewmark.runtime.archive import UNREADABLE, CannotSaveError, read_archive, write_archive
from fewmark.version import __version__

if TYPE_CHECKING:
    from fewmark.model.signature import Signature

_CHECK_SAMPLES = 6
_CHECK_TOLERANCE = 1e-4  # far above the differences between processors


def can_save(signature: "Signature") -> bool:
    """Whether the file format can hold all of a model's steps."""
    try:
        to_record(signature.model)
    except CannotSaveError:
        return False
    return True


def save_model(signature: "Signature", path: Path) -> None:
    """Write a model, with made-up samples and its answers for them."""
    if not can_save(signature):
        raise FewmarkError(
            "This model cannot be saved, because one of its steps is not registered or holds more than arrays "
            "and plain values. Subclass one of fewmark's bases, and name the class with fewmark.register."
        )
    markers = _made_up_markers(signature)
    contents = {
        "file": "fewmark model",
        "format": FORMAT,
        "version": __version__,
        "signature": to_record(signature),
        "check": {"markers": markers, "answers": _answers(signature, markers)},
    }
    write_archive(path, contents, compress=True)


def load_model(path: Path) -> "Signature":
    """Read a model of this format or an older one."""
    if not path.is_file():
        raise FewmarkError(f"{path} is not a file. Name a model, such as the model.fewmark of a result folder.")
    try:
        return _checked_model(read_archive(path))
    except FewmarkError as error:
        raise FewmarkError(f"{path} cannot be loaded. {error}") from error
    except (*UNREADABLE, MemoryError) as error:
        raise FewmarkError(
            f"{path} is damaged or is not a fewmark model ({error}). Copy it again, or run `fewmark discover`."
        ) from error


def _checked_model(contents: dict[str, Any]) -> "Signature":
    if contents["format"] > FORMAT:
        raise FewmarkError(f"It has format {contents['format']}, from a newer fewmark. Upgrade fewmark.")
    record = contents["signature"]
    for version in range(contents["format"], FORMAT):
        record = MIGRATIONS[version](record)
    signature: Signature = from_record(record)
    if contents["format"] == 1:  # it holds no answers, so this shows only that its parts fit together
        _answers(signature, _made_up_markers(signature))
        return signature
    found, expected = _answers(signature, contents["check"]["markers"]), contents["check"]["answers"]
    if not np.allclose(found, expected, rtol=_CHECK_TOLERANCE, atol=_CHECK_TOLERANCE, equal_nan=True):
        raise FewmarkError(
            f"It no longer gives the answers that fewmark {contents['version']} saved with it, so the file is "
            "damaged or a step that it uses has changed. Copy it again, or use the version of the step that made it."
        )
    return signature


def _made_up_markers(signature: "Signature") -> Floats:
    """Random samples × markers in the training range. The last sample lacks its last marker."""
    scale = signature.model.scale
    noise = np.random.default_rng(0).standard_normal((_CHECK_SAMPLES, len(signature.panel)))
    markers = noise if scale is None else np.nan_to_num(scale.means + scale.sds * noise)
    markers[-1, -1:] = np.nan
    return markers.astype(np.float32)


def _answers(signature: "Signature", markers: Floats) -> Floats:
    """Each sample's probabilities and distance. Inputs that are not markers lie around the markers' mean."""
    model = signature.model
    level = np.nansum(markers) / max(markers.size, 1)
    levels = level * np.linspace(0.5, 1.5, len(model.inputs), dtype=np.float32)
    inputs = np.tile(levels, (len(markers), 1)).astype(np.float32)
    inputs[:, model.marker_columns] = markers
    with np.errstate(all="ignore"):
        scores = signature.score(inputs)
    return np.column_stack([scores.probabilities, scores.distance])
