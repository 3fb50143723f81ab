"""Centroid-linkage clustering of samples by correlation, as in Cluster 3.0, worked from a Gram matrix."""

import numpy as np

from fewmark.arrays import Floats, Indices
from fewmark.data.view import View

_BLOCK = 2048  # wide enough that adding to the Gram matrix costs little beside the product


def sample_gram(X: View, pearson: bool) -> Floats:
    """The samples' inner products after centring each gene and, for Pearson's correlation, then each sample."""
    n_samples, n_features = X.shape
    gram, sums = np.zeros((n_samples, n_samples)), np.zeros(n_samples)
    if pearson and n_features == 1:
        return gram  # exactly, where the subtraction below would leave rounding errors to be clustered
    for start in range(0, n_features, _BLOCK):
        block = X.block(slice(start, min(start + _BLOCK, n_features)))
        block -= block.mean(axis=0, dtype=np.float64)
        gram += block @ block.T
        sums += block.sum(axis=1, dtype=np.float64)
    return gram - np.outer(sums, sums / n_features) if pearson else gram


def centroid_linkage(gram: Floats) -> Floats:
    """The merges as in SciPy: rows of left, right, height and size, where merge i makes cluster n + i.

    A cluster is the mean vector of its members, and the distance between two is 1 − Σxy/√(Σx²·Σy²), or 1 from a
    vector of zeros. Heights can fall from one merge to the next, and SciPy's own `centroid` is Euclidean only.
    """
    n, gram = len(gram), gram.copy()
    ids, sizes, merges = np.arange(n), np.ones(n), np.empty((n - 1, 4))
    alive, squares = np.ones(n, bool), gram.diagonal().copy()
    negligible = 1e-12 * squares.max()
    # Each cluster remembers its closest among those that existed when it last looked; newer ones look for themselves.
    likeness, partner, partner_id = np.empty(n), np.empty(n, np.intp), np.empty(n, np.intp)

    def look(slot: int) -> None:
        scales = np.sqrt(np.maximum(squares, 0) * max(squares[slot], 0))
        r = np.divide(gram[slot], scales, out=np.zeros(n), where=np.minimum(squares, squares[slot]) > negligible)
        r[~alive] = r[slot] = -np.inf
        partner[slot] = closest = r.argmax()
        likeness[slot], partner_id[slot] = r[closest], ids[closest]

    for slot in range(n):
        look(slot)
    for merge in range(n - 1):
        kept = int(likeness.argmax())
        while ids[partner[kept]] != partner_id[kept]:  # its partner has merged since, so its likeness is a bound
            look(kept)
            kept = int(likeness.argmax())
        pair = [kept, gone := partner[kept]]
        merges[merge] = *np.sort(ids[pair]), np.clip(1 - likeness[kept], 0, 2), sizes[pair].sum()
        shares = sizes[pair] / sizes[pair].sum()
        products = shares @ gram[pair]
        products[kept] = squares[kept] = shares @ products[pair]
        gram[kept] = gram[:, kept] = products
        ids[pair], sizes[kept] = (n + merge, -1), merges[merge, 3]
        alive[gone], likeness[gone] = False, -np.inf
        look(kept)
    return merges


def cut(merges: Floats, n_clusters: int) -> Indices:
    """Each sample's cluster once the last merges are undone, numbered from 1 in order of first appearance."""
    n = len(merges) + 1
    root = np.arange(2 * n - 1)
    for merge in reversed(range(n - n_clusters)):
        root[merges[merge, :2].astype(np.intp)] = root[n + merge]
    _, first, codes = np.unique(root[:n], return_index=True, return_inverse=True)
    return first.argsort().argsort()[codes] + 1
