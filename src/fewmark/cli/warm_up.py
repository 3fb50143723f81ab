"""Starting a command that needs the slow libraries."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from fewmark.report.background import report_writer
from fewmark.runtime.imports import import_put_off


def load_scikit_learn() -> None:
    """Import it without scipy.stats, which takes as long as the rest of it, and which few runs use."""
    with import_put_off("scipy.stats"):
        import_module("sklearn.base")


@contextmanager
def ready_for_report(jobs: int | None = None) -> Iterator[None]:
    """Load the libraries of a study here, while a spare one of `jobs` cores loads those of its report."""
    with report_writer(jobs):
        load_scikit_learn()
        yield
