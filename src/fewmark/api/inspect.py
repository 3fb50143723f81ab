"""What a file is, what is in it, and what to run next."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from fewmark.data.cohort import SMALLEST_CLASS
from fewmark.data.io.arrays.pairs import is_idat
from fewmark.data.io.kinds import Kind, kind_of
from fewmark.data.io.knowledge import read_annotation, read_gene_sets, read_ids, read_targets
from fewmark.data.io.knowledge.gene_sets import gene_set_format, read_ontology
from fewmark.data.io.knowledge.id_maps import read_id_map
from fewmark.data.io.knowledge.network import BIOGRID_NODES, is_sif, read_edges
from fewmark.data.io.profiles import Facts, profile_matrix, profile_sheet
from fewmark.data.io.raw import reads_file
from fewmark.data.io.sheets.labels import label_set
from fewmark.data.io.text.cells import plain
from fewmark.data.io.text.columns import Hints
from fewmark.data.io.text.files import File, PathLike
from fewmark.data.io.text.locating import find_table
from fewmark.data.scales import StatedScale, check_scale

Options = dict[str, object]
_DISCOVER = "fewmark discover MATRIX --samples SHEET --label COLUMN --out results"


def inspect(
    path: PathLike,
    samples: PathLike | Sequence[PathLike] | None = None,
    label: str | None = None,
    *,
    scale: StatedScale | None = None,
    samples_in_rows: bool | None = None,
    id_column: str | None = None,
    quantity: str | None = None,
    layer: str | None = None,
    feature_column: str | None = None,
    keep_labels: str | Iterable[str] | None = None,
    gene_column: str | None = None,
    manifest: PathLike | Sequence[PathLike] | None = None,
    annotation: PathLike | None = None,
) -> Facts:
    """Read a file as the other commands would, and describe it.

    Parameters
    ----------
    path : path
        Any file that fewmark reads, or a folder with one file for each sample.
    samples : path or list of paths, optional
        A sample sheet to join. With it, `path` is read as a matrix.
    label : str, optional
        The column whose classes are counted. By default it is the likeliest that `discover` would accept.
    scale : "beta", "percent", "log", "ct", "linear" or "counts", optional
        What the values are. By default this is judged from them.
    samples_in_rows : bool, optional
        Which way round the matrix lies. By default the format and the ids decide.
    id_column : str, optional
        The sheet's column of sample ids. By default it is the one that matches the matrix best.
    quantity : str, optional
        The quantity to use where a file has several for each sample, such as "TPM".
    layer : str, optional
        Of AnnData, the layer to use in place of `X`, or "raw".
    feature_column : str, optional
        The matrix's column of feature ids, where it has more than one.
    keep_labels : str or iterable of str, optional
        Labels that are classes as they are spelt, although they look like "NA" or like another class.
    manifest : path or list of paths, optional
        The manifest that IDAT files need, or one for each type of array.
    annotation : path, optional
        The probes' positions, which pileups of sequenced reads need.
    gene_column : str, optional
        An annotation's column of gene symbols. With it, `path` is read as an annotation.

    Returns
    -------
    dict
        Figures that are ready for JSON. Every answer has `file`, `kind`, `notes` and `next`, the command to run next,
        in which words in capitals are for you to fill in. `kind` is "matrix", "samples", "annotation", "gene-sets",
        "network", "id-map" or "ids".

    Raises
    ------
    FewmarkError
        If the other commands would refuse the file, with the same message.

    Examples
    --------
    >>> from importlib.resources import files
    >>> facts = inspect(files("fewmark") / "demo_data" / "matrix.tsv.gz")
    >>> facts["kind"], facts["n_samples"], facts["scale"]
    ('matrix', 83, 'log')
    """
    check_scale(scale)
    sheets, manifests, kept = _paths(samples), _paths(manifest), label_set(keep_labels)
    is_read_as_matrix = sheets or samples_in_rows is not None or layer or feature_column or _is_raw_or_folder(path)
    kind = "matrix" if is_read_as_matrix else "annotation" if gene_column else kind_of(File.at(path))
    options: Options = {"--id-column": id_column, "--keep-label": sorted(kept)}
    if kind == "matrix":
        named = frozenset([plain(label)] if label else [])
        hints = Hints(named, quantity=quantity, layer=layer, feature_column=feature_column, keep_labels=kept)
        hints = replace(hints, manifests=tuple(manifests), annotation=annotation, are_cts=scale == "ct")
        facts = profile_matrix(path, sheets or None, label, samples_in_rows, id_column, hints, scale)
        reading: Options = {
            "--samples-in-rows": samples_in_rows is True,
            "--samples-in-columns": samples_in_rows is False,
            "--scale": scale or ("SCALE" if facts["scale_is_in_doubt"] else None),
            "--quantity": quantity,
            "--layer": layer,
            "--feature-column": feature_column,
            "--manifest": manifests,
            "--annotation": annotation,
        }
        if facts["n_samples"] < 2 * SMALLEST_CLASS and not facts["label_column"]:  # too few to learn from
            facts["next"] = _command(["predict", "MODEL", path], reading | {"--out": "predictions.tsv"})
        else:
            facts["next"] = _discover(
                path, sheets or ([] if facts["label_column"] else ["SHEET"]), facts, options | reading
            )
    elif kind == "samples":
        facts = profile_sheet(File.at(path), label, id_column, kept)
        facts["next"] = _discover("MATRIX", [path], facts, options)
    else:
        facts = _annotation(File.at(path), gene_column) if kind == "annotation" else _PROFILES[kind](File.at(path))
        facts["next"] = facts["next"].replace("FILE", shlex.quote(str(path)), 1)
    return {"file": str(path), "kind": "annotation" if kind == "targets" else kind} | facts


def _paths(given: PathLike | Sequence[PathLike] | None) -> list[PathLike]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [cast(PathLike, given)]


def _is_raw_or_folder(path: PathLike) -> bool:
    path = Path(path).expanduser()
    return path.is_dir() or is_idat(path) or reads_file(path) is not None


def _discover(matrix: PathLike, sheets: list[PathLike], facts: Facts, given: Options) -> str:
    """The command for a study, with the options that it needs in order to accept these classes."""
    is_usable = facts["label_is_usable"]
    options: Options = {"--samples": sheets, "--label": facts["label_column"] if is_usable else "COLUMN", **given}
    options["--min-class-size"] = SMALLEST_CLASS if is_usable and facts["small_classes"] else None
    options |= {"--group": facts.get("group_column"), "--batch": facts["batch_column"], "--out": "results"}
    return _command(["discover", matrix], options)


def _command(start: list[PathLike], options: Options) -> str:
    """An option whose value is True stands alone, and one with a list is repeated."""
    words: list[object] = ["fewmark", *start]
    for option, value in options.items():
        for one in value if isinstance(value, list) else [value]:
            words += [option] if one is True else [option, one] if one else []
    return shlex.join(map(str, words))


def _annotation(file: File, gene_column: str | None) -> Facts:
    annotation = read_annotation(file.path, gene_column)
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
        "next": f"{_DISCOVER} --annotation FILE"
        + (f" --gene-column {shlex.quote(gene_column)}" if gene_column else ""),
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
        "format": "BioGRID"
        if is_biogrid
        else "SIF"
        if is_sif(table)
        else "STRING"
        if table.column("combined_score")
        else "edge list",
        **listed.counts,
        "n_undirected_edges": len(listed.first),
        "n_nodes": len(listed.nodes),
        "n_edges_used": len(used.first),
        "n_nodes_used": len(used.nodes),
        "first_node": used.nodes[0],
        "notes": list(used.notes),
        "next": "fewmark prioritize FILE --known GENES --out results",
    }


def _id_map(file: File) -> Facts:
    symbols, notes = read_id_map([file.path])
    next_command = "fewmark prioritize EDGES --known GENES --id-map FILE --out results"
    return {"n_ids": len(symbols), "notes": notes, "next": next_command}


def _ids(file: File) -> Facts:
    ids = read_ids(file.path)
    return {"n_ids": len(ids), "first_id": ids[0], "notes": [], "next": f"{_DISCOVER} --features FILE"}


_PROFILES: dict[Kind, Callable[[File], Facts]] = {
    "id-map": _id_map,
    "targets": _targets,
    "gene-sets": _gene_sets,
    "network": _network,
    "ids": _ids,
}
