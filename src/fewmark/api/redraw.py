"""The report again, from saved results."""

import shlex
from pathlib import Path

from fewmark.data.results import read_results
from fewmark.errors import FewmarkError
from fewmark.report.page import REPORT, write_report


def redraw(folder: str | Path) -> Path:
    """Draw a result folder's report and figures again, from its saved tables alone.

    The page, the figures, `methods.txt` and the checklist are replaced. The tables and models are left as they are.

    Parameters
    ----------
    folder : str or Path
        The output folder of a run that finished, of this or an earlier version of fewmark.

    Returns
    -------
    Path
        The path of `report.html`.

    Examples
    --------
    >>> import tempfile, fewmark
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     results = fewmark.enrich(["A", "B"], ["A", "B", "C", "D"], {"first half": ["A", "B"]}, out=folder)
    ...     fewmark.redraw(folder).name
    'report.html'
    """
    folder = Path(folder)
    results = read_results(folder)
    try:
        write_report(results, folder)
    except OSError as error:
        raise FewmarkError(
            f"The report cannot be written to {folder} ({error.strerror}). The results are unharmed. Mend that and run "
            f"`fewmark report {shlex.quote(str(folder))}` again, or run `fewmark report` on a copy of the folder."
        ) from error
    return folder / REPORT
