"""Stratified folds that keep groups together."""

import numpy as np

from fewmark.arrays import Indices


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
