"""Ranking candidate disease genes on a network."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fewmark.api.out_folder import check_out
from fewmark.api.results import Results
from fewmark.api.running.run import run
from fewmark.data.findings import Findings
from fewmark.data.io.knowledge.id_maps import read_id_map, without_taxon
from fewmark.data.io.knowledge.network import read_edges, read_known_genes, read_table
from fewmark.data.io.text.cells import cell_text
from fewmark.errors import FewmarkError, suggest
from fewmark.network import wording
from fewmark.network.graph import Network
from fewmark.network.held_out import Splits
from fewmark.network.inputs import Covariate, match_covariates, match_known
from fewmark.network.methods import METHODS, PUBLISHED
from fewmark.network.ranking import Ranking
from fewmark.runtime.runner import Runner

Table: TypeAlias = str | PathLike[str] | pd.DataFrame
MAX_NETWORKS = 20


def prioritize(
    edges: Table | Sequence[Table],
    known: str | PathLike[str] | Iterable[object],
    out: str | Path | None = None,
    *,
    method: str = "stack",
    disease: str | None = None,
    id_map: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    covariates: Table | None = None,
    match: str | Sequence[str] = (),
    compare: str | Sequence[str] = (),
    published_protocol: bool = False,
    folds: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
) -> Results:
    """Rank a network's genes by how much they resemble the known ones, and measure what that ranking is worth.

    Parameters
    ----------
    edges : str, Path, DataFrame or a list of these
        One network or several. Each row of an edge list has two genes and an optional weight.
    known : str, Path or iterable
        The known genes' ids, or a file of them: a plain list, or a DisGeNET table.
    out : str or Path, optional
        A new or empty folder for the tables and the report. By default nothing is written.
    method : "stack", "relm", "elm", "rsvm", "rann", "walk" or "degree", default "stack"
        The method that ranks the genes.
    disease : str, optional
        The disease to take from a DisGeNET table. With ids given directly, it only names the disease in the report.
    id_map : str, Path or a list of these, optional
        Tables that give symbols for the networks' ids, such as STRING's protein.info or NCBI's gene_info.
    covariates : str, Path or DataFrame, optional
        A table of genes and things to control for, such as a study count. They are never used as features.
    match : str or list of str, optional
        The columns of `covariates` to use. By default all are used.
    compare : str or list of str, optional
        Further methods to measure on the same folds. The walk and the degree always are.
    published_protocol : bool, default False
        Whether to use the paper's 10 folds and 5 repeats, and to measure its four methods.
    folds : int, optional
        The number of folds of genes. The default is 5.
    repeats : int, optional
        How often the folds are drawn. The default is 3, or 1 for the paper's slower methods.
    seed : int, default 0
        The same seed gives the same result.
    jobs : int, optional
        The number of threads. By default every usable core is used.
    scheduler : str or distributed.Client, optional
        A Dask scheduler to run on, instead of threads.
    progress : bool, default False
        Whether to show progress bars.

    Returns
    -------
    Results
        The table `genes` scores every gene by models that never saw its label, and `comparison` measures each method.

    Examples
    --------
    Genes G0 to G19 are joined to one another, as are G20 to G39, and so on. Of the first group, only G0 is unknown.

    >>> import itertools, fewmark, pandas as pd
    >>> pairs = itertools.combinations(range(100), 2)
    >>> edges = pd.DataFrame([(f"G{a}", f"G{b}") for a, b in pairs if a // 20 == b // 20], columns=["a", "b"])
    >>> results = fewmark.prioritize(edges, [f"G{number}" for number in range(1, 20)], method="walk")
    >>> results.genes.query("not known")["gene"].iloc[0]
    'G0'
    """
    compared = _compared_methods(method, _listed(compare), published_protocol)
    usual_folds, usual_repeats = (10, 5) if published_protocol else (5, METHODS[method].repeats)
    folds = _whole("folds", usual_folds if folds is None else folds, 2, 100)
    repeats = _whole("repeats", usual_repeats if repeats is None else repeats, 1, 100)
    seed = _whole("seed", seed, 0, 2**63)
    if match and covariates is None:
        raise FewmarkError("--match names columns of a covariate table. Give that table with --covariates.")
    check_out(out)
    symbols, map_notes = read_id_map(_listed(id_map))
    network, notes = _read_network(_listed(edges), symbols)
    ids, known_notes = _known_ids(known, disease, network)
    ids = [symbols.get(without_taxon(gene), gene) for gene in ids]
    is_known, missing = match_known(network, ids, folds, _name(known, "the known genes"))
    notes += [
        *map_notes,
        *known_notes,
        f"{is_known.sum():,} known genes are in the network, and {len(missing):,} are not.",
    ]
    controls: list[Covariate] = []
    if covariates is not None:
        table = covariates if isinstance(covariates, pd.DataFrame) else read_table(Path(covariates))
        controls, more = match_covariates(network, is_known, table, _listed(match), _name(covariates, "the covariates"))
        notes += more
    ranking = Ranking(network, Splits.draw(is_known, folds, repeats, seed), method, compared, controls)
    settings = {"method": method, "compare": compared, "folds": folds, "repeats": repeats, "seed": seed}
    about: dict[str, Any] = {
        "settings": settings | {"disease": disease},
        "checksums": {"network": network.key},
        "notes": notes,
        "id_maps": [_name(file, "") for file in _listed(id_map)],
    }
    about["known_genes"] = {"file": _name(known, ""), "note": " ".join(known_notes)}
    identity = (
        settings,
        disease,
        about["known_genes"],
        network.key,
        sorted(ids),
        [vars(control) for control in controls],
    )
    return run(
        lambda runner: _findings(ranking, missing, about, runner),
        identity, out, jobs=jobs, scheduler=scheduler, progress=progress,
    )  # fmt: skip


def _findings(ranking: Ranking, missing: pd.DataFrame, about: dict[str, Any], runner: Runner) -> Findings:
    tables = ranking.tables(runner) | {"missing": missing}
    genes = tables["genes"]
    known, n_edges = genes[genes["known"]], int(genes["neighbours"].sum()) // 2
    summary = {
        "kind": "prioritize",
        "method": ranking.method,
        "n_genes": len(genes),
        "n_edges": n_edges,
        "n_networks": len(ranking.network.layers),
        "n_known": len(known),
        "n_missing": len(missing),
        "known_edge_share": (known["neighbours"].sum() - known["known_neighbours"].sum() / 2) / n_edges,
        "matched_on": ["degree", *(covariate.name for covariate in ranking.covariates)],
        **ranking.figures(tables["folds"]),
        **about,
    }
    summary["notes"] = [*about["notes"], *wording.result_notes(ranking, tables)]
    warnings = [*wording.input_warnings(summary, tables), *wording.result_warnings(ranking, summary)]
    summary["methods"] = wording.methods_paragraph(ranking, summary)
    return Findings(summary, tables, warnings)


def _compared_methods(method: str, compare: list[str], published_protocol: bool) -> list[str]:
    for name in (method, *compare):
        if name not in METHODS:
            raise FewmarkError(f"There is no method called '{name}'. {suggest(str(name), METHODS)}")
    wanted = {*compare, *(PUBLISHED if published_protocol or method in PUBLISHED else ())}
    return [name for name in METHODS if name in wanted and name != method]


def _whole(name: str, value: Any, low: int, high: int) -> int:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise FewmarkError(f"--{name} must be a whole number from {low} to {high:,}, not {value!r}.")
    return int(value)


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | PathLike | pd.DataFrame) else list(value)


def _name(source: object, otherwise: str) -> str:
    return Path(source).name if isinstance(source, str | PathLike) else otherwise


def _known_ids(known: Any, disease: str | None, network: Network) -> tuple[list[str], list[str]]:
    if isinstance(known, str | PathLike):
        return read_known_genes(Path(known), disease, set(network.genes))
    if isinstance(known, pd.DataFrame):
        raise FewmarkError("Give `known` as a list of gene ids, or as the path of a file.")
    return list(dict.fromkeys(map(cell_text, known))), []


def _read_network(sources: list[Any], symbols: dict[str, str]) -> tuple[Network, list[str]]:
    if not 0 < len(sources) <= MAX_NETWORKS or not all(isinstance(s, str | PathLike | pd.DataFrame) for s in sources):
        raise FewmarkError(f"Give from 1 to {MAX_NETWORKS} networks, each a file or a data frame of edges.")
    edge_lists = [read_edges(source, symbols=symbols) for source in sources]
    for place, edges in enumerate(edge_lists if len(edge_lists) > 1 else ()):
        others = (other.nodes for other in edge_lists[:place] + edge_lists[place + 1 :])
        if all(map(set(edges.nodes).isdisjoint, others)):
            raise FewmarkError(
                f"{edges.source} shares no gene with the other networks (its ids look like {edges.nodes[0]}). "
                "All must use the same kind of id; --id-map translates them into symbols."
            )
    return Network.of(edge_lists), [note for edges in edge_lists for note in edges.notes]
