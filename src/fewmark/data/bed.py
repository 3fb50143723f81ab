"""An order sheet as a BED file, for genome browsers and the design of primers."""

import re
from pathlib import Path

import pandas as pd

BED = "panel.bed"
_FULL_SCORE = 1000


def write_bed(order_sheet: pd.DataFrame, path: Path) -> None:
    """Write the features that have a position, in the order of the genome. Without any, no file is written.

    A `cg` probe covers its C and the G after it, and any other feature one base. The score is 1000 for a marker,
    1000 × |r| for a stand-in, and 0 for a reference marker. A feature with several roles is listed once.

    Parameters
    ----------
    order_sheet : DataFrame
        The table `order_sheet`.
    path : Path
        The file to write.
    """
    sheet = order_sheet.reindex(columns=["chr", "pos", "feature", "role", "r"]).dropna(subset=["chr", "pos"])
    sheet = sheet[sheet["chr"] != ""]
    if sheet.empty:
        return
    strength = sheet["r"].astype(float).abs().clip(upper=0.999).fillna((sheet["role"] == "marker").astype(float))
    sheet = sheet.assign(score=(_FULL_SCORE * strength).round()).sort_values("score", ascending=False)
    lines = []
    for row in sheet.drop_duplicates("feature").sort_values(["chr", "pos", "feature"]).itertuples():
        start, length = int(row.pos) - 1, 2 if row.feature.startswith("cg") else 1
        fields = ["chrM" if row.chr == "MT" else f"chr{row.chr}", start, start + length, row.feature, int(row.score)]
        lines.append("\t".join(re.sub(r"\s", "_", str(field)) for field in fields) + "\n")
    path.write_text("".join(lines), encoding="utf-8")
