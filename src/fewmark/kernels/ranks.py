"""Each value's place among its own sample's reference values."""

import numpy as np

from fewmark.arrays import Floats
from fewmark.kernels.jit import kernel


@kernel
def replace_by_place(by_sample: Floats, references: Floats, between: Floats, tied: Floats) -> None:
    """Replace each value by a table's entry for its place among its sample's references. NaN stays.

    `references` is samples × a power of two, sorted within a sample and padded with at least one infinity. A value
    with i references below it becomes `tied[sample, i]` if it equals the next one, and else `between[sample, i]`.
    """
    for sample in range(len(by_sample)):
        values, own = by_sample[sample], references[sample]
        places = np.zeros(len(values), np.uint32)
        step = np.uint32(len(own) // 2)
        while step:  # all values take each step of the binary search together, so that it vectorises
            for i in range(len(values)):
                places[i] += step * np.uint32(own[places[i] + step - np.uint32(1)] < values[i])
            step = np.uint32(step // 2)
        for i in range(len(values)):
            if not np.isnan(values[i]):
                place = places[i]
                values[i] = tied[sample, place] if own[place] == values[i] else between[sample, place]
