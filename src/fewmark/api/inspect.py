"""What a file is, what is in it, and what to run next."""

import shlex
from collections.abc import Callable

import numpy as np

from fewmark.data.io.knowledge import read_annotation, read_gene_sets, read_ids, read_targets
from fewmark.data.io.knowledge.gene_sets import gene_set_format, read_ontology
from fewmark.data.io.knowledge.network import BIOGRID_NODES, read_edges
from fewmark.data.io.profiles import Facts, profile_matrix, profile_sheet
from fewmark.data.io.text.cells import plain
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.kinds import Kind, kind_of
from fewmark.data.io.text.locating import find_table

_DISCOVER = "fewmark discover MATRIX --samples SHEET --label COLUMN --out results"


def inspect(
    path: PathLike,
    samples: PathLike | None = None,
    label: str | None = None,
    *,
    samples_in_rows: bool | None = None,
    id_column: str | None = None,
    quantity: str | None = None,
) -> Facts:
    """Read a file as the other commands would, and describe it in a dict that is ready for JSON.

    Every answer has `file`, `kind`, `notes` and `next`, the command to run next. `kind` is "matrix", "samples",
    "annotation", "gene-sets", "network" or "ids". A file given with `samples` is read as a matrix.
    A file that the other commands would refuse raises the same `FewmarkError`.
    """
    file = File.at(path)
    kind = "matrix" if samples is not None or samples_in_rows is not None else kind_of(file)
    if kind == "matrix":
        hints = Hints(frozenset([plain(label)] if label else []), quantity=quantity)
        facts = profile_matrix(path, samples, label, samples_in_rows, id_column, hints)
        sheet = samples or (None if facts["label_column"] else "SHEET")
        way = {True: ["--samples-in-rows"], False: ["--samples-in-columns"], None: []}[samples_in_rows]
        facts["next"] = _discover(path, sheet, facts, {"--id-column": id_column, "--quantity": quantity}, way)
    elif kind == "samples":
        facts = profile_sheet(file, label, id_column)
        facts["next"] = _discover("MATRIX", path, facts, {"--id-column": id_column}, [])
    else:
        facts = _PROFILES[kind](file)
        facts["next"] = facts["next"].replace("FILE", shlex.quote(str(path)), 1)
    return {"file": str(path), "kind": "annotation" if kind == "targets" else kind} | facts


def _discover(
    matrix: PathLike, sheet: PathLike | None, facts: Facts, given: dict[str, str | None], flags: list[str]
) -> str:
    options = {"--samples": sheet, "--label": facts["label_column"] or "COLUMN", **given}
    options |= {"--group": facts.get("group_column"), "--batch": facts["batch_column"], "--out": "results"}
    words = [str(word) for option, value in options.items() if value for word in (option, value)]
    return shlex.join(["fewmark", "discover", str(matrix), *flags, *words])


def _annotation(file: File) -> Facts:
    annotation = read_annotation(file.path)
    genes = annotation.genes
    per_feature = genes["feature"].value_counts(sort=False)
    shown = [*per_feature.index[:1], *per_feature.index[per_feature > 1][:2]]
    return {
        "n_features": len(annotation.features),
        "n_without_gene": len(annotation.features) - len(per_feature),
        "n_with_several_genes": int((per_feature > 1).sum()),
        "n_distinct_genes": genes["gene"].nunique(),
        "n_with_chromosome": len(annotation.chromosome),
        "examples": {feature: genes["gene"][genes["feature"] == feature].tolist() for feature in shown},
        "notes": list(annotation.notes),
        "next": f"{_DISCOVER} --annotation FILE",
    }


def _targets(file: File) -> Facts:
    pairs, notes = read_targets(file.path)
    shown = pairs[pairs["mirna"].isin(pairs["mirna"].unique()[:3])]
    return {
        "format": "miRNA targets",
        "n_rows": _count_rows(file),
        "n_pairs": len(pairs),
        "n_human_pairs": int(pairs["mirna"].str.startswith("hsa-").sum()),
        "n_mirnas": pairs["mirna"].nunique(),
        "n_distinct_genes": pairs["gene"].nunique(),
        "examples": {mirna: genes.tolist()[:10] for mirna, genes in shown.groupby("mirna")["gene"]},
        "notes": notes,
        "next": f"{_DISCOVER} --targets FILE",
    }


def _count_rows(file: File) -> int:
    return len(find_table(file).texts([0], pad=True)[0])


def _gene_sets(file: File) -> Facts:
    kind = gene_set_format(file)
    if kind == "OBO":
        return _ontology(file)
    found = read_gene_sets([file.path])
    first, facts = next(iter(found.sets)), Facts(format=kind)
    if kind == "GAF":
        qualifiers = [line.split("\t")[3] for line in file.lines() if line.strip() and not line.startswith("!")]
        facts |= {"n_rows": len(qualifiers), "n_NOT_rows": sum("NOT" in cell.split("|") for cell in qualifiers)}
    elif kind == "DisGeNET":
        facts["n_rows"] = _count_rows(file)
    return facts | {
        "n_sets": len(found.sets),
        "first_set": first,
        "first_set_size": len(found.sets[first]),
        "n_distinct_genes": len(set(np.concatenate(list(found.sets.values())))),
        "n_gene_term_pairs": sum(map(len, found.sets.values())),
        "notes": list(found.notes),
        "next": f"{_DISCOVER} --gene-sets FILE",
    }


def _ontology(file: File) -> Facts:
    ontology = read_ontology([file])
    term, name = next(iter(ontology.names.items()), (None, None))
    return {
        "format": "OBO",
        "n_terms": len(ontology.names),
        "first_term": term,
        "first_name": name,
        "n_is_a": len(ontology.is_a),
        "n_part_of": len(ontology.part_of),
        "n_parents_not_in_file": len({parent for _, parent in ontology.is_a} - ontology.names.keys()),
        "n_alt_ids": len(ontology.current),
        "notes": ["An ontology names terms but holds no genes. Give it together with a GAF file."],
        "next": f"{_DISCOVER} --gene-sets FILE --gene-sets GAF",
    }


def _network(file: File) -> Facts:
    """The counts are of the whole file, and the `_used` ones of the one species that `prioritize` takes."""
    used, table = read_edges(file.path), find_table(file)
    is_biogrid = table.column(BIOGRID_NODES[0]) is not None
    listed = read_edges(file.path, all_species=True) if is_biogrid else used
    return {
        "format": "BioGRID" if is_biogrid else "STRING" if table.column("combined_score") else "edge list",
        **listed.counts,
        "n_undirected_edges": len(listed.first),
        "n_nodes": len(listed.nodes),
        "n_edges_used": len(used.first),
        "n_nodes_used": len(used.nodes),
        "first_node": used.nodes[0],
        "notes": list(used.notes),
        "next": "fewmark prioritize FILE --known GENES --out results",
    }


def _ids(file: File) -> Facts:
    ids = read_ids(file.path)
    return {"n_ids": len(ids), "first_id": ids[0], "notes": [], "next": f"{_DISCOVER} --features FILE"}


_PROFILES: dict[Kind, Callable[[File], Facts]] = {
    "annotation": _annotation,
    "targets": _targets,
    "gene-sets": _gene_sets,
    "network": _network,
    "ids": _ids,
}
