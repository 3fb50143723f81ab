"""Hold each new sample, alone, against what the model was trained on: pass it, convert it, or decline it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.errors import counted
from fewmark.model.checks.direction import Direction
from fewmark.model.checks.scale_rules import AS_GIVEN, SLIGHTLY_OFF, ScaleRules
from fewmark.model.checks.sketch import FEWEST_FEATURES, ProfileSketch

CONSTANT = "constant profile"
SCRAMBLED = "scrambled profile"
OTHER_SCALE = "another scale"
BORDERLINE = f"{OTHER_SCALE}: {SLIGHTLY_OFF}"
PANEL_ONLY = "panel only"
_TELLING_SHARE = 0.2  # clean samples are seldom taken for another scale, so this many suggest that the file is on one


@dataclass(frozen=True)
class Screening:
    """What the checks found, with an entry for each sample.

    Attributes
    ----------
    inputs : ndarray of shape (n_samples, n_inputs)
        The model's inputs, converted where the change of scale was certain.
    faults : ndarray of str
        Why the sample gets no call, as `cause: detail`, or empty.
    converted : ndarray of str
        What the sample held before it was converted, or empty.
    unchecked : ndarray of str
        What could not be checked, or empty.
    """

    inputs: Floats
    faults: Array
    converted: Array
    unchecked: Array

    @classmethod
    def blank(cls, inputs: Floats) -> "Screening":
        """Return a screening of these `inputs` that has found nothing."""
        return cls(inputs, *(np.full(len(inputs), "", object) for _ in range(3)))

    @property
    def is_borderline(self) -> Array:
        """Which samples failed so narrowly that they may only be unusual. They get no call, but possible classes."""
        return np.array([fault.startswith(BORDERLINE) for fault in self.faults], bool)

    @property
    def notes(self) -> list[str]:
        """The column `checks` of a prediction."""
        notes = []
        for fault, source, unchecked in zip(self.faults, self.converted, self.unchecked, strict=True):
            parts = [f"converted from {source}" if source else "", "failed" if fault else unchecked]
            notes.append("; ".join(filter(None, parts)) or "passed")
        return notes

    @property
    def remarks(self) -> list[str]:
        """What was converted, and what could not be checked, for the samples as a whole."""
        sources, limits = (
            Counter(filter(None, texts)) for texts in (self.converted, self.unchecked[self.faults == ""])
        )
        return [
            *(f"Converted {counted(n, 'sample')} from {name}." for name, n in sources.items()),
            *(f"Not fully checked: {counted(n, 'sample')} ({limit})." for limit, n in limits.items()),
        ]

    @property
    def warnings(self) -> list[str]:
        """A warning if so many samples are on another scale that those which passed may be so too."""
        is_off = np.array([fault.startswith(OTHER_SCALE) for fault in self.faults], bool)
        is_off |= (self.converted != "") & (self.unchecked != "")
        n_passed = int(((self.faults == "") & (self.converted == "")).sum())
        if not n_passed or is_off.sum() < max(3, _TELLING_SHARE * len(is_off)):
            return []
        return [
            f"{is_off.sum():,} of {len(is_off):,} samples are not on the training scale. Each sample is judged alone, "
            f"so if the other {n_passed:,} were processed in the same way, do not rely on their calls either. Put the "
            "values on the training scale, or state theirs with --scale."
        ]


def screen_samples(
    inputs: Floats,
    reference: Floats,
    marker_columns: Indices,
    sketch: ProfileSketch | None,
    rules: ScaleRules | None,
    may_be_flat: bool,
    others: Floats,
) -> Screening:
    """Check each sample. No sample's result depends on another's values.

    Parameters
    ----------
    inputs : ndarray of shape (n_samples, n_inputs)
        The model's inputs as they were given, with NaN for those not measured.
    reference : ndarray of shape (n_samples, n_reference)
        Likewise the sketch's features. It may have no columns.
    marker_columns : ndarray of int
        The markers' positions among the inputs.
    sketch : ProfileSketch or None
        The training profile, if there was more to it than the panel.
    rules : ScaleRules or None
        How the scale is judged. None for a model that needs no scale.
    may_be_flat : bool
        Whether training samples had the same value at every marker, as where all are undetected.
    others : ndarray of shape (n_samples, n_others)
        Some further values of each sample, for a model without a sketch. It may have no columns.

    Returns
    -------
    Screening
    """
    found = Screening.blank(inputs.copy(order="K"))
    has_profile = np.isfinite(reference).sum(axis=1) >= FEWEST_FEATURES
    is_constant = is_flat(np.c_[inputs, reference]) & (has_profile | (not may_be_flat))
    found.faults[is_constant] = f"{CONSTANT}: every value is the same, as from a failed assay"
    limit = "no sketch of the training profile" if sketch is None else PANEL_ONLY
    unchecked = "scrambling" if rules is None else "a change of scale or scrambling"
    found.unchecked[~has_profile] = f"{limit}: {unchecked} cannot be ruled out"

    profiles = np.flatnonzero(has_profile & ~is_constant)
    if sketch is not None and len(profiles):
        _check_profiles(found, profiles, reference[profiles], sketch, rules)
    panels = np.flatnonzero(~has_profile & ~is_constant & np.isfinite(inputs[:, marker_columns]).any(axis=1))
    if rules is not None and len(panels):
        choices, doubts = rules.by_range(np.c_[inputs[panels], others[panels]]), np.full(len(panels), "", object)
        is_open = choices == AS_GIVEN
        choices[is_open], doubts[is_open] = rules.by_panel(inputs[panels[is_open]])
        _record(found, panels, rules, choices, doubts)
    return found


def decline_blank_profiles(found: Screening, reference: Floats) -> None:
    """Fault the samples that lack most of the `reference` features that their file lists.

    Training samples had nearly all of these, so the blanks of such a sample do not mean "undetected".
    """
    if reference.shape[1] >= FEWEST_FEATURES:
        is_blank = np.isnan(reference).mean(axis=1) > 0.5
        found.faults[is_blank] = f"{CONSTANT}: most values are blank, as from a failed assay"


def decline_doubtful_directions(found: Screening, reference: Floats, markers: Indices, direction: Direction) -> None:
    """Fault the samples that have no `reference` profile, and whose `markers` may not share the model's `direction`."""
    is_open = (np.isfinite(reference).sum(axis=1) < FEWEST_FEATURES) & (found.faults == "")
    is_in_doubt = direction.is_in_doubt(found.inputs[:, markers])
    found.faults[is_open & is_in_doubt] = f"{OTHER_SCALE}: {direction.doubt}; say what they are with --scale"


