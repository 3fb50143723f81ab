"""A process that gets ready to draw the report while the study is still running.

Loading matplotlib and drawing take a third of a small run, and threads cannot share that work. This process loads
matplotlib on a spare core, and then waits for a folder's name on its input. It ends as soon as that input closes, so
it never outlives a run that was stopped.
"""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from fewmark.runtime.threads import thread_count


class ReportWriter:
    """Writes a result folder's report: in the background process if that was started, and otherwise in this one."""

    def __init__(self) -> None:
        self._process: Popen[bytes] | None = None

    def start(self) -> None:
        with suppress(OSError):
            self._process = Popen([sys.executable, "-P", "-m", __name__], stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)

    def write(self, folder: Path) -> None:
        """If the background process fails, the work is done again here, where its error can be seen."""
        if self._process is not None:
            self._process.communicate(os.fsencode(folder))
            if self._process.returncode == 0:
                return
        from fewmark.data.results import read_results
        from fewmark.report.page import write_report

        write_report(read_results(folder), folder)

    def close(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()


_enclosing: ContextVar[ReportWriter | None] = ContextVar("report_writer", default=None)


@contextmanager
def report_writer(jobs: int | None) -> Iterator[ReportWriter]:
    """Give a writer for one report, which works in the background if `jobs` leaves a core for that.

    Within another such block it gives that block's writer, so a command can start one before its slow imports.
    """
    if (started := _enclosing.get()) is not None:
        yield started
        return
    with closing(ReportWriter()) as writer:
        if thread_count(jobs or -1) > 1:
            writer.start()
        token = _enclosing.set(writer)
        try:
            yield writer
        finally:
            _enclosing.reset(token)


def _serve() -> None:
    gc.disable()  # the process is short-lived, and collecting would take a fifth of its time
    from fewmark.data.results import read_results
    from fewmark.report.page import rehearse, write_report

    rehearse()
    if name_of_folder := sys.stdin.buffer.read():
        folder = Path(os.fsdecode(name_of_folder))
        # Forking is safe in a process that has run nothing else, but not on macOS, whose libraries forbid it.
        write_report(read_results(folder), folder, fork=sys.platform == "linux")
    os._exit(0)  # the files are closed, and nobody should wait for Python to tidy up


if __name__ == "__main__":
    _serve()
