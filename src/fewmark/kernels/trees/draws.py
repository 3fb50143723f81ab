"""Random draws from a generator that is one array element, so that each tree can have its own."""

import numpy as np

from fewmark.arrays import Array
from fewmark.kernels.jit import bare_kernel, bare_part


@bare_part
def below(state: Array, bound: int) -> int:
    """A whole number from 0 to `bound` − 1, by SplitMix64. `bound` is under 2³²."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.intp(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))  # type: ignore[return-value]


@bare_part
def draw_into(items: Array, start: int, stop: int, end: int, state: Array) -> None:
    """Fill positions `start` to `stop` with a draw without replacement from positions `start` to `end`."""
    for position in range(start, min(stop, end)):
        other = position + below(state, end - position)
        items[position], items[other] = items[other], items[position]


@bare_kernel
def shuffled_copies(bins: Array, n_rows: int, sources: Array, first_target: int, seeds: Array) -> None:
    """Copy the features `sources` to consecutive ones from `first_target`, each with its rows shuffled anew."""
    for number in range(len(sources)):
        source, target, state = bins[sources[number]], bins[first_target + number], seeds[number : number + 1]
        for row in range(n_rows):
            other = below(state, row + 1)
            target[row] = target[other]
            target[other] = source[row]
