"""Gene sets from GMT, from GAF with its ontology, and from DisGeNET."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewmark.arrays import Array
from fewmark.data.io.text.cells import MISSING_VALUES, is_number, plain
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import choose_delimiter, find_table
from fewmark.data.io.text.tables import Row, Table, split_rows
from fewmark.errors import FewmarkError, counted, some

_TERM = re.compile(r"[A-Z]+:\d+")
#: By a GAF file's aspect, and by how MSigDB begins the name of a set.
_GO_PARTS = {"P": "biological process", "C": "cellular component", "F": "molecular function"}
_MSIGDB_ASPECTS = {"GOBP": "P", "GOCC": "C", "GOMF": "F"}


@dataclass(frozen=True, eq=False)
class GeneSets:
    """Named sets of distinct genes. `descriptions` and `origins` (the file's name) have the keys of `sets`.

    `go_parts` has the part of the Gene Ontology that a set belongs to, where its file says so.
    """

    sets: dict[str, Array]
    descriptions: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    go_parts: dict[str, str] = field(default_factory=dict)

    @property
    def collections(self) -> dict[str, str]:
        """Each set's part of the Gene Ontology, or else its file."""
        return self.origins | self.go_parts


class NamedSet(NamedTuple):
    name: str
    description: str
    genes: Iterable[str]
    go_part: str = ""


@dataclass
class Ontology:
    """The terms of OBO files that are not obsolete. `current` maps each alternative id to its term."""

    names: dict[str, str] = field(default_factory=dict)
    is_a: list[tuple[str, str]] = field(default_factory=list)
    part_of: list[tuple[str, str]] = field(default_factory=list)
    current: dict[str, str] = field(default_factory=dict)
    obsolete: set[str] = field(default_factory=set)
    parts: dict[str, str] = field(default_factory=dict)

    def propagate(self, direct: dict[str, set[str]]) -> dict[str, set[str]]:
        """Give each term the genes of all terms below it. Other relations, such as `regulates`, do not count."""
        parents = defaultdict(list)
        sets: dict[str, set[str]] = defaultdict(set)
        for child, parent in self.is_a + self.part_of:
            parents[child].append(parent)
        for term, genes in direct.items():
            waiting, seen = [self.current.get(term, term)], set(self.obsolete) & {term}
            while waiting:
                if (ancestor := waiting.pop()) not in seen:
                    seen.add(ancestor)
                    sets[ancestor] |= genes
                    waiting += parents[ancestor]
        return sets


def gene_set_format(file: File) -> str:
    """The format as its first lines show it: OBO, GAF or DisGeNET, and otherwise GMT, which has no mark."""
    lines = [line for line in file.first_lines if line.strip()]
    if any(line.startswith("format-version:") or line.strip() == "[Term]" for line in lines):
        return "OBO"
    first = next((line.split("\t") for line in lines if not line.startswith("!")), [])
    if any(line.startswith("!gaf-version") for line in lines) or (len(first) > 8 and _TERM.fullmatch(first[4])):
        return "GAF"
    headers = ({plain(cell) for cell in re.split("[\t,;]", line)} for line in lines[:20])
    return "DisGeNET" if any("genesymbol" in names and names & _DISEASE_COLUMNS for names in headers) else "GMT"


_DISEASE_COLUMNS = {"diseaseid", "diseasename", "disease"}


def read_gene_sets(paths: PathLike | Iterable[PathLike]) -> GeneSets:
    """Read GMT files, DisGeNET tables, and GAF files, which an OBO file among the paths names and propagates."""
    files = list(dict.fromkeys(map(File.at, [paths] if isinstance(paths, str | os.PathLike) else paths)))
    formats = {file: gene_set_format(file) for file in files}
    ontology = read_ontology([file for file in files if formats[file] == "OBO"])
    if "OBO" in formats.values() and "GAF" not in formats.values():
        raise FewmarkError("An OBO file names terms but holds no genes. Give the GAF file of your species with it.")
    sets, descriptions, origins, notes = dict[str, Array](), dict[str, str](), dict[str, str](), list[str]()
    go_parts = {}
    for file, kind in formats.items():
        if kind == "OBO":
            continue
        found = _gaf(file, ontology, notes) if kind == "GAF" else _gmt(file) if kind == "GMT" else _diseases(file)
        before = len(sets)
        for name, description, genes, go_part in found:
            key = _free_name(name, (description, file.name), sets)
            sets[key], descriptions[key] = np.array(list(dict.fromkeys(genes)), object), description
            origins[key] = file.name
            if go_part:
                go_parts[key] = go_part
        if len(sets) == before:
            raise FewmarkError(f"{file.name} holds no gene set. A GMT line has a name, a description, then genes.")
        notes.append(f"Read {counted(len(sets) - before, 'gene set')} from {file.name} ({kind}).")
    return GeneSets(sets, descriptions, origins, tuple(notes), go_parts)


def _free_name(name: str, qualifiers: tuple[str, ...], taken: dict[str, Array]) -> str:
    """Two sets of one name stay two sets."""
    if name not in taken:
        return name
    options = (f"{name} ({qualifier})" for qualifier in (*qualifiers, len(taken)) if qualifier)
    return next(option for option in options if option not in taken)


def _gmt(file: File) -> Iterator[NamedSet]:
    lines = list(file.lines())
    filled = [line for line in lines if line.strip() and not line.startswith("#")][:40]
    delimiter = choose_delimiter(filled) if filled and not any("\t" in line for line in filled) else "\t"
    for line, cells in split_rows(lines, delimiter.strip(" ") or "\t", 1, file.name):
        genes = [_without_weight(gene) for gene in cells[2:] if gene not in MISSING_VALUES]
        if genes and not cells[0].startswith("#"):
            _refuse_values(file, Row(line, genes))
            aspect = _MSIGDB_ASPECTS.get(cells[0].partition("_")[0], "")
            yield NamedSet(cells[0], cells[1], genes, _GO_PARTS.get(aspect, ""))


def _without_weight(gene: str) -> str:
    """Enrichr writes TP53,1.0."""
    symbol, comma, weight = gene.rpartition(",")
    return symbol if comma and is_number(weight) and ("." in weight or not is_number(symbol)) else gene


def _refuse_values(file: File, row: Row) -> None:
    if is_number(row.cells[0]) and not row.cells[0].isdigit():
        raise FewmarkError(
            f"{file.name} is not a file of gene sets: line {row.line:,} has {some(row.cells, 3)} for genes."
        )


def _gaf(file: File, ontology: Ontology, notes: list[str]) -> Iterator[NamedSet]:
    direct, aspects, denied = defaultdict(set), {}, 0
    for number, line in enumerate(file.lines(), 1):
        if line.startswith("!") or not line.strip():
            continue
        cells = [cell.strip() for cell in line.split("\t", 9)]
        if len(cells) < 8:
            raise FewmarkError(f"Line {number:,} of {file.name} has too few cells for GAF. Download the file again.")
        if "NOT" in cells[3].split("|"):
            denied += 1
        elif cells[2]:
            direct[cells[4]].add(cells[2])
            aspects[cells[4]] = cells[8] if len(cells) > 8 else ""
    if denied:
        notes.append(f"Left out {counted(denied, 'NOT row')} of {file.name}.")
    if not ontology.names:
        notes.append(f"The sets of {file.name} hold direct annotations only. Give an OBO file too, to propagate them.")
    elif unknown := [term for term in direct if ontology.current.get(term, term) not in ontology.names]:
        notes.append(f"{counted(len(unknown), 'term')} of {file.name} are obsolete or not in the OBO: {some(unknown)}.")
    for term, genes in ontology.propagate(direct).items():
        part = ontology.parts.get(term) or _GO_PARTS.get(aspects.get(term, ""), "")
        yield NamedSet(ontology.names.get(term, term), term, sorted(genes), part)


def read_ontology(files: list[File]) -> Ontology:
    ontology = Ontology()
    for file in files:
        for stanza in re.split(r"(?m)^(?=\[\w+\])", "\n".join(file.lines())):
            if stanza.startswith("[Term]"):
                _add_term(ontology, stanza)
    return ontology


def _add_term(ontology: Ontology, stanza: str) -> None:
    tags = defaultdict(list)
    for tag, value in re.findall(
        r"(?m)^(id|name|namespace|alt_id|is_a|is_obsolete|relationship: part_of):? +(.+)", stanza
    ):
        tags[tag].append(value.split(" !")[0].strip() if tag == "name" else value.split()[0])
    for term in tags["id"][:1]:
        if tags["is_obsolete"] == ["true"]:
            ontology.obsolete.add(term)
            return
        ontology.names[term] = next(iter(tags["name"]), term)
        ontology.parts[term] = next(iter(tags["namespace"]), "").replace("_", " ")
        ontology.current |= dict.fromkeys(tags["alt_id"], term)
        ontology.is_a += [(term, parent) for parent in tags["is_a"]]
        ontology.part_of += [(term, whole) for whole in tags["relationship: part_of"]]


def disease_genes(table: Table) -> pd.DataFrame | None:
    """The `gene`, disease `id` and disease `name` of each row, and its `entrez` id if given, of a DisGeNET table."""
    gene = table.column("geneSymbol", "gene")
    name, code = (
        table.column("diseaseName", "disease", "diseaseId"),
        table.column("diseaseId", "diseaseName", "disease"),
    )
    if gene is None or name is None or code is None:
        return None
    columns = {"gene": gene, "id": code, "name": name, "entrez": table.column("geneId", "geneNcbiID", "entrez id")}
    frame = table.frame({key: column for key, column in columns.items() if column is not None}, pad=True)
    return frame[~frame["gene"].isin(MISSING_VALUES) & (frame["id"] != "")]


def _diseases(file: File) -> Iterator[NamedSet]:
    frame = disease_genes(find_table(file))
    for code, rows in () if frame is None else frame.groupby("id", sort=False):
        yield NamedSet(rows["name"].iloc[0], code, rows["gene"])
