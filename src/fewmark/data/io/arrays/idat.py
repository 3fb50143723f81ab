"""One IDAT file: the mean intensity of each bead type in one colour."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from isal import igzip, isal_zlib

from fewmark.arrays import Indices
from fewmark.data.io.text.files import File
from fewmark.errors import FewmarkError

#: The largest methylation array, EPICv2, takes 14 MB.
MOST_BYTES = 100_000_000
_N_BEADS, _ADDRESSES, _MEANS, _SCAN_LOG, _BARCODE, _POSITION = 1000, 102, 104, 300, 402, 404
_BYTES_PER_BEAD = {_ADDRESSES: 4, 103: 2, _MEANS: 2, 107: 1}
_TEXTS_PER_LOG_ENTRY = 5
_MOST_FIELDS, _MOST_LOG_ENTRIES = 1_000, 10_000
_BEAD_COUNTS = {
    "27K": range(54_000, 56_000),
    "450K": range(622_000, 623_000),
    "EPIC": range(1_032_000, 1_060_000),
    "EPICv2": range(1_100_000, 1_110_000),
}


@dataclass(frozen=True, eq=False)
class Channel:
    """What the scanner saw in one colour.

    Attributes
    ----------
    name : str
        The file's name.
    addresses : ndarray of shape (n_beads,)
        The bead types' addresses, in rising order.
    means : ndarray of shape (n_beads,)
        Their mean intensities.
    slot : str
        The chip's barcode and the position on it; empty if the file does not say.
    """

    name: str
    addresses: Indices
    means: Indices
    slot: str

    @property
    def description(self) -> str:
        """The number of bead types, and the array that has so many."""
        count = len(self.addresses)
        arrays = [name for name, counts in _BEAD_COUNTS.items() if count in counts]
        kind = f"as the {arrays[0]} array has" if arrays else "unlike a 27K, 450K or EPIC methylation array"
        return f"{count:,} bead types, {kind}"


def read_idat(path: Path) -> Channel:
    """Read an IDAT file of version 3, plain or gzipped. No size that it declares is trusted.

    Parameters
    ----------
    path : Path
        The file.

    Returns
    -------
    Channel
        Its addresses and intensities.
    """
    try:
        return _parse(_content(File.at(path)), path.name)
    except (struct.error, EOFError, OSError, isal_zlib.error):  # type: ignore[misc]
        raise FewmarkError(f"{path.name} is cut off or damaged. Copy or download it again.") from None


def _content(file: File) -> bytes:
    with (igzip.open if file.container == "gzip" else open)(file.path, "rb") as stream:
        content = stream.read(MOST_BYTES + 1)
    if not content.startswith(b"IDAT"):
        raise FewmarkError(f"{file.name} is not an IDAT file, despite its name. Copy or download it again.")
    if len(content) > MOST_BYTES:
        raise FewmarkError(
            f"{file.name} holds over {MOST_BYTES // 10**6} MB, so it is not from a methylation array. Leave it out."
        )
    return content


def _parse(content: bytes, name: str) -> Channel:
    version, n_fields = struct.unpack_from("<II4xI", content, 0)[1:]
    if version != 3:
        kind = "an encrypted IDAT file, as expression arrays write" if version == 1 else f"of IDAT version {version}"
        raise FewmarkError(f"{name} is {kind}, and not from a methylation array. Leave it out.")
    if n_fields > _MOST_FIELDS:
        raise EOFError
    starts = dict(struct.unpack_from("<HQ", content, 16 + 10 * field) for field in range(n_fields))
    if not {_N_BEADS, _ADDRESSES, _MEANS} <= starts.keys() or max(starts.values()) >= len(content):
        raise EOFError
    (n_beads,) = struct.unpack_from("<I", content, starts[_N_BEADS])
    for field in _BYTES_PER_BEAD.keys() & starts.keys():
        room = min(start for start in (*starts.values(), len(content)) if start > starts[field]) - starts[field]
        if not 0 < n_beads * _BYTES_PER_BEAD[field] <= room:
            raise EOFError
    if _SCAN_LOG in starts:
        _check_scan_log(content, starts[_SCAN_LOG])
    addresses = np.frombuffer(content, "<u4", n_beads, starts[_ADDRESSES]).copy()
    means = np.frombuffer(content, "<u2", n_beads, starts[_MEANS]).copy()
    if not (addresses[1:] > addresses[:-1]).all():
        addresses, order = np.unique(addresses, return_index=True)
        if len(addresses) < n_beads:
            raise EOFError
        means = means[order]
    slot = [_text(content, starts[field])[0] for field in (_BARCODE, _POSITION) if field in starts]
    return Channel(name, addresses, means, "_".join(filter(None, slot)))


def _check_scan_log(content: bytes, start: int) -> None:
    """The log comes last, so it is what a file that lacks only its end has lost."""
    (n_entries,) = struct.unpack_from("<I", content, start)
    start += 4
    for _ in range(min(n_entries, _MOST_LOG_ENTRIES) * _TEXTS_PER_LOG_ENTRY):
        start = _text(content, start)[1]


def _text(content: bytes, start: int) -> tuple[str, int]:
    """A string and the position after it. Its length comes first, in bytes of seven bits."""
    length = 0
    for shift in range(0, 35, 7):
        (byte,) = struct.unpack_from("B", content, start)
        length, start = length | (byte & 127) << shift, start + 1
        if byte < 128:
            break
    if start + length > len(content):
        raise EOFError
    return content[start : start + min(length, 50)].decode("latin-1"), start + length
