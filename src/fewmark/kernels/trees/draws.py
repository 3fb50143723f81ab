"""Random draws from a generator that is one array element, so that each tree can have its own."""

import numpy as np

from fewmark.arrays import Array
from fewmark.kernels.jit import bare_kernel, inner_part

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inner_part
def _drawn(count: np.uint64, bound: int) -> np.uint64:
    """SplitMix64's number for that `count`, as a whole number from 0 to `bound` − 1. `bound` is under 2³²."""
    bits = (count ^ (count >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)


@inner_part
def below(state: Array, bound: int) -> int:
    """A whole number from 0 to `bound` − 1."""
    state[0] += _STRIDE
    return np.intp(_drawn(state[0], bound))  # type: ignore[return-value]


@inner_part
def draw_into(items: Array, start: int, stop: int, end: int, state: Array) -> None:
    """Fill positions `start` to `stop` with a draw without replacement from positions `start` to `end`."""
    count = state[0]  # in a register, and the positions unsigned, which halves the work of a draw
    for position in range(start, min(stop, end)):
        count += _STRIDE
        here = np.uint64(position)
        other = here + _drawn(count, end - position)
        items[here], items[other] = items[other], items[here]
    state[0] = count


@bare_kernel
def shuffled_copies(bins: Array, n_rows: int, sources: Array, first_target: int, seeds: Array) -> None:
    """Copy the features `sources` to consecutive ones from `first_target`, each with its rows shuffled anew."""
    for number in range(len(sources)):
        source, target, count = bins[sources[number]], bins[first_target + number], seeds[number]
        for row in range(n_rows):
            count += _STRIDE
            other = _drawn(count, row + 1)
            target[row] = target[other]
            target[other] = source[row]
