"""A second process that draws a report's PDF figures while the first draws its page.

Drawing is Python code, so a thread would not help. The process starts with the run, and so has loaded matplotlib by
the time that there are results. It waits for a folder's name on its input, and ends as soon as that input closes.
"""

import gc
import os
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen


class PdfProcess:
    """The second process. If it was not started or fails, the first draws the PDF figures itself."""

    def __init__(self) -> None:
        self._process: Popen[bytes] | None = None

    def start(self) -> None:
        with suppress(OSError):
            self._process = Popen([sys.executable, "-P", "-m", __name__], stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)

    def draw(self, folder: Path) -> None:
        """Have the figures of a result folder drawn, without waiting for them."""
        if self._process and self._process.stdin:
            with suppress(OSError), self._process.stdin as pipe:
                pipe.write(os.fsencode(folder))

    def succeeded(self) -> bool:
        """Wait for the figures."""
        return self._process is not None and self._process.wait() == 0

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()


def _serve() -> None:
    gc.disable()  # the process is short-lived, and collecting would take a fifth of its time
    import matplotlib.backends.backend_pdf  # noqa: F401

    from fewmark.data.results import read_results
    from fewmark.report.page import write_pdfs

    if name := sys.stdin.buffer.read():
        folder = Path(os.fsdecode(name))
        write_pdfs(read_results(folder), folder)
    os._exit(0)  # the files are closed, and nobody should wait for Python to tidy up


if __name__ == "__main__":
    _serve()
