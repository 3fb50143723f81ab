"""Whether an array worked, and whether its light agrees with the manifest."""

import numpy as np

from fewmark.data.array_design import Role
from fewmark.data.io.arrays.noob import Colour, Scan

#: The detection p-value that an array is judged by, and by default each of its values.
DETECTION_P = 0.01
MOST_UNDETECTED = 0.2
#: A file cut down to some probes may hold mostly those on Y, which a woman's array rightly lacks.
_MOST_UNDETECTED_OF_PART = 0.5
#: On real arrays, type I probes are about ten times brighter in their own colour than in the other.
_LEAST_CONTRAST = 1.5


def are_colours_swapped(scan: Scan) -> bool:
    """Whether the type I probes of both colours shine in the wrong one."""
    return max(_contrast(scan.green), _contrast(scan.red)) < 1 / _LEAST_CONTRAST


def are_colours_random(scan: Scan) -> bool:
    """Whether a bright array's colours have nothing to do with the manifest's, as when it is another array's."""
    return max(_contrast(scan.green), _contrast(scan.red)) < _LEAST_CONTRAST and _undetected_share(scan) < 0.5


def failure(scan: Scan) -> str:
    """Judge an array by all its beads, whichever probes are wanted of it.

    Parameters
    ----------
    scan : Scan
        The array's intensities.

    Returns
    -------
    str
        Why the array failed, or nothing if it did not.
    """
    placement = scan.placement
    is_whole = 2 * len(placement.addresses) > len(placement.design.roles)
    undetected = _undetected_share(scan)
    if undetected > (MOST_UNDETECTED if is_whole else _MOST_UNDETECTED_OF_PART):
        return f"at least {undetected:.0%} of its probes are no brighter than the background"
    for name, colour in (("green", scan.green), ("red", scan.red)):
        if _contrast(colour) < _LEAST_CONTRAST:
            return f"its {name} channel is no brighter than the background"
    controls = placement.controls[Role.CONVERSION]
    if len(controls) and np.median(scan.red.means[controls]) < np.median(scan.green.means[controls]):
        return "its controls show that bisulfite did not convert the DNA"
    return ""


def _contrast(colour: Colour) -> float:
    levels = np.arange(1, len(colour.type_one) + 1)
    return float(np.average(levels, weights=colour.type_one) / np.average(levels, weights=colour.out_of_band))


def _undetected_share(scan: Scan) -> float:
    """A lower bound, as a model does not keep which type I beads make a pair."""
    limits, is_type_two = scan.detection_limits(DETECTION_P), scan.placement.roles == Role.BOTH.value
    totals = np.add(scan.green.means, scan.red.means, dtype=np.float32)
    n_probes = np.count_nonzero(is_type_two)
    n_detected = np.count_nonzero((totals > limits[Role.BOTH]) & is_type_two)
    for colour, role in ((scan.green, Role.GREEN), (scan.red, Role.RED)):
        n_pairs = colour.type_one.sum() // 2
        n_lit = colour.type_one[int(limits[role] / 2) + 1 :].sum()  # a detected probe has a bead past half the limit
        n_probes, n_detected = n_probes + n_pairs, n_detected + min(n_lit, n_pairs)
    return 1 - float(n_detected) / max(int(n_probes), 1)
