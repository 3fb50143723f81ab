"""From one array's intensities to beta values, as minfi's `preprocessNoob` and `detectionP` make them.

Noob (Triche et al., Nucleic Acids Research 2013) takes an intensity to be normal background plus exponential signal.
The background is what type I probes show in the colour that they are not read in. Intensities are 16-bit numbers,
so every estimate is made from a histogram, and the correction is a table with an entry for each intensity.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.array_design import ArrayDesign, Role

_LEVELS = 1 << 16
_OFFSET = 15
_SMALLEST_SIGNAL = 10
_HUBER_K = 1.5
_MAD_TO_SD = 1.4826


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a design's beads lie in IDAT files with these addresses. Files of one array type share it.

    Attributes
    ----------
    design : ArrayDesign
        The array's design.
    addresses, roles : ndarray of shape (n_beads,)
        The files' beads, and the `Role` of each.
    controls : dict of Role to ndarray
        The positions of each kind of control.
    known_share : float
        The share of the files' beads that the design lists.
    found : ndarray of shape (n_probes,)
        Whether the files have each probe's beads.
    methylated, unmethylated : ndarray of shape (n_probes,)
        The positions of each probe's intensities among the green ones followed by the red ones.
    """

    design: ArrayDesign
    addresses: Indices
    roles: Indices
    controls: dict[Role, Indices]
    known_share: float
    found: Array
    methylated: Indices
    unmethylated: Indices

    @classmethod
    def of(cls, design: ArrayDesign, addresses: Indices) -> "Placement":
        """Match a design with the sorted addresses of an IDAT file."""
        places = np.searchsorted(addresses, design.addresses).clip(max=len(addresses) - 1)
        is_there = addresses[places] == design.addresses
        roles = np.zeros(len(addresses), np.uint8)
        roles[places[is_there]] = design.roles[is_there]
        return cls(
            design,
            addresses,
            roles,
            controls={role: np.flatnonzero(roles == role.value) for role in Role if role >= Role.NEGATIVE},
            known_share=float(is_there.sum() / len(addresses)),
            found=is_there[design.methylated] & is_there[design.unmethylated] & (design.colours != Role.UNUSED),
            methylated=places[design.methylated] + len(addresses) * (design.colours == Role.RED),
            unmethylated=places[design.unmethylated] + len(addresses) * (design.colours != Role.GREEN),
        )


class Spread(NamedTuple):
    """The robust centre and standard deviation of some intensities."""

    centre: float
    sd: float


@dataclass(frozen=True, eq=False)
class Colour:
    """One colour of one array.

    Attributes
    ----------
    means : ndarray of shape (n_beads,)
        The raw intensities.
    type_one, type_two, out_of_band : ndarray
        Histograms: of the type I beads that are read in this colour, the type II beads, and the other type I beads.
    negative : Spread
        The negative controls' median and scaled median deviation.
    dye_controls : ndarray
        The intensities of this colour's normalisation controls.
    """

    means: Indices
    type_one: Indices
    type_two: Indices
    out_of_band: Indices
    negative: Spread
    dye_controls: Indices

    def corrected_levels(self) -> Floats:
        """The expected signal behind each possible intensity."""
        background, sd = _huber(self.out_of_band)
        in_band = self.type_one + self.type_two
        in_band[:2] = 0, in_band[:2].sum()  # an intensity of 0 counts as 1
        mean_signal = max(_huber(in_band).centre - background, _SMALLEST_SIGNAL)
        signal = np.arange(_LEVELS).clip(min=1) - background - sd**2 / mean_signal
        z = (signal[signal < 8 * sd] / sd).clip(min=-30)  # brighter levels need no more than the subtraction
        tails = np.array([math.erfc(-value / math.sqrt(2)) for value in z.tolist()])  # SciPy takes longer to import
        signal[: len(z)] = sd * (z + math.sqrt(2 / math.pi) * np.exp(-(z**2) / 2) / tails)
        return signal + _OFFSET

    def brightness(self, levels: Floats) -> float:
        """The mean corrected signal of the normalisation controls or, if they are not known, of the type I probes."""
        if len(self.dye_controls):
            return float(levels[self.dye_controls].mean())
        return float(np.average(levels, weights=self.type_one))


