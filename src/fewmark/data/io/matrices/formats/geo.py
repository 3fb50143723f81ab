"""GEO's series matrices and DataSet SOFT files."""

from fewmark.data.io.matrices.layout import Layout, names_of
from fewmark.data.io.text import geo
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.tables import Table
from fewmark.errors import FewmarkError, some


def layout_of(table: Table, hints: Hints) -> Layout | None:
    """A series matrix or a DataSet SOFT file: a GSM column for each sample, described above the table."""
    if table.opening == "!platform_table_begin":
        raise FewmarkError(
            f"{table.file.name} holds a platform's probes, for --annotation. The values are in the series matrix."
        )
    if table.opening not in geo.FORMATS:
        return None
    sheet = geo.read_samples(table)
    if not table.peek:
        list(table.blocks())  # a file that is cut off says so instead
        raise FewmarkError(
            f"The table in {table.file.name} has no rows: GEO keeps this series' values in supplementary files "
            f"({some(geo.supplementary_files(table), 10) or 'see its page'}). Download the processed one, and give it "
            f"as the matrix with --samples {table.file.name}."
        )
    values = geo.sample_columns(table)
    return Layout(geo.FORMATS[table.opening], table, 0, values, names_of(table, values), sheet=sheet)
