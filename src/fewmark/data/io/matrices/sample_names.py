"""Sample ids that are, or come from, the names of files."""

import re
from pathlib import Path, PurePath

_PACKED = r"(\.(gz|bz2|zst))?$"
_EXTENSION = r"(\.(tsv|csv|txt|tab|sf|out|xlsx?|ods|parquet|bed|cov|dat))*"
_WRITTEN_BY_TOOLS = (
    r"(\.rna_seq)?[._](augmented_)?star_gene_counts|(\.rsem)?\.(genes|isoforms)\.(normalized_)?results"
    r"|[._]?ReadsPerGene|[._]htseq([._-]counts?)?|\.counts?|\.FPKM(-UQ)?|\.(mirbase\d+\.)?mirnas?\.quantification"
    r"|\.methylation_array\.sesame\.level3betas"
)
_ENDING = re.compile(f"({_WRITTEN_BY_TOOLS})?{_EXTENSION}{_PACKED}", re.IGNORECASE)
#: What tools call their output whatever the sample is. The folder is then named after the sample.
_GENERIC = ("", "quant", "quant.genes", "abundance", "counts", "gene_abundances", "genes.fpkm_tracking")
_TABLE = re.compile(rf"\.(tsv|csv|txt|tab|sf|xlsx?){_PACKED}", re.IGNORECASE)


def file_stem(name: str) -> str:
    """A file's name without its folder, its extensions, and what the tool that wrote it appended.

    Examples
    --------
    >>> file_stem("counts/S1.genes.results.gz")
    'S1'
    """
    return _ENDING.sub("", PurePath(name.replace("\\", "/")).name, count=1)


def sample_name(path: Path) -> str:
    """The id of the sample in a file of its own: the file's name, or the folder's where that is the sample's own."""
    stem, folder = file_stem(path.name), path.absolute().parent
    if stem.lower() not in _GENERIC:
        return stem
    others = (other.name for other in folder.glob("*") if _TABLE.search(other.name))
    is_own_folder = all(file_stem(other).lower() in _GENERIC for other in others)
    return folder.resolve().name if is_own_folder or not stem else stem
