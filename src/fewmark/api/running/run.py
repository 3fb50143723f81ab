"""What every command does around its own work: the runner, the output folder and the report."""

import logging
import platform
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fewmark.api.out_folder import claim, refuse_other_work
from fewmark.api.results import Results, write_with_report
from fewmark.data.findings import Findings
from fewmark.data.results import SUMMARY, plain
from fewmark.errors import FewmarkError
from fewmark.report.background import report_writer
from fewmark.runtime.keys import content_key, product_key
from fewmark.runtime.runner import Runner, open_runner
from fewmark.version import __version__

log = logging.getLogger("fewmark")
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "lightgbm")


def run(
    work: Callable[[Runner], Findings],
    identity: Any,
    out: str | Path | None,
    *,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
) -> Results:
    """Do the work and, given `out`, save its results with a report.

    `identity` is everything that decides the results (checksums, settings). A folder that already holds this
    very run is returned as it is; one that holds anything else is refused. Call `check_out` before slow reading.
    """
    if jobs is not None and jobs < 1 and jobs != -1:
        raise FewmarkError(f"--jobs must be 1 or more, not {jobs}. Leave it out to use every core.")
    key = content_key(product_key(), identity)

    def finished(tasks: Path | None) -> Results:
        start = time.monotonic()
        with open_runner(jobs, scheduler, tasks, progress) as runner:
            found = work(runner)
        versions = {"fewmark": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in _LIBRARIES}
        about = {"versions": versions, "run_key": key, "seconds": round(time.monotonic() - start, 1)}
        return Results(plain(found.facts | {"warnings": found.warnings} | about), found.tables, found.models)

    if out is None:
        return finished(None)
    # A second process is worth starting only where someone is waiting.
    with claim(Path(out)) as folder, report_writer(jobs if progress else 1) as report:
        if (folder.path / SUMMARY).exists():
            return _earlier_results(Path(out), key)
        results = finished(folder.tasks)
        with folder.draft() as draft:
            write_with_report(results, draft, report)
    results.folder = Path(out)
    return results


def _earlier_results(out: Path, key: str) -> Results:
    try:
        earlier = Results.read(out)
    except FewmarkError as error:
        raise refuse_other_work(out, [SUMMARY]) from error
    if earlier.summary.get("run_key") != key:
        raise refuse_other_work(out, ["the results of a run with other data, settings or version"])
    log.info(f"{out} already holds the results of this very run; nothing was changed.")
    return earlier
