"""Sets of samples whose values look like measurements of one specimen.

A replicate shares what is private to its tumour, while classmates share only what many samples have. So the profiles
are first whitened, which mutes class, batch and purity, and the distance between two samples is one minus their
correlation after that. A set is *isolated* if its members are all closer to each other than to anyone else. Two such
sets are apart, or one holds the other, so they cannot chain through a class.

By its values alone, a small and tight class looks like one patient's replicates. The labels serve only to tell these
two apart: a set that is much of a class is taken to be that class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fewmark.arrays import Array, Floats, Indices

# A direction of variance e is scaled by 1/√(e + this many mean variances). Fuller whitening would mute large sets too.
_DAMPING = 5
# Limits on a set's ratio: the largest distance inside it over the distance to the nearest sample outside.
_CERTAIN_RATIO = 0.1
_PAIR_RATIO, _SET_RATIO = 0.6, 0.7
_LOOSE_PAIR_RATIO, _LOOSE_SET_RATIO = 0.8, 0.96
_CHANCE_SETS = 0.001  # expected in a cohort without repeats
_TINY_SET, _SMALL_SET = 4, 8
# A cohort was measured in replicate if loose pairs, or loose larger sets, hold this share of its samples.
_SHARE_IN_PAIRS, _SHARE_IN_SETS, _FEWEST_SETS = 0.5, 0.3, 5
_REACH = 1.6  # the widest loose set, in units of the usual one
_NEIGHBOURS_IN_ALL = 500_000
_ROUNDING = 1e-5  # distances below this are float32 noise
_BLOCK_VALUES = 1 << 21


@dataclass(frozen=True)
class _IsolatedSet:
    members: Indices
    diameter: float
    ratio: float


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length one, in place."""
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), np.finfo(rows.dtype).tiny)[:, None]
    return rows


def components(n: int, pairs: Indices) -> Indices:
    """A code for each of `n` rows, from 0 in order of first appearance, that is shared by rows which `pairs` link."""
    graph = coo_array((np.ones(len(pairs), bool), (pairs[:, 0], pairs[:, 1])), shape=(n, n))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def replicate_codes(profiles: Floats, y: Indices, *, loose: bool) -> Indices:
    """Find replicates of any number.

    Parameters
    ----------
    profiles : array of samples × features
        Centred rows of length one.
    y : array of int
        Class codes.
    loose : bool
        Whether weaker likeness counts too, once the cohort as a whole looks measured in replicate.

    Returns
    -------
    array of int
        A code for each sample, which replicates share.
    """
    points, dimensions = _whiten(profiles)
    nearest, distances = _neighbours(points)
    isolated = _isolated_sets(nearest, distances)
    # Among points scattered in D dimensions, a ratio of successive squared distances falls below r with probability
    # at most r^(D/2). With few features or samples, that sets the limit.
    by_chance = (_CHANCE_SETS / len(points)) ** (2 / dimensions)
    links = [_star(found.members) for found in isolated if _is_close(found, y, by_chance)]
    likely = [found for found in isolated if _is_loosely_close(found) and _could_be_a_patient(found.members, y)]
    if loose and _is_measured_in_replicate(likely, len(points)):
        # Replicates differ by the noise of measurement, which is much the same for all. Wider sets are relatives.
        diameters, sizes = [found.diameter for found in likely], [len(found.members) for found in likely]
        reach = _REACH * np.median(np.repeat(diameters, sizes))
        likely = [found for found in likely if found.diameter <= reach]
        links += [_star(found.members) for found in likely]
        links.append(_left_over_links(likely, nearest, distances <= reach, y))
    return components(len(points), np.concatenate([np.empty((0, 2), np.intp), *links]))


def _whiten(profiles: Floats) -> tuple[Floats, float]:
    """Unit vectors of the whitened rows, and the effective number of dimensions that they fill."""
    wide = profiles.shape[1] > len(profiles)
    variances, axes = np.linalg.eigh(profiles @ profiles.T if wide else profiles.T @ profiles)
    variances = np.maximum(variances, 0)
    damping = 1 / (variances + _DAMPING * variances.mean())
    kept = variances * damping
    whitened = axes * np.sqrt(kept) if wide else profiles @ (axes * np.sqrt(damping))
    return unit_rows(whitened), float(kept.sum() ** 2 / (kept**2).sum())


