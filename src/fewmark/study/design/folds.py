"""Stratified folds and random splits that keep groups together."""

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Indices
from fewmark.data.cohort import SMALLEST_CLASS
from fewmark.kernels.arithmetic import cross_counts


def stratified_folds(codes: Indices, n_folds: int, seed: int, groups: Indices | None = None) -> Indices:
    """Each row's fold, from 0. Every class is spread as evenly as its groups allow."""
    rng = np.random.default_rng(seed)
    codes = np.asarray(codes, np.intp)
    if groups is not None and len(np.unique(groups)) < len(groups):
        return _grouped_folds(codes, np.unique(groups, return_inverse=True)[1], n_folds, rng)
    folds = np.empty(len(codes), np.intp)
    folds[np.lexsort((rng.random(len(codes)), codes))] = np.arange(len(codes)) % n_folds
    return folds


def _grouped_folds(codes: Indices, groups: Indices, n_folds: int, rng: np.random.Generator) -> Indices:
    """Largest groups first, each to the fold that has least of its classes, then fewest rows."""
    members = np.zeros((groups.max() + 1, codes.max() + 1))
    np.add.at(members, (groups, codes), 1)
    shares = members / np.maximum(members.sum(axis=0), 1)
    held, sizes = np.zeros((n_folds, members.shape[1])), np.zeros(n_folds)
    fold_of = np.empty(len(members), np.intp)
    for group in np.lexsort((rng.random(len(members)), -shares.max(axis=1))):
        fold = fold_of[group] = np.lexsort((sizes, (held @ shares[group]).round(12)))[0]
        held[fold] += shares[group]
        sizes[fold] += members[group].sum()
    return fold_of[groups]


def random_share(codes: Indices, share: float, seed: int, groups: Indices) -> Array:
    """Draw the rows to hold out of one stratified random split.

    Parameters
    ----------
    codes : ndarray of int
        Each row's class. Renumbering the classes moves no row.
    share : float
        The share of each class to hold out, as nearly as whole groups allow. A class always keeps
        `SMALLEST_CLASS` groups to train on.
    seed : int
        The same seed gives the same rows.
    groups : ndarray of int
        Rows with the same code stay on one side.

    Returns
    -------
    ndarray of bool
    """
    rng, codes, groups = np.random.default_rng(seed), pd.factorize(codes)[0], pd.factorize(groups)[0]
    members = cross_counts(groups, codes, (groups.max() + 1, codes.max() + 1))
    exact = share * members.sum(axis=0)
    wanted = np.floor(exact).astype(int)
    # The classes with the largest remainders round up, so that the whole test set has the size that was asked for.
    wanted[np.lexsort((rng.random(len(exact)), wanted - exact))[: round(exact.sum()) - wanted.sum()]] += 1
    to_spare = np.count_nonzero(members, axis=0) - SMALLEST_CLASS
    is_held_out = np.zeros(len(members), bool)
    for group in rng.permutation(len(members)):
        has_class = members[group] > 0
        if (to_spare[has_class] > 0).all() and np.abs(wanted - members[group]).sum() < np.abs(wanted).sum():
            is_held_out[group] = True
            wanted -= members[group]
            to_spare -= has_class
    return is_held_out[groups]
