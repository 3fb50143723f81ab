"""The scales that omics values come on, and how to tell them apart.

A *form* is what the values were as they came. A *scale* is how the methods treat them. Two forms are converted
on the way in: percentages become betas, and Ct values become log2 abundances.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats, Indices
from fewmark.data.storage.disk import Stored
from fewmark.errors import FewmarkError, suggest

Scale = Literal["beta", "log", "linear", "counts"]
StatedScale = Literal[Scale, "percent", "ct"]
Form = Literal[StatedScale, "reads"]
SCALES: tuple[Scale, ...] = get_args(Scale)
SCALE_OF: dict[Form, Scale] = {scale: scale for scale in SCALES} | {"percent": "beta", "reads": "beta", "ct": "log"}
LARGEST_LOG = 40.0  # 2**40 is beyond any intensity or count
LAST_CYCLE = 40.0  # of a qPCR run: what has not crossed the threshold by then is undetected

_SAMPLED_VALUES, _LEAST_SAMPLED_FEATURES = 250_000, 200
_MOST = 0.7  # of the samples must agree, so that a few odd ones change nothing
_PROFILE_FEATURES = 20  # with fewer, the shape of a sample's values says nothing
_LIBRARY_FEATURES = 100  # with fewer, biology alone can move a sample's total
_LARGEST_M_VALUE = 20.0
_UNEQUAL_LIBRARIES, _UNEQUAL_INTENSITIES = 1.4, 1.7
_PROBE = r"cg\d{8}|ch\.\w+\.\d+"
_SITE = rf"{_PROBE}|(?i:chr)?(\d\d?|[XY])[:_.]\d{{3,}}$"
#: The forms whose values `convert` changes.
CONVERTED_FORMS = frozenset({"percent", "ct"})


def check_scale(scale: str | None) -> None:
    """Refuse a name that `--scale` does not take."""
    if scale is not None and scale not in get_args(StatedScale):
        raise FewmarkError(f"There is no scale '{scale}'. {suggest(str(scale), get_args(StatedScale))}")


def spaced_columns(shape: tuple[int, ...]) -> slice:
    """Enough evenly spaced features to judge a scale by."""
    step = min(shape[0] * shape[1] // _SAMPLED_VALUES, shape[1] // _LEAST_SAMPLED_FEATURES)
    return slice(None, None, max(1, step))


def are_probes(ids: Sequence[str] | Array | pd.Index) -> bool:
    """Whether most of these ids name the probes of a methylation array."""
    return _mostly_match(ids, _PROBE)


def _mostly_match(ids: Sequence[str] | Array | pd.Index, pattern: str) -> bool:
    spaced = pd.Index(ids[:: max(1, len(ids) // 200)], dtype=object).astype(str)
    return len(spaced) > 0 and bool(spaced.str.match(pattern).mean() > 0.5)


def convert(values: Floats, form: Form) -> None:
    """Put values of this form on their scale, in place."""
    if form == "percent":
        values /= 100
    elif form == "ct":
        values[values == 0] = LAST_CYCLE  # some instruments write 0 for a well that never crossed the threshold
        np.subtract(LAST_CYCLE, np.minimum(values, LAST_CYCLE, out=values), out=values)


def convert_back(values: Floats, form: Form) -> None:
    """Undo `convert`, in place."""
    if form == "percent":
        values *= 100
    elif form == "ct":
        np.subtract(LAST_CYCLE, values, out=values)


def conversion_note(form: Form, source: str) -> str:
    """What was done to values of this form, or is worth knowing about them. Most forms need no note."""
    return {
        "percent": f"{source} holds percent methylation, which was divided by 100 to give beta values.",
        "reads": f"The values of {source} are all 0 or 1, as from single reads.",
        "ct": f"{source} holds Ct values. They became log2 abundances, {LAST_CYCLE:g} − Ct, so that high means "
        f"abundant. An undetected target, or a Ct above {LAST_CYCLE:g}, is 0.",
    }.get(form, "")


@dataclass(frozen=True, eq=False)
class ScaleEvidence:
    """What shows the form of a matrix. It is taken before any row is merged, dropped or converted.

    Attributes
    ----------
    figures : pandas.DataFrame
        A row for each sample, made from that sample's values alone.
    are_sites : bool
        Whether the features are named as methylation probes or as single positions.
    are_transcripts : bool
        Whether the features have Ensembl's ids, which suggests sequencing.
    declared : str or None
        The form that the file itself names, as a column `NumReads` or `Ct` does.
    """

    figures: pd.DataFrame
    are_sites: bool = False
    are_transcripts: bool = False
    declared: Form | None = None

    @classmethod
    def of(cls, values: Stored, features: pd.Index | None = None, declared: Form | None = None) -> "ScaleEvidence":
        """The evidence in a samples × features array, and in its features' ids if there are any."""
        ids = pd.Index([]) if features is None else features
        figures = _figures(np.asarray(values[:, spaced_columns(values.shape)], np.float64))
        return cls(figures, _mostly_match(ids, _SITE), _mostly_match(ids, r"ENS[A-Z]*[GT]\d"), declared)

    @classmethod
    def joined(cls, parts: Sequence["ScaleEvidence"]) -> "ScaleEvidence":
        """The evidence of several matrices whose samples are stacked."""
        declared = next((part.declared for part in parts if part.declared), None)
        return replace(parts[0], figures=pd.concat([part.figures for part in parts]), declared=declared)

    def among(self, rows: Indices) -> "ScaleEvidence":
        """The evidence of some samples only."""
        return replace(self, figures=self.figures.iloc[rows])

    @property
    def single_reads(self) -> Array:
        """Which samples hold both 0 and 1, and nothing else."""
        figures = self.figures
        return np.asarray((figures["whole"] == 1) & (figures["lowest"] == 0) & (figures["highest"] == 1))

    def form(self, stated: StatedScale | None = None) -> Form:
        """The likeliest form. A stated scale settles it, except that betas may be written as percentages."""
        if stated not in (None, "beta"):
            return stated
        samples = self.figures[self.figures["measured"] > 0]
        if samples.empty:
            return stated or self.declared or "log"
        if _most((samples["whole"] == 1) & (samples["within 1"] == 1)) and self.single_reads.any():
            return "reads"
        if stated == "beta":
            return "percent" if _lie_within(samples, 100) and _most(samples["highest"] > 1.5) else "beta"
        return self.declared or self._apparent_form(samples)

    def _apparent_form(self, samples: pd.DataFrame) -> Form:
        is_profile = samples["measured"].median() >= _PROFILE_FEATURES
        are_whole = _are_whole(samples)
        if not are_whole and self._are_betas(samples):
            return "beta"
        if self._are_percentages(samples, is_profile):
            return "percent"
        if (samples["highest"] > LARGEST_LOG).mean() <= 1 - _MOST:
            return "counts" if is_profile and _are_shallow_counts(samples, are_whole) else "log"
        if are_whole or (is_profile and self._are_estimated_counts(samples)):
            return "counts"
        # Background subtraction leaves intensities below zero, but far less so than centring does.
        is_balanced = samples["highest"].median() < -3 * samples["lowest"].median()
        return "log" if samples["negative"].mean() > 0.4 and is_balanced else "linear"

    def _are_betas(self, samples: pd.DataFrame) -> bool:
        if samples["measured"].median() < 10 and not self.are_sites:  # a few logs can lie in 0..1 by chance
            return bool((samples["within 1"] == 1).all())
        return _most(samples["within 1"] >= 0.995) or _lie_within(samples, 1)

    def _are_percentages(self, samples: pd.DataFrame, is_profile: bool) -> bool:
        if not _lie_within(samples, 100):
            return False
        if self.are_sites:
            return bool((samples["highest"] > _LARGEST_M_VALUE).mean() > 1 - _MOST)
        # Other values thin out slowly; percentages fill both ends of their range and then stop.
        low, high, beyond = (samples[name].mean() for name in ("0 to 20", "80 to 100", "above 100"))
        fills_range = low > 0.05 and high > 0.005 and _most(samples["highest"] > 70)
        return bool(is_profile and fills_range and beyond < high / 10)

    def _are_estimated_counts(self, samples: pd.DataFrame) -> bool:
        """Salmon and RSEM share out ambiguous reads, but leave far more whole numbers than rounding would."""
        if not _most(samples["lowest"] >= 0):
            return False
        if samples["inner whole"].mean() > 0.03 + 3 * samples["inner tenths"].mean():
            return True
        is_sequenced = self.are_transcripts or samples["zero"].mean() > 0.01
        return is_sequenced and _library_ratio(samples) > _UNEQUAL_LIBRARIES

    def doubt(self, source: str) -> str | None:
        """The question to put to the user, where the form cannot be told and the answer could change a result."""
        samples = self.figures[self.figures["measured"] > 0]
        if self.declared or samples.empty:
            return None
        form, is_profile = self.form(), samples["measured"].median() >= _PROFILE_FEATURES
        if form in ("linear", "percent") and is_profile and (gap := _two_scales(samples)):
            return (
                f"The samples of {source} seem to be on two scales: some reach about {gap[0]:.3g}, and others "
                f"{gap[1]:.3g}. Convert them to one. If they are on one scale, state it with --scale."
            )
        ratio = _library_ratio(samples) if form == "linear" and _most(samples["lowest"] >= 0) else 1.0
        if ratio > _UNEQUAL_INTENSITIES:
            return (
                f"The samples of {source} differ {ratio:.1f}-fold in their totals, as libraries of unequal depth "
                "do, but the values are not whole numbers. Say --scale counts to divide each sample by its "
                "total, or --scale linear if the totals are biology and must stay."
            )
        if (
            form == "log"
            and is_profile
            and _are_whole(samples)
            and _are_overdispersed(samples)
            and not _are_scores(samples)
        ):
            return (
                f"{source} holds small whole numbers, which may be shallow counts or rounded logs. Say --scale "
                "counts to divide each sample by its total, or --scale log to use them as they are."
            )
        return None