def _neighbours(points: Floats) -> tuple[Indices, Floats]:
    """For each point, itself and then its nearest others, with their distances."""
    count = min(len(points) // 3 + _TINY_SET + 1, max(_NEIGHBOURS_IN_ALL // len(points), 25), len(points))
    nearest, distances = np.empty((len(points), count), np.intp), np.empty((len(points), count))
    height = max(1, _BLOCK_VALUES // len(points))
    for start in range(0, len(points), height):
        rows = slice(start, start + height)
        block = 1 - points[rows] @ points.T
        np.fill_diagonal(block[:, start:], -1)
        closest = np.argpartition(block, count - 1, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(block, closest, axis=1), axis=1)
        nearest[rows] = np.take_along_axis(closest, order, axis=1)
        distances[rows] = np.take_along_axis(block, nearest[rows], axis=1)
    return nearest, np.maximum(distances, _ROUNDING)


def _isolated_sets(nearest: Indices, distances: Floats) -> list[_IsolatedSet]:
    """Each sample proposes its nearest neighbours up to a gap. A set counts if all its members propose it."""
    ratios = distances[:, 1:-1] / distances[:, 2:]
    proposals: dict[frozenset[int], list[tuple[float, float]]] = {}
    for row, gap in zip(*np.nonzero(ratios <= _LOOSE_SET_RATIO), strict=True):
        members = frozenset(nearest[row, : gap + 2].tolist())
        proposals.setdefault(members, []).append((distances[row, gap + 1], ratios[row, gap]))
    return [
        _IsolatedSet(np.array(sorted(members)), *np.max(views, axis=0))
        for members, views in proposals.items()
        if len(views) == len(members)
    ]


def _could_be_a_patient(members: Indices, y: Indices) -> bool:
    """Whether a set is too small a part of its class to be that class. A large set of mixed classes is a batch."""
    counts = np.bincount(y[members])
    commonest = counts.argmax()
    class_size = np.count_nonzero(y == commonest)
    if len(members) <= _SMALL_SET:
        return bool(3 * counts[commonest] <= class_size)
    return bool(counts[commonest] >= 0.9 * len(members) and 5 * counts[commonest] <= class_size)


def _is_close(found: _IsolatedSet, y: Indices, by_chance: float) -> bool:
    size = len(found.members)
    if size == 2:
        return found.ratio <= min(_PAIR_RATIO, by_chance)
    if size <= _TINY_SET and found.ratio <= min(_CERTAIN_RATIO, by_chance):
        return True
    return found.ratio <= min(_SET_RATIO, by_chance ** (2 / size)) and _could_be_a_patient(found.members, y)


def _is_loosely_close(found: _IsolatedSet) -> bool:
    """Two strangers are often each other's nearest neighbour. Three or more seldom are, so they need less of a gap."""
    return found.ratio <= (_LOOSE_PAIR_RATIO if len(found.members) == 2 else _LOOSE_SET_RATIO)


def _is_measured_in_replicate(likely: list[_IsolatedSet], n_samples: int) -> bool:
    def hold(sets: list[_IsolatedSet], share: float) -> bool:
        return len(sets) >= _FEWEST_SETS and len(_members(sets)) >= share * n_samples

    return hold(likely, _SHARE_IN_PAIRS) or hold([one for one in likely if len(one.members) > 2], _SHARE_IN_SETS)


def _left_over_links(likely: list[_IsolatedSet], nearest: Indices, in_reach: Array, y: Indices) -> Indices:
    """Links for replicates that are in no isolated set, because one of them lies near a stranger.

    They are classmates that count each other among their nearest, and are about as close as the sets that were found.
    """
    n_samples, sizes = len(y), [len(found.members) for found in likely]
    rows = np.setdiff1d(np.arange(n_samples), _members(likely))
    others = slice(1, int(np.median(sizes)))
    is_near = in_reach[rows, others] & (y[nearest[rows, others]] == y[rows, None])
    first, second = rows[np.nonzero(is_near)[0]], nearest[rows, others][is_near]
    is_mutual = np.isin(first * n_samples + second, second * n_samples + first)
    links = np.column_stack([first, second])[is_mutual]
    codes = components(n_samples, links)
    is_a_chain = np.bincount(codes)[codes] > 2 * max(sizes)
    return links[~is_a_chain[links[:, 0]]]


def _members(sets: list[_IsolatedSet]) -> Indices:
    return np.unique(np.concatenate([found.members for found in sets]))


def _star(members: Indices) -> Indices:
    """Pairs that link every member to the first."""
    return np.column_stack([np.full(len(members) - 1, members[0]), members[1:]])
