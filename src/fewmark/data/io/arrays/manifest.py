"""An array's manifest, in Illumina's layout or in SeSAMe's."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewmark.arrays import Array, Indices
from fewmark.data.array_design import ArrayDesign, Role
from fewmark.data.io.text.cells import MISSING_VALUES, plain
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.data.io.text.tables import BLOCK_BYTES, Table, split_rows
from fewmark.errors import FewmarkError, some

WHERE_TO_GET = (
    "Illumina's CSV manifest is among the array's product files at support.illumina.com, and SeSAMe's "
    "*.ordering.tsv.gz is at github.com/zhou-lab/InfiniumAnnotation."
)
_COLUMNS = (
    ("IlmnID", "Probe_ID", "Name", "ID"),
    ("AddressA_ID", "address_A", "U"),
    ("AddressB_ID", "address_B", "M"),
    ("Color_Channel", "channel", "col"),
)
_CONTROL_ROLES = {  # by a part of the control's type or id, made `plain`
    "negative": Role.NEGATIVE,
    "norm[cg]|normalizationgreen": Role.DYE_GREEN,
    "norm[at]|normalizationred": Role.DYE_RED,
    "(bisulfite|bs)conversionii": Role.CONVERSION,
}
_NEEDED_CONTROLS = {Role.NEGATIVE, Role.DYE_GREEN, Role.DYE_RED}
_NO_ADDRESS = 0


def read_manifest(path: PathLike) -> ArrayDesign:
    """Read which beads make up each probe, and which are controls.

    Parameters
    ----------
    path : path
        Illumina's CSV manifest with its `[Controls]` section, or SeSAMe's table of `Probe_ID`, `M`, `U` and `col`.

    Returns
    -------
    ArrayDesign
        The array's design, without the probes for genotypes. EPICv2's design suffixes are removed from the ids.
    """
    if str(path).lower().endswith(".bpm"):
        raise FewmarkError(f"{path} is Illumina's binary manifest. Give the CSV one. {WHERE_TO_GET}")
    table = find_table(File.at(path))
    name = table.file.name
    columns = [column for names in _COLUMNS if (column := table.column(*names)) is not None]
    if len(columns) < len(_COLUMNS):
        raise FewmarkError(
            f"{name} is not the manifest of a methylation array: it has no bead addresses and colours among "
            f"{some(table.header, 8)}. {WHERE_TO_GET}"
        )
    ids, first, second, colour = table.texts(columns, pad=True)
    unmethylated, methylated = _addresses(first, name), _addresses(second, name)
    is_control = _starts_with(ids, "ctl")
    controls = _listed_controls(table) | {
        int(address): text
        for address, text in zip(unmethylated[is_control], ids.filter(is_control).to_pylist(), strict=True)
    }
    colours = _colours(colour, has_two_beads=methylated != _NO_ADDRESS)
    is_genotype = _starts_with(ids, "rs") | _starts_with(ids, "nv")  # these tell patients apart, not tumours
    is_probe = ~is_control & ~is_genotype & (unmethylated != _NO_ADDRESS)
    if not is_probe.any():
        raise FewmarkError(f"{name} lists no probe with an address. Download it again.")
    methylated = np.where(colours == Role.BOTH, unmethylated, methylated)
    ids, colours = ids.filter(is_probe), colours[is_probe]
    listed = [methylated[is_probe], unmethylated[is_probe], list(controls)]
    listed += [methylated[is_genotype], unmethylated[is_genotype]]
    addresses, beads = np.unique(np.concatenate(listed).astype(np.int64), return_inverse=True)
    known_roles = np.r_[colours, colours, _control_roles(list(controls.values()), name)]
    roles = np.zeros(len(addresses), np.uint8)
    roles[beads[: len(known_roles)]] = known_roles
    probe_beads = beads[: 2 * len(ids)].astype(np.int32).reshape(2, -1)
    if pc.any(pc.match_substring(ids, "_")).as_py():
        ids = pc.replace_substring_regex(ids, r"_[TB][CO]\d+$", "")
    steps = np.diff(addresses, prepend=0).astype(np.uint32)
    return ArrayDesign(name, steps, roles, ids.to_numpy(), probe_beads[0], probe_beads[1], colours)


def _starts_with(cells: pa.ChunkedArray, start: str) -> Array:
    return pc.starts_with(cells, start).to_numpy()


def _addresses(cells: pa.ChunkedArray, source: str) -> Indices:
    filled = pc.if_else(pc.is_in(cells, pa.array(list(MISSING_VALUES))), str(_NO_ADDRESS), cells)
    try:  # pandas writes a column with gaps as 990370.0
        return filled.cast(pa.float64()).cast(pa.uint32()).to_numpy()
    except pa.ArrowInvalid as error:
        raise FewmarkError(f"A bead address in {source} is not a whole number ({error}). Download it again.") from None


def _colours(cells: pa.ChunkedArray, has_two_beads: Array) -> Indices:
    """A type I probe without a colour is always missing. SeSAMe's tables have a few."""
    cells = pc.ascii_upper(cells)
    kinds = [~has_two_beads, _starts_with(cells, "G"), _starts_with(cells, "R")]
    return np.select(kinds, [Role.BOTH, Role.GREEN, Role.RED], Role.UNUSED).astype(np.uint8)


def _listed_controls(table: Table) -> dict[int, str]:
    """The type of each control in Illumina's last section, which has no header."""
    if table.opening != "[assay]":
        return {}
    section: list[bytes] = []
    for block in table.file.blocks(BLOCK_BYTES):
        if section or b"[Controls]" in block:
            section.append(block.rpartition(b"[Controls]")[2])
    lines = table.file.decode(b"".join(section)).splitlines()[1:]
    rows = (row.cells for row in split_rows(lines, table.delimiter, 1, table.file.name))
    return {int(cells[0]): cells[1] for cells in rows if len(cells) > 1 and re.fullmatch(r"[0-9]{1,9}", cells[0])}


def _control_roles(descriptions: list[str], source: str) -> list[Role]:
    """SeSAMe's tables list the controls without saying what each is for."""
    if not descriptions:
        raise FewmarkError(
            f"{source} lists no control probes, which background and dye correction need. It may be cut off, or be "
            f"a table of annotation. {WHERE_TO_GET}"
        )
    roles = [
        next((role for pattern, role in _CONTROL_ROLES.items() if re.search(pattern, plain(text))), Role.UNUSED)
        for text in descriptions
    ]
    if set(roles) >= _NEEDED_CONTROLS:
        return roles
    if all(text.startswith("ctl") for text in descriptions):
        return [Role.UNKNOWN_CONTROL] * len(roles)
    raise FewmarkError(f"{source} lacks the negative or the normalisation controls. It may be cut off. {WHERE_TO_GET}")
