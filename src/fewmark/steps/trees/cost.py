"""Rough CPU times, fitted to runs on one machine."""

from math import inf, log2

DRAWN_SHARE = 0.63  # of the rows, by a bootstrap
QUANTISING_SECONDS = 6e-9  # for each value
SHUFFLING_SECONDS = 1e-9


def tree_seconds(
    n_rows: float, n_classes: int, n_tried: int, n_bins: int, max_depth: int | None, n_offered: int
) -> float:
    """One tree that tries `n_tried` of `n_offered` features at each split."""
    depth = min(max_depth or inf, 0.5 * log2(1 + n_rows) + 1.5 * log2(n_classes))
    # Features that do not fit in the processor's cache are slower to read.
    reading = 1.5 if n_rows * n_offered > 2e7 else 1
    return n_rows * depth * (5e-9 + 0.6e-9 * n_tried * reading * n_bins / 32)
