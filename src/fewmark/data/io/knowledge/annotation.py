"""The genes and chromosomes of features, and the targets of miRNAs."""

import re
from dataclasses import dataclass, field

import pandas as pd

from fewmark.data.io.matrices.features import without_design_suffix
from fewmark.data.io.text.cells import MISSING_VALUES, plain
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.data.io.text.tables import Table
from fewmark.errors import FewmarkError, counted, some, suggest

# In order of preference. Case and punctuation do not matter.
FEATURE_COLUMNS = ("IlmnID", "feature", "probe", "probe id", "probe set id", "ID_REF", "ID", "TargetID", "cpg")
GENE_COLUMNS = (
    *("UCSC_RefGene_Name", "gene symbol", "gene symbols", "symbol", "hugo symbol", "hgnc symbol", "gene", "genes"),
    *("gene name", "gene names", "genesUniq", "gene_HGNC", "external gene name", "ILMN_Gene", "gene_assignment"),
    *("miRNA_ID_LIST", "miRNA_ID", "miRNA"),
)
_REGION_COLUMNS = ("UCSC_RefGene_Group", "region")
_CHROMOSOME_COLUMNS = ("chr", "chromosome", "chrom", "CpG_chrm", "seqnames", "chromosome name")
ONE_BASED_COLUMNS = ("pos", "position", "MAPINFO")
ZERO_BASED_COLUMNS = ("CpG_beg", "start0", "chromStart")
_ISLAND_COLUMNS = ("Relation_to_UCSC_CpG_Island", "Relation_to_Island", "island", "CGIposition")
_MAY_NAME_GENES = re.compile(r"(?i)(gene|gencode)\w*[ _]name|symbol|gene_assignment")
_NO_SYMBOL = re.compile(r"\??|\d+|(ENS|OTT)[A-Z]*\d+(\.\d+)?")
_GENE_SEPARATOR = re.compile(r"\s*(?:///|[;,|])\s*")


@dataclass(frozen=True, eq=False)
class Annotation:
    """What an array's features measure.

    Attributes
    ----------
    genes : columns `feature`, `gene` and `region` (regions joined by ";", or empty); a row for each distinct pair.
    chromosome : by feature, without "chr"; empty if the file names none.
    features : every feature that the file lists, with or without a gene.
    places : by feature, the text of `pos` (the position) and `island`, where the file has them.
    first_position : what the file calls a chromosome's first base: 1, or 0.
    gene_column : the file's column that gave the genes, if the user named one.
    """

    genes: pd.DataFrame
    chromosome: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))
    notes: tuple[str, ...] = ()
    source: str = "the annotation"
    features: pd.Index = field(default_factory=lambda: pd.Index([], dtype=object))
    path: PathLike | None = None
    places: pd.DataFrame = field(default_factory=pd.DataFrame)
    first_position: int = 1
    gene_column: str | None = None


def read_annotation(path: PathLike, gene_column: str | None = None) -> Annotation:
    """Read an Illumina manifest, a GEO platform table, or any table of features and their genes.

    EPICv2 design suffixes are removed from the ids, as they are from a matrix.

    Parameters
    ----------
    path : path
        The file.
    gene_column : str, optional
        The column of gene symbols, where the file has more than one.

    Returns
    -------
    Annotation
        Each feature's genes, regions and chromosome.
    """
    table, columns = _annotation_columns(find_table(File.at(path)), gene_column)
    frame = table.frame(columns, pad=True)
    frame = frame[frame["feature"] != ""]
    frame = frame.assign(feature=without_design_suffix(pd.Index(frame["feature"])))
    if frame.empty:
        raise FewmarkError(f"{table.file.name} has a header and no rows. Download it again.")
    features, genes = pd.Index(frame["feature"].unique()), _gene_pairs(frame)
    by_feature = frame.drop_duplicates("feature").set_index("feature")
    placed = by_feature.get("chromosome", pd.Series(dtype=object))
    placed = placed[~placed.isin(MISSING_VALUES)]
    placed = placed.map({name: re.sub("(?i)^chr", "", name) for name in placed.unique()}).astype(object)
    note = (
        f"Read {counted(len(features), 'feature')} and {counted(genes['gene'].nunique(), 'gene')} from "
        f"{table.file.name}; {len(features) - genes['feature'].nunique():,} features have no gene."
    )
    used = table.header[columns["gene"]] if "gene" in columns else None
    if others := [name for name in table.header if name != used and _MAY_NAME_GENES.search(name)]:
        note += f" The genes are from {used or 'no column'}; --gene-column names another, such as {some(others, 3)}."
    places, first_position = by_feature.filter(["pos", "island"]), int(table.column(*ONE_BASED_COLUMNS) is not None)
    return Annotation(
        genes, placed, (*table.file.notes, note), table.file.name, features, path, places, first_position, gene_column
    )


def annotation_in_ids(features: pd.Index) -> Annotation | None:
    """The genes of ids that hold a symbol beside an accession, as TCGA's TP53|7157 do. None for any other ids."""
    if not len(features) or 2 * sum("|" in name for name in features[:1000]) <= len(features[:1000]):
        return None
    pairs = [
        (name, symbol, "")
        for name in features
        for symbol in [part for part in name.split("|") if not _NO_SYMBOL.fullmatch(part)][:1]
    ]
    genes = pd.DataFrame(pairs, columns=["feature", "gene", "region"], dtype=object)
    note = f"Took the genes of {counted(len(genes), 'feature')} from their ids, such as {features[-1]}."
    return Annotation(genes, notes=(note,), source="the features' ids", features=features) if pairs else None


