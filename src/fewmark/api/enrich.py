"""Gene set enrichment of any list of ids."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import pandas as pd

from fewmark.api.out_folder import check_out
from fewmark.api.results import Results
from fewmark.api.running.run import run
from fewmark.data.findings import Findings
from fewmark.data.io.knowledge import Annotation, GeneSets, read_annotation, read_gene_sets, read_ids
from fewmark.data.io.knowledge.annotation import annotation_in_ids
from fewmark.data.io.matrices.features import without_design_suffix
from fewmark.data.io.text.files import PathLike
from fewmark.errors import FewmarkError, some
from fewmark.runtime.keys import content_key
from fewmark.steps.explain.knowledge import Knowledge
from fewmark.steps.explain.set_lists import enrich_lists, why_untestable
from fewmark.steps.explain.set_tests import NOT_IN_BACKGROUND, Background


def enrich(
    ids: PathLike | Iterable[str],
    background: PathLike | Iterable[str],
    gene_sets: PathLike | Iterable[PathLike] | Mapping[str, Iterable[str]] | GeneSets,
    out: str | Path | None = None,
    *,
    annotation: PathLike | Annotation | None = None,
    gene_column: str | None = None,
    correct: bool = True,
) -> Results:
    """Test which gene sets are over-represented in a list of probes or genes. Nothing is sent over a network.

    Parameters
    ----------
    ids : str, Path or iterable of str
        The probes or genes to test: a file with one on each line, a `panel.tsv`, or the ids themselves.
    background : str, Path or iterable of str
        Every probe or gene that could have been chosen, with `ids` among them.
    gene_sets : str, Path, iterable of these, or mapping of str to iterable of str
        One or more files (GMT, or GAF with OBO), or each set's genes by its name.
    out : str or Path, optional
        A new or empty folder for the tables and the report. By default nothing is written.
    annotation : str or Path, optional
        A table of probes and their genes. Without it, the ids are taken as gene symbols.
    gene_column : str, optional
        The annotation's column of gene symbols, where it has more than one.
    correct : bool, default True
        Whether to allow for genes with many probes. If false, the plain hypergeometric test is used.

    Returns
    -------
    Results
        The table `enrichment` has every set's test, and `unmapped` has the ids that reached no set.

    Examples
    --------
    >>> import fewmark
    >>> results = fewmark.enrich(["A", "B"], ["A", "B", "C", "D"], {"first half": ["A", "B"]})
    >>> results.enrichment["p"].round(3).item()
    0.167
    """
    check_out(out)
    listed, offered, sets = _read_list(ids, "list"), _read_list(background, "background"), _gene_sets(gene_sets)
    notes, links = [*sets.notes], None
    annotation = annotation or annotation_in_ids(pd.Index(offered))
    if annotation is not None:
        annotation = annotation if isinstance(annotation, Annotation) else read_annotation(annotation, gene_column)
        notes, links = [*notes, *annotation.notes], annotation.genes
    universe = Background.of(offered, sets.sets, links)
    if reason := why_untestable(universe, sets.sets, links):
        raise FewmarkError(f"The background cannot be tested. {reason}")
    listed = _as_in_background(listed, universe.features)
    tables, facts = enrich_lists(universe, {"input": listed}, sets, correct)
    inputs = {"ids": "\n".join(listed), "background": "\n".join(offered)} | Knowledge(annotation, sets).as_text()
    summary = {
        "kind": "enrich",
        "enrichment": facts,
        "settings": {"correct": correct},
        "checksums": {name: content_key(text) for name, text in inputs.items()},
        "notes": [*notes, *facts["notes"]],
    }
    found = Findings(summary, tables, _warnings(listed, tables["unmapped"], universe))
    return run(lambda _: found, [summary["checksums"], correct], out, jobs=1)


def _read_list(source: PathLike | Iterable[str], role: str) -> list[str]:
    ids = read_ids(source)
    if not ids:
        raise FewmarkError(f"The {role} is empty. Give it as a file with one id on each line.")
    return without_design_suffix(pd.Index(ids)).unique().tolist()


def _gene_sets(source: PathLike | Iterable[PathLike] | Mapping[str, Iterable[str]] | GeneSets) -> GeneSets:
    if isinstance(source, Mapping):
        source = GeneSets({str(name): pd.Index(read_ids(genes)).to_numpy(object) for name, genes in source.items()})
    sets = source if isinstance(source, GeneSets) else read_gene_sets(source)
    if not sets.sets:
        raise FewmarkError("There are no gene sets to test. Give a GMT file with --gene-sets.")
    return sets


def _as_in_background(ids: list[str], features: pd.Index) -> list[str]:
    """The ids as the background spells them, where only letter case differs."""
    known = features.get_indexer(ids) >= 0
    if known.all():
        return ids
    by_case = {feature.upper(): feature for feature in features}
    if not known.any() and not any(name.upper() in by_case for name in ids):
        raise FewmarkError(
            f"No id of the list ({some(ids, 3)}) is in the background ({some(features[:3])}). "
            "Give as --background every id that could have been chosen, those of the list too."
        )
    respelled = (name if found else by_case.get(name.upper(), name) for name, found in zip(ids, known, strict=True))
    return list(dict.fromkeys(respelled))


def _warnings(ids: Collection[str], unmapped: pd.DataFrame, universe: Background) -> list[str]:
    outside, warnings = unmapped["feature"][unmapped["reason"] == NOT_IN_BACKGROUND], []
    if len(outside):
        warnings.append(f"Left out {len(outside):,} of {len(ids):,} ids as not in the background: {some(outside)}.")
    if len(unmapped) - len(outside) > len(ids) / 2:
        warnings.append(f"Only {len(ids) - len(unmapped):,} of {len(ids):,} ids reach a gene set. See unmapped.tsv.")
    if len(ids) - len(outside) == len(universe.features):
        warnings.append("The list covers the whole background, so no set can be enriched. Were the two swapped?")
    return warnings
