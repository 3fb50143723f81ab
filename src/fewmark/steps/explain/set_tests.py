"""Over-representation of gene sets in a list of features, with the correction for genes that have many probes."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.arithmetic import false_discovery_rates
from fewmark.steps.explain.tails import hypergeometric_tail, wallenius_tail

FDR = 0.05
NOT_IN_BACKGROUND, NO_GENE, IN_NO_SET = "not in the background", "no gene", "in no gene set"
_MOST_GROUPED = 1000
_GROUP_JACCARD = 0.5


def _text_index(words: Iterable[str]) -> pd.Index:
    return pd.Index(np.fromiter(words, object), dtype=object)


def _incidence(rows: Indices, columns: Indices, shape: tuple[int, int]) -> sparse.csr_array:
    """Ones at these places, however often each is named. A column of -1 is left out."""
    known = columns >= 0
    matrix = sparse.csr_array((np.ones(known.sum()), (rows[known], columns[known])), shape)
    matrix.data[:] = 1
    return matrix


@dataclass(frozen=True)
class Background:
    """The features that could have been chosen, their genes, and the gene sets cut to those genes.

    Attributes
    ----------
    shares : features × genes; a feature of j genes gives 1/j to each.
    members : sets × genes, for the sets with a gene in the background.
    """

    features: pd.Index
    genes: Array
    shares: sparse.csr_array
    set_names: Array
    members: sparse.csr_array

    @classmethod
    def of(
        cls, features: Iterable[str], sets: Mapping[str, Collection[str]], links: pd.DataFrame | None = None
    ) -> "Background":
        """`links` has the columns `feature` and `gene`; without it, features are symbols. Their case is ignored."""
        ids = _text_index(features).unique()
        if links is None:
            owners, symbols = np.arange(len(ids)), ids.to_numpy()
        else:
            owners = ids.get_indexer(pd.Index(links["feature"].to_numpy(object), dtype=object))
            owners, symbols = owners[owners >= 0], links["gene"].to_numpy(object)[owners >= 0]
        spelling, spellings = pd.factorize(symbols)
        folded, first, gene = np.unique(_upper(spellings).to_numpy(), return_index=True, return_inverse=True)
        shares = _incidence(owners, gene[spelling], (len(ids), len(folded)))
        genes_each = np.diff(shares.indptr)
        shares.data /= np.repeat(genes_each, genes_each)

        listed, listed_spellings = pd.factorize(np.fromiter(chain.from_iterable(sets.values()), object))
        columns = _text_index(folded).get_indexer(_upper(listed_spellings))[listed]
        rows = np.repeat(np.arange(len(sets)), [len(genes) for genes in sets.values()])
        members = _incidence(rows, columns, (len(sets), len(folded)))
        kept = np.flatnonzero(np.diff(members.indptr))
        return cls(ids, spellings[first], shares, np.fromiter(sets, object)[kept], members[kept])

    @property
    def set_sizes(self) -> Indices:
        return np.diff(self.members.indptr).astype(np.intp)

    @property
    def is_uneven(self) -> bool:
        """Whether a gene has several features or a feature several genes, so that there is a bias to correct."""
        return bool(self.shares.nnz > len(self.genes) or (self.shares.data < 1).any())

    def hits(self, ids: Iterable[str]) -> Floats:
        """How much of each gene these features cover: the sum of their shares, at most 1."""
        rows = self.features.get_indexer(_text_index(ids).unique())
        return np.minimum(self.shares[rows[rows >= 0]].sum(axis=0), 1)

    def unmapped(self, ids: Iterable[str]) -> pd.DataFrame:
        """`feature` and `reason`, for the ids that can count towards no set."""
        distinct = _text_index(ids).unique()
        rows = self.features.get_indexer(distinct)
        found = self.shares[rows[rows >= 0]]
        reasons = np.full(len(rows), NOT_IN_BACKGROUND, object)
        lacks = [np.diff(found.indptr) == 0, found @ self.members.sum(axis=0) == 0]
        reasons[rows >= 0] = np.select(lacks, [NO_GENE, IN_NO_SET], "")
        return pd.DataFrame({"feature": distinct, "reason": reasons})[reasons != ""].reset_index(drop=True)

    def test(self, ids: Iterable[str], correct: bool = True) -> pd.DataFrame:
        """One row for every set, best first: `set`, `overlap`, `set_size`, `expected`, `p`, `fdr`, `group`, `genes`.

        The plain test is hypergeometric over genes, each counted once. The corrected one follows missMethyl
        (Phipson et al. 2016; Maksimovic et al. 2021): see `selection_odds`; and the overlap is the sum of `hits`,
        rounded down, so that one probe shared by a cluster of genes counts once. Unlike there, a p-value of 0 is
        not replaced by the plain test's, since ours is 0 only below the smallest float. `fdr` is
        Benjamini-Hochberg's over all the sets, those without overlap too.
        """
        hits, correct = self.hits(ids), correct and self.is_uneven
        chosen = hits > 0
        overlap = np.floor(self.members @ (hits if correct else chosen) + 1e-9).astype(int)
        counts = overlap, self.set_sizes, int(chosen.sum()), len(chosen)
        if not correct:
            expected = self.set_sizes * chosen.sum() / max(len(chosen), 1)
            return self.table(chosen, overlap, expected, hypergeometric_tail(*counts))
        chances = smoothed_by_size(chosen, self.shares.sum(axis=0))
        p = wallenius_tail(*counts, selection_odds(self.members, chances))
        return self.table(chosen, overlap, self.members @ chances, p)

    def table(self, chosen: Array, overlap: Indices, expected: Floats, p: Floats) -> pd.DataFrame:
        """A test's result, from its mask of genes and its figures for each set."""
        order = np.lexsort([-overlap, p])
        found = self.members[:, np.flatnonzero(chosen)][order].sorted_indices()
        names, words = self.set_names[order], self.genes[chosen][found.indices].tolist()
        columns = {"overlap": overlap, "set_size": self.set_sizes, "expected": expected, "p": p}
        table = pd.DataFrame({"set": names} | {name: values[order] for name, values in columns.items()})
        table["fdr"] = false_discovery_rates(p[order])
        leaders = group_leaders(found[: min(_MOST_GROUPED, np.count_nonzero(p < 1))])
        table["group"] = np.r_[names[leaders], np.full(len(names) - len(leaders), "", object)]
        table["genes"] = [";".join(words[start:stop]) for start, stop in pairwise(found.indptr.tolist())]
        return table