def guess_scale(values: Stored) -> Scale:
    """The scale of a samples × features array that comes without ids."""
    return SCALE_OF[ScaleEvidence.of(values).form()]


def _most(votes: pd.Series) -> bool:
    return bool(votes.mean() >= _MOST)


def _are_whole(samples: pd.DataFrame) -> bool:
    return _most((samples["whole"] == 1) & (samples["lowest"] >= 0))


def _lie_within(samples: pd.DataFrame, top: int) -> bool:
    """Whether the values lie between 0 and `top`, but for the few that a batch correction pushes just outside."""
    return bool(samples[f"within {top}"].mean() >= 0.8) and _most(samples[f"near {top}"] >= 0.99)


def _are_scores(samples: pd.DataFrame) -> bool:
    """Genotypes and staining scores pile up at their highest value, whereas counts tail off."""
    at_highest = samples["at highest"]
    has_one_ceiling = (samples["highest"] == samples["highest"].max()).mean() > 0.9
    return bool(has_one_ceiling or _most((at_highest > 0.05) & (at_highest * samples["measured"] >= 5)))


def _are_overdispersed(samples: pd.DataFrame) -> bool:
    """The variance of counts is at least their mean."""
    return bool((samples["variance"] / samples["mean"]).median() > 0.6)


def _are_shallow_counts(samples: pd.DataFrame, are_whole: bool) -> bool:
    """Whether values that are small enough to be logs are counts all the same."""
    if not _most(samples["lowest"] >= 0) or _are_scores(samples):
        return False
    # log2(count + 1) is often whole too, but its other values are then the logs of whole numbers.
    are_estimates = samples["inner whole"].mean() > 0.5 and not samples["logs of counts"].mean() > 0.5
    return bool((are_whole or are_estimates) and _are_overdispersed(samples) and samples["skew"].median() > 0.1)