def _check_profiles(
    found: Screening, rows: Indices, reference: Floats, sketch: ProfileSketch, rules: ScaleRules | None
) -> None:
    patterns, n_measured = sketch.patterns(reference), np.isfinite(reference).sum(axis=1)
    scrambled, is_reversed = sketch.pattern_faults(patterns, n_measured)
    found.faults[rows[scrambled]] = f"{SCRAMBLED}: the values do not follow their ids, or the assay failed"
    found.faults[rows[is_reversed]] = f"{OTHER_SCALE}: the values run the other way, like Ct values or a dye swap"
    found.unchecked[rows[~sketch.shows_scrambling(n_measured)]] = "faint pattern: scrambling cannot be ruled out"
    sound = ~(scrambled | is_reversed)
    if rules is not None and sound.any():
        rows = rows[sound]
        _record(found, rows, rules, *rules.by_profile(found.inputs[rows], reference[sound], patterns[sound], sketch))


def _record(found: Screening, rows: Indices, rules: ScaleRules, choices: Indices, doubts: Array) -> None:
    for choice in np.unique(choices[choices >= 0]):
        chosen, conversion = rows[choices == choice], rules.conversions[choice]
        found.inputs[chosen] = conversion.apply(found.inputs[chosen])
        found.converted[chosen] = conversion.name
    found.faults[rows] = [f"{OTHER_SCALE}: {doubt}" if doubt else "" for doubt in doubts]


def is_flat(values: Floats) -> Array:
    """Tell which samples have the same value throughout.

    Parameters
    ----------
    values : ndarray of shape (n_samples, n_features)
        Values, which may be missing.

    Returns
    -------
    ndarray of bool
        False for a sample with fewer than two values.
    """
    highest = np.fmax.reduce(values, axis=1, initial=-np.inf)
    return (highest == np.fmin.reduce(values, axis=1, initial=np.inf)) & (np.isfinite(values).sum(axis=1) > 1)