@dataclass(frozen=True, eq=False)
class Scan:
    """Both colours of one array, with their beads sorted by role."""

    placement: Placement
    green: Colour
    red: Colour

    @classmethod
    def of(cls, placement: Placement, green: Indices, red: Indices) -> "Scan":
        """Summarise the raw intensities, which are in the order of the placement's addresses."""
        controls = placement.controls
        negatives = np.r_[controls[Role.NEGATIVE], _dark_controls(controls[Role.UNKNOWN_CONTROL], green, red)]
        first_bins = placement.roles.clip(max=Role.NEGATIVE.value).astype(np.intp) * _LEVELS

        def colour(means: Indices, own: Role, other: Role, dye: Role) -> Colour:
            counts = np.bincount(first_bins + means, minlength=(Role.NEGATIVE + 1) * _LEVELS).reshape(-1, _LEVELS)
            negative = _median_and_mad(means[negatives])
            return Colour(means, counts[own], counts[Role.BOTH], counts[other], negative, means[controls[dye]])

        return cls(
            placement,
            colour(green, Role.GREEN, Role.RED, Role.DYE_GREEN),
            colour(red, Role.RED, Role.GREEN, Role.DYE_RED),
        )

    def intensities(self) -> tuple[Indices, Indices]:
        """Each probe's raw methylated and unmethylated intensity."""
        both = np.concatenate([self.green.means, self.red.means])
        return both.take(self.placement.methylated), both.take(self.placement.unmethylated)

    def detection_limits(self, p_value: float) -> Floats:
        """By `Role`, the total intensity below which a probe's detection p-value exceeds this one."""
        limits = np.zeros(Role.BOTH + 1, np.float32)
        if p_value < 1:
            z = -NormalDist().inv_cdf(p_value)
            green, red = (colour.negative.centre + z * colour.negative.sd for colour in (self.green, self.red))
            limits[[Role.GREEN, Role.RED, Role.BOTH]] = 2 * green, 2 * red, green + red
        return limits

    def betas(self, max_detection_p: float) -> Floats:
        """M / (M + U) for each probe of the design, or NaN where the probe is absent or not detected."""
        green, red = self.green.corrected_levels(), self.red.corrected_levels()
        red *= self.green.brightness(green) / self.red.brightness(red)
        levels, colours = np.r_[green, red].astype(np.float32), self.placement.design.colours
        raw_methylated, raw_unmethylated = self.intensities()
        methylated = levels.take(raw_methylated + (colours == Role.RED.value) * _LEVELS)
        unmethylated = levels.take(raw_unmethylated + (colours != Role.GREEN.value) * _LEVELS)
        betas = methylated / (methylated + unmethylated)
        totals = np.add(raw_methylated, raw_unmethylated, dtype=np.float32)
        betas[(totals < self.detection_limits(max_detection_p).take(colours)) | ~self.placement.found] = np.nan
        return betas


def _dark_controls(beads: Indices, green: Indices, red: Indices) -> Indices:
    """The negative controls, where the manifest does not name them: the many that are dark in both colours."""
    dark = beads
    for _ in range(5):
        (green_centre, green_sd), (red_centre, red_sd) = _median_and_mad(green[dark]), _median_and_mad(red[dark])
        dark = beads[(green[beads] <= green_centre + 3 * green_sd) & (red[beads] <= red_centre + 3 * red_sd)]
    return dark


def _median_and_mad(values: Array) -> Spread:
    if not len(values):
        return Spread(np.nan, np.nan)
    median = float(np.median(values))
    return Spread(median, _MAD_TO_SD * float(np.median(np.abs(values - median))))


def _huber(histogram: Indices) -> Spread:
    """Huber's estimate of the centre, with the median deviation as its scale, as in R's `MASS::huber`."""
    running = np.r_[0, np.cumsum(histogram)]
    running_sum = np.r_[0, np.cumsum(histogram * np.arange(_LEVELS))]
    total = running[-1]
    middle = [(total + 1) // 2, total // 2 + 1]
    centre = float(np.searchsorted(running, middle).mean() - 1)
    # How many values lie within 0, 1, 2... levels of the median, which may itself be midway between two levels.
    below, above = int(np.floor(centre)), int(np.ceil(centre))
    reach = np.arange(_LEVELS)
    within = running.take(above + reach + 1, mode="clip") - running.take(below - reach, mode="clip")
    deviation = float(np.searchsorted(within, middle).mean()) + (above - below) / 2
    sd = _MAD_TO_SD * max(deviation, 0.5)
    for _ in range(1000):
        low, high = centre - _HUBER_K * sd, centre + _HUBER_K * sd
        first, last = max(int(np.ceil(low)), 0), min(int(high) + 1, _LEVELS)
        clipped_sum = low * running[first] + running_sum[last] - running_sum[first] + high * (total - running[last])
        if abs(clipped_sum / total - centre) < 1e-6 * sd:
            break
        centre = clipped_sum / total
    return Spread(centre, sd)
