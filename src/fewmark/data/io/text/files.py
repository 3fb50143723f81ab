"""A file as UTF-8 lines, whether it is plain text, compressed text or a workbook."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import charset_normalizer
import pyarrow as pa
from isal import igzip, isal_zlib

from fewmark.data.io.text.workbooks import Worksheet, read_worksheet
from fewmark.errors import FewmarkError

PathLike = str | os.PathLike[str]
Container = Literal["text", "gzip", "bz2", "zstd", "workbook", "parquet", "h5ad"]

_SIGNATURES: dict[bytes | tuple[bytes, ...], Container] = {
    b"\x1f\x8b": "gzip",
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): "bz2",
    b"\x28\xb5\x2f\xfd": "zstd",
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "workbook",
    b"PAR1\x15": "parquet",
    b"\x89HDF": "h5ad",
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # the first that fits: ids and numbers show no language
_HEAD_BYTES = 4 << 20


@dataclass(frozen=True)
class File:
    """A file that exists and is not empty. Its content decides how it is read, never its extension."""

    path: Path
    container: Container
    worksheet: str | None = None

    @classmethod
    def at(cls, path: PathLike) -> "File":
        """The file at a path. One worksheet of a workbook is named as in `book.xlsx#Sheet2`."""
        path = Path(path).expanduser()
        book, _, worksheet = path.name.rpartition("#")
        if book and not path.exists() and path.with_name(book).is_file():
            return replace(cls.at(path.with_name(book)), worksheet=worksheet)
        try:
            if path.exists() and not path.is_file():
                raise FewmarkError(f"{path} is a {'folder' if path.is_dir() else 'pipe or device'}. Name a file.")
            with path.open("rb") as stream:
                start = stream.read(8)
        except FileNotFoundError:
            raise FewmarkError(f"There is no file {path}. Check its name and folder.") from None
        except OSError as error:
            raise FewmarkError(f"{path} cannot be read: {error.strerror}.") from None
        if not start:
            raise FewmarkError(f"{path.name} is empty. Download or save it again.")
        return cls(path, next((kind for magic, kind in _SIGNATURES.items() if start.startswith(magic)), "text"))

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def is_text(self) -> bool:
        """Whether `blocks` and `lines` can read it."""
        return self.container not in ("parquet", "h5ad")

    @property
    def notes(self) -> list[str]:
        return self._workbook.notes if self.container == "workbook" else []

    def other_worksheets(self) -> list["File"]:
        """The rest of a workbook, unless the user named the worksheet."""
        is_open_choice = self.container == "workbook" and self.worksheet is None
        return [replace(self, worksheet=name) for name in self._workbook.others] if is_open_choice else []

    @property
    def text_bytes(self) -> int:
        """The size of the text, estimated from its start where the file is compressed."""
        head, share = self._head
        return int(len(head) / share)

    def blocks(self, size: int) -> Iterator[bytes]:
        """Whole lines in UTF-8, about `size` bytes at a time."""
        with self._opened(in_bulk=True) as (stream, _):
            reader = io.BufferedReader(pa.transcoding_input_stream(stream, self._encoding, "utf8"))
            while block := reader.read(size) + reader.readline():
                yield block if b"\n" in block else block.replace(b"\r", b"\n")

    def lines(self) -> Iterator[str]:
        """Each line without its ending. A lone carriage return inside a line does not end it."""
        for block in self.blocks(1 << 16):
            for line in self.decode(block).removesuffix("\n").split("\n"):
                yield line.rstrip("\r")

    @cached_property
    def first_lines(self) -> list[str]:
        """Enough lines to judge the file by, but few if they are long."""
        lines, characters = [], 0
        for line in islice(self.lines(), 300):
            lines.append(line)
            if (characters := characters + len(line)) > _HEAD_BYTES and len(lines) > 1:
                break
        return lines

    @property
    def ends_mid_line(self) -> bool:
        """The only sign that plain text was cut off in its last cell. Editors leave files so too."""
        with self.path.open("rb") as stream:
            stream.seek(-1, os.SEEK_END)
            return self.container == "text" and stream.read().isdigit()

    def decode(self, block: bytes) -> str:
        try:
            return block.decode()
        except UnicodeDecodeError as error:
            raise self._mixed_encoding(error) from None

    def _mixed_encoding(self, error: UnicodeDecodeError) -> FewmarkError:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        return FewmarkError(f"{self.name} is damaged or mixes text encodings, near {near!r}. Save it as UTF-8.")

    @contextmanager
    def _opened(self, in_bulk: bool = False) -> Iterator[tuple[Any, Any]]:
        """The decompressed stream, and the stream of stored bytes under it."""
        if not self.is_text:
            raise FewmarkError(f"{self.name} is a {self.container} file, but a text table or workbook is needed here.")
        stored = pa.BufferReader(self._workbook.text) if self.container == "workbook" else pa.OSFile(str(self.path))
        plain = self.container in ("text", "workbook")
        try:
            with stored:
                if in_bulk and self.container == "gzip":
                    # Twice as fast as pyarrow's, but it reads too far ahead for `stored` to show how far it has come.
                    yield pa.PythonFile(igzip.IGzipFile(fileobj=stored, mode="rb"), "r"), stored
                else:
                    yield stored if plain else pa.CompressedInputStream(stored, self.container), stored
        except UnicodeDecodeError as error:
            raise self._mixed_encoding(error) from None
        except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
            raise FewmarkError(f"{self.name} is cut off or damaged ({error}). Download it again.") from None

    @cached_property
    def _head(self) -> tuple[bytes, float]:
        """The first bytes of the text, and the share of the file that they take up."""
        with self._opened() as (stream, stored):
            return stream.read(_HEAD_BYTES), stored.tell() / max(stored.size(), 1) or 1.0

    @cached_property
    def _encoding(self) -> str:
        head = self._head[0]
        if len(head) == _HEAD_BYTES and (end := head.rfind(b"\n")) > 0:
            head = head[: end + end % 2]  # not in the middle of a character
        valid = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=float("inf"))
        found = min(valid, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if found is None or "\0" in str(found):
            raise FewmarkError(
                f"{self.name} is not a text table, workbook, Parquet or .h5ad file. If it is an archive, unpack it; "
                "if it is R data, write it out with write.csv; if it is text, save it as UTF-8."
            )
        return "utf_8_sig" if found.bom and found.encoding == "utf_8" else found.encoding

    @cached_property
    def _workbook(self) -> Worksheet:
        return read_worksheet(self.path, self.worksheet)
