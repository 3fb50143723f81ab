"""The output folder: one run at a time, never over other work, and results that appear only when whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout

from fewmark.data.results import SUMMARY
from fewmark.errors import FewmarkError, some
from fewmark.runtime.folder_lock import lock_folder

WORK = ".fewmark-work"


def refuse_other_work(out: Path, entries: list[str]) -> FewmarkError:
    return FewmarkError(f"{out} already holds other work ({some(entries, 3)}). Give --out a new or empty folder.")


def check_out(out: str | Path | None) -> None:
    """Refuse at once a folder that cannot take results. Whether finished results are this run's is seen later."""
    if out is None:
        return
    out = Path(out)
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise FewmarkError(f"{nearest} is a file. Give --out a new or empty folder.")
    entries = sorted(path.name for path in out.iterdir() if not path.name.startswith(".")) if out.exists() else []
    if entries and SUMMARY not in entries and not (out / WORK / "ready").exists():
        raise refuse_other_work(out, entries)


class OutFolder:
    """Unfinished work lives in a hidden subfolder, which is removed once the results are in place."""

    def __init__(self, path: Path) -> None:
        self.path, self.tasks = path, path / WORK / "tasks"
        self._draft, self._ready = path / WORK / "draft", path / WORK / "ready"

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder to write results to. They move into place if the block ends without an error."""
        shutil.rmtree(self._draft, ignore_errors=True)
        self._draft.mkdir()
        try:
            yield self._draft
            self._draft.rename(self._ready)
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)  # half a draft is of no use, and may be what fills the disk
        self.publish()

    def publish(self) -> None:
        """Move finished results in; the summary, which marks a folder as finished, goes last."""
        ready = sorted(self._ready.glob("*"), key=lambda path: path.name == SUMMARY)
        if in_the_way := [path.name for path in ready if (self.path / path.name).exists()]:
            raise FewmarkError(
                f"The results are ready, but would replace {some(in_the_way)} in {self.path}. Move those away, and "
                "give the same command."
            )
        for path in ready:
            path.replace(self.path / path.name)


@contextmanager
def claim(out: Path) -> Iterator[OutFolder]:
    check_out(out)
    folder = OutFolder(out.absolute())
    try:
        folder.tasks.mkdir(parents=True, exist_ok=True)
        lock = lock_folder(out / WORK)
    except Timeout as error:
        raise FewmarkError(f"Another run is using {out}. Wait for it to end, or give --out another folder.") from error
    except OSError as error:
        raise FewmarkError(f"{out} cannot be written to ({error.strerror}). Give --out another folder.") from error
    try:
        folder.publish()  # in case the last run was stopped while moving its results in
        yield folder
    finally:
        lock.release()
        if (out / SUMMARY).exists() and not any((out / WORK).glob("ready/*")):
            shutil.rmtree(out / WORK, ignore_errors=True)
