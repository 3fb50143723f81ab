"""Per-feature statistics by class, beyond means and variances. Blocks are features × samples unless stated."""

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.jit import kernel


@kernel
def sort_keys(bits: Array, y: Indices) -> Array:
    """Integers that sort as the float32 values with these int32 bits do, each with its class in the low half."""
    keys = np.empty(bits.shape, np.int64)
    for feature in range(len(bits)):
        for sample in range(len(y)):
            value = np.int64(bits[feature, sample])
            ordered = value if value >= 0 else -(value & 0x7FFFFFFF)  # both zeros become 0
            keys[feature, sample] = (ordered << 32) | y[sample]
    return keys


@kernel
def rank_sums(keys: Array, n_classes: int) -> tuple[Floats, Floats]:
    """From sorted keys: features × classes sums of midranks, and each feature's Σ(τ³ − τ) over groups of τ ties."""
    n_features, n = keys.shape
    sums, ties = np.zeros((n_features, n_classes)), np.zeros(n_features)
    for feature in range(n_features):
        row, start = keys[feature], 0
        while start < n:
            stop = start + 1
            while stop < n and row[stop] >> 32 == row[start] >> 32:
                stop += 1
            for position in range(start, stop):
                sums[feature, row[position] & 0xFFFFFFFF] += (start + stop + 1) / 2
            if stop - start > 1:
                ties[feature] += float(stop - start) ** 3 - (stop - start)
            start = stop
    return sums, ties


@kernel
def class_radii(by_feature: Floats, y: Indices, means: Floats) -> Floats:
    """Features × classes: the greatest distance of a member from its class mean, given in the same shape."""
    radii = np.zeros(means.shape)
    for feature in range(len(by_feature)):
        values, centres, radius = by_feature[feature], means[feature], radii[feature]
        for sample in range(len(y)):
            k = np.uint64(y[sample])
            radius[k] = max(radius[k], abs(values[sample] - centres[k]))
    return radii


@kernel
def relabelled_sums(by_sample: Floats, labelings: Indices, n_classes: int) -> Floats:
    """Labelings × classes × features: the class sums of a samples × features block under each labeling."""
    sums = np.zeros((len(labelings), n_classes, by_sample.shape[1]))
    for labeling in range(len(labelings)):
        for sample in range(len(by_sample)):
            values, total = by_sample[sample], sums[labeling, labelings[labeling, sample]]
            for feature in range(len(values)):
                total[feature] += values[feature]
    return sums
