"""A model for people who do not run fewmark."""

from pathlib import Path

from fewmark.api.predict import model_of
from fewmark.api.results import Results
from fewmark.exports.calculation.whole import calculation_of
from fewmark.exports.files import check_folder, write_new_files
from fewmark.exports.script import script
from fewmark.exports.weights import weights
from fewmark.exports.workbook import workbook
from fewmark.model.signature import Signature

_WRITERS = {"weights.tsv": weights, "predict.R": script, "calculator.xlsx": workbook}


def export(model: str | Path | Signature | Results, out: str | Path) -> list[Path]:
    """Write a model as a table of weights, a script in base R, and a workbook with live formulas.

    All three carry the preparation, the calibration, the thresholds and the reasons to decline.

    Parameters
    ----------
    model : str, Path, Signature or Results
        A model, its file, or the results or result folder that hold it. It may be a default, portable, adapted,
        logistic or pair model.
    out : str or Path
        A folder, which is made if need be. No file in it is replaced.

    Returns
    -------
    list of Path
        The files `weights.tsv`, `predict.R` and `calculator.xlsx`.

    Raises
    ------
    FewmarkError
        For any other kind of model, with the name of the step that is not covered.

    Examples
    --------
    >>> import tempfile, fewmark
    >>> results = fewmark.discover(fewmark.simulate(60, 200, 2), panel_size=3)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in fewmark.export(results, folder)]
    ['weights.tsv', 'predict.R', 'calculator.xlsx']
    """
    folder = Path(out)
    check_folder(folder, _WRITERS, "--out")
    calculation = calculation_of(model_of(model))
    write_new_files(folder, [(name, write(calculation)) for name, write in _WRITERS.items()], "--out")
    return [folder / name for name in _WRITERS]