def _two_scales(samples: pd.DataFrame) -> tuple[float, float] | None:
    """The usual highest value of each side, where many samples could be logs or betas and the rest are far larger."""
    is_small = samples["highest"] <= LARGEST_LOG
    small, large = (float(samples["highest"][side].median()) for side in (is_small, ~is_small))
    return (small, large) if is_small.mean() >= 1 - _MOST and large > 20 * small else None


def _library_ratio(samples: pd.DataFrame) -> float:
    """How many times larger the deep libraries are than the shallow ones, in both total and upper quartile."""
    if samples["measured"].median() < _LIBRARY_FEATURES or len(samples) < 4:
        return 1.0
    shallow, deep = samples[["mean", "upper quartile"]].quantile([0.15, 0.85]).to_numpy()
    return float(np.min(deep[shallow > 0] / shallow[shallow > 0], initial=np.inf)) if shallow.any() else 1.0


def _figures(values: Floats) -> pd.DataFrame:
    """Each sample's range, moments, and shares of values of each telling kind. A share of nothing is NaN."""
    measured = np.isfinite(values)
    count = measured.sum(axis=1)

    def share(mask: Array, among: Array = measured) -> Floats:
        return np.asarray(np.count_nonzero(mask & among, axis=1) / np.count_nonzero(among, axis=1))

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        ordered = np.sort(np.c_[values, np.full(len(values), np.nan)], axis=1)  # missing values sort last
        places = (np.maximum(count - 1, 0)[:, None] * np.array([0, 0.75, 1])).astype(np.intp)
        lowest, upper_quartile, highest = np.take_along_axis(ordered, places, axis=1).T
        mean = np.sum(values, axis=1, where=measured) / count
        centred = np.where(measured, values - mean[:, None], 0)
        squares = centred * centred
        variance = squares.sum(axis=1) / count
        whole = values == np.rint(values)
        # A floor or a ceiling is often a whole number, and so is a large value saved with few digits.
        inner = (values > lowest[:, None]) & (values < np.minimum(highest, 1000)[:, None])
        small = inner & (values < 100)
        inner = np.where(small.sum(axis=1, keepdims=True) >= _PROFILE_FEATURES, small, inner)
        powers = np.exp2(np.minimum(values, 4))
        figures = {
            "measured": count,
            "lowest": lowest,
            "upper quartile": upper_quartile,
            "highest": highest,
            "mean": mean,
            "variance": variance,
            "skew": (squares * centred).sum(axis=1) / count / variance**1.5,
            "zero": share(values == 0),
            "negative": share(values < 0),
            "whole": share(whole),
            "at highest": share(values == highest[:, None]),
            "inner whole": share(whole, inner),
            "inner tenths": share(~whole & (np.abs(10 * values - np.rint(10 * values)) < 1e-3), inner) / 9,
            "logs of counts": share(np.abs(powers - np.rint(powers)) < 0.06, ~whole & (values < 4)),
            "0 to 20": share((values >= 0) & (values <= 20)),
            "80 to 100": share((values >= 80) & (values <= 100)),
            "above 100": share(values > 100),
        }
        for top in (1, 100):
            distance = np.abs(values - top / 2)
            figures |= {f"within {top}": share(distance <= 0.5 * top), f"near {top}": share(distance <= 0.8 * top)}
    return pd.DataFrame(figures)