def significant(table: pd.DataFrame) -> dict[str, int]:
    """How many sets of a test's table pass the false discovery rate, and in how many groups."""
    passed = table[table["fdr"] < FDR]
    return {"n_significant": len(passed), "n_groups": len(set(passed["group"]) - {""})}


def _upper(symbols: Iterable[str]) -> pd.Index:
    return _text_index(symbol.upper() for symbol in symbols)


def smoothed_by_size(chosen: Array, sizes: Floats) -> Floats:
    """Each gene's chance of being chosen: a tricube moving average over half the genes, in order of size.

    Genes of equal size share one value, before smoothing and after, so their order does not matter.
    """
    _, tie, tied = np.unique(sizes.round(9), return_inverse=True, return_counts=True)
    half = len(sizes) // 4
    weights = (1 - np.abs(np.linspace(-1, 1, 2 * half + 1) * (2 * half + 1) / (2 * half + 2)) ** 3) ** 3
    flags = np.repeat(np.bincount(tie, chosen) / tied, tied)
    smooth = np.convolve(flags, weights, "same") / np.convolve(np.ones(len(flags)), weights, "same")
    return (np.add.reduceat(smooth, np.cumsum(tied) - tied) / tied)[tie]


def selection_odds(members: sparse.csr_array, chances: Floats) -> Floats:
    """For each set, the mean chance of its genes over that of the others: Wallenius' odds."""
    inside, size = members @ chances, np.diff(members.indptr)
    outside = (chances.sum() - inside) / np.maximum(len(chances) - size, 1)
    return np.clip(inside / size / np.maximum(outside, 1e-12), 1e-6, 1e6)


def group_leaders(found: sparse.csr_array) -> Indices:
    """For sets × chosen genes, best set first: the first leader that shares half of their joint genes, or itself."""
    shared = (found @ found.T).toarray()
    sizes = shared.diagonal()
    alike = shared >= _GROUP_JACCARD * (sizes[:, None] + sizes - shared)
    leaders = np.full(len(sizes), -1)
    for row in range(len(sizes)):
        if leaders[row] < 0:
            leaders[alike[row] & (leaders < 0)] = row
    return leaders
