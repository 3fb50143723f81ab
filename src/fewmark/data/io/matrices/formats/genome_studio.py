"""The reports of Illumina's GenomeStudio."""

import re

from fewmark.data.io.matrices.layout import Layout, p_value_columns
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.tables import Table
from fewmark.errors import counted


def layout_of(table: Table, hints: Hints) -> Layout | None:
    """Several columns for each sample, named `<id>.<quantity>`, among annotation."""
    for quantity in ("AVG_Beta", "AVG_Signal"):
        found = [re.fullmatch(rf"(?i)(.+)[.:]{quantity}", name) if "_" in name else None for name in table.header]
        if values := [column for column, match in enumerate(found) if match]:
            names = [match[1] for match in found if match]
            note = f"Used the {quantity} columns; set aside {counted(len(found) - len(values) - 1, 'other column')}."
            ids = table.column("TargetID", "ID_REF", "IlmnID", "Name", "PROBE_ID", "ProbeID") or 0
            return Layout("GenomeStudio", table, ids, values, names, p_values=p_value_columns(table), notes=(note,))
    return None
