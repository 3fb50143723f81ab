"""New values on the scale that a model was trained on, or a refusal."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewmark.arrays import Array, Floats
from fewmark.data.cohort import Cohort
from fewmark.data.scales import LARGEST_LOG, Scale
from fewmark.data.view import View
from fewmark.errors import FewmarkError, counted

_ENOUGH_VALUES = 5  # with fewer, one class's ordinary values can pass for another scale
_SAMPLED_FEATURES = 500
_PROFILE_FEATURES = 20
_Change = Callable[[Floats], Floats]
_LOGS: tuple[_Change, ...] = (np.log2, np.log, np.log10, lambda x: np.log2(x + 1))
_POWERS = (np.exp2, np.exp, lambda x: np.exp2(x) - 1)


def _sampled(view: View) -> Floats:
    return view.take(np.arange(0, view.shape[1], max(1, view.shape[1] // _SAMPLED_FEATURES)))


@dataclass(frozen=True, eq=False)
class TrainingScale:
    """What the training values looked like, in the data's units.

    Attributes
    ----------
    means, sds : of each marker.
    large_share : of all values, those too large to be logs.
    panel_always_large : whether every sample had a marker well above any log.
    quantiles : of all values.
    """

    name: Scale
    means: Floats
    sds: Floats
    large_share: float
    panel_always_large: bool
    quantiles: Floats

    @classmethod
    def of(cls, everything: View, panel: Floats) -> "TrainingScale":
        frame = pd.DataFrame(panel, dtype=np.float64)
        sampled = _sampled(everything)
        large_share = float(np.mean(sampled > LARGEST_LOG))
        always_large = bool((panel > 2 * LARGEST_LOG).any(axis=1).all())
        means, sds = frame.mean().to_numpy(), frame.std().to_numpy()
        return cls(everything.scale, means, sds, large_share, always_large, _quantiles(sampled).round(2))

    def convert(self, inputs: Floats, panel: Floats, markers: Array, cohort: Cohort) -> tuple[Floats, str]:
        """The inputs, converted where that is exact, and a note if so. `panel` is their markers' columns."""
        others = _sampled(cohort.view().select(np.flatnonzero(~cohort.features.isin(markers))))
        values = np.c_[panel, others]
        found = cohort.scale if cohort.scale_is_stated else self._apparent(panel, others, values)
        if found == self.name == "log" and not cohort.scale_is_stated and _are_probes(markers) and _within_unit(values):
            raise FewmarkError(
                f"{cohort.source} has too few values to tell beta values from the M-values that the model was trained "
                "on. Say which they are with --scale beta or --scale log."
            )
        if found == self.name or {found, self.name} == {"linear", "counts"}:
            return inputs, ""
        if (self.name, found) == ("beta", "log"):
            rows = np.ones(len(inputs), bool) if cohort.scale_is_stated else _not_betas(values)
            note = f"{cohort.source} holds M-values for {counted(int(rows.sum()), 'sample')}; they became beta values."
            return np.where(rows[:, None], 1 / (1 + np.exp2(-inputs.clip(-100, 100))), inputs), note
        if (self.name, found) == ("log", "beta") and _are_probes(markers):
            betas = inputs.astype(np.float64).clip(1e-6, 1 - 1e-6)
            note = f"{cohort.source} holds beta values; they became M-values, as in training."
            return np.log2(betas / (1 - betas)).astype(np.float32), note
        raise FewmarkError(
            f"{cohort.source} seems to be on a {found} scale, unlike the training values ({self.name}), and no "
            "exact conversion is known (a log's base and offset are not in the data). Put it on the training scale, "
            f"or train a pair recipe, which needs no scale. If it is on that scale, say so with --scale {self.name}."
        )

    def _apparent(self, panel: Floats, others: Floats, values: Floats) -> str:
        """The training scale, unless there is clear evidence of another."""
        if self.name == "beta":
            odd = values[_not_betas(values)]
            if odd.size and np.nanmin(odd) < 0 and np.nanmax(odd) < LARGEST_LOG:
                return "log"
            return "linear" if len(odd) > len(values) / 2 else "beta"  # a few odd samples are declined instead
        measured = values[np.isfinite(values)]
        if self.name == "log":
            seldom_within_unit = np.median(np.abs(self.means - 0.5) + self.sds) > 1
            if seldom_within_unit and measured.size >= 2 * _ENOUGH_VALUES and _within_unit(measured):
                return "beta"
            are_large = np.mean(measured > LARGEST_LOG) > self.large_share + 0.1 and _most_are_large(values)
            if are_large or self._log_fits_better(panel) or self._spread_fits_better(others, _LOGS):
                return "linear"
            return "more compressed" if self._spread_fits_better(others, _POWERS) else "log"
        if self._spread_fits_better(others, _POWERS):
            return "log"
        expected_large = self.large_share * np.isfinite(others).any(axis=0).sum() >= _ENOUGH_VALUES
        expected_large |= self.panel_always_large and np.isfinite(panel).any(axis=0).all()
        are_counts = self.name == "counts" and not (measured % 1).any()
        return "log" if expected_large and measured.max() < LARGEST_LOG and not are_counts else self.name

    def _spread_fits_better(self, others: Floats, changes: Iterable[_Change]) -> bool:
        """Whether the values of a profile are spread as in training only after one of these changes."""
        span = np.ptp(self.quantiles)
        if np.isfinite(others).any(axis=0).sum() < _PROFILE_FEATURES or not span:
            return False
        found = _quantiles(others)
        with np.errstate(all="ignore"):
            as_is, *changed = (
                np.abs(change(found) - self.quantiles).mean() / span for change in (_unchanged, *changes)
            )
        return bool(as_is > 0.15 and any(misfit < min(as_is / 3, 0.2) for misfit in changed))

    def _log_fits_better(self, panel: Floats) -> bool:
        """Ratios are small numbers even unlogged, so only the fit to the training values can show them."""
        if np.isfinite(panel).sum() < _ENOUGH_VALUES or panel.shape[1] < 3 or np.nanmin(panel) <= 0:
            return False

        def misfit(values: Floats) -> float:
            squares = ((values - self.means) / np.maximum(self.sds, 1e-6)) ** 2
            return float(np.nanmedian(np.nanmean(squares[np.isfinite(squares).any(axis=1)], axis=1)))

        logged = min(misfit(log(panel)) for log in _LOGS)
        return logged < 2 and misfit(panel) > 3 * max(logged, 1)


def _unchanged(values: Floats) -> Floats:
    return values


def _quantiles(values: Floats) -> Floats:
    measured = values[np.isfinite(values)].astype(np.float64)
    return np.quantile(measured, [0.05, 0.25, 0.5, 0.75, 0.95]) if measured.size else np.zeros(5)


def _within_unit(values: Floats) -> bool:
    return bool(np.nanmin(values) >= 0 and np.nanmax(values) <= 1)


def _are_probes(markers: Array) -> bool:
    return all(marker.startswith(("cg", "ch.")) for marker in markers)


def _most_are_large(values: Floats) -> bool:
    return bool((values > LARGEST_LOG).any(axis=1).mean() > 0.5)


def _not_betas(values: Floats) -> Array:
    """Sample by sample; with too few values for that, all samples together."""
    outside, measured = ((values < -0.25) | (values > 1.25)).sum(axis=1), np.isfinite(values).sum(axis=1)
    return np.where(measured >= 2 * _ENOUGH_VALUES, outside > measured / 4, outside.sum() > measured.sum() / 4)
