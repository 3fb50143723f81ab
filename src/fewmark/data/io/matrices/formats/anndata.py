"""AnnData objects and .h5ad files."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from fewmark.data.io.matrices.grids import Grid
from fewmark.data.io.matrices.typed import as_texts, refuse_infinity, refusing_damage, text_frame
from fewmark.data.io.text.files import File
from fewmark.data.storage.disk import Stored, column_spans
from fewmark.data.storage.writer import (
    MatrixWriter,
    interim,
    row_spans,
    transposed,
)
from fewmark.errors import FewmarkError, some, suggest


def is_anndata(source: object) -> bool:
    """Whether it is an AnnData object. Whoever has one has imported the package, so this need not."""
    return "anndata" in sys.modules and isinstance(source, sys.modules["anndata"].AnnData)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    try:
        import anndata  # noqa: F401
        import h5py
    except ImportError:
        raise FewmarkError(f"Reading {file.name} needs anndata. Install it with: pip install anndata") from None
    with refusing_damage(file), h5py.File(file.path) as opened:
        yield opened


def read_obs(file: File) -> pd.DataFrame:
    """The table of samples in an .h5ad file."""
    with _opened(file) as opened:
        return pd.DataFrame(sys.modules["anndata"].io.read_elem(opened["obs"]))


class AnnDataGrid(Grid):
    """`X`, a layer or `raw`, with `obs` as the sheet. Of a file, only the chosen values are read."""

    format, samples_in_rows = "AnnData", True

    def __init__(self, data: Any, layer: str | None = None) -> None:
        self._data, self.strays = data, {}
        self.source = data.name if isinstance(data, File) else "the AnnData object"
        with self._parts() as parts:
            offered = [name for name in parts if name not in ("obs", "var", "raw/var")]
            self._layer = _chosen_layer(offered, layer, self.source)
            self._obs, self._var = self._read(parts["obs"]), self._read(parts["raw/var" if self._is_raw else "var"])
        others = [name.removeprefix("layers/") for name in offered if name != self._layer]
        used = self._layer.removeprefix("layers/")
        choice = f" --layer chooses another: {some(others, 10)}." if others else ""
        self.notes = [] if offered == ["X"] else [f"Used '{used}' of {self.source}.{choice}"]
        self.first_row_ids = pd.Index(as_texts(self._obs.index), dtype=object)
        self.column_ids = pd.Index(as_texts(self._var.index), dtype=object)
        self.text_names = list(self.row_sheet().columns)

    @property
    def _is_raw(self) -> bool:
        return self._layer == "raw"

    def row_sheet(self) -> pd.DataFrame:
        return text_frame(self._obs)

    def other_feature_ids(self, samples_in_rows: bool) -> pd.DataFrame:
        return text_frame(self._var if samples_in_rows else self._obs)

    def values(self, samples_in_rows: bool) -> Stored:
        with interim(not samples_in_rows):
            writer = MatrixWriter(self.source, (len(self.first_row_ids), len(self.column_ids)))
        with self._parts() as parts:
            stored, shape = parts[self._layer], writer.matrix.shape
            if isinstance(self._data, File) and not hasattr(stored, "shape"):  # a group of sparse arrays
                stored = sys.modules["anndata"].io.sparse_dataset(stored)
            if getattr(stored, "format", "") == "csc":
                tiles = [(slice(None), columns) for columns in column_spans(shape)]
            else:
                tiles = [(rows, slice(None)) for rows in row_spans(shape)]
            for rows, columns in tiles:
                part = stored[rows, columns]
                with np.errstate(over="ignore"):  # what overflows is refused as infinite
                    tile = np.asarray(part.toarray() if hasattr(part, "toarray") else part, np.float32)
                refuse_infinity(tile, self.first_row_ids[rows], self.column_ids[columns], self.source)
                writer.put(rows, columns, tile)
        return writer.matrix if samples_in_rows else transposed(self.source, writer.matrix)

    @contextmanager
    def _parts(self) -> Iterator[dict[str, Any]]:
        """The tables and arrays that are present, by name. Those of a file are still unread."""
        if not isinstance(self._data, File):
            data, raw = self._data, self._data.raw
            yield _named_parts(
                data.obs, data.var, data.X, data.layers, *((None, None) if raw is None else (raw.var, raw.X))
            )
            return
        with _opened(self._data) as file:
            X, raw_var, raw_X = (file.get(name) for name in ("X", "raw/var", "raw/X"))
            X = None if X is None or X.attrs.get("encoding-type") == "null" else X
            yield _named_parts(file["obs"], file["var"], X, file.get("layers", {}), raw_var, raw_X)

    def _read(self, part: Any) -> Any:
        return sys.modules["anndata"].io.read_elem(part) if isinstance(self._data, File) else part


def _named_parts(obs: Any, var: Any, X: Any, layers: Any, raw_var: Any, raw_X: Any) -> dict[str, Any]:
    parts = {"obs": obs, "var": var, "X": X, **{f"layers/{name}": layers[name] for name in layers if name is not None}}
    return {name: part for name, part in (parts | {"raw": raw_X, "raw/var": raw_var}).items() if part is not None}


def _chosen_layer(offered: list[str], wanted: str | None, source: str) -> str:
    names = [name.removeprefix("layers/") for name in offered]
    if not offered:
        raise FewmarkError(f"{source} holds no values: it has no X, no layer and no raw. Save it with its matrix.")
    if wanted is None and (offered[0] == "X" or len(offered) == 1):
        return offered[0]
    if wanted is None:
        raise FewmarkError(f"{source} has no X. Choose one of its layers with --layer: {some(names, 20)}.")
    if wanted not in names:
        raise FewmarkError(f"{source} has no layer '{wanted}'. {suggest(wanted, names)}")
    return offered[names.index(wanted)]