def _annotation_columns(table: Table, gene_column: str | None) -> tuple[Table, dict[str, int]]:
    gene, chromosome = table.column(*[gene_column] if gene_column else GENE_COLUMNS), table.column(*_CHROMOSOME_COLUMNS)
    if gene_column and gene is None:
        raise FewmarkError(f"{table.file.name} has no column '{gene_column}'. {suggest(gene_column, table.header)}")
    feature = table.column(*FEATURE_COLUMNS)
    if gene is None and chromosome is None:
        if len(table.header) != 2:
            raise FewmarkError(
                f"{table.file.name} has no column of gene symbols among {some(table.header, 12)}. "
                "Name that column with --gene-column, or give a table of two columns: feature and gene."
            )
        headed = feature is not None or not re.search(r"\d", table.header[0])
        return table if headed else table.without_header(), {"feature": 0, "gene": 1}
    if feature is None:
        feature = 1 if gene == 0 and len(table.header) == 2 else 0
    found = {"feature": feature, "gene": gene, "region": _region_column(table, gene), "chromosome": chromosome}
    found |= {"pos": table.column(*ONE_BASED_COLUMNS, *ZERO_BASED_COLUMNS), "island": table.column(*_ISLAND_COLUMNS)}
    return table, {name: column for name, column in found.items() if column is not None}


def _region_column(table: Table, gene: int | None) -> int | None:
    """Illumina pairs each source's `_Name` with its own `_Group`, and the two list their transcripts in step."""
    name = "" if gene is None else table.header[gene]
    if re.fullmatch(r"(?i)(ucsc_refgene|gencode\w*)_name", name):
        return table.column(f"{name[:-4]}group")
    return table.column(*_REGION_COLUMNS)


def _gene_pairs(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each distinct feature and gene. Many probes share their cells, so each is split only once."""
    cells = frame.reindex(columns=["feature", "gene", "region"], fill_value="").drop_duplicates()
    distinct = cells[["gene", "region"]].drop_duplicates().itertuples(index=False)
    split = [(genes, regions, *pair) for genes, regions in distinct for pair in _genes_with_regions(genes, regions)]
    lookup = pd.DataFrame(split, columns=["genes", "regions", "gene", "region"], dtype=object)
    pairs = cells.set_axis(["feature", "genes", "regions"], axis=1).merge(lookup)[["feature", "gene", "region"]]
    repeated = pairs.duplicated(["feature", "gene"], keep=False)
    if repeated.any():
        regions = pairs[repeated].groupby(["feature", "gene"])["region"]
        pairs.loc[repeated, "region"] = regions.transform(lambda cells: _joined(";".join(cells).split(";")))
    return pairs.drop_duplicates(["feature", "gene"], ignore_index=True)


def _genes_with_regions(genes: str, regions: str) -> list[tuple[str, str]]:
    """Illumina repeats a gene for each transcript, and lists the regions in the same order."""
    names, places = _GENE_SEPARATOR.split(genes), regions.split(";")
    if " // " in genes:  # Affymetrix: accession // symbol // description // band // id, for each transcript
        names = [fields[1].strip() for entry in genes.split("///") if len(fields := entry.split("//")) > 1]
    found: dict[str, list[str]] = {}
    for position, name in enumerate(names):
        if name not in MISSING_VALUES:
            found.setdefault(name, []).extend([places[position]] if len(places) == len(names) else places)
    return [(name, _joined(places)) for name, places in found.items()]


def _joined(regions: list[str]) -> str:
    return ";".join(dict.fromkeys(region for region in regions if region not in MISSING_VALUES))


def read_targets(path: PathLike) -> tuple[pd.DataFrame, list[str]]:
    """Distinct `mirna`, `gene` pairs from miRTarBase or a two-column table, and notes on what was left out.

    Of several species, human is kept if present, else the commonest. Where the file grades its evidence,
    only "Functional MTI" counts: weak evidence comes from screens, and "Non-Functional" speaks against the pair.
    """
    table = find_table(File.at(path))
    name = table.file.name
    mirna, gene = table.column("miRNA", "mirna id", "mirna name"), table.column("target gene", "target", *GENE_COLUMNS)
    if mirna is None or gene is None:
        if len(table.header) != 2:
            raise FewmarkError(f"{name} needs the columns 'miRNA' and 'Target Gene', but has {some(table.header, 12)}.")
        table = table.without_header() if re.search(r"(?i)(mir|let)-?\d|MIMAT", table.header[0]) else table
        mirna, gene = 0, 1
    optional = {"species": table.column("Species (miRNA)", "species"), "support": table.column("Support Type")}
    frame = table.frame({"mirna": mirna, "gene": gene} | {key: at for key, at in optional.items() if at is not None})
    frame, notes = frame[~frame[["mirna", "gene"]].isin(MISSING_VALUES).any(axis=1)], [*table.file.notes]
    if "species" in frame and frame["species"].nunique() > 1:
        species = one_species(frame["species"])
        notes.append(
            f"Kept {species}; left out {counted((frame['species'] != species).sum(), 'row')} of other species."
        )
        frame = frame[frame["species"] == species]
    if "support" in frame:
        strong = frame["support"].map(plain) == "functionalmti"
        notes.append(f"Kept 'Functional MTI' evidence; left out {counted((~strong).sum(), 'row')} of other kinds.")
        frame = frame[strong]
    pairs = frame[["mirna", "gene"]].drop_duplicates(ignore_index=True)
    if pairs.empty:
        raise FewmarkError(" ".join([f"{name} holds no usable miRNA-target pair.", *notes]))
    return pairs, [*notes, f"Read {counted(len(pairs), 'miRNA-target pair')} from {name}."]


def one_species(species: pd.Series) -> str:
    """Human, by whichever name, if it occurs; else the commonest."""
    counts = species.value_counts()
    return str(next((name for name in ("Homo sapiens", "hsa", "9606", "human") if name in counts), counts.index[0]))
