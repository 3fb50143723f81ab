"""Names and places for new files."""

import re
import unicodedata
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from fewmark.errors import FewmarkError, some

_LONGEST_STEM = 50  # characters, of up to four bytes each
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def page_names(samples: Iterable[str]) -> list[str]:
    """Name a file for each sample, safely on any system, and distinctly even where letter case is ignored.

    Parameters
    ----------
    samples : iterable of str
        The samples' ids.

    Returns
    -------
    list of str
        An id that had to be changed is followed by a digest of the whole id.

    Examples
    --------
    >>> page_names(["S-01", "../S 02"])
    ['S-01.html', 'S_02-5d023d.html']
    """
    names, taken = [], set()
    for sample in samples:
        stem = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFKC", sample))[:_LONGEST_STEM].strip("._-") or "sample"
        if _WINDOWS_DEVICE.match(stem):
            stem = f"sample_{stem}"
        while stem != sample or stem.casefold() in taken:
            stem = sample = f"{stem}-{sha256(sample.encode()).hexdigest()[:6]}"
        taken.add(stem.casefold())
        names.append(f"{stem}.html")
    return names


def check_folder(folder: Path, names: Iterable[str], option: str) -> None:
    """Refuse a folder that cannot take new files, or in which they would replace others.

    Parameters
    ----------
    folder : Path
        The folder, which need not exist.
    names : iterable of str
        The new files.
    option : str
        The option that named the folder, for the message.
    """
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise FewmarkError(f"{nearest} is a file. Give {option} a folder.")
    held = {path.name.casefold() for path in folder.glob("*")}
    if in_the_way := [name for name in names if name.casefold() in held]:
        raise FewmarkError(f"{folder} already holds {some(in_the_way, 3)}. Give {option} a new folder.")


def write_new_files(folder: Path, contents: Iterable[tuple[str, bytes]], option: str) -> None:
    """Write all of some new files, or none.

    Parameters
    ----------
    folder : Path
        Their folder, which is made if need be.
    contents : iterable of (str, bytes)
        Each file's name and what it holds.
    option : str
        The option that named the folder, for the message.
    """
    written = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents:
            with (folder / name).open("xb") as file:
                written.append(folder / name)
                file.write(content)
        written.clear()
    except OSError as error:
        raise FewmarkError(f"{folder} cannot be written to ({error.strerror}). Give {option} a new place.") from error
    finally:
        for path in written:
            path.unlink()
